import type { LRUCache } from "lru-cache";
import type { ClientProfile } from "../../mcp/translate.ts";
import { randomId } from "../../security/digest.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../text/durations.ts";
import type { Database } from "../database.ts";

/** Long, because the official clients do not recover from an expired session. */
export const SESSION_IDLE_MS = 7 * DAY_MS;
export const MAX_SESSIONS = 2000;
export const MAX_SUBSCRIPTIONS = 200;
/** How often a session's last use is stored. It matters sooner among many, since the least recently used then ends. */
const USE_RECORDED_EVERY_MS = { usual: 12 * HOUR_MS, amongMany: MINUTE_MS };
const MANY_SESSIONS = 500;

export interface Subscription {
  server: string;
  uri: string;
}

/** A legacy client's session. */
export interface Session {
  id: string;
  profile: ClientProfile;
  subscriptions: Subscription[];
}

interface Stored {
  session: Session;
  usedAt: number;
  checkedAt?: number;
}

/** Whether a use must be stored now. It sets `checkedAt`, so that the table is counted at most once a minute. */
export function isUseDue(
  db: Database,
  table: string,
  known: Pick<Stored, "usedAt" | "checkedAt">,
  now: number,
): boolean {
  if ((known.checkedAt ?? known.usedAt) > now - USE_RECORDED_EVERY_MS.amongMany) return false;
  known.checkedAt = now;
  const isOld = known.usedAt <= now - USE_RECORDED_EVERY_MS.usual;
  return isOld || db.one(`SELECT 1 FROM ${table} LIMIT 1 OFFSET ?`, MANY_SESSIONS) !== undefined;
}

export class Sessions {
  private readonly memo: LRUCache<string, Stored>;

  constructor(private readonly db: Database) {
    this.memo = db.memo();
  }

  /** Returns the new session, and the ids of the sessions that were evicted to make room for it. */
  open(profile: ClientProfile, now: number): { session: Session; evicted: string[] } {
    const oldest = "SELECT id FROM sessions ORDER BY used_at DESC LIMIT -1 OFFSET ?";
    const evicted = this.remove(`id IN (${oldest})`, MAX_SESSIONS - 1);
    const session = { id: randomId(16), profile, subscriptions: [] };
    this.save(session, now);
    return { session, evicted };
  }

  use(id: string, now: number): Session | undefined {
    const stored = this.memo.get(id) ?? this.read(id);
    if (!stored || stored.usedAt <= now - SESSION_IDLE_MS) return undefined;
    if (isUseDue(this.db, "sessions", stored, now)) {
      this.db.update("sessions", { id }, { used_at: now });
      stored.usedAt = now;
    }
    return stored.session;
  }

  save({ id, profile, subscriptions }: Session, now: number): void {
    this.memo.delete(id);
    this.db.put("sessions", {
      id,
      profile: JSON.stringify(profile),
      subscriptions: JSON.stringify(subscriptions),
      used_at: now,
    });
  }

  end(id: string): void {
    this.remove("id = ?", id);
  }

  expire(now: number): string[] {
    return this.remove("used_at <= ?", now - SESSION_IDLE_MS);
  }

  nextExpiry(): number | undefined {
    return this.db.value<number>("SELECT min(used_at) + ? FROM sessions", SESSION_IDLE_MS);
  }

  private read(id: string): Stored | undefined {
    const query = "SELECT profile, subscriptions, used_at FROM sessions WHERE id = ?";
    const row = this.db.one<{ profile: string; subscriptions: string; used_at: number }>(query, id);
    const stored = row && {
      session: { id, profile: JSON.parse(row.profile), subscriptions: JSON.parse(row.subscriptions) },
      usedAt: row.used_at,
    };
    this.memo.set(id, stored);
    return stored;
  }

  private remove(where: string, binding: string | number): string[] {
    const ids = this.db.column<string>(`DELETE FROM sessions WHERE ${where} RETURNING id`, binding);
    for (const id of ids) this.memo.delete(id);
    return ids;
  }
}

export type SessionChange = { logLevel: string } | { subscribe: Subscription } | { unsubscribe: string };

export function withChange(session: Session, change: SessionChange): Session {
  if ("logLevel" in change) return { ...session, profile: { ...session.profile, ...change } };
  const uri = "subscribe" in change ? change.subscribe.uri : change.unsubscribe;
  const others = session.subscriptions.filter((each) => each.uri !== uri);
  return { ...session, subscriptions: "subscribe" in change ? [...others, change.subscribe] : others };
}
