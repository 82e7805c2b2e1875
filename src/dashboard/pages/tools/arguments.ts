// The arguments of a tool that a condition can name, and the tests that suit each.
import { parseJson } from "../../../json/parse.ts";
import { isObject, type Json, type JsonObject, listOf, type RawJson } from "../../../json/value.ts";
import { type ArgumentKind, kindOf, OPERATOR_OF_KIND, wordsOf } from "../../../policy/argument-kinds.ts";
import { CONTEXT_PATHS } from "../../../policy/context.ts";
import { OPERATORS } from "../../../policy/operators/table.ts";
import { parameterOf } from "../../../risk/parameters.ts";

const MAX_ARGUMENTS = 200;
const MAX_DEPTH = 5;

/** `missing` is the form's word for `exists: false`. */
export const PRESENCE = ["exists", "missing"];
export const COMPARISONS = ["lt", "lte", "gt", "gte"];
const EQUALITY = ["eq", "neq", "in", "not_in"];
/** The operators that apply to each type. Any other operator would refuse every call. */
const FITTING = new Map([
  ["string", [...EQUALITY, "regex", "contains", ...Object.values(OPERATOR_OF_KIND), ...COMPARISONS]],
  ["number", [...COMPARISONS, ...EQUALITY]],
  ["integer", [...COMPARISONS, ...EQUALITY]],
  ["boolean", ["eq", "neq"]],
  ["array", ["contains", "email_in"]],
  ["object", []],
]);

/** A recipient that is no mailbox has to be listed as it is. */
const NO_MAILBOX = /\b(?:phones?|mobile|fax|msisdn|iban|account|wallet|numbers?|ids?|payee|beneficiary)\b/;

export interface Argument {
  path: string;
  type: string;
  choices: string[];
  /** Whether every call has it. */
  isRequired: boolean;
  kind: ArgumentKind | undefined;
  /** The operator to offer first, such as `in` for an enum or `path_in` for a path. */
  suggested: string | undefined;
}

export const CONTEXT: Argument[] = Object.entries(CONTEXT_PATHS)
  .filter(([path]) => !path.endsWith("*"))
  .map(([path, schema]) => ({ ...argumentOf(path, "", schema, true), kind: undefined, suggested: undefined }));

/** Every argument that a condition's path can reach, inside objects and lists too. */
export function argumentsOf(definition: RawJson): Argument[] {
  const tool = parseJson(definition.text);
  const found: Argument[] = [];
  const add = (path: string, name: string, schema: Json | undefined, isRequired: boolean, depth: number): void => {
    if (found.length === MAX_ARGUMENTS || found.some((each) => each.path === path)) return;
    if (depth > 0) found.push(argumentOf(path, name, isObject(schema) ? schema : {}, isRequired));
    if (depth === MAX_DEPTH) return;
    for (const { properties, required, items, description = null } of variantsOf(schema)) {
      const names = new Set(listOf(required));
      for (const [key, member] of Object.entries(isObject(properties) ? properties : {}))
        if (/^[^.*[\]]+$/.test(key)) add(`${path}.${key}`, key, member, isRequired && names.has(key), depth + 1);
      // An item is of the kind that its list's name and description say.
      if (isObject(items)) add(`${path}.*`, name, { description, ...items }, isRequired, depth + 1);
    }
  };
  add("args", "", isObject(tool) ? tool.inputSchema : undefined, true, 0);
  return found;
}

/** The suggested one comes first. */
export function operatorsFor({ type, suggested }: Argument): string[] {
  const fitting = typesIn(type).flatMap((each) => FITTING.get(each) ?? Object.keys(OPERATORS));
  return [...new Set([suggested ?? [], fitting, PRESENCE].flat())];
}

export function typesIn(type: string): string[] {
  return type.split(" | ").filter((each) => each !== "null");
}

function argumentOf(path: string, name: string, schema: JsonObject, isRequired: boolean): Argument {
  const { type, choices } = parameterOf(name, schema, isRequired);
  const variants = variantsOf(schema);
  const kind = typesIn(type).some((each) => each === "string" || each === "any") ? kindOf(name, variants) : undefined;
  const about = [name, ...variants.map(({ format }) => (typeof format === "string" ? format : ""))].map(wordsOf);
  const isListed = kind === "recipient" && NO_MAILBOX.test(about.join(" "));
  return { path, type, choices, isRequired, kind, suggested: isListed ? "in" : kind && OPERATOR_OF_KIND[kind] };
}

function variantsOf(schema: Json | undefined): JsonObject[] {
  return isObject(schema) ? [schema, schema.anyOf, schema.oneOf, schema.allOf].flat().filter(isObject) : [];
}
