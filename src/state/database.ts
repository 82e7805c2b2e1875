import { LRUCache } from "lru-cache";

/** Migration n is at index n − 1. A released one never changes: append another. */
export type Migrations = readonly string[];

type Binding = string | number | null | ArrayBuffer;

const MEMO_ROWS = 64;
const MEMO_FACT_CHARACTERS = 2000;

/** An object's SQLite storage. It migrates on first use, so an object that is only woken stores nothing. */
export class Database {
  private isMigrated = false;
  private readonly forgetters: (() => void)[] = [];
  /** Kept as text, so that each reader gets a value of its own. */
  private readonly facts = this.memo<{ text: string | undefined }>();

  constructor(
    private readonly storage: DurableObjectStorage,
    private readonly migrations: Migrations,
  ) {}

  /** Reads rows lazily. Finish iterating before any await. */
  each<Row>(query: string, ...bindings: Binding[]): Iterable<Row> {
    return this.sql.exec(query, ...bindings) as Iterable<Row>;
  }

  all<Row>(query: string, ...bindings: Binding[]): Row[] {
    return this.sql.exec(query, ...bindings).toArray() as Row[];
  }

  one<Row>(query: string, ...bindings: Binding[]): Row | undefined {
    return this.all<Row>(query, ...bindings)[0];
  }

  /** The first column of every row. */
  column<T>(query: string, ...bindings: Binding[]): T[] {
    return [...this.sql.exec(query, ...bindings).raw()].map(([first]) => first as T);
  }

  /** The first column of the first row. NULL is returned as undefined. */
  value<T>(query: string, ...bindings: Binding[]): T | undefined {
    return this.column<T>(query, ...bindings)[0] ?? undefined;
  }

  /** True if any row changed. */
  run(query: string, ...bindings: Binding[]): boolean {
    return this.sql.exec(query, ...bindings).rowsWritten > 0;
  }

  /** Inserts a row, replacing the one with its key. The table and column names are ours, never a caller's. */
  put(table: string, row: object): void {
    const columns = Object.keys(row);
    const marks = columns.map(() => "?");
    this.run(`INSERT OR REPLACE INTO ${table} (${columns}) VALUES (${marks})`, ...Object.values(row));
  }

  /** Sets `changes` in the rows that equal `where`, and returns true if there were any. Names are ours, as in `put`. */
  update(table: string, where: object, changes: object): boolean {
    const equalities = (row: object): string[] => Object.keys(row).map((column) => `${column} = ?`);
    const query = `UPDATE ${table} SET ${equalities(changes)} WHERE ${equalities(where).join(" AND ")}`;
    return this.run(query, ...Object.values(changes), ...Object.values(where));
  }

  /** Reads one of the single values that need no table of their own. */
  fact<T>(name: string): T | undefined {
    const { text } = this.facts.get(name) ?? {
      text: this.value<string>("SELECT value FROM facts WHERE name = ?", name),
    };
    if ((text?.length ?? 0) <= MEMO_FACT_CHARACTERS) this.facts.set(name, { text });
    return text === undefined ? undefined : JSON.parse(text);
  }

  setFact(name: string, value: unknown): void {
    this.facts.delete(name);
    this.put("facts", { name, value: JSON.stringify(value) });
  }

  deleteFact(name: string): void {
    this.facts.delete(name);
    this.run("DELETE FROM facts WHERE name = ?", name);
  }

  /** All or nothing: a throw undoes every write. */
  transaction<T>(work: () => T): T {
    this.migrate();
    try {
      return this.storage.transactionSync(work);
    } catch (error) {
      this.forget();
      throw error;
    }
  }

  /** Makes a cache for rows that every call reads. A rollback empties it. Otherwise its owner must keep it current. */
  memo<Row extends object | number>(): LRUCache<string, Row> {
    const memo = new LRUCache<string, Row>({ max: MEMO_ROWS });
    this.whenUndone(() => memo.clear());
    return memo;
  }

  /** Registers a callback that drops an in-memory copy of stored data after a rollback or an erase. */
  whenUndone(forget: () => void): void {
    this.forgetters.push(forget);
  }

  get bytes(): number {
    return this.sql.databaseSize;
  }

  async erase(): Promise<void> {
    await this.storage.deleteAlarm();
    this.isMigrated = false;
    this.forget();
    await this.storage.deleteAll();
  }

  private get sql(): SqlStorage {
    this.migrate();
    return this.storage.sql;
  }

  private forget(): void {
    for (const forget of this.forgetters) forget();
  }

  private migrate(): void {
    if (this.isMigrated) return;
    const { sql } = this.storage;
    sql.exec("CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID");
    const applied = Number(sql.exec("SELECT value FROM facts WHERE name = 'schema'").toArray()[0]?.value ?? 0);
    const known = this.migrations.length;
    if (applied > known)
      throw new Error(`The stored schema is version ${applied}, and this release knows only ${known}.`);
    if (applied < known)
      this.storage.transactionSync(() => {
        for (const migration of this.migrations.slice(applied)) sql.exec(migration);
        sql.exec("INSERT OR REPLACE INTO facts VALUES ('schema', ?)", String(known));
      });
    this.isMigrated = true;
  }
}
