import { alwaysHolds } from "./condition.ts";
import { blanketEntries, type Entry, type Policy, type RequiresRule, type ToolIdentity } from "./model.ts";
import { mergeResultRules, type ResultRules } from "./results/rules.ts";
import type { StepBudget } from "./step-budget.ts";

/** What a policy says of one tool before any argument is seen. */
export interface Plan {
  hidden: boolean;
  /** The items of `hide` that apply to it. An entry's action can hide it too. */
  hiddenBy: string[];
  held: boolean;
  /** The rule that lets the tool past `default: deny`. */
  admittedBy: string | undefined;
  entries: Entry[];
  results: ResultRules | undefined;
  /** The `requires` rules that a successful call of it fulfils. That admits other calls, so an alias does not count. */
  fulfils: RequiresRule[];
  /** The rule that keeps a mask out of its arguments. */
  redactedBy: string | undefined;
}

/** How many plans are cached, for all policies together. A plan for each policy and tool would not fit in memory. */
const MAX_REMEMBERED = 10_000;
/** A list of this many takes as much memory as the rest of a plan. */
const ENTRIES_PER_PLAN = 50;

let remembered = { count: 0, plans: new WeakMap<Policy, WeakMap<ToolIdentity, Plan>>() };

/** Remembered, so a call costs the same however many globs the policy has. */
export function planFor(policy: Policy, tool: ToolIdentity, steps?: StepBudget): Plan {
  const known = remembered.plans.get(policy)?.get(tool);
  if (known) return known;
  const plan = makePlan(policy, tool, steps);
  remembered.count += 1 + plan.entries.length / ENTRIES_PER_PLAN;
  if (remembered.count > MAX_REMEMBERED) remembered = { count: 0, plans: new WeakMap() };
  const { plans } = remembered;
  plans.set(policy, (plans.get(policy) ?? new WeakMap<ToolIdentity, Plan>()).set(tool, plan));
  return plan;
}

export function isListed(policy: Policy, tool: ToolIdentity): boolean {
  const { hidden, held, admittedBy } = planFor(policy, tool);
  return !held && (policy.mode === "shadow" || (!hidden && admittedBy !== undefined));
}

/** Whether some call could pass, once the tool is no longer held. */
export function isCallable({ hidden, admittedBy, entries }: Plan): boolean {
  const isDenied = entries.some(({ action, denyIf }) => action === "deny" || denyIf.some(alwaysHolds));
  return !hidden && admittedBy !== undefined && !isDenied;
}

export function isHeld({ onToolChange }: Pick<Policy, "onToolChange">, { unreviewed }: ToolIdentity): boolean {
  if (unreviewed === "declined") return true;
  return onToolChange === "hold" ? unreviewed !== undefined : onToolChange === "hold_risky" && unreviewed === "risky";
}

export function resultRulesIn(entries: Entry[]): ResultRules | undefined {
  return mergeResultRules(entries.flatMap(({ results }) => results ?? []));
}

function makePlan(policy: Policy, tool: ToolIdentity, steps: StepBudget | undefined): Plan {
  const { name, aliases = [], category = "Other" } = tool;
  const isNamed = policy.tools.exact.has(name);
  const admitting = [...policy.tools.lookUp(name, steps), ...(isNamed ? [] : (policy.categories[category] ?? []))];
  // A prefix dodges nothing: other names restrict a tool and never admit it, unless an entry names it exactly.
  const restricting = isNamed ? [] : aliases;
  const entries = new Set([
    ...admitting,
    ...restricting.flatMap((alias) => policy.tools.lookUp(alias, steps)),
    ...blanketEntries(policy, tool.server),
  ]);
  const hiddenBy = [name, ...restricting].flatMap((each) => policy.hide.lookUp(each, steps));
  return {
    hidden: hiddenBy.length > 0 || [...entries].some(({ action }) => action === "hide"),
    hiddenBy,
    held: isHeld(policy, tool),
    admittedBy: admitting[0]?.rule ?? (policy.default === "allow" ? "(default allow)" : undefined),
    entries: [...entries],
    results: resultRulesIn([...entries]),
    fulfils: [...new Set(policy.requiresByTool.lookUp(name, steps))],
    redactedBy: category === "Read" ? undefined : policy.redactedBy,
  };
}
