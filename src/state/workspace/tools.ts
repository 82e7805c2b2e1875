import { parseJson } from "../../json/parse.ts";
import type { JsonObject } from "../../json/value.ts";
import type { ToolTraits } from "../../mcp/tool-definition.ts";
import type { Category } from "../../policy/category.ts";
import type { ToolIdentity } from "../../policy/model.ts";
import { type Assessment, assess } from "../../risk/assess.ts";
import { type Neighbours, neighboursOf } from "../../risk/poisoning.ts";
import type { Signal } from "../../risk/signals.ts";
import { MAX_LIST_ITEMS } from "../../upstream/pages.ts";
import type { Database } from "../database.ts";
import { Assessments, columnsOf } from "./assessments.ts";
import type { ListedTool } from "./listed-tools.ts";
import {
  categoryInForce,
  factsInForce,
  isDeclined,
  isRedefinedAsRiskier,
  type Pin,
  type Pinned,
  reviewOf,
} from "./review.ts";
import type { Server } from "./servers.ts";

export interface ToolRow extends Pinned {
  /** The order in which tools were first seen, which is the order agents see. */
  id: number;
  server: string;
  own_name: string;
  /** The name that agents see. Null while another server has it. */
  name: string | null;
  /** A tool that its server dropped keeps its row, and with it its name and its pin. */
  present: 0 | 1;
  /** When its server last stopped listing it. */
  removed_at?: number | null;
  problem: string | null;
  traits: string;
  size: number;
  override_reason: string | null;
}

type OfferedRow = ToolRow & { name: string };

/** What the gateway needs to decide and forward a call, with the tool's `RouteFacts`. The definition is fetched by hash. */
export interface Route extends ToolIdentity, ToolTraits {
  server: string;
  ownName: string;
  hash: string;
  size: number;
}

export interface RouteSelection {
  offset?: number;
  limit?: number;
  /** Names of servers. */
  only?: string[] | undefined;
}

export interface SyncResult {
  isChanged: boolean;
  /** The tools whose definition has just changed, and awaits a review. */
  unreviewed: Omit<ToolRow, "id">[];
  /** The names of the tools that the server has just stopped listing. */
  removed: string[];
}

/** No less than a page of `tools/list`, and well within what one call to an object can carry. */
export const CHARACTERS_PER_REPLY = 4_000_000;
/** The size of a route's keys, hash and category. */
const ROUTE_OVERHEAD_BYTES = 170;
const LOADED_ROUTE_BYTES = 250;
export const OFFERED = "present AND name IS NOT NULL AND problem IS NULL";

/** The `tools` and `definitions` tables. */
export class Tools {
  readonly assessments: Assessments;

  constructor(private readonly db: Database) {
    this.assessments = new Assessments(db);
  }

  of(server: string): ToolRow[] {
    return this.db.all("SELECT * FROM tools WHERE server = ? AND present ORDER BY id", server);
  }

  /** The tools that a server has stopped listing, the latest first. */
  removedFrom(server: string, limit: number): { name: string; removed_at: number }[] {
    const query = `SELECT coalesce(name, own_name) AS name, removed_at FROM tools
      WHERE server = ? AND NOT present AND removed_at IS NOT NULL ORDER BY removed_at DESC, id LIMIT ?`;
    return this.db.all(query, server, limit);
  }

  /** By the name that agents see, or else by the server's own. */
  find(server: string, name: string): ToolRow | undefined {
    const having = (column: string): ToolRow | undefined =>
      this.db.one(`SELECT * FROM tools WHERE server = ? AND ${column} = ? AND present`, server, name);
    return having("name") ?? having("own_name");
  }

  /** How many routes there are, and about how many bytes they take together. */
  weight(): { count: number; bytes: number } {
    const bytes = `total(length(CAST(server || name || own_name || traits || facts AS BLOB)) + ${ROUTE_OVERHEAD_BYTES})`;
    const query = `SELECT count(*) AS count, ${bytes} AS bytes FROM tools WHERE ${OFFERED}`;
    return this.db.one(query) ?? { count: 0, bytes: 0 };
  }

