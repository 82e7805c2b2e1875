import type { Charge } from "../charges.ts";
import { canSend, couldApply, FLOW_RULE } from "../flow/check.ts";
import type { KnownTool } from "../known-tool.ts";
import type { Policy } from "../model.ts";
import type { Verdict } from "../verdict.ts";
import { expiryOf } from "../windows.ts";
import { type Gap, LoggedArguments } from "./logged-arguments.ts";
import { type Occasion, resultOf, type SimulatedResult, Simulation } from "./simulation.ts";

const DEPENDS_ON_UNTOLD = "It depends on earlier calls that cannot be told.";
const DEPENDS_ON_OLDER = "It depends on calls older than those replayed.";
const TOO_MUCH_WORK: Gap = {
  rule: "(too much work)",
  reason: "The earlier calls used up the work allowed for one replay.",
};

export interface LoggedCall {
  id: string;
  time: number;
  agent: string;
  agent_name?: string;
  /** The agent's groups as they are now, since the log does not keep them. */
  groups?: string[] | undefined;
  session: string | null;
  server?: string | null;
  tool: string | null;
  outcome: string;
  rule: string | null;
  would_outcome?: string | null | undefined;
  status: string;
  duration_ms?: number | null | undefined;
  argument_keys: string[];
  /** JSON text, with secrets masked. */
  arguments?: string | null | undefined;
  approval_id?: string | null | undefined;
}

export interface Judgement {
  result: SimulatedResult | Gap;
  /** The arguments alone refuse the call. The gateway applies both policies to them before any limit or history. */
  isRefusedAtOnce: boolean;
  /** Counts the call, if this policy would forward it. `isSure` is false if it may have been refused after all. */
  count(isSure: boolean): void;
}

/**
 * One policy's part in a replay. A call that cannot be told may or may not have been forwarded, so two sets of counters
 * are kept, without such calls and with them, and an outcome is reported only where both give it.
 */
export class ReplayedPolicy {
  private readonly least: Simulation;
  private readonly most: Simulation;
  /** The `requires` rules that a call may have fulfilled without the log showing it. */
  private readonly unsureRules = new Set<string>();
  private readonly unmeasuredRules = new Set<string>();
  /** For each agent, when its last call ended that could have exposed it. */
  private readonly mayBeExposed = new Map<string, number>();

  /** `cutOff` is the time of the first call replayed, if the log has older ones, which may have filled a counter. */
  constructor(
    readonly policy: Policy,
    private readonly cutOff: number | undefined,
    remembered: ReadonlySet<string> | undefined,
  ) {
    this.least = new Simulation(policy, remembered);
    this.most = new Simulation(policy, remembered);
  }

  /** `call.rule` must be null unless it is a rule of this policy. */
  judge(call: LoggedCall, tool: KnownTool): Judgement {
    if (this.least.isExhausted || this.most.isExhausted)
      return { result: TOO_MUCH_WORK, isRefusedAtOnce: false, count: () => undefined };
    const plan = this.least.plan(tool);
    const evidence = new LoggedArguments(call.argument_keys, call.arguments);
    const entries = plan.entries.map((entry) => evidence.narrow(entry, tool));
    this.least.spend(evidence.steps);
    const occasion = occasionOf(call);
    // The log masks values itself, so only its verdict can say that the agent sent a mask.
    const redactedBy = call.rule === plan.redactedBy ? plan.redactedBy : undefined;
    const fulfils = plan.fulfils.filter(({ same }) => same.every(({ earlier }) => evidence.knows(earlier)));
    for (const { rule } of plan.fulfils.filter((each) => !fulfils.includes(each))) this.unsureRules.add(rule);
    const principal = { ...occasion, agent: call.agent_name ?? call.agent };
    const verdict = this.least.decide(tool, evidence.args, principal, { ...plan, entries, redactedBy, fulfils });

    const admission = this.least.admit(verdict, occasion);
    const [atBest, atWorst] = [resultOf(admission), resultOf(this.most.admit(verdict, occasion))];
    const gap =
      this.categoryGap(tool) ??
      this.prerequisiteGap(call, verdict, atBest, atWorst) ??
      (isFinal(atBest)
        ? undefined
        : (evidence.gap ??
          this.flowGap(call, tool, verdict, atBest, evidence) ??
          this.historyGap(call, verdict, atBest, atWorst)));
    const wasRefunded = call.outcome === "allowed" && call.status === "not_sent";
    const count = (isSure: boolean): void => {
      if (verdict.outcome !== "allowed" || admission.kind !== "forward" || wasRefunded) return;
      if (isSure) this.least.count(verdict, gap ? { charges: [], sharedCharges: [], sent: [] } : admission, occasion);
      for (const rule of evidence.unmeasured) this.unmeasuredRules.add(rule);
      // If the log lacks an amount, the worst case is that it used up the whole limit.
      const atMost = (charge: Charge): Charge =>
        evidence.unmeasured.has(charge.rule) ? { ...charge, amount: charge.max } : charge;
      const { charges, sharedCharges } = admission;
      this.most.count(
        verdict,
        { charges: charges.map(atMost), sharedCharges: sharedCharges.map(atMost), sent: [] },
        occasion,
      );
      if (verdict.flow && verdict.flow.writers !== "trusted")
        this.mayBeExposed.set(call.agent, call.time + (call.duration_ms ?? 0));
    };
    return { result: gap ?? atBest, isRefusedAtOnce: verdict.outcome !== "allowed", count };
  }

