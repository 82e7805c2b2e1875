import type { Sighting } from "../../policy/observation.ts";
import { earliest } from "../alarm.ts";
import type { CallFacts, CallPatch, CallRow, CallStatus } from "../call-row.ts";
import type { Journal } from "./journal.ts";
import { JournaledMap } from "./journaled-map.ts";
import type { Outbox } from "./outbox.ts";
import type { ToolUses } from "./tool-uses.ts";

/** Calls that may run or wait for the Log object before more are refused. */
export const MAX_BACKLOG = 50_000;

export type StoredFacts = CallFacts & Pick<CallRow, "agent_name" | "session">;

type CallEnd = Pick<CallRow, "status" | "duration_ms" | "error_type">;

/** These names are stored. */
interface Running {
  time: number;
  deadline: number;
  toolNames: string[];
  /** The name that the call exposes the agent under, unless its report says that no free text came. */
  exposesAs?: string | null;
  /** The round after which it waits for the client to come back. */
  pausedRound?: number | null;
  approvalId?: string | null;
  method: string;
}

/**
 * An agent's calls, from their admission to their end. An end is written with the next change, which spares a write for
 * each. If a restart loses it, the call counts as running until its deadline, and its row then ends as `unknown`.
 */
export class Calls {
  private readonly running: JournaledMap<number, Running>;
  private readonly numbers: JournaledMap<"last", number>;
  /** When free text from a server last reached the agent, and from which tool. */
  private readonly exposure: JournaledMap<"last", Sighting>;
  private readonly watchers = new Map<number, PromiseWithResolvers<CallStatus>>();

  constructor(
    journal: Journal,
    private readonly outbox: Outbox,
    private readonly uses: ToolUses,
  ) {
    this.running = new JournaledMap(journal, "running");
    this.numbers = new JournaledMap(journal, "seq");
    this.exposure = new JournaledMap(journal, "exposure");
  }

  get isFull(): boolean {
    return this.outbox.size + this.running.all.size >= MAX_BACKLOG;
  }

  get isAnyRunning(): boolean {
    return this.running.all.size > 0;
  }

  /** A pending row that nobody has settled by `deadline` becomes `unknown`. */
  add(
    facts: StoredFacts,
    status: CallStatus,
    now: number,
    deadline = now,
    toolNames: string[] = [],
    exposesAs?: string,
  ): number {
    const seq = (this.numbers.get("last") ?? 0) + 1;
    this.numbers.set("last", seq);
    this.outbox.add({ ...facts, seq, time: now, status, duration_ms: null });
    const { method, approval_id: approvalId } = facts;
    if (status === "pending") this.running.set(seq, { time: now, deadline, toolNames, exposesAs, approvalId, method });
    return seq;
  }

  /** False if the call had already ended. */
  settle(seq: number, status: CallStatus, now: number, mayHaveExposed = true, error_type?: string): boolean {
    const call = this.running.get(seq);
    if (!call) return false;
    const ending = { status, duration_ms: Math.max(now - call.time, 0), error_type };
    this.end(seq, mayHaveExposed ? call : { ...call, exposesAs: null }, ending, now);
    return true;
  }

  /** A call counts from when it is admitted until it ends, so neither a race nor a slow tool gets past an `after` rule. */
  toolsUsedSince(time: number, exceptSeq?: number): string[] {
    const running = [...this.running.all].flatMap(([seq, { toolNames }]) => (seq === exceptSeq ? [] : toolNames));
    return [...new Set([...this.uses.since(time), ...running])];
  }

  /** This leaves running calls out. Otherwise calls that overlap would keep marking each other, and it would never end. */
  get certainExposure(): Sighting | undefined {
    return this.exposure.get("last");
  }

  /** Free text may be reaching the agent right now from any running call that is marked. */
  lastExposure(now: number): Sighting | undefined {
    const last = this.certainExposure;
    for (const { exposesAs } of this.running.all.values())
      if (exposesAs) return { time: now, tool: last?.tool ?? exposesAs };
    return last;
  }

  /** Notes that free text is about to reach the agent. True if the call now covers any more that it sends. */
  expose(source: string, now: number, seq?: number): boolean {
    this.noteExposure(source, now);
    return seq !== undefined && this.change(seq, { exposesAs: source });
  }

  /** The calls that have not ended, each with the promise of its status. Lists are left out, since nothing cancels them. */
  watchRunning(): { seq: number; isPaused: boolean; end: Promise<CallStatus> }[] {
    return [...this.running.all].flatMap(([seq, { method, pausedRound }]) => {
      if (method.endsWith("/list")) return [];
      const watcher = this.watchers.get(seq) ?? Promise.withResolvers();
      this.watchers.set(seq, watcher);
      return { seq, isPaused: typeof pausedRound === "number", end: watcher.promise };
    });
  }

  wasApproved(seq: number): boolean {
    return Boolean(this.running.get(seq)?.approvalId);
  }

  amend(seq: number, facts: Pick<CallPatch, "outcome" | "rule" | "would_outcome">): void {
    const call = this.running.get(seq);
    if (call) this.outbox.patch({ ...facts, seq, time: call.time });
  }

  /** The call waits for the client to come back with the state of this round. */
  pause(seq: number, round: number, deadline: number): void {
    this.change(seq, { pausedRound: round, deadline });
  }

  /** True once for each pause, which is what makes a round's state single-use. */
  resume(seq: number, round: number, now: number, deadline: number): boolean {
    const call = this.running.get(seq);
    return call?.pausedRound === round && call.deadline > now && this.change(seq, { pausedRound: null, deadline });
  }

  /** Gives up on calls whose Worker never reported back, and returns when the next would be due. */
  sweep(now: number): number | undefined {
    let next: number | undefined;
    for (const [seq, call] of this.running.all) {
      if (call.deadline <= now) this.end(seq, call, { status: "unknown", duration_ms: null }, now);
      else next = earliest(next, call.deadline);
    }
    return next;
  }

  private change(seq: number, changes: Partial<Running>): boolean {
    const call = this.running.get(seq);
    if (call) this.running.set(seq, { ...call, ...changes });
    return call !== undefined;
  }

  /** All of this takes one write, so a crash can lengthen a use or an exposure, and never lose one. */
  private end(seq: number, { time, toolNames, exposesAs }: Running, ending: CallEnd, now: number): void {
    this.running.delete(seq);
    this.outbox.patch({ ...ending, seq, time });
    if (ending.status !== "not_sent") {
      this.uses.note(toolNames, now);
      if (exposesAs) this.noteExposure(exposesAs, now);
    }
    this.watchers.get(seq)?.resolve(ending.status);
    this.watchers.delete(seq);
  }

  private noteExposure(tool: string, time: number): void {
    if (time > (this.certainExposure?.time ?? 0)) this.exposure.set("last", { tool, time });
  }
}
