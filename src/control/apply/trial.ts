// Tries the workspace as a change set would leave it: the effect on agents, the policies' warnings and their tests.

import type { Effect } from "../../policy/effect/effect.ts";
import { awaitsTools } from "../../policy/lint/lint.ts";
import type { Policy, ToolIdentity } from "../../policy/model.ts";
import { planFor } from "../../policy/plan.ts";
import { type CaseResult, runCases } from "../../policy/simulate/cases.ts";
import type { ChangeSet, Preview } from "../../state/workspace/applier.ts";
import type { Store } from "../../state/workspace/store.ts";
import type { Route } from "../../state/workspace/tools.ts";
import { effectBetween, readState, usable, type WorkspaceState } from "../effects.ts";
import type { WorkspaceContext } from "../operation.ts";
import {
  policyToTry,
  readRemembered,
  requireValid,
  storedPolicy,
  trialContext,
  warningsFor,
} from "../policy-context.ts";
import { routeFinder, shareUnchanged, snapshotOf } from "../snapshot.ts";
import type { FileProblem, Folder } from "./folder.ts";
import type { ServerComparison } from "./server-changes.ts";

export interface TestReport {
  file: string;
  passed: number;
  failed: CaseResult[];
  /** Those that cannot be judged until a server is listed. */
  deferred: CaseResult[];
}

export interface TrialResult {
  effect: Effect;
  /** One that is `deferred` may go away once a server is listed. */
  warnings: (FileProblem & { deferred?: true })[];
  tests: TestReport[];
  /** The servers whose present tools are not known, so that none of the above covers them. */
  unlisted: string[];
}

export async function tryChanges(
  context: WorkspaceContext,
  folder: Folder,
  changes: ChangeSet,
  servers: ServerComparison,
): Promise<TrialResult> {
  const texts = new Map(changes.policies);
  const before = await readState(context, [...texts.keys()]);
  const preview = await context.store.applier.preview(context.act, changes);
  const wasListed = (name: string): boolean => changes.servers.some(([listed]) => listed === name);
  const routes = before.routes
    .filter(({ server }) => !preview.servers.includes(server))
    .concat(shareUnchanged(preview.routes, routeFinder(before.routes)))
    .map((route) => (wasListed(route.server) ? route : withPrefix(route, servers.prefixes.get(route.server))));
  const after: WorkspaceState = { routes, agents: preview.agents, policies: new Map() };
  for (const [name, text] of texts) after.policies.set(name, () => usable(context, contentOf(text)));
  const unlisted = [...new Set([...servers.unlisted.filter((name) => !wasListed(name)), ...preview.unlisted])];
  const result: TrialResult = {
    effect: await effectBetween(context, before, after),
    warnings: [],
    tests: [],
    unlisted,
  };

  const planned = { ...context, store: await plannedStore(context, preview, routes, texts) };
  for (const [name, { file, text }] of folder.policies) {
    const reading = requireValid(await readRemembered(planned, text));
    const replaced = texts.has(name) ? await storedPolicy(context, name) : undefined;
    for (const warning of await warningsFor(planned, name, reading, replaced))
      result.warnings.push({
        file,
        ...warning,
        ...(unlisted.length > 0 && awaitsTools(warning) && { deferred: true }),
      });
  }
  const { servers: stored } = await snapshotOf(context);
  const prefixes = unlisted.map(
    (server) => [...(folder.servers?.list ?? []), ...stored].find(({ name }) => name === server)?.prefix ?? "",
  );
  for (const [name, { file, cases }] of folder.tests) {
    const trial = await policyToTry(planned, name, undefined);
    const { tools, remembered } = await trialContext(
      planned,
      [trial],
      cases.map(({ tool }) => tool),
    );
    const { passed, results } = runCases(trial, cases, tools, remembered);
    const report: TestReport = { file, passed, failed: [], deferred: [] };
    for (const each of results.filter((one) => !one.passed)) {
      const tool = tools.find(({ name }) => name === each.tool);
      // A later case may rest on what a deferred one would have spent or read.
      const isOpen = tool
        ? report.deferred.length > 0 &&
          [trial.policy, trial.baseline?.policy].some((one) => one && readsState(one, tool))
        : prefixes.some((prefix) => each.tool.startsWith(prefix));
      (isOpen ? report.deferred : report.failed).push(each);
    }
    result.tests.push(report);
  }
  return result;
}

/** Answers the reads of checks and tests with what the change set would leave. */
async function plannedStore(
  context: WorkspaceContext,
  preview: Preview,
  routes: Route[],
  texts: Map<string, string | null>,
): Promise<Store> {
  const { store } = context;
  const present = await snapshotOf(context);
  const signals = new Map(preview.signals);
  const find = routeFinder(present.routes);
  for (const route of routes) {
    // A plan renames the tools under a new prefix by itself, so the preview has their signals by their old names.
    const known = preview.signals.get(route.name) ?? preview.signals.get(find(route)?.name ?? "");
    if (known) signals.set(route.name, known);
  }
  const directory: Partial<Store["directory"]> = { snapshot: async () => ({ ...present, routes }) };
  const policies: Partial<Store["policies"]> = {
    current: async (name) =>
      texts.has(name)
        ? { revision: 0, until: null, content: contentOf(texts.get(name)) }
        : store.policies.current(name),
  };
  const tools: Partial<Store["tools"]> = {
    // The routes are in memory already.
    routeBytes: async () => 0,
    signals: async () => signals,
    definitions: async (hashes) =>
      (await store.tools.definitions(hashes)).map((text, at) => text ?? preview.definitions.get(hashes[at] ?? "")),
  };
  return overlay(store, {
    directory: overlay(store.directory, directory),
    policies: overlay(store.policies, policies),
    tools: overlay(store.tools, tools),
  });
}

/** A store is a proxy, so it cannot be spread. */
function overlay<T extends object>(base: T, own: Partial<T>): T {
  return new Proxy(base, { get: (_, key) => Reflect.get(own, key) ?? Reflect.get(base, key) });
}

function contentOf(text: string | null | undefined): ArrayBuffer | null {
  return typeof text === "string" ? (new TextEncoder().encode(text).buffer as ArrayBuffer) : null;
}

function withPrefix(route: Route, prefix: string | undefined): Route {
  if (prefix === undefined) return route;
  const name = prefix + route.ownName;
  return {
    ...route,
    name,
    aliases: [...new Set([route.ownName, ...(route.aliases ?? [])])].filter((each) => each !== name),
  };
}

function readsState(policy: Policy, tool: ToolIdentity): boolean {
  const { entries } = planFor(policy, tool);
  return (
    Boolean(policy.flow) || entries.some(({ limits, after, requires }) => [limits, after, requires].flat().length > 0)
  );
}
