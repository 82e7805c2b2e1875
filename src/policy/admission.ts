// The rules that depend on what is stored: `requires`, `after`, `flow`, approvals and limits. The Agent object
// and the simulator both call these functions, and only make the writes that come back.

import { quote } from "../text/strings.ts";
import { findTrigger, type Trigger, type UsesSince } from "./after.ts";
import { chargesIn, isBaselineRule, permitsIn, withOrigin } from "./baseline.ts";
import type { Charge } from "./charges.ts";
import {
  couldApply,
  describeConcern,
  type FlowConcern,
  findConcern,
  joinGrounds,
  STEERING_ADVICE,
  sentBy,
} from "./flow/check.ts";
import { findOverrun, inSession, type Ledger, type Overrun } from "./limiter.ts";
import type { LookUp, Observation, Sighting } from "./observation.ts";
import { findUnmet } from "./prerequisites.ts";
import { type ApprovalNeed, type Outcome, type Permit, type Refusal, violation } from "./verdict.ts";

const MAX_PENDING_APPROVALS = 20;

/** What is stored of one agent. Admission only reads it. */
export interface AgentState {
  counters: Ledger;
  /** The session that the call belongs to. */
  session: string;
  /** What the workspace's counters say of these charges, if they have been asked. */
  sharedOverrun(charges: Charge[]): Overrun | undefined;
  toolsUsedSince: UsesSince;
  lookUp: LookUp;
  /** When free text from a server last reached the agent. */
  exposure(): Sighting | undefined;
  /** The request, approval or rejection that stands for this exact call. */
  approval(): StandingApproval | undefined;
  pendingApprovals(): number;
}

export interface StandingApproval {
  id: string;
  status: string;
  /** The rule that asked for it, where that is known. */
  rule?: string;
  note?: string | null;
}

export type Admission =
  | Forward
  /** Open a request for approval, unless one is pending. */
  | { kind: "ask"; need: ApprovalNeed }
  | { kind: "refuse"; refusal: Refusal };

/** The call goes ahead, once these writes are made. */
export interface Forward {
  kind: "forward";
  rule: string;
  wouldOutcome: Outcome | undefined;
  /** To take from the agent's counters. */
  charges: Charge[];
  /** To take from the workspace's counters. */
  sharedCharges: Charge[];
  /** The destinations that the call sends to. */
  sent: Observation[];
  /** The id of the approval that the call uses up. */
  usesApproval: string | undefined;
}

export function admit(permit: Permit, state: AgentState, now: number): Admission {
  const own = admitUnder(permit, state, now);
  return permit.baseline ? stricter(admitUnder(permit.baseline, state, now), own) : own;
}

/** A call must pass both policies. One request for approval serves both, and a forwarded call is counted by both. */
function stricter(baseline: Admission, own: Admission): Admission {
  if (baseline.kind === "refuse") return baseline;
  if (own.kind === "refuse") return own;
  if (baseline.kind === "ask")
    return own.kind === "ask" ? { ...own, need: joinNeeds(baseline.need, own.need) } : baseline;
  if (own.kind === "ask") return own;
  const weightOf = ({ wouldOutcome, usesApproval }: Forward): number =>
    wouldOutcome ? (wouldOutcome === "approval_pending" ? 2 : 3) : usesApproval ? 1 : 0;
  const { rule, wouldOutcome } = weightOf(baseline) >= Math.max(1, weightOf(own)) ? baseline : own;
  return {
    kind: "forward",
    rule,
    wouldOutcome,
    charges: [...baseline.charges, ...own.charges],
    sharedCharges: [...baseline.sharedCharges, ...own.sharedCharges],
    sent: [...baseline.sent, ...own.sent],
    usesApproval: baseline.usesApproval ?? own.usesApproval,
  };
}

function joinNeeds(baseline: ApprovalNeed, own: ApprovalNeed): ApprovalNeed {
  const [one, other] = [baseline.concern, own.concern];
  return {
    ...baseline,
    reason: [...new Set([baseline.reason, own.reason])].filter(Boolean).join(" ") || undefined,
    timeoutMs: Math.min(baseline.timeoutMs, own.timeoutMs),
    concern: one && other ? joinGrounds(one, other) : (one ?? other),
  };
}

