import type { ClientSetup } from "../mcp/client-setups.ts";
import { indented, jsonLines } from "./output.ts";

export function setupLines({ title, file, config, command }: ClientSetup): string[] {
  return ["", ...(command ? [`${title}:`, `  ${command}`] : [`${title}, in ${file}:`, ...indented(jsonLines(config))])];
}
