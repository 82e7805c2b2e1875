// The commands that try a policy. On a file they run the gateway's engine here, unless a workspace is asked for.

import type { ReplyOf } from "../../control/operation.ts";
import type { checkPolicy } from "../../control/policy-trials.ts";
import { JsonError, parseJson } from "../../json/parse.ts";
import { isObject, type Json, type JsonObject } from "../../json/value.ts";
import type { KnownTool } from "../../policy/known-tool.ts";
import { lint } from "../../policy/lint/lint.ts";
import { readPolicy, type ValidPolicy } from "../../policy/read/read.ts";
import { Invalid } from "../../policy/read/readers.ts";
import { readSource } from "../../policy/read/source.ts";
import { InputSchema } from "../../policy/schema/input-schema.ts";
import { readCases, runCases } from "../../policy/simulate/cases.ts";
import { explain as explainCall } from "../../policy/simulate/explain.ts";
import { readTime } from "../../policy/simulate/read-cases.ts";
import { factsOf } from "../../risk/facts.ts";
import { textOf } from "../../risk/tool.ts";
import { type RatedTool, trifectaWarnings } from "../../risk/trifecta.ts";
import { plural } from "../../text/strings.ts";
import type { PolicyApi } from "../api-client.ts";
import { Misuse } from "../failure.ts";
import { invalid, labelOf, readBytes, readFileText, readText } from "../files.ts";
import { HOW_TO_ACKNOWLEDGE, problemLines, refuseIf, show, withProgress } from "../output.ts";
import { readToolFile } from "../tool-file.ts";
import { openPolicy, type PolicyOptions, reportInFile } from "./subject.ts";
import { casesLines, explanationLines, replayLines } from "./trial-output.ts";

interface TrialOptions extends PolicyOptions {
  /** A saved tool list. */
  tools?: string;
}

interface ExplainOptions extends TrialOptions {
  tool: string;
  args?: string;
  server?: string;
  agent?: string;
  groups?: string[];
  at?: string;
}

interface ReplayOptions extends PolicyOptions {
  against?: string;
  agent?: string;
  since?: string;
  until?: string;
  limit?: number;
  exitCode?: boolean;
}

type CheckReport = Omit<ReplyOf<typeof checkPolicy>, "revision" | "diff" | "effect">;

export async function check(file: string, options: TrialOptions & { strict?: boolean }): Promise<void> {
  const checked = await (isOffline(file, options) ? checkHere(file, options) : checkAtGateway(file, options));
  const { valid, errors, warnings } = checked;
  const verdict = valid
    ? `is valid${warnings.length > 0 ? `, with ${plural(warnings.length, "warning")}` : ""}`
    : `is not valid: ${plural(errors.length, "error")}`;
  show(options, checked, () => [
    ...problemLines(labelOf(file), errors),
    ...problemLines(labelOf(file), warnings, "warning: "),
    ...(options.strict && warnings.some(({ id }) => id) ? [HOW_TO_ACKNOWLEDGE] : []),
    `${labelOf(file)} ${verdict}.`,
  ]);
  refuseIf(!valid || (options.strict === true && warnings.length > 0));
}

export async function explain(file: string | undefined, options: ExplainOptions): Promise<void> {
  const { tool, server, agent, groups, at } = options;
  const time = at === undefined ? Date.now() : readTime(at);
  if (time instanceof Invalid) throw new Misuse(`--at: ${time.message}`);
  const call = { tool, agent, groups, arguments: await readArguments(options.args) };
  const explanation = isOffline(file, options)
    ? explainCall(await readValid(file), { ...call, server, time }, await knownTools(options))
    : await tryAtGateway(file, options, (api, draft) =>
        api.call("POST /explain", { ...call, at: at && new Date(time).toISOString(), draft }),
      );
  show(options, explanation, () => explanationLines(explanation, file));
}

