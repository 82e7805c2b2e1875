// What agents may do with one tool, in a form that can be compared before and after a change.
import { Decimal } from "../../json/decimal.ts";
import { counterOf } from "../charges.ts";
import type { Entry, Limit, Policy, ToolIdentity } from "../model.ts";
import { isCallable, planFor } from "../plan.ts";
import { describeResultRules } from "../simulate/explain.ts";
import { clausesOf, describeLimit, flowClauses, TRUSTED_RESULTS } from "../simulate/rule-summary.ts";

/** Only a tool in one of the last two states can be called. */
export type AccessState = "absent" | "no_policy" | "hidden" | "no_rule" | "held" | "denied" | "guarded" | "allowed";

export interface Access {
  state: AccessState;
  /** The rules that a call must pass. */
  guards: Guard[];
}

export interface Guard {
  text: string;
  limit?: Limit;
}

export const ABSENT: Access = { state: "absent", guards: [] };

/** The states in which a tool cannot be called. If the two policies give different ones, the earlier is reported. */
const CLOSED: AccessState[] = ["hidden", "no_rule", "held", "denied"];
const ANY_TOOL: ToolIdentity = { name: "" };

const guardsByEntry = new WeakMap<Entry, Guard[]>();

/** `policies` are all that bind the agent. It is undefined if one of them is missing or not valid. */
export function accessTo(tool: ToolIdentity, policies: Policy[] | undefined): Access {
  if (!policies) return { state: "no_policy", guards: [] };
  const states = policies.map((policy) => closedState(policy, tool));
  const state = CLOSED.find((each) => states.includes(each));
  if (state) return { state, guards: [] };
  const guards = policies.flatMap((policy) => guardsUnder(policy, tool));
  return { state: guards.length > 0 ? "guarded" : "allowed", guards };
}

export function isOpen({ state }: Access): boolean {
  return state === "allowed" || state === "guarded";
}

/** The guards of `one` that nothing in `other` is known to be as strict as. */
export function unmatchedGuards(one: Access, other: Access): string[] {
  const texts = new Set(other.guards.flatMap(({ text, limit }) => (limit ? [] : text)));
  const isMatched = ({ text, limit }: Guard): boolean =>
    limit ? other.guards.some((each) => each.limit && isAsStrict(each.limit, limit)) : texts.has(text);
  return [...new Set(one.guards.flatMap((guard) => (isMatched(guard) ? [] : guard.text)))];
}

function closedState(policy: Policy, tool: ToolIdentity): AccessState | undefined {
  const plan = planFor(policy, tool);
  if (policy.mode === "shadow") return plan.held ? "held" : undefined;
  if (plan.hidden) return "hidden";
  if (plan.held) return "held";
  if (plan.admittedBy === undefined) return "no_rule";
  return isCallable(plan) ? undefined : "denied";
}

function guardsUnder(policy: Policy, tool: ToolIdentity): Guard[] {
  const { entries } = planFor(policy, tool);
  // Shadow mode still masks.
  if (policy.mode === "shadow")
    return entries.flatMap(({ results }) => describeResultRules(results)).map((text) => ({ text }));
  const ofFlow = policy.flow ? flowClauses(policy.flow, tool).filter(({ text }) => text !== TRUSTED_RESULTS) : [];
  // Remembering the guards of a tool's own entries would save nothing, and a policy can have 50,000.
  const own = policy.tools.exact.get(tool.name)?.length ?? 0;
  return [...entries.flatMap((entry, index) => (index < own ? guardsOf(entry) : sharedGuardsOf(entry))), ...ofFlow];
}

function guardsOf(entry: Entry): Guard[] {
  return [
    ...clausesOf({ ...entry, reason: undefined, limits: [] }, ANY_TOOL),
    ...entry.limits.map((limit) => ({ text: `At most ${describeLimit(limit, ANY_TOOL)}`, limit })),
  ];
}

function sharedGuardsOf(entry: Entry): Guard[] {
  const guards = guardsByEntry.get(entry) ?? guardsOf(entry);
  guardsByEntry.set(entry, guards);
  return guards;
}

function isAsStrict(limit: Limit, other: Limit): boolean {
  const counts = ({ amount, distinct }: Limit): string => `${amount} ${distinct}`;
  const isWithin = (max: Decimal | undefined, bound: Decimal | undefined): boolean =>
    bound === undefined || (max instanceof Decimal && max.compare(bound) <= 0);
  return (
    counterOf(limit, "") === counterOf(other, "") &&
    counts(limit) === counts(other) &&
    (limit.exclusive || !other.exclusive) &&
    isWithin(limit.max, other.max) &&
    isWithin(limit.agentMax, other.agentMax)
  );
}
