// Writes the reasons for learned rules into a YAML policy, and gives each rule a line of its own.

import { isObject, type Json, type JsonObject, listOf, own } from "../../json/value.ts";
import { inline, yamlText } from "../../policy/edit/inline.ts";
import { Splices } from "../../policy/edit/splices.ts";
import type { Source } from "../../policy/read/source-map.ts";
import { childrenOf, type SyntaxNode } from "../../policy/read/syntax.ts";
import { quote, visible } from "../../text/strings.ts";

const MAX_LINE = 100;

/** `comments` has the lines to put above each tool's entry, by the tool's name. */
export function withComments({ text, tree, value }: Source, comments: Map<string, string[]>): string {
  const splices = new Splices(text, /\s+/y);
  const tools = childrenOf(tree as SyntaxNode).find(({ key }) => key === "tools");
  const entries = new Map(tools && childrenOf(tools).map((node) => [node.key, node]));
  const written = (value as JsonObject).tools as JsonObject;
  const isBlock = tools !== undefined && text[tools.start] !== "{";
  const atEnd: string[] = [];
  for (const [name, lines] of comments) {
    const node = entries.get(name);
    const indent = node && text.slice(text.lastIndexOf("\n", node.keyStart) + 1, node.keyStart);
    // An entry that shares its line, or that comes from an alias, has no place for a comment.
    if (!node || !indent || indent.trim() !== "") {
      atEnd.push(...commentLines([`${quote(name)}:`, ...lines], ""));
      continue;
    }
    splices.add(node.keyStart, node.keyStart, commentLines(lines, indent).join("").trimStart() + indent);
    const entry = own(written, name);
    if (!isBlock || !isObject(entry)) continue;
    if (text[node.start] === "{") unfold(text, splices, node, entry);
    // Learned conditions that went into an entry of the operator's.
    const require = text[node.start] !== "{" && childrenOf(node).find(({ key }) => key === "require");
    if (require && require.end - require.start > MAX_LINE) unfold(text, splices, require, entry.require ?? null);
  }
  return splices.apply() + atEnd.join("");
}

function commentLines(lines: string[], indent: string): string[] {
  return lines.map((line) => `${indent}# ${visible(line)}\n`);
}

/** Writes a value between brackets again as a block, unless that would lose an anchor or a comment inside it. */
function unfold(text: string, splices: Splices, { keyStart, keyEnd, end }: SyntaxNode, value: Json): void {
  if (!/^: +[[{][^&#\n]*$/.test(text.slice(keyEnd, end).replace(/"(?:[^"\\\n]|\\.)*"/g, ""))) return;
  const indent = " ".repeat(keyStart - text.lastIndexOf("\n", keyStart) + 1);
  const lineEnd = text.indexOf("\n", end);
  splices.add(keyEnd + 1, end, "");
  splices.add(lineEnd, lineEnd, blockOf(value, indent));
}

/** Each member and each item of a list gets a line. */
function blockOf(value: Json, indent: string): string {
  if (!isObject(value))
    return listOf(value)
      .map((item) => `\n${indent}- ${inline(item, yamlText)}`)
      .join("");
  const textOf = (member: Json): string =>
    (Array.isArray(member) && blockOf(member, `${indent}  `)) || ` ${inline(member, yamlText)}`;
  return Object.entries(value)
    .map(([key, member = null]) => `\n${indent}${yamlText(key)}:${textOf(member)}`)
    .join("");
}
