// Warns of ways around a rule: another argument, or another tool, that does the same thing unguarded.
import { isObject, type JsonObject } from "../../json/value.ts";
import { quote } from "../../text/strings.ts";
import { type ArgumentKind, kindOf, OPERATOR_OF_KIND } from "../argument-kinds.ts";
import { type Condition, pathText, testsPresence } from "../condition.ts";
import type { KnownTool } from "../known-tool.ts";
import { conditionsIn } from "../model.ts";
import { isCallable } from "../plan.ts";
import type { InputSchema } from "../schema/input-schema.ts";
import type { StepBudget } from "../step-budget.ts";
import { planWithin, type Subject, type Warning } from "./subject.ts";

const MAX_DEPTH = 4;
const MAX_NAMED = 5;
const STEPS_PER_ARGUMENT = 500;
const KIND_OF_OPERATOR = Object.fromEntries(
  Object.entries(OPERATOR_OF_KIND).map(([kind, op]) => [op, kind as ArgumentKind]),
);

interface Argument {
  /** Without any `*`, so that a list and its elements are one argument. */
  path: string;
  kind: ArgumentKind;
}

interface Surveyed {
  tool: KnownTool;
  guarded: (Argument & { condition: Condition })[];
  open: Argument[];
}

export function* holes(subject: Subject): Generator<Warning> {
  const surveyed = (subject.tools ?? []).flatMap((tool) => survey(subject, tool) ?? []);
  const reported = new Set<string>();
  const isNew = (...parts: string[]): boolean => reported.size < reported.add(parts.join("\n")).size;

  for (const { tool, guarded, open } of surveyed) {
    for (const { path, kind, condition } of guarded) {
      const beside = open.filter((each) => each.kind === kind && isNew(tool.name, each.path));
      const [names, them] = [listed(beside.map((each) => quote(each.path))), beside.length > 1 ? "them" : "it"];
      const advice = `Give ${them} the same condition, with if_present: true if optional.`;
      if (beside.length > 0)
        yield [
          condition.rule,
          `${quote(tool.name)} also takes ${names}, and no rule guards ${them} as this guards ${path}. ${advice}`,
        ];

      subject.steps.spend(surveyed.length * 10);
      const isAlike = (other: Argument): boolean =>
        other.kind === kind && (other.path === path || condition.op in KIND_OF_OPERATOR);
      const siblings = surveyed.flatMap((other) => {
        const isOpen = isSibling(tool, other.tool, kind) && !other.guarded.some((each) => each.kind === kind);
        const argument = isOpen ? other.open.find(isAlike) : undefined;
        return argument && isNew(other.tool.name, kind) ? `${quote(other.tool.name)} (${quote(argument.path)})` : [];
      });
      const where = tool.server === undefined ? "all_tools" : `servers.${tool.server}`;
      if (siblings.length > 0)
        yield [
          condition.rule,
          `This guards ${path} of ${quote(tool.name)}, and an agent can use ${listed(siblings)} instead, with no such rule. Repeat it there, or put it under ${where} with if_present: true.`,
        ];
    }
  }
}

/** A rule on a tool that writes is seldom meant for one that reads. URLs are the exception: a fetch sends data. */
function isSibling(tool: KnownTool, other: KnownTool, kind: ArgumentKind): boolean {
  const isMilder = other.category === "Read" && tool.category !== "Read" && kind !== "url";
  return other !== tool && other.server === tool.server && !isMilder;
}

/** Undefined for a tool that cannot be called without a person. */
function survey({ policy, steps }: Subject, tool: KnownTool): Surveyed | undefined {
  if (!tool.schema) return undefined;
  const plan = planWithin(steps, policy, tool);
  if (!isCallable(plan) || plan.entries.some(({ action }) => action !== "allow")) return undefined;
  const conditions = plan.entries.flatMap(conditionsIn).filter(({ path }) => path[0] === "args");
  const found: Surveyed = { tool, guarded: [], open: [] };
  for (const [path, variants] of argumentsIn(
    tool.schema,
    tool.schema.variants(tool.schema.root, steps),
    ["args"],
    steps,
  )) {
    steps.spend(STEPS_PER_ARGUMENT + conditions.length * 20);
    const text = pathText(path);
    const reading = conditions.filter((each) => overlap(withoutElements(each.path), text));
    const condition = reading.find((each) => !testsPresence(each) && withoutElements(each.path) === text);
    const kind = KIND_OF_OPERATOR[condition?.op ?? ""] ?? kindOf(path.at(-1) ?? "", variants);
    if (kind && condition) found.guarded.push({ path: text, kind, condition });
    else if (kind && reading.length === 0 && !found.open.some((each) => overlap(each.path, text)))
      found.open.push({ path: text, kind });
  }
  return found;
}

function* argumentsIn(
  schema: InputSchema,
  variants: JsonObject[],
  path: string[],
  steps: StepBudget,
): Generator<[string[], JsonObject[]]> {
  const members = variants.flatMap(({ properties }) => (isObject(properties) ? Object.entries(properties) : []));
  for (const [key, forms] of path.length > MAX_DEPTH ? [] : Map.groupBy(members, ([name]) => name)) {
    const below = schema.withItems(
      forms.map(([, form]) => form),
      steps,
    );
    yield [[...path, key], below];
    yield* argumentsIn(schema, below, [...path, key], steps);
  }
}

function withoutElements(path: string[]): string {
  return pathText(path.filter((step) => !/^(\*|\d+)$/.test(step)));
}

/** Whether one is the other, or a part of it. */
function overlap(one: string, other: string): boolean {
  return `${one}.`.startsWith(`${other}.`) || `${other}.`.startsWith(`${one}.`);
}

function listed(items: string[]): string {
  const more = items.length > MAX_NAMED ? [`${items.length - MAX_NAMED} more`] : [];
  return new Intl.ListFormat("en-GB").format([...items.slice(0, MAX_NAMED), ...more]);
}
