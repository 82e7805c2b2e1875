import type { LRUCache } from "lru-cache";
import { Decimal } from "../json/decimal.ts";
import { type Ledger, type Spend, splitSession, usedOf, VALUE_SEPARATOR } from "../policy/limiter.ts";
import { firstAfter } from "../policy/memory-ledger.ts";
import type { Database } from "./database.ts";

export type StoredSpend = [expiresAt: number, amount: string, through: string];

/** A row is a block of spends. The last has columns, and `earlier` lists the others. */
interface SpendRow {
  expires_at: number;
  amount: string;
  through: string;
  earlier: string | null;
}

/** The block of a counter's oldest unexpired spend, and its newest spend. Together they give the amount that is used. */
interface Ends {
  first?: { after: number; block: Spend[] };
  last: Spend | undefined;
}

export interface Usage {
  counter: string;
  session: string | null;
  used: string;
  /** When the oldest amount stops counting. */
  freesAt: number;
}

const SPENDS_PER_BLOCK = 256;

/** The `spends` table, which the Agent and Budget objects both have. */
export class SqlLedger implements Ledger {
  private readonly memo: LRUCache<string, Ends>;

  constructor(private readonly db: Database) {
    this.memo = db.memo();
  }

  firstAfter(counter: string, time: number): Spend | undefined {
    const ends = this.endsOf(counter);
    if (!ends.last || ends.last.expiresAt <= time) return undefined;
    const known = ends.first && ends.first.after <= time && firstAfter(ends.first.block, time);
    if (known) return known;
    const query = "SELECT * FROM spends WHERE counter = ? AND expires_at > ? ORDER BY expires_at LIMIT 1";
    ends.first = { after: time, block: this.db.all<SpendRow>(query, counter, time).flatMap(spendsIn) };
    return firstAfter(ends.first.block, time);
  }

  last(counter: string): Spend | undefined {
    return this.endsOf(counter).last;
  }

  lastExpiries(prefix: string, time: number): Map<string, number> {
    // A range, unlike LIKE, uses the index. Digests are in hex, so "g" comes after them all.
    const query = `SELECT counter, max(expires_at) AS last FROM spends
                   WHERE counter BETWEEN ?1 AND ?1 || 'g' AND expires_at > ?2 GROUP BY counter`;
    return new Map(
      this.db.all<{ counter: string; last: number }>(query, prefix, time).map((row) => [row.counter, row.last]),
    );
  }

  /** Gives the spend a row to itself, so it is for a counter that has no blocks. */
  put(counter: string, spend: Spend): void {
    if (spend.amount.compare(Decimal.ZERO) !== 0) this.append(counter, [spend]);
    else this.db.run("DELETE FROM spends WHERE counter = ? AND expires_at = ?", counter, spend.expiresAt);
    this.memo.delete(counter);
  }

  /** Adds spends that expire later than all that the counter has. */
  append(counter: string, spends: Spend[]): void {
    for (let start = 0; start < spends.length; start += SPENDS_PER_BLOCK) {
      const block = spends.slice(start, start + SPENDS_PER_BLOCK).map(toStored);
      const [expires_at, amount, through] = block.pop() ?? [];
      this.db.put("spends", {
        counter,
        expires_at,
        amount,
        through,
        earlier: block.length > 0 ? JSON.stringify(block) : null,
      });
    }
    this.memo.delete(counter);
  }

  /** Removes the blocks that have a spend of this expiry or a later one, and returns their spends. */
  takeFrom(counter: string, expiresAt: number): Spend[] {
    this.memo.delete(counter);
    const query = "DELETE FROM spends WHERE counter = ? AND expires_at >= ? RETURNING *";
    return this.db.all<SpendRow>(query, counter, expiresAt).flatMap(spendsIn);
  }

  /** The counters that hold anything. It reads the whole table. */
  counters(now: number): string[] {
    return this.db.column("SELECT DISTINCT counter FROM spends WHERE expires_at > ?", now);
  }

  /** Drops what no longer counts, and returns when the last of the rest expires. It reads the whole table. */
  prune(now: number): number | undefined {
    this.db.run("DELETE FROM spends WHERE expires_at <= ?", now);
    this.memo.clear();
    return this.db.value<number>("SELECT max(expires_at) FROM spends");
  }

  private endsOf(counter: string): Ends {
    const known = this.memo.get(counter);
    if (known) return known;
    const query = "SELECT expires_at, amount, through FROM spends WHERE counter = ? ORDER BY expires_at DESC LIMIT 1";
    const ends = { last: this.db.all<SpendRow>(query, counter).flatMap(spendsIn)[0] };
    this.memo.set(counter, ends);
    return ends;
  }
}

/** What these counters hold, those that last longest first. The values of a `distinct` limit count as one. */
export function usageOf(ledger: Ledger, counters: string[], now: number, limit: number): Usage[] {
  const lastOf = (counter: string): number => ledger.last(counter)?.expiresAt ?? 0;
  const limits = Map.groupBy(new Set(counters), (counter) => counter.split(VALUE_SEPARATOR, 1)[0] ?? "");
  return Array.from(limits, ([name, all]) => ({ name, all, expiries: all.map(lastOf).sort((a, b) => a - b) }))
    .sort((one, other) => (other.expiries.at(-1) ?? 0) - (one.expiries.at(-1) ?? 0))
    .slice(0, limit)
    .map(({ name, all, expiries }) =>
      all.includes(name)
        ? {
            ...splitSession(name),
            used: String(usedOf(ledger, name, now)),
            freesAt: ledger.firstAfter(name, now)?.expiresAt ?? now,
          }
        : { ...splitSession(name), used: String(all.length), freesAt: expiries[0] ?? now },
    );
}

export function toStored({ expiresAt, amount, through }: Spend): StoredSpend {
  return [expiresAt, String(amount), String(through)];
}

export function toSpend([expiresAt, amount, through]: StoredSpend): Spend {
  return { expiresAt, amount: Decimal.of(amount), through: Decimal.of(through) };
}

function spendsIn({ expires_at, amount, through, earlier }: SpendRow): Spend[] {
  const stored: StoredSpend[] = JSON.parse(earlier ?? "[]");
  stored.push([expires_at, amount, through]);
  return stored.map(toSpend);
}
