import { withBaseline } from "./baseline.ts";
import { isReadable, isTemplateListed, permitExposed } from "./exposure.ts";
import type { Policy, ToolIdentity } from "./model.ts";
import { isListed, planFor } from "./plan.ts";
import { mergeResultRules, type ResultRules } from "./results/rules.ts";
import type { Permit, Verdict } from "./verdict.ts";

const DEFAULT_APPROVAL_WAIT_MS = 45_000;

/** The policies that bind one agent: its own, and the workspace's baseline if there is one. */
export class PolicySet {
  readonly all: Policy[];

  constructor(
    private readonly own: Policy,
    private readonly baseline?: Policy,
  ) {
    this.all = baseline ? [baseline, own] : [own];
  }

  /** Asks each policy, and joins their verdicts. */
  decide(ask: (policy: Policy) => Permit): Permit;
  decide(ask: (policy: Policy) => Verdict): Verdict;
  decide(ask: (policy: Policy) => Verdict): Verdict {
    return this.baseline ? withBaseline(ask(this.own), ask(this.baseline)) : ask(this.own);
  }

  isListed(tool: ToolIdentity): boolean {
    return this.all.every((policy) => isListed(policy, tool));
  }

  isReadable(uri: string): boolean {
    return this.all.every((policy) => isReadable(policy, uri));
  }

  isTemplateListed(template: string): boolean {
    return this.all.every((policy) => isTemplateListed(policy, template));
  }

  permitExposed(server?: string): Permit {
    return this.decide((policy) => permitExposed(policy, server));
  }

  resultRules(tool: ToolIdentity): ResultRules | undefined {
    return mergeResultRules(this.all.flatMap((policy) => planFor(policy, tool).results ?? []));
  }

  get toolSearch(): boolean {
    return this.all.some(({ toolSearch }) => toolSearch);
  }

  /** The shortest that a policy sets. A baseline that does not set it changes nothing. */
  get approvalWaitMs(): number {
    const waits = this.all.flatMap(({ approvalWaitMs }) => approvalWaitMs ?? []);
    return waits.length > 0 ? Math.min(...waits) : DEFAULT_APPROVAL_WAIT_MS;
  }
}
