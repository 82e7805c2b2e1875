// The terms by which blocks are found. A block that matches may still hold no call that does, so each call is tested too.
import type { CallRow } from "../call-row.ts";
import { fingerprint } from "../catalog/words.ts";
import type { CallFilter } from "./filter.ts";

const FIELDS = ["agent", "session", "server", "tool", "outcome", "would_outcome", "rule", "status"] as const;
/** A longer list of values is left out of the query, which then only finds more blocks. */
const MAX_ALTERNATIVES = 50;

export const REFUSED = "refused";

export function termsOf(rows: CallRow[]): string {
  const terms = FIELDS.flatMap((field) =>
    Array.from(new Set(rows.map((row) => row[field])), (value) => (value ? termOf(field, value) : [])).flat(),
  );
  if (rows.some(({ outcome }) => outcome !== "allowed")) terms.push(REFUSED);
  return terms.join(" ");
}

/** Undefined if the filter names no term. */
export function queryOf({ agents, ...filter }: CallFilter): string | undefined {
  const conditions = FIELDS.flatMap((field) => {
    const values = [(field === "agent" ? agents : filter[field]) ?? []].flat().filter(Boolean);
    const isUsable = values.length > 0 && values.length <= MAX_ALTERNATIVES;
    return isUsable ? `(${values.map((value) => termOf(field, value)).join(" OR ")})` : [];
  });
  return conditions.join(" AND ") || undefined;
}

function termOf(field: string, value: string): string {
  return `t${fingerprint(`${field} ${value}`)}`;
}
