import * as z from "zod";
import { Decimal } from "../../json/decimal.ts";
import { CATEGORIES, type Category } from "../category.ts";
import { type Clock, clockIn } from "../context.ts";
import { entry, referencedSchemas } from "./entry.ts";
import { byName, field, flag, keyword, listOf, name, note, strict } from "./fields.ts";
import { flow } from "./flow.ts";
import { didYouMean } from "./nearest.ts";
import { expected, Invalid, type Reader, readSeconds, wordOf } from "./readers.ts";

const MAX_APPROVAL_WAIT_SECONDS = 3600;
const CATEGORY_WORDS = CATEGORIES.map((category) => category.toLowerCase());

export const readCategory: Reader<Category> = (value) => {
  const word = wordOf(value);
  return (
    CATEGORIES[CATEGORY_WORDS.indexOf(word)] ??
    new Invalid(expected(`one of ${CATEGORY_WORDS.join(", ")}`, value).message + didYouMean(word, CATEGORY_WORDS))
  );
};

const readTimeZone: Reader<Clock> = (value) => {
  const zone = typeof value === "string" ? value.trim() : "";
  try {
    return clockIn(zone);
  } catch {
    const hint = didYouMean(zone, Intl.supportedValuesOf("timeZone"));
    return new Invalid(expected("a time zone such as Europe/Berlin or UTC", value).message + hint);
  }
};

const WARNING_ID = /^[a-z]+-[0-9a-f]{12}$/;

const readWarningId: Reader<unknown> = (value) =>
  WARNING_ID.test(String(value)) ? value : expected("a warning's id, such as setting-0123456789ab", value);

const reason = field({ type: "string", minLength: 1 }, (value) =>
  typeof value === "string" && value.trim() !== "" ? value : expected("the reason why the warning is accepted", value),
);

const patterns = strict({
  // Unlike the other lists, an empty one here must not be taken for an absent one, which allows everything.
  allow: z.array(name, { error: ({ input }) => expected("a list", input).message }).optional(),
  deny: listOf(name),
}).optional();

export const documentSchema = strict({
  $schema: note,
  version: field({ enum: ["1", 1] }, (value) =>
    Decimal.from(typeof value === "string" ? value.trim() : value)?.toString() === "1" ? "1" : expected('"1"', value),
  ).optional(),
  description: note,
  default: keyword(["allow", "deny"]).optional().describe("For tools that no entry matches. Required."),
  mode: keyword(["enforce", "shadow"]).optional().describe("In shadow mode refusals are only logged."),
  hide: listOf(name).describe("Names or globs that are neither listed nor callable."),
  categories: byName(entry, readCategory).meta({
    description: "A category, and its entry. Only a tool's exact name under tools displaces it.",
    type: ["object", "null"],
    propertyNames: { enum: [...CATEGORY_WORDS, ...CATEGORIES] },
  }),
  on_tool_change: keyword(["hold", "hold_risky", "allow"])
    .optional()
    .describe("For a tool that is new or redefined. Default: hold_risky."),
  all_tools: entry.describe("Applies to every call, and admits no tool by itself."),
  servers: byName(entry).describe("A server's name, and an entry for all of its tools. It admits no tool by itself."),
  tools: byName(entry).describe("A name or glob, and its entry. Every matching entry applies."),
  flow: flow.optional().describe("Once an agent has read outside text, stops grave calls and new destinations."),
  resources: patterns.describe("Globs for the URIs of exposed resources."),
  prompts: patterns.describe("Globs for the names of exposed prompts."),
  approval_wait: field({ type: ["number", "string"], minimum: 0 }, (value) => {
    const seconds = readSeconds(value);
    return typeof seconds === "number" && seconds > MAX_APPROVAL_WAIT_SECONDS
      ? expected("at most an hour", value)
      : seconds;
  })
    .optional()
    .describe("Seconds that a call waits for a person before it answers approval_pending. Default: 45."),
  time_zone: field({ type: "string", examples: ["Europe/Berlin"] }, readTimeZone)
    .optional()
    .describe("For time.hour and time.weekday. Default: UTC."),
  tool_search: flag.optional().describe("Lists find_tools and call_tool in place of all the tools. Default: false."),
  log_arguments: keyword(["keys", "values"]).optional().describe("What the call log keeps. Default: keys."),
  acknowledged_warnings: byName(reason, readWarningId).meta({
    description: "A warning's id, and why it is accepted. That warning is then left out.",
    type: ["object", "null"],
    propertyNames: { pattern: WARNING_ID.source },
  }),
});

export type WrittenDocument = z.output<typeof documentSchema>;

/** For completion in editors. It describes the clean form; the reader accepts more. */
export function policyJsonSchema(): object {
  const convert = (schema: z.ZodType): z.core.JSONSchema.BaseSchema => z.toJSONSchema(schema, { io: "input" });
  const { $defs, ...document } = convert(documentSchema);
  const referenced = Object.entries(referencedSchemas).map(([key, schema]) => [
    key,
    { ...convert(schema), $schema: undefined },
  ]);
  return { ...document, title: "Wicket policy", $defs: { ...$defs, ...Object.fromEntries(referenced) } };
}
