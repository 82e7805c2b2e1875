import { LRUCache } from "lru-cache";
import type { Admission, Application, Report } from "../../state/agent/admission.ts";
import type { Answer } from "../../state/agent/caller.ts";
import { pause } from "../../upstream/timing.ts";
import type { Visit } from "../visit.ts";

/** How long a call waits for company, if others are under way. */
const GATHER_MS = 5;
/** How long the end of a call waits for another call to travel with. */
const REPORT_WITHIN_MS = 50;
/** Longer than the runtime itself tries to reach an object. */
const PATIENCE_MS = 20_000;
const MAX_BATCH = 100;

interface Applicant {
  application: Application;
  /** Undefined if the object failed. */
  answer: PromiseWithResolvers<Answer<Admission> | undefined>;
}

const lanes = new LRUCache<string, Lane>({ max: 10_000 });

/**
 * One isolate's way to one Agent object. Calls that come at the same moment, and the ends of earlier ones, share one
 * request and one commit. Nothing is decided here, and no call goes on before its own answer is durable.
 */
export class Lane {
  private readonly applicants: Applicant[] = [];
  private readonly reports: { report: Report; endedAt: number }[] = [];
  private reportsDueAt = 0;
  private underWay = 0;

  static of({ claim }: Visit): Lane {
    let lane = lanes.get(claim.id);
    if (!lane) {
      lane = new Lane();
      lanes.set(claim.id, lane);
    }
    return lane;
  }

  async apply(visit: Visit, application: Application): Promise<Answer<Admission>> {
    const applicant: Applicant = { application, answer: Promise.withResolvers() };
    this.applicants.push(applicant);
    // A lone call never waits. Each of the others has a timer of its own, since any request may end at any time.
    if (this.underWay > 0 || this.applicants.length > 1) await scheduler.wait(GATHER_MS);
    const isSender = this.applicants.includes(applicant);
    while (isSender && this.applicants.length > 0) this.send(visit, this.applicants.splice(0, MAX_BATCH));

    // Without a timer, the runtime would end a request that only waits for another one's answer.
    const timer = isSender ? undefined : setTimeout(() => applicant.answer.resolve(undefined), PATIENCE_MS);
    const answer = await applicant.answer.promise;
    if (timer !== undefined) clearTimeout(timer);
    if (answer) return answer;
    throw new Error("The Agent object did not decide the call.");
  }

  /** Nobody waits for this. If it is lost, the row ends as `unknown` and nothing is given back. */
  report(visit: Visit, report: Report): void {
    const now = Date.now();
    this.reports.push({ report, endedAt: now });
    // What a call that was never sent gives back, the next one may need.
    if (report.status === "not_sent") this.send(visit, []);
    else if (this.reportsDueAt < now) {
      this.reportsDueAt = now + REPORT_WITHIN_MS;
      visit.background.waitUntil(pause(REPORT_WITHIN_MS).then(() => this.flush(visit)));
    }
  }

  private flush(visit: Visit): void {
    this.reportsDueAt = 0;
    if (this.reports.length > 0) this.send(visit, []);
  }

  private send(visit: Visit, applicants: Applicant[]): void {
    const now = Date.now();
    const reports = this.reports.splice(0).map(({ report, endedAt }) => ({ ...report, endedAgoMs: now - endedAt }));
    const exchange = async (): Promise<void> => {
      try {
        const answers = await visit.agent.admitAll(
          applicants.map(({ application }) => application),
          reports,
        );
        for (const [index, { answer }] of applicants.entries()) answer.resolve(answers[index]);
      } catch (error) {
        console.error("The Agent object could not be reached:", error);
        for (const { answer } of applicants) answer.resolve(undefined);
        // Unlike an admission, a report can safely come twice.
        if (reports.length > 0) await visit.agent.admitAll([], reports).catch(() => undefined);
      } finally {
        this.underWay--;
      }
    };
    this.underWay++;
    visit.background.waitUntil(exchange());
  }
}
