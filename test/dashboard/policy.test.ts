import { expect, test } from "vitest";
import { tool } from "../support/mock-server.ts";
import { guarded, newWorkspace, OPEN, times } from "../support/workspace.ts";
import { signedIn } from "./visitor.ts";

const POLICY = `# Reviewed in March.
default: deny
approval_wait: 0
tools:
  list_files: {} # harmless
  refund:
    secrets: { results: redact }
    limits:
      - { counter: refunded, window: day, max: 100.50, increment_from: args.amount, scope: workspace }
`;

const lines = { type: "array", items: { type: "object", properties: { sku: { type: "string" } } } };
const refund = tool("refund", "Refund a payment.", {
  inputSchema: { type: "object", properties: { amount: { type: "number" }, lines } },
});

async function setUp(tools = [refund, "list_files", "delete_file"], policy = POLICY) {
  const { space, client } = await guarded(tools, policy);
  const stored = async () => (await space.must("GET", "/policy")).text;
  return { space, client, stored, user: await signedIn(), W: `/w/${space.id}` };
}

test("the form changes single tools and a selection in one save, and keeps what it cannot show", async () => {
  const { user, W, client, stored } = await setUp();
  const form = {
    revision: 1,
    "set:refund": "require_approval",
    "set:list_files": "",
    tool: ["delete_file"],
    to: "limit",
  };
  expect((await user.submit(`${W}/tools`, "treat", form)).text).toContain("Saved as revision 2");
  expect(await client.outcome("refund", { amount: 1 })).toBe("approval_pending");
  expect(await client.outcome("delete_file")).toBe("allowed");
  expect((await stored()).split("\n")).toEqual(expect.arrayContaining(POLICY.split("\n")));
});

test("a rate limit is set from a tool's page", async () => {
  const { user, W, client } = await setUp();
  await user.submit(`${W}/tools/record?server=main&tool=list_files`, "treat", {
    revision: 1,
    to: "limit",
    max: 1,
    window: 3600,
  });
  expect([await client.outcome("list_files"), await client.outcome("list_files")]).toEqual(["allowed", "rate_limited"]);
  expect((await user.get(`${W}/activity/budgets`)).text).toContain("0 of 1 left");
});

test("a choice that another rule overrides is reported, not claimed", async () => {
  const { user, W } = await setUp(undefined, { default: "allow", hide: ["delete_*"] });
  expect((await user.submit(`${W}/tools`, "treat", { revision: 1, "set:delete_file": "allow" })).text).toContain(
    '"delete_file" is hidden still',
  );
});

test("conditions are built from the schema, with its types, and can be removed", async () => {
  const { user, W, client, stored } = await setUp();
  const page = `${W}/tools/record?server=main&tool=refund`;
  expect((await user.get(page)).html).toContain('<option value="args.lines.*.sku">');
  await user.submit(page, "add-condition", {
    revision: 1,
    kind: "deny_if",
    path: "args.amount",
    op: "gt",
    value: "10.50",
  });
  const shown = await user.submit(page, "add-condition", {
    revision: 2,
    kind: "deny_if",
    path: "args.lines.*.sku",
    op: "in",
    value: "007, 8",
  });
  expect(shown.text).toContain('Deny if args.lines.*.sku is one of "007", "8"');
  const outcomes = () =>
    Promise.all(
      [{ amount: 11 }, { amount: 1, lines: [{ sku: "007" }] }, { amount: 1, lines: [{ sku: "7" }] }].map((args) =>
        client.outcome("refund", args),
      ),
    );
  expect(await outcomes()).toEqual(["denied", "denied", "allowed"]);

  const before = await stored();
  const refused = await user.submit(page, "add-condition", {
    form: "condition",
    revision: 3,
    kind: "require",
    path: "args.amount",
    op: "regex",
    value: "(?=x",
  });
  expect([refused.status, refused.field("value"), await stored()]).toEqual([422, "(?=x", before]);

  await user.submit(page, "remove-condition", { revision: 3, kind: "deny_if", index: 0 });
  expect(await outcomes()).toEqual(["allowed", "denied", "allowed"]);
});

test("a save that was overtaken changes nothing and loses nothing", async () => {
  const { user, W, space, stored } = await setUp();
  const theirs = `${POLICY}hide: [refund]\n`;
  await space.setPolicy(theirs);

  const table = await user.submit(`${W}/tools`, "treat", { form: "tools", revision: 1, "set:list_files": "deny" });
  expect([table.status, table.field("revision")]).toEqual([412, "2"]);
  expect(table.html).toMatch(/name="set:list_files"(?:(?!<\/select).)*<option value="deny" selected/);

  const mine = { form: "policy", revision: 1, text: `${POLICY}# mine\n`.replaceAll("\n", "\r\n") };
  expect((await user.submit(`${W}/policy`, "try", { ...mine, tool: "refund" })).field("revision")).toBe("1");
  const editor = await user.submit(`${W}/policy`, "save", mine);
  expect([editor.status, editor.field("revision"), await stored()]).toEqual([412, "2", theirs]);
  expect(editor.text).toContain("-hide: [refund]+# mine");

  await user.submit(`${W}/policy`, "save", { ...mine, revision: 2 });
  expect(await stored()).toBe(`${POLICY}# mine\n`);
});

test("a draft outlives the session that it was typed in", async () => {
  const { user, W, stored } = await setUp();
  const save = (who, csrf) => who.submit(`${W}/policy`, "save", { csrf, revision: 1, text: `${POLICY}# mine\n` });
  await user.post("/sign-out", "sign-out");
  expect((await save(user, user.csrf)).text).toContain("Your session has ended");

  const again = await signedIn();
  const page = await save(again, user.csrf);
  expect([page.status, page.html.includes("# mine\n</textarea>"), await stored()]).toEqual([403, true, POLICY]);
  await save(again, page.field("csrf"));
  expect(await stored()).toBe(`${POLICY}# mine\n`);
});

