import { expect, it } from "vitest";
import { lint } from "../../src/policy/lint/lint.ts";
import { explain } from "../../src/policy/simulate/explain.ts";
import { rulesFor } from "../../src/policy/simulate/rule-summary.ts";
import { read } from "./support.ts";

const reading = await read(`default: deny
hide: [drop]
categories: { read: {} }
tools:
  run: { validate: { required_args: true } }
  pay:
    deny_if: [{ conditions: [{ path: args.n, op: gt, value: 100 }] }]
    approve_if: [{ conditions: [{ path: args.n, op: gt, value: 10 }] }]
    limits: [{ counter: spend, window: day, max: 50, increment_from: args.n }]
    after: [{ tools: [read_*], within: 1h, action: deny }]
`);

it.each([
  [{ tool: "pay", arguments: { n: 101 } }, "denied", "/tools/pay/deny_if/0", 7, true],
  [{ tool: "pay", arguments: { n: 51 } }, "rate_limited", "/tools/pay/limits/0", 9, true],
  [{ tool: "pay", arguments: { n: 11 } }, "approval_pending", "/tools/pay/approve_if/0", 8, true],
  [{ tool: "drop" }, "hidden", "(hidden)", 2, false],
  [{ tool: "other" }, "denied", "(default deny)", 1, false],
  [{ tool: "other", category: "Read" }, "allowed", "/categories/read", 3, true],
  [{ tool: "run", input_schema: {} }, "allowed", "/tools/run", 5, true],
])("explains %j", (call, outcome, rule, line, listed) => {
  expect(explain(reading, call)).toMatchObject({ outcome, rule, line, listed });
});

it("shows what a call would count against, as plain JSON, and spends nothing", () => {
  const [first, ...others] = Array.from({ length: 9 }, () => explain(reading, { tool: "pay", arguments: { n: 10 } }));
  expect(first).toMatchObject({
    outcome: "allowed",
    entries: [{ rule: "/tools/pay", line: 6 }],
    limits: [{ line: 9, description: '50 of "spend" a day for this agent', amount: "10" }],
    after: [{ line: 10, tools: ["read_*"], within: 3600, action: "deny" }],
  });
  expect(others.at(-1)).toStrictEqual(JSON.parse(JSON.stringify(first)));
});

it("goes by the real tools where they are known", () => {
  const tools = [
    { name: "pay", unreviewed: "risky" },
    { name: "send", category: "Write" },
  ];
  expect(explain(reading, { tool: "pai" }, tools)).toMatchObject({
    outcome: "unknown_tool",
    message: expect.stringContaining('"pay"'),
  });
  expect(explain(reading, { tool: "pay" }, tools).outcome).toBe("held");
  expect(explain(reading, { tool: "send", category: "Read" }, tools).outcome).toBe("denied");
});

it("says when it only lacks the schema", () =>
  expect(explain(reading, { tool: "run" }).message).toMatch(/input_schema/));

it("does not blame the hide of another name, once a tool is named exactly", async () => {
  const named = await read("default: deny\nhide: [drop]\ntools:\n  crm__drop: { action: hide }");
  const tool = { name: "crm__drop", aliases: ["drop"] };
  expect(explain(named, { tool: tool.name }, [tool]).line).toBe(4);
  expect(rulesFor(named, tool).map(({ rule }) => rule)).toEqual(["/tools/crm__drop"]);
});

it("explains a call_tool as the call that it names, and warns of a rule for call_tool itself", async () => {
  const policy = (search) =>
    read(`{ default: allow, tool_search: ${search}, tools: { drop: { action: deny }, call_tool: {} } }`);
  const [searching, plain] = [await policy(true), await policy(false)];
  const call = { tool: "call_tool", arguments: { name: "drop" } };
  expect(explain(searching, call)).toMatchObject({ tool: "drop", outcome: "denied" });
  expect(explain(plain, call)).toMatchObject({ tool: "call_tool", outcome: "allowed" });
  expect([searching, plain].map((each) => lint(each).map(({ path }) => path))).toEqual([["/tools/call_tool"], []]);
});
