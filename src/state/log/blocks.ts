import type { CallRow, CallStatus } from "../call-row.ts";
import type { Database } from "../database.ts";

/** A block is closed at either size. */
const BLOCK = { calls: 128, characters: 128_000 };
const OPEN = 0;

/** What filters and counts read of a call. The tool is there only if its series does not name it. */
export type Head = [
  time: number,
  agent: string,
  seq: number,
  series: number,
  session: string | null,
  status: CallStatus,
  tool?: string | null,
];

export interface FiledCall {
  head: Head;
  row: CallRow;
}

/** Calls in the order of their arrival. The rows are read only when one is asked for. */
export class Block {
  private knownLines: string[] | undefined;

  constructor(
    readonly id: number,
    readonly heads: Head[],
    private readonly readLines: () => string[],
  ) {}

  /** Each call's row, as JSON. */
  get lines(): string[] {
    this.knownLines ??= this.readLines();
    return this.knownLines;
  }

  rowAt(index: number): CallRow {
    return JSON.parse(this.lines[index] ?? "");
  }

  get calls(): FiledCall[] {
    return this.heads.map((head, index) => ({ head, row: this.rowAt(index) }));
  }

  set(index: number, { head, row }: FiledCall): void {
    this.lines[index] = JSON.stringify(row);
    this.heads[index] = head;
  }
}

export interface BlockQuery {
  since?: number | undefined;
  /** Exclusive. */
  until?: number | undefined;
  /** A full-text query that a block's terms must match. */
  terms?: string | undefined;
}

/** A closed block, and the times of its oldest and newest call. */
export interface Span {
  id: number;
  first_time: number;
  last_time: number;
}

/**
 * The call log's storage. Rows are what writing is billed by, so one holds many calls. New calls go to the open block,
 * which has no index. A closed block is indexed by its times, and by terms for what its calls have in them.
 */
export class Blocks {
  private knownOpen: Block | undefined;
  /** The closed block that a row was last read from. The next is likely to be there too. */
  private lastRead: Block | undefined;

  constructor(
    private readonly db: Database,
    private readonly termsOf: (rows: CallRow[]) => string,
  ) {
    db.whenUndone(() => {
      [this.knownOpen, this.lastRead] = [undefined, undefined];
    });
  }

  get open(): Block {
    this.knownOpen ??= this.read(OPEN);
    return this.knownOpen;
  }

  read(id: number): Block {
    const heads = this.db.value<string>("SELECT heads FROM blocks WHERE id = ?", id);
    return new Block(id, JSON.parse(heads ?? "[]"), () => this.linesOf(id));
  }

  rowAt(id: number, index: number): CallRow {
    if (id === OPEN) return this.open.rowAt(index);
    if (this.lastRead?.id !== id) this.lastRead = new Block(id, [], () => this.linesOf(id));
    return this.lastRead.rowAt(index);
  }

  /** The closed blocks that may hold such calls. They are read lazily, so finish before any await or write. */
  spans({ since = 0, until = Number.MAX_SAFE_INTEGER, terms }: BlockQuery, order: "ASC" | "DESC"): Iterable<Span> {
    const query = `SELECT id, first_time, last_time FROM blocks INDEXED BY blocks_by_time
      WHERE last_time >= ? AND first_time < ? ${terms ? "AND +id IN (SELECT rowid FROM block_terms(?))" : ""}
      ORDER BY ${order === "ASC" ? "first_time" : "last_time DESC"}`;
    return this.db.each(query, since, until, ...(terms ? [terms] : []));
  }

  /** Calls that fill a block get their own, so that a backlog of old ones does not widen the span of a recent block. */
  append(calls: FiledCall[]): void {
    let [block, rows, characters] = [newBlock(), [] as CallRow[], 0];
    for (const call of calls) {
      block.set(rows.push(call.row) - 1, call);
      characters += block.lines.at(-1)?.length ?? 0;
      if (rows.length < BLOCK.calls && characters < BLOCK.characters) continue;
      this.close(block, rows);
      [block, rows, characters] = [newBlock(), [], 0];
    }
    if (rows.length === 0) return;
    const { open } = this;
    open.lines.push(...block.lines);
    open.heads.push(...block.heads);
    if (
      open.heads.length >= BLOCK.calls ||
      open.lines.reduce((sum, { length }) => sum + length, 0) >= BLOCK.characters
    ) {
      this.close(
        open,
        open.calls.map(({ row }) => row),
      );
      this.knownOpen = newBlock();
    }
    this.save(this.open, false);
  }

  /** Stores a block that was changed. Its terms need to follow only if it has gained one, or must lose one. */
  save(block: Block, hasNewTerms: boolean): void {
    const { id, heads } = block;
    this.lastRead = undefined;
    if (id !== OPEN && (hasNewTerms || heads.length === 0)) this.db.run("DELETE FROM block_terms WHERE rowid = ?", id);
    if (id !== OPEN && heads.length === 0) return void this.db.run("DELETE FROM blocks WHERE id = ?", id);
    this.db.update("blocks", { id }, { ...contentOf(block), ...(id !== OPEN && timesOf(block)) });
    if (id !== OPEN && hasNewTerms)
      this.index(
        id,
        block.calls.map(({ row }) => row),
      );
  }

  oldestTime(): number | undefined {
    const closed = this.db.value<number>("SELECT min(first_time) FROM blocks INDEXED BY blocks_by_time");
    const oldest = Math.min(closed ?? Infinity, timesOf(this.open).first_time);
    return oldest === Infinity ? undefined : oldest;
  }

  private linesOf(id: number): string[] {
    const calls = this.db.value<string>("SELECT calls FROM blocks WHERE id = ?", id);
    return calls ? calls.split("\n") : [];
  }

  private close(block: Block, rows: CallRow[]): void {
    const [{ first_time, last_time }, { heads, calls }] = [timesOf(block), contentOf(block)];
    const insert = "INSERT INTO blocks VALUES (NULL, ?, ?, ?, ?) RETURNING id";
    this.index(Number(this.db.value(insert, first_time, last_time, heads, calls)), rows);
  }

  private index(id: number, rows: CallRow[]): void {
    this.db.run("INSERT INTO block_terms (rowid, terms) VALUES (?, ?)", id, this.termsOf(rows));
  }
}

function newBlock(): Block {
  return new Block(OPEN, [], () => []);
}

function contentOf({ heads, lines }: Block): { heads: string; calls: string } {
  return { heads: JSON.stringify(heads), calls: lines.join("\n") };
}

function timesOf({ heads }: Block): Omit<Span, "id"> {
  const times = heads.map(([time]) => time);
  return { first_time: Math.min(...times), last_time: Math.max(...times) };
}
