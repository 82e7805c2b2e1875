import * as z from "zod";
import { isObject, pointer } from "../../json/value.ts";
import { quote } from "../../text/strings.ts";
import { NONE } from "../none.ts";
import { didYouMean } from "./nearest.ts";
import {
  expected,
  Invalid,
  keywordOf,
  type Reader,
  readAmount,
  readCount,
  readFlag,
  readName,
  readNames,
  readSeconds,
  readText,
  readWindow,
} from "./readers.ts";
import type { Source } from "./source-map.ts";

// The readers as zod fields. Each reads loosely, and describes its clean form for the JSON Schema.

/** zod collects every issue before it returns any, and a file of a million would fill the isolate. */
const MAX_FAULTS = 20_000;
let faultsLeft = Infinity;

class TooManyFaults extends Error {}

export function countFault(message: string): string {
  if (faultsLeft-- === 0) throw new TooManyFaults(message);
  return message;
}

export function field<T>(jsonSchema: z.GlobalMeta, read: Reader<T>): z.ZodType<T> {
  return z
    .unknown()
    .meta(jsonSchema)
    .transform((value, context) => {
      const result = read(value);
      if (!(result instanceof Invalid)) return result;
      context.addIssue(countFault(result.message));
      return z.NEVER;
    });
}

/** An object that refuses unknown keys and suggests the nearest known one. `hints` answers particular ones. */
export function strict<Shape extends z.ZodRawShape>(
  shape: Shape,
  hints: Record<string, string> = {},
): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  const advise = (key: string): string =>
    Object.hasOwn(hints, key) ? ` ${hints[key]}` : didYouMean(key, known) || ` The keys here are ${known.join(", ")}.`;
  return z.strictObject(shape, {
    // One line a key, which `parseWith` splits again.
    error: (issue) =>
      issue.code === "unrecognized_keys"
        ? issue.keys
            .map((key, index) => countFault(`Unknown key ${quote(key)}.${index < 20 ? advise(key) : ""}`))
            .join("\n")
        : countFault(expected(`keys such as ${known.slice(0, 4).join(", ")}`, issue.input).message),
  });
}

/** A key with nothing after it in YAML is null, and means the same as leaving it out. */
export function listOf<T>(item: z.ZodType<T>): z.ZodType<T[], unknown> {
  const list = z.array(item, { error: ({ input }) => countFault(expected("a list", input).message) });
  return list.nullish().transform((items) => items ?? NONE);
}

/** Reports every issue at its place in the source. */
export function parseWith<T>(schema: z.ZodType<T>, source: Source): T | undefined {
  faultsLeft = MAX_FAULTS;
  try {
    const { data, error } = schema.safeParse(source.value);
    reportIssues(error?.issues ?? [], source);
    return data;
  } catch (error) {
    if (!(error instanceof TooManyFaults)) throw error;
    source.reportAtLine(`The file has too many errors to list. One of them: ${error.message}`, undefined);
    source.value = undefined;
    return undefined;
  } finally {
    faultsLeft = Infinity;
  }
}

function reportIssues(issues: z.core.$ZodIssue[], source: Source): void {
  for (const issue of issues) {
    const messages = issue.message.split("\n");
    if (issue.code !== "unrecognized_keys") source.report(pointer(issue.path), issue.message);
    else
      for (const [index, key] of issue.keys.entries())
        source.report(pointer([...issue.path, key]), messages[index] ?? "");
  }
}

export function keyword<const Word extends string>(
  words: Word[],
  synonyms: Record<string, Word> = {},
): z.ZodType<Word> {
  return field({ enum: [...words, ...Object.keys(synonyms)] }, (value) => {
    const word = keywordOf(value);
    const found = Object.hasOwn(synonyms, word) ? synonyms[word] : words.find((each) => each === word);
    return (
      found ?? new Invalid(expected(`one of ${words.join(", ")}`, value).message + (word && didYouMean(word, words)))
    );
  });
}

const NUMBER_SCHEMA = { type: ["number", "string"], pattern: "^\\d+(\\.\\d+)?$", minimum: 0 };
const TIME_SCHEMA = { type: ["number", "string"], minimum: 0, examples: [60, "10m", "2h"] };

export const text = field({ type: "string" }, readText);
/** Free text, which may be left empty. */
export const note = field({ type: "string" }, (value) => (value === null ? undefined : readText(value))).optional();
export const name = field({ type: "string", minLength: 1 }, readName);
export const flag = field({ type: "boolean" }, readFlag);
export const amount = field(NUMBER_SCHEMA, readAmount);
export const count = field(NUMBER_SCHEMA, readCount);
export const seconds = field(TIME_SCHEMA, readSeconds);
export const timeAboveZero = field({ type: ["number", "string"], examples: ["15m"] }, (value) => {
  const time = readSeconds(value);
  return time === 0 ? expected("a time above 0", value) : time;
});
export const names = field({ type: ["array", "string", "null"], items: { type: "string" } }, readNames);
export const window = field({ ...TIME_SCHEMA, examples: [60, "minute", "hour", "day", "month"] }, readWindow);
export const scope = keyword(["session", "agent", "workspace"], { grant: "agent" });

/** An object whose keys are names that the author chooses. */
export function byName<T>(
  value: z.ZodType<T>,
  readKey: Reader<unknown> = readName,
): z.ZodType<Record<string, T>, unknown> {
  const record = z
    .record(z.string(), value, { error: ({ input }) => expected("names, each with its entry", input).message })
    .superRefine(
      (entries, context) => {
        for (const key of Object.keys(entries)) {
          const read = readKey(key);
          if (read instanceof Invalid)
            context.addIssue({ code: "custom", path: [key], message: countFault(read.message) });
        }
      },
      { when: ({ value: entries }) => isObject(entries) },
    );
  return record.nullish().transform((entries) => entries ?? {});
}
