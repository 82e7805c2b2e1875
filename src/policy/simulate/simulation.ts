import { stringify } from "../../json/stringify.ts";
import type { Json } from "../../json/value.ts";
import { type Admission, type AgentState, admit, type Forward, reasonFor } from "../admission.ts";
import { chargesIn, flowIn, mayAsk, permitsIn, withBaseline } from "../baseline.ts";
import { decide } from "../decide.ts";
import { isExposed } from "../flow/check.ts";
import { readMessage } from "../flow/results.ts";
import type { KnownTool } from "../known-tool.ts";
import { findOverrun, reserve } from "../limiter.ts";
import { MemoryLedger } from "../memory-ledger.ts";
import type { Policy } from "../model.ts";
import { keepsFirst, type Observation, type Sighting } from "../observation.ts";
import { type Plan, planFor } from "../plan.ts";
import { STEPS_PER_CALL, StepBudget } from "../step-budget.ts";
import type { Outcome, Permit, Verdict } from "../verdict.ts";

const STEPS_PER_SIMULATION = 5 * STEPS_PER_CALL;
const STEPS_PER_CHARGE = 400;
const STEPS_PER_ENTRY = 100;
const STEPS_PER_NAME = 10;
const STATUS_AFTER = { approve: "approved", reject: "rejected" };

/** What the gateway would answer and log. */
export interface SimulatedResult {
  outcome: Outcome;
  rule: string;
  message: string;
  would_outcome?: string;
  retry_after?: number;
}

export interface Occasion {
  agent: string;
  groups?: string[] | undefined;
  session: string;
  time: number;
  /** The server answered with an error, so the call fulfils no `requires` rule. */
  fails?: boolean | undefined;
  /** What the server answers, for the `flow` rule: a text, or structured content. With it come the call's arguments. */
  result?: Json | undefined;
  arguments?: Json | undefined;
  /** An `after` rule counts from the end of a call. */
  durationMs?: number;
  /** What a person has said of this very call. */
  answer?: "approve" | "reject" | undefined;
  /** The same for calls with equal tools and arguments. With it, a request or a rejection stands for repeats. */
  digest?: string;
}

/** What an Agent object would have stored. */
interface SimulatedAgent {
  counters: MemoryLedger;
  /** When it last called each tool. */
  uses: Map<string, number>;
  observations: Map<string, Sighting & { expiresAt: number }>;
  exposure?: Sighting;
  /** By digest. */
  approvals: Map<string, { id: string; status: string; rule: string; expiresAt: number }>;
}

/** Runs calls through `decide` and `admit` as the gateway does, with the state in memory. */
export class Simulation {
  private readonly agents = new Map<string, SimulatedAgent>();
  private readonly sharedCounters = new MemoryLedger();
  private steps = 0;

  constructor(
    private readonly policy: Policy,
    private readonly remembered?: ReadonlySet<string>,
    private readonly baseline?: Policy,
  ) {}

  /** Once true, the caller should stop: a simulation runs within one request. */
  get isExhausted(): boolean {
    return this.steps > STEPS_PER_SIMULATION;
  }

  spend(steps: number): void {
    this.steps += steps;
  }

  plan(tool: KnownTool, policy = this.policy): Plan {
    const steps = new StepBudget();
    const plan = planFor(policy, tool, steps);
    this.steps += steps.spent;
    return plan;
  }

  decide(tool: KnownTool, args: Json, { agent, groups = [], time }: Occasion, plan = this.plan(tool)): Verdict {
    const { remembered, baseline } = this;
    const call = {
      tool,
      args,
      schema: tool.schema,
      principal: { name: agent, groups },
      time,
      digest: String,
      remembered,
    };
    const decideUnder = (policy: Policy, itsPlan: Plan): Verdict => {
      const steps = new StepBudget();
      const verdict = decide(policy, call, itsPlan, steps);
      this.steps += steps.spent + STEPS_PER_ENTRY * itsPlan.entries.length;
      return verdict;
    };
    const own = decideUnder(this.policy, plan);
    return baseline ? withBaseline(own, decideUnder(baseline, this.plan(tool, baseline))) : own;
  }

  /** Admits a call, and makes the writes. */
  call(verdict: Verdict, occasion: Occasion): SimulatedResult {
    const admission = this.admit(verdict, occasion);
    if (verdict.outcome === "allowed") {
      if (admission.kind === "forward") this.count(verdict, admission, occasion);
      this.noteApproval(verdict, admission, occasion);
    }
    return resultOf(admission);
  }

