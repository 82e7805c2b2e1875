import type { ClientProfile } from "../../mcp/translate.ts";
import { randomId } from "../../security/digest.ts";
import type { Database } from "../database.ts";

/** Long, because the official clients do not recover from an expired session. */
export const SESSION_IDLE_MS = 7 * 86_400_000;
export const MAX_SESSIONS = 2000;
/** Use is recorded this coarsely, to spare a write on every call. */
export const USE_RECORDED_EVERY_MS = 60_000;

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

export class Sessions {
  constructor(private readonly db: Database) {}

  /** Returns the new session, and the ids of those that made room for it. */
  open(profile: ClientProfile, now: number): { session: Session; evicted: string[] } {
    const oldest = "SELECT id FROM sessions ORDER BY used_at DESC LIMIT -1 OFFSET ?";
    const evicted = this.ids(`DELETE FROM sessions WHERE id IN (${oldest}) RETURNING id`, MAX_SESSIONS - 1);
    const session = { id: randomId(16), profile, subscriptions: [] };
    this.save(session, now);
    return { session, evicted };
  }

  use(id: string, now: number): Session | undefined {
    const row = this.db.one<{ profile: string; subscriptions: string; used_at: number }>(
      "SELECT profile, subscriptions, used_at FROM sessions WHERE id = ?",
      id,
    );
    if (!row || row.used_at <= now - SESSION_IDLE_MS) return undefined;
    if (row.used_at <= now - USE_RECORDED_EVERY_MS)
      this.db.run("UPDATE sessions SET used_at = ? WHERE id = ?", now, id);
    return { id, profile: JSON.parse(row.profile), subscriptions: JSON.parse(row.subscriptions) };
  }

  save({ id, profile, subscriptions }: Session, now: number): void {
    this.db.put("sessions", {
      id,
      profile: JSON.stringify(profile),
      subscriptions: JSON.stringify(subscriptions),
      used_at: now,
    });
  }

  end(id: string): void {
    this.db.run("DELETE FROM sessions WHERE id = ?", id);
  }

  expire(now: number): string[] {
    return this.ids("DELETE FROM sessions WHERE used_at <= ? RETURNING id", now - SESSION_IDLE_MS);
  }

  nextExpiry(): number | undefined {
    return this.db.value<number>("SELECT min(used_at) + ? FROM sessions", SESSION_IDLE_MS);
  }

  private ids(query: string, binding: number): string[] {
    return this.db.all<{ id: string }>(query, binding).map(({ id }) => id);
  }
}
