// The syntax tree of a JSON or YAML file. It is far smaller than the parsers' own, so a file can keep it.

import type { Json } from "../../json/value.ts";
import { formatNumber } from "../../text/strings.ts";

/** A value of the file, and where it stands. */
interface Placed<Kind, Content> {
  kind: Kind;
  content: Content;
  /** Empty unless it is a member of a map. */
  key: string;
  /** Where its key stands. Without a key, these equal `start`. */
  keyStart: number;
  keyEnd: number;
  start: number;
  end: number;
  anchor: string | undefined;
}

export type Collection = Placed<"map" | "list", SyntaxNode[]>;

/** A number's content is its text. An alias has no target if its anchor is not defined before it. */
export type SyntaxNode =
  | Collection
  | Placed<"scalar", Json>
  | Placed<"number", string>
  | Placed<"alias", { name: string; target?: SyntaxNode | undefined }>;

export const MERGE_KEY = "<<";
export const GLOB_HINT = 'A name that starts with * must be in quotes, like "*_delete".';
/** Far deeper than any policy, and well within the call stack. */
export const MAX_NESTING = 128;

/** Ends the reading of a file, since what follows a fault in its syntax or past a limit means nothing. */
export class Unreadable extends Error {
  constructor(
    message: string,
    readonly offset?: number,
  ) {
    super(message);
  }
}

export function tooDeep(): Unreadable {
  return new Unreadable("The file is nested too deeply.");
}

export function tooManyValues(limit: number): Unreadable {
  return new Unreadable(`The file has more than the limit of ${formatNumber(limit)} values.`);
}

export function syntaxNode<Kind extends SyntaxNode["kind"], Content>(
  kind: Kind,
  content: Content,
  start: number,
  end: number,
  anchor?: string,
): Placed<Kind, Content> {
  return { kind, content, key: "", keyStart: start, keyEnd: start, start, end, anchor };
}

export function childrenOf(node: SyntaxNode): SyntaxNode[] {
  return node.kind === "map" || node.kind === "list" ? node.content : [];
}

/** Visits a node and all below it, in the order of the text. It does not follow aliases. */
export function walk(node: SyntaxNode, visit: (node: SyntaxNode) => void): void {
  visit(node);
  if (node.kind === "map" || node.kind === "list") for (const child of node.content) walk(child, visit);
}
