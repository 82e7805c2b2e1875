import * as fc from "fast-check";
import { expect, it } from "vitest";
import { decide } from "../../src/policy/decide.ts";
import { Glob } from "../../src/policy/glob.ts";
import { NameIndex } from "../../src/policy/name-index.ts";
import { calls, policiesOf, stateless } from "./arbitraries.ts";
import { read } from "./support.ts";

const matches = (glob, name) => new RegExp(`^${glob.replaceAll("*", ".*")}$`).test(name);

const OPERATORS = {
  eq: (a, b) => a === b,
  neq: (a, b) => a !== b,
  lt: (a, b) => a < b,
  lte: (a, b) => a <= b,
  gt: (a, b) => a > b,
  gte: (a, b) => a >= b,
  in: (a, list) => list.includes(a),
  not_in: (a, list) => !list.includes(a),
};

/** The language as its reference tells it, on the document itself. */
function model(document, { tool, args }) {
  const isNamed = tool.name in document.tools;
  const names = [tool.name, ...(isNamed ? [] : (tool.aliases ?? []))];
  const matching = (name) =>
    Object.entries(document.tools).flatMap(([key, entry]) => (matches(key, name) ? entry : []));
  const category = isNamed ? [] : (document.categories[tool.category.toLowerCase()] ?? []);
  const entries = [names.flatMap(matching), category, document.all_tools].flat();
  const acts = (action) => entries.some((entry) => entry.action === action);
  if (acts("hide") || document.hide.some((glob) => names.some((name) => matches(glob, name)))) return "hidden";
  if (acts("deny") || (document.default === "deny" && [matching(tool.name), category].flat().length === 0))
    return "denied";

  const all = (key) => entries.flatMap((entry) => entry[key] ?? []).map(({ conditions }) => conditions);
  const argument = ({ path }) => args[path.slice("args.".length)] ?? undefined;
  const isTrue = (each) =>
    each.op === "exists"
      ? (argument(each) !== undefined) === each.value
      : argument(each) !== undefined && OPERATORS[each.op](Number(argument(each)), each.value);
  const holds = (conditions) => conditions.every(isTrue);
  const isUnjudgeable = (each) => each.op !== "exists" && argument(each) === "word";
  if (["require", "deny_if", "approve_if"].flatMap(all).flat().some(isUnjudgeable)) return "denied";
  if (!all("require").every(holds) || all("deny_if").some(holds)) return "denied";

  const lacksOne = (conditions) =>
    conditions.some(
      (each) =>
        argument(each) === undefined && !conditions.some(({ op, path }) => op === "exists" && path === each.path),
    );
  return acts("require_approval") || all("approve_if").some((each) => holds(each) || lacksOne(each))
    ? "asks"
    : "allowed";
}

async function outcomes(document, list) {
  const { policy } = await read(document);
  return list.map((call) => decide(policy, call)).map(({ outcome, approval }) => (approval ? "asks" : outcome));
}

const manyCalls = fc.array(calls, { minLength: 20, maxLength: 20 });

it("decides as the model does", async () => {
  const seen = new Set();
  await fc.assert(
    fc.asyncProperty(policiesOf(stateless), manyCalls, async (document, list) => {
      const expected = list.map((call) => model(document, call));
      expect(await outcomes(document, list)).toEqual(expected);
      for (const outcome of expected) seen.add(outcome);
    }),
    { seed: 7, numRuns: 500 },
  );
  expect(seen.size).toBe(4);
});

it("never allows more once a restriction is added", async () => {
  const STRICTNESS = { allowed: 0, asks: 1, denied: 2, hidden: 2 };
  await fc.assert(
    fc.asyncProperty(
      policiesOf(stateless),
      policiesOf(stateless),
      fc.nat(),
      manyCalls,
      async (document, other, choice, list) => {
        const stricter = JSON.parse(JSON.stringify(document));
        const entries = [stricter.all_tools, ...Object.values(stricter.tools), ...Object.values(stricter.categories)];
        const entry = entries[choice % entries.length];
        for (const key of ["require", "deny_if", "approve_if"])
          entry[key] = [...(entry[key] ?? []), ...(other.all_tools[key] ?? [])];
        if ((entry.action ?? "allow") === "allow") entry.action = other.all_tools.action;
        stricter.hide.push(...other.hide);
        if (other.default === "deny") stricter.default = "deny";

        const [before, after] = [await outcomes(document, list), await outcomes(stricter, list)];
        expect(after.filter((outcome, index) => STRICTNESS[outcome] < STRICTNESS[before[index]])).toEqual([]);
      },
    ),
    { seed: 8, numRuns: 300 },
  );
});

it("matches globs as a regular expression does, alone and in an index", async () => {
  const over = (letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 9 });
  await fc.assert(
    fc.property(fc.uniqueArray(over("ab*"), { maxLength: 60, size: "max" }), over("ab"), (globs, name) => {
      const expected = globs.filter((glob) => matches(glob, name));
      expect(globs.filter((glob) => new Glob(glob).matches(name))).toEqual(expected);
      expect(new NameIndex(globs.map((glob) => [glob, [glob]])).lookUp(name)).toEqual([
        ...expected.filter((glob) => glob === name),
        ...expected.filter((glob) => glob !== name),
      ]);
    }),
    { seed: 9, numRuns: 1000 },
  );
});
