import type { Plan } from "../../control/apply/plan.ts";
import { type ConfirmOptions, confirm } from "../confirm.ts";
import { type GlobalOptions, openWorkspace } from "../connection.ts";
import { Exit, Failure, Misuse } from "../failure.ts";
import { isGatewaySecret } from "../gateway-secrets.ts";
import { note, printFile, refuseIf, show, withProgress } from "../output.ts";
import { readFolder } from "./folder.ts";
import { nameOf, type Report, reportLines, reportMarkdown } from "./report.ts";

interface ApplyOptions extends GlobalOptions, ConfirmOptions {
  plan?: boolean;
  prune?: boolean;
  force?: boolean;
  strict?: boolean;
  markdown?: boolean;
  exitCode?: boolean;
  ifMatch?: number;
}

export async function apply(folder: string, options: ApplyOptions): Promise<void> {
  const { prune, force = false, strict, ifMatch } = options;
  if (options.markdown && options.json) throw new Misuse("Give --markdown or --json, not both.");
  if (options.exitCode && !options.plan) throw new Misuse("--exit-code needs --plan.");
  const files = await readFolder(folder);
  const api = await openWorkspace(options);
  const reportOf = (plan: Plan, stage: Report["stage"]): Report => ({
    plan,
    stage,
    workspace: api.workspace,
    folder,
    force,
  });
  const request = { files, prune, force, strict };

  // No secret leaves this machine until the files are known to be valid, and whoever is asked has agreed.
  const plan = await withProgress("Planning", api.call("POST /plan", { ...request, revision: ifMatch }));
  refuseGatewaySecrets(plan);
  if (options.plan) {
    present(options, reportOf(plan, "plan"));
    return refuseIf(options.exitCode === true && plan.changes.length > 0);
  }
  if (plan.blockers.length > 0) return present(options, reportOf(plan, "refused"));
  const variables = readVariables(plan.variables, files);
  await agree(options, reportOf(plan, "plan"));

  try {
    const applying = api.call("POST /apply", { ...request, variables, revision: plan.revision });
    present(options, reportOf(await withProgress("Applying", applying), "applied"));
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    const refused = (error.reply?.details as { plan?: Plan } | undefined)?.plan;
    if (refused) return present(options, reportOf(refused, "refused"));
    const state =
      error.exitCode === Exit.unreachable
        ? "Either every change was made or none was. Run it again to be sure."
        : "Nothing was changed.";
    throw new Failure(
      error.message.includes(state) ? error.message : `${error.message} ${state}`,
      error.exitCode,
      error.reply,
    );
  }
}

function present(options: ApplyOptions, report: Report): void {
  const { plan, stage, workspace } = report;
  if (options.markdown) printFile(reportMarkdown(report));
  else show(options, { workspace, applied: stage === "applied", ...plan }, () => reportLines(report));
  refuseIf(plan.blockers.length > 0);
}

function refuseGatewaySecrets({ variables }: Plan): void {
  const name = variables.find(isGatewaySecret);
  if (name)
    throw new Failure(`The files would give ${name}, a secret of the gateway, to a server. Nothing was changed.`);
}

/** The gateway names the variables, and gets only those that the files name too. */
function readVariables(names: string[], files: Record<string, string>): Record<string, string> {
  const words = new Set(
    Object.entries(files).flatMap(([path, text]) => (path.startsWith("servers.") && text.match(/\w+/g)) || []),
  );
  const valueFor = (name: string): string =>
    (words.has(name) && Object.hasOwn(process.env, name) && process.env[name]?.trim()) || "";
  const missing = names.filter((name) => valueFor(name) === "");
  if (missing.length === 0) return Object.fromEntries(names.map((name) => [name, valueFor(name)]));
  const subject = missing.length === 1 ? `variable ${missing[0]} is` : `variables ${missing.join(", ")} are`;
  throw new Failure(`The environment ${subject} not set, or empty. Nothing was changed.`);
}

/** A terminal is always shown the plan first. A script needs `--yes` only in order to delete. */
async function agree(options: ApplyOptions, report: Report): Promise<void> {
  const { changes } = report.plan;
  const deleted = changes.filter(({ action }) => action === "delete").map(nameOf);
  if (options.yes || changes.length === 0 || (!process.stdin.isTTY && deleted.length === 0)) return;
  if (process.stdin.isTTY) note(reportLines(report));
  await confirm(options, deleted.length > 0 ? `Apply it, and delete ${deleted.join(", ")}?` : "Apply it?");
}
