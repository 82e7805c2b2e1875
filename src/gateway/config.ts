import type { Policy } from "../policy/model.ts";
import { PolicySet } from "../policy/policy-set.ts";
import type { Refusal } from "../policy/verdict.ts";
import type { Caller } from "../state/agent/caller.ts";
import type { CallFacts } from "../state/call-row.ts";
import type { Route } from "../state/workspace/tools.ts";
import type { CachedPolicy } from "./cache/policies.ts";
import type { CachedWorkspace } from "./cache/workspaces.ts";

/** All that a decision rests on, from this isolate's caches. It counts only once the Agent object accepts `caller`. */
export type Config = Sources &
  (
    | { rules: PolicySet; fault?: undefined }
    /** Nothing passes just now: the agent is suspended, its policy is missing, or a policy is invalid. */
    | { rules?: undefined; fault: Refusal }
  );

interface Sources {
  workspace: CachedWorkspace;
  policy: CachedPolicy;
  baseline: CachedPolicy;
  caller: Caller;
  /** The servers that the URL narrows the view to. Undefined if it names none. */
  view: string[] | undefined;
}

const SUSPENDED: Refusal = {
  outcome: "suspended",
  rule: "(suspended)",
  message: "Policy violation: an operator has suspended this agent, so every call is refused. Stop, and tell the user.",
};

export function configOf(sources: Sources): Config {
  const { policy, baseline, caller } = sources;
  const fault = caller.config.suspended ? SUSPENDED : (baseline.fault ?? policy.fault);
  if (fault) return { ...sources, fault };
  if (!policy.rules) throw new Error("A policy has neither rules nor a fault.");
  return { ...sources, rules: new PolicySet(policy.rules, baseline.rules) };
}

/** Names and URIs are given to servers before the view is applied, so that a narrow view frees none for another server. */
export function isInView({ view }: Config, server: string): boolean {
  return view === undefined || view.includes(server);
}

export function isListed(config: Config, route: Route): boolean {
  return isInView(config, route.server) && config.rules?.isListed(route) === true;
}

/** Whether either policy asks for something. It also answers while every call is refused. */
export function isAskedFor({ policy, baseline }: Config, asks: (policy: Policy) => unknown): boolean {
  return [policy, baseline].some(({ rules }) => rules && asks(rules));
}

/** The start of a log row. */
export function factsOf({ policy }: Config, method: string, details: Partial<CallFacts>): CallFacts {
  const blank = { server: null, tool: null, outcome: "allowed", rule: null } as const;
  return { method, ...blank, policy: policy.label, policy_revision: policy.revision, argument_keys: [], ...details };
}
