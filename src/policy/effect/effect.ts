// The effect of a change, as the API returns it and as people read it.
import { clip, plural } from "../../text/strings.ts";
import { policyPhrase } from "../baseline.ts";
import type { AccessState } from "./access.ts";
import type { AccessChange } from "./compare.ts";

const MAX_SENTENCES = 12;
const MAX_NAMES = 4;

/** The agents that have the same policy before a change, and the same one after it. */
export interface AffectedAgents {
  /** Their policy afterwards. Null for the workspace's own. */
  policy: string | null;
  count: number;
  /** The first 50. */
  names: string[];
  takes_all: boolean;
  changes: AccessChange[];
}

export interface Effect {
  /** Some agent may do something that it could not before. */
  widens: boolean;
  /** Some agent is left with no tool that it can call. */
  takes_all: boolean;
  /** Either of those, or a server's tools lose their rules, and there are agents. The dashboard and a terminal then ask. */
  needs_review: boolean;
  /** Some tools are not offered, since no rule admits them. */
  lacks_rules: boolean;
  /** What is true afterwards, in sentences. */
  summary: string[];
  agents: AffectedAgents[];
}

const WORDS: Record<AccessState, string> = {
  absent: "gone",
  no_policy: "not offered, since there is no valid policy",
  hidden: "hidden",
  no_rule: "not offered, since no rule of the policy admits IT",
  held: "held until someone accepts IT",
  denied: "denied",
  guarded: "guarded",
  allowed: "allowed, with no rule to guard IT",
};

/** `loosened` is what `loosenedSettings` found. `isOfTools` says that tools changed, and no policy. */
export function effectOf(all: AffectedAgents[], loosened: string[], isOfTools: boolean): Effect {
  const agents = all.filter(({ changes }) => changes.length > 0);
  // New agents get the workspace's policy, so it matters even while nobody has it.
  const inUse = agents.filter(({ count, policy }) => count > 0 || policy === null);
  const changes = inUse.flatMap((group) => group.changes);
  const widens = loosened.length > 0 || changes.some((change) => change.widens);
  const takes_all = inUse.some((group) => group.takes_all);
  const unruled = changes.filter(({ to }) => to === "no_rule");
  const losesRules = isOfTools && unruled.some(({ closes }) => closes);
  const sentences = [...agents.flatMap(sentencesOf), ...loosened];
  if (sentences.length === 0) sentences.push("No tool becomes allowed, guarded or hidden.");
  const rest = sentences.length - MAX_SENTENCES;
  return {
    widens,
    takes_all,
    needs_review: (widens || takes_all || losesRules) && all.some(({ count }) => count > 0),
    lacks_rules: unruled.length > 0,
    summary:
      rest > 0 ? [...sentences.slice(0, MAX_SENTENCES), `There are ${plural(rest, "more such change")}.`] : sentences,
    agents,
  };
}

/** The effect of a change that was made in several steps. Undefined if there were none. */
export function joinEffects(steps: Effect[]): Effect | undefined {
  const changing = steps.filter(({ widens, agents }) => widens || agents.length > 0);
  if (changing.length <= 1) return changing[0] ?? steps[0];
  return {
    widens: changing.some((step) => step.widens),
    takes_all: changing.at(-1)?.takes_all ?? false,
    needs_review: changing.some((step) => step.needs_review),
    lacks_rules: changing.some((step) => step.lacks_rules),
    summary: changing.flatMap((step) => step.summary),
    agents: changing.flatMap((step) => step.agents),
  };
}

function sentencesOf({ policy, count, names, takes_all, changes }: AffectedAgents): string[] {
  const whom = count > 0 ? namesOf(names, count, "agent") : `agents under ${policyPhrase(policy ?? "")} (none yet)`;
  return [
    ...(takes_all ? [`No tool is left for ${whom}.`] : []),
    ...changes.map((change) => `For ${whom}, ${clauseOf(change)}.`),
  ];
}

function clauseOf({ to, rules_added, rules_lifted, keeps_own_entry, count, tools }: AccessChange): string {
  const [is, it, its] = count === 1 ? ["is", "it", "its"] : ["are", "them", "their"];
  const subject = namesOf(
    tools.map(({ name }) => name),
    count,
    "tool",
  );
  const state = WORDS[to].replace("IT", it);
  if (keeps_own_entry) return `${subject} ${is} still ${state}: ${its} own entry decides, and not ${its} category`;
  const rules = (texts: string[]): string => clip(texts.map((text) => `“${text}”`).join(", "), 300);
  const added = rules_added.length > 0 ? ` by ${rules(rules_added)}` : "";
  const lifted = rules_lifted.length > 0 ? `. Lifted: ${rules(rules_lifted)}` : "";
  return `${subject} ${is} ${state}${added}${lifted}`;
}

function namesOf(names: string[], count: number, noun: string): string {
  const shown = names.slice(0, count > MAX_NAMES ? MAX_NAMES - 1 : count).map((name) => clip(name, 80));
  const rest = count > shown.length ? [plural(count - shown.length, `more ${noun}`)] : [];
  return new Intl.ListFormat("en-GB").format([...shown, ...rest]);
}
