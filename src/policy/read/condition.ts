import * as z from "zod";
import { quote } from "../../text/strings.ts";
import type { Condition } from "../condition.ts";
import { CONTEXT_PATHS, WEEKDAYS } from "../context.ts";
import { negation } from "../operators/negation.ts";
import type { Test } from "../operators/operator.ts";
import { OPERATORS, type OperatorName } from "../operators/table.ts";
import { countFault, field, flag, keyword, strict } from "./fields.ts";
import { didYouMean } from "./nearest.ts";
import { expected, Invalid, type Reader, readPath, wordOf } from "./readers.ts";

export type WrittenCondition<Path> = Omit<Condition, "rule" | "path"> & { path: Path };

const NAMES = Object.keys(OPERATORS) as OperatorName[];
const OPTIONS = Object.fromEntries(
  NAMES.flatMap((op) => Object.entries(OPERATORS[op].options ?? {})).map(([key, schema]) => [
    key,
    z
      .unknown()
      .meta({ ...schema })
      .optional(),
  ]),
);
const DAY_NAMES = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

export const readConditionPath: Reader<string[]> = (value) => {
  const path = typeof value === "string" ? value.trim().replace("[*]", ".*") : "";
  if (Object.hasOwn(CONTEXT_PATHS, path)) return path.split(".");
  if (!/^(agent|time)\b/.test(path)) return readPath(value);
  const known = Object.keys(CONTEXT_PATHS);
  return new Invalid(`There is no ${quote(path)}.${didYouMean(path, known) || ` There are ${known.join(", ")}.`}`);
};

export function conditionWith<Path>(readItsPath: Reader<Path>): z.ZodType<WrittenCondition<Path>> {
  return strict({
    path: field(
      { type: "string", examples: ["args.amount", "args.items.*.id", "agent.groups", "time.hour"] },
      readItsPath,
    ),
    op: keyword(NAMES),
    value: field({ type: ["string", "number", "boolean", "array"] }, (value) => value ?? expected("a value", value)),
    not: flag.optional().describe("Negates the test, for an argument that is present and can be judged."),
    if_present: flag.optional().describe("Under require, an absent, null or empty argument passes too."),
    ...OPTIONS,
  }).transform(({ path, op, value, not = false, if_present = false, ...options }, context) => {
    const test = readTest(op, String(path) === "time,weekday" ? readWeekdays(op, value) : value, options);
    if (!(test instanceof Invalid))
      return { path, op, test: not ? negation(test) : test, isNegated: not, ifPresent: if_present };
    context.addIssue({ code: "custom", path: [test.key ?? "value"], message: countFault(test.message) });
    return z.NEVER;
  });
}

export const condition = conditionWith(readConditionPath);

function readTest(op: OperatorName, value: unknown, options: Record<string, unknown>): Test | Invalid {
  const takes = (name: OperatorName, key: string): boolean => key in (OPERATORS[name].options ?? {});
  const stray = Object.keys(options).find((key) => options[key] !== undefined && !takes(op, key));
  if (stray)
    return new Invalid(`${stray} belongs to ${NAMES.find((name) => takes(name, stray))}, not to ${op}.`, stray);
  return value instanceof Invalid ? value : OPERATORS[op].read(value, options);
}

/** "Monday" is as good as "mon". Any other word would make a rule that never matches. */
function readWeekdays(op: OperatorName, value: unknown): unknown {
  if (!["eq", "neq", "in", "not_in"].includes(op)) return value;
  const days = [value].flat().map((day) => {
    const word = wordOf(day);
    const index = word.length < 3 ? -1 : DAY_NAMES.findIndex((name) => name.startsWith(word));
    return WEEKDAYS[index] ?? expected(`one of ${WEEKDAYS.join(", ")}`, day);
  });
  return days.find((day) => day instanceof Invalid) ?? (Array.isArray(value) ? days : days[0]);
}
