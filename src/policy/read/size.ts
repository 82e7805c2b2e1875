import { isObject, type Json, type JsonObject, listOf } from "../../json/value.ts";

/** Each takes about 300 bytes once it is compiled, and an edit holds a policy twice. */
export const MAX_RULES = 75_000;

/**
 * Counts what is compiled into an object of its own: entries, hidden names, globs, rate limits, the maps in lists, such as conditions
 * and limits, and the steps of paths. It runs before the document is validated, which takes memory too.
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
