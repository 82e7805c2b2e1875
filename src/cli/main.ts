import type { Command } from "commander";
import { CommanderError } from "commander";
import { IMPLEMENTATION } from "../mcp/revisions.ts";
import { messageOf } from "../text/strings.ts";
import { DryRunEnded } from "./change-review.ts";
import { CliCommand } from "./command.ts";
import { addAccountCommands } from "./commands/account.ts";
import { addAgentCommands } from "./commands/agent.ts";
import { addApprovalCommands } from "./commands/approvals.ts";
import { addCatalogCommands } from "./commands/catalog.ts";
import { addApplyCommand, addResealCommand } from "./commands/configuration.ts";
import { addDestinationCommands } from "./commands/destinations.ts";
import { addDoctorCommand } from "./commands/doctor.ts";
import { addGroupCommands } from "./commands/groups.ts";
import { addImportCommand } from "./commands/import.ts";
import { addLocalCommands } from "./commands/local.ts";
import { addLogCommands } from "./commands/logs.ts";
import { addOwnCommands } from "./commands/me.ts";
import { addMemberCommands } from "./commands/member.ts";
import { addPolicyCommands } from "./commands/policy.ts";
import { addReceiverCommands } from "./commands/receivers.ts";
import { addScanCommand } from "./commands/scan.ts";
import { addServerCommands } from "./commands/server.ts";
import { addTunnelCommand } from "./commands/tunnel.ts";
import { addWorkspaceCommands } from "./commands/workspace.ts";
import { DEFAULT_URL } from "./connection.ts";
import { type ApiError, Exit, Failure, InvalidFile } from "./failure.ts";
import { jsonLines, linesOf, note, print, problemLines } from "./output.ts";

const ERROR_CODES: Record<number, string> = { [Exit.usage]: "usage", [Exit.unreachable]: "unreachable" };
const EXIT_CODES = `
Exit codes: 0 done; 1 refused, invalid or failed; 2 wrong use; 3 unreachable, or the token was not accepted.`;

/** `root` is the folder that Wicket is installed in. */
export async function main(argv: string[], root: string): Promise<void> {
  const program = new CliCommand("wicket")
    .description("An MCP gateway that checks every tool call against a policy.")
    .version(IMPLEMENTATION.version)
    .option("--json", "print the result, or the error, as JSON")
    .option("--url <url>", `the gateway (WICKET_URL; default ${DEFAULT_URL})`)
    .option("--token <token>", "the admin token or a member's (WICKET_TOKEN, or ADMIN_TOKEN)")
    .option("-w, --workspace <name>", "the workspace (WICKET_WORKSPACE; default: the token's only one)")
    .configureHelp({ showGlobalOptions: true, subcommandTerm })
    .configureOutput({ outputError: (text) => note(linesOf(text)) })
    .showHelpAfterError("Add --help to see how it is used.")
    .examples(
      "wicket workspace create team",
      "wicket server add docs https://docs.example.com/mcp -w team",
      "wicket policy recommend --profile guarded --trust example.com --apply -w team",
      "wicket agent add laptop -w team",
    )
    .addHelpText("after", EXIT_CODES)
    .hook("preAction", passOptionsDown)
    .exitOverride();
  addLocalCommands(program, root);
  addDoctorCommand(program);
  addScanCommand(program, argv);
  addImportCommand(program);
  addApplyCommand(program);
  addWorkspaceCommands(program);
  addServerCommands(program);
  addTunnelCommand(program, argv);
  addPolicyCommands(program);
  addAgentCommands(program);
  addMemberCommands(program);
  addGroupCommands(program);
  addOwnCommands(program);
  addAccountCommands(program);
  addApprovalCommands(program);
  addDestinationCommands(program);
  addLogCommands(program);
  addReceiverCommands(program);
  addResealCommand(program);
  addCatalogCommands(program, argv);

  for (const stream of [process.stdout, process.stderr]) stream.on("error", endIfUnread);
  try {
    await program.parseAsync(argv);
  } catch (error) {
    process.exitCode = reportFailure(error, program.opts().json === true);
  }
}

function subcommandTerm(command: Command): string {
  return `${command.name()} ${command.usage()}`.replace(/ \[(?:options|command)\]/g, "");
}

function passOptionsDown(program: Command, command: Command): void {
  for (const [name, value] of Object.entries(program.opts())) command.setOptionValue(name, value);
}

/** `wicket logs | head` closes the pipe, which is no fault. */
function endIfUnread(error: NodeJS.ErrnoException): void {
  if (error.code !== "EPIPE") throw error;
  process.exit();
}

/** Tells the user why a command ended, and returns its exit code. Under `--json` the error has the API's shape. */
function reportFailure(error: unknown, json: boolean): number {
  if (error instanceof DryRunEnded) return 0;
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return 0;
    // Commander has written its own message to stderr.
    const message = error.code === "commander.help" ? "A command is missing." : error.message.replace(/^error: /, "");
    if (json) print(jsonLines({ error: { code: "usage", message } }));
    return Exit.usage;
  }
  if (!(error instanceof Failure)) {
    if (json) print(jsonLines({ error: { code: "internal", message: messageOf(error) } }));
    note(["Wicket failed in a way that it should not:", ...linesOf(String((error as Error)?.stack ?? error))]);
    return Exit.refused;
  }
  if (json) print(jsonLines({ error: errorOf(error) }));
  else note(error instanceof InvalidFile ? problemLines(error.file, error.problems) : error.message);
  return error.exitCode;
}

function errorOf(failure: Failure): ApiError {
  const { message, reply, exitCode } = failure;
  if (failure instanceof InvalidFile) return { code: "invalid_file", message, details: failure.problems };
  return { code: reply?.code ?? ERROR_CODES[exitCode] ?? "refused", message, details: reply?.details };
}
