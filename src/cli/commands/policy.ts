import type { Command } from "commander";
import { lint } from "../../policy/lint/lint.ts";
import { readPolicy } from "../../policy/read/read.ts";
import { labelOf, readBytes } from "../files.ts";
import { problemLines, refuseIf, show } from "../output.ts";

export function addPolicyCommands(program: Command): void {
  program
    .command("policy")
    .command("check <file>")
    .action(async (file, options) => {
      const reading = await readPolicy(await readBytes(file));
      const errors = reading.valid ? [] : reading.errors;
      const warnings = reading.valid ? lint(reading) : [];
      show(options, { valid: reading.valid, errors, warnings }, () =>
        problemLines(labelOf(file), [...errors, ...warnings]),
      );
      refuseIf(!reading.valid);
    });
}
