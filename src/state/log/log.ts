import { DurableObject } from "cloudflare:workers";
import { DAY_MS, HOUR_MS } from "../../text/durations.ts";
import { Alarm, earliest } from "../alarm.ts";
import type { CallRow } from "../call-row.ts";
import { CommitBatcher } from "../commit-batcher.ts";
import { Database } from "../database.ts";
import { type Env, type Remote, stub } from "../env.ts";
import type { WebhookEvent } from "../webhook-event.ts";
import type { LogControl } from "../workspace/dependents.ts";
import type { Overview } from "../workspace/lifecycle.ts";
import { workspaceOf } from "../workspace/workspace.ts";
import { Blocks } from "./blocks.ts";
import { type CallChange, LoggedCalls } from "./calls.ts";
import type { CallCounts } from "./counts.ts";
import { Deliveries } from "./deliveries.ts";
import { CallEvents, webhookBody } from "./events.ts";
import type { CallFilter, CallKey } from "./filter.ts";
import { MIGRATIONS } from "./migrations.ts";
import { OldCalls } from "./old-calls.ts";
import { type CallInContext, type CallPage, CallQueries } from "./queries.ts";
import { type CallResult, Results } from "./results.ts";
import { DeliverySender } from "./sender.ts";
import { Series } from "./series.ts";
import { slackBlocks } from "./slack-message.ts";
import { otlpBody, SPANS_PER_REQUEST } from "./spans.ts";
import { termsOf } from "./terms.ts";
import { Totals } from "./totals.ts";

const SETTINGS_FRESH_MS = 60_000;
const EXPIRE_EVERY_MS = HOUR_MS;
const MAX_BATCH_CHANGES = 500;
const UPGRADE_PAUSE_MS = 100;

export type LogHealth = ReturnType<Log["health"]>;

/** A workspace's call log, webhooks and spans. It is a separate object, so that logging never delays a revocation. */
export class Log extends DurableObject<Env> implements LogControl {
  private readonly db = new Database(this.ctx.storage, MIGRATIONS);
  private readonly series = new Series(this.db);
  private readonly totals = new Totals(this.db);
  private readonly blocks = new Blocks(this.db, termsOf);
  private readonly old = new OldCalls(this.db);
  private readonly calls = new LoggedCalls(this.db, this.blocks, this.series, this.totals, this.old);
  private readonly queries = new CallQueries(this.blocks, this.series, this.totals, this.old);
  private readonly results = new Results(this.db, this.env);
  private readonly events = new CallEvents(this.db);
  private readonly deliveries = new Deliveries(this.db);
  private readonly chores = new Alarm(this.ctx.storage);
  private readonly sender = new DeliverySender(this.env, this.deliveries, this.chores);
  private readonly batches = new CommitBatcher({ closeMs: 50, waitMs: 50 });
  private batch: { changes: CallChange[]; isStored: Promise<boolean> } | undefined;
  private reconfigurations = 0;
  private known: { workspace: Promise<Overview | undefined>; readAt: number } | undefined;

  /** `ingest` for one agent, with a JSON text, which costs much less to pass between objects than the values do. */
  append(workspaceId: string, agent: string, changes: string): Promise<boolean> {
    return this.ingest(
      workspaceId,
      JSON.parse(changes).map((change: object) => Object.assign(change, { agent })),
    );
  }

  /** Stores rows and patches. Returns false if the log is full, in which case the Agent object keeps them. */
  ingest(workspaceId: string, changes: CallChange[]): Promise<boolean> {
    // Shipments that come together are stored as one, so that the open block and the totals are rewritten once.
    const turn = this.batches.join();
    if (this.batch && this.batch.changes.length + changes.length <= MAX_BATCH_CHANGES) {
      this.batch.changes.push(...changes);
      return this.batch.isStored;
    }
    const isStored = Promise.resolve(turn).then(() => {
      this.batch = undefined;
      return this.store(workspaceId, changes);
    });
    this.batch = { changes, isStored };
    return isStored;
  }

