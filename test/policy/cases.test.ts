import { expect, it } from "vitest";
import { casesOf, only, run, when } from "./support.ts";

const CASE = '{"tool": "t", "arguments": {"n": 1}, "expect": "allowed"}';

it.each([
  `{"tests": [${CASE}]}`,
  `{"cases": [${CASE},],}`,
  `[ // one case\n${CASE}]`,
  `[${CASE} /* the end */]`,
  `calls: [${CASE}]`,
  '\ufeff- tool: t\r\n  args: { n: 1 }\r\n  expect: Allow\r\n  repeat: "1"\r\n',
])("reads %j", async (file) => {
  expect((await casesOf(file)).cases).toMatchObject([{ tool: "t", arguments: { n: 1 }, expect: "allowed", repeat: 1 }]);
});

it.each([
  ["", undefined, /no cases/],
  ["tests: []", 1, /no cases/],
  ["- advance: 1h", 1, /no cases/],
  [`test: [${CASE}]`, 1, /Did you mean "tests"/],
  [`tests: [${CASE}]\ncalls: [${CASE}]`, 2, /not both/],
  [`- ${CASE}\n- tool: t`, 2, /Expected an outcome/],
  ["- expect: allowed", 1, /name of a tool/],
  ["- tool: t\n  expect: alowed", 2, /Did you mean "allowed"/],
  ["- tool: t\n  expect: allowed\n  argument: {}", 3, /Did you mean "arguments"/],
  ["- { tool: t, expect: allowed, args: [1] }", 1, /found a list/],
  ["- { tool: t, expect: allowed, repeat: 0 }", 1, /at least 1/],
  ["- { tool: t, expect: allowed, repeat: 100001 }", 1, /100,000 calls/],
  ["- { tool: t, expect: allowed, at: 01/02/2026 }", 1, /a time such as/],
  ["- { tool: t, expect: allowed, at: 2026-02-30 }", 1, /a time such as/],
  ["- { tool: t, expect: allowed, at: 2026-13-01 }", 1, /a time such as/],
  [`- ${CASE}\n- at: 2020-01-01`, 2, /cannot go back/],
])("refuses %j", async (file, line, message) => {
  const { cases, errors } = await casesOf(file);
  expect([cases, errors.map((error) => error.line)]).toEqual([undefined, [line]]);
  expect(errors[0].message).toMatch(message);
});

it("reports the repeat that failed, and a rule other than the expected one", async () => {
  const report = await run(
    only({ rate_limit: "2/minute" }),
    `- { name: too many, tool: t, expect: allowed, repeat: 4 }
- advance: 1m
- { tool: t, expect: allowed }
- { tool: u, expect: denied, rule: /tools/u }`,
  );
  expect(report).toMatchObject({
    passed: 1,
    failed: 2,
    results: [
      { name: "too many", line: 1, passed: false, call: 3, outcome: "rate_limited", expected: { outcome: "allowed" } },
      { line: 3, passed: true },
      { passed: false, rule: "(default deny)", expected: { rule: "/tools/u" } },
    ],
  });
});

it("keeps every digit of an argument", async () => {
  const policy = only({ deny_if: when(["args.id", "eq", "9007199254740993"]) });
  expect((await run(policy, "- { tool: t, args: { id: 9007199254740993 }, expect: denied }")).passed).toBe(1);
});

it("fails the cases that it has no work left for", async () => {
  const limits = Array.from({ length: 2000 }, (_, index) => ({ counter: `c${index}`, window: "day", max: 1e9 }));
  const { results } = await run(only({ limits }), [{ tool: "t", expect: "allowed", repeat: 100_000 }]);
  expect(results).toMatchObject([{ passed: false, outcome: "not_run" }]);
});

it.each(["category", "at", "expect", "repeat"])("reports an object with a toString key as %s", async (key) => {
  const { errors } = await casesOf([{ tool: "t", expect: "allowed", [key]: { toString: 1 } }]);
  expect(errors).toMatchObject([{ path: `/0/${key}`, message: expect.stringContaining("found an object") }]);
});
