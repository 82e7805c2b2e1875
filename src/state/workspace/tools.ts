import type { ToolTraits } from "../../mcp/tool-definition.ts";
import type { ToolIdentity } from "../../policy/model.ts";
import { MAX_LIST_ITEMS } from "../../upstream/pages.ts";
import type { Database } from "../database.ts";
import type { ListedTool } from "./listed-tools.ts";
import type { Server } from "./servers.ts";

export interface ToolRow {
  /** The order in which tools were first seen, which is the order agents see. */
  id: number;
  server: string;
  own_name: string;
  /** The name that agents see. Null while another server has it. */
  name: string | null;
  /** A tool that its server dropped keeps its row, and with it its name and its pin. */
  present: 0 | 1;
  problem: string | null;
  traits: string;
  size: number;
  hash: string;
  pinned_hash: string | null;
}

/** All that the path of a call knows of a tool. Its definition is fetched by hash, and only when needed. */
export interface Route extends ToolIdentity, ToolTraits {
  server: string;
  ownName: string;
  hash: string;
  size: number;
}

const OFFERED = "present AND name IS NOT NULL AND problem IS NULL";

/** The `tools` and `definitions` tables. */
export class Tools {
  constructor(private readonly db: Database) {}

  of(server: string): ToolRow[] {
    return this.db.all("SELECT * FROM tools WHERE server = ? AND present ORDER BY id", server);
  }

  countOffered(): number {
    return this.db.value<number>(`SELECT count(*) FROM tools WHERE ${OFFERED}`) ?? 0;
  }

  /** The server that has this name, or had it first. */
  holderOf(name: string): string | undefined {
    return this.db.value<string>("SELECT server FROM tools WHERE name = ?", name);
  }

  definition(hash: string): string | undefined {
    return this.db.value<string>("SELECT text FROM definitions WHERE hash = ?", hash);
  }

  /** Brings a server's rows in line with its list, writing only what differs. True if anything did. */
  sync({ name: server, prefix }: Server, listed: ListedTool[], pinAll: boolean): boolean {
    // Under a new prefix the old names are given up first, since a new name may be another tool's old one.
    let changed = this.db.run(
      "UPDATE tools SET name = NULL WHERE server = ? AND name != ? || own_name",
      server,
      prefix,
    );
    const known = new Map(
      this.db.all<ToolRow>("SELECT * FROM tools WHERE server = ?", server).map((row) => [row.own_name, row]),
    );

    for (const { ownName, hash, text, traits, problem } of listed) {
      const old = known.get(ownName);
      known.delete(ownName);
      const name = old?.name ?? (this.holderOf(prefix + ownName) ? null : prefix + ownName);
      if (old?.present && old.hash === hash && old.name === name && old.problem === problem) continue;
      const pinned_hash = pinAll ? hash : (old?.pinned_hash ?? null);
      this.db.run("INSERT OR IGNORE INTO definitions VALUES (?, ?)", hash, text);
      this.db.put("tools", {
        ...old,
        server,
        own_name: ownName,
        name,
        present: 1,
        problem,
        traits: JSON.stringify(traits),
        size: text.length,
        hash,
        pinned_hash,
      });
      changed = true;
    }
    for (const { id } of known.values())
      changed = this.db.run("UPDATE tools SET present = 0 WHERE id = ? AND present", id) || changed;
    if (changed) this.dropUnused(server);
    return changed;
  }

  removeOf(server: string): void {
    this.db.run("DELETE FROM tools WHERE server = ?", server);
    this.dropUnused(server);
  }

  routes(servers: Server[]): Route[] {
    const upstreamOf = new Map(servers.map(({ name, upstream_id }) => [name, upstream_id]));
    const rows = this.db.all<ToolRow & { name: string }>(`SELECT * FROM tools WHERE ${OFFERED} ORDER BY id`);
    // One server registered twice offers each tool under two names, and neither may dodge the other's rules.
    const sameTool = (row: ToolRow): string => `${upstreamOf.get(row.server)} ${row.own_name}`;
    const twins = Map.groupBy(rows, sameTool);
    return rows.map((row) => {
      const names = (twins.get(sameTool(row)) ?? []).map(({ name }) => name);
      const aliases = [...new Set([row.own_name, ...names])].filter((alias) => alias !== row.name);
      return {
        name: row.name,
        server: row.server,
        ownName: row.own_name,
        hash: row.hash,
        size: row.size,
        ...JSON.parse(row.traits),
        ...(aliases.length > 0 && { aliases, countedAs: names[0] }),
      };
    });
  }

  private dropUnused(server: string): void {
    // A server that keeps inventing names must not fill the workspace with them.
    const oldest =
      "SELECT id FROM tools WHERE server = ? AND NOT present ORDER BY pinned_hash IS NULL, id LIMIT -1 OFFSET ?";
    this.db.run(`DELETE FROM tools WHERE id IN (${oldest})`, server, MAX_LIST_ITEMS);
    const used = "SELECT hash FROM tools UNION SELECT pinned_hash FROM tools WHERE pinned_hash IS NOT NULL";
    this.db.run(`DELETE FROM definitions WHERE hash NOT IN (${used})`);
  }
}
