import type { Entry, Policy, ToolIdentity } from "./model.ts";
import { planFor } from "./plan.ts";
import type { InputSchema } from "./schema/input-schema.ts";

/** A tool as warnings and simulations see it. */
export interface KnownTool extends ToolIdentity {
  /** Needed only where `readsArguments` says so. */
  schema?: InputSchema;
}

/** Whether a rule validates this tool's arguments or names one of them. */
export function readsArguments(policy: Policy, tool: ToolIdentity): boolean {
  return planFor(policy, tool).entries.some(entryReadsArguments);
}

function entryReadsArguments({ validate, require, denyIf, approveIf, limits }: Entry): boolean {
  return (
    validate.requiredArgs ||
    validate.schema ||
    [require, denyIf, approveIf].some((predicates) => predicates.some(({ conditions }) => conditions.length > 0)) ||
    limits.some(({ amount }) => Array.isArray(amount))
  );
}
