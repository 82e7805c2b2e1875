// How tool records read in a terminal, for a scan and for a workspace's server alike.
import type { Finding } from "../risk/poisoning.ts";
import type { ToolRecord } from "../risk/record.ts";
import { oneLine } from "../text/strings.ts";
import { aligned, type Cell, fields, indented, linesOf, table } from "./output.ts";

const DESCRIPTION_WIDTH = 60;

export function toolTable<Tool extends ToolRecord>(
  tools: Tool[],
  more: Record<string, (tool: Tool) => Cell> = {},
): string[] {
  return table(tools, "No tools.", {
    SEVERITY: ({ severity }) => severity,
    CATEGORY: ({ category }) => category,
    ...more,
    TOOL: ({ name }) => name,
    DESCRIPTION: ({ description }) => oneLine(description, DESCRIPTION_WIDTH),
  });
}

export function findingLines(subject: string, findings: Finding[]): string[] {
  return findings.flatMap(({ where, explanation, passage }) => [
    `finding: ${subject}, at ${where}: ${explanation}`,
    `  > ${passage}`,
  ]);
}

export function recordLines(tool: ToolRecord): string[] {
  const section = (title: string, lines: string[]): string[] =>
    lines.length === 0 ? [] : ["", title, ...indented(lines)];
  return [
    ...fields({
      Tool: tool.name,
      Rating: `${tool.category}, ${tool.severity}`,
      Why: tool.rationale,
      Signals: tool.signals.join(", ") || null,
      Attacks: tool.attacks.join(", ") || null,
      Tokens: `about ${tool.tokens}`,
    }),
    ...section("Description", linesOf(tool.description)),
    ...section("Evidence", aligned(tool.evidence.map(({ source, text, meaning }) => [source, text, meaning]))),
    ...section("Findings", findingLines(tool.name, tool.findings)),
    ...section("Recommended rule", linesOf(tool.rule)),
  ];
}
