import { Command } from "commander";
import { IMPLEMENTATION } from "../mcp/revisions.ts";
import { addLocalCommands } from "./commands/local.ts";
import { addPolicyCommands } from "./commands/policy.ts";
import { addScanCommand } from "./commands/scan.ts";
import { DEFAULT_URL } from "./connection.ts";
import { linesOf, note } from "./output.ts";
import { reportFailure } from "./report-failure.ts";

/** `root` is the folder that Wicket is installed in. */
export async function main(argv: string[], root: string): Promise<void> {
  const program = new Command("wicket")
    .description("An MCP gateway that checks every tool call against a policy.")
    .version(IMPLEMENTATION.version)
    .option("--json", "print the result, or the error, as JSON")
    .option("--url <url>", `the gateway (WICKET_URL; default ${DEFAULT_URL})`)
    .option("--token <token>", "the admin token or a member's (WICKET_TOKEN, or ADMIN_TOKEN)")
    .option("-w, --workspace <name>", "(WICKET_WORKSPACE; default: the only one that the token opens)")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ outputError: (text) => note(...linesOf(text)) })
    .showHelpAfterError("Add --help to see how it is used.")
    .hook("preAction", passOptionsDown)
    .exitOverride();
  addLocalCommands(program, root);
  addPolicyCommands(program);
  addScanCommand(program);

  for (const stream of [process.stdout, process.stderr]) stream.on("error", endIfUnread);
  try {
    await program.parseAsync(argv);
  } catch (error) {
    process.exitCode = reportFailure(error, program.opts().json === true);
  }
}

function passOptionsDown(program: Command, command: Command): void {
  for (const [name, value] of Object.entries(program.opts())) command.setOptionValue(name, value);
}

/** `wicket logs | head` closes the pipe, which is no fault. */
function endIfUnread(error: NodeJS.ErrnoException): void {
  if (error.code !== "EPIPE") throw error;
  process.exit();
}
