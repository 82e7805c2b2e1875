// How a change alters what one set of agents may do.
import type { Policy, ToolIdentity } from "../model.ts";
import { planFor } from "../plan.ts";
import { ABSENT, type Access, type AccessState, accessTo, isOpen, unmatchedGuards } from "./access.ts";

/** Each kind of change lists this many of its tools, and counts the rest. */
const MAX_NAMED = 50;
const MAX_KINDS = 50;

/** One tool before and after. It is undefined where it does not exist, and its name may differ. */
export type ToolPair = [before: ToolIdentity | undefined, after: ToolIdentity | undefined];

/** The tools that change in the same way. */
export interface AccessChange {
  /** Their state afterwards. */
  to: AccessState;
  /** Some call may pass that did not before. */
  widens: boolean;
  /** They could be called before, and cannot afterwards. */
  closes: boolean;
  rules_added: string[];
  rules_lifted: string[];
  /** They got another category, and their rules are as they were, since they have entries of their own. */
  keeps_own_entry: boolean;
  count: number;
  tools: { name: string; from: AccessState }[];
}

export interface Comparison {
  changes: AccessChange[];
  /** They could call some tool before, and none afterwards. */
  takesAll: boolean;
}

/** `before` and `after` are the policies that bind the agents, as `accessTo` takes them. */
export function compareAccess(
  pairs: Iterable<ToolPair>,
  before: Policy[] | undefined,
  after: Policy[] | undefined,
): Comparison {
  const kinds = new Map<string, AccessChange>();
  let isAnyOpen = false;
  for (const [old, tool] of pairs) {
    const from = old ? accessTo(old, before) : ABSENT;
    const to = tool ? accessTo(tool, after) : ABSENT;
    isAnyOpen ||= isOpen(to);
    const kind = kindOf(from, to, old?.category !== tool?.category && hasOwnEntry(tool, after));
    if (!kind) continue;
    // Past `MAX_KINDS`, changes are grouped without their rules, which leaves few further groups.
    const isNamed = kinds.size < MAX_KINDS || kinds.has(JSON.stringify(kind));
    const shown = isNamed ? kind : { ...kind, rules_added: [], rules_lifted: [] };
    const change = kinds.get(JSON.stringify(shown)) ?? { ...shown, count: 0, tools: [] };
    kinds.set(JSON.stringify(shown), change);
    if (change.count++ < MAX_NAMED) change.tools.push({ name: (tool ?? old)?.name ?? "", from: from.state });
  }
  const changes = [...kinds.values()].sort((one, other) => Number(other.widens) - Number(one.widens));
  return { changes, takesAll: !isAnyOpen && changes.some(({ closes }) => closes) };
}

function kindOf(from: Access, to: Access, hasEntry: boolean): Omit<AccessChange, "count" | "tools"> | undefined {
  const rules_lifted = isOpen(to) ? unmatchedGuards(from, to) : [];
  const rules_added = unmatchedGuards(to, from);
  const isSame = from.state === to.state && rules_lifted.length + rules_added.length === 0;
  if (isSame && !hasEntry) return undefined;
  return {
    to: to.state,
    widens: isOpen(to) && (!isOpen(from) || rules_lifted.length > 0),
    closes: isOpen(from) && !isOpen(to),
    rules_added,
    rules_lifted,
    keeps_own_entry: isSame,
  };
}

function hasOwnEntry(tool: ToolIdentity | undefined, policies: Policy[] = []): boolean {
  const own = policies.at(-1);
  return (
    tool !== undefined &&
    own !== undefined &&
    (own.tools.exact.has(tool.name) || planFor(own, tool).hiddenBy.length > 0)
  );
}
