// Turns what the calls had in their arguments into conditions that all of them meet.

import { Decimal } from "../../json/decimal.ts";
import { parseJson } from "../../json/parse.ts";
import { foldCase, isObject, type Json, type JsonObject, listOf, numberFromText, own } from "../../json/value.ts";
import { type ArgumentKind, kindOf, OPERATOR_OF_KIND, wordsOf } from "../../policy/argument-kinds.ts";
import { pathText } from "../../policy/condition.ts";
import type { OperatorName } from "../../policy/operators/table.ts";
import type { InputSchema } from "../../policy/schema/input-schema.ts";
import { StepBudget, Unjudgeable } from "../../policy/step-budget.ts";
import { plural, visible } from "../../text/strings.ts";
import { type Argument, isPlainKey } from "./argument.ts";
import { isFreeTextName, isLabel, isPlainCommand, isSecretName } from "./copyable.ts";
import { withHeadroom } from "./headroom.ts";
import type { Values } from "./values.ts";

export const MIN_CALLS = 10;
const MIN_USES_PER_CHOICE = 3;
/** The size of such a number says nothing of what a call does. */
const IDENTIFIER = /\b(?:id|number|no|phone|zip|cursor|version|account)s?$/;
const ID = /\bids?$/;

type Test = { op: OperatorName; value: Json; dialect?: string };

export type WrittenCondition = Test & { path: string; if_present?: true };

export interface LearnedConditions {
  /** The conditions on one argument, and a sentence on where they come from. */
  rules: { conditions: WrittenCondition[]; reason: string }[];
  /** The arguments that got none, by the cause. */
  open: Map<string, string[]>;
}

interface Finding {
  tests: Test[];
  /** Follows the argument's path. */
  words: string;
}

interface Place {
  path: string[];
  /** The last key of the path that is not `*`. */
  name: string;
  /** The forms that the tool's schema gives it. */
  forms: JsonObject[];
  /** Some call left it out, or had it null or empty. */
  isOptional: boolean;
}

export function learnConditions(args: Argument, schema: InputSchema): LearnedConditions {
  return new Learner(schema).learn(args);
}

class Learner {
  private readonly learned: LearnedConditions = { rules: [], open: new Map() };
  /** Recipients, URLs, paths and the like that the schema has and no call used. */
  private readonly unused: { path: string; kind: ArgumentKind }[] = [];
  private readonly steps = new StepBudget();

  constructor(private readonly schema: InputSchema) {}

  learn(args: Argument): LearnedConditions {
    const { rules } = this.learned;
    this.visit(args, { path: ["args"], name: "", forms: this.formsOf([this.schema.root]), isOptional: false });
    // A rule on `to` is worth little while `bcc` takes anything.
    const ops = new Set(rules.flatMap(({ conditions }) => conditions.map(({ op }) => op)));
    for (const { path, kind } of this.unused)
      if (ops.has(OPERATOR_OF_KIND[kind]))
        rules.push({
          conditions: [{ path, op: "exists", value: false, if_present: true }],
          reason: `${path} must be left out, as it was in every call.`,
        });
    return this.learned;
  }

  private visit(argument: Argument, place: Place): void {
    const { doubt, shapes, values, items, calls } = argument;
    const isMixed = Number(shapes.scalar) + Number(shapes.list) + Number(shapes.object) > 1;
    const found = doubt ?? (isMixed ? mixedFinding(argument) : values && findingFor(values, calls, place));
    if (found) this.record(found, calls, place);
    else if (shapes.object) this.visitMembers(argument, place);
    else if (items && items.filled > 0)
      this.visit(items, {
        ...place,
        path: [...place.path, "*"],
        isOptional: place.isOptional || items.filled < argument.itemCount,
      });
  }

  private visitMembers({ members = new Map(), hasAllMembers, filled }: Argument, place: Place): void {
    const declared = place.forms.map(({ properties }) => properties).filter(isObject);
    const formsAt = (key: string): JsonObject[] => this.formsOf(declared.map((properties) => own(properties, key)));
    for (const member of [...members.values()].sort((one, other) => (one.key < other.key ? -1 : 1))) {
      const { key } = member;
      const isOptional = place.isOptional || member.filled < filled;
      if (isPlainKey(key) && member.filled > 0)
        this.visit(member, { path: [...place.path, key], name: key, forms: formsAt(key), isOptional });
    }
    for (const key of hasAllMembers ? new Set(declared.flatMap(Object.keys).filter(isPlainKey)) : []) {
      const member = members.get(foldCase(key));
      const isUnused = !member || (member.filled === 0 && member.key === key && !member.doubt);
      const kind = isUnused && kindOf(key, formsAt(key));
      if (kind) this.unused.push({ path: pathText([...place.path, key]), kind });
    }
  }

  private record(found: Finding | string, calls: number, { path: steps, isOptional }: Place): void {
    const { rules, open } = this.learned;
    const path = pathText(steps);
    if (typeof found === "string") open.set(found, [...(open.get(found) ?? []), path]);
    else
      rules.push({
        conditions: found.tests.map((test) => ({ path, ...test, ...(isOptional && { if_present: true as const }) })),
        reason: `${path}${isOptional ? ", if given," : ""} ${found.words}, from ${plural(calls, "call")}.`,
      });
  }

