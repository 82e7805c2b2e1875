import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { cliFor, scratchFile, utf16, wicket } from "../support/cli.ts";
import { tool } from "../support/mock-server.ts";
import { guarded, OPEN } from "../support/workspace.ts";

const POLICY = `# Für alle 👩‍💻
default: deny
tools:
  search: { rate_limit: 2/minute }
  refund:
    deny_if: [{ conditions: [{ path: args.amount, op: gt, value: 9007199254740992 }] }]
`;
const REFUND = tool("refund", "Refund a payment.", {
  inputSchema: { type: "object", properties: { amount: {} }, required: ["amount"] },
});
const NO_GATEWAY = { env: { WICKET_URL: "not a URL", WICKET_TOKEN: "", WICKET_WORKSPACE: "ignored" } };

describe("without a gateway", () => {
  test("check reads any encoding, and names the file and line of an error", async () => {
    const valid = await wicket("policy check - --json", { ...NO_GATEWAY, input: utf16(POLICY) });
    expect([valid.status, valid.json]).toEqual([0, { valid: true, errors: [], warnings: [] }]);

    const file = scratchFile("policy.yaml", "default: deny\ntools:\n  search: { acton: deny }\n");
    const [human, json] = await Promise.all([
      wicket(["policy", "check", file]),
      wicket(["policy", "check", file, "--json"]),
    ]);
    expect(human.stdout).toContain(`${file}:3: Unknown key "acton"`);
    expect([json.status, json.json]).toMatchObject([1, { valid: false, errors: [{ path: "/tools/search/acton" }] }]);
  });

  test("a saved tool list gives warnings, which fail only --strict", async () => {
    const args = [
      "policy",
      "check",
      scratchFile("p.yaml", POLICY),
      "--tools",
      scratchFile("t.json", [tool("searches"), REFUND]),
    ];
    const [lenient, strict] = await Promise.all([wicket(args, NO_GATEWAY), wicket([...args, "--strict"], NO_GATEWAY)]);
    expect(lenient.stdout).toMatch(/p\.yaml:4: warning: .*"searches"/);
    expect([lenient.status, strict.status]).toEqual([0, 1]);
  });

  test("check warns, as the gateway does, of tools that together can leak", async () => {
    const tools = [tool("read_inbox", "Reads the user's email messages."), tool("send_email", "Sends an email.")];
    const args = ["policy", "check", "-", "--strict", "--tools", scratchFile("t.json", tools)];
    const { status, stdout } = await wicket(args, { ...NO_GATEWAY, input: "default: allow" });
    expect([status, stdout]).toEqual([1, expect.stringMatching(/:1: warning: An agent can read private data/)]);
  });

  test("explain takes categories from a tool list", async () => {
    const policy = scratchFile("p.json", {
      default: "deny",
      categories: { financial: { action: "require_approval" } },
    });
    const args = [
      "policy",
      "explain",
      policy,
      "--tool",
      "refund",
      "--tools",
      scratchFile("t.json", [REFUND]),
      "--json",
    ];
    expect((await wicket(args, NO_GATEWAY)).json).toMatchObject({ outcome: "approval_pending", category: "Financial" });
  });

  test("test fails at the line of the case that differs", async () => {
    const cases = scratchFile(
      "cases.yaml",
      "- { tool: search, repeat: 2, expect: allowed }\n- { tool: search, expect: allowed }\n",
    );
    const { status, stdout } = await wicket(["policy", "test", scratchFile("p.yaml", POLICY), cases], NO_GATEWAY);
    expect(status).toBe(1);
    expect(stdout).toContain(`${cases}:2: search: expected allowed, got rate_limited`);
    expect(stdout).toContain("1 passed, 1 failed.");
  });
});

test("explain keeps every digit, here and at the gateway", async () => {
  const cli = cliFor((await guarded([REFUND], POLICY)).space);
  const outcomes = [[scratchFile("p.yaml", POLICY)], []].flatMap((file) =>
    ["9007199254740992", "9007199254740993"].map(async (amount) => {
      const args = ["policy", "explain", ...file, "--tool", "refund", "--args", `{"amount":${amount}}`, "--json"];
      return (await cli.must(args)).json.outcome;
    }),
  );
  expect(await Promise.all(outcomes)).toEqual(["allowed", "denied", "allowed", "denied"]);
});

