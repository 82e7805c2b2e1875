import { type LogHealth, logOf } from "../state/log/log.ts";
import { registryOf } from "../state/registry.ts";
import { unwrap } from "../state/rejection.ts";
import { DEFAULT_SETTINGS } from "../state/workspace/core.ts";
import { workspaceOf } from "../state/workspace/workspace.ts";
import { accessOperation } from "./access-operation.ts";
import { missingPolicy } from "./account-warnings.ts";
import { flag, inputOf, iso, nothing, slug, wholeNumber } from "./inputs.ts";
import { gatewayOperation, type WorkspaceContext, workspaceOperation } from "./operation.ts";

export interface WorkspaceSummary {
  id: string;
  url: string;
}

export type WorkspaceDetail = Awaited<ReturnType<typeof describe>>;

export function mcpUrl(origin: string, workspace: string): string {
  return `${origin}/mcp/${workspace}`;
}

export const whoAmI = gatewayOperation({
  summary: "Says whose token this is.",
  role: "user",
  input: nothing,
  run: async ({ operator: { id, name, role, workspace } }) => ({ id, name, role, workspace: workspace?.name ?? null }),
});

export const listWorkspaces = gatewayOperation({
  summary: "Lists the workspaces that the token opens.",
  role: "user",
  input: nothing,
  async run({ env, operator, origin }) {
    const workspaces = operator.workspace
      ? (operator.memberships ?? [operator.workspace])
      : await registryOf(env).list();
    return { workspaces: workspaces.map(({ name }): WorkspaceSummary => ({ id: name, url: mcpUrl(origin, name) })) };
  },
});

export const createWorkspace = gatewayOperation({
  summary: "Creates a workspace.",
  role: "owner",
  audit: "workspace.create",
  input: inputOf({ id: slug }),
  async run({ env, act, origin }, { id }): Promise<WorkspaceSummary> {
    await unwrap(registryOf(env).create(act, id, origin));
    return { id, url: mcpUrl(origin, id) };
  },
});

export const readWorkspace = workspaceOperation({
  summary: "Reads a workspace's settings and the size of its log.",
  role: "viewer",
  input: nothing,
  run: describe,
});

export const updateWorkspace = accessOperation({
  summary: "Changes a workspace's settings, or suspends all its agents at once.",
  role: "admin",
  audit: "workspace.update",
  changes: ({ oauth_policy }) => (oauth_policy === undefined ? undefined : { agents: true }),
  input: inputOf({
    suspended: flag.optional(),
    log_retention_days: wholeNumber(1, 3650).optional(),
    log_max_megabytes: wholeNumber(1, DEFAULT_SETTINGS.log_max_megabytes).optional(),
    log_results: flag.optional().describe("Keeps what forwarded calls were answered, for admins to read."),
    log_results_days: wholeNumber(1, 3650).optional(),
    tool_refresh_minutes: wholeNumber(1, 10_080).optional(),
    policy_revisions: wholeNumber(1, 100_000)
      .nullish()
      .describe("How many revisions of each policy are kept. Older ones are deleted. Null keeps all."),
    oauth: flag.optional(),
    oauth_policy: slug.nullish(),
  }),
  async run(context, changes) {
    const warnings = await missingPolicy(context, "oauth_policy", changes.oauth_policy);
    await context.store.workspace.configure(context.act, changes);
    return { ...(await describe(context)), warnings };
  },
});

export const deleteWorkspace = workspaceOperation({
  summary: "Deletes a workspace with its servers, policies, agents, members and log.",
  role: "admin",
  audit: "workspace.delete",
  input: nothing,
  async run({ env, act, workspace }) {
    const mustHoldName = await workspaceOf(env, workspace.id).destroy();
    await registryOf(env).remove(act, workspace.id, mustHoldName);
  },
});

/** Undefined while the Log object cannot be reached. */
export function logHealth({ env, workspace }: WorkspaceContext): Promise<LogHealth | undefined> {
  return logOf(env, workspace.id)
    .health()
    .catch(() => undefined);
}

async function describe(context: WorkspaceContext) {
  const { store, origin } = context;
  const [overview, health] = await Promise.all([store.workspace.overview(), logHealth(context)]);
  const { name, created_at, settings } = overview;
  // This is null while the log is down, so that the workspace can still be read and suspended.
  const log = health ? { bytes: health.bytes, full: health.isFull } : null;
  return { id: name, url: mcpUrl(origin, name), created_at: iso(created_at), ...settings, log };
}
