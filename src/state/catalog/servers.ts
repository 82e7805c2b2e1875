import type { Category } from "../../policy/category.ts";
import type { ServerSummary } from "../../risk/summary.ts";
import { quote } from "../../text/strings.ts";
import type { Database } from "../database.ts";
import { found, Rejection } from "../rejection.ts";
import { entrySlug, freeSlug, plainServerSlug } from "./slugs.ts";
import type { CatalogSource, Credit } from "./submission.ts";
import type { RegistrySource } from "./sync/source.ts";

/** The `registry` of a server that the owner imported or published. */
export const IMPORTED = "";

export interface Profile {
  source: CatalogSource | RegistrySource;
  credits: Credit[];
  connect_url?: string | undefined;
  /** Null if its tools are not known, so that it has no grade. */
  summary: ServerSummary | null;
}

export interface ServerKey {
  id: number;
  name: string;
  registry: string;
  slug: string;
}

export interface CatalogServer extends ServerKey, Profile {
  /** When an import or a sync last changed anything. */
  updated_at: number;
}

export type ServerPage = ReturnType<CatalogServers["page"]>;

type CatalogServerRow = ServerKey & { updated_at: number; profile: string };

/** The `servers` table. */
export class CatalogServers {
  constructor(private readonly db: Database) {}

  /** Lists the owner's servers first, then by size. The totals cover the whole catalog, not only this page. */
  page(offset: number, limit: number) {
    const counts = this.db.all<{ key: Category; tools: number }>(
      `SELECT key, sum(value) AS tools FROM servers, json_each(profile, '$.summary.counts')
       WHERE tool_count > 0 GROUP BY key`,
    );
    return {
      servers: this.select("ORDER BY registry != '', tool_count DESC, slug LIMIT ? OFFSET ?", limit, offset),
      totals: {
        servers: this.db.value<number>("SELECT count(*) FROM servers") ?? 0,
        tools: counts.reduce((sum, { tools }) => sum + tools, 0),
        counts: Object.fromEntries(counts.map(({ key, tools }) => [key, tools])),
      },
    };
  }

  keys(limit: number): ServerKey[] {
    return this.db.all(
      "SELECT id, name, registry, slug FROM servers WHERE tool_count > 0 ORDER BY slug LIMIT ?",
      limit,
    );
  }

  key(id: number): ServerKey {
    return found(this.db.one("SELECT id, name, registry, slug FROM servers WHERE id = ?", id), "such server");
  }

  at(slug: string): CatalogServer | undefined {
    return this.select("WHERE slug = ?", slug)[0];
  }

  named(name: string, registry = IMPORTED): CatalogServer | undefined {
    return this.select("WHERE name = ? AND registry = ?", name, registry)[0];
  }

  /** The owner's server of this name, or else the entry of the only registry that has it. */
  called(name: string): CatalogServer | undefined {
    const [first, ...others] = this.select("WHERE name = ? ORDER BY registry", name);
    if (!first || first.registry === IMPORTED || others.length === 0) return first;
    const choices = [first, ...others].map(({ slug, registry }) => `${slug} (${registry})`).join(", ");
    throw new Rejection("conflict", `Several registries have ${quote(name)}. Give the slug of one: ${choices}.`);
  }

  /** Finds the servers whose slug contains the slug of `text`, the owner's and the shortest first. */
  like(text: string, limit: number): CatalogServer[] {
    const slug = plainServerSlug(text);
    const query = `WHERE id IN (SELECT id FROM servers WHERE instr(substr(slug, 1, instr(slug || '~', '~') - 1), ?))
                   ORDER BY registry != '', length(slug), slug LIMIT ?`;
    return slug ? this.select(query, slug, limit) : [];
  }

  /** Returns a server's key, or chooses one for a new server. Nothing is stored until `put` is called. */
  keyOf(name: string, registry = IMPORTED): ServerKey {
    const isTaken = (slug: string): boolean => this.at(slug) !== undefined;
    const { id, slug } = this.named(name, registry) ?? {
      id: (this.db.value<number>("SELECT max(id) FROM servers") ?? 0) + 1,
      slug:
        registry === IMPORTED ? freeSlug(name, plainServerSlug(name), "server", isTaken) : entrySlug(registry, name),
    };
    return { id, name, registry, slug };
  }

  /** Writes nothing if nothing has changed. */
  put(key: ServerKey, profile: Profile, hasNewTools: boolean, now: number): void {
    const text = JSON.stringify(profile);
    if (hasNewTools || text !== this.db.value("SELECT profile FROM servers WHERE id = ?", key.id))
      this.db.put("servers", { ...key, updated_at: now, tool_count: profile.summary?.tools ?? 0, profile: text });
  }

  remove(id: number): void {
    this.db.run("DELETE FROM servers WHERE id = ?", id);
  }

  private select(clause: string, ...bindings: (string | number)[]): CatalogServer[] {
    return this.db
      .all<CatalogServerRow>(`SELECT id, name, registry, slug, updated_at, profile FROM servers ${clause}`, ...bindings)
      .map(({ profile, ...row }) => ({ ...row, ...JSON.parse(profile) }));
  }
}