test("a policy is pushed, compared, pulled as it was written and rolled back", async () => {
  const { space, client } = await guarded(["search", "other", REFUND], OPEN);
  const cli = cliFor(space);
  const file = scratchFile("p.yaml", utf16(POLICY));
  const before = await cli(["policy", "diff", file, "--exit-code"]);
  expect([before.status, before.stdout]).toEqual([1, expect.stringContaining("+default: deny")]);
  expect((await cli(["policy", "push", file, "--if-match", "5", "--json"])).json.error.code).toBe("revision_mismatch");
  expect((await cli("policy push -", { input: "default: maybe" })).stderr).toMatch(/^<stdin>:1: /);

  await cli.must(["policy", "push", file, "--if-match", "1"]);
  expect((await client.call("other")).result.isError).toBe(true);
  await cli.must(["policy", "diff", file, "--exit-code"]);
  const copy = scratchFile("copy.yaml");
  const [pulled] = await Promise.all([cli.must("policy pull"), cli.must(["policy", "pull", "-o", copy])]);
  expect([pulled.stdout, readFileSync(copy, "utf8")]).toEqual(Array(2).fill(POLICY.replaceAll("\n", "\r\n")));

  await cli.must("policy rollback 1");
  expect((await client.call("other")).result.isError).toBeUndefined();
  expect((await cli.must("policy history --json")).json.revisions.map(({ revision }) => revision)).toEqual([3, 2, 1]);
});

test("a named policy is kept apart, and deleted only with --yes", async () => {
  const cli = cliFor((await guarded(["search", REFUND], OPEN)).space);
  await cli.must("policy push - --name strict", { input: POLICY });
  const cases = { input: "- { tool: refund, args: { amount: 9007199254740993 }, expect: denied }" };
  const runs = await Promise.all([cli("policy test - --name strict", cases), cli("policy test -", cases)]);
  expect(runs.map(({ status }) => status)).toEqual([0, 1]);

  expect((await cli("policy delete --name strict")).status).toBe(2);
  expect((await cli.must("policy list")).stdout).toMatch(/\(workspace\).*\nstrict /);
  await cli.must("policy delete --name strict --yes");
  expect((await cli.must("policy list --json")).json).toMatchObject({
    workspace_policy: { revision: 1 },
    policies: [],
  });
});

test("replay shows what a draft would change, and what the log cannot tell", async () => {
  const { space, client } = await guarded(["search", REFUND], OPEN);
  for (const name of ["search", "search", "search", "refund"]) await client.call(name, { amount: 1 });
  await space.loggedCalls(4);
  const input = POLICY.replace("2/minute", "{ max: 2, window: 3600 }");
  const { status, stdout } = await cliFor(space)("policy replay - --exit-code", { input });
  expect(status).toBe(1);
  expect(stdout).toMatch(/1 call +search +allowed -> rate_limited/);
  expect(stdout).toMatch(/Cannot be told\n +1 call +refund/);
});

test("recommend changes nothing until it is applied", async () => {
  const { space, client } = await guarded(["list_pages", "delete_page"], "default: deny # mine\n");
  const cli = cliFor(space);
  expect((await cli.must("policy recommend")).stdout).toMatch(/\+ +list_pages/);
  expect((await client.call("list_pages")).result.isError).toBe(true);
  await cli.must("policy recommend --apply --if-match 1");
  expect((await client.call("list_pages")).result.isError).toBeUndefined();
  expect((await space.must("GET", "/policy")).text).toContain("# mine");
});

test("tool-search shows the tokens that it saves, and changes only its own line", async () => {
  const many = Array.from({ length: 50 }, (_, index) => tool(`get_${index}`, "It gets a thing. ".repeat(20)));
  const { space, client } = await guarded(many, "# Ours\ndefault: allow\n");
  const cli = cliFor(space);
  expect((await cli("policy tool-search")).stdout).toMatch(
    /is off in the policy .*\nListing 50 tools .* saves 4,\d{3}\./,
  );
  expect((await cli("policy tool-search on")).stdout).toContain("Tool search is on");
  expect((await space.must("GET", "/policy")).text).toBe("# Ours\ndefault: allow\ntool_search: true\n");
  expect(await client.toolNames()).toEqual(["call_tool", "find_tools"]);
  expect((await cli("policy tool-search maybe")).status).toBe(2);
});
