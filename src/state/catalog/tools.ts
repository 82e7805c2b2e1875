import { parseJson } from "../../json/parse.ts";
import type { JsonObject } from "../../json/value.ts";
import { classify } from "../../risk/classify.ts";
import { findPoison, type Neighbours, neighboursOf } from "../../risk/poisoning.ts";
import { type RecordOptions, recordOf, type ToolRecord } from "../../risk/record.ts";
import { relatedNames } from "../../risk/related.ts";
import { clip } from "../../text/strings.ts";
import type { Database } from "../database.ts";
import { rankedId, type SearchIndex } from "./search.ts";
import type { ServerKey } from "./servers.ts";
import { slugsFor } from "./slugs.ts";
import type { PendingTool } from "./uploads.ts";

const LISTED_DESCRIPTION_LENGTH = 300;

export interface CatalogListedTool extends ReturnType<typeof listingOf> {
  slug: string;
}

export interface CatalogLink {
  name: string;
  slug: string;
}

/** Everything that is needed to build a tool's full record. */
export interface CatalogTool {
  slug: string;
  definition: string;
  assessment: Pick<RecordOptions, "rating" | "findings" | "override">;
  related: CatalogLink[];
}

export type Changes = Record<"added" | "changed" | "removed" | "unchanged", number>;

type Rated = Pick<ToolRecord, "category"> & { flagged: boolean };

/** A new tool has no `before`, and a removed one no `after`. */
export interface ToolChange {
  name: string;
  before?: Rated;
  after?: Rated;
}

/** The `tools`, `definitions` and `slugs` tables, with the search index kept in step. */
export class CatalogTools {
  constructor(
    private readonly db: Database,
    private readonly index: SearchIndex,
  ) {}

  of(server: number): CatalogListedTool[] {
    return this.select("server = ? ORDER BY slug", server).map(({ tool }) => tool);
  }

  /** In the order of `ids`. */
  withIds(ids: number[]): { server: number; tool: CatalogListedTool }[] {
    return ids.flatMap((id) => this.select("id = ?", id));
  }

  find(server: number, slug: string): CatalogTool | undefined {
    const query = `SELECT slug, definition, assessment, related FROM tools JOIN definitions USING (id)
                   WHERE server = ? AND slug = ?`;
    const row = this.db.one<Record<keyof CatalogTool, string>>(query, server, slug);
    return row && { ...row, assessment: JSON.parse(row.assessment), related: JSON.parse(row.related) };
  }

  /** The slug of the present tool that has this slug or this name. */
  slugOf(server: number, slugOrName: string): string | undefined {
    const query = `SELECT slug FROM slugs JOIN tools USING (server, slug)
                   WHERE server = ?1 AND (slug = ?2 OR name = ?3) ORDER BY slug = ?2 DESC`;
    return this.db.value(query, server, slugOrName, JSON.stringify(slugOrName));
  }

  /** Rates every tool afresh, and writes only what differs. Call it in a transaction. */
  replace(server: ServerKey, tools: PendingTool[]): ToolChange[] {
    const names = tools.map(({ name }) => name);
    const places = this.placesOf(server.id, names);
    const [related, neighbours] = [relatedNames(names), neighboursOf(names.toSorted(), [])];
    const linkTo = (name: string): CatalogLink => ({ name, slug: places.get(name)?.slug ?? "" });
    const placed = tools.map((tool) => ({ tool, id: places.get(tool.name)?.id ?? 0 })).sort((a, b) => a.id - b.id);
    const changes: ToolChange[] = [];

    const kept = new Set(placed.map(({ id }) => id));
    for (const id of this.idsOf(server.id).filter((each) => !kept.has(each))) {
      for (const { tool } of this.withIds([id])) changes.push({ name: tool.name, before: ratingOf(tool) });
      this.remove(id);
    }
    for (const { id, tool } of placed) {
      const links = (related.get(tool.name) ?? []).map(linkTo);
      const change = this.put(id, server, { ...tool, ...linkTo(tool.name) }, links, neighbours);
      if (change) changes.push(change);
    }
    return changes;
  }

