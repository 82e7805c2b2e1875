import type { Database } from "../database.ts";

/** This must be the condition of the index `audit_edits`, word for word, or SQLite reads the whole trail. */
const IS_EDIT = "action GLOB 'policy.*' OR action IN ('server.put', 'server.delete', 'group.put', 'group.delete')";

export type ItemKind = "server" | "policy" | "group";

export interface Edit {
  /** The id of its audit entry. */
  id: number;
  author: string;
  time: number;
  isDeletion: 0 | 1;
  /** An apply made it, or found that the files agree with it. */
  isApplied: boolean;
  /** An apply has set this item at some time. */
  isManaged: boolean;
}

/** `name` is the target that the audit trail gives the item. */
export function itemKey(kind: ItemKind, name: string): string {
  return `${kind} ${name}`;
}

export function itemOf(key: string): { kind: ItemKind; name: string } {
  const space = key.indexOf(" ");
  return { kind: key.slice(0, space) as ItemKind, name: key.slice(space + 1) };
}

/** Who last changed each server, policy and group. It reads the audit trail, which no change can bypass. */
export class Edits {
  constructor(private readonly db: Database) {}

  /** Grows with every change to any of them. */
  get revision(): number {
    return this.db.value<number>(`SELECT id FROM audit WHERE ${IS_EDIT} ORDER BY id DESC LIMIT 1`) ?? 0;
  }

  /** By `itemKey`. Deleted items are there too. */
  newest(): Map<string, Edit> {
    const applied = this.applied();
    const rows = this.db.all<Omit<Edit, "isApplied" | "isManaged"> & { item: string }>(
      `SELECT substr(action, 1, instr(action, '.') - 1) || ' ' || target AS item, max(id) AS id, actor_name AS author, time,
         action GLOB '*.delete' AS isDeletion
       FROM audit INDEXED BY audit_edits WHERE ${IS_EDIT} GROUP BY item`,
    );
    return new Map(
      rows.map(({ item, ...edit }) => [
        item,
        { ...edit, isApplied: applied[item] === edit.id, isManaged: item in applied },
      ]),
    );
  }

  /** Records that the files agree with these items as they are now. Returns those that were not marked before. */
  markApplied(items: string[]): string[] {
    const [newest, applied] = [this.newest(), this.applied()];
    const marked = items.filter((item) => newest.get(item)?.isApplied === false);
    for (const item of marked) applied[item] = newest.get(item)?.id ?? 0;
    if (marked.length > 0) this.db.setFact("applied edits", applied);
    return marked;
  }

  private applied(): Record<string, number> {
    return { ...this.db.fact<Record<string, number>>("applied edits") };
  }
}
