import { LRUCache } from "lru-cache";
import type { CallFacts, CallRow, CallStatus } from "../call-row.ts";
import type { Database } from "../database.ts";
import type { ToolUses } from "./tool-uses.ts";

/** Rows that may wait for the Log object before calls are refused. */
export const MAX_BACKLOG = 50_000;
const BATCH = { rows: 1000, characters: 4_000_000 };

export type StoredFacts = CallFacts & Pick<CallRow, "agent_name" | "session">;

interface Row extends Pick<CallRow, "seq" | "time" | "status" | "duration_ms"> {
  facts: string;
}

/** The agent's newest log rows. A row is written before its call is sent, and dropped once the Log object has its end. */
export class Calls {
  private counts: { lastSeq: number; backlog: number } | undefined;
  /** Of the running calls, which spares reading each row again when it ends. */
  private readonly toolNames = new LRUCache<number, string[]>({ max: 256 });

  constructor(
    private readonly db: Database,
    private readonly uses: ToolUses,
  ) {}

  get isFull(): boolean {
    return this.counted().backlog >= MAX_BACKLOG;
  }

  get isEmpty(): boolean {
    return !this.db.one("SELECT 1 FROM calls LIMIT 1");
  }

  /** A pending row that nobody has settled by `deadline` becomes `unknown`. */
  add(facts: StoredFacts, status: CallStatus, now: number, deadline = now, toolNames: string[] = []): number {
    const counts = this.counted();
    const insert = "INSERT INTO calls (seq, time, facts, status, deadline, tool_names) VALUES (?, ?, ?, ?, ?, ?)";
    this.db.run(insert, counts.lastSeq + 1, now, JSON.stringify(facts), status, deadline, JSON.stringify(toolNames));
    counts.backlog++;
    if (status === "pending") this.toolNames.set(counts.lastSeq + 1, toolNames);
    return ++counts.lastSeq;
  }

  /** False if the call had already ended. */
  settle(seq: number, status: CallStatus, now: number): boolean {
    const update = "UPDATE calls SET status = ?, duration_ms = max(? - time, 0), shipped = 0";
    const names = this.toolNames.get(seq);
    this.toolNames.delete(seq);
    if (!this.db.run(`${update} WHERE seq = ? AND status = 'pending'`, status, now, seq)) return false;
    if (status !== "not_sent")
      this.uses.note(
        names ?? JSON.parse(this.db.value("SELECT tool_names FROM calls WHERE seq = ?", seq) ?? "[]"),
        now,
      );
    return true;
  }

  /** A call counts from when it is admitted until it ends, so neither a race nor a slow tool gets past an `after` rule. */
  toolsUsedSince(time: number, exceptSeq = 0): string[] {
    const running =
      "SELECT DISTINCT value AS name FROM calls, json_each(tool_names) WHERE status = 'pending' AND seq != ?";
    return [...this.uses.since(time), ...this.db.all<{ name: string }>(running, exceptSeq).map(({ name }) => name)];
  }

  wasApproved(seq: number): boolean {
    return this.db.value("SELECT facts ->> 'approval_id' FROM calls WHERE seq = ?", seq) !== undefined;
  }

  amend(seq: number, facts: Partial<CallFacts>): void {
    this.db.run("UPDATE calls SET facts = json_patch(facts, ?), shipped = 0 WHERE seq = ?", JSON.stringify(facts), seq);
  }

  /** The call waits for the client to come back with the state of this round. */
  pause(seq: number, round: number, deadline: number): void {
    this.db.run(
      "UPDATE calls SET paused_round = ?, deadline = ? WHERE seq = ? AND status = 'pending'",
      round,
      deadline,
      seq,
    );
  }

  /** True once for each pause, which is what makes a round's state single-use. */
  resume(seq: number, round: number, now: number, deadline: number): boolean {
    const where = "seq = ? AND paused_round = ? AND status = 'pending' AND deadline > ?";
    return this.db.run(`UPDATE calls SET paused_round = NULL, deadline = ? WHERE ${where}`, deadline, seq, round, now);
  }

  /** Gives up on calls whose Worker never reported back, and returns when the next would be due. */
  sweep(now: number): number | undefined {
    const update = "UPDATE calls SET status = 'unknown', shipped = 0 WHERE status = 'pending' AND deadline <= ?";
    for (const { tool_names } of this.db.all<{ tool_names: string }>(`${update} RETURNING tool_names`, now))
      this.uses.note(JSON.parse(tool_names), now);
    return this.db.value<number>("SELECT min(deadline) FROM calls WHERE status = 'pending'");
  }

  nextBatch(agent: string): { rows: CallRow[]; isLast: boolean } {
    const rows: CallRow[] = [];
    let characters = 0;
    const query = "SELECT seq, time, facts, status, duration_ms FROM calls WHERE shipped = 0 ORDER BY seq";
    for (const { facts, ...row } of this.db.each<Row>(query)) {
      if (rows.length === BATCH.rows || characters > BATCH.characters) return { rows, isLast: false };
      rows.push({ ...JSON.parse(facts), ...row, agent });
      characters += facts.length;
    }
    return { rows, isLast: true };
  }

  acknowledge(rows: CallRow[]): void {
    const counts = this.counted();
    const { pending = [], ended = [] } = Object.groupBy(rows, ({ status }) =>
      status === "pending" ? "pending" : "ended",
    );
    const among = "seq IN (SELECT value FROM json_each(?))";
    const seqs = (some: CallRow[]): string => JSON.stringify(some.map(({ seq }) => seq));
    // One that ended while the batch travelled stays unshipped.
    this.db.run(`UPDATE calls SET shipped = 1 WHERE status = 'pending' AND ${among}`, seqs(pending));
    this.db.run(`DELETE FROM calls WHERE ${among}`, seqs(ended));
    this.db.setFact("last seq", counts.lastSeq);
    counts.backlog -= ended.length;
  }

  private counted(): { lastSeq: number; backlog: number } {
    this.counts ??= {
      lastSeq: Math.max(
        this.db.fact<number>("last seq") ?? 0,
        this.db.value<number>("SELECT max(seq) FROM calls") ?? 0,
      ),
      backlog: this.db.value<number>("SELECT count(*) FROM calls") ?? 0,
    };
    return this.counts;
  }
}
