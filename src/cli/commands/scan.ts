import type { Command } from "commander";
import { recordsOf } from "../../risk/record.ts";
import { show } from "../output.ts";
import { readToolSource } from "../tool-source.ts";

export function addScanCommand(program: Command): void {
  program.command("scan <source>").action(async (source, options) => {
    const tools = recordsOf((await readToolSource(source)).tools);
    show(options, { tools }, () => tools.map(({ name, category }) => `${category} ${name}`));
  });
}
