// The YAML library would parse the text again and print all of it in its own spacing. This changes only what differs.

import { isObject, type Json, type JsonObject, own } from "../../json/value.ts";
import { type Collection, childrenOf, MERGE_KEY, type SyntaxNode, walk } from "../read/syntax.ts";
import { isSame, listDifference } from "./difference.ts";
import { inline, yamlText } from "./inline.ts";
import { Splices } from "./splices.ts";

const SPACE_OR_COMMENT = /\s+|#[^\n]*/y;

/** A member of a map, or without a key an item of a list. */
type Addition = [key: string | undefined, value: Json];

interface Place {
  depth: number;
  parent?: Collection;
  /** It stands between brackets. */
  isInFlow?: boolean;
}

/** Rewrites the parts of a YAML text whose value differs. `comments` are for new tools, by name. */
export function patchYaml(
  text: string,
  tree: SyntaxNode,
  before: JsonObject,
  after: JsonObject,
  comments: Map<string, string>,
): string {
  const patcher = new YamlPatcher(text, tree, comments);
  patcher.patch(tree, before, after, { depth: 0 });
  const patched = patcher.splices.apply();
  return patched.endsWith("\n") ? patched : `${patched}\n`;
}

class YamlPatcher {
  readonly splices: Splices;
  /** Anchored values that were changed or removed. An alias of one is replaced by its old value. */
  private readonly stale = new Set<SyntaxNode | undefined>();
  private readonly indent: { map: number; list: number };

  constructor(
    private readonly text: string,
    tree: SyntaxNode,
    private readonly comments: Map<string, string>,
  ) {
    this.splices = new Splices(text, SPACE_OR_COMMENT);
    // New blocks are indented as those that are there.
    const blocks = childrenOf(tree).filter((node) => this.isBlock(node));
    const steps = blocks.map((block) => this.columnOf(block) - this.columnOf(tree));
    const map = steps.find((step) => step > 0) ?? 2;
    this.indent = { map, list: steps.includes(0) ? 0 : map };
  }

  patch(node: SyntaxNode, before: Json | undefined, after: Json, place: Place): void {
    const isChanged = !isSame(before, after);
    if (!isChanged && !this.usesStale(node)) return;
    if (isChanged && node.anchor) this.stale.add(node);

    if (node.kind === "map" && isObject(before) && isObject(after)) this.patchMap(node, before, after, place);
    else if (node.kind === "list" && Array.isArray(before) && Array.isArray(after))
      this.patchList(node, before, after, place);
    else this.replace(node, after, place);
  }

  private patchMap(map: Collection, before: JsonObject, after: JsonObject, place: Place): void {
    const merges = map.content.filter(({ key }) => key === MERGE_KEY);
    // A merge would bring back a key that was removed.
    const keepsMerge =
      merges.length > 0 &&
      Object.keys(before).every((key) => Object.hasOwn(after, key)) &&
      !merges.some((merge) => this.usesStale(merge));
    const stays = map.content.map(({ key }) => (key === MERGE_KEY ? keepsMerge : own(after, key) !== undefined));
    const written = new Set(map.content.map(({ key }) => key));
    const added = Object.keys(after)
      .filter((key) => !written.has(key) && !(keepsMerge && isSame(own(before, key), after[key])))
      .map((key): Addition => [key, after[key] ?? null]);
    this.patchChildren(map, after, stays, added, place, ({ key }) =>
      key === MERGE_KEY ? undefined : [own(before, key), after[key] ?? null],
    );
  }

  private patchList(list: Collection, before: Json[], after: Json[], place: Place): void {
    const { stays, added } = listDifference(before, after);
    const items = added.map((item): Addition => [undefined, item]);
    this.patchChildren(list, after, stays, items, place, (_, index) => [before[index], before[index] ?? null]);
  }

  private patchChildren(
    node: Collection,
    after: Json,
    stays: boolean[],
    added: Addition[],
    place: Place,
    valuesOf: (child: SyntaxNode, index: number) => [before: Json | undefined, after: Json] | undefined,
  ): void {
    const isBlock = !place.isInFlow && this.isBlock(node);
    if (isBlock ? !this.canKeepBlock(node, stays, added) : !this.canKeepFlow(node, stays)) {
      this.replace(node, after, place);
      return;
    }
    const inside = { depth: place.depth + 1, parent: node, isInFlow: !isBlock };
    for (const [index, child] of node.content.entries()) {
      const values = stays[index] && valuesOf(child, index);
      if (values) this.patch(child, ...values, inside);
      if (!stays[index]) this.discard(child);
    }
    if (isBlock) this.changeBlock(node, stays, added, place.depth);
    else this.changeFlow(node, stays, added);
  }

  /** A block cannot be empty, and its first line cannot go if it has the dash of the list around it. */
  private canKeepBlock(node: Collection, stays: boolean[], added: Addition[]): boolean {
    const sharesLine = this.text.slice(this.lineStart(node.start), node.start).includes("-");
    return stays[0] || (!sharesLine && (added.length > 0 || stays.includes(true)));
  }

