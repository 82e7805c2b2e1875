// Builds a file's value from its syntax tree.

import { canonical } from "../../json/stringify.ts";
import { isObject, type Json, type JsonObject, numberFromText, own, pointer } from "../../json/value.ts";
import { plural, quote } from "../../text/strings.ts";
import type { FileLimits } from "./limits.ts";
import type { Source } from "./source-map.ts";
import { type Collection, GLOB_HINT, MAX_NESTING, MERGE_KEY, type SyntaxNode, Unreadable } from "./syntax.ts";

/** Each path repeats the keys above it, so a longer key is refused. */
const MAX_KEY_LENGTH = 1024;
const MAX_AMBIGUITIES = 200;
const LONGEST_KEYWORD = 16;
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
const MERGE_HINT = "To say so, write one: <<: [*first, *second].";

export type ValueLimits = Pick<FileLimits, "values" | "characters">;

/** Throws `Unreadable`. Any other fault is reported to the source. */
export function convert(source: Source, limits: ValueLimits): Json {
  return source.tree ? new Converter(source, limits).convert(source.tree, 0) : null;
}

class Converter {
  private readonly path: (string | number)[] = [];
  private values = 0;
  private characters = 0;

  constructor(
    private readonly source: Source,
    private readonly limits: ValueLimits,
  ) {}

  convert(node: SyntaxNode, depth: number): Json {
    if (node.kind !== "alias") this.values++;
    if (typeof node.content === "string") this.characters += node.content.length;
    // Keys as short as the language's keywords do not count towards the limit.
    if (node.key.length > LONGEST_KEYWORD) this.characters += node.key.length;
    // What is written out is within these limits, so only aliases can pass them.
    const { values, characters } = this.limits;
    if (this.values > values || this.characters > characters || depth > 2 * MAX_NESTING) {
      const limits = `${plural(values, "value")} or ${plural(characters, "character")}`;
      throw new Unreadable(`The file's aliases expand without end, or to more than the limit of ${limits}.`);
    }
    switch (node.kind) {
      case "scalar":
        return node.content;
      case "number":
        return this.number(node.content);
      case "list":
        return node.content.map((item, index) => this.at(index, item, depth));
      case "map":
        return this.map(node, depth);
      case "alias":
        return this.alias(node.content.name, node.content.target, depth);
    }
  }

  private at(step: string | number, node: SyntaxNode, depth: number): Json {
    this.path.push(step);
    const value = this.convert(node, depth + 1);
    this.path.pop();
    return value;
  }

  private alias(name: string, target: SyntaxNode | undefined, depth: number): Json {
    if (!target) {
      this.report(`YAML reads ${quote(`*${name}`)} as an alias. ${GLOB_HINT}`);
      return `*${name}`;
    }
    return this.convert(target, depth + 1);
  }

  private map({ content: members }: Collection, depth: number): JsonObject {
    const object: JsonObject = {};
    const merges: SyntaxNode[] = [];
    for (const member of members) {
      const { key } = member;
      if (key === MERGE_KEY && this.source.format === "yaml") merges.push(member);
      // zod skips `__proto__`, and a skipped rule would loosen the policy.
      else if (key.length > MAX_KEY_LENGTH || key === "__proto__" || Object.hasOwn(object, key)) this.refuseKey(member);
      else object[key] = this.at(key, member, depth);
    }
    if (merges.length > 0) this.merge(object, merges, depth);
    return object;
  }

  private refuseKey({ key, keyStart }: SyntaxNode): void {
    const { source } = this;
    // It is not converted, and still counts, or aliases could repeat it without bound.
    this.values++;
    if (source.isFull) return;
    const [line, at] = [source.lineAt(keyStart), pointer([...this.path, key])];
    if (key.length > MAX_KEY_LENGTH)
      source.reportAtLine(`A key is longer than the limit of ${MAX_KEY_LENGTH} characters.`, line, pointer(this.path));
    else if (key === "__proto__")
      source.report(at, "__proto__ cannot be a key. Match a tool of that name with a glob.");
    else {
      const message = `The key ${quote(key)} is repeated; it first stands on line ${source.lineOf(at)}. Merge the two.`;
      source.reportAtLine(message, line, at);
    }
  }

  private merge(object: JsonObject, merges: SyntaxNode[], depth: number): void {
    const { ambiguities } = this.source;
    const written = new Set(Object.keys(object));
    for (const merge of merges) {
      for (const [key, value = null] of this.merged(merge, depth)) {
        const earlier = own(object, key);
        if (earlier === undefined) object[key] = value;
        // YAML readers disagree on which of two `<<` wins.
        else if (ambiguities.length < MAX_AMBIGUITIES && !written.has(key) && canonical(earlier) !== canonical(value))
          ambiguities.push([
            pointer(this.path),
            `Two << give ${quote(key)} different values, and the first counts. ${MERGE_HINT}`,
          ]);
      }
    }
  }

  /** Returns the members that one `<<` merges in. In a list of maps, the first map that has a key wins. */
  private merged(node: SyntaxNode, depth: number): Map<string, Json | undefined> {
    const members = new Map<string, Json | undefined>();
    for (const map of [this.convert(node, depth + 1)].flat()) {
      if (!isObject(map)) this.report("<< must be followed by a map, or a list of maps.");
      else for (const key of Object.keys(map)) if (!members.has(key)) members.set(key, map[key]);
    }
    return members;
  }

  private number(text: string): Json {
    const plain = text
      .replace(/^\+/, "")
      .replace(/^(-?)\./, "$10.")
      .replace(/\.$/, "");
    if (JSON_NUMBER.test(plain)) return numberFromText(plain);
    // 010 is eight to some YAML readers and ten to others.
    this.report(`${text} is ambiguous. Write a plain number, or put it in quotes if it is text.`);
    return 1;
  }

  private report(message: string): void {
    if (!this.source.isFull) this.source.report(pointer(this.path), message);
  }
}
