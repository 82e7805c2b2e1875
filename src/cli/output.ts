// Everything that a command prints passes through here, so nobody's text can drive the terminal or forge a line.
// The exception is `logs --export`, which streams the file that the gateway wrote.
import { pretty } from "../json/pretty.ts";
import type { Json } from "../json/value.ts";
import type { Problem } from "../policy/model.ts";
import { withoutLine } from "../policy/read/source-map.ts";
import { visible } from "../text/strings.ts";
import { Exit } from "./failure.ts";

/** A longer cell pushes only its own row to the right. */
const MAX_ALIGNED_WIDTH = 64;
const PIECE_LENGTH = 32_768;

export interface OutputOptions {
  json?: boolean;
}

export type Cell = string | number | null | undefined;

export function print(lines: string | string[]): void {
  process.stdout.write(textOf(lines));
}

/** Prints a document unchanged to a file or a pipe. On a terminal, invisible characters are escaped. */
export function printFile(text: string): void {
  if (process.stdout.isTTY) print(linesOf(text));
  else process.stdout.write(text);
}

/** Prints to stderr, so that the command's result on stdout can be piped. */
export function note(lines: string | string[]): void {
  process.stderr.write(textOf(lines));
}

function textOf(lines: string | string[]): string {
  return [lines]
    .flat()
    .map((line) => `${visible(line)}\n`)
    .join("");
}

/** `visible` escapes characters as JSON does, so the printed JSON has the same value. */
export function jsonLines(value: unknown): string[] {
  return pretty(value as Json).split("\n");
}

/** Several times quicker than `show` for a large result, which must hold no raw JSON and no exact numbers. */
export function printPlainJson(data: unknown): void {
  const text = `${JSON.stringify(data, null, 2)}\n`;
  // The text is written in pieces, to avoid two more copies of all of it in memory.
  for (let from = 0; from < text.length; ) {
    const to = text.indexOf("\n", Math.min(from + PIECE_LENGTH, text.length - 1)) + 1;
    process.stdout.write(text.slice(from, to).replace(/[^\n -~]+/g, visible));
    from = to;
  }
}

/** Prints a command's result: the data under `--json`, or else its description. */
export function show<Data>({ json }: OutputOptions, data: Data, describe: (data: Data) => string | string[]): void {
  print(json ? jsonLines(data) : describe(data));
}

/** Sets the exit code that means a refusal. The command still prints its result. */
export function refuseIf(isRefused: boolean): void {
  if (isRefused) process.exitCode = Exit.refused;
}

/** The lines of a text that is meant to have several. */
export function linesOf(text: string): string[] {
  const lines = text.replaceAll("\t", "    ").split(/\r?\n/);
  return lines.at(-1) === "" ? lines.slice(0, -1) : lines;
}

export function indented(lines: string[], margin = "  "): string[] {
  return lines.map((line) => line && margin + line);
}

export function aligned(rows: Cell[][]): string[] {
  const cells = rows.map((row) => row.map((cell) => visible(String(cell ?? "-"))));
  const widths: number[] = [];
  for (const row of cells)
    for (const [column, { length }] of row.entries())
      if (length <= MAX_ALIGNED_WIDTH) widths[column] = Math.max(widths[column] ?? 0, length);
  return cells.map((row) =>
    row
      .map((cell, column) => cell.padEnd(widths[column] ?? 0))
      .join("  ")
      .trimEnd(),
  );
}

export function table<Row>(rows: Row[], ifEmpty: string, columns: Record<string, (row: Row) => Cell>): string[] {
  if (rows.length === 0) return [ifEmpty];
  return aligned([Object.keys(columns), ...rows.map((row) => Object.values(columns).map((cellOf) => cellOf(row)))]);
}

/** Labelled values, one a line. Those that are undefined are left out. */
export function fields(values: Record<string, Cell>): string[] {
  return aligned(Object.entries(values).filter(([, value]) => value !== undefined));
}

export const HOW_TO_ACKNOWLEDGE =
  "To accept a warning, add its id and your reason to the policy: acknowledged_warnings: { ID: REASON }";

/** Formats problems as `file:line: message`, which editors and CI systems turn into links. */
export function problemLines(file: string, problems: Problem[], label = ""): string[] {
  return problems.map(({ path, message, line, id }) => {
    const place = line === undefined ? file : `${file}:${line}`;
    return `${place}: ${label}${withoutLine(message)}${path && ` [${path}]`}${id ? ` (${id})` : ""}`;
  });
}

export function warningLines(warnings: Problem[] = []): string[] {
  return warnings.map(({ message }) => `warning: ${message}`);
}

/** Says what is being waited for, unless the work is quick. */
export function withProgress<T>(activity: string, work: Promise<T>): Promise<T> {
  const timer = setTimeout(() => note(`${activity}…`), 1000);
  return work.finally(() => clearTimeout(timer));
}

/** To the second, in UTC. */
export function timeOf(iso: string | null): string | null {
  return iso?.replace(/\.\d+Z$/, "Z") ?? null;
}

export function noteIfMore(more: boolean): void {
  if (more) note("There are older ones. Raise --limit to see them.");
}
