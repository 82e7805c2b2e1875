import { inGroups } from "../../text/groups.ts";
import type { Database } from "../database.ts";

/** A write is added to the last row while that fits a page. An object's first may rewrite more, to spare a lone call a row. */
const REWRITTEN_CHARACTERS = { usual: 3800, first: 32_000 };
/** Far below the 2 MB that a row can hold. */
const ROW_CHARACTERS = 500_000;

/** State that is kept in memory, and rebuilt from the journal when the object wakes. */
export interface Journaled<Entry = unknown> {
  /** The entries that say what has changed since this or `snapshot` was last called. */
  changes(): Entry[];
  /** The entries that give the whole state. */
  snapshot(): Entry[];
  replay(entry: Entry): void;
  clear(): void;
}

/**
 * The durable record of what an agent's calls change: their log rows, their charges and their history. All the changes
 * of the calls that come together take one write. Each line is one entry, and the first lines are the last checkpoint.
 */
export class Journal {
  /** How much has been written since the last checkpoint. */
  characters = 0;
  private readonly parts = new Map<string, Journaled>();
  /** Undefined until the journal has been read. */
  private last: { id: number; text: string; isFirstWrite: boolean } | undefined;
  private pending: Promise<void> | undefined;
  private rollbacks = 0;

  constructor(private readonly db: Database) {
    db.whenUndone(() => this.forget());
  }

  /** The name is stored with each entry. A part calls `load` before it reads or changes its state. */
  add<Entry>(name: string, part: Journaled<Entry>): void {
    this.parts.set(name, part);
  }

  load(): { id: number; text: string; isFirstWrite: boolean } {
    if (this.last) return this.last;
    const last = { id: 0, text: "", isFirstWrite: true };
    for (const { id, entries } of this.db.each<{ id: number; entries: string }>("SELECT * FROM journal ORDER BY id")) {
      for (const [name, entry] of JSON.parse(`[${entries.replaceAll("\n", ",")}]`)) this.parts.get(name)?.replay(entry);
      this.characters += entries.length;
      [last.id, last.text] = [id, entries];
    }
    this.last = last;
    return last;
  }

  /** Resolves once the changes so far are written. Those that are made in the same turn share the write. */
  commit(): Promise<void> {
    const { rollbacks } = this;
    this.pending ??= Promise.resolve().then(() => {
      if (rollbacks !== this.rollbacks) throw new Error("The changes were lost with a transaction that failed.");
      this.pending = undefined;
      this.write();
    });
    return this.pending;
  }

  /** Writes the changes so far. If that fails, they are forgotten. */
  write(): void {
    const lines = this.linesOf((part) => part.changes());
    if (lines.length === 0) return;
    const { id, text, isFirstWrite } = this.load();
    const added = lines.reduce((sum, { length }) => sum + length + 1, 0);
    const fits = id > 0 && text.length + added <= REWRITTEN_CHARACTERS[isFirstWrite ? "first" : "usual"];
    const put = (): number => this.putRows(fits ? id : id + 1, fits && text ? [text, ...lines] : lines, false);
    try {
      // One statement is atomic by itself, and a transaction would cost every call two more.
      if (added > ROW_CHARACTERS) this.db.transaction(put);
      else put();
    } catch (error) {
      this.forget();
      throw error;
    }
    this.characters += added;
  }

  /** Replaces the journal with the present state. Call it within a transaction. */
  checkpoint(): void {
    const { id } = this.load();
    const newLast = this.putRows(
      1,
      this.linesOf((part) => part.snapshot()),
      true,
    );
    if (newLast < id) this.db.run("DELETE FROM journal WHERE id > ?", newLast);
    this.characters = 0;
  }

  /** Returns the id of the last row. */
  private putRows(firstId: number, lines: string[], isFirstWrite: boolean): number {
    let id = firstId - 1;
    for (const row of lines.length > 0 ? inGroups(lines, ROW_CHARACTERS, ({ length }) => length + 1) : [[]]) {
      const text = row.join("\n");
      this.db.run("INSERT INTO journal VALUES (?1, ?2) ON CONFLICT DO UPDATE SET entries = ?2", ++id, text);
      this.last = { id, text, isFirstWrite };
    }
    return id;
  }

  private linesOf(entriesOf: (part: Journaled) => unknown[]): string[] {
    const lines: string[] = [];
    for (const [name, part] of this.parts)
      for (const entry of entriesOf(part)) lines.push(JSON.stringify([name, entry]));
    return lines;
  }

  private forget(): void {
    for (const part of this.parts.values()) part.clear();
    [this.last, this.pending, this.characters] = [undefined, undefined, 0];
    this.rollbacks++;
  }
}