  private async store(workspaceId: string, changes: CallChange[]): Promise<boolean> {
    const workspace = await this.workspace(workspaceId);
    if (!workspace) return true;
    this.upgrade();
    if (!this.makeRoom(workspace)) return false;
    this.db.transaction(() => {
      // Webhooks and spans are queued in the same transaction as their rows, so each is queued exactly once.
      const ended = this.calls.store(changes).filter(({ status }) => status !== "pending");
      if (workspace.receivers.some(({ kind }) => kind === "webhook")) {
        for (const event of ended.flatMap((row) => this.events.of(row, workspace) ?? []))
          this.enqueueEvent(workspace, event);
      }
      this.enqueueSpans(workspace, ended);
    });
    // The object is awake anyway, which spares an alarm.
    if (this.nextExpiry() <= Date.now()) await this.alarm();
    return true;
  }

  /** Sends an event that no call caused, to every webhook that wants it or to one. */
  async announce(workspaceId: string, event: WebhookEvent, only?: string): Promise<void> {
    const workspace = await this.workspace(workspaceId);
    if (workspace) this.enqueueEvent(workspace, event, only);
  }

  /** Sends to a receiver again that was disabled or paused. */
  enable(receiver: string): void {
    this.deliveries.enable(receiver);
    this.chores.within(0);
  }

  page(filter: CallFilter, limit: number, before?: CallKey): CallPage {
    this.upgrade();
    return this.queries.page(filter, limit, before);
  }

  counts(filter: CallFilter & { since: number; until: number }, intervalMs: number): CallCounts {
    this.upgrade();
    return this.queries.counts(filter, intervalMs);
  }

  find(agent: string, seq: number, around: number): CallInContext | undefined {
    return this.queries.find(agent, seq, around);
  }

  /** A result makes room only by pushing out older results. */
  async keepResult(workspaceId: string, call: string, result: CallResult): Promise<void> {
    if (!(await this.workspace(workspaceId))?.settings.log_results) return;
    const store = await this.results.seal(workspaceId, call, result);
    const workspace = await this.workspace(workspaceId);
    if (!workspace) return;
    if (this.isFull(workspace)) this.results.drop();
    if (this.isFull(workspace)) return;
    this.db.transaction(store);
    const next = this.nextExpiry();
    if (next === 0 || next > Date.now() + resultsLastMs(workspace)) this.expireSoon();
  }

  async hasResult(workspaceId: string, call: string): Promise<boolean> {
    const workspace = await this.workspace(workspaceId);
    return workspace !== undefined && this.results.has(call, Date.now() - resultsLastMs(workspace));
  }

  async result(workspaceId: string, call: string): Promise<CallResult | undefined> {
    const workspace = await this.workspace(workspaceId);
    return workspace && this.results.open(workspaceId, call, Date.now() - resultsLastMs(workspace));
  }

  reseal(workspaceId: string): Promise<number> {
    return this.results.reseal(workspaceId);
  }

  health() {
    return {
      bytes: this.db.bytes,
      // True if the last batch was refused because the log is full.
      isFull: this.db.fact<boolean>("full") ?? false,
      receivers: this.deliveries.health(),
    };
  }

  reconfigure(): void {
    this.known = undefined;
    this.reconfigurations++;
    this.db.setFact("overview", null);
    this.expireSoon();
  }

  erase(): Promise<void> {
    this.known = undefined;
    this.reconfigurations++;
    return this.db.erase();
  }

  override alarm(): Promise<void> {
    return this.chores.run(async () => {
      const workspaceId = this.db.fact<string>("workspace");
      const workspace = workspaceId === undefined ? undefined : await this.workspace(workspaceId);
      if (!workspace) return undefined;
      this.upgrade();
      this.deliveries.keepOnly(workspace.receivers.map(({ id }) => id));
      return earliest(this.sender.dispatch(workspace.id, workspace.receivers), this.expire(workspace));
    });
  }

  private enqueueEvent({ name, receivers }: Overview, event: WebhookEvent, only?: string): void {
    for (const { id, kind, events, slack_buttons } of receivers) {
      const isWanted = only === undefined ? (events?.some((type) => type === event.type) ?? true) : id === only;
      if (kind !== "webhook" || !isWanted) continue;
      const blocks =
        slack_buttons && event.request ? slackBlocks({ ...event.request, workspace: name, webhook: id }) : undefined;
      this.enqueue(id, webhookBody(event, name, blocks), event.type !== "call.denied");
    }
  }

