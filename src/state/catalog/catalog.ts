import { DurableObject } from "cloudflare:workers";
import { quote } from "../../text/strings.ts";
import { Alarm, earliest } from "../alarm.ts";
import type { AuditContext } from "../audit.ts";
import { Database } from "../database.ts";
import { type Env, type Remote, stub } from "../env.ts";
import { registryOf } from "../registry.ts";
import { attempt, found, type Result } from "../rejection.ts";
import { CatalogContents } from "./contents.ts";
import type { ToolHistory } from "./history.ts";
import { MIGRATIONS } from "./migrations.ts";
import type { SearchFilters } from "./search.ts";
import { type CatalogServer, IMPORTED, type ServerKey, type ServerPage } from "./servers.ts";
import { plainServerSlug } from "./slugs.ts";
import type { Submission, SubmittedTool } from "./submission.ts";
import { type EntryPage, type EntryState, type EntryTimes, RegistryEntries } from "./sync/entries.ts";
import { type CatalogRegistry, Registries, type RegistryStatus, type SyncOptions } from "./sync/registries.ts";
import type { Sync } from "./sync/sync.ts";
import type { CatalogListedTool, CatalogTool, Changes } from "./tools.ts";
import { pendingOf, Uploads } from "./uploads.ts";
import { withoutPossessives } from "./words.ts";

const MAX_MATCHING_SERVERS = 6;
const MAX_NAMESAKES = 200;

export interface Search extends Omit<SearchFilters, "server"> {
  q: string;
  /** Its slug or its name. */
  server?: string | undefined;
  offset: number;
  limit: number;
}

export interface ServerDetail {
  server: CatalogServer;
  tools: CatalogListedTool[];
  history: ToolHistory;
  /** Only for a registry's entry. */
  seen: EntryTimes | undefined;
}

/**
 * The public catalog. Everything in it is visible to anyone. No tool call waits for it.
 *
 * Its changes belong in the gateway's audit trail, which is in another object. Each is checked, then recorded, then
 * made, so a crash can leave an entry without its change, but no change without its entry.
 */
export class Catalog extends DurableObject<Env> {
  private readonly db = new Database(this.ctx.storage, MIGRATIONS);
  private readonly chores = new Alarm(this.ctx.storage);
  private readonly contents = new CatalogContents(this.db);
  private readonly servers = this.contents.servers;
  private readonly tools = this.contents.tools;
  private readonly uploads = new Uploads(this.db);
  private readonly entries = new RegistryEntries(this.db);
  private readonly registries = new Registries(this.db, this.entries);
  private sync: Sync | undefined;

  /** Stores part of a large import. Without `act` nothing is audited here, because the final `put` is audited. */
  upload(tools: SubmittedTool[], act?: AuditContext): Promise<Result<{ id: string; expires_at: number }>> {
    return attempt(async () => {
      tools.forEach(pendingOf);
      if (act) await registryOf(this.env).record(act, "catalogue", { tools: tools.length });
      const upload = this.db.transaction(() => this.uploads.add(tools, Date.now()));
      this.setAlarm();
      return upload;
    });
  }

  /** Adds a server or replaces its tools, all or nothing. `details` go to the audit trail. */
  put(
    act: AuditContext,
    submission: Submission,
    details: object = {},
  ): Promise<Result<{ server: CatalogServer; changes: Changes }>> {
    const { name, source, credits, uploads, connectUrl, instructionFindings } = submission;
    return attempt(async () => {
      const count = this.uploads.gather(submission, Date.now()).length;
      await registryOf(this.env).record(act, name, { ...details, tools: count });
      return this.db.transaction(() => {
        const key = this.servers.keyOf(name);
        const facts = { source, credits, connect_url: connectUrl };
        const changes = this.contents.put(key, facts, this.uploads.gather(submission, Date.now()), instructionFindings);
        this.uploads.remove(uploads);
        return { server: this.serverAt(key.slug), changes };
      });
    });
  }

  /** A registry's entry stays out of later syncs. */
  remove(act: AuditContext, slugOrName: string): Promise<Result<void>> {
    return attempt(async () => {
      const { name, registry, slug, summary } = this.serverCalled(slugOrName);
      await registryOf(this.env).record(act, name, { tools: summary?.tools ?? 0 });
      this.db.transaction(() => {
        this.contents.remove(this.serverAt(slug));
        if (registry !== IMPORTED) this.entries.exclude(registry, name);
      });
    });
  }

  list(offset: number, limit: number): ServerPage {
    return this.servers.page(offset, limit);
  }

  names(limit: number): ServerKey[] {
    return this.servers.keys(limit);
  }

  server(slug: string): Promise<Result<ServerDetail>> {
    return attempt(() => {
      const server = this.serverAt(slug);
      const { id, registry, name } = server;
      const seen = this.entries.timesOf(registry, name);
      return { server, tools: this.tools.of(id), history: this.contents.history.of(id), seen };
    });
  }

  /** The slug of the server that has this slug or this name. */
  slugOf(slugOrName: string): Promise<Result<string>> {
    return attempt(() => this.serverKnownAs(slugOrName).slug);
  }

  /** The tools that have exactly this name, the owner's first. */
  toolsNamed(name: string, server?: string): Promise<Result<{ server: CatalogServer; tool: CatalogListedTool }[]>> {
    return attempt(() => {
      const only = server === undefined ? undefined : this.serverKnownAs(server).id;
      return this.tools
        .withIds(this.contents.index.find(name, { server: only }, MAX_NAMESAKES).ids)
        .filter(({ tool }) => tool.name === name)
        .map(({ server: id, tool }) => ({ server: this.serverAt(this.servers.key(id).slug), tool }))
        .sort((a, b) => a.server.registry.localeCompare(b.server.registry));
    });
  }

