// Markdown in which someone else's text stays text, under CommonMark and GitHub's extensions.
import { visible } from "./strings.ts";

/** A run of the characters that an address may have, or one character that may be markup. */
const PIECE = /[\w.+:/@%?=#-]+|[\\`*[\]|~$&<>]/g;
/** Renderers turn these into links, some even when they are escaped, but never inside a code span. */
const ADDRESS = /@|:\/\/|www\.|[a-z\d]\.[a-z]{2}/i;
const ESCAPES: Record<string, string> = { "<": "&lt;", ">": "&gt;", "&": "&amp;" };
const BLOCK_MARKER = /^(?:[-+=:]|\d{1,9}[.)](?= |$))/;

export type Block = string | false | undefined;

/** One line, safe in a paragraph, a heading, a cell or a link's label. */
export function plain(text: string): string {
  const line = visible(text.replace(/[ \t\r\n]+/g, " ")).trim();
  return line.replace(PIECE, escaped).replace(BLOCK_MARKER, (marker) => `${marker.slice(0, -1)}\\${marker.at(-1)}`);
}

function escaped(piece: string): string {
  if (!/^[\w.+:/@%?=#-]/.test(piece)) return ESCAPES[piece] ?? `\\${piece}`;
  if (ADDRESS.test(piece)) return /[.:?]$/.test(piece) ? `\`${piece.slice(0, -1)}\`${piece.at(-1)}` : `\`${piece}\``;
  return piece.replace(/#|(?<![a-z\d])_|_(?![a-z\d])/gi, "\\$&");
}

/** A name, as code if it can be. */
export function code(name: string): string {
  return /^[\w.:/-]+$/.test(name) ? `\`${name}\`` : plain(name) || "(blank)";
}

/** `label` is Markdown, and `url` is ours. */
export function link(label: string, url: string): string {
  return `[${label}](${url.replace(/[()*|]/g, (character) => `%${character.charCodeAt(0).toString(16)}`)})`;
}

export function quoted(text: string): string {
  return text
    .trim()
    .split(/\r?\n/)
    .map((line) => `> ${plain(line)}`.trimEnd())
    .join("\n");
}

/** Its fence is longer than any run of backticks inside. */
export function fenced(language: string, text: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, { length }) => Math.max(most, length), 2);
  const fence = "`".repeat(longest + 1);
  return [fence + language, ...text.trimEnd().split("\n").map(visible), fence].join("\n");
}

/** Its cells are Markdown. */
export function table<Row>(rows: Row[], columns: Record<string, (row: Row) => string>): string {
  const heads = Object.keys(columns);
  const cells = rows.map((row) => Object.values(columns).map((cellOf) => cellOf(row)));
  return [heads, heads.map(() => "---"), ...cells].map((line) => `| ${line.join(" | ")} |`).join("\n");
}

export function list(items: Block[]): string {
  return items.flatMap((item) => (item ? `- ${item}` : [])).join("\n");
}

/** Labels and values in Markdown. One without a value is left out. */
export function facts(values: Record<string, string>): string {
  return list(Object.entries(values).map(([label, value]) => value && `**${label}:** ${value}`));
}

export function document(...blocks: Block[]): string {
  return `${blocks.filter(Boolean).join("\n\n")}\n`;
}

/** A section without content is left out. */
export function section(title: string, ...blocks: Block[]): Block {
  return blocks.some(Boolean) && document(`## ${title}`, ...blocks).trimEnd();
}
