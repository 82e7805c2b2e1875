import * as z from "zod";
import type { Decimal } from "../../json/decimal.ts";
import { isObject } from "../../json/value.ts";
import type { Window } from "../windows.ts";
import { condition, conditionWith, readConditionPath } from "./condition.ts";
import * as fields from "./fields.ts";
import { countFault, field, keyword, listOf, note, strict } from "./fields.ts";
import { expected, Invalid, type Reader, readCount, readNames, readSinglePath, readWindow } from "./readers.ts";
import { results } from "./results.ts";

const SPEND_LIMIT_HINT =
  "A spend cap must name the argument that holds the amount. Beside rules, write " +
  "limits: [{ counter: spend, window: day, max: 500, increment_from: args.amount, scope: workspace }].";

const validate = strict({
  required_args: fields.flag.optional().describe("Refuse a call that lacks one of the tool's required arguments."),
  schema: fields.flag.optional().describe("Check the arguments against the tool's whole input schema."),
});

const conditions = z.array(condition, {
  error: ({ input }) => countFault(expected("a list of conditions", input).message),
});

const predicate = strict({
  conditions: conditions.optional().describe("All of these must hold."),
  any: conditions.min(1, "any needs at least one condition.").optional().describe("One of these must hold."),
  on_deny: note.describe("Shown to the agent."),
}).refine((written) => written.conditions || written.any, {
  path: ["conditions"],
  error: () => countFault(expected("a list of conditions", undefined).message),
  when: ({ value }) => isObject(value),
});

const agentMax = "Where all of an agent's sessions stop together. Five times max unless set.";

const rateLimitObject = strict({
  max: fields.count,
  window: fields.window,
  scope: fields.scope.optional().describe("Default: session."),
  agent_max: fields.count.optional().describe(agentMax),
});

export type WrittenRateLimit = z.output<typeof rateLimitObject> & { isShorthand?: boolean };

const readRateShorthand: Reader<{ max: Decimal; window: Window }> = (value) => {
  const parts =
    typeof value === "string" ? /^\s*([^\s/]+)(?:\s*calls?)?(?:\s*\/|\s+per\b)(.+)$/i.exec(value.slice(0, 200)) : null;
  if (!parts) return expected('a rate such as "10/minute", or {max, window}', value);
  const [max, window] = [readCount(parts[1]), readWindow(parts[2])];
  if (max instanceof Invalid) return max;
  return window instanceof Invalid ? window : { max, window };
};

// Not a union, whose errors could not say which of the two forms was meant.
const rateLimit = z
  .unknown()
  .meta({ anyOf: [{ type: "string", examples: ["10/minute"] }, { $ref: "#/$defs/rate_limit" }] })
  .transform((value, context): WrittenRateLimit => {
    const { data, error } = (isObject(value) ? rateLimitObject : rateShorthand).safeParse(value);
    for (const issue of error?.issues ?? []) context.addIssue({ ...issue });
    return data ? { ...data, isShorthand: !isObject(value) } : z.NEVER;
  });
const rateShorthand = field({}, readRateShorthand);

/** Schemas that the JSON Schema refers to by name. */
export const referencedSchemas = { rate_limit: rateLimitObject };

const counting = {
  counter: fields.name.describe("One name, scope and window is one budget, shared between tools."),
  window: fields.window,
  increment: fields.amount.optional().describe("What each call takes. Default: 1."),
  increment_from: field({ type: "string", examples: ["args.amount"] }, readSinglePath)
    .optional()
    .describe("The argument that holds what the call takes."),
};

const limit = strict({
  ...counting,
  max: fields.amount,
  distinct: field({ type: "string", examples: ["args.repo"] }, readSinglePath)
    .optional()
    .describe("Count the different values of this argument, instead of calls."),
  scope: fields.scope.optional().describe("Default: agent."),
  agent_max: fields.amount.optional().describe(agentMax),
  on_deny: note.describe("Shown to the agent."),
});

const MAX_APPROVERS = 10;

