import { describe, expect, it } from "vitest";
import { decision, only, when } from "./support.ts";

/** What require, deny_if and approve_if each do with a call. */
const HOLDS = "allowed denied asks";
const FAILS = "denied allowed allowed";
const ABSENT = "denied allowed asks";
const UNJUDGEABLE = "denied denied denied";
const HOLDS_FOR_SOME = "denied denied asks";

async function effects(conditions, args) {
  const decisions = await Promise.all(
    ["require", "deny_if", "approve_if"].map((key) => decision(only({ [key]: when(...conditions) }), args)),
  );
  return decisions.map(({ outcome, approval }) => (approval ? "asks" : outcome)).join(" ");
}

describe("operators", () => {
  it.each([
    ["eq", 5, "5", HOLDS],
    ["eq", 5, '"5"', HOLDS],
    ["eq", 5, "5.0", HOLDS],
    ["eq", "5", "5", HOLDS],
    ["eq", "5", "5e0", HOLDS],
    ["eq", true, '"true"', HOLDS],
    ["eq", true, "false", FAILS],
    ["eq", "7", '"007"', FAILS],
    ["eq", 7, '"007"', HOLDS],
    ["eq", "main", '"Main"', FAILS],
    ["eq", "9007199254740993", "9007199254740992", FAILS],
    ["eq", "main", '["main"]', UNJUDGEABLE],
    ["eq", 5, '"five"', UNJUDGEABLE],
    ["eq", true, "1", UNJUDGEABLE],
    ["neq", "main", '"dev"', HOLDS],
    ["neq", "main", '"main"', FAILS],
    ["neq", "main", "{}", UNJUDGEABLE],
    ["in", ["usd", 5], '"5.00"', HOLDS],
    ["in", ["usd", 5], '"gbp"', FAILS],
    ["in", ["usd", 5], `"5.${"0".repeat(300)}"`, UNJUDGEABLE],
    ["in", [], '"usd"', FAILS],
    ["not_in", ["usd"], '"gbp"', HOLDS],
    ["not_in", ["usd"], '"usd"', FAILS],
    ["lt", 10, "10", FAILS],
    ["lte", 10.5, '"10.50"', HOLDS],
    ["gt", 100, "100.00000000000000000001", HOLDS],
    ["gt", "9007199254740992", "9007199254740993", HOLDS],
    ["gte", 0, "-0.01", FAILS],
    ["gt", 1, '"lots"', UNJUDGEABLE],
    ["gt", 1, '"1e3"', UNJUDGEABLE],
    ["gt", 1, "true", UNJUDGEABLE],
    ["gt", 1, "1e100", UNJUDGEABLE],
    ["regex", "b+", '"abbc"', HOLDS],
    ["regex", "^b$", '"a\\nb"', FAILS],
    ["regex", "^b$", '"b\\n"', FAILS],
    ["regex", "(?i)\\bdrop\\b", '"x; DROP y"', HOLDS],
    ["regex", "1", "1", UNJUDGEABLE],
    ["contains", "rm", '"a rm b"', HOLDS],
    ["contains", "rm", '["ls", "rm"]', HOLDS],
    ["contains", "rm", '["rm -r"]', FAILS],
    ["contains", 5, `[5.${"0".repeat(300)}]`, UNJUDGEABLE],
    ["contains", 7, '["8", null, 9]', FAILS],
    ["contains", 7, '["+7"]', UNJUDGEABLE],
    ["contains", 7, '[" 7e0"]', UNJUDGEABLE],
    ["contains", 7, '["urgent", "+8", true]', FAILS],
    ["contains", 1000, '["1_000"]', UNJUDGEABLE],
    ["contains", 1e-7, '["1e-7"]', UNJUDGEABLE],
    ["contains", 7, '["0x7"]', UNJUDGEABLE],
    ["contains", 0, '["", " ", "+", "_"]', FAILS],
    ["contains", 7, '["all", 7]', HOLDS],
    ["contains", true, '["True"]', UNJUDGEABLE],
    ["contains", "rm", '[["rm"]]', UNJUDGEABLE],
    ["contains", "rm", '{"rm": 1}', UNJUDGEABLE],
    ["exists", true, "false", HOLDS],
    ["exists", true, "null", FAILS],
    ["exists", false, "null", HOLDS],
    ["exists", false, '""', FAILS],
  ])("%s %j on %s", async (op, value, argument, expected) => {
    expect(await effects([["args.a", op, value]], `{"a": ${argument}}`)).toBe(expected);
  });

  it.each(["eq", "neq", "in", "not_in", "lt", "lte", "gt", "gte", "regex", "contains"])(
    "%s is false without its argument, and then approve_if asks",
    async (op) => {
      const condition = ["args.a.b", op, /^(not_)?in$/.test(op) ? [1] : 1];
      for (const args of [{}, { a: null }, { a: { b: null } }]) expect(await effects([condition], args)).toBe(ABSENT);
      expect(await effects([condition, ["args.a.b", "exists", true]], {})).toBe(FAILS);
    },
  );
});

