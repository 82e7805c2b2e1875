import { ANY_APPROVER, type Approvers } from "../../policy/approvers.ts";
import type { CheckedDestination, FlowConcern } from "../../policy/flow/check.ts";
import type { ApprovalNeed } from "../../policy/verdict.ts";
import { randomId } from "../../security/digest.ts";
import type { Sealer } from "../../security/sealing.ts";
import type { Actor } from "../audit.ts";
import type { Database } from "../database.ts";
import { Rejection } from "../rejection.ts";

/** A row holds 2 MB, and arguments may be twice that. */
const PART_LENGTH = 1_000_000;

export const APPROVAL_STATUSES = ["pending", "approved", "rejected", "used", "expired"] as const;
export type ApprovalStatus = (typeof APPROVAL_STATUSES)[number];

/** A request for approval. The Workspace object's index holds a copy of these fields. */
export interface Approval {
  id: string;
  status: ApprovalStatus;
  server: string;
  tool: string;
  rule: string;
  reason: string | null;
  created_at: number;
  expires_at: number;
  decided_at: number | null;
  decided_by: string | null;
  decided_by_name: string | null;
  note: string | null;
  /** `Approvers` as JSON. Null if any one approver may decide. */
  approvers: string | null;
  /** The `Vote` of each person who has approved, as a JSON list. */
  votes: string;
  /** Counts changes, so that the index can tell an old report from a new one. */
  version: number;
}

/** The exact call that a person is asked to approve. */
export interface ApprovalSubject {
  /** A hash of the server, the tool, its definition and the arguments. The agent is implied by the object. */
  digest: string;
  sealedArguments: string;
}

export interface ApprovalDecision {
  decision: "approve" | "reject";
  note: string | null;
  remember?: boolean | undefined;
  /** The ids of those who approved earlier, and no longer may. Their approvals are dropped. */
  lapsed?: string[];
}

/** One person's approval. A request can need several. */
export interface Vote extends Actor {
  time: number;
  note: string | null;
  remember?: boolean | undefined;
}

export function approversOf({ approvers }: Pick<Approval, "approvers">): Approvers {
  return approvers ? JSON.parse(approvers) : ANY_APPROVER;
}

export function votesOf({ votes }: Pick<Approval, "votes">): Vote[] {
  return JSON.parse(votes);
}

const COLUMNS =
  "id, status, server, tool, rule, reason, created_at, expires_at, decided_at, decided_by, decided_by_name, note, approvers, votes, version";
const AWAITS_USE = "status IN ('pending', 'approved')";

export function argumentsContext(agentId: string, digest: string): string {
  return `approval:${agentId}:${digest}`;
}

/** What the `flow` rule found in a call that waits for approval. */
export interface FlowDetails {
  /** Undefined if the rule does not apply, and another one asks. */
  concern: FlowConcern | undefined;
  /** All that are neither trusted nor remembered. */
  destinations: CheckedDestination[];
}

/** Destinations are as private as the arguments, so they are sealed and deleted with them. No JSON text holds a NUL. */
export function joinSubject(args: string, flow: FlowDetails | undefined): string {
  return flow ? `${args}\0${JSON.stringify(flow)}` : args;
}

export function splitSubject(text: string): { args: string; flow: FlowDetails | undefined } {
  const [args = "", flow] = text.split("\0");
  return { args, flow: flow === undefined ? undefined : JSON.parse(flow) };
}

export class Approvals {
  private isKnownEmpty = false;

  constructor(private readonly db: Database) {
    db.whenUndone(() => {
      this.isKnownEmpty = false;
    });
  }

  get isEmpty(): boolean {
    this.isKnownEmpty ||= !this.db.one("SELECT 1 FROM approvals LIMIT 1");
    return this.isKnownEmpty;
  }

  /** Finds the request or decision in force for this exact call. A refund can leave two, and then a rejection wins. */
  standing(digest: string, now: number): Approval | undefined {
    const where = `digest = ? AND expires_at > ? AND (${AWAITS_USE} OR status = 'rejected')`;
    const order = "status = 'rejected' DESC, status = 'approved' DESC";
    return this.db.one(`SELECT ${COLUMNS} FROM approvals WHERE ${where} ORDER BY ${order}`, digest, now);
  }

  countPending(now: number): number {
    return (
      this.db.value<number>("SELECT count(*) FROM approvals WHERE status = 'pending' AND expires_at > ?", now) ?? 0
    );
  }

  open(
    request: ApprovalNeed & ApprovalSubject & { approvers: Approvers | undefined },
    server: string,
    tool: string,
    now: number,
  ): Pick<Approval, "id" | "expires_at"> {
    const { digest, rule, reason = null, timeoutMs, sealedArguments, approvers } = request;
    const opened = { id: randomId(), expires_at: now + timeoutMs };
    this.isKnownEmpty = false;
    this.db.put("approvals", {
      ...opened,
      digest,
      status: "pending",
      server,
      tool,
      rule,
      reason,
      approvers: approvers ? JSON.stringify(approvers) : null,
      created_at: now,
      timeout_ms: timeoutMs,
      version: 1,
      indexed_version: 0,
    });
    this.storeArguments(opened.id, sealedArguments);
    return opened;
  }

