import { objectionTo } from "../../policy/approvers.ts";
import { DAY_MS } from "../../text/durations.ts";
import { type Approval, type ApprovalStatus, approversOf, votesOf } from "../agent/approvals.ts";
import type { Core } from "./core.ts";

export interface IndexedApproval extends Approval {
  agent: string;
  agent_name: string;
  /** The id of the member whose agent it is, if it is a member's. */
  member: string | null;
}

export interface ApprovalQuery {
  status?: ApprovalStatus;
  /** Only those that this person may approve, and has not yet. */
  awaiting?: Approver | undefined;
  limit: number;
  before?: [createdAt: number, id: string];
}

interface Approver {
  id: string;
  groups: string[];
}

const ACTION = "approval.decide";
const IS_OPEN = "status IN ('pending', 'approved')";
/** A request past its expiry counts as expired, even before its Agent object reports that. */
const STATUS_NOW = `CASE WHEN ${IS_OPEN} AND expires_at <= ?1 THEN 'expired' ELSE status END`;

/** Lists the workspace's requests for approval. Each is decided and used in its Agent object, which reports here. */
export class ApprovalIndex {
  constructor(private readonly core: Core) {}

  report(agent: string, approvals: Approval[]): void {
    const name = this.core.agents.find(agent)?.name ?? "";
    this.core.db.transaction(() => {
      for (const approval of approvals) this.update(agent, name, approval);
    });
  }

  find(id: string): IndexedApproval | undefined {
    return [...this.select("id = ?2", id)][0];
  }

  statuses(ids: string[]): [id: string, status: ApprovalStatus][] {
    const rows = this.select("id IN (SELECT value FROM json_each(?2))", JSON.stringify(ids));
    return Array.from(rows, ({ id, status }) => [id, status]);
  }

  /** Newest first. */
  page({ status, awaiting, limit, before = [Number.MAX_SAFE_INTEGER, ""] }: ApprovalQuery): IndexedApproval[] {
    const stored = status === undefined || status === "expired" ? "" : "status = ?2 AND";
    const where = `${stored} (?2 IS NULL OR ${STATUS_NOW} = ?2) AND (created_at, id) < (?3, ?4)`;
    const rows: IndexedApproval[] = [];
    for (const row of this.select(`${where} ORDER BY created_at DESC, id DESC`, status ?? null, ...before)) {
      if (awaiting && !awaits(row, awaiting)) continue;
      if (rows.push(row) >= limit) break;
    }
    return rows;
  }

  /** Newest first. An agent has few. */
  pendingOf(agent: string): IndexedApproval[] {
    return [...this.select("status = 'pending' AND agent = ?2 AND expires_at > ?1 ORDER BY created_at DESC", agent)];
  }

  agentsWithOpenRequests(): string[] {
    return this.core.db.column(`SELECT DISTINCT agent FROM approvals WHERE ${IS_OPEN} AND expires_at > ?`, Date.now());
  }

  expireOf(agent: string): void {
    this.core.db.run(`UPDATE approvals SET status = 'expired' WHERE agent = ? AND ${IS_OPEN}`, agent);
  }

  /** A report may come twice, or late. A decision enters the audit trail the first time that it is seen. */
  private update(agent: string, agentName: string, approval: Approval): void {
    const { db, audit, settings } = this.core;
    const old = db.one<IndexedApproval>("SELECT * FROM approvals WHERE id = ?", approval.id);
    if (old && old.version >= approval.version) return;
    db.put("approvals", { ...approval, agent, agent_name: old?.agent_name ?? agentName });
    if (!old)
      db.run(
        "DELETE FROM approvals WHERE created_at <= ?1 AND expires_at <= ?1",
        Date.now() - settings.log_retention_days * DAY_MS,
      );

    const { id, status, tool, note, decided_at, decided_by, decided_by_name } = approval;
    const known = new Set((old ? votesOf(old) : []).map((vote) => `${vote.id} ${vote.time}`));
    const { count } = approversOf(approval);
    for (const [index, { id: voter, name, time, note: said }] of votesOf(approval).entries()) {
      // The vote that completes a request is its decision.
      if (known.has(`${voter} ${time}`) || index + 1 >= count) continue;
      const details = { decision: "approve", agent, tool, note: said, approvals: index + 1, needed: count };
      audit.record({ actor: { id: voter, name }, action: ACTION }, id, details, time);
    }
    if (decided_at === null || old?.decided_at) return;
    const act = { actor: { id: decided_by ?? "", name: decided_by_name ?? "" }, action: ACTION };
    audit.record(act, id, { decision: status === "rejected" ? "reject" : "approve", agent, tool, note }, decided_at);
  }

  private *select(where: string, ...bindings: (string | number | null)[]): Generator<IndexedApproval> {
    const member = "(SELECT member FROM agents WHERE agents.id = approvals.agent) AS member";
    const query = `SELECT *, ${member}, ${STATUS_NOW} AS status_now FROM approvals WHERE ${where}`;
    type Row = IndexedApproval & { status_now: ApprovalStatus };
    for (const { status_now, ...row } of this.core.db.each<Row>(query, Date.now(), ...bindings))
      yield { ...row, status: status_now };
  }
}

function awaits(request: IndexedApproval, { id, groups }: Approver): boolean {
  const isDone = request.status !== "pending" || votesOf(request).some((vote) => vote.id === id);
  return !isDone && objectionTo(approversOf(request), groups, request.member === id) === undefined;
}
