import type { Ledger, Spend } from "../../policy/limiter.ts";
import { MemoryLedger } from "../../policy/memory-ledger.ts";
import type { Database } from "../database.ts";
import { SqlLedger, type StoredSpend, toSpend, toStored, type Usage, usageOf } from "../ledger.ts";
import type { Journal } from "./journal.ts";

/** More than this in a checkpoint are moved to the table. */
const MAX_RECENT_SPENDS = 200;

type Entry = [counter: string, ...spends: StoredSpend[]];

/**
 * An agent's counters. A counter's recent spends are in memory and in the journal, and its older ones in blocks in the
 * table, which is read only at the ends of a window. So waking costs the same however long the window is.
 */
export class Counters implements Ledger {
  private readonly stored: SqlLedger;
  private readonly inMemory = new MemoryLedger();
  private changes: Entry[] = [];

  constructor(
    private readonly db: Database,
    private readonly journal: Journal,
  ) {
    this.stored = new SqlLedger(db);
    journal.add<Entry>("spend", {
      changes: () => this.changes.splice(0),
      snapshot: () => {
        this.changes = [];
        return Array.from(this.inMemory.spends, ([counter, spends]): Entry => [counter, ...spends.map(toStored)]);
      },
      replay: ([counter, ...spends]) => {
        for (const spend of spends) this.inMemory.put(counter, toSpend(spend));
      },
      clear: () => {
        this.changes = [];
        this.inMemory.spends.clear();
      },
    });
  }

  firstAfter(counter: string, time: number): Spend | undefined {
    return this.stored.firstAfter(counter, time) ?? this.recent.firstAfter(counter, time);
  }

  last(counter: string): Spend | undefined {
    return this.recent.last(counter) ?? this.stored.last(counter);
  }

  lastExpiries(prefix: string, time: number): Map<string, number> {
    return new Map([...this.stored.lastExpiries(prefix, time), ...this.recent.lastExpiries(prefix, time)]);
  }

  /** To change a spend that is in the table, as a late refund does, its block and the later ones come back to memory. */
  put(counter: string, spend: Spend): void {
    if (spend.expiresAt <= (this.stored.last(counter)?.expiresAt ?? 0))
      this.db.transaction(() => {
        for (const each of this.stored.takeFrom(counter, spend.expiresAt)) this.note(counter, each);
        this.journal.write();
      });
    this.note(counter, spend);
  }

  usage(now: number, limit: number): Usage[] {
    return usageOf(this, [...this.stored.counters(now), ...this.recent.lastExpiries("", now).keys()], now, limit);
  }

  /** Keeps a checkpoint small. Call it in that transaction. */
  spill(now: number): void {
    const { recent } = this;
    recent.prune(now);
    if ([...recent.spends.values()].reduce((sum, { length }) => sum + length, 0) <= MAX_RECENT_SPENDS) return;
    for (const [counter, spends] of recent.spends) this.stored.append(counter, spends);
    recent.spends.clear();
  }

  /** Returns when the last spend in the table expires. */
  prune(now: number): number | undefined {
    return this.stored.prune(now);
  }

  private note(counter: string, spend: Spend): void {
    this.recent.put(counter, spend);
    this.changes.push([counter, toStored(spend)]);
  }

  private get recent(): MemoryLedger {
    this.journal.load();
    return this.inMemory;
  }
}
