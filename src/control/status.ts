import { BASELINE } from "../policy/baseline.ts";
import type { Problem } from "../policy/model.ts";
import { pendingFor } from "./approvers.ts";
import { nothing } from "./inputs.ts";
import { type ReplyOf, type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { storedPolicy } from "./policy-context.ts";
import { logHealth } from "./workspaces.ts";

export const MAX_COUNTED_APPROVALS = 100;

export type PolicyState = Awaited<ReturnType<typeof stateOf>>;

export type WorkspaceStatus = ReplyOf<typeof readStatus>;

export const readStatus = workspaceOperation({
  summary:
    "Says what needs attention: a suspension, a full log, waiting approvals, new ratings, and the state of each policy in use.",
  role: "viewer",
  input: nothing,
  async run(context) {
    const { store } = context;
    const [overview, pending, theirs, assigned, ratings, log] = await Promise.all([
      store.workspace.overview(),
      store.approvals.page({ status: "pending", limit: MAX_COUNTED_APPROVALS }),
      pendingFor(context, MAX_COUNTED_APPROVALS),
      store.agents.countByPolicy(),
      store.reviews.ratingStatus(),
      logHealth(context),
    ]);
    const total = [...assigned.values()].reduce((sum, count) => sum + count, 0);
    const names = new Set([null, ...assigned.keys()]);
    return {
      suspended: overview.settings.suspended,
      // While the log is full, new rows wait in each agent's own storage.
      log_full: log?.isFull ?? false,
      pending_approvals: pending.length,
      // Those that you may approve, and have not yet.
      pending_for_you: theirs.length,
      baseline: await stateOf(context, BASELINE, total),
      policies: await Promise.all(Array.from(names, (name) => stateOf(context, name, assigned.get(name) ?? 0))),
      // The servers with tools that newer rules rate differently, until someone accepts that.
      new_ratings: ratings.waiting,
      // True while stored definitions are being rated again after an upgrade.
      rerating: ratings.isRunning,
    };
  },
});

/** `name` is null for the workspace's own policy, and `agents` is how many are under it. */
async function stateOf(context: WorkspaceContext, name: string | null, agents: number) {
  const { reading } = (await storedPolicy(context, name ?? "")) ?? {};
  const state = reading ? (reading.valid ? reading.policy.mode : "invalid") : "missing";
  return { name, state, errors: reading?.valid === false ? reading.errors : ([] as Problem[]), agents } as const;
}