describe("paths", () => {
  const large = ["args.items.*.price", "gt", 100];
  const inEuros = ["args.items.*.currency", "eq", "eur"];
  const items = (...list) => ({ items: list.map(([price, currency]) => ({ price, currency })) });

  it.each([
    ["an index", [["args.items.1.price", "eq", 2]], items([1], [2]), HOLDS],
    ["an index in brackets", [["args.items[1].price", "eq", 2]], items([1], [2]), HOLDS],
    ["an index past the end", [["args.items.2.price", "eq", 2]], items([1], [2]), ABSENT],
    ["every element", [large], items([101], [102]), HOLDS],
    ["some elements", [large], items([1], [102]), HOLDS_FOR_SOME],
    ["no element", [large], items(), FAILS],
    ["an element without the key", [large], items([1], []), ABSENT],
    ["the same element", [large, inEuros], items([101, "eur"]), HOLDS],
    ["different elements", [large, inEuros], items([101, "usd"], [1, "eur"]), FAILS],
    ["a bad element after a good one", [large], items([101], ["lots"]), UNJUDGEABLE],
    ["an object where a list is read", [large], { items: { price: 101 } }, UNJUDGEABLE],
    ["text where an object is read", [["args.a.b", "eq", 1]], { a: '{"b":1}' }, UNJUDGEABLE],
    ["each argument", [["args.*", "eq", 1]], { a: 1, b: 2 }, HOLDS_FOR_SOME],
    [
      "a bad argument after a false condition",
      [
        ["args.a", "eq", 1],
        ["args.b", "gt", 1],
      ],
      { a: 2, b: [] },
      UNJUDGEABLE,
    ],
    ["a key in another case", [["args.a", "eq", 1]], { A: 1 }, UNJUDGEABLE],
    ["a key in two cases", [large], { items: [{ price: 1, Price: 500 }] }, UNJUDGEABLE],
    ["twin keys that no rule reads", [["args.a", "eq", 1]], { a: 1, b: 1, B: 1 }, HOLDS],
    ["a key behind __proto__", [["args.a", "eq", 1]], '{"__proto__": {"a": 1}}', UNJUDGEABLE],
    ["a key of the prototype", [["args.constructor", "exists", true]], {}, FAILS],
    ["no conditions", [], {}, HOLDS],
  ])("%s", async (_, conditions, args, expected) => expect(await effects(conditions, args)).toBe(expected));
});

it("needs every predicate of require, and any of deny_if", async () => {
  const predicates = [...when(["args.a", "eq", 1]), ...when(["args.a", "eq", 2])];
  expect((await decision(only({ require: predicates }), { a: 1 })).rule).toBe("/tools/t/require/1");
  expect((await decision(only({ deny_if: predicates }), { a: 2 })).rule).toBe("/tools/t/deny_if/1");
});
