import { stringify } from "../../json/stringify.ts";
import { isObject, type Json } from "../../json/value.ts";
import { clip, quote, visible } from "../../text/strings.ts";
import { allConditions, type Condition, pathText, testsPresence, wantsAbsence } from "../condition.ts";
import { CONTEXT_PATHS } from "../context.ts";
import type { KnownTool } from "../known-tool.ts";
import { allEntries, conditionsIn, type Entry } from "../model.ts";
import { IS_AMOUNT } from "../operators/comparison.ts";
import { IS_GIVEN } from "../operators/exists.ts";
import type { Test } from "../operators/operator.ts";
import { planFor } from "../plan.ts";
import { didYouMean } from "../read/nearest.ts";
import { EcmaPattern } from "../schema/ecma-pattern.ts";
import { InputSchema } from "../schema/input-schema.ts";
import type { StepBudget } from "../step-budget.ts";
import { type Shape, shapeAt } from "./argument-shape.ts";
import { planWithin, type Subject, type Warning } from "./subject.ts";

type DescribedTool = KnownTool & { schema: InputSchema };

/** Rules that do not fit the schemas of their tools. An entry for many tools need fit only one of them. */
export function* misreadArguments(subject: Subject): Generator<Warning> {
  const { policy, steps } = subject;
  for (const condition of allEntries(policy).flatMap(conditionsIn)) {
    const schema = CONTEXT_PATHS[pathText(condition.path)];
    const fault = schema && misfit(condition, shapeAt(new InputSchema(schema), [], steps), steps);
    if (fault) yield [condition.rule, fault];
  }
  for (const [entry, tools] of toolsByEntry(subject)) {
    for (const condition of [...conditionsIn(entry).filter(readsArguments), ...otherReads(entry)]) {
      const faultIn = ({ name, schema }: DescribedTool): string | undefined =>
        misfit(condition, shapeAt(schema, condition.path.slice(1), steps), steps, name);
      const fault = tools[0] && tools.every(faultIn) && faultIn(tools[0]);
      if (fault) yield [condition.rule, fault];
    }
    yield* optionalRequirements(entry, tools, steps);

    for (const condition of entry.denyIf.flatMap((each) => each.conditions).filter(readsArguments)) {
      const tool = tools.find(
        (each) =>
          absenceMatters(condition, shapeAt(each.schema, condition.path.slice(1), steps), steps) &&
          !minds(planFor(policy, each).entries, condition.path, steps),
      );
      const path = pathText(condition.path);
      const advice = `Add require: [{ conditions: [{ path: ${path}, op: exists, value: true }] }].`;
      if (tool)
        yield [
          condition.rule,
          `${path} is optional in ${quote(tool.name)}, and a call without it dodges this deny_if. ${advice}`,
        ];
    }
  }
}

function readsArguments({ path }: Condition): boolean {
  return path[0] === "args";
}

/** The arguments that limits and `requires` read, as conditions. */
function otherReads({ limits, requires }: Entry): Condition[] {
  const read = (rule: string, path: string[], test: Test): Condition => ({
    rule,
    path,
    op: "gte",
    test,
    isNegated: false,
    ifPresent: false,
  });
  return [
    ...limits.flatMap(({ rule, amount }) =>
      Array.isArray(amount) ? read(`${rule}/increment_from`, amount, IS_AMOUNT) : [],
    ),
    ...limits.flatMap(({ rule, distinct }) => (distinct ? read(`${rule}/distinct`, distinct, IS_GIVEN) : [])),
    ...requires.flatMap(({ rule, same }) => same.map(({ own }) => read(`${rule}/same`, own, IS_GIVEN))),
  ];
}

/** A requirement in an entry for many tools denies every call of a tool that does not take the argument. */
function* optionalRequirements({ require }: Entry, tools: DescribedTool[], steps: StepBudget): Generator<Warning> {
  for (const condition of require.flatMap(({ conditions }) => conditions).filter(readsArguments)) {
    if (condition.ifPresent || wantsAbsence(condition)) continue;
    const lacking = tools.filter(({ schema }) => shapeAt(schema, condition.path.slice(1), steps).kind === "lacking");
    if (!lacking[0] || lacking.length === tools.length) continue;
    const which = `${quote(lacking[0].name)}${lacking.length > 1 ? ` and ${lacking.length - 1} more` : ""}`;
    yield [
      condition.rule,
      `This denies every call of ${which}, for lack of ${pathText(condition.path)}. To let those pass, add if_present: true.`,
    ];
  }
}

export function* unrunnablePatterns(subject: Subject): Generator<Warning> {
  const faults = new Map<string, string | undefined>();
  for (const [{ rule, validate }, tools] of toolsByEntry(subject)) {
    for (const { name, schema } of validate.schema ? tools : []) {
      for (const pattern of new Set(patternsIn(schema.root, subject.steps))) {
        if (!faults.has(pattern)) faults.set(pattern, faultOf(pattern, subject.steps));
        const fault = faults.get(pattern);
        const cause = `The schema of ${quote(name)} has the pattern ${quote(pattern)}, which RE2 cannot run: ${fault}.`;
        if (fault) yield [`${rule}/validate`, `${cause} Calls that reach it are refused; required_args avoids it.`];
      }
    }
  }
}

