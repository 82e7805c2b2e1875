import type { WorkspaceDetail } from "../../control/workspaces.ts";
import { plural } from "../../text/strings.ts";
import type { WorkspaceApi } from "../api-client.ts";
import type { CliCommand } from "../command.ts";
import { type ConfirmOptions, confirm } from "../confirm.ts";
import { type GlobalOptions, openGateway, openWorkspace } from "../connection.ts";
import { Misuse } from "../failure.ts";
import {
  type OAuthOptions,
  oauthChanges,
  oauthSummary,
  requireChange,
  wholeNumber,
  withOAuthOptions,
  yesOption,
} from "../options.ts";
import { fields, show, table, timeOf, warningLines } from "../output.ts";
import { addConfigurationCommands } from "./configuration.ts";

interface SetOptions extends GlobalOptions, OAuthOptions {
  logRetentionDays?: number;
  logMaxMegabytes?: number;
  logResults?: boolean;
  logResultsDays?: number;
  toolRefreshMinutes?: number;
  policyRevisions?: number | "all";
}

export function addWorkspaceCommands(program: CliCommand): void {
  const workspace = program
    .command("workspace")
    .description("create and manage workspaces: one URL and one policy each");
  workspace
    .command("create <name>")
    .description("create a workspace; needs the admin token")
    .examples("wicket workspace create support")
    .action(create);
  workspace.command("list").description("list the workspaces that the token opens").action(list);
  workspace.command("show [name]").description("show a workspace's settings and the size of its log").action(read);
  withOAuthOptions(workspace.command("set [name]"), "the workspace's policy")
    .description("change a workspace's settings")
    .option("--log-retention-days <days>", "how long calls stay in the log", wholeNumber(1))
    .option("--log-max-megabytes <size>", "how large the log may grow", wholeNumber(1))
    .option("--log-results", "keep what calls are answered, sealed, for admins to read")
    .option("--no-log-results", "keep no more results, which is the default")
    .option("--log-results-days <days>", "how long results are kept", wholeNumber(1))
    .option("--tool-refresh-minutes <minutes>", "how often servers are listed again", wholeNumber(1))
    .option("--policy-revisions <count>", "how many revisions of each policy are kept, or all", (text) =>
      text === "all" ? text : wholeNumber(1)(text),
    )
    .examples("wicket workspace set support --log-retention-days 90")
    .changesAccess()
    .action(set);
  workspace
    .command("suspend [name]")
    .description("refuse every agent of a workspace until it is resumed")
    .action(suspend);
  workspace.command("resume [name]").description("let a suspended workspace's agents work again").action(resume);
  workspace
    .command("delete <name>")
    .description("delete a workspace with its servers, policies, agents, members and log")
    .addOption(yesOption())
    .examples("wicket workspace delete support --yes")
    .action(remove);
  addConfigurationCommands(workspace);
}

async function create(id: string, options: GlobalOptions): Promise<void> {
  show(options, await openGateway(options).call("POST /workspaces", { id }), ({ url }) => [
    `Created the workspace ${id}, at ${url}`,
    `Next: wicket server add NAME URL --workspace ${id}`,
  ]);
}

async function list(options: GlobalOptions): Promise<void> {
  show(options, await openGateway(options).call("GET /workspaces"), ({ workspaces }) =>
    table(workspaces, "No workspaces. Run: wicket workspace create NAME", {
      NAME: ({ id }) => id,
      URL: ({ url }) => url,
    }),
  );
}

async function read(name: string | undefined, options: GlobalOptions): Promise<void> {
  const api = await open(name, options);
  show(options, await api.call("GET /"), describe);
}

async function set(name: string | undefined, options: SetOptions): Promise<void> {
  const changes = {
    log_retention_days: options.logRetentionDays,
    log_max_megabytes: options.logMaxMegabytes,
    log_results: options.logResults,
    log_results_days: options.logResultsDays,
    tool_refresh_minutes: options.toolRefreshMinutes,
    policy_revisions: options.policyRevisions === "all" ? null : options.policyRevisions,
    ...oauthChanges(options),
  };
  requireChange(changes);
  const api = await open(name, options);
  const changed = await api.call("PATCH /", changes);
  show(options, changed, () => [...describe(changed), ...warningLines(changed.warnings)]);
}

async function suspend(name: string | undefined, options: GlobalOptions): Promise<void> {
  const api = await open(name, options);
  const reply = await api.call("PATCH /", { suspended: true });
  show(options, reply, ({ id }) => `Suspended ${id}. To undo it: wicket workspace resume ${id}`);
}

async function resume(name: string | undefined, options: GlobalOptions): Promise<void> {
  const api = await open(name, options);
  show(options, await api.call("PATCH /", { suspended: false }), ({ id }) => `Resumed ${id}.`);
}

async function remove(name: string, options: GlobalOptions & ConfirmOptions): Promise<void> {
  const api = await open(name, options);
  await api.call("GET /");
  await confirm(options, `Delete the workspace ${name} for good, with its servers, policies, agents, members and log?`);
  await api.call("DELETE /");
  show(options, { deleted: name }, () => `Deleted the workspace ${name}.`);
}

function open(name: string | undefined, options: GlobalOptions): Promise<WorkspaceApi> {
  if (name !== undefined && name !== (options.workspace ?? name))
    throw new Misuse(`Two workspaces are named: ${name}, and ${options.workspace} by --workspace.`);
  return openWorkspace({ ...options, workspace: name ?? options.workspace });
}

function describe(workspace: WorkspaceDetail): string[] {
  const { log } = workspace;
  const used = log ? `${(log.bytes / 1e6).toFixed(1)} MB` : "an unknown part";
  return fields({
    Name: workspace.id,
    URL: workspace.url,
    State: workspace.suspended ? "suspended" : "active",
    Created: timeOf(workspace.created_at),
    Log: `${used} of ${workspace.log_max_megabytes} MB${log?.full ? " (full)" : ""}, kept ${workspace.log_retention_days} days`,
    Results: workspace.log_results
      ? `kept ${plural(Math.min(workspace.log_results_days, workspace.log_retention_days), "day")}`
      : "not kept",
    Tools: `listed again every ${workspace.tool_refresh_minutes} minutes`,
    History: `${workspace.policy_revisions === null ? "all revisions" : plural(workspace.policy_revisions, "revision")} of each policy kept`,
    OAuth: oauthSummary(workspace),
  });
}