  private categoryGap({ name, category }: KnownTool): Gap | undefined {
    const { categories, tools, hide } = this.policy;
    const matters = Object.keys(categories).length > 0 && !tools.exact.has(name) && hide.lookUp(name).length === 0;
    return matters && !category ? { rule: "/categories", reason: "The tool's category is not known." } : undefined;
  }

  /** Unlike other rules, `requires` is met by earlier calls, so what the log lacks could turn a denial into a pass. */
  private prerequisiteGap(
    call: LoggedCall,
    verdict: Verdict,
    atBest: SimulatedResult,
    atWorst: SimulatedResult,
  ): Gap | undefined {
    const unmet = verdict.outcome === "allowed" && verdict.prerequisites.find(({ rule }) => rule === atBest.rule);
    if (!unmet) return undefined;
    const { rule, withinMs } = unmet;
    if (this.unsureRules.has(rule) || atWorst.rule !== rule) return { rule, reason: DEPENDS_ON_UNTOLD };
    const reachesBack = this.cutOff !== undefined && this.cutOff + withinMs > call.time;
    return reachesBack && call.rule !== rule ? { rule, reason: DEPENDS_ON_OLDER } : undefined;
  }

  /** The log holds no results, so it cannot say whether an agent was exposed, nor which destinations it knew. */
  private flowGap(
    call: LoggedCall,
    tool: KnownTool,
    verdict: Verdict,
    atBest: SimulatedResult,
    evidence: LoggedArguments,
  ): Gap | undefined {
    const flow = verdict.outcome === "allowed" ? verdict.flow : undefined;
    if (!flow || (atBest.outcome === "approval_pending" && flow.action !== "deny")) return undefined;
    const since = this.mayBeExposed.get(call.agent) ?? this.cutOff ?? -Infinity;
    const mayApply = evidence.knows(["args"]) ? couldApply(flow) : canSend(tool);
    const wasStopped = call.rule === FLOW_RULE && (couldApply(flow) || !evidence.knows(["args"]));
    const reason = "It depends on what servers answered, which the log does not hold.";
    return wasStopped || (mayApply && since > call.time - flow.withinMs) ? { rule: FLOW_RULE, reason } : undefined;
  }

  private historyGap(
    call: LoggedCall,
    verdict: Verdict,
    atBest: SimulatedResult,
    atWorst: SimulatedResult,
  ): Gap | undefined {
    if (!isSame(atBest, atWorst)) return { rule: atWorst.rule, reason: DEPENDS_ON_UNTOLD };
    const unmeasured =
      verdict.outcome === "allowed" &&
      verdict.charges.find(({ rule, distinct }) => distinct && this.unmeasuredRules.has(rule));
    if (unmeasured) return { rule: unmeasured.rule, reason: DEPENDS_ON_UNTOLD };
    const { cutOff } = this;
    if (cutOff === undefined || verdict.outcome !== "allowed" || isSame(call, atBest)) return undefined;
    const reachesBack =
      verdict.charges.find(({ rule, window }) => rule === call.rule && expiryOf(window, cutOff) > call.time) ??
      verdict.after.find(({ rule, withinMs }) => rule === call.rule && cutOff + withinMs > call.time);
    return reachesBack && { rule: reachesBack.rule, reason: DEPENDS_ON_OLDER };
  }
}

function occasionOf({ agent, groups, session, time, duration_ms, outcome, status, approval_id }: LoggedCall): Occasion {
  const answer =
    outcome === "approval_rejected" ? "reject" : outcome === "allowed" && approval_id ? "approve" : undefined;
  const fails = outcome === "allowed" && status !== "ok";
  return { agent, groups, session: session ?? "", time, durationMs: duration_ms ?? 0, answer, fails };
}

/** Whether the outcome stands whatever the rules that could not be replayed would say. They can only deny. */
function isFinal({ outcome, would_outcome }: SimulatedResult): boolean {
  return ["denied", "hidden", "held"].includes(would_outcome ?? outcome);
}

type Outcomes = Pick<LoggedCall, "outcome" | "would_outcome">;

export function isSame(one: Outcomes, other: Outcomes): boolean {
  return one.outcome === other.outcome && (one.would_outcome ?? null) === (other.would_outcome ?? null);
}
