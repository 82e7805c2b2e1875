import { Cache } from "../../memory/cache.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../../text/durations.ts";
import type { Database } from "../database.ts";

/** Each period is a whole number of the one before it. */
const PERIODS_MS = [MINUTE_MS, HOUR_MS, DAY_MS];
const SERIES_PER_ROW = 512;
const TALLY_BYTES = 50;

/** A number of calls in one series. In a change, it is negative for calls that have left the series. */
export interface Tally {
  time: number;
  series: number;
  count: number;
}

/** Calls by the id of their series. */
type Counts = Record<number, number>;

/**
 * How many calls each series has in each minute, so that counting never reads the calls themselves. Hours and days are
 * added up when they are first read after their end, and dropped if one of their minutes changes. A row holds many
 * series, since rows are what reading and writing are billed by.
 */
export class Totals {
  /** An open dashboard asks for the same periods every few seconds, and only the newest has changed. */
  private readonly cached = new Cache<Tally[]>({ bytesOf: (all) => all.length * TALLY_BYTES });

  constructor(private readonly db: Database) {
    db.whenUndone(() => this.cached.clear());
  }

  /** Call in the transaction that changes the calls. */
  apply(changes: Tally[]): void {
    for (const [minute, ofMinute] of Map.groupBy(changes, ({ time }) => floorTo(time, MINUTE_MS))) {
      this.add(MINUTE_MS, minute, ofMinute);
      for (const period of PERIODS_MS) {
        const start = floorTo(minute, period);
        this.cached.delete(`${period} ${start}`);
        if (period > MINUTE_MS) this.db.run("DELETE FROM totals WHERE period = ? AND start = ?", period, start);
      }
    }
  }

  /** Covers whole minutes from `since` up to `until`. Each list is of one period, no longer than `period`. */
  *read(since: number, until: number, period: number): Generator<Tally[]> {
    const shorter = PERIODS_MS[PERIODS_MS.indexOf(period) - 1];
    for (let minute = this.firstMinute(since); minute < until; ) {
      const [start, end] = [floorTo(minute, period), floorTo(minute, period) + period];
      const isWhole = start >= since && end <= Math.min(until, Date.now());
      if (shorter === undefined) yield this.stored(period, start);
      else if (isWhole) yield this.addedUp(period, start, shorter);
      else yield* this.read(Math.max(start, since), Math.min(end, until), shorter);
      minute = this.firstMinute(end);
    }
  }

  private addedUp(period: number, start: number, shorter: number): Tally[] {
    const stored = this.stored(period, start);
    if (stored.length > 0) return stored;
    const parts = this.read(start, start + period, shorter).flatMap((tallies) => {
      // Left in the cache, the parts would push out the periods that are read again.
      this.cached.delete(`${shorter} ${tallies[0]?.time}`);
      return tallies;
    });
    this.db.transaction(() => this.add(period, start, parts));
    return this.stored(period, start);
  }

  private stored(period: number, start: number): Tally[] {
    const tallies =
      this.cached.get(`${period} ${start}`) ??
      this.db
        .column<string>("SELECT counts FROM totals WHERE period = ? AND start = ?", period, start)
        .flatMap((counts) => Object.entries<number>(JSON.parse(counts)))
        .map(([series, count]) => ({ time: start, series: Number(series), count }));
    if (tallies.length > 0) this.cached.set(`${period} ${start}`, tallies);
    return tallies;
  }

  private firstMinute(since: number): number {
    const query = "SELECT min(start) FROM totals WHERE period = ? AND start >= ?";
    return this.db.value<number>(query, MINUTE_MS, since) ?? Infinity;
  }

  private add(period: number, start: number, tallies: Iterable<Tally>): void {
    const sums = new Map<number, number>();
    for (const { series, count } of tallies) sums.set(series, (sums.get(series) ?? 0) + count);
    for (const [part, ofPart] of Map.groupBy(sums, ([series]) => Math.floor(series / SERIES_PER_ROW))) {
      const row = "FROM totals WHERE period = ? AND start = ? AND part = ?";
      const counts: Counts = JSON.parse(this.db.value(`SELECT counts ${row}`, period, start, part) ?? "{}");
      for (const [series, count] of ofPart) counts[series] = (counts[series] ?? 0) + count;
      const left = Object.entries(counts).filter(([, count]) => count > 0);
      if (left.length === 0) this.db.run(`DELETE ${row}`, period, start, part);
      else this.db.put("totals", { period, start, part, counts: JSON.stringify(Object.fromEntries(left)) });
    }
  }
}

export function floorTo(time: number, period: number): number {
  return time - (time % period);
}