/** If only one file is given, it holds the cases, and they run against the policy in force. */
export async function test(first: string, second: string | undefined, options: TrialOptions): Promise<void> {
  const [file, casesFile] = second === undefined ? [undefined, first] : [first, second];
  const source = await readSource(await readFileText(casesFile));
  const cases = readCases(source);
  if (!cases && file === undefined && (await readPolicy(source.text)).valid)
    throw new Misuse(`${labelOf(first)} is a policy. Give the file of cases after it.`);
  if (!cases) throw invalid(casesFile, source.errors);
  const report = isOffline(file, options)
    ? runCases(await readValid(file), cases, await knownTools(options))
    : await tryAtGateway(file, options, (api, draft) => api.call("POST /test", { cases: source.text, draft }));
  show(options, report, () => casesLines(report, labelOf(casesFile)));
  refuseIf(report.failed > 0);
}

export async function replay(file: string | undefined, options: ReplayOptions): Promise<void> {
  const { agent, since, until, against, limit } = options;
  const replaying = tryAtGateway(file, options, (api, draft) =>
    api.call("POST /replay", { agent, since, until, against, limit, draft }),
  );
  const report = await withProgress("Replaying the log", replaying);
  show(options, report, replayLines);
  refuseIf(options.exitCode === true && report.changed_count > 0);
}

/** Only a flag selects a workspace here, never a variable, so that a check means the same in every shell. */
function isOffline(file: string | undefined, { workspace, url, name, baseline, tools }: TrialOptions): file is string {
  const offline = file !== undefined && (workspace ?? url ?? name ?? baseline) === undefined;
  if (!offline && tools !== undefined)
    throw new Misuse("--tools is for a policy file without a workspace. A workspace has its own tools.");
  return offline;
}

async function checkHere(file: string, options: TrialOptions): Promise<CheckReport> {
  const [reading, tools] = [await readPolicy(await readFileText(file)), await knownTools(options)];
  if (!reading.valid) return { valid: false, errors: reading.errors, warnings: [] };
  const rated = tools?.map((tool) => ({ identity: tool, rating: tool })) ?? [];
  const leaks = trifectaWarnings(reading.policy, rated);
  return { valid: true, errors: [], warnings: lint(reading, { tools, leaks }) };
}

async function checkAtGateway(file: string, options: TrialOptions): Promise<CheckReport> {
  const bytes = await readBytes(file);
  const { api } = await openPolicy(options);
  return api.upload("POST /check", bytes);
}

async function tryAtGateway<Reply>(
  file: string | undefined,
  options: PolicyOptions,
  trial: (api: PolicyApi, draft: string | undefined) => Promise<Reply>,
): Promise<Reply> {
  const draft = file === undefined ? undefined : (await readValid(file)).source.text;
  const { api, title } = await openPolicy(options);
  return trial(api, draft).catch(reportInFile(file ?? title));
}

async function readValid(file: string): Promise<ValidPolicy> {
  const reading = await readPolicy(await readFileText(file));
  if (reading.valid) return reading;
  throw invalid(file, reading.errors);
}

async function knownTools({ tools: file }: TrialOptions): Promise<(KnownTool & RatedTool["rating"])[] | undefined> {
  if (file === undefined) return undefined;
  const { classify } = await import("../../risk/classify.ts");
  return (await readToolFile(file)).map((tool) => {
    const { category, signals } = classify(tool);
    return {
      name: textOf(tool.name),
      category,
      signals,
      ...factsOf({ signals }),
      schema: new InputSchema(tool.inputSchema ?? {}),
    };
  });
}

/** Parses the arguments as strictly as the gateway does, without rounding any number. */
async function readArguments(given = "{}"): Promise<JsonObject> {
  let value: Json;
  try {
    value = parseJson(given.startsWith("@") ? await readText(given.slice(1)) : given);
  } catch (error) {
    throw error instanceof JsonError ? new Misuse(`--args: ${error.message}.`) : error;
  }
  if (isObject(value)) return value;
  throw new Misuse('--args must be a JSON object, such as {"amount": 10}.');
}
