import { sha256 } from "@noble/hashes/sha2.js";
import { pointer } from "../../json/value.ts";
import type { Problem } from "../model.ts";
import { byLine, type ValidPolicy } from "../read/read.ts";
import { withoutLine } from "../read/source-map.ts";
import { StepBudget, Unjudgeable } from "../step-budget.ts";
import { misreadArguments, unrunnablePatterns } from "./arguments.ts";
import { contradictions } from "./contradictions.ts";
import { droppedBudgets, impossibleLimits, restartedCounters } from "./counters.ts";
import { holes } from "./holes.ts";
import { allowsNothing, broadTrust, misplacedOptions, surprises, unreachedRules, unusedApprovers } from "./intent.ts";
import { unmatchedNames } from "./names.ts";
import type { LintContext, Subject, Warning } from "./subject.ts";

const MAX_WARNINGS_PER_CHECK = 40;

interface Check {
  /** Starts the ids of its warnings. Policies name those ids, so it never changes. */
  name: string;
  topic: string;
  run: (subject: Subject) => Iterable<Warning>;
  /** Whether it has all that it reads. If not, a warning that it does not give may still apply. */
  isConclusive: (context: LintContext) => boolean;
}

const ALWAYS = (): boolean => true;
const WITH_TOOLS = ({ tools, isInWorkspace }: LintContext): boolean => tools !== undefined && isInWorkspace === true;

const CHECKS = (
  [
    ["merge", "merges", ({ source }) => source.ambiguities, ALWAYS],
    ["setting", "surprising settings", surprises, ALWAYS],
    ["closed", "what is allowed", allowsNothing, WITH_TOOLS],
    ["name", "names that match no tool", unmatchedNames, WITH_TOOLS],
    ["unreached", "rules that are never reached", unreachedRules, ALWAYS],
    ["approvers", "approvers", unusedApprovers, WITH_TOOLS],
    ["contradiction", "contradictions", contradictions, ALWAYS],
    ["argument", "arguments", misreadArguments, WITH_TOOLS],
    ["trust", "trust", broadTrust, ALWAYS],
    ["condition", "conditions", misplacedOptions, ALWAYS],
    ["hole", "arguments and tools left open", holes, WITH_TOOLS],
    ["pattern", "schema patterns", unrunnablePatterns, WITH_TOOLS],
    ["limit", "limits that no call fits", impossibleLimits, ALWAYS],
    ["counter", "counters that start again", restartedCounters, ({ previous }) => previous !== undefined],
    ["budget", "dropped budgets", droppedBudgets, WITH_TOOLS],
    ["leak", "leaks", ({ leaks = [] }) => leaks.map(({ path, message }): Warning => [path, message]), WITH_TOOLS],
  ] satisfies [Check["name"], Check["topic"], Check["run"], Check["isConclusive"]][]
).map(([name, topic, run, isConclusive]): Check => ({ name, topic, run, isConclusive }));

/** What is valid, and probably not what its author meant. Leaves out the warnings that the policy acknowledges. */
export function lint({ policy, source }: ValidPolicy, context: LintContext = {}): Problem[] {
  const warnings: Problem[] = [];
  const omissions: Problem[] = [];
  const stale = new Set(policy.acknowledged);
  for (const { name, topic, run, isConclusive } of CHECKS) {
    let left = MAX_WARNINGS_PER_CHECK;
    try {
      for (const [path, message] of run({ ...context, policy, source, steps: new StepBudget() })) {
        const id = idOf(name, path, message);
        stale.delete(id);
        // Skipped before it is counted, so that acknowledged warnings cannot crowd out a new one.
        if (policy.acknowledged.has(id)) continue;
        if (left-- === 0) break;
        warnings.push({ ...source.problemAt(path, message), id });
      }
      if (left < 0) omissions.push({ path: "", message: `Further warnings about ${topic} are left out.` });
    } catch (error) {
      if (!(error instanceof Unjudgeable)) throw error;
      left = -1;
      omissions.push({ path: "", message: `The policy is too large to check in full for ${topic}.` });
    }
    if (left < 0 || !isConclusive(context)) for (const id of stale) if (id.startsWith(`${name}-`)) stale.delete(id);
  }
  for (const id of [...stale].slice(0, MAX_WARNINGS_PER_CHECK)) {
    const message = `${id} is acknowledged, but there is no such warning. It was fixed or has changed: remove this line.`;
    warnings.push(source.problemAt(pointer(["acknowledged_warnings", id]), message));
  }
  return [...byLine(warnings), ...omissions];
}

/** Whether a warning may go away once the tools of a further server are known. */
export function awaitsTools({ id, path }: Problem): boolean {
  const stale = /^\/acknowledged_warnings\/([a-z]+)-/.exec(path)?.[1];
  if (stale) return CHECKS.some(({ name, isConclusive }) => name === stale && isConclusive === WITH_TOOLS);
  return /^(?:name|closed)-/.test(id ?? "");
}

/** The id covers the place and the words, so a warning about anything else is a new one. Lines may move. */
function idOf(check: string, path: string, message: string): string {
  const digest = sha256(new TextEncoder().encode(`${path}\n${withoutLine(message)}`));
  return `${check}-${digest.subarray(0, 6).toHex()}`;
}
