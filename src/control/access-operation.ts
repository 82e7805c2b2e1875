// An operation that can alter what agents may do. It reports its effect, and can be tried without being made.

import type * as z from "zod";
import { isObject } from "../json/value.ts";
import { BASELINE } from "../policy/baseline.ts";
import { type Effect, effectOf } from "../policy/effect/effect.ts";
import { Rejection } from "../state/rejection.ts";
import { foreseenIn, withTwins } from "../state/workspace/dry-run.ts";
import { quote } from "../text/strings.ts";
import { compareUnder, effectBetween, readState, usable, type WorkspaceState } from "./effects.ts";
import {
  mayAct,
  type Operation,
  type OperationDefinition,
  type WorkspaceContext,
  workspaceOperation,
} from "./operation.ts";
import { validPolicy } from "./policy-context.ts";
import { routeFinder, routesSince, shareUnchanged, snapshotOf } from "./snapshot.ts";

/** What an operation may change. */
interface Reach {
  policies?: string[];
  tools?: true;
  /** The one server whose tools it is about. */
  server?: string;
  agents?: true;
}

interface AccessDefinition<Schema extends z.ZodObject, Reply>
  extends OperationDefinition<Schema, Reply, WorkspaceContext> {
  /** Undefined for an input that alters no access. */
  changes(input: z.output<Schema>): Reach | undefined;
  /** It makes several changes, or learns what they are only as it runs. So it has no dry run. */
  isUnforeseeable?: true;
}

type WithEffect<Reply> = Reply extends object ? Reply & { effect?: Effect } : Reply;

export const ITS_POLICY = ({ policy }: { policy: string }): Reach => ({ policies: [policy] });
export const AGENTS = (): Reach => ({ agents: true });
export const TOOLS = ({ server }: { server: string }): Reach => ({ tools: true, server });

export function accessOperation<Schema extends z.ZodObject, Reply>({
  changes,
  isUnforeseeable,
  run,
  ...definition
}: AccessDefinition<Schema, Reply>): Operation<z.input<Schema>, WithEffect<Reply>> {
  async function runWithEffect(context: WorkspaceContext, input: z.output<Schema>): Promise<Reply> {
    const reach = changes(input);
    const review = isUnforeseeable ? undefined : context.review;
    if (context.isPartOfChange) return run(context, input);
    if (!reach) {
      await review?.(effectOf([], [], false));
      return run(context, input);
    }

    const before = await readState(context, reach.policies ?? []);
    // Only an admin changes the baseline, and an editor must not get round that by rating a tool.
    const isBound = reach.tools && !isUnforeseeable && !mayAct(context.operator, "admin");
    const baseline = isBound ? await validPolicy(context, BASELINE) : undefined;
    if (review || baseline) {
      const foreseen = await foresee(context, before, reach, (dry) => run(dry, input));
      const [loosened] = baseline ? compareUnder(baseline, before.routes, foreseen.routes).changes : [];
      if (loosened?.widens) throw needsAdmin(loosened.tools[0]?.name ?? "");
      await review?.(await effectBetween(context, before, foreseen));
    }

    const reply = await run(context, input);
    // The change is made by now, so a failure here must not read as its failure.
    const effect = await effectSince(context, before, reach).catch(() => undefined);
    if (effect) context.report?.(effect);
    return isObject(reply) && effect ? { ...reply, effect } : reply;
  }
  const operation = workspaceOperation({ ...definition, run: runWithEffect });
  return { ...operation, hasDryRun: !isUnforeseeable } as Operation<z.input<Schema>, WithEffect<Reply>>;
}

async function effectSince(context: WorkspaceContext, before: WorkspaceState, reach: Reach): Promise<Effect> {
  const routes = reach.tools ? await routesSince(context, before.routes) : before.routes;
  const kept = { routes, agents: reach.agents ? undefined : before.agents };
  return effectBetween(context, before, await readState(context, reach.policies ?? [], kept));
}

/** The workspace undoes the commit of a dry run, and tells what it would have left. */
async function foresee(
  context: WorkspaceContext,
  before: WorkspaceState,
  { tools, server, agents, policies = [] }: Reach,
  run: (context: WorkspaceContext) => Promise<unknown>,
): Promise<WorkspaceState> {
  // A second copy of every server's routes may not fit in memory.
  const servers = server === undefined ? undefined : withTwins([server], (await snapshotOf(context)).servers);
  const act = { ...context.act, dryRun: { tools, servers, agents, policies } };
  const foreseen = await run({ ...context, act }).then(() => undefined, foreseenIn);
  // The operation found nothing to change.
  if (!foreseen) return before;
  const others = before.routes.filter((route) => foreseen.servers?.includes(route.server) === false);
  const after: WorkspaceState = {
    routes: foreseen.routes
      ? others.concat(shareUnchanged(foreseen.routes, routeFinder(before.routes)))
      : before.routes,
    agents: foreseen.agents ?? before.agents,
    policies: new Map(),
  };
  for (const [name, content] of foreseen.policies) after.policies.set(name, () => usable(context, content));
  return after;
}

function needsAdmin(tool: string): Rejection {
  return new Rejection(
    "forbidden",
    `This would loosen what the baseline does with ${quote(tool)}, so it needs the role admin. Nothing was changed.`,
  );
}
