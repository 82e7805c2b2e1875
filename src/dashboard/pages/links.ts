import type { CallView } from "../../control/calls.ts";
import { policyLabel } from "../../state/workspace/policies.ts";
import type { Visit } from "../http/visit.ts";

/** The name is in the query, since a path could not hold one such as `..`. */
export function toolLink(visit: Visit, server: string, tool: string): string {
  return visit.link("/tools/record", { server, tool, policy: visit.query.get("policy") });
}

/** The line that decided a call, in the policy as it was then. Undefined if no line did. */
export function ruleLink(
  visit: Visit,
  call: Pick<CallView, "policy" | "policy_revision" | "rule" | "tool">,
): string | undefined {
  const { policy, policy_revision, rule, tool } = call;
  if (policy_revision === null || !/^(?:\/|\((?:default \w+|hidden|invalid policy)\))/.test(rule ?? ""))
    return undefined;
  const query = { policy: policy === policyLabel(null) ? null : policy, rule, tool: rule === "(hidden)" ? tool : null };
  return `${visit.link(`/policy/history/${policy_revision}`, query)}#rule`;
}