  private enqueueSpans({ name, receivers }: Overview, rows: CallRow[]): void {
    const collector = receivers.find(({ kind }) => kind === "otlp");
    for (let start = 0; collector && start < rows.length; start += SPANS_PER_REQUEST) {
      this.enqueue(collector.id, otlpBody(rows.slice(start, start + SPANS_PER_REQUEST), name), false);
    }
  }

  private enqueue(receiver: string, body: string, isUrgent: boolean): void {
    this.deliveries.enqueue(receiver, body, isUrgent, Date.now());
    this.chores.within(0);
  }

  private upgrade(): void {
    if (!this.old.isEmpty && this.db.transaction(() => this.calls.upgrade())) this.chores.within(UPGRADE_PAUSE_MS);
  }

  private isFull({ settings }: Overview): boolean {
    return this.db.bytes >= settings.log_max_megabytes * 1_000_000;
  }

  /** A full log deletes results and then refusals, but never a forwarded call, so a flood cannot erase what agents did. */
  private makeRoom(workspace: Overview): boolean {
    for (let rounds = 0; rounds < 10 && this.isFull(workspace); rounds++)
      if (!this.results.drop() && !this.db.transaction(() => this.calls.dropRefusals())) break;
    const isFull = this.isFull(workspace);
    if (isFull !== (this.db.fact("full") ?? false)) this.db.setFact("full", isFull);
    return !isFull;
  }

  private nextExpiry(): number {
    return this.db.fact<number>("next expiry") ?? 0;
  }

  private expireSoon(): void {
    this.db.setFact("next expiry", 0);
    this.chores.within(0);
  }

  /** Returns the time for an alarm. That is later than the next expiry is due, so that a shipment can do the work first. */
  private expire(workspace: Overview): number | undefined {
    const now = Date.now();
    const [callsMs, resultsMs] = [workspace.settings.log_retention_days * DAY_MS, resultsLastMs(workspace)];
    if (now < this.nextExpiry()) return this.nextExpiry() + EXPIRE_EVERY_MS;
    const hasMore = this.db.transaction(() => [this.results.drop(now - resultsMs), this.calls.expire(now - callsMs)]);
    if (hasMore.includes(true)) return now;
    if (!this.old.isEmpty) return now + UPGRADE_PAUSE_MS;
    const [call, result] = [this.blocks.oldestTime(), this.results.oldestTime()];
    const oldest = earliest(call && call + callsMs, result && result + resultsMs);
    const next = oldest && Math.max(oldest, now + EXPIRE_EVERY_MS);
    this.db.setFact("next expiry", next ?? 0);
    return next && next + EXPIRE_EVERY_MS;
  }

  /** Undefined once the workspace has been deleted. */
  private async workspace(id: string): Promise<Overview | undefined> {
    const now = Date.now();
    if (!this.known || this.known.readAt <= now - SETTINGS_FRESH_MS)
      this.known = { workspace: this.read(id), readAt: now };
    return this.known.workspace.catch((error: unknown) => {
      this.known = undefined;
      throw error;
    });
  }

  /** The settings are stored, so that waking costs no request. Receivers are not, since they hold sealed secrets. */
  private async read(id: string): Promise<Overview | undefined> {
    const stored = this.db.fact<Overview | null>("overview");
    if (stored) return stored;
    const [changes, workspace] = [this.reconfigurations, await workspaceOf(this.env, id).overview()];
    // The id is stored because the alarm handler has no caller to supply it.
    if (workspace && !this.db.fact("workspace")) this.db.setFact("workspace", id);
    if (workspace?.receivers.length === 0 && changes === this.reconfigurations) this.db.setFact("overview", workspace);
    return workspace;
  }
}

function resultsLastMs({ settings }: Overview): number {
  return Math.min(settings.log_results_days, settings.log_retention_days) * DAY_MS;
}

export const logOf = (env: Env, workspaceId: string): Remote<Log> => stub(env.LOGS, workspaceId);