  tool(serverSlug: string, slug: string): Promise<Result<{ server: CatalogServer; tool: CatalogTool }>> {
    return attempt(() => {
      const server = this.serverAt(serverSlug);
      return { server, tool: found(this.tools.find(server.id, slug), `tool ${quote(slug)} in ${quote(server.name)}`) };
    });
  }

  /** The slugs of a server, and of one of its tools, for an address that has their real names. */
  slugsOf(server: string, tool?: string): string[] | undefined {
    const { servers, tools } = this;
    const key = servers.at(server) ?? servers.named(server) ?? servers.at(plainServerSlug(server));
    if (!key || tool === undefined) return key && [key.slug];
    const slug = tools.slugOf(key.id, tool);
    return slug === undefined ? undefined : [key.slug, slug];
  }

  /** Finds tools. The first page also has the servers whose name contains the search text. */
  search({ q, server, offset, limit, ...filters }: Search) {
    return attempt(() => {
      const text = withoutPossessives(q);
      const only = server === undefined ? undefined : this.serverKnownAs(server).id;
      const { ids, total } = this.contents.index.find(text, { ...filters, server: only }, offset + limit);
      const tools = this.tools
        .withIds(ids.slice(offset))
        .map(({ server: id, tool }) => ({ server: this.servers.key(id), tool }));
      const isOpening = offset === 0 && only === undefined;
      return { tools, total, servers: isOpening ? this.servers.like(text, MAX_MATCHING_SERVERS) : [] };
    });
  }

  listRegistries(): RegistryStatus[] {
    return this.registries.all().map((registry) => this.registries.statusOf(registry));
  }

  listEntries(
    registry: string,
    state: EntryState | undefined,
    offset: number,
    limit: number,
  ): Promise<Result<EntryPage>> {
    return attempt(() => this.entries.page(this.registries.get(registry).name, state, offset, limit));
  }

  /** `registry` is a name or a URL. A new URL is added. An unfinished sync goes on from where it was. */
  startSync(act: AuditContext, registry: string, options: SyncOptions): Promise<Result<RegistryStatus>> {
    const { full, restore } = options;
    const read = (): CatalogRegistry => this.registries.getOrNew(registry);
    return this.changeRegistry(act, read, { full, restore }, (it) => this.registries.start(it, options));
  }

  stopSync(act: AuditContext, registry: string): Promise<Result<RegistryStatus>> {
    return this.changeRegistry(
      act,
      () => this.registries.get(registry),
      {},
      (it) => this.registries.stop(it),
    );
  }

  scheduleSync(act: AuditContext, registry: string, every_hours: number | null): Promise<Result<RegistryStatus>> {
    const read = (): CatalogRegistry => this.registries.get(registry);
    return this.changeRegistry(act, read, { every_hours }, (it) => this.registries.put({ ...it, every_hours }));
  }

  /** Its servers are removed in the background, and then the registry itself. */
  removeRegistry(act: AuditContext, registry: string): Promise<Result<RegistryStatus>> {
    return this.changeRegistry(
      act,
      () => this.registries.get(registry),
      {},
      (it) => this.registries.retire(it),
    );
  }

  override alarm(): Promise<void> {
    return this.chores.run(async () => {
      this.uploads.removeExpired(Date.now());
      const due = this.registries.due(Date.now());
      if (due) {
        // Loaded on first use, so that an isolate that serves only agents never pays for it.
        const { Sync } = await import("./sync/sync.ts");
        this.sync ??= new Sync(this.env, this.db, this.contents, this.registries, this.entries);
        await this.sync.step(due.name);
      }
      return this.nextChore();
    });
  }

  private changeRegistry(
    act: AuditContext,
    read: () => CatalogRegistry,
    details: object,
    change: (registry: CatalogRegistry) => void,
  ): Promise<Result<RegistryStatus>> {
    return attempt(async () => {
      await registryOf(this.env).record(act, read().name, details);
      // It is read again, since a sync may have moved on meanwhile.
      const registry = read();
      this.db.transaction(() => change(registry));
      this.setAlarm();
      return this.registries.statusOf(found(this.registries.find(registry.name), "such registry"));
    });
  }

  /** It considers every chore, because a new instance does not know what the stored alarm was set for. */
  private setAlarm(): void {
    const next = this.nextChore();
    if (next !== undefined) this.chores.within(Math.max(next - Date.now(), 0));
  }

  private nextChore(): number | undefined {
    return earliest(this.uploads.nextExpiry(), this.registries.nextDue());
  }

  private serverAt(slug: string): CatalogServer {
    return found(this.servers.at(slug), `server ${quote(slug)} in the catalogue`);
  }

  /** One server's name may be another's slug. The name wins, as it does in an import. */
  private serverCalled(slugOrName: string): CatalogServer {
    return this.servers.called(slugOrName) ?? this.serverAt(slugOrName);
  }

  private serverKnownAs(slugOrName: string): CatalogServer {
    return this.servers.at(slugOrName) ?? this.serverCalled(slugOrName);
  }
}

export const catalogOf = (env: Env): Remote<Catalog> => stub(env.CATALOG, "catalog");
