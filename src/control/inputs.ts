// The values that operations take. Numbers may come as text, since queries and forms have nothing else.
import * as z from "zod";
import { numberText, pointer } from "../json/value.ts";
import { HTTP_TOKEN } from "../mcp/mirrored-headers.ts";
import type { Problem } from "../policy/model.ts";
import { didYouMean } from "../policy/read/nearest.ts";
import { Rejection } from "../state/rejection.ts";
import { formatNumber, quote, visible } from "../text/strings.ts";

const MAX_FAULTS = 20;

export function validate<Schema extends z.ZodType>(schema: Schema, input: unknown): z.output<Schema> {
  const { data, error } = schema.safeParse(input);
  if (error) throw refusal(faultsOf(error).slice(0, MAX_FAULTS));
  return data;
}

/** `at` is where the input stands in a larger document. */
export function faultsOf(error: z.ZodError | undefined, at: PropertyKey[] = []): Problem[] {
  return error?.issues.map(({ path, message }) => ({ path: pointer([...at, ...path]), message })) ?? [];
}

/** Reports a problem with one input that its schema could not detect. */
export function invalid(key: string, message: string): Rejection {
  return refusal([{ path: pointer([key]), message }]);
}

function refusal(faults: Problem[]): Rejection {
  const causes = faults.map(({ path, message }) => (path ? `${path.slice(1)}: ${message}` : message));
  return new Rejection("invalid_input", causes.join(" "), faults);
}

/** A misspelt key is refused: a filter or an expiry that is silently dropped would mislead. */
export function inputOf<Shape extends z.ZodRawShape>(shape: Shape): z.ZodObject<Shape, z.core.$strict> {
  const unknown = (key: string): string => `Unknown key ${quote(key)}.${didYouMean(key, Object.keys(shape))}`;
  return z.strictObject(shape, {
    error: (issue) =>
      issue.code === "unrecognized_keys" ? issue.keys.slice(0, 10).map(unknown).join(" ") : "Expected an object.",
  });
}

/** Checks the length first, since zod would collect a fault for each of a million wrong items. */
export function atMost<List extends z.ZodType>(count: number, list: List): z.ZodType<z.output<List>, z.input<List>> {
  return z.preprocess((value: z.input<List>, context) => {
    if (typeof value === "object" && Object.keys(value ?? {}).length > count)
      context.addIssue(`Expected at most ${formatNumber(count)} items.`);
    return value;
  }, list);
}

export const nothing = inputOf({});

export const text = z.string({ error: ({ input }) => (input === undefined ? "This is missing." : "Expected text.") });

/** Names a workspace, a server or a policy. */
export const slug = text.regex(
  /^[a-z0-9][a-z0-9_-]{0,62}$/,
  "A name has 1 to 63 lower-case letters, digits, _ or -, and starts with a letter or a digit.",
);

/** Names an agent or a member, for people to read. */
export const label = text
  .trim()
  .min(1, "A name cannot be empty.")
  .max(100, "A name has at most 100 characters.")
  .refine((name) => name === visible(name), "A name cannot hold control or invisible characters.");

/** Without repeats. A name has no comma, since forms and flags separate them with one. */
export const groups = z
  .array(
    label.refine((name) => !name.includes(","), "A group's name cannot hold a comma."),
    "Expected a list of names.",
  )
  .max(100, "There are at most 100 groups.")
  .transform((names) => [...new Set(names)]);

export function oneOf<const Word extends string>(words: readonly Word[]): z.ZodType<Word, string> {
  return z.enum(words, { error: `Expected one of ${words.join(", ")}.` });
}

export function inAnyCase<const Word extends string>(words: readonly Word[]): z.ZodType<Word, string> {
  return z.preprocess(
    (word: string) => words.find((each) => typeof word === "string" && each.toLowerCase() === word.toLowerCase()),
    oneOf(words),
  );
}

