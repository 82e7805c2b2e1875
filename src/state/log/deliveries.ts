import { backoffMs } from "../../async/timing.ts";
import { randomId } from "../../security/digest.ts";
import { DAY_MS } from "../../text/durations.ts";
import type { Database } from "../database.ts";

const MAX_QUEUED = 1000;
const GIVE_UP_AFTER_MS = DAY_MS;
const RETRY_MS = { first: 1000, longest: 15 * 60_000 };

export interface QueuedMessage {
  id: number;
  receiver: string;
  /** This stays the same on every attempt, so that the receiver can recognize a duplicate. */
  message_id: string;
  created_at: number;
  attempts: number;
  body: string;
}

export interface ReceiverHealth {
  receiver: string;
  queued: number;
  /** The number of messages that were discarded because they were too old or unwanted, or the queue was full. */
  dropped: number;
  delivered_at: number | null;
  last_error: string | null;
  last_error_at: number | null;
  /** Nothing is sent before this time. */
  paused_until: number | null;
  /** Set once a webhook has answered that it is gone. */
  is_disabled: 0 | 1;
}

/** The queue of messages for webhooks and the trace collector. */
export class Deliveries {
  constructor(private readonly db: Database) {}

  /** Urgent messages are the last to be pushed out of a full queue, and the first to be sent. */
  enqueue(receiver: string, body: string, isUrgent: boolean, now: number): void {
    const dropIfDisabled = "UPDATE receiver_health SET dropped = dropped + 1 WHERE receiver = ? AND is_disabled";
    if (this.db.run(dropIfDisabled, receiver)) return;
    this.db.put("deliveries", {
      receiver,
      message_id: `msg_${randomId()}`,
      created_at: now,
      attempts: 0,
      due_at: now,
      is_urgent: Number(isUrgent),
      body,
    });
    this.db.run("INSERT OR IGNORE INTO receiver_health (receiver) VALUES (?)", receiver);
    const queued = this.db.value<number>("SELECT count(*) FROM deliveries WHERE receiver = ?", receiver) ?? 0;
    const leastUrgent = "SELECT id FROM deliveries WHERE receiver = ? ORDER BY is_urgent, id LIMIT 1";
    if (queued > MAX_QUEUED) this.drop(receiver, Number(this.db.value(leastUrgent, receiver)));
  }

  /** In the order in which to send them. Finish iterating before any await. */
  due(receiver: string, now: number): Iterable<QueuedMessage> {
    const query = "SELECT id FROM deliveries WHERE receiver = ? AND due_at <= ? ORDER BY is_urgent DESC, due_at, id";
    const ids = this.pausedUntil(receiver) > now ? [] : this.db.column<number>(query, receiver, now);
    return ids.values().flatMap((id) => this.db.all<QueuedMessage>("SELECT * FROM deliveries WHERE id = ?", id));
  }

  nextTime(receiver: string): number | undefined {
    const dueAt = this.db.value<number>("SELECT min(due_at) FROM deliveries WHERE receiver = ?", receiver);
    return dueAt === undefined ? undefined : Math.max(dueAt, this.pausedUntil(receiver));
  }

  succeeded({ id, receiver }: QueuedMessage, now: number): void {
    this.db.run("DELETE FROM deliveries WHERE id = ?", id);
    this.db.update("receiver_health", { receiver }, { delivered_at: now });
  }

  failed({ id, receiver, attempts, created_at }: QueuedMessage, error: string, mayRetry: boolean, now: number): void {
    this.db.update("receiver_health", { receiver }, { last_error: error, last_error_at: now });
    const dueAt = now + backoffMs(attempts, RETRY_MS);
    if (!mayRetry || dueAt > created_at + GIVE_UP_AFTER_MS) this.drop(receiver, id);
    else this.db.run("UPDATE deliveries SET attempts = attempts + 1, due_at = ? WHERE id = ?", dueAt, id);
  }

  pause(receiver: string, until: number): void {
    this.db.update("receiver_health", { receiver }, { paused_until: Math.max(until, this.pausedUntil(receiver)) });
  }

  disable(receiver: string): void {
    this.db.update("receiver_health", { receiver }, { is_disabled: 1 });
    for (const id of this.db.column<number>("SELECT id FROM deliveries WHERE receiver = ?", receiver))
      this.drop(receiver, id);
  }

  /** Ends a pause too. */
  enable(receiver: string): void {
    this.db.update("receiver_health", { receiver }, { is_disabled: 0, paused_until: null });
  }

  keepOnly(receivers: string[]): void {
    for (const table of ["deliveries", "receiver_health"]) {
      this.db.run(
        `DELETE FROM ${table} WHERE receiver NOT IN (SELECT value FROM json_each(?))`,
        JSON.stringify(receivers),
      );
    }
  }

  health(): ReceiverHealth[] {
    return this.db.all(
      "SELECT *, (SELECT count(*) FROM deliveries WHERE receiver = health.receiver) AS queued FROM receiver_health AS health",
    );
  }

  private pausedUntil(receiver: string): number {
    return this.db.value<number>("SELECT paused_until FROM receiver_health WHERE receiver = ?", receiver) ?? 0;
  }

  private drop(receiver: string, id: number): void {
    if (!this.db.run("DELETE FROM deliveries WHERE id = ?", id)) return;
    this.db.run("UPDATE receiver_health SET dropped = dropped + 1 WHERE receiver = ?", receiver);
  }
}
