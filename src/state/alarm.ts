import { backoffMs } from "../async/timing.ts";

const RETRY_MS = { first: 1000, longest: 60_000 };
const OVERDUE_MS = 5000;

/** An object has only one alarm, so all its background tasks share it. Each run returns the time of the next. */
export class Alarm {
  private setFor = Infinity;
  private failures = 0;
  private lastRunAt = 0;

  constructor(private readonly storage: DurableObjectStorage) {}

  /** Asks for a run within `ms`. Setting an alarm costs a write, so one that is soon enough is left alone. */
  within(ms: number): void {
    const now = Date.now();
    const time = now + ms;
    // A time that is long past waits behind a slow run, or was set in a transaction that was rolled back.
    const isOverdue = this.setFor <= now - OVERDUE_MS;
    if (time >= this.setFor && !isOverdue) return;
    this.setFor = isOverdue ? now : time;
    void this.storage.setAlarm(this.setFor);
  }

  /** Whether the last run succeeded and was at least `ms` ago. The tasks can then run at once, without an alarm. */
  hasRested(ms: number): boolean {
    return this.failures === 0 && this.lastRunAt <= Date.now() - ms;
  }

  /** The runtime stops retrying an alarm after six failures, so this catches errors and retries without limit. */
  async run(chores: () => Promise<number | undefined>): Promise<void> {
    const wasPending = this.setFor !== Infinity && this.setFor > Date.now();
    this.setFor = Infinity;
    this.lastRunAt = Date.now();
    try {
      const next = await chores();
      this.failures = 0;
      if (next !== undefined) this.within(Math.max(next - Date.now(), 10));
      // A run ahead of its alarm has left that alarm nothing to do.
      else if (wasPending && this.setFor === Infinity) await this.storage.deleteAlarm();
    } catch (error) {
      console.error("A background task failed and will be retried:", error);
      this.within(backoffMs(this.failures++, RETRY_MS));
    }
  }
}

export function earliest(...times: (number | undefined)[]): number | undefined {
  const given = times.filter((time) => time !== undefined);
  return given.length > 0 ? Math.min(...given) : undefined;
}