  /** Changes nothing. */
  admit(verdict: Verdict, occasion: Occasion): Admission {
    if (verdict.outcome !== "allowed") return { kind: "refuse", refusal: verdict };
    const { agent, session, time, answer, digest = "" } = occasion;
    const { counters, uses, observations, exposure, approvals } = this.stateOf(agent);
    const charges = chargesIn(verdict);
    this.steps += 2 * STEPS_PER_CHARGE * charges.length;
    if (charges.some(({ distinct }) => distinct))
      this.steps += STEPS_PER_NAME * (counters.size + this.sharedCounters.size);
    for (const { tools } of permitsIn(verdict).flatMap(({ after }) => after))
      this.steps += STEPS_PER_NAME * tools.length * (uses.size + 1);
    if (mayAsk(verdict)) {
      this.steps += STEPS_PER_NAME * approvals.size;
      for (const [key, { expiresAt }] of approvals) if (expiresAt <= time) approvals.delete(key);
    }

    const state: AgentState = {
      counters,
      session,
      sharedOverrun: (shared) => findOverrun(this.sharedCounters, shared, time),
      toolsUsedSince: (since) => [...uses].flatMap(([name, usedAt]) => (usedAt > since ? name : [])),
      lookUp(kind, value) {
        const found = observations.get(`${kind} ${value}`);
        return found && found.expiresAt > time ? found : undefined;
      },
      exposure: () => exposure,
      approval: () =>
        answer ? { ...approvals.get(digest), id: "answer", status: STATUS_AFTER[answer] } : approvals.get(digest),
      pendingApprovals: () => [...approvals.values()].filter(({ status }) => status === "pending").length,
    };
    return admit(verdict, state, time);
  }

  count(permit: Permit, taken: Pick<Forward, "charges" | "sharedCharges" | "sent">, occasion: Occasion): void {
    const [{ toolNames, fulfils }, flow] = [permit, flowIn(permit)];
    const { agent, time, durationMs = 0, result, fails } = occasion;
    const { counters, uses } = this.stateOf(agent);
    reserve(counters, taken.charges, time);
    reserve(this.sharedCounters, taken.sharedCharges, time);
    for (const name of toolNames) uses.set(name, Math.max(time + durationMs, uses.get(name) ?? 0));
    const [tool = ""] = toolNames;
    this.observe([...taken.sent, ...(fails ? [] : fulfils)], tool, occasion);
    if (!flow || result === undefined) return;

    const body =
      typeof result === "string" ? { content: [{ type: "text", text: result }] } : { structuredContent: result };
    const request = {
      args: occasion.arguments ?? {},
      wasExposed: isExposed(flow, this.stateOf(agent).exposure, time),
      digest: String,
    };
    this.steps += STEPS_PER_NAME * stringify(body).length;
    const { exposes, observations, origins } = readMessage(flow, body, !fails, request);
    if (exposes) this.expose(tool, occasion);
    this.observe([...observations, ...origins()], tool, occasion);
  }

  expose(tool: string, { agent, time, durationMs = 0 }: Occasion): void {
    this.stateOf(agent).exposure = { tool, time: time + durationMs };
  }

  private observe(made: Observation[], tool: string, { agent, time: start, durationMs = 0 }: Occasion): void {
    const { observations } = this.stateOf(agent);
    const time = start + durationMs;
    for (const observation of made) {
      const key = `${observation.kind} ${observation.digest}`;
      const { expiresAt = 0 } = observations.get(key) ?? {};
      if (expiresAt <= time || !keepsFirst(observation))
        observations.set(key, { time, tool, expiresAt: Math.max(time + observation.keepMs, expiresAt) });
    }
  }

  private noteApproval(permit: Permit, admission: Admission, { agent, time, answer, digest }: Occasion): void {
    const approval = admission.kind === "ask" ? admission.need : (permit.baseline?.approval ?? permit.approval);
    if (!approval || digest === undefined) return;
    const { approvals } = this.stateOf(agent);
    const store = (status: string, rule: string): unknown =>
      approvals.set(digest, { id: "request", status, rule, expiresAt: time + approval.timeoutMs });
    if (admission.kind === "forward" && admission.usesApproval) approvals.delete(digest);
    if (admission.kind === "ask" && !approvals.has(digest)) store("pending", admission.need.rule);
    if (admission.kind === "refuse" && answer && admission.refusal.approvalId)
      store("rejected", admission.refusal.rule);
  }

  private stateOf(name: string): SimulatedAgent {
    const agent: SimulatedAgent = this.agents.get(name) ?? {
      counters: new MemoryLedger(),
      uses: new Map(),
      observations: new Map(),
      approvals: new Map(),
    };
    this.agents.set(name, agent);
    return agent;
  }
}

export function resultOf(admission: Admission): SimulatedResult {
  if (admission.kind === "refuse") {
    const { outcome, rule, message, retryAfter } = admission.refusal;
    return { outcome, rule, message, ...(retryAfter !== undefined && { retry_after: retryAfter }) };
  }
  if (admission.kind === "ask") {
    const [{ rule }, reason] = [admission.need, reasonFor(admission.need, true)];
    return {
      outcome: "approval_pending",
      rule,
      message: `This call needs a person's approval.${reason ? ` ${reason}` : ""}`,
    };
  }
  const { rule, wouldOutcome, usesApproval } = admission;
  if (!wouldOutcome)
    return {
      outcome: "allowed",
      rule,
      message: usesApproval ? "A person approved this call." : "The call is forwarded.",
    };
  const message = `Shadow mode forwards the call, and logs that it would be ${wouldOutcome}.`;
  return { outcome: "allowed", rule, message, would_outcome: wouldOutcome };
}
