import { expect, test } from "vitest";
import { signedIn } from "../dashboard/visitor.ts";
import { cliFor } from "../support/cli.ts";
import { guarded, times } from "../support/workspace.ts";

const TOOLS = ["refund", "search", "unused"];
const POLICY = `# Mine.
default: allow
log_arguments: values
approval_wait: 0
all_tools:
  deny_if: [{ conditions: [{ path: args.amount, op: gt, value: 1000 }] }]
`;
const PREVIEW = "/policy/recommend?profile=learned";

/** Twelve refunds of up to 12, and one that is refused. */
async function used(policy = POLICY) {
  const setup = await guarded(TOOLS, policy);
  await times(12, (index) => setup.client.call("refund", { amount: index + 1 }));
  await setup.client.call("refund", { amount: 5000 });
  await setup.space.loggedCalls(13);
  return setup;
}

test("what was forwarded still runs and little else, and learning again changes nothing", async () => {
  const { space, client } = await used();
  const preview = await space.must("GET", PREVIEW);
  expect(preview).toMatchObject({
    learned: { calls: 12, truncated: false, has_comments: true, tools: [{ name: "refund", calls: 12 }] },
    replay: { calls: 13, changed_count: 0, undetermined_count: 0 },
  });
  expect(preview.text).toMatch(/# Mine\.[\s\S]*# args.amount is from 0 to 30, .*from 12 calls/);
  expect(await client.toolNames()).toEqual(TOOLS);

  expect(await space.must("POST", "/policy/recommend", { profile: "learned" })).toMatchObject({
    text: preview.text,
    changed: true,
  });
  expect(await space.must("POST", "/policy/recommend", { profile: "learned" })).toMatchObject({ changed: false });
  expect(await client.toolNames()).toEqual(["refund"]);
  expect(await Promise.all([30, 31].map((amount) => client.outcome("refund", { amount })))).toEqual([
    "allowed",
    "denied",
  ]);
});

test("with nothing to learn from, nothing is saved, and the error says why", async () => {
  const { space } = await used();
  const refusal = async (body) => {
    const { status, json } = await space.api("POST", "/policy/recommend", { profile: "learned", ...body });
    return `${status} ${json.error.message}`;
  };
  expect(await refusal({ since: Date.now() + 60_000 })).toMatch(/^409 .*deny every call.*in that time/);
  expect(await refusal({ agent: "nobody" })).toMatch(/^409 .*"nobody"/);
  expect(await refusal({ since: "lately" })).toMatch(/^422 .*since/);
  expect(await refusal({ tool: "refund" })).toMatch(/^422 .*tool.*does not take/);
  expect(await refusal({ profile: "basic", agent: "agent" })).toMatch(/^422 .*needs the profile learned/);
  await space.setPolicy(`${POLICY}hide: [refund]\n`);
  expect(await refusal({})).toMatch(/^409 .*12 calls that your rules now refuse/);
  expect((await space.must("GET", "/policy")).revision).toBe(2);
});

test("a policy learns from its own calls, the baseline from all, and a new one from an agent and its rules", async () => {
  const { space } = await used();
  await space.must("PUT", "/policies/other", { default: "allow" });
  await (await (await space.addAgent({ name: "reader", policy: "other" })).raw("legacy")).call("search");
  await space.loggedCalls(14);
  const preview = (path, query = "") => space.must("GET", `${path}/recommend?profile=learned${query}`);
  const names = async (...given) => (await preview(...given)).learned.tools.map(({ name }) => name);
  expect([await names("/policy"), await names("/policies/other"), await names("/baseline")]).toEqual([
    ["refund"],
    ["search"],
    ["refund", "search"],
  ]);

  const fresh = await preview("/policies/fresh", "&agent=agent");
  expect([fresh.revision, fresh.replay.changed_count]).toEqual([0, 0]);
  expect(fresh.text).toContain("op: gt, value: 1000");
  const narrow = await preview("/baseline", "&agent=agent");
  expect(narrow.notes.join()).toContain('whose calls were not read: "reader"');
  expect(narrow.replay.by_agent).toMatchObject([{ agent_name: "reader", count: 1 }]);
});

test("the command gives a JSON policy's reasons, and saves what it showed", async () => {
  const { space, client } = await used({ default: "allow", log_arguments: "values", hide: ["unused"] });
  const cli = cliFor(space);
  const { stdout } = await cli.must("policy recommend --profile learned --since 1h");
  expect(stdout).toMatch(/refund: 13 calls\n +args.amount is from 0 to 10000[\s\S]*13 calls replayed/);
  await client.call("search");
  await space.loggedCalls(14);
  await cli.must(`policy recommend --profile learned ${/add: (--apply .*)/.exec(stdout)[1]}`);
  expect(Object.keys(JSON.parse((await space.must("GET", "/policy")).text).tools)).toEqual(["refund"]);
});

test("the page shows the rules with their replay, and saves what it showed", async () => {
  const [{ space, client }, user] = [await used(), await signedIn()];
  const path = `/w/${space.id}/policy/recommended?profile=learned`;
  const empty = await user.get(`${path}&agent=<b>`);
  expect([empty.field("agent"), empty.form("apply")]).toEqual(["<b>", undefined]);
  expect(empty.text).toContain("nothing to learn from");

  const page = await user.get(path);
  expect(page.text).toMatch(/Learned from 12 calls of 1 tool.*args.amount is from 0 to 30.*0 would end differently/s);
  await client.call("search");
  await space.loggedCalls(14);
  expect((await user.submit(path, "apply", page.form("apply"))).text).toContain("Saved as revision 2");
  expect(await client.toolNames()).toEqual(["refund"]);
});
