// Trying a policy, or a draft of one, with the gateway's own engine. Nothing here counts, forwards or stores.

import * as z from "zod";
import { unifiedDiff } from "../json/diff.ts";
import { isObject, type JsonObject } from "../json/value.ts";
import { BASELINE } from "../policy/baseline.ts";
import { summarize, type ValidPolicy } from "../policy/read/read.ts";
import { readSource } from "../policy/read/source.ts";
import { readCases, runCases } from "../policy/simulate/cases.ts";
import { explain } from "../policy/simulate/explain.ts";
import { Replay } from "../policy/simulate/replay.ts";
import type { Trial } from "../policy/simulate/trial.ts";
import { type CallRow, callId } from "../state/call-row.ts";
import { Rejection } from "../state/rejection.ts";
import { groupsOf } from "../state/workspace/accounts.ts";
import { policyLabel } from "../state/workspace/policies.ts";
import { callFilters, callPages } from "./calls.ts";
import { effectOfDraft } from "./effects.ts";
import { groups, inputOf, oneOf, text, time, wholeNumber } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";
import {
  policyFile,
  policyName,
  policyToTry,
  readRemembered,
  storedFile,
  storedPolicy,
  trialContext,
  warningsFor,
} from "./policy-context.ts";
import { snapshotOf } from "./snapshot.ts";

const MAX_REPLAYED = { calls: 50_000, characters: 16_000_000, policyBytes: 2 * 1024 * 1024 };

const subject = { policy: policyName, draft: policyFile.optional().describe("Tried in place of the policy in force.") };

export const checkPolicy = workspaceOperation({
  summary:
    "Checks a draft against the workspace's tools, and shows how it differs from the policy in force and what that does to agents.",
  role: "viewer",
  input: inputOf({ policy: policyName, text: policyFile }),
  async run(context, { policy, text: draft }) {
    const reading = await readRemembered(context, draft);
    if (!reading.valid) {
      const revision = (await storedFile(context, policy))?.revision ?? 0;
      return { valid: false, errors: reading.errors, warnings: [], revision, diff: null, effect: null };
    }
    // Routes take twice their memory while they arrive, so they come before the second policy.
    await snapshotOf(context);
    const stored = await storedPolicy(context, policy);
    const revision = stored?.revision ?? 0;
    const diff = unifiedDiff(
      { name: `revision ${revision}`, text: stored?.text ?? "" },
      { name: "draft", text: reading.source.text },
    );
    const warnings = await warningsFor(context, policy, reading, stored);
    return {
      valid: true,
      errors: [],
      warnings,
      revision,
      diff,
      effect: await effectOfDraft(context, policy, reading.policy),
    };
  },
});

export const explainCall = workspaceOperation({
  summary: "Says how one call would be decided, and by which rule.",
  role: "viewer",
  input: inputOf({
    ...subject,
    tool: text,
    arguments: z.unknown().meta({ type: "object" }).refine(isObject, "Expected an object.").optional(),
    agent: text.optional().describe("An agent's id or name, for agent.name and agent.groups."),
    groups: groups.optional().describe("In place of that agent's groups."),
    at: time.optional().describe("Default: now."),
  }),
  async run(context, { policy, draft, tool, arguments: args, agent, groups: given, at = Date.now() }) {
    const reading = await policyToTry(context, policy, draft);
    const agents = agent === undefined ? [] : await context.store.agents.list();
    const known = agents.find(({ id }) => id === agent) ?? agents.find(({ name }) => name === agent);
    const caller = { agent: known?.name ?? agent, groups: given ?? groupsOf(known ?? {}) };
    const call = { tool, arguments: args as JsonObject | undefined, ...caller, time: at };
    const { tools, remembered } = await trialContext(context, [reading], [tool]);
    return explain(reading, call, tools, remembered);
  },
});

export const testPolicy = workspaceOperation({
  summary: "Runs calls with expected outcomes, on a simulated clock.",
  role: "viewer",
  input: inputOf({ ...subject, cases: policyFile }),
  async run(context, { policy, draft, cases: file }) {
    const reading = await policyToTry(context, policy, draft);
    const source = await readSource(file);
    const cases = readCases(source);
    if (!cases)
      throw new Rejection("invalid_input", `The cases are not valid. ${summarize(source.errors)}`, source.errors);
    const { tools, remembered } = await trialContext(
      context,
      [reading],
      cases.map(({ tool }) => tool),
    );
    return runCases(reading, cases, tools, remembered);
  },
});

