import { pause } from "../async/timing.ts";
import type { CallFilters, CallJson } from "../control/calls.ts";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../text/durations.ts";
import { readPages, type WorkspaceApi } from "./api-client.ts";
import { Exit, Failure } from "./failure.ts";
import { note } from "./output.ts";

const POLL_MS = 1000;
/** Most polls look this far back. Every 30th poll, and the first after an outage, checks the whole history. */
const USUAL_LAG_MS = 2 * MINUTE_MS;
const POLLS_PER_SWEEP = 30;
const LONGEST_LAG_MS = HOUR_MS;
/** The API refuses to count a much longer span by the minute. */
const LONGEST_SPAN_MS = DAY_MS;

/**
 * Reports each logged call once, when it has ended. Agents ship their rows apart, so a row can arrive after newer ones
 * and no cursor would find it. The log's count for each minute shows where one is missing.
 */
export class Follower {
  /** The ids that were reported, by the minute in which their calls began. */
  private readonly reported = new Map<number, Set<string>>();
  /** The oldest minute with a call that has not ended. */
  private unsettled = Infinity;
  /** Calls that began before this time are no longer looked for. */
  private floor = 0;
  private clockOffset = 0;

  constructor(
    private readonly api: WorkspaceApi,
    private readonly filters: CallFilters,
    private readonly report: (calls: CallJson[]) => void,
  ) {}

  /** Begins with the newest `limit` calls. Ends only by throwing, when the gateway refuses. */
  async run(limit: number): Promise<never> {
    await this.begin(limit);
    let isLost = false;
    for (let polls = 1; ; polls++) {
      await pause(POLL_MS);
      try {
        await (isLost || polls % POLLS_PER_SWEEP === 0 ? this.sweep() : this.catchUp(this.now() - USUAL_LAG_MS));
        if (isLost) note("The gateway is back.");
        isLost = false;
      } catch (error) {
        if (!(error instanceof Failure) || error.exitCode !== Exit.unreachable || error.reply?.status === 401)
          throw error;
        if (!isLost) note([error.message, "Waiting for it to come back."]);
        isLost = true;
      }
    }
  }

  private async begin(limit: number): Promise<void> {
    const clock = await this.api.call("GET /calls/counts", { interval: "minute" });
    this.clockOffset = Date.parse(clock.until) - Date.now();
    const { rows, more } = await this.newest(this.filters, limit);
    this.take(rows);
    const running = rows.findLast(({ status }) => status === "pending");
    if (running) this.unsettled = minuteOf(Date.parse(running.time));
    const oldest = more ? rows.at(-1)?.time : this.filters.since;
    // Calls of the same millisecond as the oldest one shown are found too, which is harmless.
    this.floor = oldest === undefined ? 0 : Date.parse(String(oldest));
    this.forgetBefore(this.now() - LONGEST_LAG_MS);
  }

  /** Looks at every minute that is remembered, and then forgets those that no row is still expected for. */
  private async sweep(): Promise<void> {
    const now = this.now();
    await this.catchUp(this.floor);
    this.forgetBefore(now - LONGEST_LAG_MS);
  }

  private async catchUp(from: number): Promise<void> {
    let since = Math.max(this.floor, Math.min(minuteOf(from), this.unsettled));
    let unsettled = Infinity;
    for (const now = this.now(); since <= now; since = minuteOf(since) + LONGEST_SPAN_MS) {
      const span = { since, until: minuteOf(since) + LONGEST_SPAN_MS, interval: "minute", superseded: true };
      const { counts } = await this.api.call("GET /calls/counts", { ...this.filters, ...span });
      for (const [minute, byOutcome] of Map.groupBy(counts, ({ time }) => Date.parse(time))) {
        const total = byOutcome.reduce((sum, { count }) => sum + count, 0);
        const missing = (): number => total - (this.reported.get(minute)?.size ?? 0);
        if (missing() > 0) await this.readMinute(minute, missing());
        if (missing() > 0) unsettled = Math.min(unsettled, minute);
      }
    }
    this.unsettled = unsettled;
  }

  /** The missing calls are usually the newest, so a busy minute rarely has to be read in full. */
  private async readMinute(minute: number, missing: number): Promise<void> {
    const span = { ...this.filters, since: Math.max(minute, this.floor), until: minute + MINUTE_MS };
    const isNew = ({ id }: CallJson): boolean => !this.reported.get(minute)?.has(id);
    for (let limit = missing + 100; ; limit *= 10) {
      const { rows, more } = await this.newest(span, limit);
      const fresh = rows.filter(isNew);
      if (!more || fresh.length >= missing) return this.take(fresh);
    }
  }

  private newest(filters: CallFilters, limit: number): Promise<{ rows: CallJson[]; more: boolean }> {
    return readPages("calls", limit, (page) => this.api.call("GET /calls", { ...filters, ...page }));
  }

  private take(newestFirst: CallJson[]): void {
    const ended = newestFirst.filter(({ status }) => status !== "pending").reverse();
    for (const { id, time } of ended) {
      const minute = minuteOf(Date.parse(time));
      this.reported.set(minute, (this.reported.get(minute) ?? new Set<string>()).add(id));
    }
    this.report(ended);
  }

  private forgetBefore(time: number): void {
    this.floor = Math.max(this.floor, Math.min(minuteOf(time), this.unsettled));
    for (const minute of this.reported.keys()) if (minute < minuteOf(this.floor)) this.reported.delete(minute);
  }

  /** Returns the time by the gateway's clock, which the rows' timestamps come from. */
  private now(): number {
    return Date.now() + this.clockOffset;
  }
}

function minuteOf(time: number): number {
  return time - (time % MINUTE_MS);
}
