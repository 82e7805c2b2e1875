import type { Decimal } from "../json/decimal.ts";
import type { Approvers } from "./approvers.ts";
import type { Category } from "./category.ts";
import { allConditions, type Condition } from "./condition.ts";
import type { Clock } from "./context.ts";
import type { FlowFacts } from "./flow/facts.ts";
import type { Trust } from "./flow/trust.ts";
import type { Glob } from "./glob.ts";
import type { NameIndex } from "./name-index.ts";
import type { Predicate } from "./predicate.ts";
import type { ResultRules } from "./results/rules.ts";
import type { Window } from "./windows.ts";

// The one form that every way of writing a policy is compiled into. Each `rule` is a pointer into the document.

export interface Policy {
  default: "allow" | "deny";
  mode: "enforce" | "shadow";
  hide: NameIndex<string>;
  tools: NameIndex<Entry>;
  categories: Partial<Record<Category, Entry[]>>;
  servers: Map<string, Entry[]>;
  allTools: Entry[];
  /** Every `requires` rule, by the tools whose calls fulfil it. */
  requiresByTool: NameIndex<RequiresRule>;
  /** The first rule that masks anything in a result. */
  redactedBy: string | undefined;
  clock: Clock;
  flow: FlowRule | undefined;
  onToolChange: "hold" | "hold_risky" | "allow";
  resources: Patterns;
  prompts: Patterns;
  approvalWaitMs: number | undefined;
  toolSearch: boolean;
  logArguments: "keys" | "values";
  /** The ids of the warnings that its author accepts. */
  acknowledged: ReadonlySet<string>;
}

export interface FlowRule {
  action: "deny" | "require_approval";
  withinMs: number;
  trust: Trust;
  trustedTools: Glob[];
}

export interface Patterns {
  /** Undefined allows everything that `deny` does not match. */
  allow: Glob[] | undefined;
  deny: Glob[];
}

export type Action = "allow" | "deny" | "hide" | "require_approval";

export interface Entry {
  rule: string;
  action: Action;
  reason: string | undefined;
  validate: { requiredArgs: boolean; schema: boolean };
  require: Predicate[];
  denyIf: Predicate[];
  approveIf: Predicate[];
  limits: Limit[];
  approvalTimeoutMs: number | undefined;
  approvers: Approvers | undefined;
  after: AfterRule[];
  requires: RequiresRule[];
  deniesSecrets: boolean;
  /** From `results` and from `secrets.results`. */
  results: ResultRules | undefined;
}

export interface RequiresRule {
  rule: string;
  tools: string[];
  withinMs: number;
  /** Paths whose values must be equal: one in this call, and one in the earlier call. */
  same: { own: string[]; earlier: string[] }[];
  reason: string | undefined;
}

/** Plain data, since it travels to the object that knows what the agent has called. */
export interface AfterRule {
  rule: string;
  tools: string[];
  withinMs: number;
  action: "deny" | "require_approval";
  reason: string | undefined;
}

export type Scope = "session" | "agent" | "workspace";

export interface Limit {
  rule: string;
  /** A named budget, or a `rate_limit`, which counts each tool apart or all tools together. */
  counter: { name: string } | "each_tool" | "all_tools";
  scope: Scope;
  window: Window;
  max: Decimal;
  /** The total must stay below `max`, as the `rules` form's `lt` says. */
  exclusive: boolean;
  /** Where all of an agent's sessions stop together. Only for the scope `session`. */
  agentMax: Decimal | undefined;
  /** A fixed amount, or the path of the argument that holds it. */
  amount: Decimal | string[];
  /** The path of an argument whose different values are counted, instead of calls. */
  distinct: string[] | undefined;
  onDeny: string | undefined;
}

/** What a policy needs to know of a tool. */
export interface ToolIdentity extends FlowFacts {
  /** The name that agents see. */
  name: string;
  /** Undefined where it is not known, as in an offline check. */
  server?: string | undefined;
  /** Its other names: without its prefix, and under other registrations of the same server. */
  aliases?: string[];
  /** Where one tool has several names, the one that its `rate_limit` counts under. */
  countedAs?: string;
  /** Absent counts as Other. */
  category?: Category;
  /** Set while nobody has accepted its present definition. `hold_risky` holds `risky`, and every policy `declined`. */
  unreviewed?: "changed" | "risky" | "declined";
}

export interface Problem {
  path: string;
  message: string;
  line?: number;
  /** Of a warning that the policy can acknowledge. */
  id?: string;
}

function allValues<T>(index: NameIndex<T>): T[] {
  return [...index.exact.values(), ...index.globs.map(({ values }) => values)].flat();
}

export function allEntries(policy: Pick<Policy, "tools" | "categories" | "servers" | "allTools">): Entry[] {
  const { tools, categories, servers, allTools } = policy;
  return [allValues(tools), ...Object.values(categories), ...servers.values(), allTools].flat();
}

/** The entries that restrict everything that a server offers, and admit nothing. */
export function blanketEntries({ servers, allTools }: Policy, server: string | undefined): Entry[] {
  return [...((server !== undefined && servers.get(server)) || []), ...allTools];
}

export function conditionsIn({ require, denyIf, approveIf }: Entry): Condition[] {
  return [...require, ...denyIf, ...approveIf].flatMap(allConditions);
}
