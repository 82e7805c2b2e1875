import type { Database } from "../../database.ts";
import type { Entry, Reason } from "./source.ts";

/** An entry is `excluded` once the owner has removed its server. */
export const ENTRY_STATES = ["queued", "listed", "not_listed", "excluded"] as const;
export type EntryState = (typeof ENTRY_STATES)[number];

export interface QueuedEntry {
  name: string;
  /** Empty if there is nobody to contact. */
  host: string;
  /** How many listings began and never ended. */
  attempts: number;
}

export interface EntryTimes {
  /** When the registry last sent the entry. */
  seen_at: number;
  /** When the server last listed its tools. */
  listed_at: number | null;
}

export interface EntryPage {
  entries: (EntryTimes & { name: string; state: EntryState; slug: string | null; reason: Reason | null })[];
  total: number;
}

/** The `entries` table: what each registry has sent. It is also the queue of servers to list. */
export class RegistryEntries {
  constructor(private readonly db: Database) {}

  find(registry: string, name: string): { entry: Entry; state: EntryState } | undefined {
    const query = "SELECT entry, state FROM entries WHERE registry = ? AND name = ?";
    const row = this.db.one<{ entry: string; state: EntryState }>(query, registry, name);
    return row && { ...row, entry: JSON.parse(row.entry) };
  }

  timesOf(registry: string, name: string): EntryTimes | undefined {
    return this.db.one("SELECT seen_at, listed_at FROM entries WHERE registry = ? AND name = ?", registry, name);
  }

  counts(registry: string): Record<EntryState, number> {
    const query = "SELECT state, count(*) AS count FROM entries WHERE registry = ? GROUP BY state";
    const rows = this.db.all<{ state: EntryState; count: number }>(query, registry);
    const none = { queued: 0, listed: 0, not_listed: 0, excluded: 0 };
    return { ...none, ...Object.fromEntries(rows.map(({ state, count }) => [state, count])) };
  }

  page(registry: string, state: EntryState | undefined, offset: number, limit: number): EntryPage {
    const matches = "registry = ?1 AND state = coalesce(?2, state)";
    const query = `SELECT name, state, slug, reason, seen_at, listed_at FROM entries LEFT JOIN servers USING (registry, name)
                   WHERE ${matches} ORDER BY name LIMIT ?3 OFFSET ?4`;
    type Row = Omit<EntryPage["entries"][number], "reason"> & { reason: string | null };
    const rows = this.db.all<Row>(query, registry, state ?? null, limit, offset);
    return {
      entries: rows.map((row) => ({ ...row, reason: JSON.parse(row.reason ?? "null") })),
      total: this.db.value<number>(`SELECT count(*) FROM entries WHERE ${matches}`, registry, state ?? null) ?? 0,
    };
  }

  /** Notes that a sync has seen the entry. With `queue` its server is to be listed, unless the owner has removed it. */
  put(registry: string, entry: Entry, run: number, queue: boolean): void {
    const host = entry.not_listed ? "" : (URL.parse(entry.url ?? "")?.host ?? "");
    this.db.run(
      `INSERT INTO entries (registry, name, host, run, seen_at, entry, state) VALUES (?1, ?2, ?3, ?4, ?5, ?6, 'queued')
       ON CONFLICT DO UPDATE SET host = ?3, run = ?4, seen_at = ?5, entry = ?6,
         state = iif(?7 AND state != 'excluded', 'queued', state)`,
      ...[registry, entry.name, host, run, Date.now(), JSON.stringify(entry), Number(queue)],
    );
  }

  queueDue(registry: string, now: number): void {
    const query = "UPDATE entries SET state = 'queued' WHERE registry = ? AND state != 'excluded' AND due_at <= ?";
    this.db.run(query, registry, now);
  }

  /** Takes from every host in turn, so that a host with many entries does not keep the others waiting. */
  queued(registry: string, limit: number): QueuedEntry[] {
    const query = `SELECT name, host, attempts FROM entries WHERE registry = ? AND state = 'queued'
                   ORDER BY attempts DESC, host != '', row_number() OVER (PARTITION BY host) LIMIT ?`;
    return this.db.all(query, registry, limit);
  }

  setAttempts(registry: string, name: string, attempts: number): void {
    this.db.update("entries", { registry, name }, { attempts });
  }

  /** `due_at` is when a sync should try again though the entry has not changed. */
  finish(registry: string, name: string, reason: Reason | null, due_at: number | null): void {
    const outcome = reason
      ? { state: "not_listed", reason: JSON.stringify(reason) }
      : { state: "listed", reason: null, listed_at: Date.now() };
    this.db.update("entries", { registry, name }, { ...outcome, attempts: 0, due_at });
  }

  exclude(registry: string, name: string): void {
    this.db.update("entries", { registry, name }, { state: "excluded", attempts: 0, reason: null, listed_at: null });
  }

  restore(registry: string): void {
    this.db.update("entries", { registry, state: "excluded" }, { state: "queued" });
  }

  /** The names that this sync has not seen. */
  unseen(registry: string, run: number, limit: number): string[] {
    return this.db.column("SELECT name FROM entries WHERE registry = ? AND run < ? LIMIT ?", registry, run, limit);
  }

  remove(registry: string, name: string): void {
    this.db.run("DELETE FROM entries WHERE registry = ? AND name = ?", registry, name);
  }
}
