import { DAY_MS, MINUTE_MS } from "../../text/durations.ts";
import { Alarm, earliest } from "../alarm.ts";
import type { Database } from "../database.ts";
import type { Env } from "../env.ts";
import { logOf } from "../log/log.ts";
import { workspaceOf } from "../workspace/workspace.ts";
import type { Approvals } from "./approvals.ts";
import type { AgentIdentity } from "./caller.ts";
import type { Calls } from "./calls.ts";
import type { Counters } from "./counters.ts";
import type { Journal } from "./journal.ts";
import { JournaledMap } from "./journaled-map.ts";
import type { Listeners } from "./listeners.ts";
import type { Observations } from "./observations.ts";
import type { Outbox } from "./outbox.ts";
import { SESSION_IDLE_MS, type Sessions } from "./sessions.ts";
import type { ToolUses } from "./tool-uses.ts";
import type { UpstreamSessions } from "./upstream-sessions.ts";

/** How long log rows gather before they are shipped. */
const SHIP_AFTER_MS = 1000;
/** A journal this long is shipped at once. At the second length the log is behind, and the rows leave memory. */
const JOURNAL_CHARACTERS = { ship: 1_000_000, spill: 3_000_000 };
/** Pruning reads whole tables, so it is done only this often. An idle agent is woken for it far less often. */
const PRUNE_EVERY_MS = { active: 10 * MINUTE_MS, idle: DAY_MS };
const SHIPMENTS_PER_RUN = 20;
const FULL_LOG_RETRY_MS = 5000;
/** Many agents share an isolate, so rows that the log has not taken stay in memory only up to here. */
const UNSHIPPED_CHARACTERS = 100_000;

export interface Tables {
  db: Database;
  journal: Journal;
  outbox: Outbox;
  calls: Calls;
  uses: ToolUses;
  counters: Counters;
  approvals: Approvals;
  observations: Observations;
  sessions: Sessions;
  upstreams: UpstreamSessions;
  listeners: Listeners;
}

/** What an Agent object does between calls, and when. */
export class Housekeeping {
  private readonly alarm: Alarm;
  private readonly times: JournaledMap<"pruned", number>;

  constructor(
    storage: DurableObjectStorage,
    private readonly env: Env,
    private readonly tables: Tables,
  ) {
    this.alarm = new Alarm(storage);
    this.times = new JournaledMap(tables.journal, "time");
  }

  /** Asks for a run within `ms`. */
  schedule(ms = SHIP_AFTER_MS): void {
    this.alarm.within(ms);
  }

  run(): Promise<void> {
    return this.alarm.run(async () => {
      const identity = this.tables.db.fact<AgentIdentity>("identity");
      return identity && this.runTasks(identity);
    });
  }

  /** Call before adding to the journal. */
  keepJournalShort(): void {
    const { characters } = this.tables.journal;
    if (characters > JOURNAL_CHARACTERS.spill) this.checkpoint(true);
    this.schedule(characters > JOURNAL_CHARACTERS.ship && this.alarm.hasRested(100) ? 0 : SHIP_AFTER_MS);
  }

  /** Calls have ended and no new one has come. The agent may now go quiet, so their outcomes must not stay in memory only. */
  keepOutcomes(): void {
    if (this.alarm.hasRested(SHIP_AFTER_MS)) void this.run();
    else if (!this.tables.calls.isAnyRunning) this.tables.journal.write();
  }

  async indexApprovals({ workspaceId, agentId }: AgentIdentity): Promise<void> {
    const changed = this.tables.approvals.unindexed();
    if (changed.length === 0) return;
    await workspaceOf(this.env, workspaceId).indexApprovals(agentId, changed);
    this.tables.approvals.markIndexed(changed);
  }

  /** Cancels the calls and streams of sessions that have ended, and closes their upstream sessions. */
  endSessions({ workspaceId }: AgentIdentity, ids: string[]): Promise<void> {
    const { listeners, upstreams } = this.tables;
    for (const id of ids) listeners.cancelAll(id);
    return upstreams.tellServers(workspaceId, upstreams.removeOf(ids));
  }

  /** Returns when to run next. */
  private async runTasks(identity: AgentIdentity): Promise<number | undefined> {
    const { db, journal, outbox, calls, approvals, listeners, upstreams } = this.tables;
    const now = Date.now();
    const isRetired = db.fact<boolean>("retired");
    listeners.sweep(now);
    void upstreams.tellServers(identity.workspaceId, upstreams.removeExcess());
    const hasApprovals = !approvals.isEmpty;
    if (hasApprovals) approvals.expire(isRetired ? Number.MAX_SAFE_INTEGER : now);
    const nextDeadline = calls.sweep(now);
    const nextPrune = this.prune(identity, now);
    // Ends that were not shipped are written too, so that they do not stay only in memory while the log is unavailable.
    const nextShipment = await this.ship(identity).finally(() =>
      journal.characters > UNSHIPPED_CHARACTERS ? this.checkpoint(true) : journal.write(),
    );
    if (hasApprovals) await this.indexApprovals(identity);
    if (!isRetired || calls.isAnyRunning || !outbox.isEmpty)
      return earliest(nextShipment, nextDeadline, hasApprovals ? approvals.prune(now) : undefined, nextPrune);

    await upstreams.tellServers(identity.workspaceId, upstreams.removeIdle(Number.MAX_SAFE_INTEGER));
    await db.erase();
    return undefined;
  }

  /** Starts the journal again from the present state. If the log is behind, what waits for it leaves memory. */
  private checkpoint(isLogBehind: boolean): void {
    const { db, journal, outbox, uses, counters } = this.tables;
    db.transaction(() => {
      if (isLogBehind) outbox.spill();
      uses.spill();
      counters.spill(Date.now());
      journal.checkpoint();
    });
  }

  /** A shipment that arrives twice is harmless, so a crash anywhere in here neither loses nor doubles a row. */
  private async ship({ workspaceId, agentId }: AgentIdentity): Promise<number | undefined> {
    for (let count = 0; count < SHIPMENTS_PER_RUN; count++) {
      const shipment = this.tables.outbox.next();
      if (!shipment) return undefined;
      const isTaken = await logOf(this.env, workspaceId).append(workspaceId, agentId, shipment.changes);
      if (!isTaken) return Date.now() + FULL_LOG_RETRY_MS;
      // The agent may have been erased meanwhile.
      if (!this.tables.db.fact("identity")) return undefined;
      shipment.acknowledge();
      if (!shipment.isLast) continue;
      this.checkpoint(false);
      return undefined;
    }
    return Date.now();
  }

  private prune(identity: AgentIdentity, now: number): number | undefined {
    const { counters, observations, sessions, upstreams, uses } = this.tables;
    const whenIdle = now + PRUNE_EVERY_MS.idle;
    if (now < (this.times.get("pruned") ?? 0) + PRUNE_EVERY_MS.active) return whenIdle;
    this.times.set("pruned", now);
    uses.prune();
    void this.endSessions(identity, sessions.expire(now));
    void upstreams.tellServers(identity.workspaceId, upstreams.removeIdle(now - SESSION_IDLE_MS));
    const next = earliest(counters.prune(now), observations.prune(now), sessions.nextExpiry(), upstreams.nextExpiry());
    return next && Math.max(next, whenIdle);
  }
}