function someNames(what: string): z.ZodType<string[]> {
  return field({ type: ["array", "string"], items: { type: "string" }, minItems: 1 }, (value) => {
    const names = readNames(value);
    return Array.isArray(names) && names.length === 0 ? expected(`a list of ${what}, with at least one`, value) : names;
  });
}

const approval = strict({
  groups: someNames("groups").optional().describe("Only members of one of these groups may approve."),
  self: fields.flag.optional().describe("With false, the agent's own member may not approve. Default: true."),
  count: field({ type: "integer", minimum: 1, maximum: MAX_APPROVERS }, (value) => {
    const count = readCount(value);
    const people = count instanceof Invalid ? 0 : Number(count.toString());
    return Number.isInteger(people) && people >= 1 && people <= MAX_APPROVERS
      ? people
      : expected(`a number of people from 1 to ${MAX_APPROVERS}`, value);
  })
    .optional()
    .describe("How many different people must approve. Default: 1."),
});

const shared = {
  reason: note.describe("Shown to the agent."),
  validate: validate.optional(),
  rate_limit: rateLimit.optional().describe("Counts each tool apart; under all_tools, all together."),
  approval_timeout: fields.timeAboveZero
    .optional()
    .describe("How long a request may wait, and an approval stay unused. Default: 15m."),
  approval: approval.optional().describe("Who may approve, where a rule asks for a person."),
};

const earlierCalls = {
  tools: someNames("names or globs").describe("Names or globs of the earlier calls."),
  within: fields.timeAboveZero,
  reason: note.describe("Shown to the agent."),
};

const after = strict({ ...earlierCalls, action: keyword(["deny", "require_approval"]) });

const requires = strict({
  ...earlierCalls,
  same: fields
    .byName(field({ type: "string" }, readSinglePath), readSinglePath)
    .describe("An argument of this call, and the argument of the earlier call that must equal it."),
});

const secrets = strict({
  arguments: keyword(["allow", "deny"]).optional().describe("Default: allow."),
  results: keyword(["allow", "redact"]).optional().describe("Default: allow."),
});

const ACTIONS = ["allow", "deny", "hide", "require_approval"] as const;

/** In the `rules` form a condition may also read a counter, whose path is kept as text. */
const readRulePath: Reader<string[] | string> = (value) =>
  typeof value === "string" && value.trim().startsWith("state.") ? value.trim() : readConditionPath(value);

const rule = strict(
  {
    name: note,
    action: keyword([...ACTIONS], { evaluate: "allow" }).optional(),
    conditions: listOf(conditionWith(readRulePath)),
    on_deny: note,
    state: strict(counting).optional(),
    ...shared,
  },
  { spend_limit: SPEND_LIMIT_HINT },
);

export const entry = strict(
  {
    action: keyword([...ACTIONS])
      .optional()
      .describe("Default: allow."),
    require: listOf(predicate).describe("Predicates that must all hold."),
    deny_if: listOf(predicate).describe("Any predicate that holds denies the call."),
    approve_if: listOf(predicate).describe("Any predicate that holds asks a person."),
    limits: listOf(limit),
    after: listOf(after).describe("Rules that come into force once the agent has called certain tools."),
    requires: listOf(requires).describe("Calls that must have succeeded first."),
    results: results.optional().describe("What to take out of all that the server sends for a call."),
    secrets: secrets.optional().describe("What to do with well-known kinds of credential."),
    ...shared,
    rules: listOf(rule).describe("Intercept's form. Every rule applies."),
  },
  {
    spend_limit: SPEND_LIMIT_HINT,
    conditions: "Conditions stand in a predicate: require: [{ conditions: [...] }], or the same under deny_if.",
    on_deny: "Here the message for the agent is called reason.",
  },
)
  .meta({ id: "entry" })
  .nullish()
  .transform((written) => written ?? undefined);

export type WrittenEntry = NonNullable<z.output<typeof entry>>;
export type WrittenRule = z.output<typeof rule>;
export type WrittenLimit = z.output<typeof limit>;
export type WrittenPredicate = z.output<typeof predicate>;
