import { Decimal } from "../json/decimal.ts";
import { type Ledger, type Spend, splitSession, usedOf } from "../policy/limiter.ts";
import type { Database } from "./database.ts";

interface Row {
  expires_at: number;
  amount: string;
  through: string;
}

export interface Usage {
  counter: string;
  session: string | null;
  used: string;
  /** When the oldest amount stops counting. */
  freesAt: number;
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

  /** The counters that hold anything, those that last longest first. It reads the whole table. */
  usage(now: number, limit: number): Usage[] {
    const query = `SELECT counter, min(expires_at) AS freesAt FROM spends WHERE expires_at > ?
                   GROUP BY counter ORDER BY max(expires_at) DESC LIMIT ?`;
    return this.db
      .all<{ counter: string; freesAt: number }>(query, now, limit)
      .map(({ counter, freesAt }) => ({ ...splitSession(counter), used: String(usedOf(this, counter, now)), freesAt }));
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
