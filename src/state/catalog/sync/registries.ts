import { HOUR_MS } from "../../../text/durations.ts";
import { quote } from "../../../text/strings.ts";
import { earliest } from "../../alarm.ts";
import type { Database } from "../../database.ts";
import { found, Rejection } from "../../rejection.ts";
import type { EntryState, RegistryEntries } from "./entries.ts";

const MAX_REGISTRIES = 10;

/** One sync. It is stored after every step, so that it goes on after a crash. */
export interface SyncRun {
  id: number;
  status: "running" | "done" | "stopped" | "failed" | "removing";
  /** It reads the registry's pages, drops what a full reading did not see, and lists each queued server's tools. */
  phase: "reading" | "pruning" | "listing";
  full: boolean;
  started_at: number;
  finished_at: number | null;
  /** The next step waits until then. */
  resume_at: number;
  counts: Record<"read" | "changed" | "removed" | "skipped", number>;
  /** Why the first few entries were skipped. */
  skipped: string[];
  /** Why the registry could not be read. While it is running, it will try again. */
  error: string | null;
  failures: number;
  paging: Paging;
}

export interface Paging {
  pages: number;
  cursor?: string | undefined;
  /** An earlier cursor, by which a loop is noticed. */
  landmark?: string | undefined;
  /** The time of the first page. */
  began?: number;
  /** The latest `updatedAt` so far. */
  newest: number;
}

export interface CatalogRegistry {
  /** Its host, which pages show. */
  name: string;
  /** Without `/v0.1/servers`. */
  url: string;
  /** The gateway's own, which no entry may point to. */
  origin: string;
  every_hours: number | null;
  /** The next sync asks for changes since then. */
  since?: number | undefined;
  run: SyncRun;
}

export interface SyncOptions {
  /** Read every entry and list every server, changed or not. */
  full: boolean;
  /** Bring back the servers that the owner removed. */
  restore: boolean;
  origin: string;
}

export interface RegistryStatus extends CatalogRegistry {
  entries: Record<EntryState, number>;
  next_at: number | undefined;
}

/** The `registries` table. */
export class Registries {
  constructor(
    private readonly db: Database,
    private readonly entries: RegistryEntries,
  ) {}

  all(): CatalogRegistry[] {
    return this.db.column<string>("SELECT record FROM registries ORDER BY name").map((record) => JSON.parse(record));
  }

  find(nameOrUrl: string): CatalogRegistry | undefined {
    return this.all().find(({ name, url }) => name === nameOrUrl || url === nameOrUrl);
  }

  /** For a change, which a registry that is being removed refuses. */
  get(nameOrUrl: string): CatalogRegistry {
    const registry = found(this.find(nameOrUrl), `registry ${quote(nameOrUrl)} in the catalogue`);
    if (registry.run.status !== "removing") return registry;
    throw new Rejection(
      "conflict",
      `The registry ${quote(registry.name)} is being removed. Try again once it is gone.`,
    );
  }

  /** A new one is not stored yet. */
  getOrNew(nameOrUrl: string): CatalogRegistry {
    if (this.find(nameOrUrl) || !/^https?:\/\//.test(nameOrUrl)) return this.get(nameOrUrl);
    if (this.all().length >= MAX_REGISTRIES)
      throw new Rejection("limit_reached", `The catalogue reads at most ${MAX_REGISTRIES} registries.`);
    const { host } = new URL(nameOrUrl);
    let name = host;
    for (let count = 2; this.find(name); count++) name = `${host}+${count}`;
    return { name, url: nameOrUrl, origin: "", every_hours: null, run: newRun(1, false) };
  }

  statusOf(registry: CatalogRegistry): RegistryStatus {
    return { ...registry, entries: this.entries.counts(registry.name), next_at: dueAt(registry) };
  }

  nextDue(): number | undefined {
    return earliest(...this.all().map(dueAt));
  }

  /** The registry that has waited longest for a step. */
  due(now: number): CatalogRegistry | undefined {
    const time = this.nextDue() ?? Infinity;
    return time <= now ? this.all().find((registry) => dueAt(registry) === time) : undefined;
  }

  put(registry: CatalogRegistry): void {
    this.db.put("registries", { name: registry.name, record: JSON.stringify(registry) });
  }

  /** An unfinished sync goes on, unless a full one is asked for in place of a partial one. */
  start(registry: CatalogRegistry, { full, restore, origin }: SyncOptions): void {
    const { run } = registry;
    const isNew = run.status === "done" || (full && !run.full);
    const next = isNew ? newRun(run.id + 1, full) : run;
    // The wait that the registry asked for still holds.
    const resume_at = Math.max(run.resume_at, Date.now());
    const retried = next.status === "failed" && { error: null, failures: 0 };
    this.put({ ...registry, origin, run: { ...next, ...retried, status: "running", finished_at: null, resume_at } });
    if (restore) this.entries.restore(registry.name);
  }

  stop(registry: CatalogRegistry): void {
    if (registry.run.status === "running")
      this.put({ ...registry, run: { ...registry.run, status: "stopped", finished_at: Date.now() } });
  }

  /** A run that has seen no entry, and so prunes them all. */
  retire(registry: CatalogRegistry): void {
    const run: SyncRun = { ...newRun(registry.run.id + 1, true), status: "removing", phase: "pruning" };
    this.put({ ...registry, every_hours: null, run });
  }

  remove(name: string): void {
    this.db.run("DELETE FROM registries WHERE name = ?", name);
  }
}

function newRun(id: number, full: boolean): SyncRun {
  const now = Date.now();
  return {
    ...{ id, status: "running", phase: "reading", full, started_at: now, finished_at: null, resume_at: now },
    counts: { read: 0, changed: 0, removed: 0, skipped: 0 },
    ...{ skipped: [], error: null, failures: 0, paging: { pages: 0, newest: 0 } },
  };
}

function dueAt({ run, every_hours }: CatalogRegistry): number | undefined {
  if (run.finished_at === null) return run.resume_at;
  return every_hours === null ? undefined : run.finished_at + every_hours * HOUR_MS;
}
