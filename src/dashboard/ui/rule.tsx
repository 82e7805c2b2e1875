// A rule in words. The API and the log name it by its path in the policy, which a page shows as a tooltip.
import type { JSX } from "hono/jsx/jsx-runtime";
import { stepsOf } from "../../json/value.ts";
import { bareRule, isBaselineRule } from "../../policy/baseline.ts";
import { PREDICATE_WORDS } from "../../policy/simulate/rule-summary.ts";
import { visible } from "../../text/strings.ts";
import { Text, wordsOf } from "./text.tsx";

/** Wording for decisions that no line of a policy makes. Those not listed are shown without their brackets. */
const BUILT_IN = new Map([
  ["(default allow)", "allowed by default"],
  ["(default deny)", "denied by default"],
  ["(hidden)", "hidden from agents"],
  ["(held)", "held for review"],
  ["(exposed)", "let through by the server's settings"],
  ["(not exposed)", "not let through by the server's settings"],
  ["(pending approvals)", "too many requests waiting"],
  ["/flow", "guard against outside text"],
]);

const PARTS = new Map([
  ...Object.entries(PREDICATE_WORDS).map(([key, words]) => [key, `“${words}” condition`] as const),
  ["rate_limit", "rate limit"],
  ["limits", "budget"],
  ["state", "budget"],
  ["validate", "check of arguments"],
  ["secrets", "check for credentials"],
  ["results", "filter on results"],
  ["after", "rule on earlier calls"],
  ["requires", "required earlier call"],
]);

export function RuleWords({ rule, href }: { rule: string; href?: string }): JSX.Element {
  const words = <Text value={describeRule(rule)} />;
  return href ? (
    <a href={href} title={visible(rule)}>
      {words}
    </a>
  ) : (
    <span title={visible(rule)}>{words}</span>
  );
}

/** `/tools/pay/limits/1` becomes "Budget 2 for pay". */
export function describeRule(rule: string): string {
  const phrase = phraseOf(bareRule(rule));
  return isBaselineRule(rule) ? `Baseline: ${phrase}` : phrase.charAt(0).toUpperCase() + phrase.slice(1);
}

function phraseOf(rule: string): string {
  const known = BUILT_IN.get(rule);
  if (known || !rule.startsWith("/")) return known ?? rule.replace(/^\((.*)\)$/, "$1");
  const [section = "", ...steps] = stepsOf(rule);
  if (section === "hide") return "list of hidden tools";
  const subject = subjectOf(section, section === "all_tools" ? "*" : steps.shift());
  if (!subject) return `setting for ${section.replaceAll("_", " ")}`;

  // In the `rules` form a part stands inside a numbered rule.
  const [form, number] = steps[0] === "rules" ? steps.splice(0, 2) : [];
  const [key = "", index] = steps;
  const part = PARTS.get(key);
  const name = part ? numbered(part, index) : numbered("rule", form && number);
  return `${name} for ${subject}${steps.at(-1) === "agent_max" ? ", over all of an agent's sessions" : ""}`;
}

function subjectOf(section: string, name: string | undefined): string | undefined {
  if (name === undefined) return undefined;
  if (section === "categories") return `${wordsOf(name)} tools`;
  if (section === "servers") return `the server ${name}`;
  if (section !== "tools" && section !== "all_tools") return undefined;
  return name === "*" ? "all tools" : name;
}

/** The first needs no number, and is usually the only one. */
function numbered(name: string, index: string | undefined): string {
  return Number(index) > 0 ? `${name} ${Number(index) + 1}` : name;
}