function toolsByEntry({ policy, tools = [], steps }: Subject): Map<Entry, DescribedTool[]> {
  const byEntry = new Map<Entry, DescribedTool[]>();
  for (const tool of tools.filter((each): each is DescribedTool => each.schema !== undefined)) {
    const { hidden, admittedBy, entries } = planWithin(steps, policy, tool);
    for (const entry of hidden || admittedBy === undefined ? [] : entries) {
      const matching = byEntry.get(entry) ?? [];
      matching.push(tool);
      byEntry.set(entry, matching);
    }
  }
  return byEntry;
}

function misfit(condition: Condition, shape: Shape, steps: StepBudget, tool?: string): string | undefined {
  const { path, op, test } = condition;
  const fact = (at: string[], what: string): string =>
    `${tool === undefined ? "" : `in ${quote(tool)}, `}${pathText(at)} is ${visible(clip(what, 200))}`;
  // A rule that cannot judge an argument refuses the call, so the warning must not say that it has no effect.
  const unjudged = (at: string[], types: string[], advice: string): string =>
    `This rule stops every call that has ${pathText(at)}, since it cannot judge it: ${fact(at, `of type ${types.join(" or ")}`)}.${advice}`;
  switch (shape.kind) {
    case "unknown":
      return undefined;
    case "lacking":
      steps.spend(shape.keys.length * 100);
      return `The schema of ${quote(tool ?? "")} has no ${pathText(path)}.${didYouMean(shape.key, shape.keys)}`;
    case "impassable": {
      const [above, below] = [path.slice(0, shape.depth + 1), path.slice(shape.depth + 1)];
      const meant = shape.types.includes("array") ? [...above, "*", ...below] : String(below) === "*" && above;
      return unjudged(above, shape.types, meant ? ` Did you mean ${pathText(meant)}?` : "");
    }
    default: {
      const { types, choices } = shape;
      steps.spend((choices?.length ?? 0) * 40);
      if (types && !types.some((type) => test.suits(type))) {
        const advice = ` To apply ${op} to each element, write ${pathText([...path, "*"])}.`;
        return unjudged(path, types, types.includes("array") ? advice : "");
      }
      if (test.choices && choices && !choices.some((choice) => test.holds(choice, steps)))
        return `This rule can never match: ${fact(path, `one of ${choices.slice(0, 24).map(stringify).join(", ")}`)}.`;
      return undefined;
    }
  }
}

/** Leaving out a flag such as `force`, or an argument whose default passes the rule, dodges nothing. */
function absenceMatters(condition: Condition, shape: Shape, steps: StepBudget): boolean {
  if (shape.kind !== "described" || !shape.isOptional || testsPresence(condition)) return false;
  if (shape.types && !shape.types.some((type) => condition.test.suits(type))) return false;
  const assumed = shape.default ?? (shape.types?.includes("boolean") ? false : undefined);
  return assumed === undefined || condition.test.holds(assumed, steps) !== false;
}

/** Whether some rule refuses, or asks about, a call that leaves this argument out. */
function minds(entries: Entry[], path: string[], steps: StepBudget): boolean {
  const isHere = (other: string[]): boolean => {
    steps.spend(10);
    return path.every((step, depth) => step === other[depth]);
  };
  return entries.some(
    ({ action, require, denyIf, approveIf, limits }) =>
      action !== "allow" ||
      require.some(({ conditions }) =>
        conditions.some((each) => isHere(each.path) && !wantsAbsence(each) && !each.ifPresent),
      ) ||
      denyIf.some((predicate) => allConditions(predicate).every((each) => isHere(each.path) && wantsAbsence(each))) ||
      approveIf.some(({ conditions }) => {
        const tests = conditions.filter((each) => isHere(each.path));
        return tests.length > 0 && (tests.every(wantsAbsence) || !tests.some(testsPresence));
      }) ||
      limits.some(({ amount }) => Array.isArray(amount) && isHere(amount)),
  );
}

const HOLDS_DATA = new Set(["default", "const", "enum", "examples"]);

function* patternsIn(schema: Json | undefined, steps: StepBudget): Generator<string> {
  steps.spend(20);
  if (Array.isArray(schema)) for (const each of schema) yield* patternsIn(each, steps);
  if (!isObject(schema)) return;
  for (const [key, value] of Object.entries(schema)) {
    if (key === "pattern" && typeof value === "string") yield value;
    if (key === "patternProperties" && isObject(value)) yield* Object.keys(value);
    if (!HOLDS_DATA.has(key))
      yield* patternsIn(key === "properties" && isObject(value) ? (Object.values(value) as Json[]) : value, steps);
  }
}

function faultOf(source: string, steps: StepBudget): string | undefined {
  const pattern = EcmaPattern.compile(source, steps);
  return typeof pattern === "string" ? pattern : undefined;
}