  /** About how much memory the routes take where they are loaded. It is quick, and counts withheld tools too. */
  routeBytes(): number {
    return (this.db.value<number>("SELECT count(*) FROM tools WHERE present") ?? 0) * LOADED_ROUTE_BYTES;
  }

  /** The server that has this name, or had it first. */
  holderOf(name: string): string | undefined {
    return this.db.value<string>("SELECT server FROM tools WHERE name = ?", name);
  }

  definition(hash: string): string | undefined {
    return this.db.value<string>("SELECT text FROM definitions WHERE hash = ?", hash);
  }

  definitions(hashes: string[]): (string | undefined)[] {
    const texts: (string | undefined)[] = [];
    let characters = 0;
    for (const hash of hashes) {
      if (characters > CHARACTERS_PER_REPLY) break;
      texts.push(this.definition(hash));
      characters += texts.at(-1)?.length ?? 0;
    }
    return texts;
  }

  /** The names of the tools that have every word in their name or description. The words are in lower case. */
  search(words: string[]): string[] {
    const query = `SELECT name, text ->> '$.description' AS description FROM tools JOIN definitions USING (hash) WHERE ${OFFERED}`;
    const names: string[] = [];
    for (const { name, description } of this.db.each<{ name: string; description: unknown }>(query)) {
      const text = `${name} ${description ?? ""}`.toLowerCase();
      if (words.every((word) => text.includes(word))) names.push(name);
    }
    return names;
  }

  /** How many tools of each server have a new rating that nobody has accepted. */
  newRatings(): { server: string; count: number }[] {
    return this.db.all(`SELECT server, count(*) AS count FROM tools
      WHERE present AND (has_pending OR (hash = pinned_hash AND category != pinned_category))
        AND (hash IS NOT declined_hash OR (is_accepted AND hash = pinned_hash)) GROUP BY server`);
  }

  /** The latest signals of each tool that has any, by the name that agents see. */
  signals(): Map<string, Signal[]> {
    const signals = "coalesce(pending -> '$.rating.signals', assessment -> '$.rating.signals')";
    const query = `SELECT name, ${signals} AS signals FROM tools JOIN assessments USING (server, hash) WHERE ${OFFERED}`;
    // Tools with the same signals share one list, also in the reply.
    const lists = new Map<string, Signal[]>();
    const byName = new Map<string, Signal[]>();
    for (const row of this.db.each<{ name: string; signals: string }>(query)) {
      const list = lists.get(row.signals) ?? JSON.parse(row.signals);
      lists.set(row.signals, list);
      if (list.length > 0) byName.set(row.name, list);
    }
    return byName;
  }

  /** The names of the tools that have signs of poisoning. */
  suspects(): string[] {
    return this.db.column(`SELECT name FROM tools WHERE has_findings AND ${OFFERED}`);
  }

  /** Rates the listed definitions that are not stored yet, by hash. It writes nothing, and runs before the transaction. */
  assessNew(server: string, listed: ListedTool[]): Map<string, Assessment> {
    const unknown = listed.filter(({ hash }) => !this.assessments.has(server, hash));
    if (unknown.length === 0) return new Map();
    const neighbours = this.neighbours(
      server,
      listed.map(({ ownName }) => ownName),
    );
    return new Map(unknown.map(({ hash, text }) => [hash, assess(parseJson(text) as JsonObject, neighbours)]));
  }

  neighbours(server: string, ownNames = this.of(server).map(({ own_name }) => own_name)): Neighbours {
    const others = this.db.column<string>("SELECT DISTINCT own_name FROM tools WHERE server != ? AND present", server);
    return neighboursOf(ownNames, others);
  }

