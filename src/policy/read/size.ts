import { isObject, type Json, type JsonObject, listOf } from "../../json/value.ts";
import { allEntries, conditionsIn, type Policy } from "../model.ts";
import { Pattern } from "../pattern.ts";
import type { Source } from "./source-map.ts";

const BYTES = { perRule: 250, perListedValue: 60, perInstruction: 400 };

/**
 * Counts what is compiled into an object of its own: entries, hidden names, globs, rate limits, the maps in lists, such
 * as conditions and limits, and the steps of paths. It runs before the document is validated, which takes memory too.
 */
export function countRules(document: JsonObject): number {
  const entries = [document.tools, document.servers].map((section) => (isObject(section) ? Object.keys(section) : []));
  return entries.flat().length + listOf(document.hide).length + countWithin(document);
}

function countWithin(value: Json | undefined): number {
  if (typeof value === "string") return value.includes("*") ? 1 : 0;
  let count = 0;
  if (Array.isArray(value)) for (const item of value) count += countWithin(item) + (isObject(item) ? 1 : 0);
  if (!isObject(value)) return count;
  for (const key of Object.keys(value)) count += countWithin(key) + countWithin(value[key]);
  if (value.rate_limit) count++;
  return count + (typeof value.path === "string" ? value.path.split(/[.[]/).length - 1 : 0);
}

/** The heap that reading a policy takes at its peak, for each character of a text as people write it. */
export const READING_BYTES_PER_CHARACTER = 24;

/** Estimates the heap that a compiled policy keeps. Its names are slices of its text, which therefore stays too. */
export function compiledBytes(policy: Policy, { text, value }: Source): number {
  const operands = new Set(
    allEntries(policy)
      .flatMap(conditionsIn)
      .map(({ test }) => test.operand),
  );
  const instructions = [...operands].reduce<number>((sum, each) => sum + (each instanceof Pattern ? each.size : 0), 0);
  const values = isObject(value) ? countRules(value) * BYTES.perRule + countListed(value) * BYTES.perListedValue : 0;
  return text.length + values + instructions * BYTES.perInstruction;
}

function countListed(value: Json | undefined): number {
  const members = isObject(value) ? Object.values(value) : listOf(value);
  return members.reduce<number>((sum, member) => sum + countListed(member), listOf(value).length);
}