function admitUnder(permit: Permit, state: AgentState, now: number): Admission {
  const unmet = findUnmet(permit.prerequisites, state.lookUp, now);
  if (unmet) return refuse(permit, violation(unmet.rule, `${notCalled(permit)}: ${unmet.advice}`));

  const trigger = findTrigger(permit.after, state.toolsUsedSince, now);
  if (trigger?.action === "deny")
    return refuse(permit, violation(trigger.rule, `${notCalled(permit)}. ${trigger.reason}`));

  const { flow } = permit;
  const concern = flow && couldApply(flow) ? findConcern(flow, state.exposure(), state.lookUp, now) : undefined;
  if (concern && flow?.action === "deny")
    return refuse(
      permit,
      violation(flow.rule, `${notCalled(permit)}. ${describeConcern(concern, true)} ${STEERING_ADVICE}`),
    );

  const need = needOf(permit, trigger, concern);
  const approval = need && state.approval();
  if (need && approval?.status === "rejected") return refuse(permit, rejection(approval, need));

  // Limits come before the question, so that nobody is asked to approve a call that a limit would refuse.
  const charges = inSession(
    permit.charges.filter(({ scope }) => scope !== "workspace"),
    state.session,
  );
  const shared = permit.charges.filter(({ scope }) => scope === "workspace");
  const overrun = findOverrun(state.counters, charges, now) ?? state.sharedOverrun(shared);
  if (overrun) return refuse(permit, { outcome: "rate_limited", ...overrun });

  if (need && approval?.status !== "approved") {
    const hasRoom = approval !== undefined || state.pendingApprovals() < MAX_PENDING_APPROVALS;
    return hasRoom ? { kind: "ask", need } : refuse(permit, TOO_MANY_REQUESTS);
  }
  // Shadow mode asks nobody, so the permit has no `approval` even though a rule has come into force.
  const wouldAsk = permit.isShadow
    ? (trigger?.rule ?? (concern && (permit.wouldOutcome ? permit.rule : flow?.rule)))
    : undefined;
  return {
    kind: "forward",
    rule: wouldAsk ?? approval?.rule ?? need?.rule ?? permit.rule,
    wouldOutcome: wouldAsk ? "approval_pending" : permit.wouldOutcome,
    charges,
    sharedCharges: shared,
    sent: flow && !wouldAsk ? sentBy(flow) : [],
    usesApproval: approval?.id,
  };
}

/**
 * For a later round of a call that is already counted and approved. The round carries the agent's answers to the
 * server, so what the agent has called since can still stop it.
 */
export function readmit(permit: Permit, state: AgentState, wasApproved: boolean, now: number): Refusal | undefined {
  const enforced = permitsIn(permit).flatMap(({ isShadow, after }) => (isShadow ? [] : after));
  const trigger = findTrigger(enforced, state.toolsUsedSince, now);
  if (!trigger || (trigger.action === "require_approval" && wasApproved)) return undefined;
  const advice = trigger.action === "deny" ? "" : " Start the call again, and a person will be asked.";
  const explanation = `${quote(permit.toolNames[0] ?? "")} may not go on. ${trigger.reason}${advice}`;
  return withOrigin(violation(trigger.rule, explanation));
}

/** For a call that the agent's counters admitted and the workspace's then refused. */
export function overLimit(permit: Permit, overrun: Overrun): Exclude<Admission, { kind: "ask" }> {
  const owner = (isBaselineRule(overrun.rule) && permit.baseline) || permit;
  return refuse(owner, { outcome: "rate_limited", ...overrun });
}

export function sharedCharges(permit: Permit): Charge[] {
  return chargesIn(permit).filter(({ scope }) => scope === "workspace");
}

/** Shadow mode forwards the call instead, and like a refused call it uses no budget. */
function refuse({ isShadow }: Permit, refusal: Refusal): Exclude<Admission, { kind: "ask" }> {
  if (!isShadow) return { kind: "refuse", refusal: withOrigin(refusal) };
  const { rule, outcome } = refusal;
  return {
    kind: "forward",
    rule,
    wouldOutcome: outcome,
    charges: [],
    sharedCharges: [],
    sent: [],
    usesApproval: undefined,
  };
}

function notCalled({ toolNames: [name] }: Permit): string {
  return name === undefined ? "the request was not sent" : `${quote(name)} was not called`;
}

/** One request for approval covers every rule that asks. It goes by the name of `flow` only if no other does. */
function needOf(
  { approval, flow }: Permit,
  trigger: Trigger | undefined,
  concern: FlowConcern | undefined,
): ApprovalNeed | undefined {
  if (!approval) return undefined;
  if (trigger) return { ...approval, rule: trigger.rule, reason: trigger.reason, concern };
  if (!approval.isConditional) return { ...approval, concern };
  return concern && flow && { ...approval, rule: flow.rule, reason: undefined, concern };
}

/** Why a person is asked. Without `withValues` it names no destination, and so may be stored. */
export function reasonFor(
  { reason, concern }: Pick<ApprovalNeed, "reason" | "concern">,
  withValues: boolean,
): string | undefined {
  return concern ? `${reason ?? ""} ${describeConcern(concern, withValues)}`.trim() : reason;
}

function rejection({ id, rule, note }: StandingApproval, need: ApprovalNeed): Refusal {
  const message = `A person rejected this call, and it was not made. Do not repeat it.${note ? ` Their note: ${note}` : ""}`;
  return { outcome: "approval_rejected", rule: rule ?? need.rule, message, approvalId: id };
}

const TOO_MANY_REQUESTS: Refusal = {
  outcome: "rate_limited",
  rule: "(pending approvals)",
  message: `This agent has reached the limit of ${MAX_PENDING_APPROVALS} pending approvals. Wait until some are decided.`,
};
