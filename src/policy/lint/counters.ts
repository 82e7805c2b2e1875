import { Decimal } from "../../json/decimal.ts";
import { quote } from "../../text/strings.ts";
import { counterOf } from "../charges.ts";
import { allEntries, type Limit, type Policy } from "../model.ts";
import { compares } from "../operators/comparison.ts";
import { isCallable, type Plan } from "../plan.ts";
import { describeWindow } from "../windows.ts";
import { imaginedTools, planWithin, type Subject, type Warning } from "./subject.ts";

export function* impossibleLimits({ policy }: Subject): Generator<Warning> {
  for (const { rule, amount, max, agentMax, exclusive } of limitsOf(policy)) {
    const isFixed = amount instanceof Decimal;
    const fits = (cap: Decimal): boolean =>
      isFixed ? compares(amount.compare(cap), exclusive ? "lt" : "lte") : cap.compare(Decimal.ZERO) > 0;
    const cap = [max, agentMax ?? max].find((each) => !fits(each));
    const need = isFixed ? `each takes ${amount}, and ` : "";
    if (cap) yield [rule, `No call fits this limit: ${need}it allows ${exclusive ? "under " : ""}${cap}.`];
    else if (isFixed && amount.compare(Decimal.ZERO) === 0)
      yield [rule, "This limit is never reached: each call takes 0."];
  }
}

/** Warns of a counter that replaces a removed one, and so starts from zero. One that is only added gets no warning. */
export function* restartedCounters({ policy, previous }: Subject): Generator<Warning> {
  if (!previous) return;
  const [before, now] = [byCounter(previous), byCounter(policy)];
  const gone = [...before].flatMap(([counter, limit]) => (now.has(counter) ? [] : limit));
  const goneByName = new Map(gone.map((limit) => [budgetOf(limit), limit]));
  const goneByEntry = new Map(gone.map((limit) => [entryOf(limit), limit]));
  for (const [counter, limit] of now) {
    const replaced = (budgetOf(limit) && goneByName.get(budgetOf(limit))) || goneByEntry.get(entryOf(limit));
    if (replaced && !before.has(counter))
      yield [limit.rule, `This counter starts from zero: it was ${describe(replaced)}, and is now ${describe(limit)}.`];
  }
}

/** A named policy inherits nothing, so its agents spend outside any shared budget that it does not repeat. */
export function* droppedBudgets({ policy, workspacePolicy, tools, steps }: Subject): Generator<Warning> {
  if (!workspacePolicy || !limitsOf(workspacePolicy).some(({ scope }) => scope === "workspace")) return;
  const sharedIn = ({ entries }: Plan): Limit[] =>
    entries.flatMap(({ limits }) => limits.filter(({ scope }) => scope === "workspace"));
  const reported = new Set<string>();
  for (const tool of tools?.length ? tools : imaginedTools(policy, workspacePolicy)) {
    const plan = planWithin(steps, policy, tool);
    if (!isCallable(plan)) continue;
    const kept = new Set(sharedIn(plan).map((limit) => counterOf(limit, tool.name)));
    const shared = sharedIn(planWithin(steps, workspacePolicy, tool));
    steps.spend((kept.size + shared.length) * 20);
    for (const limit of shared) {
      if (kept.has(counterOf(limit, tool.name)) || reported.has(limit.rule)) continue;
      reported.add(limit.rule);
      yield [
        plan.admittedBy?.startsWith("/") ? plan.admittedBy : "/default",
        `The workspace's policy counts ${quote(tool.name)} against ${describe(limit)}, and this one does not. ` +
          `A named policy inherits nothing: repeat the limit at ${quote(limit.rule)} here.`,
      ];
    }
  }
}

function limitsOf(policy: Policy): Limit[] {
  return allEntries(policy).flatMap(({ limits }) => limits);
}

function byCounter(policy: Policy): Map<string, Limit> {
  return new Map(limitsOf(policy).map((limit) => [counterOf(limit, entryOf(limit)), limit]));
}

function entryOf({ rule }: Limit): string {
  return /^\/all_tools|^\/tools\/\*(?=\/)/.test(rule) ? "/all_tools" : rule.split("/", 3).join("/");
}

function budgetOf({ counter }: Limit): string | undefined {
  return typeof counter === "object" ? counter.name : undefined;
}

function describe(limit: Limit): string {
  const budget = budgetOf(limit);
  const what = budget === undefined ? "a rate_limit" : `the budget ${quote(budget)}`;
  return `${what} (${limit.max} ${describeWindow(limit.window)} for each ${limit.scope})`;
}
