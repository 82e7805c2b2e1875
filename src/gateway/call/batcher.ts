import { LRUCache } from "lru-cache";
import { pause } from "../../async/timing.ts";
import { flowIn } from "../../policy/baseline.ts";
import type { Reading } from "../../policy/flow/results.ts";
import {
  type AdmissionRequest,
  type AdmissionResult,
  type Batch,
  type CallReport,
  type Shown,
  type Ticket,
  ticketFor,
} from "../../state/agent/admissions.ts";
import type { Answer } from "../../state/agent/caller.ts";
import type { CallStatus } from "../../state/call-row.ts";
import { isOverloaded } from "../../state/env.ts";
import type { RequestContext } from "../context.ts";

/** While a batch is on its way, a call waits for others to share its commit: one tick, and longer after large batches. */
const GATHERING = { callsPerMs: 3, longestMs: 5, decay: 0.9 };
/** How long a report waits to be sent along with the next admission: longer if the agent's last two calls were that close. */
const REPORT_WITHIN_MS = { usual: 50, busy: 250 };
/** How long a call waits for the first in the queue to send it, before it sends the queue itself. */
const TAKE_OVER_MS = 100;
/** Longer than the runtime itself tries to reach an object. */
const PATIENCE_MS = 20_000;
const MAX_BATCH = 100;
const MAX_SEARCHES = 100;

/** Undefined if the object failed. */
type Decided = Answer<AdmissionResult> | undefined;

interface Queued {
  request: AdmissionRequest;
  answer: PromiseWithResolvers<Decided>;
}

const batchers = new LRUCache<string, AdmissionBatcher>({ max: 10_000 });

/**
 * Sends one isolate's admissions to one Agent object. Calls that come at the same moment share one request and one
 * commit with the reports of earlier calls. Nothing is decided here, and no call goes on before its own answer is durable.
 */
export class AdmissionBatcher {
  private readonly queue: Queued[] = [];
  private readonly reports: { report: CallReport; endedAt: number }[] = [];
  private readonly searches: { source: string; origins: Reading["origins"]; since: number }[] = [];
  private reportsDueAt = 0;
  private reportWithinMs = REPORT_WITHIN_MS.usual;
  private submittedAt = 0;
  private inFlight = 0;
  /** The size of the largest recent batch. It fades with each smaller one. */
  private load = 0;

  static of({ claim }: RequestContext): AdmissionBatcher {
    let batcher = batchers.get(claim.id);
    if (!batcher) {
      batcher = new AdmissionBatcher();
      batchers.set(claim.id, batcher);
    }
    return batcher;
  }

  async submit(ctx: RequestContext, request: AdmissionRequest): Promise<Answer<AdmissionResult>> {
    const queued: Queued = { request, answer: Promise.withResolvers() };
    const now = Date.now();
    this.reportWithinMs = REPORT_WITHIN_MS[now - this.submittedAt < REPORT_WITHIN_MS.busy ? "busy" : "usual"];
    this.submittedAt = now;
    const isFirst = this.queue.push(queued) === 1;
    const answer = await (isFirst ? this.lead(ctx, queued) : this.follow(ctx, queued));
    if (answer) return answer;
    throw new Error("The Agent object did not decide the call.");
  }

  /** Nobody waits for this. If it is lost, the row ends as `unknown` and nothing is given back. */
  report(ctx: RequestContext, report: CallReport): void {
    const now = Date.now();
    this.reports.push({ report, endedAt: now });
    // A call that was never sent gives its budget back, and the next call may need it at once.
    if (report.status === "not_sent") this.send(ctx, []);
    else if (this.reportsDueAt < now) {
      this.reportsDueAt = now + this.reportWithinMs;
      ctx.background.waitUntil(this.flushLater(ctx));
    }
  }

  /** Keeps the search for a result's destinations off the path of the calls. If it is lost, a refusal names no origin. */
  noteLater(source: string, origins: Reading["origins"]): void {
    if (this.searches.length < MAX_SEARCHES) this.searches.push({ source, origins, since: Date.now() });
  }