  /** Brings a server's rows in line with its list, writing only what differs. `assessed` comes from `assessNew`. */
  sync(
    { name: server, prefix, listed_at }: Server,
    listed: ListedTool[],
    assessed: Map<string, Assessment>,
    isNewServer: boolean,
  ): SyncResult {
    // Under a new prefix the old names are given up first, since a new name may be another tool's old one.
    const release = "UPDATE tools SET name = NULL WHERE server = ? AND name != ? || own_name";
    const sync: SyncResult = { isChanged: this.db.run(release, server, prefix), unreviewed: [], removed: [] };
    const known = new Map(
      this.db.all<ToolRow>("SELECT * FROM tools WHERE server = ?", server).map((row) => [row.own_name, row]),
    );

    for (const tool of listed) {
      const { ownName, hash, problem } = tool;
      const old = known.get(ownName);
      known.delete(ownName);
      const name = old?.name ?? (this.holderOf(prefix + ownName) ? null : prefix + ownName);
      const traits = JSON.stringify(tool.traits);
      const isSame = old?.hash === hash && old.name === name && old.problem === problem && old.traits === traits;
      if (isSame && old.present) continue;

      const assessment = assessed.get(hash);
      if (assessment) {
        this.db.run("INSERT OR IGNORE INTO definitions VALUES (?, ?)", hash, tool.text);
        this.assessments.put(server, hash, { assessment, pending: null });
      }
      const columns = columnsOf(assessment ? { assessment, pending: null } : this.assessments.get(server, hash));
      const row = {
        ...(old ?? firstPin(hash, columns.category, isNewServer && !columns.has_findings)),
        ...columns,
        server,
        own_name: ownName,
        name,
        present: 1 as const,
        problem,
        traits,
        size: tool.text.length,
        hash,
      };
      this.db.put("tools", row);
      sync.isChanged = true;
      if (old?.hash !== hash && reviewOf(row) && !isDeclined(row)) sync.unreviewed.push(row);
    }
    for (const { id, name, own_name } of known.values().filter(({ present }) => present)) {
      this.db.update("tools", { id }, { present: 0, removed_at: listed_at });
      sync.removed.push(name ?? own_name);
      sync.isChanged = true;
    }
    if (sync.isChanged) this.dropUnused(server);
    return sync;
  }

  /** Pins a tool's present definition, and with `newRating` its pending rating. Call `dropUnused` afterwards. */
  accept(tool: ToolRow, newRating: boolean): ToolRow {
    const { server, hash } = tool;
    const { pending } = this.assessments.get(server, hash);
    if (newRating && pending) this.assessments.put(server, hash, { assessment: pending, pending: null });
    const columns = columnsOf(this.assessments.get(server, hash));
    const accepted: ToolRow = {
      ...tool,
      ...columns,
      pinned_hash: hash,
      pinned_category: newRating || hash !== tool.pinned_hash ? columns.category : tool.pinned_category,
      is_accepted: 1,
      declined_hash: null,
      // An override ends if a redefinition made the tool riskier. A new rating never ends one.
      ...(isRedefinedAsRiskier(tool) && { override_category: null, override_reason: null }),
    };
    this.db.put("tools", accepted);
    return accepted;
  }

  decline({ id, hash }: ToolRow): void {
    this.db.update("tools", { id }, { declined_hash: hash });
  }

  /** Puts exported pins in place of the present ones. A tool that has none there counts as new. */
  restore(server: string, pins: Pin[]): void {
    this.db.run("UPDATE tools SET is_accepted = 0 WHERE server = ?", server);
    for (const { name, hash, category, accepted, declined, override } of pins) {
      const old = this.db.one<ToolRow>("SELECT * FROM tools WHERE server = ? AND own_name = ?", server, name);
      const absent = { server, own_name: name, present: 0, traits: "{}", size: 0, hash, category, has_findings: 0 };
      const overridden = { override_category: override?.category ?? null, override_reason: override?.reason ?? null };
      const pin = { ...firstPin(hash, category, accepted), declined_hash: declined ?? null };
      this.db.put("tools", { ...(old ?? absent), ...pin, ...overridden });
    }
    this.dropUnused(server);
  }

