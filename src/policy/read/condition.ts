import * as z from "zod";
import { Decimal } from "../../json/decimal.ts";
import { clip, messageOf, quote, visible } from "../../json/text.ts";
import { numberText } from "../../json/value.ts";
import { Pattern } from "../effort.ts";
import { isScalar, type Test, ValueSet } from "../operators.ts";
import {
  expected,
  field,
  Invalid,
  keyword,
  type Reader,
  readFlag,
  readNumber,
  readPath,
  readText,
  strict,
} from "./fields.ts";

const OPERATORS = ["eq", "neq", "in", "not_in", "lt", "lte", "gt", "gte", "regex", "contains", "exists"] as const;

export interface WrittenCondition<Path> {
  path: Path;
  test: Test;
}

export function conditionWith<Path>(readConditionPath: Reader<Path>): z.ZodType<WrittenCondition<Path>> {
  return strict({
    path: field({ type: "string", examples: ["args.amount", "args.items.*.id"] }, readConditionPath),
    op: keyword([...OPERATORS]),
    value: field({ type: ["string", "number", "boolean", "array"] }, (value) => value ?? expected("a value", value)),
  }).transform(({ path, op, value }, context) => {
    const test = readTest(op, value);
    if (!(test instanceof Invalid)) return { path, test };
    context.addIssue({ code: "custom", path: ["value"], message: test.message });
    return z.NEVER;
  });
}

export const condition = conditionWith(readPath);

function readTest(op: Test["op"], value: unknown): Test | Invalid {
  switch (op) {
    case "exists": {
      const present = readFlag(value);
      return present instanceof Invalid ? present : { op, present };
    }
    case "regex": {
      const pattern = readPattern(value);
      return pattern instanceof Invalid ? pattern : { op, pattern };
    }
    case "in":
    case "not_in":
      if (Array.isArray(value) && value.every(isComparable)) return { op, values: new ValueSet(value) };
      return expected(`a list of texts, numbers or booleans for ${op}, such as [usd, eur]`, value);
    case "eq":
    case "neq":
    case "contains":
      if (isComparable(value)) return { op, values: new ValueSet([value]) };
      return expected(`one text, number or boolean for ${op}`, value);
    default: {
      const bound = readNumber(value);
      return bound instanceof Invalid ? bound : { op, bound };
    }
  }
}

function isComparable(value: unknown): value is ValueSet["members"][number] {
  return isScalar(value) && (numberText(value) === undefined || Decimal.from(value) !== undefined);
}

/** The instructions that one policy's patterns may compile to: a few characters can make a thousand. */
const INSTRUCTIONS_PER_POLICY = 300_000;
let allowance = INSTRUCTIONS_PER_POLICY;

/** zod hands no state to a field, so the allowance is kept here for the length of one synchronous parse. */
export function withPatternAllowance<T>(parse: () => T): T {
  allowance = INSTRUCTIONS_PER_POLICY;
  return parse();
}

const readPattern: Reader<Pattern> = (value) => {
  const source = readText(value);
  if (source instanceof Invalid) return source;
  // In double quotes, JSON and YAML both turn \b into a backspace, and the rule would then never match.
  if (source.includes("\b"))
    return new Invalid("The pattern holds a backspace. For a word boundary in double quotes write \\\\b.");
  try {
    if (allowance < 0) throw new Error("the policy's patterns are too large together");
    const pattern = new Pattern(source);
    allowance -= pattern.size;
    return pattern;
  } catch (error) {
    const hint = /\(\?<?[=!]|\\[1-9]/.test(source) ? " RE2 has no lookaround and no backreferences." : "";
    return new Invalid(`The pattern ${quote(source)} is not usable: ${visible(clip(messageOf(error), 200))}.${hint}`);
  }
};
