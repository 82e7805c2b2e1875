import { isObject, type Json, type JsonObject, own } from "../../json/value.ts";
import type { Collection, SyntaxNode } from "../read/syntax.ts";
import { isSame, listDifference } from "./difference.ts";
import { inline } from "./inline.ts";
import { Splices } from "./splices.ts";

// jsonc-parser's `modify` parses the whole text again for each change, which is too slow for thousands of tools.

const SPACE_OR_COMMENT = /\s+|\/\/[^\n]*|\/\*[\s\S]*?\*\//y;

/** Rewrites only the parts of a JSON text whose value differs. Comments, spacing and digits stay. */
export function patchJson(text: string, tree: SyntaxNode, before: JsonObject, after: JsonObject): string {
  const patcher = new JsonPatcher(text);
  patcher.patch(tree, before, after, 0);
  return patcher.splices.apply();
}

class JsonPatcher {
  readonly splices: Splices;
  /** Undefined where the document is written on one line. */
  private readonly indent: string | undefined;

  constructor(private readonly text: string) {
    this.splices = new Splices(text, SPACE_OR_COMMENT);
    this.indent = /\n([ \t]+)"/.exec(text)?.[1];
  }

  patch(node: SyntaxNode, before: Json | undefined, after: Json, depth: number): void {
    if (isSame(before, after)) return;
    if (node.kind === "map" && isObject(before) && isObject(after)) {
      const stays = node.content.map((child) => {
        const member = own(after, child.key);
        if (member !== undefined) this.patch(child, own(before, child.key), member, depth + 1);
        return member !== undefined;
      });
      const added = Object.keys(after).filter((key) => !Object.hasOwn(before, key));
      const members = added.map((key) => `${JSON.stringify(key)}: ${this.write(after[key] ?? null, depth + 1)}`);
      this.replaceChildren(node, stays, members, depth);
    } else if (node.kind === "list" && Array.isArray(before) && Array.isArray(after)) {
      const { stays, added } = listDifference(before, after);
      const items = added.map((item) => this.write(item, depth + 1));
      this.replaceChildren(node, stays, items, depth);
    } else this.splices.add(node.start, node.end, this.write(after, depth));
  }

  /** `tools` and `hide` get a line for each tool. */
  private write(value: Json, depth: number): string {
    const { indent } = this;
    if (depth !== 1 || indent === undefined || !(isObject(value) || Array.isArray(value)))
      return inline(value, JSON.stringify);
    const lines = Object.entries(value).map(([key, member = null]) => {
      const label = isObject(value) ? `${JSON.stringify(key)}: ` : "";
      return `\n${indent}${indent}${label}${inline(member, JSON.stringify)}`;
    });
    return isObject(value) ? `{${lines.join(",")}\n${indent}}` : `[${lines.join(",")}\n${indent}]`;
  }

  private replaceChildren(node: Collection, stays: boolean[], added: string[], depth: number): void {
    this.splices.keepInFlow(node, stays, added.length > 0);
    if (added.length === 0) return;

    const close = node.end - 1;
    const at = node.start + this.text.slice(node.start, close).trimEnd().length;
    const hasLines = this.text.slice(at, close).includes("\n");
    const opensLines = node.content.length === 0 && depth <= 1 && this.indent !== undefined;
    const gap = hasLines || opensLines ? `\n${(this.indent ?? "").repeat(depth + 1)}` : " ";
    const beforeClose = opensLines && !hasLines ? `\n${this.indent?.repeat(depth)}` : "";
    this.splices.add(at, at, gap + added.join(`,${gap}`) + beforeClose);
  }
}
