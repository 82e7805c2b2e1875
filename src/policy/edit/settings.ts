// The values of a tool's entry that a form shows and changes one by one.

import { isObject, type JsonObject, pointer } from "../../json/value.ts";
import { quote } from "../../text/strings.ts";
import { ANY_APPROVER, type Approvers, describeApprovers, joinApprovers } from "../approvers.ts";
import { canSend } from "../flow/check.ts";
import type { Limit, Policy, Scope, ToolIdentity } from "../model.ts";
import { isCallable, planFor } from "../plan.ts";
import { describeWindow, type Window } from "../windows.ts";

export interface RateLimit {
  max: number;
  window: Window;
  scope: Scope;
}

export interface Approval {
  groups: string[];
  self: boolean;
  count: number;
}

/** The tool's own rate limit, or else the first that it has from another entry. */
export function rateLimitOf(policy: Policy, tool: ToolIdentity): RateLimit | null {
  const limits = rateLimits(policy, tool);
  const limit = limits.find((each) => isOwn(each, tool)) ?? limits[0];
  return limit ? { max: Number(limit.max.toString()), window: limit.window, scope: limit.scope } : null;
}

/** Without a scope, the entry keeps the one that it has. */
export function setRateLimit(
  entry: JsonObject,
  { scope, ...rate }: Omit<RateLimit, "scope"> & { scope?: Scope },
): void {
  const limit: JsonObject = { ...(isObject(entry.rate_limit) && entry.rate_limit), ...rate };
  if (scope === "session") delete limit.scope;
  else if (scope) {
    limit.scope = scope;
    // `agent_max` is valid only with the scope `session`.
    delete limit.agent_max;
  }
  entry.rate_limit = limit;
}

/** A tool's own limit does not replace one that comes from a glob, its server or `rules`. */
export function otherLimitNotes(policy: Policy, tool: ToolIdentity): string[] {
  return rateLimits(policy, tool)
    .filter((limit) => !isOwn(limit, tool))
    .map(
      ({ max, window, scope }) =>
        `Another rule of the policy still limits ${quote(tool.name)} to ${max} ${describeWindow(window)} for each ${scope}.`,
    );
}

/** Whether any rule can ask a person about a call of the tool. */
export function asksPerson(policy: Policy, tool: ToolIdentity): boolean {
  const plan = planFor(policy, tool);
  const byFlow = policy.flow?.action === "require_approval" && (canSend(tool) || !!tool.grave?.length);
  const byEntry = plan.entries.some(
    ({ action, approveIf, after }) =>
      approveIf.length > 0 || [{ action }, ...after].some((rule) => rule.action === "require_approval"),
  );
  return isCallable(plan) && (byFlow || byEntry);
}

/** Who approves the tool's calls. If several entries name groups, its own entry wins. Null if nobody is asked. */
export function approvalOf(policy: Policy, tool: ToolIdentity): Approval | null {
  if (!asksPerson(policy, tool)) return null;
  const { groups, self, count } = approversOf(policy, tool);
  const own = planFor(policy, tool).entries.find(({ rule }) => rule === pointer(["tools", tool.name]));
  return { groups: own?.approvers?.groups[0] ?? groups[0] ?? [], self, count };
}

/** Changes only the members that are given. One that has its default is left out of the text. */
export function setApproval(entry: JsonObject, changes: Partial<Approval>): void {
  const approval: JsonObject = { ...(isObject(entry.approval) && entry.approval), ...changes };
  if (changes.groups?.length === 0) delete approval.groups;
  if (changes.self === true) delete approval.self;
  if (changes.count === 1) delete approval.count;
  if (Object.keys(approval).length > 0) entry.approval = approval;
  else delete entry.approval;
}

/** Says what an approval needs, if another entry makes that more than was asked for. */
export function otherApprovalNotes(policy: Policy, tool: ToolIdentity, asked: Partial<Approval>): string[] {
  if (!asksPerson(policy, tool)) return [`No rule asks a person about ${quote(tool.name)}, so it got no approvers.`];
  const approvers = approversOf(policy, tool);
  const { self = approvers.self, count = approvers.count } = asked;
  const hasMoreGroups = asked.groups !== undefined && approvers.groups.length > Math.min(asked.groups.length, 1);
  if (!hasMoreGroups && self === approvers.self && count === approvers.count) return [];
  return [`With the policy's other rules, an approval of ${quote(tool.name)} needs ${describeApprovers(approvers)}.`];
}

function approversOf(policy: Policy, tool: ToolIdentity): Approvers {
  return joinApprovers(planFor(policy, tool).entries.map(({ approvers }) => approvers)) ?? ANY_APPROVER;
}

function rateLimits(policy: Policy, tool: ToolIdentity): Limit[] {
  return planFor(policy, tool).entries.flatMap(({ limits }) => limits.filter(({ counter }) => counter === "each_tool"));
}

function isOwn({ rule }: Limit, { name }: ToolIdentity): boolean {
  return rule === pointer(["tools", name, "rate_limit"]);
}
