import { plural } from "../../text/strings.ts";
import { describeApprovers } from "../approvers.ts";
import { bareRule, baselineRule, chargesIn, flowIn, mayAsk } from "../baseline.ts";
import type { Category } from "../category.ts";
import { type Charge, describeCharge } from "../charges.ts";
import { couldApply, describeCheck } from "../flow/check.ts";
import type { KnownTool } from "../known-tool.ts";
import type { AfterRule, Scope } from "../model.ts";
import { planFor } from "../plan.ts";
import { PolicySet } from "../policy-set.ts";
import { didYouMean } from "../read/nearest.ts";
import type { ResultRules } from "../results/rules.ts";
import { UNKNOWN_TOOL } from "../verdict.ts";
import type { Window } from "../windows.ts";
import { type Occasion, resultOf, type SimulatedResult, Simulation } from "./simulation.ts";
import { type SimulatedCall, schemaHint, Toolbox, unwrapped } from "./toolbox.ts";
import { type Located, locate, locateIn, ownerOf, type Trial } from "./trial.ts";

export interface ExplainedLimit extends Located {
  description: string;
  scope: Scope;
  window: Window;
  max: string;
  /** What this call takes. */
  amount: string;
}

export interface Explanation extends SimulatedResult, Located {
  tool: string;
  category: Category | null;
  listed: boolean;
  /** Every entry that applies to the tool. */
  entries: Located[];
  /** The limits that the call counts against, if its arguments pass. */
  limits: ExplainedLimit[];
  /** The rules that earlier calls could bring into force. */
  after: (Located & { tools: string[]; within: number; action: AfterRule["action"] })[];
  /** What is taken out of its results, in words. */
  results: string[];
  /** What the `flow` rule does with this call once the agent is exposed, in words. Null if it lets the call pass. */
  flow: string | null;
  /** Who must approve if a rule asks, in words. Null if any one approver may. */
  approvers: string | null;
}

export type ExplainedCall = SimulatedCall & Partial<Pick<Occasion, "agent" | "groups" | "time">>;

/** What the gateway would do with an agent's first call: nothing is spent yet, and nothing was called before. */
export function explain(
  trial: Trial,
  given: ExplainedCall,
  tools?: KnownTool[],
  remembered?: ReadonlySet<string>,
): Explanation {
  const call = unwrapped(trial, given);
  const tool = new Toolbox(tools).find(call);
  if (!tool) {
    const message = UNKNOWN_TOOL.message + didYouMean(call.tool, tools?.map(({ name }) => name) ?? []);
    const nothing = {
      line: null,
      category: null,
      listed: false,
      entries: [],
      limits: [],
      after: [],
      results: [],
      flow: null,
      approvers: null,
    };
    return { tool: call.tool, ...UNKNOWN_TOOL, message, ...nothing };
  }

  const { policy, baseline } = trial;
  const simulation = new Simulation(policy, remembered, baseline?.policy);
  const occasion = { agent: call.agent ?? "", groups: call.groups, session: "", time: call.time ?? 0 };
  const verdict = simulation.decide(tool, call.arguments ?? {}, occasion);
  const result = resultOf(simulation.admit(verdict, occasion));
  const permit = verdict.outcome === "allowed" ? verdict : undefined;
  const flow = permit && flowIn(permit);
  const policies = new PolicySet(policy, baseline?.policy);
  const entries = [
    ...planFor(policy, tool).entries,
    ...(baseline ? planFor(baseline.policy, tool).entries : []).map(({ rule, after }) => ({
      rule: baselineRule(rule),
      after: after.map((each) => ({ ...each, rule: baselineRule(each.rule) })),
    })),
  ];
  const [decider, rule] = [ownerOf(trial, result.rule), bareRule(result.rule)];
  const { hiddenBy, entries: its } = planFor(decider.policy, tool);
  const place = rule === "(hidden)" ? (hiddenBy[0] ?? its.find(({ action }) => action === "hide")?.rule) : undefined;
  return {
    tool: tool.name,
    ...result,
    message: result.message + schemaHint(decider.policy, tool, rule),
    line: locate(decider.source, place ?? rule).line,
    category: tool.category ?? null,
    listed: policies.isListed(tool),
    entries: entries.map((entry) => locateIn(trial, entry.rule)),
    limits: permit ? chargesIn(permit).map((charge) => explainLimit(trial, charge)) : [],
    after: entries
      .flatMap(({ after }) => after)
      .map((each) => ({
        ...locateIn(trial, each.rule),
        tools: each.tools,
        within: each.withinMs / 1000,
        action: each.action,
      })),
    results: describeResultRules(policies.resultRules(tool)),
    flow: flow && couldApply(flow) ? describeCheck(flow) : null,
    approvers: permit?.approvers && mayAsk(permit) ? describeApprovers(permit.approvers) : null,
  };
}

export function describeResultRules(rules: ResultRules | undefined): string[] {
  const { secrets, kinds = [], patterns = [], drop = [], maxBytes } = rules ?? {};
  const masked = [...kinds, ...patterns.map(({ source }) => `/${source}/`)];
  return [
    secrets && "Credentials in its results are masked",
    masked.length > 0 && `Masked in its results: ${masked.join(", ")}`,
    drop.length > 0 && `Removed from its results: ${drop.join(", ")}`,
    maxBytes !== undefined && `Its results are cut at ${plural(maxBytes, "byte")}`,
  ].filter((text) => typeof text === "string");
}

function explainLimit(trial: Trial, charge: Charge): ExplainedLimit {
  const { rule, scope, window, max, amount } = charge;
  return { ...locateIn(trial, rule), description: describeCharge(charge), scope, window, max, amount };
}
