import { canonical } from "../../json/stringify.ts";
import { isObject, type Json, own } from "../../json/value.ts";

export function isSame(a: Json | undefined, b: Json | undefined): boolean {
  if (a === b) return true;
  if (Array.isArray(a) && Array.isArray(b)) return a.length === b.length && a.every((item, at) => isSame(item, b[at]));
  if (isObject(a) && isObject(b))
    return (
      Object.keys(a).every((key) => isSame(a[key], own(b, key))) &&
      Object.keys(b).every((key) => b[key] === undefined || Object.hasOwn(a, key))
    );
  return a !== undefined && b !== undefined && canonical(a) === canonical(b);
}

/** Describes `after` as a choice of the items of `before` that stay, followed by the items that are appended. */
export function listDifference(before: Json[], after: Json[]): { stays: boolean[]; added: Json[] } {
  let next = 0;
  const stays = before.map((item) => {
    const isKept = isSame(item, after[next]);
    if (isKept) next++;
    return isKept;
  });
  return { stays, added: after.slice(next) };
}
