import { isObject } from "../../json/value.ts";
import { quote } from "../../text/strings.ts";
import { allConditions } from "../condition.ts";
import { allEntries, type Entry } from "../model.ts";
import { isCallable } from "../plan.ts";
import { CALL_TOOL, FIND_TOOLS } from "../search-tools.ts";
import { imaginedTools, namedEntries, planWithin, type Subject, type Warning } from "./subject.ts";

/** Settings that do what they say, where a reader may expect something else. */
export function* surprises({ policy, source }: Subject): Generator<Warning> {
  if (policy.mode === "shadow")
    yield ["/mode", "In shadow mode the rules refuse nothing: calls are forwarded, and refusals are only logged."];
  if (isObject(source.value) && source.value.default === undefined)
    yield [
      "/default",
      "default is missing, so every tool that no entry matches is allowed. Write default: deny, or default: allow.",
    ];

  for (const name of policy.toolSearch ? [CALL_TOOL, FIND_TOOLS] : []) {
    const [path] = policy.hide.exact.get(name) ?? policy.tools.exact.get(name)?.map(({ rule }) => rule) ?? [];
    if (path)
      yield [
        path,
        `This does nothing to the ${name} of tool_search. Rules apply to the tools that it reaches, by their own names.`,
      ];
  }

  // Only the `rules` form gives a predicate the path of its entry.
  for (const { rule, action } of allEntries(policy).filter((entry) => entry.require[0]?.rule === entry.rule)) {
    if (action === "deny" || action === "hide")
      yield [
        rule,
        `This rule refuses every call, whatever its conditions. To refuse only those that meet them, use deny_if beside rules.`,
      ];
    if (action === "require_approval")
      yield [
        rule,
        "This rule denies calls that fail its conditions, and asks a person about all others. To ask only when they hold, use approve_if beside rules.",
      ];
  }
}

/** Anybody can get an address or a page at these. */
export const OPEN_TO_ALL =
  /^(?:gmail|googlemail|outlook|hotmail|live|yahoo|icloud|me|aol|proton(?:mail)?|gmx|yandex|qq|163|mail|pastebin|github|gitlab|githubusercontent|google|dropbox|amazonaws|workers|pages|vercel|netlify|herokuapp|ngrok|bit|co|com)\.[a-z]{2,4}$/;

export function* broadTrust({ policy: { flow } }: Subject): Generator<Warning> {
  for (const [index, { kind, value }] of flow?.trust.entries.entries() ?? []) {
    if (kind === "host" && OPEN_TO_ALL.test(value))
      yield [
        `/flow/trust/${index}`,
        `Anybody can get an address or a page at ${quote(value)}, so a planted order can send things there unasked. Trust single addresses instead.`,
      ];
  }
  const everything = flow?.trustedTools.findIndex(({ source }) => /^\*+$/.test(source)) ?? -1;
  if (everything !== -1)
    yield [
      `/flow/trusted_tools/${everything}`,
      "This trusts every tool, so no tool's result ever brings the flow rule into force.",
    ];
}

export function* misplacedOptions({ policy }: Subject): Generator<Warning> {
  for (const { denyIf, approveIf } of allEntries(policy)) {
    for (const { rule, ifPresent } of [...denyIf, ...approveIf].flatMap(allConditions)) {
      if (ifPresent)
        yield [
          `${rule}/if_present`,
          "if_present has an effect only under require. To leave out calls without the argument, add an exists condition on it.",
        ];
    }
  }
}

export function* allowsNothing({ policy, tools, steps }: Subject): Generator<Warning> {
  for (const tool of tools?.length ? tools : imaginedTools(policy)) {
    if (isCallable(planWithin(steps, policy, tool))) return;
  }
  yield ["/default", "This policy allows nothing: no call to any tool can pass."];
}

export function* unreachedRules({ policy, steps }: Subject): Generator<Warning> {
  for (const [name, entries] of namedEntries(policy)) {
    const [entry] = entries;
    if (!entry || entries.some(refusesAll)) continue;
    const [hiddenBy] = policy.hide.lookUp(name, steps);
    const refusedBy = policy.tools.lookUp(name, steps).find(refusesAll)?.rule;
    if (hiddenBy) yield [entry.rule, `This entry never applies: ${quote(name)} is hidden by ${hiddenBy}.`];
    else if (refusedBy)
      yield [
        entry.rule,
        `This entry allows nothing: ${quote(refusedBy)} also matches, and every matching entry applies.`,
      ];
  }
  for (const entry of allEntries(policy).filter(refusesAll)) {
    const { rule, action, require, denyIf, approveIf, limits, after, requires } = entry;
    const unreached = [require, denyIf, approveIf, limits, after, requires].flat().find((each) => each.rule !== rule);
    if (unreached) yield [unreached.rule, `This rule is never reached: action: ${action} refuses every call first.`];
  }
}

export function* unusedApprovers({ policy, tools, steps, isOneOfTwo }: Subject): Generator<Warning> {
  const unused = new Set(allEntries(policy).filter(({ approvers }) => approvers));
  if (unused.size === 0 || isOneOfTwo || policy.flow?.action === "require_approval") return;
  const seen = new Set<Entry>();
  for (const tool of tools?.length ? tools : imaginedTools(policy)) {
    const { entries } = planWithin(steps, policy, tool);
    for (const entry of entries) seen.add(entry);
    if (entries.some(mayAskPerson)) for (const entry of entries) unused.delete(entry);
  }
  for (const { rule } of [...unused].filter((entry) => seen.has(entry)))
    yield [
      `${rule}/approval`,
      "approval says who may approve, but no rule here asks for a person, so these calls run unasked. Add action: require_approval.",
    ];
}

function mayAskPerson({ action, approveIf, after }: Entry): boolean {
  return approveIf.length > 0 || [action, ...after.map((each) => each.action)].includes("require_approval");
}

function refusesAll({ action }: Entry): boolean {
  return action === "deny" || action === "hide";
}
