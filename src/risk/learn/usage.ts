import { bareRule } from "../../policy/baseline.ts";
import { alwaysHolds } from "../../policy/condition.ts";
import { decide } from "../../policy/decide.ts";
import { isNameable } from "../../policy/edit/treatment.ts";
import { MAX_LOGGED_KEYS } from "../../policy/logged-arguments.ts";
import type { Entry, Policy, ToolIdentity } from "../../policy/model.ts";
import { planFor } from "../../policy/plan.ts";
import { LoggedArguments } from "../../policy/simulate/logged-arguments.ts";
import type { LoggedCall } from "../../policy/simulate/replayed-policy.ts";
import { STEPS_PER_CALL, StepBudget } from "../../policy/step-budget.ts";
import type { Verdict } from "../../policy/verdict.ts";
import { Argument } from "./argument.ts";
import { Room } from "./room.ts";

const ROOM_BYTES = 12_000_000;
const MAX_STEPS = 20 * STEPS_PER_CALL;
const STEPS_PER_CHARACTER = 3;
const MAX_NAMED = 3;

/** Why a forwarded call was not learned from. */
export type Omission = "forbidden" | "shadow" | "approval" | "gone" | "unnameable";

export interface UsedCall extends Omit<LoggedCall, "id"> {
  /** The policy that decided it is not the one that the learned one starts from, nor in force beside it. */
  isOfOtherPolicy?: boolean;
}

export interface ToolUsage<Tool> {
  tool: Tool;
  /** One item for each call, newest first. An agent is its place among those that were seen. */
  times: number[];
  agents: number[];
  args: Argument;
}

export interface Restrictions {
  /** The policy that the learned one starts from. */
  policy: Policy;
  baseline?: Policy | undefined;
}

/** Sums up logged calls one at a time, so that none has to be kept. */
export class Usage<Tool extends ToolIdentity = ToolIdentity> {
  readonly tools = new Map<string, ToolUsage<Tool>>();
  /** `tools` names the first few. */
  readonly omitted = new Map<Omission, { calls: number; tools: Set<string> }>();
  readonly room = new Room(ROOM_BYTES);
  readonly withoutValues = { calls: 0, newest: 0 };
  readonly span = { oldest: Infinity, newest: 0 };
  calls = 0;
  private readonly known: Map<string, Tool>;
  private readonly agents = new Map<string, number>();
  private readonly policies: Policy[];
  private steps = 0;

  constructor(tools: Tool[], { policy, baseline }: Restrictions) {
    this.known = new Map(tools.map((tool) => [tool.name, tool]));
    const own: Policy = { ...policy, mode: "enforce", default: isWatching(policy) ? "allow" : policy.default };
    const binding = baseline?.mode === "enforce" ? [own, baseline] : [own];
    // `flow` goes by results, which the log does not hold. It stays in the policy all the same.
    this.policies = binding.map((each) => ({ ...each, flow: undefined }));
  }

  /** Once true, the caller should stop: learning runs within one request. */
  get isExhausted(): boolean {
    return this.steps > MAX_STEPS;
  }

  /** Tool calls only, newest first. */
  add(call: UsedCall): void {
    if (call.outcome !== "allowed" || call.status === "not_sent") return;
    const name = call.tool ?? "";
    const known = this.known.get(name);
    // Another server's tool of the same name is another tool.
    const tool = known?.server === (call.server ?? undefined) ? known : undefined;
    const evidence = new LoggedArguments(call.argument_keys, call.arguments);
    this.steps += STEPS_PER_CHARACTER * (call.arguments?.length ?? 0);
    const omission = tool && this.omissionOf(call, tool, evidence);
    if (tool && !omission) this.count(call, tool, evidence);
    else this.omit(omission ?? "gone", name);
  }

  private omissionOf(call: UsedCall, tool: Tool, evidence: LoggedArguments): Omission | undefined {
    const { would_outcome, approval_id, rule } = call;
    if (!isNameable(tool.name)) return "unnameable";
    const wouldAsk = would_outcome === "approval_pending";
    // A call that only `default: deny` would have refused is judged again below, by the present policy.
    if (would_outcome && !wouldAsk && bareRule(rule ?? "") !== "(default deny)") return "shadow";
    const verdicts = this.policies.map((policy) => this.verdictOf(policy, call, tool, evidence));
    if (verdicts.some(({ outcome }) => outcome !== "allowed")) return would_outcome ? "shadow" : "forbidden";
    // A person approved that one call. It must not open the same to all calls under a policy that never asks.
    const stillAsks = verdicts.some((verdict) => verdict.outcome === "allowed" && verdict.approval);
    return (approval_id || wouldAsk) && call.isOfOtherPolicy && !stillAsks ? "approval" : undefined;
  }

  /** It is a refusal only if the policy is sure to refuse the call, whatever the log lacks of it. */
  private verdictOf(policy: Policy, call: UsedCall, tool: Tool, evidence: LoggedArguments): Verdict {
    const plan = planFor(policy, tool);
    const entries = plan.entries.map((entry) => evidence.narrow(entry, tool));
    const principal = { name: call.agent_name ?? call.agent, groups: call.groups ?? [] };
    const steps = new StepBudget();
    const verdict = decide(
      policy,
      { tool, args: evidence.args, schema: undefined, principal, time: call.time, digest: String },
      // Holds are ignored, since a review ends them. So are masks in arguments, since the log adds its own.
      { ...plan, entries, held: false, redactedBy: undefined, fulfils: [] },
      steps,
    );
    this.steps += steps.spent + evidence.steps;
    return verdict;
  }

  private count(call: UsedCall, tool: Tool, { args }: LoggedArguments): void {
    const { time, agent, argument_keys: keys } = call;
    const usage = this.tools.get(tool.name) ?? { tool, times: [], agents: [], args: new Argument("args") };
    this.tools.set(tool.name, usage);
    if (!this.agents.has(agent)) this.agents.set(agent, this.agents.size);
    usage.times.push(time);
    usage.agents.push(this.agents.get(agent) ?? 0);
    this.span.oldest = Math.min(this.span.oldest, time);
    this.span.newest = Math.max(this.span.newest, time);

    const loss = call.arguments ? "the log masked or cut some of its values" : "some calls were logged without values";
    if (!call.arguments && keys.length > 0) {
      this.withoutValues.calls++;
      this.withoutValues.newest = Math.max(this.withoutValues.newest, time);
    }
    if (keys.length >= MAX_LOGGED_KEYS) usage.args.doubt ??= "the log lacks some of its keys";
    const steps = new StepBudget();
    usage.args.add(args, { index: this.calls++, loss, room: this.room, steps });
    this.steps += steps.spent;
  }

  private omit(omission: Omission, tool: string): void {
    const omitted = this.omitted.get(omission) ?? { calls: 0, tools: new Set() };
    omitted.calls++;
    if (omitted.tools.size < MAX_NAMED) omitted.tools.add(tool);
    this.omitted.set(omission, omitted);
  }
}

/** In shadow mode, `default: deny` with no entry that allows anything is how one watches what agents do. */
function isWatching(policy: Policy): boolean {
  const { mode, tools, categories } = policy;
  const named = [...tools.exact.values(), ...tools.globs.map(({ values }) => values), ...Object.values(categories)];
  return mode === "shadow" && named.every(refuses);
}

/** Whether one key of `tools` or `categories` refuses every call, and so admits nothing. */
export function refuses(entries: Entry[]): boolean {
  return entries.some(({ action, denyIf }) => action === "deny" || action === "hide" || denyIf.some(alwaysHolds));
}
