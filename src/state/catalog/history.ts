import type { Database } from "../database.ts";
import type { Changes, ToolChange } from "./tools.ts";

const KEPT_RECORDS = 20;
const NAMED_TOOLS = 20;

/** What one import or listing changed. */
export interface HistoryRecord extends Omit<Changes, "unchanged"> {
  at: number;
  /** The version that its registry gave at the time. */
  version: string | undefined;
  /** Some of them. Those with signs of poisoning come first, then those whose category changed. */
  tools: ToolChange[];
}

/** Newest first. */
export type ToolHistory = HistoryRecord[];

/** The `history` table. */
export class History {
  constructor(private readonly db: Database) {}

  of(server: number): ToolHistory {
    const query = "SELECT record FROM history WHERE server = ? ORDER BY id DESC";
    return this.db.column<string>(query, server).map((record) => JSON.parse(record));
  }

  add(server: number, { tools, ...rest }: HistoryRecord): void {
    const named = tools.toSorted((a, b) => interestIn(b) - interestIn(a)).slice(0, NAMED_TOOLS);
    this.db.put("history", { server, record: JSON.stringify({ ...rest, tools: named }) });
    const oldest = "SELECT id FROM history WHERE server = ? ORDER BY id DESC LIMIT -1 OFFSET ?";
    this.db.run(`DELETE FROM history WHERE id IN (${oldest})`, server, KEPT_RECORDS);
  }

  removeOf(server: number): void {
    this.db.run("DELETE FROM history WHERE server = ?", server);
  }
}

function interestIn({ before, after }: ToolChange): number {
  if (after?.flagged) return 2;
  return before && after && before.category !== after.category ? 1 : 0;
}
