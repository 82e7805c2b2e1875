// Who may decide a request for approval.
import { isInGroups, objectionTo } from "../policy/approvers.ts";
import { approversOf, votesOf } from "../state/agent/approvals.ts";
import { Rejection } from "../state/rejection.ts";
import type { IndexedApproval } from "../state/workspace/approval-index.ts";
import { mayAct, type SignedInOperator, type WorkspaceContext } from "./operation.ts";
import { operatorWithId } from "./operators.ts";

/** The pending requests that the operator may approve, and has not yet. */
export async function pendingFor({ store, operator }: WorkspaceContext, limit: number): Promise<IndexedApproval[]> {
  const { id, groups } = operator;
  return mayAct(operator, "approver")
    ? store.approvals.page({ status: "pending", limit, awaiting: { id, groups } })
    : [];
}

/** Why the operator may not approve, if they may not. */
export function objectionFor(operator: SignedInOperator, request: IndexedApproval): string | undefined {
  if (!mayAct(operator, "approver")) return "Deciding needs the role approver.";
  return objectionTo(approversOf(request), operator.groups, request.member === operator.id);
}

/** To reject lets nothing through, so an admin may, and so may the agent's own member if they are in the groups. */
export function mayReject(operator: SignedInOperator, request: IndexedApproval): boolean {
  return (
    mayAct(operator, "admin") || (mayAct(operator, "approver") && isInGroups(approversOf(request), operator.groups))
  );
}

export function checkMayDecide(operator: SignedInOperator, request: IndexedApproval, decision: string): void {
  const objection = objectionFor(operator, request);
  if (objection && !(decision === "reject" && mayReject(operator, request)))
    throw new Rejection("forbidden", objection);
}

/** The ids of those who have approved, and have since been removed, or lost the role or the group. */
export async function lapsedVotes({ env, workspace }: WorkspaceContext, request: IndexedApproval): Promise<string[]> {
  const lapsed = await Promise.all(
    votesOf(request).map(async ({ id }) => {
      const voter = await operatorWithId(env, workspace.id, id);
      return voter && !objectionFor(voter, request) ? [] : [id];
    }),
  );
  return lapsed.flat();
}