export const flag = z.preprocess(
  (value: boolean | string) => (value === "true" || value === "false" ? value === "true" : value),
  z.boolean("Expected true or false."),
);

function asNumber(value: number | string): unknown {
  const digits = typeof value === "string" && /^\d+(\.\d+)?$/.test(value.trim()) ? value : numberText(value);
  return digits === undefined ? value : Number(digits);
}

export function wholeNumber(min: number, max = Number.MAX_SAFE_INTEGER): z.ZodType<number, number | string> {
  const error = `Expected a whole number from ${min}${max === Number.MAX_SAFE_INTEGER ? " up" : ` to ${max}`}.`;
  return z.preprocess(asNumber, z.int(error).min(min, error).max(max, error));
}

export function seconds(max: number): z.ZodType<number, number | string> {
  const error = `Expected a number of seconds, above 0 and at most ${max}.`;
  return z.preprocess(asNumber, z.number(error).positive(error).max(max, error));
}

const TIME_HINT = "Expected a date, or a time with its zone, such as 2027-01-31 or 2027-01-31T09:00:00Z.";
/** Epoch seconds stay below this until the year 5138, and epoch milliseconds passed it in 1973. */
const SECONDS_OR_MILLISECONDS = 1e11;

/** ISO 8601, or a Unix time in seconds or milliseconds. It is read as milliseconds. */
export const time = z
  .preprocess(
    // A query turns the plus of a zone into a space.
    (value: number | string) =>
      asNumber(typeof value === "string" ? value.replace(/(:\d\d(?:\.\d+)?) (?=\d\d:\d\d$)/, "$1+") : value),
    z.union(
      [
        z.iso.datetime({ offset: true }),
        z.iso.datetime({ offset: true, precision: -1 }),
        z.iso.date(),
        z.number().min(0).max(253e12),
      ],
      TIME_HINT,
    ),
  )
  .transform((value) =>
    typeof value === "string" ? Date.parse(value) : Math.round(value < SECONDS_OR_MILLISECONDS ? value * 1000 : value),
  );

/** Null means never. */
export const expiry = time.refine((at) => at > Date.now(), "This time has already passed.").nullish();

export function iso(at: number): string;
export function iso(at: number | null): string | null;
export function iso(at: number | null): string | null {
  return at === null ? null : new Date(at).toISOString();
}

/** The gateway sets these headers itself, and a fixed value would break the protocol. */
const RESERVED_HEADER =
  /^(?:mcp-.*|accept|accept-encoding|connection|content-(?:length|type|encoding)|expect|host|keep-alive|last-event-id|te|trailer|transfer-encoding|upgrade|wicket-gateway)$/;

/** No message repeats a value, since values are credentials. */
export const headers = z
  .record(
    z.string(),
    text.trim().max(8192, "A header's value has at most 8,192 characters."),
    "Expected names, each with its value.",
  )
  .superRefine((given, context) => {
    const names = Object.keys(given).map((name) => name.toLowerCase());
    if (names.length > 32) context.addIssue("There are at most 32 headers.");
    for (const [index, [name, value]] of Object.entries(given).entries()) {
      // What follows a colon or a space may be the secret.
      const refuse = (fault: string): void =>
        context.addIssue(`The header ${quote(name.replace(/([:\s]).*/s, "$1…"))} ${fault}.`);
      if (!HTTP_TOKEN.test(name)) refuse("does not have a valid name");
      else if (RESERVED_HEADER.test(name.toLowerCase())) refuse("is set by the gateway");
      else if (names.indexOf(name.toLowerCase()) !== index) refuse("is given twice");
      else if (/[^\t\x20-\x7e]/.test(value)) refuse("has a line break or a character outside ASCII in its value");
    }
  })
  .transform((given) => Object.fromEntries(Object.entries(given).map(([name, value]) => [name.toLowerCase(), value])));

export const url = text.trim().max(4096, "A URL has at most 4,096 characters.");
