// Narrows a policy to the tools that were used, and adds their learned rules.

import { isObject, type Json, type JsonObject, listOf, own, stepsOf } from "../../json/value.ts";
import { isSame } from "../../policy/edit/difference.ts";
import type { Draft } from "../../policy/edit/draft.ts";
import type { PolicyEdit } from "../../policy/edit/entries.ts";
import { mergeInto } from "../../policy/edit/merge.ts";
import { type Editable, failure, isTooLarge, rewrite, withReader } from "../../policy/edit/rewrite.ts";
import type { Entry, Policy } from "../../policy/model.ts";
import { planFor } from "../../policy/plan.ts";
import { plural, quote } from "../../text/strings.ts";
import { withComments } from "./comments.ts";
import { someOf } from "./notes.ts";
import type { LearnedTool } from "./rules.ts";
import { refuses } from "./usage.ts";

/** `hasComments` is false if the reasons are not in the text. */
export type LearnedEdit = PolicyEdit & { hasComments?: boolean };

export async function applyLearned(current: Editable, policy: Policy, tools: LearnedTool[]): Promise<LearnedEdit> {
  const unmovable = tools.map(({ tool }) => sharedStateRule(planFor(policy, tool).entries, tool.name)).find(Boolean);
  if (unmovable)
    return failure(
      `The counter at ${quote(unmovable)} is named after its entry, so it cannot move into a tool's own. Write it under limits, and learn again.`,
    );

  const notes: string[] = [];
  const comments = new Map<string, string[]>();
  const result = await rewrite(current, (draft) => {
    draft.document.default = "deny";
    notes.push(...withdrawOthers(draft, new Set(tools.map(({ tool }) => tool.name))));
    const section = draft.section("tools");
    for (const learned of tools) {
      const { tool, calls, reasons } = learned;
      const entry = entryOf(draft, learned);
      if (!isSame(own(section, tool.name), entry))
        comments.set(tool.name, [`Learned from ${plural(calls, "call")}.`, ...reasons]);
      section[tool.name] = entry;
    }
  });
  if (!result.valid) return result;
  const plain = { valid: true as const, text: result.text, notes, hasComments: false };
  const { read } = withReader(current);
  const edited = await read(result.text);
  if (!edited.valid || edited.source.format === "json" || comments.size === 0) return plain;
  const { source } = edited;

  const commented = withComments(source, comments);
  const text = result.text.includes("\r\n") ? commented.replaceAll("\n", "\r\n") : commented;
  // The comments must change nothing, wherever they fall.
  const reading = isTooLarge(text) ? undefined : await read(text);
  return reading?.valid && isSame(reading.source.value, source.value) ? { ...plain, text, hasComments: true } : plain;
}

/** A `state` counter of the `rules` form, in an entry that is not the tool's own. */
function sharedStateRule(entries: Entry[], name: string): string | undefined {
  const isMoved = ([section, key]: string[]): boolean =>
    section === "categories" || (section === "tools" && key !== name && key !== "*");
  return entries.flatMap(({ limits }) => limits).find(({ rule }) => rule.endsWith("/state") && isMoved(stepsOf(rule)))
    ?.rule;
}

/** The entry takes over the rules of the tool's globs, category and aliases, which no longer reach it. */
function entryOf(draft: Draft, { tool, require, limits }: LearnedTool): JsonObject {
  const entry = draft.rulesOf(tool, []);
  if (require.length > 0) mergeInto(entry, { require });
  for (const { max, seconds, written: window } of limits) {
    // Names of one tool share a `rate_limit`, and the calls were counted by name.
    if (seconds === 60 && !entry.rate_limit && !tool.countedAs) entry.rate_limit = { max, window, scope: "agent" };
    else entry.limits = [...listOf(entry.limits), { counter: `calls of ${tool.name}`, max, window }];
  }
  return entry;
}

/** Every entry admits the tools that it matches, so only those that refuse can stay as they are. Returns notes. */
function withdrawOthers(draft: Draft, kept: Set<string>): string[] {
  const { document, policy } = draft;
  const { exact, globs } = policy.tools;
  const [moved, hidden]: [string[], string[]] = [[], []];
  for (const entries of [
    ...exact.values(),
    ...globs.map(({ values }) => values),
    ...Object.values(policy.categories),
  ]) {
    const [sectionName = "", key = ""] = stepsOf(entries[0]?.rule ?? "");
    const isExact = sectionName === "tools" && exact.has(key);
    if (refuses(entries) || (isExact && kept.has(key))) continue;
    const section = draft.section(sectionName);
    const written = own(section, key);
    const hasRules = restricts(written, entries);
    if (!isExact || !hasRules) delete section[key];
    if (!isExact && hasRules) moved.push(`${sectionName}.${key}`);
    if (!isExact || !hasRules || !isObject(written) || policy.hide.lookUp(key).length > 0) continue;
    hidden.push(key);
    // An entry has one action, and whoever brings the tool back should find the approval still there.
    if (entries[0]?.action === "allow") written.action = "hide";
    else draft.hide(key);
  }
  if (isObject(document.categories) && Object.keys(document.categories).length === 0) delete document.categories;
  return [
    moved.length > 0 &&
      `Removed, since they would admit other tools: ${someOf(moved)}. Their rules are now in the entries of the tools that stay, and will not reach a tool that you add later.`,
    hidden.length > 0 && `Not used, and now hidden, with your rules for them kept: ${someOf(hidden)}.`,
  ].filter((note) => note !== false);
}

function restricts(written: Json | undefined, entries: Entry[]): boolean {
  const keys = isObject(written) ? Object.keys(written) : [];
  return entries.some(({ action }) => action !== "allow") || keys.some((key) => key !== "action" && key !== "reason");
}
