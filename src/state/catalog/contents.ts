import { type ServerSummary, summaryOf } from "../../risk/summary.ts";
import type { Database } from "../database.ts";
import { History } from "./history.ts";
import { SearchIndex } from "./search.ts";
import { CatalogServers, type Profile, type ServerKey } from "./servers.ts";
import { type CatalogListedTool, CatalogTools, type Changes } from "./tools.ts";
import type { PendingTool } from "./uploads.ts";

type Facts = Omit<Profile, "summary">;

/** Keeps a server's profile, tools and history in step, for imports and syncs alike. Call it in a transaction. */
export class CatalogContents {
  readonly index: SearchIndex;
  readonly servers: CatalogServers;
  readonly tools: CatalogTools;
  readonly history: History;

  constructor(db: Database) {
    this.index = new SearchIndex(db);
    this.servers = new CatalogServers(db);
    this.tools = new CatalogTools(db, this.index);
    this.history = new History(db);
  }

  /** Adds a server, or replaces its tools. */
  put(key: ServerKey, facts: Facts, tools: PendingTool[], instructionFindings: number): Changes {
    const changed = this.tools.replace(key, tools);
    const added = changed.filter(({ before }) => !before).length;
    const removed = changed.filter(({ after }) => !after).length;
    const counts = { added, changed: changed.length - added - removed, removed };
    const version = facts.source.kind === "registry" ? facts.source.version : undefined;
    if (changed.length > 0) this.history.add(key.id, { at: Date.now(), version, ...counts, tools: changed });

    const summary = tools.length > 0 ? summarize(this.tools.of(key.id), facts, instructionFindings) : null;
    this.servers.put(key, { ...facts, summary }, changed.length > 0, Date.now());
    return { ...counts, unchanged: tools.length - added - counts.changed };
  }

  remove({ id }: ServerKey): void {
    this.tools.removeOf(id);
    this.history.removeOf(id);
    this.servers.remove(id);
  }
}

function summarize(tools: CatalogListedTool[], facts: Facts, instructionFindings: number): ServerSummary {
  const { source, connect_url: url = "" } = facts;
  if (source.kind === "registry") return summaryOf(tools, { origin: { kind: "url", url }, instructionFindings });
  if (source.kind !== "private") return summaryOf(tools, { origin: source, instructionFindings });
  const summary = summaryOf(tools, { origin: { kind: "file" }, instructionFindings });
  return {
    ...summary,
    identity: { ...summary.identity, verified: "Nothing that can be shown: its address is private." },
  };
}
