import type { Database } from "../database.ts";

/** The stored time runs this far ahead, so that a busy tool costs a write a second and a crash only over-counts. */
const AHEAD_MS = 1000;
const MAX_NAMES = 20_000;

/** When the agent last used each tool, for `after` rules. Always kept, so that a rule added later sees earlier calls. */
export class ToolUses {
  private readonly exact = new Map<string, { at: number; storedAs: number }>();

  constructor(private readonly db: Database) {}

  note(names: string[], now: number): void {
    for (const name of names) {
      let storedAs = this.exact.get(name)?.storedAs ?? 0;
      if (storedAs < now) {
        storedAs = now + AHEAD_MS;
        this.db.run(
          "INSERT INTO tool_uses VALUES (?1, ?2) ON CONFLICT DO UPDATE SET used_at = max(used_at, ?2)",
          name,
          storedAs,
        );
      }
      this.exact.set(name, { at: now, storedAs });
    }
  }

  since(time: number): string[] {
    const stored = this.db.all<{ name: string }>("SELECT name FROM tool_uses WHERE used_at > ?", time);
    return stored.map(({ name }) => name).filter((name) => (this.exact.get(name)?.at ?? Infinity) > time);
  }

  prune(): void {
    const oldest = "SELECT name FROM tool_uses ORDER BY used_at DESC LIMIT -1 OFFSET ?";
    for (const { name } of this.db.all<{ name: string }>(
      `DELETE FROM tool_uses WHERE name IN (${oldest}) RETURNING name`,
      MAX_NAMES,
    )) {
      this.exact.delete(name);
    }
  }
}
