// What an operator should know of a learned policy that its text does not say.

import { Glob } from "../../policy/glob.ts";
import type { Policy } from "../../policy/model.ts";
import { planFor } from "../../policy/plan.ts";
import { DAY_MS } from "../../text/durations.ts";
import { plural, quote } from "../../text/strings.ts";
import type { Omission, Usage } from "./usage.ts";

const MAX_NAMED = 5;

const OMISSIONS: Record<Omission, string> = {
  forbidden: "that your rules now refuse",
  shadow: "that ran only because of shadow mode",
  approval: "that needed approval under another policy, and would need none here",
  gone: "of tools that no longer exist",
  unnameable: "of tools that no policy can name alone",
};

/** The first few names, and a count of the others. */
export function someOf(names: string[], most = MAX_NAMED, spell = quote): string {
  const more = names.length > most ? ` and ${plural(names.length - most, "other")}` : "";
  return names.slice(0, most).map(spell).join(", ") + more;
}

export function omissionNotes({ omitted }: Usage): string[] {
  return Array.from(
    omitted,
    ([omission, { calls, tools }]) =>
      `Nothing was learned from ${plural(calls, "call")} ${OMISSIONS[omission]}, such as ${someOf([...tools])}.`,
  );
}

export function usageNotes(usage: Usage, policy: Policy): string[] {
  const { withoutValues, span, room } = usage;
  const advice =
    withoutValues.newest < span.newest && policy.logArguments === "values"
      ? `To leave them out, learn from the calls since ${new Date(withoutValues.newest + 1).toISOString()}.`
      : "With log_arguments: values, later calls can give conditions.";
  return [
    ...omissionNotes(usage),
    withoutValues.calls > 0 &&
      `The log has no values for ${plural(withoutValues.calls, "call")}, so the arguments given there get no condition. ${advice}`,
    room.isSpent && "The calls have too many different arguments to keep track of, so some get no condition.",
    span.newest - span.oldest < DAY_MS &&
      "The calls span less than a day. Work that is done less often is missing, and will be refused.",
    ...unmetPrerequisites(usage, policy),
    policy.mode === "shadow" && "The policy stays in shadow mode, so it refuses nothing until you set mode: enforce.",
  ].filter((note) => note !== false);
}

function unmetPrerequisites({ tools }: Usage, policy: Policy): string[] {
  const isKept = (pattern: string): boolean => {
    const glob = new Glob(pattern);
    return tools.has(pattern) || (pattern.includes("*") && tools.keys().some((name) => glob.matches(name)));
  };
  const rules = new Set(tools.values().flatMap(({ tool }) => planFor(policy, tool).entries.flatMap((e) => e.requires)));
  return [...rules]
    .filter((rule) => !rule.tools.some(isKept))
    .slice(0, MAX_NAMED)
    .map(({ rule, tools: names }) => `No call can meet ${quote(rule)}: it needs ${someOf(names)}, which was not used.`);
}
