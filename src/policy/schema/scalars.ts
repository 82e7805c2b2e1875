import { Decimal } from "../../json/decimal.ts";
import { open } from "../../json/parse.ts";
import { isObject, type Json, type JsonObject, numberText } from "../../json/value.ts";
import { type Effort, Unjudgeable } from "../effort.ts";
import { type Comparison, compares } from "../operators.ts";

// The keywords of JSON Schema that look at one value and no subschema. Each returns what is wrong, if anything.

export function checkType({ type, nullable }: JsonObject, value: Json): string | undefined {
  if (type === undefined || (value === null && nullable === true)) return undefined;
  const allowed = [type].flat().slice(0, 8);
  const actual = typeOf(value);
  if (allowed.includes(actual)) return undefined;
  if (actual === "number" && allowed.includes("integer") && exact(value).isInteger) return undefined;
  return `must be of type ${allowed.join(" or ")}`;
}

export function checkChoices(schema: JsonObject, value: Json, effort: Effort): string | undefined {
  if (schema.const === undefined && !Array.isArray(schema.enum)) return undefined;
  const given = fingerprint(value, effort);
  const equals = (choice: Json): boolean => fingerprint(choice, effort) === given;
  if (schema.const !== undefined && !equals(schema.const)) return "must be the schema's constant";
  return Array.isArray(schema.enum) && !schema.enum.some(equals) ? "must be one of the schema's choices" : undefined;
}

export function checkNumber(schema: JsonObject, value: Json): string | undefined {
  // Draft 4 makes a bound exclusive with `true`; later drafts give the exclusive bound itself.
  const bounds: [Json | undefined, Comparison, string][] = [
    schema.exclusiveMinimum === true ? [schema.minimum, "gt", "above"] : [schema.minimum, "gte", "at least"],
    schema.exclusiveMaximum === true ? [schema.maximum, "lt", "below"] : [schema.maximum, "lte", "at most"],
    [schema.exclusiveMinimum, "gt", "above"],
    [schema.exclusiveMaximum, "lt", "below"],
  ];
  for (const [bound, op, phrase] of bounds) {
    const text = numberText(bound);
    if (text === undefined) continue;
    // A bound too long to write out, such as the largest double, only stands for "any number".
    const limit = Decimal.from(bound);
    const order = limit ? exact(value).compare(limit) : Math.sign(Number(numberText(value)) - Number(text));
    if (!compares(order, op)) return `must be ${phrase} ${text}`;
  }
  const divisor = Decimal.from(schema.multipleOf);
  return divisor && !exact(value).isMultipleOf(divisor) ? `must be a multiple of ${divisor}` : undefined;
}

export function checkCount(
  count: number,
  min: Json | undefined,
  max: Json | undefined,
  of: string,
): string | undefined {
  if (count < Number(numberText(min))) return `must have at least ${numberText(min)} ${of}`;
  return count > Number(numberText(max)) ? `must have at most ${numberText(max)} ${of}` : undefined;
}

export function countCharacters(text: string): number {
  let count = 0;
  for (const _ of text) count++;
  return count;
}

/** Equal for values that JSON Schema calls equal. */
export function fingerprint(raw: Json, effort: Effort): string {
  const value = open(raw) ?? null;
  effort.spend(typeof value === "string" ? 50 + value.length : 50);
  if (Array.isArray(value)) return `[${value.map((element) => fingerprint(element, effort))}]`;
  if (!isObject(value)) return numberText(value) === undefined ? JSON.stringify(value) : exact(value).toString();
  const keys = Object.keys(value).sort();
  return `{${keys.map((key) => `${fingerprint(key, effort)}:${fingerprint(value[key] ?? null, effort)}`)}}`;
}

function typeOf(value: Json): string {
  if (value === null) return "null";
  if (Array.isArray(value)) return "array";
  return numberText(value) === undefined ? typeof value : "number";
}

function exact(value: Json): Decimal {
  const number = Decimal.from(value);
  if (!number) throw new Unjudgeable("a number of over 100 digits cannot be checked against its schema");
  return number;
}
