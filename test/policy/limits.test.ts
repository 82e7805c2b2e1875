import { describe, expect, it } from "vitest";
import { decision, errorsOf, failures, only, run, when } from "./support.ts";

const ok = (rest = {}) => ({ tool: "t", expect: "allowed", ...rest });
const limited = (rest = {}) => ok({ expect: "rate_limited", ...rest });
const denied = (rest = {}) => ok({ expect: "denied", ...rest });
const budget = (rest = {}) => ({ limits: [{ counter: "c", window: "day", max: 1, ...rest }] });
const spend = (max) => budget({ max, increment_from: "args.n" });
const allow = (rest) => ({ default: "allow", ...rest });
const n = (amount) => ({ args: { n: amount } });
const check = async (_, policy, cases) => expect(await failures(policy, cases)).toEqual([]);

describe("limits", () => {
  it.each([
    ["rate_limit counts each session", only({ rate_limit: "1/day" }), [ok(), limited(), ok({ session: "b" })]],
    [
      "an agent's sessions stop together at five times max",
      only({ rate_limit: "1/day" }),
      [..."abcde"]
        .map((session) => ok({ session }))
        .concat(limited({ rule: "/tools/t/rate_limit/agent_max" }), ok({ agent: "b" })),
    ],
    [
      "or at agent_max",
      only({ rate_limit: { max: 2, window: 60, agent_max: 3 } }),
      [ok({ repeat: 2 }), ok({ session: "b" }), limited({ session: "b" })],
    ],
    [
      "rate_limit counts each tool apart",
      allow({ tools: { "t*": { rate_limit: "1/day" } } }),
      [ok(), ok({ tool: "t2" }), limited()],
    ],
    [
      "under all_tools it counts them together",
      allow({ all_tools: { rate_limit: "1/day" } }),
      [ok(), limited({ tool: "u" })],
    ],
    ["a budget counts each agent", only(budget()), [ok(), limited({ session: "b" }), ok({ agent: "b" })]],
    ["grant means agent", only(budget({ scope: "grant" })), [ok(), limited({ session: "b" }), ok({ agent: "b" })]],
    ["a workspace's agents share", only(budget({ scope: "workspace" })), [ok(), limited({ agent: "b" })]],
    [
      "tools share a budget by its name",
      allow({ tools: { t: budget(), u: budget(), v: budget({ window: "hour" }) } }),
      [ok(), limited({ tool: "u" }), ok({ tool: "v" })],
    ],
    [
      "two entries that name one budget count a call once",
      only(budget({ max: 2 }), { all_tools: budget({ max: 2 }) }),
      [ok({ repeat: 2 }), limited()],
    ],
    [
      "seconds slide",
      only(budget({ window: 60 })),
      [ok({ advance: 59 }), limited({ advance: 59.999 }), ok({ advance: 0.001 })],
    ],
    [
      "a minute is the calendar's",
      only(budget({ window: "minute" })),
      [ok({ advance: 59 }), ok({ advance: 1 }), limited({ advance: 59 })],
    ],
    [
      "a day is UTC's",
      only(budget()),
      [ok({ at: "2026-03-01T23:00-0500" }), limited({ at: "2026-03-02T23:59:59Z" }), ok({ advance: 1 })],
    ],
    [
      "a month has its own length",
      only(budget({ window: "month" })),
      [ok({ at: "2028-02-01" }), limited({ advance: "28d" }), ok({ advance: "1d" })],
    ],
    ["increment", only(budget({ max: 10, increment: 4 })), [ok({ repeat: 2 }), limited()]],
    ["decimals add exactly", only(spend(0.3)), [ok(n(0.1)), ok(n("0.20")), limited(n(1e-30)), ok(n(0))]],
    [
      "a bad amount refuses",
      only(spend(9)),
      [-1, "lots", null, [1], true, undefined].map((amount) => denied(n(amount))),
    ],
    [
      "all of a call's limits are reserved, or none",
      only(spend(10), { all_tools: { rate_limit: "2/day" } }),
      [ok(n(6)), limited({ ...n(6), repeat: 3 }), ok(n(4)), limited(n(0))],
    ],
    ["a refused call uses no budget", only({ ...budget(), deny_if: when(["args.n", "eq", 1]) }), [denied(n(1)), ok()]],
    [
      "nobody is asked about a call that a limit would refuse",
      only({ ...budget(), action: "require_approval" }),
      [
        ok({ expect: "approval_pending" }),
        ok({ expect: "approval_rejected", approve: false }),
        ok({ approve: true }),
        limited(),
      ],
    ],
    [
      "shadow mode notes a limit, and such a call uses nothing",
      only(spend(10), { mode: "shadow" }),
      [
        ok({ ...n(6), would_outcome: "allowed" }),
        ok({ ...n(6), would_outcome: "rate_limited" }),
        ok({ ...n(4), would_outcome: "allowed" }),
      ],
    ],
  ])("%s", check);

  it("says what is left, and when to try again", async () => {
    const policy = only(budget({ max: 100, window: 60, increment_from: "args.n", on_deny: "Slow down." }));
    const { results } = await run(policy, [
      ok(n(30)),
      ok({ ...n(30), advance: 10 }),
      limited({ ...n(80), advance: 5 }),
      limited(n(101)),
    ]);
    expect(results[2]).toMatchObject({
      retry_after: 55,
      message:
        'Rate limit: 100 of "c" in any 60 seconds for this agent. Slow down. This call needs 80, and 40 is left. Try again in 55 seconds.',
    });
    expect(results[3].retry_after).toBeUndefined();
  });

  it("keeps a counter through an edit, unless its name, scope or window changes", async () => {
    const counter = async (rest) => (await decision(only(budget(rest)))).charges[0].counter;
    expect(await counter({ max: 7, increment: 2 })).toBe(await counter());
    for (const change of [{ counter: "d" }, { scope: "workspace" }, { window: 86_400 }])
      expect(await counter(change)).not.toBe(await counter());
  });
});

