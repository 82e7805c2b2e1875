import { isObject, type Json, type JsonObject, listOf, without } from "../json/value.ts";
import { isSame } from "../policy/edit/difference.ts";
import type { Draft } from "../policy/edit/draft.ts";
import { otherRuleNote, type PolicyEdit, rewriteFor, withNotes } from "../policy/edit/entries.ts";
import { mergeInto } from "../policy/edit/merge.ts";
import { type Editable, rewrite } from "../policy/edit/rewrite.ts";
import { isRefused, needsApproval } from "../policy/edit/treatment.ts";
import type { ToolIdentity } from "../policy/model.ts";
import { planFor } from "../policy/plan.ts";
import { quote } from "../text/strings.ts";
import type { Attack } from "./attacks.ts";
import {
  type Assessed,
  enablingEntry,
  isSuspect,
  recommendedEntry,
  recommendedTreatment,
  suspectNote,
} from "./rules.ts";

// These policy edits depend on a tool's rating. The edits that do not are in src/policy/edit.

/** A rule for some tools leaves the others working, as the catalogue shows it. */
const NO_POLICY_YET = 'version: "1"\ndefault: allow\n';
const HOLDS = ["allow", "hold_risky", "hold"];

/** Adds each tool's recommended rule to what the policy says of it. A hide, a denial or a limit is never lifted. */
export async function applyRule(current: Editable, ...tools: (ToolIdentity & Assessed)[]): Promise<PolicyEdit> {
  const names = tools.map(({ name }) => name);
  const change = (draft: Draft): void => {
    for (const tool of tools.filter((each) => !planFor(draft.policy, each).hidden)) {
      if (recommendedTreatment(tool) === "hide") draft.hide(tool.name);
      else mergeInto(draft.entryOf(tool), recommendedEntry(tool.category ?? "Other"));
    }
  };
  const result = await rewriteFor(names, current, change, NO_POLICY_YET);
  return withNotes(result, (policy) =>
    tools.flatMap((tool) => {
      if (isSuspect(tool)) return suspectNote(tool.name);
      return recommendedTreatment(tool) !== "hide" && isRefused(policy, tool) ? otherRuleNote(policy, tool) : [];
    }),
  );
}

/** Adds the rule that an attack's page shows. Its tool names are examples, so those that match nothing are left out. */
export async function applyDefence(current: Editable, { rule }: Attack, known: ToolIdentity[]): Promise<PolicyEdit> {
  const { tools = {}, categories = {}, all_tools, flow, on_tool_change }: Defence = JSON.parse(rule);
  const toolNamed = (name: string): ToolIdentity | undefined =>
    name.includes("*") ? { name } : known.find((tool) => tool.name === name);
  const change = (draft: Draft): void => {
    const { document, policy } = draft;
    if (on_tool_change && HOLDS.indexOf(on_tool_change) > HOLDS.indexOf(policy.onToolChange))
      document.on_tool_change = on_tool_change;
    if (flow) document.flow ??= flow;
    if (all_tools) addOnce(draft.section("all_tools"), all_tools);
    for (const [category, entry] of Object.entries(categories)) {
      const section = draft.section("categories");
      const key = Object.keys(section).find((each) => each.toLowerCase() === category) ?? category;
      section[key] = addOnce(isObject(section[key]) ? section[key] : {}, entry);
    }
    for (const [name, entry] of Object.entries(tools)) {
      const tool = toolNamed(name);
      if (tool && !isRefused(policy, tool)) addOnce(draft.entryOf(tool), entry);
    }
  };
  const result = await rewrite(current, change, NO_POLICY_YET);
  return withNotes(result, () => [
    ...Object.keys(tools).flatMap((name) =>
      toolNamed(name)
        ? []
        : `The rule for ${quote(name)} is left out, since no tool here has that name. Copy it, with your own tool's name.`,
    ),
    ...(/example\.com|\/srv\//.test(rule)
      ? ["The rule's domains and folders are examples. Replace them with your own."]
      : []),
  ]);
}

interface Defence {
  tools?: Record<string, JsonObject>;
  categories?: Record<string, JsonObject>;
  all_tools?: JsonObject;
  flow?: JsonObject;
  on_tool_change?: string;
}

/** So that applying a rule twice changes nothing the second time. */
function addOnce(entry: JsonObject, rules: JsonObject): JsonObject {
  const isNew = (key: string) => (item: Json) => !listOf(entry[key]).some((each) => isSame(each, item));
  for (const [key, value] of Object.entries(rules))
    mergeInto(entry, { [key]: Array.isArray(value) ? value.filter(isNew(key)) : value });
  return entry;
}

/** Allows one tool and denies the rest. The tool's conditions and limits, `all_tools` and the settings are kept. */
export async function allowOnly(current: Editable, tool: ToolIdentity & Assessed): Promise<PolicyEdit> {
  const result = await rewriteFor([tool.name], current, (draft) => {
    const { document, policy } = draft;
    const entry = draft.rulesOf(tool, []);
    if (isRefused(policy, tool)) {
      if (needsApproval(planFor(policy, tool))) entry.action = "require_approval";
      else delete entry.action;
    }
    mergeInto(entry, enablingEntry(tool.category ?? "Other"));
    const forAllTools = isObject(document.tools) ? without(document.tools, (key) => key !== "*") : {};
    document.default = "deny";
    document.tools = { ...forAllTools, [tool.name]: entry };
    delete document.categories;
    if (isSuspect(tool)) draft.hide(tool.name);
    else draft.unhide([tool.name]);
  });
  if (isSuspect(tool)) return withNotes(result, () => [suspectNote(tool.name)]);
  return withNotes(result, (policy) => [
    ...(isRefused(policy, tool) ? otherRuleNote(policy, tool) : []),
    ...(policy.mode === "shadow"
      ? ["The policy is in shadow mode, so the other tools are logged and not refused."]
      : []),
  ]);
}