  /** A pair in a list has no brackets of its own, and a child's offsets leave out its anchor and its tag. */
  private canKeepFlow(node: Collection, stays: boolean[]): boolean {
    const hasProperties = ({ keyStart }: SyntaxNode, index: number): boolean =>
      /[&!?]/.test(this.text.slice(node.content[index - 1]?.end ?? node.start, keyStart).replace(/#.*/g, ""));
    return (
      node.content.length > 0 &&
      node.content[0]?.keyStart !== node.start &&
      !node.content.some((child, index) => !stays[index] && hasProperties(child, index))
    );
  }

  private changeBlock(node: Collection, stays: boolean[], added: Addition[], depth: number): void {
    // A child goes with the comments above it. Those above the first are about the whole block.
    let lineEnd = Math.max(this.lineStart(node.start) - 1, 0);
    const column = this.columnOf(node);
    for (const [index, child] of node.content.entries()) {
      const previous = lineEnd;
      lineEnd = this.endOfChild(child, column);
      if (!stays[index]) this.splices.add(previous, lineEnd, "");
    }
    this.splices.add(lineEnd, lineEnd, this.lines(added, column, depth));
  }

  private changeFlow(node: Collection, stays: boolean[], added: Addition[]): void {
    this.splices.keepInFlow(node, stays, added.length > 0);
    if (added.length === 0) return;
    const written = added.map(
      ([key, value]) => `${key === undefined ? "" : `${yamlText(key)}: `}${inline(value, yamlText)}`,
    );
    const close = node.end - 1;
    const at = node.start + this.text.slice(node.start, close).trimEnd().length;
    const { keyStart } = node.content.at(-1) ?? node;
    const hasLines = this.text.slice(at, close).includes("\n");
    const gap = hasLines ? `\n${" ".repeat(this.columnAt(keyStart))}` : " ";
    const isFirst = !hasLines && !stays.includes(true);
    this.splices.add(at, at, (isFirst ? "" : gap) + written.join(`,${gap}`));
  }

  private replace(node: SyntaxNode, value: Json, { depth, parent, isInFlow }: Place): void {
    this.discard(node);
    const { text } = this;
    const gap = text.slice(node.keyEnd, node.start);
    const colon = gap.indexOf(":");
    // From after the colon, so that an anchor or a tag goes too.
    const start = parent?.kind !== "map" || gap.includes("#") ? node.start : node.keyEnd + colon + 1;
    const lead = parent?.kind === "map" && colon === -1 ? ":" : "";
    const block = depth === 1 && parent && !isInFlow && this.block(value, this.columnOf(parent));
    if (block) {
      const lineEnd = this.lineEnd(node.end);
      this.splices.add(start, node.end, text[node.end] === "#" ? " " : "");
      this.splices.add(lineEnd, lineEnd, block);
      return;
    }
    // After a comment the value has its own line, which must be indented further than its key.
    const space = gap.includes("#") ? (this.columnAt(start) > this.columnAt(node.keyStart) ? "" : "  ") : " ";
    const before = parent?.kind === "map" ? lead + (/^: +$/.test(gap) ? gap.slice(1) : space) : "";
    this.splices.add(start, node.end, before + inline(value, yamlText) + (text[node.end] === "#" ? " " : ""));
  }

  /** `tools` and `hide` get a line for each tool. Empty for a value that has no members. */
  private block(value: Json, column: number): string {
    if (isObject(value)) return this.lines(Object.entries(value) as Addition[], column + this.indent.map, 1);
    const items = Array.isArray(value) ? value.map((item): Addition => [undefined, item]) : [];
    return this.lines(items, column + this.indent.list, 1);
  }

  private lines(added: Addition[], column: number, depth: number): string {
    const indent = " ".repeat(column);
    const lineOf = ([key, value = null]: Addition): string => {
      const block = depth === 0 && this.block(value, column);
      const name = key ?? value;
      const comment = depth === 1 && typeof name === "string" && this.comments.get(name);
      const label = key === undefined ? "-" : `${yamlText(key)}:`;
      return `\n${indent}${label}${block || ` ${inline(value, yamlText)}`}${comment ? ` # ${comment}` : ""}`;
    };
    return added.map(lineOf).join("");
  }

  private discard(node: SyntaxNode): void {
    walk(node, (each) => each.anchor && this.stale.add(each));
  }

  private usesStale(node: SyntaxNode): boolean {
    if (this.stale.size === 0) return false;
    return node.kind === "alias"
      ? this.stale.has(node.content.target)
      : childrenOf(node).some((child) => this.usesStale(child));
  }

  private isBlock({ kind, start, content }: SyntaxNode): boolean {
    if (kind === "list") return this.text[start] === "-";
    return kind === "map" && this.text[start] !== "{" && content.length > 0;
  }

  /** The end of a child's last line, or of the comments that are indented under it. */
  private endOfChild({ end }: SyntaxNode, column: number): number {
    let lineEnd = this.lineEnd(end);
    for (;;) {
      const next = this.lineEnd(lineEnd + 1);
      if ((/^ *#/.exec(this.text.slice(lineEnd + 1, next))?.[0].length ?? 0) <= column + 1) return lineEnd;
      lineEnd = next;
    }
  }

  /** The column of a block's children. A first key may have an anchor or a tag before it. */
  private columnOf({ kind, start }: SyntaxNode): number {
    const before = this.text.slice(this.lineStart(start), start);
    return kind === "list" ? before.length : before.search(/[^ -]|$/);
  }

  private columnAt(offset: number): number {
    return offset - this.lineStart(offset);
  }

  private lineStart(offset: number): number {
    return offset === 0 ? 0 : this.text.lastIndexOf("\n", offset - 1) + 1;
  }

  private lineEnd(offset: number): number {
    const at = this.text.indexOf("\n", offset);
    return at === -1 ? this.text.length : at;
  }
}