describe("after", () => {
  const after = (action) => ({ tools: ["read_*"], within: "10m", action });
  const guarded = (entry, rest = {}) => allow({ tools: { t: entry, read_denied: { action: "deny" } }, ...rest });
  const reads = ok({ tool: "read_mail" });

  it.each([
    [
      "binds one agent in all its sessions, for its time",
      guarded({ after: [after("deny")] }),
      [
        ok(),
        reads,
        denied({ session: "b", rule: "/tools/t/after/0" }),
        ok({ agent: "b" }),
        denied({ advance: 599 }),
        ok({ advance: 1 }),
      ],
    ],
    ["ignores a refused call", guarded({ after: [after("deny")] }), [denied({ tool: "read_denied" }), ok()]],
    [
      "can ask a person",
      guarded({ after: [after("require_approval")] }),
      [ok(), reads, ok({ expect: "approval_pending" }), ok({ approve: true })],
    ],
    [
      "denies before approval and limits",
      guarded({ ...budget({ max: 0 }), after: [after("require_approval"), after("deny")] }),
      [reads, denied({ approve: true, rule: "/tools/t/after/1" })],
    ],
    [
      "is only noted in shadow mode, where every call is a use",
      guarded({ after: [after("deny")] }, { mode: "shadow" }),
      [ok({ tool: "read_denied" }), ok({ would_outcome: "denied", rule: "/tools/t/after/0" })],
    ],
  ])("%s", check);

  it("knows a prefixed tool by its own name", async () => {
    const tools = [{ name: "t" }, { name: "mail__read_one", aliases: ["read_one"] }];
    expect(
      await failures(guarded({ after: [after("deny")] }), [ok({ tool: "mail__read_one" }), denied()], tools),
    ).toEqual([]);
  });
});

describe("the rules form", () => {
  const rules = (list, tool = "t") => ({ tools: { [tool]: { rules: list } } });
  const capped = (path, op, state = {}) => ({
    ...when([path, op, 10])[0],
    state: { counter: "c", window: "day", ...state },
  });

  it.each([
    [
      "allows other tools",
      rules([{ action: "deny" }]),
      [denied({ rule: "/tools/t/rules/0/action" }), ok({ tool: "u" })],
    ],
    [
      "applies every rule, and requires its conditions",
      rules([{ action: "evaluate", ...when(["args.n", "gt", 1])[0] }, when(["args.n", "lt", 3])[0]]),
      [denied(n(1)), ok(n(2)), denied({ ...n(3), rule: "/tools/t/rules/1" }), denied()],
    ],
    [
      "counts a string rate_limit for the workspace",
      rules([{ rate_limit: "1/hour" }]),
      [ok(), limited({ agent: "b" })],
    ],
    [
      "counts any other for the session",
      rules([{ rate_limit: { max: 1, window: 60 } }]),
      [ok(), limited(), ok({ session: "b" })],
    ],
    ["stops below an lt cap", rules([capped("state.t.c", "lt")]), [ok({ repeat: 9 }), limited({ agent: "b" })]],
    [
      "stops at an lte cap",
      rules([capped("state.t.c", "lte", { increment_from: "args.n" })]),
      [ok(n(10)), limited(n(0.5))],
    ],
    [
      "has a global counter",
      rules([capped("state._global.c", "lte", { increment: 10 })], "*"),
      [ok(), limited({ tool: "u" })],
    ],
  ])("%s", check);

  it.each([
    [{ spend_limit: "$5/day" }],
    [capped("state.u.c", "lt")],
    [capped("state.t.c", "gt")],
    [{ state: { counter: "c", window: "day" } }],
  ])("shows what to write instead of %j", async (rule) =>
    expect((await errorsOf(rules([rule])))[0].message).toMatch(/limits: \[\{ counter/),
  );
});