test("an invalid draft comes back whole, with each error at its line", async () => {
  const { user, W, stored } = await setUp();
  const text = "\ndefault: deny\ntools:\n  refund: { acton: deny }\n";
  const { status, html, text: shown } = await user.submit(`${W}/policy`, "save", { revision: 1, text });
  expect([status, await stored()]).toEqual([422, POLICY]);
  expect(html).toContain(`>\n${text}</textarea>`);
  expect(shown).toContain('Line 4: Unknown key "acton"');
});

test("a denial links to its line in the policy as it was, and that revision can be restored", async () => {
  const policy = `${POLICY}  delete_file:\n    action: deny\nhide:\n  - list_*\n`;
  const { user, W, space, client, stored } = await setUp(undefined, policy);
  for (const name of ["delete_file", "list_files"]) await client.call(name);
  await space.setPolicy({ default: "allow" });
  await space.loggedCalls(2);

  const links = (await user.get(`${W}/activity`)).links.filter((link) => link.endsWith("#rule"));
  const marked = await Promise.all(
    links.map(async (link) => /id="rule"[^>]*>([^<]*)/.exec((await user.get(link)).html)[1]),
  );
  expect(marked).toEqual(["  - list_*", "    action: deny"]);

  await user.submit(`${W}/policy/history/1`, "rollback", { revision: 2 });
  expect(await stored()).toBe(policy);
});

test("a rule from the catalogue is shown as a difference, and saved only when confirmed", async () => {
  const { user, W, stored } = await setUp();
  // With only one workspace there would be nothing to choose.
  await newWorkspace();
  const path = (await user.get("/apply?tool=wipe_disk&category=Destructive")).links.find((link) =>
    link.startsWith(`${W}/`),
  );
  expect((await user.get(path)).text).toMatch(/\+[^+]*wipe_disk/);
  expect(await stored()).toBe(POLICY);
  await user.submit(path, "apply", { revision: 1 });
  expect(await stored()).toMatch(/hide:[^:]*wipe_disk/);
});

test("a named policy is made, edited and deleted apart from the workspace's own", async () => {
  const { user, W, space, stored } = await setUp();
  await user.submit(`${W}/policy/named`, "create", { policy: "strict" });
  expect((await user.submit(`${W}/policy/named`, "create", { policy: "strict" })).status).toBe(409);
  await user.submit(`${W}/tools?policy=strict`, "treat", { revision: 1, "set:list_files": "deny" });
  const client = await (await space.addAgent({ policy: "strict" })).raw();
  expect([await client.outcome("list_files"), await stored()]).toEqual(["denied", POLICY]);
  await user.submit(`${W}/policy/named`, "delete", { name: "strict", revision: 2 });
  expect((await space.must("GET", "/policies")).policies).toEqual([]);
});

test("budgets show exactly what is left", async () => {
  const { space, client } = await setUp();
  const left = async () => (await space.must("GET", "/budgets")).budgets;
  expect(await left()).toMatchObject([{ name: "refunded", agent: null, used: "0", left: "100.5", frees_at: null }]);
  await times(3, () => client.call("refund", { amount: 0.1 }));
  expect(await left()).toMatchObject([{ used: "0.3", left: "100.2" }]);
});

test("with 5,000 tools a page stays small, and a search can be changed as one", async () => {
  const tools = Array.from({ length: 5000 }, (_, index) =>
    tool(`get_item_${index}`, `Gets an item from ${index % 2 ? "Übersee" : "home"}.`),
  );
  const { user, W, client } = await setUp(tools, { default: "allow" });
  const first = await user.get(`${W}/tools`);
  expect(first.text).toContain("1 to 50 of 5,000");
  expect(first.html.length).toBeLessThan(80_000);

  const search = `${W}/tools?search=${encodeURIComponent("item übersee")}`;
  expect((await user.get(`${search}&offset=2450`)).text).toContain("2,451 to 2,500 of 2,500");
  await user.post(search, "treat", { revision: 1, matching: "on", to: "deny" });
  expect([await client.outcome("get_item_4999"), await client.outcome("get_item_4998")]).toEqual(["denied", "allowed"]);
}, 240_000);

test("the Tools page shows the tokens of the list, and turns tool search on and off", async () => {
  const { space, client } = await guarded(["a", "b"], OPEN);
  const [user, path] = [await signedIn(), `/w/${space.id}/tools`];
  const toggle = async () => user.submit(path, "tool-search", (await user.get(path)).form("tool-search"));
  expect((await user.get(path)).text).toMatch(/Listing 2 tools takes about \d+ tokens.*That saves nothing/s);
  expect((await toggle()).text).toContain("Tool search is on");
  expect(await client.toolNames()).toEqual(["call_tool", "find_tools"]);
  await toggle();
  expect(await client.toolNames()).toEqual(["a", "b"]);
});

test("the settings page sets how many revisions are kept, and an empty field keeps all", async () => {
  const { space, user, W } = await setUp();
  for (const [typed, kept, words] of [
    ["7", 7, "newest 7 revisions"],
    ["", null, "Every save is kept"],
  ]) {
    const form = (await user.get(`${W}/settings`)).form("history");
    await user.submit(`${W}/settings`, "update-history", { ...form, policy_revisions: typed });
    expect((await space.must("GET", "")).policy_revisions).toBe(kept);
    expect((await user.get(`${W}/policy/history`)).text).toContain(words);
  }
});
