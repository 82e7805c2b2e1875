import { CATEGORIES } from "../category.ts";
import type { KnownTool } from "../known-tool.ts";
import type { Policy, Problem, ToolIdentity } from "../model.ts";
import { type Plan, planFor } from "../plan.ts";
import type { Source } from "../read/source-map.ts";
import type { StepBudget } from "../step-budget.ts";

export interface LintContext {
  /** Undefined if they are not known, as in an offline check. */
  tools?: KnownTool[] | undefined;
  /** The revision being replaced. */
  previous?: Policy | undefined;
  /** Given when this is a named policy. */
  workspacePolicy?: Policy | undefined;
  /** It is a baseline, or the workspace has one, so another policy binds the same agents. */
  isOneOfTwo?: boolean;
  /** The tools are a workspace's own. A saved list lacks their servers and aliases. */
  isInWorkspace?: boolean;
  /** What `trifectaWarnings` found. */
  leaks?: Problem[];
}

/** What a check looks at. */
export interface Subject extends LintContext {
  policy: Policy;
  source: Source;
  /** Each check has its own, and stops when it runs out. */
  steps: StepBudget;
}

export type Warning = [path: string, message: string];

export function planWithin(steps: StepBudget, policy: Policy, tool: ToolIdentity): Plan {
  const plan = planFor(policy, tool, steps);
  steps.spend(plan.entries.length * 10);
  return plan;
}

/** The names and globs under `tools`, each with its entries. */
export function namedEntries({ tools }: Policy): [string, Plan["entries"]][] {
  return [...tools.exact, ...tools.globs.map(({ glob, values }): [string, Plan["entries"]] => [glob.source, values])];
}

/** Stand-ins where the real tools are not known. A glob's own text is a name that only it and wider globs match. */
export function* imaginedTools(...policies: Policy[]): Generator<ToolIdentity> {
  const names = new Set([...policies.flatMap((policy) => namedEntries(policy).map(([name]) => name)), "*"]);
  for (const name of names)
    for (const category of name.includes("*") ? CATEGORIES : [undefined]) yield { name, category };
}
