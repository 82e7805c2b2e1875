import { type Admission, type AgentState, type Forward, reasonFor } from "../../policy/admission.ts";
import { flowIn, mayAsk } from "../../policy/baseline.ts";
import { isShadowCounter } from "../../policy/decide.ts";
import { type FlowConcern, isExposed } from "../../policy/flow/check.ts";
import type { Reading } from "../../policy/flow/results.ts";
import { type Ledger, type Overrun, type Receipt, refund, reserve, splitSession } from "../../policy/limiter.ts";
import type { ApprovalNeed, Permit, Refusal } from "../../policy/verdict.ts";
import type { UpstreamSession } from "../../upstream/handshake.ts";
import type { CallFacts, CallStatus } from "../call-row.ts";
import type { ApprovalSubject, Approvals } from "./approvals.ts";
import type { Caller } from "./caller.ts";
import type { Calls, StoredFacts } from "./calls.ts";
import type { ListenerName } from "./listeners.ts";
import type { Observations } from "./observations.ts";

/** How long after its timeout a call may still be reported on. */
const REPORT_GRACE_MS = 60_000;

export interface AdmissionRequest {
  caller: Caller;
  facts: CallFacts;
  verdict: Permit;
  listener: ListenerName;
  timeoutMs: number;
  /** Names the upstream session that the call will need. */
  upstreamKey: string;
  /** Sent only once the object has answered `needs_subject`, since sealing the arguments is slow. */
  subject?: ApprovalSubject;
  /** The request for approval that this call is already logged as waiting for. */
  waitingFor?: string;
  /** Whether the call will wait, if it has to ask. */
  willWait: boolean;
  /** A call that was already counted and approved is about to send more. Without `round` it never paused. */
  resumes?: { seq: number; round?: number };
}

export type Refused = Refusal & { kind: "refused" };
export type Waiting = { kind: "waiting"; approvalId: string; expiresAt: number } & Pick<
  ApprovalNeed,
  "rule" | "reason" | "concern"
>;

export type AdmissionResult =
  | { kind: "admitted"; ticket: Ticket; upstream?: UpstreamSession }
  | Waiting
  | Refused
  | { kind: "needs_subject"; concern?: FlowConcern | undefined }
  | { kind: "id_in_use" }
  | { kind: "state_spent" };

/** What the Worker holds for a call in flight, and hands back when it ends. */
export interface Ticket {
  seq: number;
  receipts: Receipt[];
  usesBudget: boolean;
  /** The workspace's counters to draw on. A policy in shadow mode that would refuse the call has none among them. */
  budgetCounters?: string[];
  approvalId?: string;
  /** The agent is exposed already, and the call's row keeps it so. Its result then waits for no second write. */
  isExposed?: boolean;
}

/** What a server showed the agent. */
export interface Shown extends Pick<Reading, "exposes" | "observations"> {
  /** The tool, the resource or the method that it came from. */
  source: string;
}

/** How a call ended. */
export interface CallReport {
  ticket: Ticket;
  listener: ListenerName;
  status: CallStatus;
  errorType?: string | undefined;
  /** What was not stored while the call ran. Without it, the call may have shown anything. */
  shown?: Shown | undefined;
  /** How long the report waited in the Worker, which has its own clock. */
  endedAgoMs?: number;
}

/** The calls to admit, the calls that have ended, and where destinations first appeared. */
export type Batch = [requests: AdmissionRequest[], reports: CallReport[], origins: Shown[]];

/** For a call that has nothing to give back. */
export function ticketFor(seq: number): Ticket {
  return { seq, receipts: [], usesBudget: false };
}

export function deadlineOf({ timeoutMs }: AdmissionRequest, now: number): number {
  return now + timeoutMs + REPORT_GRACE_MS;
}

/** Reads what admission needs from the agent's tables, and makes the writes that it asks for. */
export class Admissions {
  constructor(
    private readonly calls: Calls,
    private readonly ledger: Ledger,
    private readonly approvals: Approvals,
    private readonly observations: Observations,
  ) {}

  stateFor({ listener, subject, resumes }: AdmissionRequest, now: number, sharedOverrun?: Overrun): AgentState {
    return {
      counters: this.ledger,
      session: listener.owner,
      sharedOverrun: (charges) =>
        charges.some(({ rule }) => rule === sharedOverrun?.rule) ? sharedOverrun : undefined,
      toolsUsedSince: (time) => this.calls.toolsUsedSince(time, resumes?.seq),
      lookUp: (kind, digest) => this.observations.find(kind, digest, now),
      exposure: () => this.calls.lastExposure(now),
      approval: () => subject && this.approvals.standing(subject.digest, now),
      pendingApprovals: () => this.approvals.countPending(now),
    };
  }

