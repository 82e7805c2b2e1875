import { type Json, stepsOf } from "../../json/value.ts";
import type { Problem } from "../model.ts";
import { partitionPoint } from "../partition-point.ts";
import { type Collection, childrenOf, MERGE_KEY, type SyntaxNode } from "./syntax.ts";

const MAX_PROBLEMS = 200;
/** Up to this many members, a search is quicker than an index. */
const FEW_MEMBERS = 32;
const MAX_MERGES_FOLLOWED = 100;
/** An editor does not show these characters, so an error on a line that has one names it. */
const HINTS: [character: string, hint: string][] = [
  ["\0", "The line has NUL characters, as UTF-16 without a byte order mark does. Save the file as UTF-8."],
  ["\u00a0", "The line has a no-break space, as text copied from a web page may. Use a plain one."],
];

/** A parsed file that remembers where each value stood, and collects what is wrong with it. */
export class Source {
  /** Undefined if the text could not be parsed. */
  value: Json | undefined;
  tree: SyntaxNode | undefined;
  format: "json" | "yaml" = "json";
  readonly errors: Problem[] = [];
  /** Parts that are accepted, but that other YAML readers would read differently. */
  readonly ambiguities: [path: string, message: string][] = [];
  private readonly indexes = new Map<Collection, Map<string, SyntaxNode>>();
  private lineStarts: number[] | undefined;

  constructor(readonly text: string) {}

  get isFull(): boolean {
    return this.errors.length >= MAX_PROBLEMS;
  }

  report(path: string, message: string): void {
    if (!this.isFull) this.reportAtLine(message, this.lineOf(path), path);
  }

  reportAtLine(message: string, line: number | undefined, path = ""): void {
    if (this.isFull) return;
    const text = line && this.lineStarts ? this.text.slice(this.lineStarts[line - 1], this.lineStarts[line]) : "";
    const hint = message.includes("no-break") ? undefined : HINTS.find(([character]) => text.includes(character))?.[1];
    this.errors.push(problem(path, hint ? `${message} ${hint}` : message, line));
  }

  problemAt(path: string, message: string): Problem {
    return problem(path, message, this.lineOf(path));
  }

  /** The line of the value, or of the nearest one around it that exists. */
  lineOf(path: string): number | undefined {
    let node = this.tree;
    for (const step of stepsOf(path)) {
      const child = node && this.childOf(node, step);
      if (!child) break;
      node = child;
    }
    return node && this.lineAt(node.keyStart);
  }

  lineAt(offset: number): number {
    if (!this.lineStarts) {
      this.lineStarts = [0];
      for (let at = this.text.indexOf("\n"); at !== -1; at = this.text.indexOf("\n", at + 1))
        this.lineStarts.push(at + 1);
    }
    return partitionPoint(this.lineStarts, (start) => start <= offset);
  }

  /** Follows aliases and merges. `seen` ends the search in a map that merges itself. */
  private childOf(parent: SyntaxNode, key: string, seen = new Set<SyntaxNode>()): SyntaxNode | undefined {
    const node = parent.kind === "alias" ? parent.content.target : parent;
    if (node?.kind === "list") return /^\d+$/.test(key) ? node.content[Number(key)] : undefined;
    if (node?.kind !== "map" || seen.has(node) || seen.add(node).size > MAX_MERGES_FOLLOWED) return undefined;
    const written = this.memberOf(node, key);
    if (written || !this.memberOf(node, MERGE_KEY)) return written;
    for (const merge of node.content.filter((member) => member.key === MERGE_KEY)) {
      for (const map of merge.kind === "list" ? childrenOf(merge) : [merge]) {
        const inherited = this.childOf(map, key, seen);
        if (inherited) return inherited;
      }
    }
    return undefined;
  }

  /** Of a repeated key, the first. */
  private memberOf(map: Collection, key: string): SyntaxNode | undefined {
    if (map.content.length <= FEW_MEMBERS) return map.content.find((member) => member.key === key);
    let index = this.indexes.get(map);
    if (!index) {
      index = new Map();
      for (const member of map.content) if (!index.has(member.key)) index.set(member.key, member);
      this.indexes.set(map, index);
    }
    return index.get(key);
  }
}

/** The line is also in the message, for callers that show nothing else. */
function problem(path: string, message: string, line: number | undefined): Problem {
  return line === undefined ? { path, message } : { path, message: `${message} (line ${line})`, line };
}

/** Removes the line number from a message, for callers that show it separately. */
export function withoutLine(message: string): string {
  return message.replace(/ \(line \d+\)$/, "");
}
