// Works out what a change does to agents' access, with the engine that decides their calls.

import { BASELINE } from "../policy/baseline.ts";
import { type Comparison, compareAccess, type ToolPair } from "../policy/effect/compare.ts";
import { type AffectedAgents, type Effect, effectOf } from "../policy/effect/effect.ts";
import { loosenedSettings } from "../policy/effect/settings.ts";
import type { Policy } from "../policy/model.ts";
import { isTooMuchToRead } from "../policy/workload.ts";
import { found } from "../state/rejection.ts";
import type { AssignedAgent } from "../state/workspace/agents.ts";
import type { Route } from "../state/workspace/tools.ts";
import { decodeFile } from "../text/decode.ts";
import type { WorkspaceContext } from "./operation.ts";
import { readStored } from "./policy-context.ts";
import { routeFinder, snapshotOf } from "./snapshot.ts";

const MAX_NAMED_AGENTS = 50;
/** Tools times policies. Past this, the other policies' agents are left out, and the effect says so. */
const MAX_COMPARISONS = 300_000;

const TOO_MANY = "There are too many tools and rules to work out the effect on every agent.";

/** All that agents' access rests on, at one moment. */
export interface WorkspaceState {
  routes: Route[];
  agents: AssignedAgent[];
  /**
   * The policies that the change is about, by name. Every other one is as it is stored. Each is read when it is needed,
   * since an import changes any number.
   */
  policies: Map<string, () => Promise<Usable>>;
}

type Usable = Policy | "missing" | "invalid";

type RoutePair = [before: Route | undefined, after: Route | undefined];

interface Cohort {
  before: string;
  after: string;
  names: string[];
}

/** Reads a policy as it is stored. Null is no policy. */
export async function usable(context: WorkspaceContext, content: ArrayBuffer | null | undefined): Promise<Usable> {
  if (!content) return "missing";
  const reading = await readStored(context, decodeFile(content));
  return reading.valid ? reading.policy : "invalid";
}

/** The effect of saving a policy that has been read already. */
export async function effectOfDraft(context: WorkspaceContext, name: string, draft: Policy): Promise<Effect> {
  const before = await readState(context, [name]);
  return effectBetween(context, before, { ...before, policies: new Map([[name, async () => draft]]) });
}

/** Reads the parts of the state that `kept` lacks. The routes come from the operation's snapshot. */
export async function readState(
  context: WorkspaceContext,
  policies: string[],
  kept: Partial<WorkspaceState> = {},
): Promise<WorkspaceState> {
  const { store } = context;
  const [routes, agents] = await Promise.all([
    kept.routes ?? snapshotOf(context).then((snapshot) => snapshot.routes),
    kept.agents ?? store.agents.assignments(),
  ]);
  const state: WorkspaceState = { routes, agents, policies: new Map() };
  for (const name of policies) {
    // The text can be read later: a revision is kept for at least two minutes after it is replaced.
    const { revision } = await store.policies.current(name);
    state.policies.set(name, async () =>
      usable(
        context,
        revision === null ? null : found(await store.policies.revision(name, revision), "such revision").content,
      ),
    );
  }
  return state;
}