  override({ id }: ToolRow, category: Category | null, reason: string | null): void {
    this.db.update("tools", { id }, { override_category: category, override_reason: reason });
  }

  removeOf(server: string): void {
    this.db.run("DELETE FROM tools WHERE server = ?", server);
    this.dropUnused(server);
  }

  routes(servers: Server[], { offset = 0, limit = -1, only }: RouteSelection = {}): Route[] {
    const upstreamOf = new Map(servers.map(({ name, upstream_id }) => [name, upstream_id]));
    const unrated = new Set(servers.flatMap(({ name, rules_version }) => (rules_version === 0 ? name : [])));
    // One server registered twice offers each tool under two names, and neither may dodge the other's rules.
    const twins = new Map<string, string[]>();
    const sameTool = ({ server, own_name }: Pick<ToolRow, "server" | "own_name">): string =>
      `${upstreamOf.get(server)} ${own_name}`;
    const twice = servers.filter((one) =>
      servers.some((other) => other !== one && other.upstream_id === one.upstream_id),
    );
    const ofTwins = `SELECT server, own_name, name FROM tools
      WHERE server IN (SELECT value FROM json_each(?)) AND ${OFFERED} ORDER BY id`;
    if (twice.length > 0) {
      for (const row of this.db.each<OfferedRow>(ofTwins, JSON.stringify(twice.map(({ name }) => name))))
        twins.set(sameTool(row), (twins.get(sameTool(row)) ?? []).concat(row.name));
    }
    const serverNames = new Map(servers.map(({ name }) => [name, name]));
    // Row by row, since the rows take three times the memory of their routes.
    const query = `SELECT * FROM tools WHERE ${OFFERED}
      AND (?1 IS NULL OR server IN (SELECT value FROM json_each(?1))) ORDER BY id LIMIT ?2 OFFSET ?3`;
    return Array.from(this.db.each<OfferedRow>(query, only ? JSON.stringify(only) : null, limit, offset), (row) => {
      const names = twins.get(sameTool(row)) ?? [row.name];
      const aliases = [...new Set([row.own_name, ...names].filter((alias) => alias !== row.name))];
      return {
        name: row.name,
        server: serverNames.get(row.server) ?? row.server,
        ownName: row.own_name === row.name ? row.name : row.own_name,
        hash: row.hash,
        size: row.size,
        category: categoryInForce(row),
        unreviewed: reviewOf(row),
        ...JSON.parse(row.traits),
        ...factsInForce(row, unrated.has(row.server)),
        ...(aliases.length > 0 && { aliases, countedAs: names[0] }),
      };
    });
  }

  dropUnused(server: string): void {
    // A server that keeps inventing names must not fill the workspace with them.
    const oldest =
      "SELECT id FROM tools WHERE server = ? AND NOT present ORDER BY is_accepted DESC, id LIMIT -1 OFFSET ?";
    this.db.run(`DELETE FROM tools WHERE id IN (${oldest})`, server, MAX_LIST_ITEMS);
    const used = "SELECT hash FROM tools WHERE server = ?1 UNION SELECT pinned_hash FROM tools WHERE server = ?1";
    this.db.run(`DELETE FROM assessments WHERE server = ?1 AND hash NOT IN (${used})`, server);
    this.db.run("DELETE FROM definitions WHERE hash NOT IN (SELECT hash FROM assessments)");
  }
}

function firstPin(hash: string, category: Category, isAccepted: boolean) {
  return {
    pinned_hash: hash,
    pinned_category: category,
    is_accepted: isAccepted ? 1 : 0,
    declined_hash: null,
    override_category: null,
    override_reason: null,
  } as const;
}
