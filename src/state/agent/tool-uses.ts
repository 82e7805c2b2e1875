import type { Database } from "../database.ts";
import type { Journal } from "./journal.ts";
import { JournaledMap } from "./journaled-map.ts";

const MAX_NAMES = { recent: 100, all: 20_000 };

/** When the agent last used each tool, for `after` rules. Always kept, so that a rule added later sees earlier calls. */
export class ToolUses {
  private readonly recent: JournaledMap<string, number>;

  constructor(
    private readonly db: Database,
    journal: Journal,
  ) {
    this.recent = new JournaledMap(journal, "use");
  }

  note(names: string[], time: number): void {
    for (const name of names) if (time > (this.recent.get(name) ?? 0)) this.recent.set(name, time);
  }

  since(time: number): string[] {
    const older = this.db.column<string>("SELECT name FROM tool_uses WHERE used_at > ?", time);
    return [...older, ...[...this.recent.all].flatMap(([name, usedAt]) => (usedAt > time ? name : []))];
  }

  /** Keeps a checkpoint small, by moving the names to their table once they are many. Call it in that transaction. */
  spill(): void {
    if (this.recent.all.size <= MAX_NAMES.recent) return;
    const upsert = "INSERT INTO tool_uses VALUES (?1, ?2) ON CONFLICT DO UPDATE SET used_at = max(used_at, ?2)";
    for (const [name, time] of this.recent.all) this.db.run(upsert, name, time);
    this.recent.clear();
  }

  prune(): void {
    const oldest = "SELECT name FROM tool_uses ORDER BY used_at DESC LIMIT -1 OFFSET ?";
    this.db.run(`DELETE FROM tool_uses WHERE name IN (${oldest})`, MAX_NAMES.all);
  }
}
