import { Decimal } from "../json/decimal.ts";
import type { Ledger, Spend } from "../policy/limiter.ts";
import type { Database } from "./database.ts";

interface Row {
  expires_at: number;
  amount: string;
  through: string;
}

const COLUMNS = "expires_at, amount, through";

/** The `spends` table, which the Agent and Budget objects both have. */
export class SqlLedger implements Ledger {
  constructor(private readonly db: Database) {}

  firstAfter(counter: string, time: number): Spend | undefined {
    const query = `SELECT ${COLUMNS} FROM spends WHERE counter = ? AND expires_at > ? ORDER BY expires_at LIMIT 1`;
    return toSpend(this.db.one<Row>(query, counter, time));
  }

  last(counter: string): Spend | undefined {
    return toSpend(
      this.db.one<Row>(`SELECT ${COLUMNS} FROM spends WHERE counter = ? ORDER BY expires_at DESC LIMIT 1`, counter),
    );
  }

  put(counter: string, { expiresAt, amount, through }: Spend): void {
    this.db.run(
      "INSERT OR REPLACE INTO spends VALUES (?, ?, ?, ?)",
      counter,
      expiresAt,
      String(amount),
      String(through),
    );
  }

  /** Drops what no longer counts, and returns when the last of the rest expires. It reads the whole table. */
  prune(now: number): number | undefined {
    this.db.run("DELETE FROM spends WHERE expires_at <= ?", now);
    return this.db.value<number>("SELECT max(expires_at) FROM spends");
  }
}

function toSpend(row: Row | undefined): Spend | undefined {
  return row && { expiresAt: row.expires_at, amount: Decimal.of(row.amount), through: Decimal.of(row.through) };
}