  write(request: AdmissionRequest, facts: StoredFacts, admission: Admission, now: number): AdmissionResult {
    const { verdict, subject } = request;
    if (admission.kind === "forward") return { kind: "admitted", ticket: this.start(request, facts, admission, now) };
    // Without the subject, admission could not see whether a person has already decided.
    if (admission.kind === "refuse")
      return mayAsk(verdict) && !subject ? { kind: "needs_subject" } : this.refuse(facts, admission.refusal, now);
    return subject
      ? this.ask(request, facts, { ...admission.need, ...subject }, now)
      : { kind: "needs_subject", concern: admission.need.concern };
  }

  refuse(facts: StoredFacts, refusal: Refusal, now: number): Refused {
    const { outcome, rule, approvalId } = refusal;
    this.calls.add({ ...facts, outcome, rule, approval_id: approvalId }, "not_sent", now);
    return { kind: "refused", ...refusal };
  }

  /** Replaces an admission with the one that the workspace's counters led to. */
  revise(ticket: Ticket, admission: Exclude<Admission, { kind: "ask" }>, now: number): Refused | Ticket {
    if (admission.kind === "forward") {
      this.calls.amend(ticket.seq, { would_outcome: admission.wouldOutcome ?? null, rule: admission.rule });
      // What an enforced policy took beside the one in shadow mode stays taken.
      const { given = [], kept = [] } = Object.groupBy(ticket.receipts, ({ counter }) =>
        isShadowCounter(splitSession(counter).counter) ? "given" : "kept",
      );
      refund(this.ledger, given);
      return { ...ticket, receipts: kept };
    }
    const { refusal } = admission;
    this.calls.amend(ticket.seq, { outcome: refusal.outcome, rule: refusal.rule, would_outcome: null });
    this.giveBack(ticket, now);
    return { kind: "refused", ...refusal };
  }

  /** Only a call that was never sent gets its limits and its approval back. False if it had already ended. */
  giveBack({ seq, receipts, approvalId }: Ticket, now: number): boolean {
    if (!this.calls.settle(seq, "not_sent", now)) return false;
    refund(this.ledger, receipts);
    if (approvalId) this.approvals.move(approvalId, "used", "approved");
    return true;
  }

  private start(request: AdmissionRequest, facts: StoredFacts, forward: Forward, now: number): Ticket {
    const { rule, wouldOutcome, usesApproval } = forward;
    if (usesApproval) this.approvals.move(usesApproval, "approved", "used");
    const row = { ...facts, rule, would_outcome: wouldOutcome, approval_id: usesApproval };
    const [{ toolNames }, flow] = [request.verdict, flowIn(request.verdict)];
    const source = facts.tool ?? facts.method;
    const exposed = flow !== undefined && isExposed(flow, this.calls.certainExposure, now);
    if (forward.sent.length > 0) this.observations.add(forward.sent, source, now);
    return {
      seq: this.calls.add(
        row,
        "pending",
        now,
        deadlineOf(request, now),
        toolNames,
        exposed && flow.writers !== "trusted" ? source : undefined,
      ),
      isExposed: exposed,
      receipts: reserve(this.ledger, forward.charges, now),
      usesBudget: forward.sharedCharges.length > 0,
      budgetCounters: forward.sharedCharges.map(({ counter }) => counter),
      approvalId: usesApproval,
    };
  }

  private ask(
    { waitingFor, verdict: { approvers } }: AdmissionRequest,
    facts: StoredFacts,
    need: ApprovalNeed & ApprovalSubject,
    now: number,
  ): Waiting {
    const { rule, reason, concern } = need;
    const pending = this.approvals.standing(need.digest, now);
    const { id, expires_at } =
      pending ??
      this.approvals.open(
        { ...need, approvers, reason: reasonFor(need, false) },
        facts.server ?? "",
        facts.tool ?? "",
        now,
      );
    if (id !== waitingFor) {
      const asked = { outcome: "approval_pending", rule, approval_id: id, opened_approval: !pending } as const;
      this.calls.add({ ...facts, ...asked }, "not_sent", now);
    }
    return { kind: "waiting", approvalId: id, expiresAt: expires_at, rule, reason, concern };
  }
}
