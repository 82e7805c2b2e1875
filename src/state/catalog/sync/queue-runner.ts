import pLimit from "p-limit";
import { pause } from "../../../async/timing.ts";
import { JsonError } from "../../../json/parse.ts";
import { withReservation } from "../../../memory/reservation.ts";
import type { Guard } from "../../../security/outbound.ts";
import { DAY_MS, HOUR_MS } from "../../../text/durations.ts";
import type { Database } from "../../database.ts";
import type { CatalogContents } from "../contents.ts";
import type { QueuedEntry, RegistryEntries } from "./entries.ts";
import { refusalOf, SYNC_MEMORY } from "./limits.ts";
import { type Listing, reasonFor, ToolLister } from "./list-tools.ts";
import type { Entry, Reason, RegistrySource } from "./source.ts";

/** A listing may wait on two connections at once, and an invocation has six. */
const PARALLEL_LISTINGS = 3;
/**
 * A step starts no listing past these. An invocation has 30 s of CPU and 10,000 subrequests. Three listings that are
 * under way add at most 363 requests, and redirects make at most six subrequests of each.
 */
const STEP = { entries: 300, ms: 15_000, requests: 1000 };
const HOST_GAP_MS = 100;
/** After HTTP 429 a host is left alone. After several in a row, its other entries wait for a later sync. */
const REST = { leastMs: 5000, mostMs: 60_000, refusals: 3, thenMs: HOUR_MS };
const MAX_ATTEMPTS = 3;
const MAX_STORED_BYTES = 5e9;
/** A server can change its tools, or recover, without a new entry. */
const RETRY_MS = { listed: 7 * DAY_MS, failed: DAY_MS };

export interface ListingStep {
  registry: string;
  guard: Guard;
  /** False once the owner has stopped or replaced the sync. */
  isWanted(): boolean;
}

/** Lists the tools of queued entries, and writes their pages. */
export class QueueRunner {
  private readonly resting = new Map<string, { until: number; refusals: number }>();

  constructor(
    private readonly db: Database,
    private readonly contents: CatalogContents,
    private readonly entries: RegistryEntries,
  ) {}

  /** Works through part of the queue. Returns when to go on, or undefined if the queue is empty. */
  async run(step: ListingStep): Promise<number | undefined> {
    const queued = this.entries.queued(step.registry, STEP.entries);
    if (queued.length === 0) return undefined;
    // A listing that was cut short runs alone, so that one which crashes the object takes no other with it again.
    const batch = queued[0]?.attempts ? queued.slice(0, 1) : queued;
    const limit = pLimit(PARALLEL_LISTINGS);
    const endsAt = Date.now() + STEP.ms;
    let requests = 0;
    const takeTurn = async (row: QueuedEntry): Promise<boolean> => {
      if (Date.now() > endsAt || requests > STEP.requests || !step.isWanted()) return false;
      const sent = await this.visit(step, row);
      requests += sent;
      return true;
    };

    const byHost = Map.groupBy(batch, ({ host }) => host);
    const hosts = Array.from(byHost, async ([host, rows]) => {
      for (const row of rows) {
        if (this.waitsUntil(host) > Date.now() || !(await limit(takeTurn, row))) return;
        if (host) await pause(HOST_GAP_MS);
      }
    });
    // No listing may outlive the step, even if another has failed.
    await Promise.allSettled(hosts);
    await Promise.all(hosts);
    return Math.min(...Array.from(byHost.keys(), (host) => this.waitsUntil(host)));
  }

  private waitsUntil(host: string): number {
    const rest = this.resting.get(host);
    return Math.max(rest && rest.refusals < REST.refusals ? rest.until : 0, Date.now());
  }

  /** Returns how many requests it sent. */
  private async visit({ registry, guard, isWanted }: ListingStep, row: QueuedEntry): Promise<number> {
    const stored = this.entries.find(registry, row.name);
    if (stored?.state !== "queued") return 0;
    const { url } = stored.entry;
    const refusal = url === undefined ? undefined : refusalOf(url, guard);
    const entry = refusal ? { ...stored.entry, url: undefined } : stored.entry;
    const reason = refusal ? ({ code: "address_refused", detail: refusal } as const) : this.reasonToSkip(entry, row);
    if (reason || url === undefined) {
      this.write(registry, entry, reason ?? { code: "no_address" });
      return 0;
    }

    this.entries.setAttempts(registry, row.name, row.attempts + 1);
    const lister = new ToolLister(url, guard);
    await withReservation(SYNC_MEMORY, async (memory) => {
      const listing = await lister.list(memory);
      this.noteAnswer(row.host, "code" in listing && listing.code === "rate_limited", lister.retryAfterMs);
      if (!isWanted()) this.entries.setAttempts(registry, row.name, 0);
      else if (this.entries.find(registry, row.name)?.state === "queued") this.write(registry, entry, listing);
    });
    return lister.requests;
  }

  private reasonToSkip({ not_listed }: Entry, { host, attempts }: QueuedEntry): Reason | undefined {
    if (not_listed) return not_listed;
    if (attempts >= MAX_ATTEMPTS) return { code: "broken", detail: `Listing it was cut short ${attempts} times.` };
    if (this.db.bytes > MAX_STORED_BYTES) return { code: "too_large", detail: "The catalogue has reached 5 GB." };
    return (this.resting.get(host)?.until ?? 0) > Date.now() ? { code: "rate_limited" } : undefined;
  }

  private noteAnswer(host: string, isRefusal: boolean, retryAfterMs: number): void {
    if (!isRefusal) return void this.resting.delete(host);
    const refusals = (this.resting.get(host)?.refusals ?? 0) + 1;
    const ms = refusals < REST.refusals ? Math.min(Math.max(retryAfterMs, REST.leastMs), REST.mostMs) : REST.thenMs;
    this.resting.set(host, { until: Date.now() + ms, refusals });
  }

  private write(registry: string, entry: Entry, listing: Listing): void {
    try {
      this.db.transaction(() => this.store(registry, entry, listing));
    } catch (error) {
      // A definition shows its repeated keys or its depth only when it is rated.
      if (!(error instanceof JsonError)) throw error;
      this.db.transaction(() => this.store(registry, entry, reasonFor(error)));
    }
  }

  private store(registry: string, entry: Entry, listing: Listing): void {
    const { name, url, published_at: _, ...described } = entry;
    const { servers } = this.contents;
    const { tools = [], instructionFindings = 0 } = "code" in listing ? {} : listing;
    const reason: Reason | null = "code" in listing ? listing : tools.length === 0 ? { code: "no_tools" } : null;
    const source: RegistrySource = { kind: "registry", ...described, not_listed: reason };
    const facts = { source, credits: [], connect_url: url };
    const [key, old] = [servers.keyOf(name, registry), servers.named(name, registry)];
    // An outage does not empty a page. But tools from one address say nothing of another.
    if ("code" in listing && old && old.connect_url === url)
      servers.put(key, { ...facts, summary: old.summary }, false, Date.now());
    else this.contents.put(key, facts, tools, instructionFindings);

    const wait = reason && reason.code !== "sign_in" ? RETRY_MS.failed : RETRY_MS.listed;
    this.entries.finish(registry, name, reason, entry.not_listed ? null : Date.now() + wait);
  }
}