export const replayPolicy = workspaceOperation({
  summary:
    "Runs a draft against the calls logged under this policy, or those of one agent, and shows what would change.",
  role: "viewer",
  input: inputOf({
    ...subject,
    agent: callFilters.agent,
    since: callFilters.since,
    until: callFilters.until,
    against: oneOf(["log", "policy"])
      .default("log")
      .describe("Compares with the logged outcomes, or with those that the policy in force gives now."),
    limit: wholeNumber(1, MAX_REPLAYED.calls).default(10_000).describe("The newest this many calls are read."),
  }),
  async run(context, { policy, draft, against, limit, ...filters }) {
    const tried = await policyToTry(context, policy, draft);
    const trials = policy === BASELINE ? await underBaseline(context, tried) : new Map([[policyLabel(policy), tried]]);
    const trialOf = (row: CallRow): Trial | undefined =>
      filters.agent !== undefined && policy !== BASELINE ? tried : trials.get(row.policy ?? "");
    const isWanted = (row: CallRow): boolean => row.method === "tools/call" && trialOf(row) !== undefined;
    const { rows, truncated } = await newest(callPages(context, { ...filters, superseded: false }), limit, isWanted);
    const inForce = against === "policy" ? await inForceFor(context, policy, tried, [...trials.values()]) : undefined;
    const isPartial = truncated || filters.since !== undefined;
    const { tools, remembered } = await trialContext(
      context,
      [...trials.values(), ...(inForce?.trials.values() ?? [])].filter((trial) => trial !== undefined),
      rows.map(({ tool }) => tool ?? ""),
    );
    const replay = new Replay(tools, isPartial, remembered);
    const groupsById = new Map((await context.store.agents.list()).map((agent) => [agent.id, groupsOf(agent)]));
    for (const row of rows.reverse()) {
      const call = { ...row, id: callId(row.agent, row.seq), tool: row.tool ?? "", groups: groupsById.get(row.agent) };
      const trial = trialOf(row) ?? tried;
      const madeTheLog = row.policy === policyLabel(policy) && row.policy_revision === inForce?.revision;
      replay.add(call, trial, inForce && { trial: inForce.trials.get(trial), madeTheLog });
    }
    return { ...replay.report(), against, truncated };
  },
});

/** Pairs each policy with a draft of the baseline, since a call must pass both. The keys are the policies' labels. */
async function underBaseline(context: WorkspaceContext, baseline: ValidPolicy): Promise<Map<string, Trial>> {
  const trials = new Map<string, Trial>();
  let characters = 0;
  for (const name of ["", ...(await context.store.policies.named()).map(({ policy }) => policy)]) {
    const { reading, text: file = "" } = (await storedPolicy(context, name)) ?? {};
    characters += file.length;
    if (characters > MAX_REPLAYED.policyBytes)
      throw new Rejection(
        "limit_reached",
        "The policies under the baseline are larger than 2 MiB together, which is too much for one replay. Use explain or test, or save it with mode: shadow.",
      );
    if (reading?.valid) trials.set(policyLabel(name), { ...reading, baseline });
  }
  return trials;
}

/** For each trial of a draft, the same with the policy in force in the draft's place. */
async function inForceFor(
  context: WorkspaceContext,
  name: string,
  draft: ValidPolicy,
  trials: Trial[],
): Promise<{ revision: number | undefined; trials: Map<Trial, Trial | undefined> }> {
  const { reading, revision } = (await storedPolicy(context, name)) ?? {};
  const counterpart = (trial: Trial): Trial | undefined => {
    if (reading?.valid === false) return undefined;
    if (reading?.source.text === draft.source.text) return trial;
    return name === BASELINE ? { ...trial, baseline: reading } : reading && { ...reading, baseline: trial.baseline };
  };
  return { revision, trials: new Map(trials.map((trial) => [trial, counterpart(trial)])) };
}

async function newest(
  pages: AsyncIterable<CallRow[]>,
  limit: number,
  isWanted: (row: CallRow) => boolean,
): Promise<{ rows: CallRow[]; truncated: boolean }> {
  const rows: CallRow[] = [];
  let [read, characters] = [0, 0];
  for await (const page of pages) {
    for (const row of page) {
      if (rows.length === limit || characters > MAX_REPLAYED.characters || ++read > 2 * MAX_REPLAYED.calls)
        return { rows, truncated: true };
      if (!isWanted(row)) continue;
      rows.push(row);
      characters += row.arguments?.length ?? 0;
    }
  }
  return { rows, truncated: false };
}