  /**
   * One rejection ends a request, and it is approved once enough different people have approved it. Either stays in
   * force for a full `approval_timeout` from then.
   */
  decide(id: string, { decision, note, remember, lapsed = [] }: ApprovalDecision, actor: Actor, now: number): Approval {
    const request = this.db.one<Approval & { timeout_ms: number }>(
      `SELECT ${COLUMNS}, timeout_ms FROM approvals WHERE id = ? AND status = 'pending' AND expires_at > ?`,
      id,
      now,
    );
    if (!request) throw new Rejection("conflict", "This request was already decided, or has expired.");
    const { timeout_ms, ...decided } = request;
    const votes = votesOf(request).filter((vote) => !lapsed.includes(vote.id));
    const isNew = decision === "approve" && !votes.some((vote) => vote.id === actor.id);
    if (isNew) votes.push({ ...actor, time: now, note, remember });
    const isFinal = decision === "reject" || votes.length >= approversOf(request).count;
    if (!isFinal && !isNew)
      throw new Rejection("conflict", "You have approved this request already. It waits for someone else.");

    const ending = {
      status: decision === "approve" ? ("approved" as const) : ("rejected" as const),
      note,
      decided_by: actor.id,
      decided_by_name: actor.name,
      decided_at: now,
      expires_at: now + timeout_ms,
    };
    const changes = { ...(isFinal && ending), votes: JSON.stringify(votes), version: request.version + 1 };
    const columns = Object.keys(changes).map((column) => `${column} = ?`);
    this.db.run(`UPDATE approvals SET ${columns.join(", ")} WHERE id = ?`, ...Object.values(changes), id);
    return { ...decided, ...changes };
  }

  move(id: string, from: ApprovalStatus, to: ApprovalStatus): void {
    this.db.run("UPDATE approvals SET status = ?, version = version + 1 WHERE id = ? AND status = ?", to, id, from);
  }

  /** Undefined once the request has ended. */
  sealedArguments(id: string, now: number): { digest: string; sealed: string } | undefined {
    const open = `SELECT digest FROM approvals WHERE id = ? AND ${AWAITS_USE} AND expires_at > ?`;
    const digest = this.db.value<string>(open, id, now);
    if (!digest) return undefined;
    const parts = this.db.column<string>("SELECT sealed FROM approval_arguments WHERE approval = ? ORDER BY part", id);
    return parts.length > 0 ? { digest, sealed: parts.join("") } : undefined;
  }

  /** Moves the arguments of open requests to the current key, and returns how many were under the previous one. */
  async reseal(sealer: Sealer, agentId: string): Promise<number> {
    let moved = 0;
    for (const id of this.db.column<string>(`SELECT id FROM approvals WHERE ${AWAITS_USE}`)) {
      const stored = this.sealedArguments(id, Date.now());
      const resealed = stored && (await sealer.reseal(stored.sealed, argumentsContext(agentId, stored.digest)));
      if (!resealed) continue;
      this.storeArguments(id, resealed);
      moved++;
    }
    return moved;
  }

  unindexed(): Approval[] {
    return this.db.all(`SELECT ${COLUMNS} FROM approvals WHERE indexed_version < version`);
  }

  markIndexed(approvals: Approval[]): void {
    for (const { id, version } of approvals)
      this.db.run("UPDATE approvals SET indexed_version = max(indexed_version, ?) WHERE id = ?", version, id);
  }

  /** Marks overdue requests as expired, and deletes the arguments of every request that has ended. */
  expire(now: number): void {
    this.db.run(
      `UPDATE approvals SET status = 'expired', version = version + 1 WHERE ${AWAITS_USE} AND expires_at <= ?`,
      now,
    );
    this.db.run(`DELETE FROM approval_arguments WHERE approval NOT IN (SELECT id FROM approvals WHERE ${AWAITS_USE})`);
  }

  /** Deletes ended requests that the index already has, and returns when the next request expires. */
  prune(now: number): number | undefined {
    this.db.run(`DELETE FROM approvals WHERE indexed_version = version AND NOT ${AWAITS_USE} AND expires_at <= ?`, now);
    return this.db.value<number>("SELECT min(expires_at) FROM approvals");
  }

  private storeArguments(approval: string, sealed: string): void {
    for (let part = 0; part * PART_LENGTH < sealed.length; part++) {
      this.db.put("approval_arguments", {
        approval,
        part,
        sealed: sealed.slice(part * PART_LENGTH, (part + 1) * PART_LENGTH),
      });
    }
  }
}
