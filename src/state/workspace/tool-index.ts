import { asObject, asString, parseJson } from "../../json/parse.ts";
import { wordSet } from "../../text/strings.ts";
import { partsIn, withoutPossessives } from "../catalog/words.ts";
import type { Core } from "./core.ts";
import { OFFERED, type Tools } from "./tools.ts";

/** So that a workspace's first search does not hold its object up for long. */
const INDEXED_AT_ONCE = 1000;
const MAX_INDEXED_CHARACTERS = 2000;
const MAX_QUERY_WORDS = 32;
/** A word counts most in a tool's name, then in its description, and least in its parameters. */
const RANK = "bm25(tool_search, 3, 1, 0.3)";
const STOP_WORDS = wordSet(
  `a an and any are as at be by can do does for from has have how i if in into is it its me my of on or our please so
   some that the their them then there these this those to us was we were what when which who will with you your`,
);

/** A full-text index of the tools, for `find_tools`. It is built when it is searched, so other workspaces never pay for it. */
export class ToolIndex {
  constructor(
    private readonly core: Core,
    private readonly tools: Tools,
  ) {}

  /** The names of the tools that have any of the words, best first. Undefined while the index is being built: ask again. */
  search(query: string, offset: number, limit: number): string[] | undefined {
    if (!this.update()) return undefined;
    const all = [...new Set(partsIn(withoutPossessives(query)))];
    const telling = all.filter((word) => !STOP_WORDS.has(word));
    const words = (telling.length > 0 ? telling : all).slice(0, MAX_QUERY_WORDS);
    if (words.length === 0) return [];
    const ranked = `SELECT rowid AS tool, ${RANK} AS score FROM tool_search(?) ORDER BY score, tool LIMIT ? OFFSET ?`;
    return this.core.db.column(
      `SELECT name FROM (${ranked}) JOIN indexed_tools USING (tool) ORDER BY score, tool`,
      words.map((word) => `"${word}"`).join(" OR "),
      limit,
      offset,
    );
  }

  /** False if more is left to do. */
  private update(): boolean {
    const { db } = this.core;
    const { snapshotRevision } = this.core.revisionsUnder("");
    if (db.fact("indexed revision") === snapshotRevision) return true;
    return this.core.transaction(() => {
      const outdated = db.column<number>(
        `DELETE FROM indexed_tools AS i WHERE NOT EXISTS (
           SELECT 1 FROM tools t WHERE (t.id, t.name, t.server, t.hash) = (i.tool, i.name, i.server, i.hash) AND ${OFFERED}
         ) RETURNING tool`,
      );
      for (const tool of outdated) db.run("DELETE FROM tool_search WHERE rowid = ?", tool);
      const missing = db.all<{ tool: number; name: string; server: string; hash: string }>(
        `SELECT id AS tool, name, server, hash FROM tools WHERE ${OFFERED} AND id NOT IN (SELECT tool FROM indexed_tools) LIMIT ?`,
        INDEXED_AT_ONCE,
      );
      for (const row of missing) {
        db.put("indexed_tools", row);
        const texts = textsOf(row, this.tools.definition(row.hash) ?? "{}");
        db.run(
          "INSERT INTO tool_search (rowid, name, description, parameters) VALUES (?, ?, ?, ?)",
          row.tool,
          ...texts,
        );
      }
      if (missing.length < INDEXED_AT_ONCE) db.setFact("indexed revision", snapshotRevision);
      return missing.length < INDEXED_AT_ONCE;
    });
  }
}

function textsOf({ name, server }: { name: string; server: string }, definition: string): string[] {
  const { title, description, inputSchema } = asObject(parseJson(definition, { levels: 4 })) ?? {};
  const parameters = Object.entries(asObject(asObject(inputSchema)?.properties) ?? {}).flatMap(([key, schema]) => [
    key,
    asString(asObject(schema)?.description),
  ]);
  return [[name, asString(title)], [server, asString(description)], parameters].map((texts) =>
    partsIn(texts.join(" ").slice(0, MAX_INDEXED_CHARACTERS)).join(" "),
  );
}