  removeOf(server: number): void {
    for (const id of this.idsOf(server)) this.remove(id);
    this.db.run("DELETE FROM slugs WHERE server = ?", server);
  }

  /** A slug stays with its name while the server is listed, so a link never leads to another tool. */
  private placesOf(server: number, names: string[]): Map<string, { id: number; slug: string }> {
    const query = "SELECT id, name, slug FROM slugs WHERE server = ?";
    const places = new Map<string, { id: number; slug: string }>();
    const place = (name: string, slug: string, sequence = 0): void => {
      places.set(name, { id: rankedId(name, sequence), slug });
    };
    for (const { id, name, slug } of this.db.all<CatalogLink & { id: number }>(query, server))
      place(JSON.parse(name), slug, id);

    const unplaced = names.filter((name) => !places.has(name));
    const taken = Array.from(places.values(), ({ slug }) => slug);
    const insert = "INSERT INTO slugs (server, name, slug) VALUES (?, ?, ?) RETURNING id";
    for (const [name, slug] of slugsFor(unplaced, taken))
      place(name, slug, this.db.value(insert, server, JSON.stringify(name), slug));
    return places;
  }

  private put(
    id: number,
    server: ServerKey,
    tool: PendingTool & CatalogLink,
    links: CatalogLink[],
    neighbours: Neighbours,
  ): ToolChange | undefined {
    const definition = tool.read();
    const parsed = parseJson(definition) as JsonObject;
    const options = {
      rating: classify(parsed),
      findings: findPoison(parsed, neighbours),
      override: tool.override && { category: tool.override },
    };
    const record = recordOf(parsed, options);
    // `attacks` and `tokens` are stored only to detect a change, since a later release may compute them differently.
    const assessment = JSON.stringify({ ...options, attacks: record.attacks, tokens: record.tokens });
    const related = JSON.stringify(links);
    const query = "SELECT definition = ? AND assessment = ? FROM definitions WHERE id = ?";
    const isSame = this.db.value<0 | 1>(query, definition, assessment, id);
    if (isSame) {
      this.db.run("UPDATE tools SET related = ?1 WHERE id = ?2 AND related != ?1", related, id);
      return undefined;
    }

    const [old] = isSame === undefined ? [] : this.withIds([id]);
    if (old) this.index.remove(id);
    this.index.add(id, record, server);
    this.db.put("tools", {
      id,
      server: server.id,
      slug: tool.slug,
      listing: JSON.stringify(listingOf(record)),
      related,
    });
    this.db.put("definitions", { id, definition, assessment });
    return { name: tool.name, before: old && ratingOf(old.tool), after: ratingOf(record) };
  }

  private remove(id: number): void {
    this.index.remove(id);
    this.db.run("DELETE FROM tools WHERE id = ?", id);
    this.db.run("DELETE FROM definitions WHERE id = ?", id);
  }

  private idsOf(server: number): number[] {
    return this.db.column("SELECT id FROM tools WHERE server = ? ORDER BY id", server);
  }

  private select(condition: string, binding: number): { server: number; tool: CatalogListedTool }[] {
    const query = `SELECT server, slug, listing FROM tools WHERE ${condition}`;
    return this.db
      .all<{ server: number; slug: string; listing: string }>(query, binding)
      .map(({ server, slug, listing }) => ({ server, tool: { ...JSON.parse(listing), slug } }));
  }
}

function ratingOf({ category, findings }: Pick<ToolRecord, "category" | "findings">): Rated {
  return { category, flagged: findings.length > 0 };
}

/** The part of a tool's record that lists, grades and policies need, with a short description and one finding. */
function listingOf({ name, description, category, severity, signals, findings, tokens }: ToolRecord) {
  const start = clip(description.trim(), LISTED_DESCRIPTION_LENGTH);
  return { name, description: start, category, severity, signals, findings: findings.slice(0, 1), tokens };
}