  /** A schema that is too costly to read says nothing more. */
  private formsOf(schemas: (Json | undefined)[]): JsonObject[] {
    try {
      return this.schema.withItems(schemas, this.steps);
    } catch (error) {
      if (error instanceof Unjudgeable) return [];
      throw error;
    }
  }
}

/** Only `email_in` takes a text and a list alike. */
function mixedFinding({ shapes, values, items, itemCount }: Argument): Finding | string {
  const hasTexts = items && !items.doubt && !items.shapes.list && !items.shapes.object && items.filled === itemCount;
  const sets = [values, items?.values].flatMap((each) => (each ? [each.recipients] : []));
  const found = !shapes.object && hasTexts && recipientFinding(sets);
  return found || "its values were of different types";
}

/** Returns a text if there is no condition, and it says why. */
function findingFor(values: Values, calls: number, { path, name, forms }: Place): Finding | string {
  if (path.some(isSecretName)) return "it may be a secret";
  const kind = kindOf(name, forms);
  // An argument that is seldom given is limited too where it names a destination, or it would be the way round the others.
  const typed = typedFinding(values, kind, name);
  if (typed) return typed;
  if (calls < MIN_CALLS) return "there were too few calls to judge";
  if (values.choices?.has("true") && values.choices.has("false")) return "it was both true and false";
  const found = IDENTIFIER.test(wordsOf(name)) ? undefined : rangeFinding(values);
  const cause = kind ? `its values were too varied, or ${OPERATOR_OF_KIND[kind]} cannot describe them` : undefined;
  return found ?? choiceFinding(values, kind, name, forms) ?? cause ?? "its values were too varied, or free text";
}

function typedFinding(values: Values, kind: ArgumentKind | undefined, name: string): Finding | undefined {
  const { folders, hosts, recipients, dialects, areUrls, areNestedPaths } = values;
  // The log does not say which database runs it, so the SQL must only read in each one that it could be for.
  if (dialects.length > 0 && (kind === "sql" || /\b(?:query|statement)$/.test(wordsOf(name))))
    return {
      tests: dialects.map((dialect) => ({ op: "sql_is", value: "read_only", dialect })),
      words: "is SQL that only reads",
    };
  if (kind === "command" || (!kind && isFreeTextName(name))) return undefined;
  const paths = (kind === "path" || areNestedPaths) && folders?.list();
  if (paths) return { tests: [{ op: "path_in", value: paths }], words: "stays within the paths that were used" };
  if (hosts && (kind === "url" || areUrls))
    return { tests: [{ op: "host_in", value: [...hosts].sort() }], words: "is at a host that was used" };
  return recipientFinding([recipients]);
}

function recipientFinding(sets: (Set<string> | undefined)[]): Finding | undefined {
  const members = [...new Set(sets.flatMap((set) => [...(set ?? [])]))].sort();
  // `email_in` takes no * in its list.
  if (members.length === 0 || sets.includes(undefined) || members.some((each) => each.includes("*"))) return undefined;
  return { tests: [{ op: "email_in", value: members }], words: "has only domains or addresses that were used" };
}

function rangeFinding({ range }: Values): Finding | undefined {
  if (!range) return undefined;
  const least = range.least.isNegative ? withHeadroom(range.least) : Decimal.ZERO;
  const most = range.most.isNegative ? Decimal.ZERO : withHeadroom(range.most);
  const [floor = 0, ceiling = 0] = [least, most].map((bound) => numberFromText(bound.toString()));
  if (!Decimal.from(floor) || !Decimal.from(ceiling)) return undefined;
  return {
    tests: [
      { op: "gte", value: floor },
      { op: "lte", value: ceiling },
    ],
    words: `is from ${least} to ${most}, about twice as far as its values went`,
  };
}

function choiceFinding(
  { choices, count }: Values,
  kind: ArgumentKind | undefined,
  name: string,
  forms: JsonObject[],
): Finding | undefined {
  if (!choices) return undefined;
  const declared = new Set(forms.flatMap((form) => listOf(form.enum)));
  const isSettled = count >= MIN_USES_PER_CHOICE * choices.size;
  const mayCopy = (value: Json): boolean => {
    if (typeof value !== "string") return ID.test(wordsOf(name));
    return kind === "command" ? isPlainCommand(value) : isLabel(value) && !isFreeTextName(name);
  };
  const members: Json[] = [];
  for (const text of [...choices.keys()].sort()) {
    const value = parseJson(text);
    const isKnown = typeof value === "boolean" || (declared.has(value) && text === visible(text));
    // A value that came only once suggests that there are more to come.
    if (!isKnown && !(isSettled && choices.get(text) !== 1 && mayCopy(value))) return undefined;
    members.push(value);
  }
  return { tests: [{ op: "in", value: members }], words: "is a value that was used" };
}
