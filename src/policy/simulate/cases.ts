import { canonical } from "../../json/stringify.ts";
import { bareRule } from "../baseline.ts";
import type { KnownTool } from "../known-tool.ts";
import { UNKNOWN_TOOL } from "../verdict.ts";
import type { Case, Cases } from "./read-cases.ts";
import { type SimulatedResult, Simulation } from "./simulation.ts";
import { schemaHint, Toolbox, unwrapped } from "./toolbox.ts";
import { ownerOf, type Trial } from "./trial.ts";

export { type Cases, readCases } from "./read-cases.ts";

/** The result is that of the first repeat that failed, or else of the last. */
export interface CaseResult extends Omit<SimulatedResult, "outcome"> {
  name: string;
  /** In the file of cases. */
  line: number | null;
  tool: string;
  passed: boolean;
  outcome: SimulatedResult["outcome"] | "not_run";
  expected: { outcome: string; rule?: string; would_outcome?: string };
  /** Which repeat the result belongs to, from 1. */
  call: number;
}

export interface CasesReport {
  passed: number;
  failed: number;
  results: CaseResult[];
}

type Run = Omit<CaseResult, "name" | "line" | "tool" | "expected">;

const NOT_RUN: Run = {
  passed: false,
  call: 0,
  outcome: "not_run",
  rule: "(too much work)",
  message: "The cases before this one used up the work allowed for one run. Split the file.",
};

/** Runs the cases in order against one set of counters, so each sees what the earlier ones spent. */
export function runCases(
  trial: Trial,
  cases: Cases,
  tools?: KnownTool[],
  remembered?: ReadonlySet<string>,
): CasesReport {
  const simulation = new Simulation(trial.policy, remembered, trial.baseline?.policy);
  const toolbox = new Toolbox(tools);
  const results = cases.map((given): CaseResult => {
    const each = unwrapped(trial, given);
    const { name, line, tool, expect, rule, would_outcome } = each;
    const expected = { outcome: expect, ...(rule && { rule }), ...(would_outcome && { would_outcome }) };
    return { name, line, tool, ...run(each, toolbox.find(each), trial, simulation), expected };
  });
  const passed = results.filter((result) => result.passed).length;
  return { passed, failed: results.length - passed, results };
}

function run(each: Case, tool: KnownTool | undefined, trial: Trial, simulation: Simulation): Run {
  if (!tool) return { passed: meets(UNKNOWN_TOOL, each), call: 1, ...UNKNOWN_TOOL };
  if (simulation.isExhausted) return NOT_RUN;
  const args = each.arguments ?? {};
  const verdict = simulation.decide(tool, args, each);
  const occasion = { ...each, digest: canonical([tool.name, args]) };
  let shown = { ...NOT_RUN, passed: true };
  // The repeats go on after a failure, so that later cases find the counters as their author meant.
  for (let call = 1; call <= each.repeat; call++) {
    if (simulation.isExhausted) return NOT_RUN;
    const result = simulation.call(verdict, occasion);
    if (shown.passed) shown = { passed: meets(result, each), call, ...result };
  }
  const hint = schemaHint(ownerOf(trial, shown.rule).policy, tool, bareRule(shown.rule));
  return { ...shown, message: shown.message + hint };
}

function meets(result: SimulatedResult, { expect, rule, would_outcome }: Case): boolean {
  return (
    result.outcome === expect &&
    (rule === undefined || result.rule === rule) &&
    (would_outcome === undefined || (result.would_outcome ?? result.outcome) === would_outcome)
  );
}
