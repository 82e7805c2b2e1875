import * as z from "zod";
import { Decimal } from "../../json/decimal.ts";
import { quote, visible } from "../../json/text.ts";
import { isObject, numberText, pointer } from "../../json/value.ts";
import type { Window } from "../model.ts";
import { didYouMean } from "./nearest.ts";
import type { Source } from "./source-map.ts";

// Single values as people type them. Each field reads loosely, and describes its clean form for the JSON Schema.

/** Why a value was not accepted. */
export class Invalid {
  constructor(readonly message: string) {}
}

export type Reader<T> = (value: unknown) => T | Invalid;

/** zod collects every issue before it returns any, and a file of a million would fill the isolate. */
const MAX_FAULTS = 20_000;
let faultsLeft = Infinity;

class TooManyFaults extends Error {}

function countFault(message: string): string {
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
  const list = z.array(item, { error: ({ input }) => expected("a list", input).message });
  return list.nullish().transform((items) => items ?? []);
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

export function expected(what: string, found: unknown): Invalid {
  if (found === undefined) return new Invalid(`This is missing. Expected ${what}.`);
  return new Invalid(`Expected ${what}, found ${shown(found)}.`);
}

function shown(value: unknown): string {
  if (Array.isArray(value)) return "a list";
  if (isObject(value)) return "an object";
  return typeof value === "string" ? quote(value) : (numberText(value) ?? String(value ?? "nothing"));
}

/** Empty for anything but text or a number. `String` would throw on an object with a `toString` key. */
export function wordOf(value: unknown): string {
  return typeof value === "string" ? value.trim().toLowerCase() : (numberText(value) ?? "");
}

export function keyword<const Word extends string>(
  words: Word[],
  synonyms: Record<string, Word> = {},
): z.ZodType<Word> {
  return field({ enum: [...words, ...Object.keys(synonyms)] }, (value) => {
    const word = wordOf(value).replace(/[\s-]+/g, "_");
    const found = Object.hasOwn(synonyms, word) ? synonyms[word] : words.find((each) => each === word);
    return (
      found ?? new Invalid(expected(`one of ${words.join(", ")}`, value).message + (word && didYouMean(word, words)))
    );
  });
}

export const readText: Reader<string> = (value) =>
  typeof value === "string" ? value : (numberText(value) ?? expected("text", value));

export const readFlag: Reader<boolean> = (value) => {
  const word = typeof value === "boolean" ? String(value) : wordOf(value);
  if (["true", "yes", "on"].includes(word)) return true;
  return ["false", "no", "off"].includes(word) ? false : expected("true or false", value);
};

export const readNumber: Reader<Decimal> = (value) =>
  Decimal.from(typeof value === "string" ? value.trim() : value) ??
  expected("a plain number such as 1000 or 10.50, with no separators or units", value);

const readAmount: Reader<Decimal> = (value) => {
  const number = readNumber(value);
  return number instanceof Decimal && number.isNegative ? expected("a number that is not negative", value) : number;
};

export const readCount: Reader<Decimal> = (value) => {
  const number = readAmount(value);
  return number instanceof Decimal && !number.isInteger ? expected("a whole number", value) : number;
};

const SECONDS_PER_UNIT: [RegExp, number][] = [
  [/^(s|secs?|seconds?)?$/, 1],
  [/^(m|mins?|minutes?)$/, 60],
  [/^(h|hrs?|hours?)$/, 3600],
  [/^(d|days?)$/, 86_400],
];
const MAX_SECONDS = 366 * 86_400;

export const readSeconds: Reader<number> = (value) => {
  const [, count, unit = ""] = /^(\d{1,12}(?:\.\d{1,12})?)\s*([a-z]*)$/.exec(wordOf(value)) ?? [];
  const seconds = Number(count) * (SECONDS_PER_UNIT.find(([names]) => names.test(unit))?.[1] ?? Number.NaN);
  return seconds <= MAX_SECONDS
    ? seconds
    : expected("seconds, or a time such as 90s, 10m, 2h or 7d, up to a year", value);
};

const WINDOW_NAMES: [RegExp, Window][] = [
  [/^(s|secs?|seconds?)$/, 1],
  [/^(mins?|minutes?)$/, "minute"],
  [/^(h|hrs?|hours?|hourly)$/, "hour"],
  [/^(d|days?|daily)$/, "day"],
  [/^(months?|monthly)$/, "month"],
];

export const readWindow: Reader<Window> = (value) => {
  const window = WINDOW_NAMES.find(([names]) => names.test(wordOf(value)))?.[1] ?? readSeconds(value);
  const isValid = !(window instanceof Invalid) && window !== 0;
  return isValid
    ? window
    : expected("a window: seconds above 0 and up to a year, or minute, hour, day or month", value);
};

/** A name that cannot be what its author saw would match nothing, and say nothing. */
export const readName: Reader<string> = (value) => {
  const name = readText(value);
  if (name instanceof Invalid) return name;
  if (name === "") return expected("a name", value);
  if (/[‘’“”„]/.test(name)) return new Invalid(`${quote(name)} has typographic quotes. Use straight ones, or none.`);
  if (name === name.trim() && name === visible(name) && !/[^\S ]/.test(name)) return name;
  return new Invalid(`${quote(name)} has an invisible character, a no-break space, or a space at one end.`);
};

export const readPath: Reader<string[]> = (value) => {
  const path = readName(typeof value === "string" ? value.trim() : value);
  if (path instanceof Invalid) return path;
  const [root, ...steps] = path.replace(/\[(\d+|\*)\]/g, ".$1").split(".");
  const isPlain = (step: string): boolean => step === "*" || (step !== "" && !step.includes("*"));
  if (root === "args" && steps.length > 0 && steps.length <= 128 && steps.every(isPlain)) return steps;
  return expected("a path such as args.amount or args.items.*.id", value);
};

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
export const window = field({ ...TIME_SCHEMA, examples: [60, "minute", "hour", "day", "month"] }, readWindow);
export const scope = keyword(["session", "agent", "workspace"], { grant: "agent" });

/** An object whose keys are names that the author chooses. */
export function byName<T>(
  value: z.ZodType<T>,
  readKey: Reader<string> = readName,
): z.ZodType<Record<string, T>, unknown> {
  const record = z
    .record(z.string(), value, { error: ({ input }) => expected("names, each with its entry", input).message })
    .superRefine(
      (entries, context) => {
        for (const key of Object.keys(entries)) {
          const read = readKey(key);
          if (read instanceof Invalid) context.addIssue({ code: "custom", path: [key], message: read.message });
        }
      },
      { when: ({ value: entries }) => isObject(entries) },
    );
  return record.nullish().transform((entries) => entries ?? {});
}