export async function effectBetween(
  context: WorkspaceContext,
  before: WorkspaceState,
  after: WorkspaceState,
): Promise<Effect> {
  const pairs = (): IteratorObject<RoutePair> => pairsOf(before.routes, after.routes);
  const isOfTools = pairs().some(([old, tool]) => old !== tool);
  const [oldBaseline, baseline] = await policiesIn(context, before, BASELINE, after, BASELINE);
  const groups: AffectedAgents[] = [];
  const loosened = loosenedBy(oldBaseline, baseline);
  let left = MAX_COMPARISONS;
  // One at a time, so that only one policy has to be in memory.
  for (const cohort of cohortsOf(before, after)) {
    const isTouched =
      after.policies.has(BASELINE) || after.policies.has(cohort.after) || cohort.before !== cohort.after;
    if (!isTouched && !isOfTools) continue;
    if (left < 0) {
      loosened.push(TOO_MANY);
      break;
    }
    left -= Math.max(before.routes.length, after.routes.length);
    const [old, own] = await policiesIn(context, before, cohort.before, after, cohort.after);
    const [bound, binds] = [binding(oldBaseline, old), binding(baseline, own)];
    if (
      bound?.some((each) => isTooMuchToRead(each, before.routes)) ||
      binds?.some((each) => isTooMuchToRead(each, after.routes))
    ) {
      loosened.push(TOO_MANY);
      continue;
    }
    const { changes, takesAll } = compareAccess(pairs(), bound, binds);
    const { names } = cohort;
    if (names.length > 0 || cohort.after === "") loosened.push(...loosenedBy(old, own));
    groups.push({
      policy: cohort.after || null,
      count: names.length,
      names: names.slice(0, MAX_NAMED_AGENTS),
      takes_all: takesAll,
      changes,
    });
  }
  return effectOf(groups, [...new Set(loosened)], isOfTools && after.policies.size === 0);
}

/** What new ratings do under the baseline alone. Whether a tool is held is left out, since reviewing is an editor's job. */
export function compareUnder(baseline: Policy, before: Route[], after: Route[]): Comparison {
  const reviewed = (route: Route | undefined): Route | undefined => route && { ...route, unreviewed: undefined };
  const changed = pairsOf(before, after).filter(([old, tool]) => old && old !== tool);
  return compareAccess(
    changed.map(([old, tool]): ToolPair => [reviewed(old), reviewed(tool)]),
    [baseline],
    [baseline],
  );
}

/** A tool that did not change is the same object on both sides, as `shareUnchanged` leaves it. */
function* pairsOf(before: Route[], after: Route[]): Generator<RoutePair> {
  if (before === after) {
    for (const route of before) yield [route, route];
    return;
  }
  const [findOld, findNew] = [routeFinder(before), routeFinder(after)];
  for (const route of after) yield [findOld(route), route];
  for (const route of before) if (!findNew(route)) yield [route, undefined];
}

/** The workspace's policy and each changed one have a cohort even if no agent is in it. */
function cohortsOf(before: WorkspaceState, after: WorkspaceState): Cohort[] {
  const cohorts = new Map<string, Cohort>();
  const cohortOf = (old: string, name: string): Cohort => {
    const cohort = cohorts.get(`${old} ${name}`) ?? { before: old, after: name, names: [] };
    cohorts.set(`${old} ${name}`, cohort);
    return cohort;
  };
  for (const name of ["", ...after.policies.keys()]) if (name !== BASELINE) cohortOf(name, name);
  const oldPolicies = new Map(before.agents.map(({ id, policy }) => [id, policy ?? ""]));
  for (const { id, name, policy } of after.agents)
    cohortOf(oldPolicies.get(id) ?? policy ?? "", policy ?? "").names.push(name);
  return [...cohorts.values()];
}

async function policiesIn(
  context: WorkspaceContext,
  before: WorkspaceState,
  oldName: string,
  after: WorkspaceState,
  name: string,
): Promise<[Usable, Usable]> {
  const stored = async (each: string): Promise<Usable> =>
    usable(context, (await context.store.policies.current(each)).content);
  const old = await (before.policies.get(oldName)?.() ?? stored(oldName));
  return [old, await (after.policies.get(name)?.() ?? (name === oldName ? old : stored(name)))];
}

function binding(baseline: Usable, own: Usable): Policy[] | undefined {
  if (typeof own === "string" || baseline === "invalid") return undefined;
  return baseline === "missing" ? [own] : [baseline, own];
}

function loosenedBy(before: Usable, after: Usable): string[] {
  return typeof before === "string" || typeof after === "string" ? [] : loosenedSettings(before, after);
}
