import * as z from "zod";
import { isObject, type Json, type JsonObject } from "../../json/value.ts";
import { formatNumber } from "../../text/strings.ts";
import { readCategory } from "../read/document.ts";
import * as fields from "../read/fields.ts";
import { field, keyword, note, parseWith, strict } from "../read/fields.ts";
import { expected, Invalid, type Reader, readCount, wordOf } from "../read/readers.ts";
import type { Source } from "../read/source-map.ts";
import { OUTCOMES, type Outcome } from "../verdict.ts";
import type { Occasion } from "./simulation.ts";
import type { SimulatedCall } from "./toolbox.ts";

/** The start of a minute, an hour, a day and a month. */
const CLOCK_STARTS_AT = Date.UTC(2026, 0, 1);
const MAX_CALLS = 100_000;
const LIST_KEYS = ["tests", "cases", "calls"] as const;

export interface Case extends SimulatedCall, Occasion {
  name: string;
  line: number | null;
  repeat: number;
  expect: Outcome;
  rule: string | undefined;
  would_outcome: Outcome | undefined;
}

export type Cases = Case[];

/** These outcomes never come from a policy, so a case cannot expect them. */
const BEYOND_A_POLICY: Outcome[] = ["unavailable", "suspended"];

const outcome = keyword(
  OUTCOMES.filter((each) => !BEYOND_A_POLICY.includes(each)),
  {
    allow: "allowed",
    deny: "denied",
    hide: "hidden",
    require_approval: "approval_pending",
  },
);

const object = field<JsonObject>({}, (value) =>
  isObject(value) ? value : value === null ? {} : expected("keys, each with its value", value),
);

const ISO_TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d{1,9})?)?) ?(Z|[+-]\d\d:?\d\d)?)?$/;

export const readTime: Reader<number> = (value) => {
  const [, day = "", clock = "00:00", zone = "Z"] = ISO_TIME.exec(wordOf(value).toUpperCase()) ?? [];
  const time = Date.parse(`${day}T${clock}${zone.replace(/(\d\d)(\d\d)/, "$1:$2")}`);
  // `Date` takes 30 February for a day in March.
  const isReal = time >= 0 && new Date(day).toISOString().startsWith(day);
  return isReal ? time : expected("a time such as 2026-03-01T09:30:00Z", value);
};

const readRepeat: Reader<number> = (value) => {
  const count = readCount(value);
  if (count instanceof Invalid) return count;
  return Number(count) >= 1 ? Number(count) : expected("a count of at least 1", value);
};

const step = strict({
  name: note,
  tool: fields.name.optional(),
  arguments: object.optional(),
  args: object.optional(),
  expect: outcome.optional(),
  rule: fields.text.optional(),
  would_outcome: outcome.optional(),
  repeat: field({}, readRepeat).optional(),
  agent: fields.text.optional(),
  groups: fields.names.optional(),
  server: fields.name.optional(),
  result: field<Json>({}, (value) => value as Json).optional(),
  fails: fields.flag.optional(),
  session: fields.text.optional(),
  at: field({}, readTime).optional(),
  advance: fields.seconds.optional(),
  approve: fields.flag.optional(),
  category: field({}, readCategory).optional(),
  input_schema: object.optional(),
});
type CaseStep = z.output<typeof step>;

const steps = z.array(step, { error: ({ input }) => expected("a list of cases", input).message });
const wrapped = strict({
  tests: steps.optional(),
  cases: steps.optional(),
  calls: steps.optional(),
  description: note,
  $schema: note,
});

/** Undefined if `source.errors` has anything to say. */
export function readCases(source: Source): Cases | undefined {
  const list = source.value === undefined ? undefined : readSteps(source.value, source);
  if (!list) return undefined;
  const cases = schedule(list.steps, list.path, source);
  if (cases.length === 0 && source.errors.length === 0)
    source.report("", "The file holds no cases. One looks like this: - { tool: search, expect: allowed }");
  if (cases.reduce((sum, { repeat }) => sum + repeat, 0) > MAX_CALLS)
    source.report("", `With their repeats the cases pass the limit of ${formatNumber(MAX_CALLS)} calls.`);
  return source.errors.length === 0 ? cases : undefined;
}

function readSteps(value: Json, source: Source): { path: string; steps: CaseStep[] } | undefined {
  if (!isObject(value)) {
    const list = value === null ? [] : parseWith(steps, source);
    return list && { path: "", steps: list };
  }
  const document = parseWith(wrapped, source);
  const [key = "tests", second] = LIST_KEYS.filter((each) => document?.[each]);
  if (second) source.report(`/${second}`, `Give ${key} or ${second}, not both.`);
  return document && { path: `/${key}`, steps: document[key] ?? [] };
}

/** Gives each case its time. A step with only `at` or `advance` moves the clock and calls nothing. */
function schedule(list: CaseStep[], listPath: string, source: Source): Cases {
  const cases: Cases = [];
  let time = CLOCK_STARTS_AT;
  for (const [index, { name, at, advance, ...call }] of list.entries()) {
    const path = `${listPath}/${index}`;
    if (at !== undefined && at < time && cases.length > 0)
      source.report(`${path}/at`, `The clock cannot go back: it already shows ${new Date(time).toISOString()}.`);
    time = (at ?? time) + Math.round((advance ?? 0) * 1000);
    if ((at ?? advance) !== undefined && Object.values(call).every((value) => value === undefined)) continue;

    const { tool, expect, args, approve, repeat = 1, agent = "agent", session = "session", rule, would_outcome } = call;
    if (tool === undefined) source.report(`${path}/tool`, expected("the name of a tool", undefined).message);
    if (expect === undefined)
      source.report(`${path}/expect`, expected("an outcome such as allowed", undefined).message);
    if (args && call.arguments) source.report(`${path}/args`, "Give arguments or args, not both.");
    if (tool === undefined || expect === undefined) continue;
    cases.push({
      tool,
      arguments: call.arguments ?? args,
      server: call.server,
      groups: call.groups,
      result: call.result,
      fails: call.fails,
      category: call.category,
      input_schema: call.input_schema,
      agent,
      session,
      time,
      answer: approve === undefined ? undefined : approve ? "approve" : "reject",
      name: name ?? tool,
      line: source.lineOf(path) ?? null,
      repeat,
      expect,
      rule,
      would_outcome,
    });
  }
  return cases;
}