  /** They run when no call is waiting, when a call names a destination, or when they have waited as long as a report may. */
  private dueSearches(queue: Queued[], now: number): Shown[] {
    const [oldest] = this.searches;
    const isNeeded = queue.length === 0 || queue.some(({ request }) => flowIn(request.verdict)?.destinations.length);
    if (!oldest || (!isNeeded && now < oldest.since + REPORT_WITHIN_MS.usual)) return [];
    return this.searches
      .splice(0)
      .map(({ source, origins }) => ({ source, exposes: false, observations: origins() }))
      .filter(({ observations }) => observations.length > 0);
  }

  /** The first call in the queue sends them all. A lone call never waits. */
  private async lead(ctx: RequestContext, { answer }: Queued): Promise<Decided> {
    if (this.inFlight > 0)
      await scheduler.wait(Math.min(Math.floor(this.load / GATHERING.callsPerMs), GATHERING.longestMs));
    this.sendAll(ctx);
    return answer.promise;
  }

  /** The first call's request may end before it has sent the queue. The timer also keeps this request alive. */
  private async follow(ctx: RequestContext, queued: Queued): Promise<Decided> {
    let timer = setTimeout(() => {
      if (this.queue.includes(queued)) this.sendAll(ctx);
      timer = setTimeout(() => queued.answer.resolve(undefined), PATIENCE_MS);
    }, TAKE_OVER_MS);
    const answer = await queued.answer.promise;
    clearTimeout(timer);
    return answer;
  }

  private sendAll(ctx: RequestContext): void {
    this.load = Math.max(this.queue.length, this.load * GATHERING.decay);
    while (this.queue.length > 0) this.send(ctx, this.queue.splice(0, MAX_BATCH));
  }

  /** Reports that are sent alone cost the object a write each, so they go only once the oldest has waited its whole time. */
  private async flushLater(ctx: RequestContext): Promise<void> {
    await pause(this.reportWithinMs);
    this.reportsDueAt = 0;
    const [oldest] = this.reports;
    if (!oldest) return;
    const leftMs = oldest.endedAt + this.reportWithinMs - Date.now();
    if (leftMs > 0) await pause(leftMs);
    if (this.reports[0] === oldest) this.send(ctx, []);
  }

  private send(ctx: RequestContext, queue: Queued[]): void {
    const now = Date.now();
    const reports = this.reports.splice(0).map(({ report, endedAt }) => ({ ...report, endedAgoMs: now - endedAt }));
    const deliver = async (): Promise<void> => {
      try {
        const batch: Batch = [queue.map(({ request }) => request), reports, this.dueSearches(queue, now)];
        const answers: (Decided | null)[] = JSON.parse(await ctx.agent.admitBatch(JSON.stringify(batch)));
        for (const [index, { answer }] of queue.entries()) answer.resolve(answers[index] ?? undefined);
      } catch (error) {
        console.error("The Agent object could not be reached:", error);
        for (const { answer } of queue) answer.resolve(undefined);
        // Unlike an admission, a report can safely come twice.
        if (reports.length > 0 && !isOverloaded(error)) {
          await pause(REPORT_WITHIN_MS.usual);
          await ctx.agent.admitAll([], reports).catch(() => undefined);
        }
      } finally {
        this.inFlight--;
      }
    };
    this.inFlight++;
    ctx.background.waitUntil(deliver());
  }
}

/** Reports how a logged request ended. */
export function settle(
  ctx: RequestContext,
  ticket: Ticket,
  status: CallStatus,
  shown?: Shown,
  errorType?: string,
): void {
  // Only a call that was never sent gets its charges back, so no other report need carry them.
  const needed = status === "not_sent" ? ticket : ticketFor(ticket.seq);
  AdmissionBatcher.of(ctx).report(ctx, { ticket: needed, listener: ctx.listener.name, status, shown, errorType });
}
