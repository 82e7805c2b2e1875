import { Decimal } from "../json/decimal.ts";
import type { Ledger, Spend } from "./limiter.ts";
import { partitionPoint } from "./partition-point.ts";

export class MemoryLedger implements Ledger {
  /** Each counter's spends, by expiry. */
  readonly spends = new Map<string, Spend[]>();

  get size(): number {
    return this.spends.size;
  }

  firstAfter(counter: string, time: number): Spend | undefined {
    return firstAfter(this.spends.get(counter) ?? [], time);
  }

  last(counter: string): Spend | undefined {
    return this.spends.get(counter)?.at(-1);
  }

  lastExpiries(prefix: string, time: number): Map<string, number> {
    const expiries = new Map<string, number>();
    for (const [counter, spends] of this.spends) {
      const expiresAt = spends.at(-1)?.expiresAt ?? 0;
      if (expiresAt > time && counter.startsWith(prefix)) expiries.set(counter, expiresAt);
    }
    return expiries;
  }

  put(counter: string, spend: Spend): void {
    const spends = this.spends.get(counter) ?? [];
    const index = countUpTo(spends, spend.expiresAt - 1);
    const replaced = spends[index]?.expiresAt === spend.expiresAt ? 1 : 0;
    // A spend of zero changes no total. If it were kept, each refunded call would leave one for a whole window.
    if (spend.amount.compare(Decimal.ZERO) === 0) spends.splice(index, replaced);
    else spends.splice(index, replaced, spend);
    this.spends.set(counter, spends);
  }

  /** Drops what no longer counts. */
  prune(now: number): void {
    for (const [counter, spends] of this.spends) {
      spends.splice(0, countUpTo(spends, now));
      if (spends.length === 0) this.spends.delete(counter);
    }
  }
}

export function firstAfter(spends: Spend[], time: number): Spend | undefined {
  return spends[countUpTo(spends, time)];
}

function countUpTo(spends: Spend[], time: number): number {
  return partitionPoint(spends, ({ expiresAt }) => expiresAt <= time);
}
