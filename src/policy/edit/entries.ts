import { type JsonObject, without } from "../../json/value.ts";
import { quote } from "../../text/strings.ts";
import type { Policy, Problem, ToolIdentity } from "../model.ts";
import { planFor } from "../plan.ts";
import type { Position } from "../predicate.ts";
import type { Draft } from "./draft.ts";
import { mergeInto } from "./merge.ts";
import { type Editable, failure, type Rewritten, rewrite } from "./rewrite.ts";
import { entryFor, isNameable, isRefused, STATES, type Treatment, treatmentOf } from "./treatment.ts";

// These functions change the entries of single tools in a policy's text, and keep its comments, its format and all
// other rules. If there is no policy yet, they start from `default: deny`.

export type PolicyEdit =
  | {
      valid: true;
      text: string;
      /** Explains each requested change that did not take effect. */
      notes: string[];
    }
  | { valid: false; errors: Problem[] };

/** Sets `action`, `rate_limit` and `hide` for each named tool. `tools` gives their categories and other names. */
export async function setEntries(
  current: Editable,
  treatments: Record<string, Treatment>,
  tools: ToolIdentity[] = [],
): Promise<PolicyEdit> {
  const known = new Map<string, ToolIdentity>();
  for (const tool of tools) if (Object.hasOwn(treatments, tool.name)) known.set(tool.name, tool);
  const choices = Object.entries(treatments).map(([name, treatment]) => ({
    tool: known.get(name) ?? { name },
    treatment,
  }));
  const result = await rewriteFor(Object.keys(treatments), current, (draft) => {
    const changes = choices.filter(({ tool, treatment }) => treatmentOf(draft.policy, tool) !== treatment);
    draft.unhide(changes.flatMap(({ tool, treatment }) => (treatment === "hide" ? [] : tool.name)));
    for (const { tool, treatment } of changes) setTreatment(draft, tool, treatment);
  });
  return withNotes(result, (policy) =>
    choices.flatMap(({ tool, treatment }) =>
      treatmentOf(policy, tool) === treatment ? [] : otherRuleNote(policy, tool),
    ),
  );
}

function setTreatment(draft: Draft, tool: ToolIdentity, treatment: Treatment): void {
  if (treatment === "hide") {
    draft.hide(tool.name);
    return;
  }
  const entry = draft.entryOf(tool, { keepsRates: treatment !== "allow" });
  if (treatment === "allow" || treatment === "limit") delete entry.action;
  else entry.action = treatment;
  if (treatment === "limit") mergeInto(entry, entryFor(treatment, tool.category ?? "Other"));
}

/** Adds a condition to a tool's entry. A tool that was hidden or not admitted stays so. */
export async function addPredicate(
  current: Editable,
  tool: ToolIdentity,
  kind: Position,
  predicate: JsonObject,
): Promise<PolicyEdit> {
  const result = await rewriteFor([tool.name], current, (draft) => {
    const { admittedBy } = planFor(draft.policy, tool);
    const added = { [kind]: [without(predicate, (key) => predicate[key] === undefined)] };
    mergeInto(draft.entryOf(tool), admittedBy === undefined ? { action: "deny", ...added } : added);
    keepHidden(draft, tool);
  });
  return withNotes(result, (policy) => (isRefused(policy, tool) ? otherRuleNote(policy, tool) : []));
}

/** An entry with a tool's exact name overrides a `hide` of its aliases, so the name is hidden too. */
function keepHidden(draft: Draft, { name, aliases = [] }: ToolIdentity): void {
  const { hide, tools } = draft.policy;
  const isHiddenAs = (each: string): boolean => hide.lookUp(each).length > 0;
  if (!tools.exact.has(name) && !isHiddenAs(name) && aliases.some(isHiddenAs)) draft.hide(name);
}

export async function rewriteFor(
  names: string[],
  current: Editable,
  change: (draft: Draft) => void,
  empty?: string,
): Promise<Rewritten> {
  const unnameable = names.find((name) => !isNameable(name));
  if (unnameable === undefined) return rewrite(current, change, empty);
  return failure(`No policy can name the tool ${quote(unnameable)} alone. Use a glob or its category.`);
}

export function withNotes(result: Rewritten, notesOn: (policy: Policy) => string[]): PolicyEdit {
  return result.valid ? { valid: true, text: result.text, notes: notesOn(result.policy) } : result;
}

export function otherRuleNote(policy: Policy, tool: ToolIdentity): string[] {
  return [`${quote(tool.name)} ${STATES[treatmentOf(policy, tool)]} still, by another rule of the policy.`];
}
