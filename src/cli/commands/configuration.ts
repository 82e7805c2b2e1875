import type { ImportReport } from "../../control/configuration.ts";
import type { ReplyOf } from "../../control/operation.ts";
import type { reseal as resealOperation } from "../../control/sealing.ts";
import { type Effect, joinEffects } from "../../policy/effect/effect.ts";
import type { Problem } from "../../policy/model.ts";
import { plural } from "../../text/strings.ts";
import type { WorkspaceApi } from "../api-client.ts";
import { effectLines } from "../change-review.ts";
import type { CliCommand } from "../command.ts";
import type { ConfirmOptions } from "../confirm.ts";
import { type GlobalOptions, openGateway, openWorkspace } from "../connection.ts";
import { Failure } from "../failure.ts";
import { parseJsonc, readText } from "../files.ts";
import { type ImportPart, inWholeFile, partsOf } from "../import-parts.ts";
import { deferred, wholeNumber, yesOption } from "../options.ts";
import { jsonLines, print, refuseIf, show, withProgress } from "../output.ts";

export function addConfigurationCommands(workspace: CliCommand): void {
  workspace
    .command("export")
    .description("print the settings, servers, pins, policies, agents and members, without any secret")
    .option("--dir <folder>", "write the servers, policies and groups there, as the files that wicket apply reads")
    .addOption(yesOption())
    .examples("wicket workspace export -w team > team.json", "wicket workspace export -w team --dir wicket")
    .action(exportWorkspace);
  workspace
    .command("import <file>")
    .description("apply an exported file to a workspace; agents and members get new keys")
    .examples("wicket workspace create copy && wicket workspace import team.json -w copy")
    .action(importFile);
}

export function addApplyCommand(program: CliCommand): void {
  program
    .command("apply <folder>")
    .description("make a workspace's servers, policies and groups match a folder, all at once or not at all")
    .option("--plan", "show the changes and their effect, and run the tests; needs no secret and only the role viewer")
    .option("--prune", "delete what the files lack")
    .option("--force", "overwrite edits that were made in the dashboard or the API")
    .option("--strict", "fail on a warning that its policy does not acknowledge")
    .option("--markdown", "print the result as Markdown, for a pull request")
    .option("--exit-code", "with --plan, fail if there are changes")
    .option(
      "--if-match <revision>",
      "only if the workspace is as it was in the plan with this revision",
      wholeNumber(0),
    )
    .addOption(yesOption())
    .addHelpText(
      "after",
      "\nThe folder holds servers.yaml, groups.yaml, baseline.yaml, policy.yaml and policies/NAME.yaml. A policy's tests" +
        "\nare beside it, as in policy.test.yaml.",
    )
    .examples(
      "wicket workspace export --dir wicket -w team",
      "wicket apply wicket --plan --strict --markdown -w team",
      "wicket apply wicket --prune --yes -w team",
    )
    .action(deferred(() => import("../apply/apply.ts"), "apply"));
}

export function addResealCommand(program: CliCommand): void {
  program
    .command("reseal")
    .description("finish a rotation of SEALING_KEY, after which SEALING_KEY_PREVIOUS can go")
    .action(reseal);
}

async function exportWorkspace(options: GlobalOptions & ConfirmOptions & { dir?: string }): Promise<void> {
  if (options.dir !== undefined) return (await import("../apply/export.ts")).exportFolder(options.dir, options);
  print(jsonLines(await (await openWorkspace(options)).call("GET /export")));
}

async function importFile(file: string, options: GlobalOptions): Promise<void> {
  const document = parseJsonc(file, await readText(file));
  const api = await openWorkspace(options);
  const report = await withProgress("Importing", importParts(api, partsOf(document)));
  show(options, report, ({ agents, members, skipped, effect }) => [
    `Imported into ${api.workspace}.${agents.length + members.length > 0 ? " These are shown only now:" : ""}`,
    ...agents.map(({ name, key }) => `  agent ${name}: ${key}`),
    ...members.map(({ name, token }) => `  member ${name}: ${token}`),
    ...skipped.map(({ message }) => `Skipped: ${message}`),
    "Webhooks, the OpenTelemetry collector and sign-ins to servers are secrets, and are not part of an export.",
    ...effectLines(effect),
  ]);
  refuseIf(report.skipped.length > 0);
}

async function importParts(api: WorkspaceApi, parts: ImportPart[]): Promise<ImportReport & { effect?: Effect }> {
  // One request checks its own document. Of several, all are checked before the first is applied.
  if (parts.length > 1)
    for (const part of parts)
      await api.upload("POST /import/check", part.body).catch((error) => refusalOf(part, error));

  const reports: (ImportReport & { effect?: Effect })[] = [];
  for (const part of parts) {
    const report = await api.upload("POST /import", part.body).catch((error: unknown) => {
      if (reports.length === 0 || !(error instanceof Failure)) throw error;
      const progress = `${reports.length} of the file's ${parts.length} parts were imported. Import it again for the rest.`;
      throw new Failure(`${error.message} ${progress}`, error.exitCode, error.reply);
    });
    reports.push({
      ...report,
      skipped: report.skipped.map((each) => ({ ...each, path: inWholeFile(each.path, part) })),
    });
  }
  return {
    agents: reports.flatMap(({ agents }) => agents),
    members: reports.flatMap(({ members }) => members),
    skipped: reports.flatMap(({ skipped }) => skipped),
    effect: joinEffects(reports.flatMap(({ effect }) => effect ?? [])),
  };
}

/** Throws the refusal of a part, with its paths as they are in the whole file. */
function refusalOf(part: ImportPart, error: unknown): never {
  if (!(error instanceof Failure && Array.isArray(error.reply?.details))) throw error;
  const message = inWholeFile(error.message, part);
  const details = error.reply.details.map((each: Problem) => ({ ...each, path: inWholeFile(each.path, part) }));
  throw new Failure(message, error.exitCode, { ...error.reply, message, details });
}

async function reseal(options: GlobalOptions): Promise<void> {
  const api = openGateway(options);
  let step: ReplyOf<typeof resealOperation> | undefined;
  let resealed = 0;
  do {
    step = await api.call("POST /reseal", { cursor: step?.cursor });
    resealed += step.resealed;
  } while (step.cursor !== undefined);
  show(options, { key_id: step.key_id, resealed }, () => [
    `Moved ${plural(resealed, "secret")} to the key ${step.key_id}.`,
    resealed === 0
      ? "Nothing needs SEALING_KEY_PREVIOUS any more."
      : "Run this again, and remove SEALING_KEY_PREVIOUS once it moves none.",
  ]);
}
