import { backoffMs } from "../../../async/timing.ts";
import { HOUR_MS } from "../../../text/durations.ts";
import { plural, quote } from "../../../text/strings.ts";
import type { Database } from "../../database.ts";
import type { Env } from "../../env.ts";
import { guardOf } from "../../guard.ts";
import type { CatalogContents } from "../contents.ts";
import type { RegistryEntries } from "./entries.ts";
import { guardForEntries } from "./limits.ts";
import { QueueRunner } from "./queue-runner.ts";
import { type Reading, readEntry } from "./read-entry.ts";
import { type PageEnd, RegistryFailure, readPage } from "./read-page.ts";
import type { CatalogRegistry, Registries, SyncRun } from "./registries.ts";
import { MAX_ENTRY_LENGTH } from "./split-page.ts";

const MAX_ENTRIES = 100_000;
const MAX_PAGES = 10_000;
const PAGE_GAP_MS = 250;
const RETRY = { attempts: 5, first: 1000, longest: HOUR_MS };
/** A change can show in a registry's list a little after the time that it bears. */
const OVERLAP_MS = 300_000;
const PRUNED_A_STEP = { entries: 500, tools: 5000 };
const MAX_SKIP_NOTES = 10;

/** Takes a registry's sync forward, by one step for each alarm. Every step can be repeated after a crash. */
export class Sync {
  private readonly queue: QueueRunner;

  constructor(
    private readonly env: Env,
    private readonly db: Database,
    private readonly contents: CatalogContents,
    private readonly registries: Registries,
    private readonly entries: RegistryEntries,
  ) {
    this.queue = new QueueRunner(db, contents, entries);
  }

  async step(name: string): Promise<void> {
    const registry = this.registries.find(name);
    if (!registry) return;
    const { run, origin } = registry;
    // The last run has finished, so this step is the scheduled start of the next.
    if (run.finished_at !== null) return this.registries.start(registry, { full: false, restore: false, origin });
    if (run.phase === "reading") await this.read(registry);
    else if (run.phase === "pruning") this.db.transaction(() => this.prune(registry));
    else await this.list(registry);
    this.save(registry);
  }

  private async read(registry: CatalogRegistry): Promise<void> {
    const { url, origin, run } = registry;
    const query = { cursor: run.paging.cursor, since: run.full ? undefined : registry.since };
    const before = structuredClone(run);
    let room = MAX_ENTRIES - Object.values(this.entries.counts(registry.name)).reduce((sum, count) => sum + count);
    try {
      const end = await readPage(url, query, guardOf(this.env, origin), (text) => {
        run.counts.read++;
        const reading = text.length > MAX_ENTRY_LENGTH ? "is larger than the limit of 256 KiB" : readEntry(text);
        if (typeof reading === "string") return skip(run, text, reading);
        const isNew = !reading.isDeleted && !this.entries.find(registry.name, reading.entry.name);
        if (isNew && room-- <= 0) return skip(run, text, `is past the limit of ${plural(MAX_ENTRIES, "server")}`);
        this.db.transaction(() => this.take(registry, reading));
      });
      this.turnPage(registry, end);
    } catch (error) {
      if (!(error instanceof RegistryFailure)) throw error;
      // The page will be read again. What it has changed stays changed.
      const { read, skipped } = before.counts;
      Object.assign(run, { skipped: before.skipped, counts: { ...run.counts, read, skipped } });
      noteFailure(run, error);
    }
  }

  private take({ name: registry, run }: CatalogRegistry, { entry, isDeleted, isLatest, updatedAt }: Reading): void {
    run.paging.newest = Math.max(run.paging.newest, updatedAt);
    const stored = this.entries.find(registry, entry.name);
    const known = stored?.entry;
    const isKnownVersion = known?.version === entry.version;
    if (isDeleted) {
      if (stored && (isLatest || isKnownVersion)) this.drop(registry, entry.name, run, stored.state === "excluded");
      return;
    }
    if (!(isLatest ?? (isKnownVersion || entry.published_at >= (known?.published_at ?? 0)))) return;
    const isChanged = JSON.stringify(known) !== JSON.stringify(entry);
    if (isChanged) run.counts.changed++;
    this.entries.put(registry, entry, run.id, isChanged || run.full);
  }

