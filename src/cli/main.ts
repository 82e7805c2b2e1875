import { Command, CommanderError } from "commander";
import { visible } from "../json/text.ts";
import { IMPLEMENTATION } from "../mcp/revisions.ts";
import { addLocalCommands } from "./commands/local.ts";
import { Exit, Failure } from "./failure.ts";

/** `root` is the folder that Wicket is installed in. */
export async function main(argv: string[], root: string): Promise<void> {
  const program = new Command("wicket")
    .description("An MCP gateway that checks every tool call against a policy.")
    .version(IMPLEMENTATION.version)
    .exitOverride();
  addLocalCommands(program, root);
  try {
    await program.parseAsync(argv);
  } catch (error) {
    if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : Exit.usage;
    else if (error instanceof Failure) {
      console.error(visible(error.message));
      process.exitCode = error.exitCode;
    } else throw error;
  }
}
