// The rules for one tool: what its calls suggest, less what the policy already holds it to.

import { Decimal } from "../../json/decimal.ts";
import { stringify } from "../../json/stringify.ts";
import type { Json, JsonObject } from "../../json/value.ts";
import { type Condition, pathText } from "../../policy/condition.ts";
import type { Limit, Policy, ToolIdentity } from "../../policy/model.ts";
import { planFor } from "../../policy/plan.ts";
import type { InputSchema } from "../../policy/schema/input-schema.ts";
import { learnConditions, MIN_CALLS, type WrittenCondition } from "./conditions.ts";
import { type LearnedLimit, learnLimits } from "./limits.ts";
import { someOf } from "./notes.ts";
import type { ToolUsage, Usage } from "./usage.ts";

const MAX_NAMED = 6;

export interface LearnedTool {
  tool: ToolIdentity;
  calls: number;
  require: JsonObject[];
  limits: LearnedLimit[];
  /** A sentence for each rule, and for the arguments that have none. */
  reasons: string[];
}

export function learnTool(
  policy: Policy,
  { tool, times, agents, args }: ToolUsage<ToolIdentity>,
  { oldest, newest }: Usage["span"],
  schema: InputSchema,
): LearnedTool {
  const { entries } = planFor(policy, tool);
  const required = entries.flatMap(({ require }) => require.flatMap(({ conditions }) => conditions));
  const isNew = (learned: WrittenCondition): boolean => !required.some((own) => implies(own, learned));
  const calls = times.length;
  const found = calls < MIN_CALLS ? undefined : learnConditions(args, schema);
  const rules = (found?.rules ?? [])
    .map((rule) => ({ ...rule, conditions: rule.conditions.filter(isNew) }))
    .filter(({ conditions }) => conditions.length > 0);
  const limits = learnLimits(times.toReversed(), agents.toReversed(), newest - oldest).filter(
    (learned) => !entries.some((entry) => entry.limits.some((own) => isAsTight(own, learned))),
  );
  const open = Array.from(
    found?.open ?? [],
    ([cause, paths]) => `Nothing learned for ${someOf(paths, MAX_NAMED, String)}: ${cause}.`,
  );
  const tooFew = found ? [] : [`Too few calls to judge its arguments: that takes ${MIN_CALLS}.`];
  return {
    tool,
    calls,
    require: rules.map(({ conditions }) => ({ conditions })),
    limits,
    reasons: [...rules.map(({ reason }) => reason), ...open, ...tooFew, ...limits.map(({ reason }) => reason)],
  };
}

/** Whether the learned condition would add nothing, so that learning twice does not pile up rules. */
function implies({ path, op, test, isNegated, ifPresent }: Condition, learned: WrittenCondition): boolean {
  if (pathText(path) !== learned.path || isNegated || (ifPresent && !learned.if_present)) return false;
  if (learned.op === "gte" || learned.op === "lte") {
    const [side, order] = learned.op === "gte" ? ["floor", 1] : ["ceiling", -1];
    const bound = Decimal.from(learned.value) ?? Decimal.ZERO;
    return test.bound?.side === side && test.bound.value.compare(bound) * order >= 0;
  }
  const texts = (value: unknown): string[] => [value].flat().map((each) => stringify(each as Json));
  const isSameTest = op === learned.op || (op === "eq" && learned.op === "in");
  return isSameTest && texts(test.choices ?? test.operand).every((text) => texts(learned.value).includes(text));
}

function isAsTight({ window, max, agentMax, amount, distinct }: Limit, learned: LearnedLimit): boolean {
  const countsCalls = amount instanceof Decimal && amount.compare(Decimal.ONE) >= 0 && !distinct;
  const isLongEnough = typeof window === "number" && window >= learned.seconds;
  return countsCalls && isLongEnough && (agentMax ?? max).compare(Decimal.ONE.times(learned.max)) <= 0;
}
