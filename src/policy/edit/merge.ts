import { isObject, type Json, type JsonObject, listOf, numberFromText, without } from "../../json/value.ts";
import type { Entry } from "../model.ts";
import { resultRulesIn } from "../plan.ts";
import { keywordOf } from "../read/readers.ts";
import type { ResultRules } from "../results/rules.ts";

const ACTIONS_BY_STRICTNESS = ["allow", "require_approval", "deny", "hide"];

/** An entry in both its written and its compiled form. */
export interface Part {
  written: JsonObject;
  entry: Entry;
}

/** Builds one entry that restricts a tool as much as the given entries did together. */
export function mergeEntries(parts: Part[]): JsonObject {
  const whole: JsonObject = {};
  for (const part of parts) mergeInto(whole, whole.rate_limit ? withRateAsRule(part) : part.written);

  const entries = parts.map(({ entry }) => entry);
  const tighten = (section: string, key: string, value: Json, isSet: (entry: Entry) => boolean): void => {
    if (entries.some(isSet)) whole[section] = { ...(whole[section] as JsonObject), [key]: value };
  };
  tighten("validate", "required_args", true, ({ validate }) => validate.requiredArgs);
  tighten("validate", "schema", true, ({ validate }) => validate.schema);
  tighten("secrets", "arguments", "deny", ({ deniesSecrets }) => deniesSecrets);
  tighten("secrets", "results", "redact", ({ results }) => results?.secrets === true);
  const results = resultRulesIn(entries);
  if (whole.results && results) whole.results = writtenForm(results);

  const timeoutOf = ({ entry }: Part): number => entry.approvalTimeoutMs ?? Number.MAX_VALUE;
  const shortest = parts.toSorted((a, b) => timeoutOf(a) - timeoutOf(b))[0]?.written.approval_timeout;
  if (shortest !== undefined) whole.approval_timeout = shortest;
  return whole;
}

function writtenForm({ kinds, patterns, drop, maxBytes }: ResultRules): JsonObject {
  const redact = [...kinds, ...patterns.map(({ source }) => ({ regex: source }))];
  return {
    ...(redact.length > 0 && { redact }),
    ...(drop.length > 0 && { drop }),
    ...(maxBytes && { max_bytes: maxBytes }),
  };
}

/** An entry has room for one `rate_limit`, so a further one goes under `rules`. It keeps its counter there. */
function withRateAsRule({ written, entry }: Part): JsonObject {
  const limit = entry.limits.find(({ counter }) => counter === "each_tool");
  if (!limit || !written.rate_limit) return written;
  // Under `rules` the shorthand would count for the whole workspace.
  const rate_limit = isObject(written.rate_limit)
    ? written.rate_limit
    : { max: numberFromText(limit.max.toString()), window: limit.window, scope: limit.scope };
  const rule = limit.onDeny === undefined ? { rate_limit } : { rate_limit, reason: limit.onDeny };
  return { ...without(written, (key) => key === "rate_limit"), rules: [...listOf(written.rules), rule] };
}

/** Concatenates lists and keeps the stricter action. For any other member, the value in `entry` wins. */
export function mergeInto(entry: JsonObject, other: JsonObject): void {
  for (const [key, value] of Object.entries(other)) {
    const existing = entry[key];
    if (existing === undefined || existing === null) entry[key] = value;
    else if (Array.isArray(existing) && Array.isArray(value)) entry[key] = [...existing, ...value];
    // An entry has only one `approval` and both must hold, so the second goes under `rules`.
    else if (key === "approval") entry.rules = [...listOf(entry.rules), { approval: value }];
    else if (key === "action" && strictnessOf(value) > strictnessOf(existing)) entry[key] = value;
    else if (key !== "rate_limit" && isObject(existing) && isObject(value)) entry[key] = { ...value, ...existing };
  }
}

function strictnessOf(action: Json | undefined): number {
  return ACTIONS_BY_STRICTNESS.indexOf(keywordOf(action));
}
