import { conditionsIn, type Entry, type Policy, type ToolIdentity } from "./model.ts";
import { planFor } from "./plan.ts";

/** About two seconds of work. It is enough for 100,000 tools with 25 rules each. */
const MAX_RULES_READ = 2_500_000;

/**
 * Whether going through every rule of every tool would take too long. A rule under `all_tools` or a wide glob is read
 * once for each tool, so the work can be the product of the two limits.
 */
export function isTooMuchToRead(policy: Policy, tools: ToolIdentity[]): boolean {
  let left = MAX_RULES_READ;
  for (const tool of tools) {
    const { entries } = planFor(policy, tool);
    const limits = entries.reduce((sum, entry) => sum + entry.limits.length, 0);
    // Each limit is compared with each of the other policy's.
    left -= entries.reduce((sum, entry) => sum + rulesIn(entry), limits * limits);
    if (left < 0) return true;
  }
  return false;
}

function rulesIn(entry: Entry): number {
  const { require, denyIf, approveIf, after, requires } = entry;
  const predicates = require.length + denyIf.length + approveIf.length;
  return 1 + after.length + requires.length + (predicates && predicates + conditionsIn(entry).length);
}