  private turnPage(registry: CatalogRegistry, { nextCursor, time }: PageEnd): void {
    const { run } = registry;
    const { paging } = run;
    if (nextCursor !== undefined && (nextCursor === paging.landmark || paging.pages >= MAX_PAGES))
      throw new RegistryFailure(`pages its servers without end, after ${plural(paging.pages + 1, "page")}`);
    paging.began ??= time;
    paging.cursor = nextCursor;
    if (Number.isInteger(Math.log2(++paging.pages))) paging.landmark = nextCursor;
    Object.assign(run, { error: null, failures: 0, resume_at: Date.now() + PAGE_GAP_MS });
    if (nextCursor !== undefined) return;

    // Never later than the first page, since an entry may have changed behind the cursor.
    registry.since = Math.min(Math.max(paging.newest, paging.began - OVERLAP_MS), paging.began);
    // A list with no usable entry is more likely a fault of the registry than the end of all its servers.
    run.phase = run.full && run.counts.read > run.counts.skipped ? "pruning" : "listing";
    this.entries.queueDue(registry.name, Date.now());
  }

  private prune({ name: registry, run }: CatalogRegistry): void {
    const names = this.entries.unseen(registry, run.id, PRUNED_A_STEP.entries);
    let tools = 0;
    for (const name of names) if (tools < PRUNED_A_STEP.tools) tools += this.drop(registry, name, run);
    run.resume_at = Date.now();
    if (names.length > 0) return;
    if (run.status === "removing") this.registries.remove(registry);
    run.phase = "listing";
  }

  /** Returns how many tools went. `isExcluded` keeps the entry, so that a new version does not bring it back. */
  private drop(registry: string, name: string, run: SyncRun, isExcluded = false): number {
    const server = this.contents.servers.named(name, registry);
    if (!isExcluded) this.entries.remove(registry, name);
    if (!server) return 0;
    this.contents.remove(server);
    run.counts.removed++;
    return server.summary?.tools ?? 0;
  }

  private async list({ name, url, origin, run }: CatalogRegistry): Promise<void> {
    const isWanted = (): boolean => {
      const now = this.registries.find(name)?.run;
      return now?.id === run.id && now.status === "running";
    };
    const guard = guardForEntries(guardOf(this.env, origin), url);
    const next = await this.queue.run({ registry: name, guard, isWanted });
    if (next !== undefined) run.resume_at = next;
    else if (run.error === null) Object.assign(run, { status: "done", finished_at: Date.now() });
    else Object.assign(run, { status: "failed", phase: "reading", finished_at: Date.now() });
  }

  /** What the owner did during the step stands: a stop, a schedule, a full sync or a removal. */
  private save({ name, since, run }: CatalogRegistry): void {
    const stored = this.registries.find(name);
    if (stored?.run.id !== run.id) return;
    const { status, finished_at } = stored.run.status === "stopped" ? stored.run : run;
    this.registries.put({ ...stored, since, run: { ...run, status, finished_at } });
  }
}

function skip(run: SyncRun, text: string, fault: string): void {
  run.counts.skipped++;
  const name = /"name"\s*:\s*"([^"]{1,200})/.exec(text)?.[1];
  const note = `Entry ${run.counts.read}${name ? ` (${quote(name)})` : ""} ${fault}.`;
  if (run.skipped.length < MAX_SKIP_NOTES) run.skipped.push(note);
}

/** Once the registry is given up on, the entries that it did send are still listed. */
function noteFailure(run: SyncRun, { message, isTemporary, retryAfterMs }: RegistryFailure): void {
  run.error = `The registry ${message}.`;
  if (isTemporary && ++run.failures < RETRY.attempts) {
    run.resume_at = Date.now() + Math.min(Math.max(backoffMs(run.failures - 1, RETRY), retryAfterMs), RETRY.longest);
    return;
  }
  run.phase = "listing";
  run.resume_at = Date.now() + Math.min(retryAfterMs, RETRY.longest);
  // The cursor itself may be what is refused, so the next sync starts from the first page.
  if (!isTemporary) run.paging = { pages: 0, newest: 0 };
}
