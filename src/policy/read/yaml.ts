// The YAML library builds all of a document's tokens and then all of its nodes, which together take over 50 times the
// text. So its parser is stopped now and then, and the items that it has finished are composed and dropped.

import { Composer, type CST, isAlias, isMap, isNode, isPair, isScalar, isSeq, Lexer, type Pair, Parser } from "yaml";
import { visible } from "../../text/strings.ts";
import {
  type Collection,
  GLOB_HINT,
  MAX_NESTING,
  type SyntaxNode,
  syntaxNode,
  tooDeep,
  tooManyValues,
  Unreadable,
  walk,
} from "./syntax.ts";

const LEXEMES_PER_BATCH = 4000;
/** The parser still moves comments between the last items of a collection. */
const UNFINISHED_ITEMS = 3;
/** Each batch reads the directives again. */
const MAX_DIRECTIVES = 100;
const OPTIONS = { schema: "core", stringKeys: true, uniqueKeys: false, keepSourceTokens: true };

type CollectionToken = CST.BlockMap | CST.BlockSequence | CST.FlowCollection;

/** Undefined if the text holds no value. Throws `Unreadable`. */
export function parseYaml(text: string, maxValues: number, batch = LEXEMES_PER_BATCH): SyntaxNode | undefined {
  const root = new YamlReader(text, maxValues).read(batch);
  const anchors = new Map<string, SyntaxNode>();
  if (root) {
    walk(root, (node) => {
      if (node.kind === "alias") node.content.target = anchors.get(node.content.name);
      else if (node.anchor) anchors.set(node.anchor, node);
    });
  }
  return root;
}

class YamlReader {
  private readonly parser = new Parser();
  /** Where each collection began, and the items that were taken out of it. */
  private readonly taken = new WeakMap<CST.Token, { start: number; items: SyntaxNode[] }>();
  private readonly composer = this.newComposer();
  private directives: CST.Token[] = [];
  private root: SyntaxNode | undefined;
  private values = 0;
  private fault: Unreadable | undefined;

  constructor(
    private readonly text: string,
    private readonly maxValues: number,
  ) {}

  read(batch: number): SyntaxNode | undefined {
    const { parser } = this;
    let count = 0;
    for (const lexeme of new Lexer().lex(this.text)) {
      for (const token of parser.next(lexeme)) this.accept(token);
      if (parser.stack.length > MAX_NESTING) throw tooDeep();
      if (++count % batch === 0) for (const token of parser.stack) if ("items" in token) this.takeFinished(token);
    }
    for (const token of parser.end()) this.accept(token);
    for (const { contents, range } of this.composer.end()) this.addDocument(contents, range[0]);
    return this.root;
  }

  private accept(token: CST.Token): void {
    if (token.type === "error")
      this.fail(token.offset, token.source ? `${token.message}: ${JSON.stringify(token.source)}` : token.message);
    if (token.type === "comment" || token.type === "newline") return;
    if (token.type === "directive" && this.directives.push(token) > MAX_DIRECTIVES)
      this.fail(token.offset, `There are more than ${MAX_DIRECTIVES} directives`);
    for (const { contents, range } of this.composer.next(token)) this.addDocument(contents, range[0]);
    if (token.type === "document") this.directives = [];
  }

  private addDocument(contents: unknown, offset: number): void {
    if (!contents || (isScalar(contents) && contents.value === null)) return;
    if (this.root) throw new Unreadable("The file holds more than one YAML document.", offset);
    this.root = this.nodeOf(contents, offset);
  }

  private takeFinished(token: CollectionToken): void {
    const count = token.items.length - UNFINISHED_ITEMS;
    if (count <= 0) return;
    const taken = this.taken.get(token) ?? { start: token.offset, items: [] };
    const part = { ...token, items: token.items.splice(0, count) } as CollectionToken;
    if (part.type === "flow-collection") part.end = [closerOf(part)];
    const contents = this.compose(part);
    for (const item of this.itemsOf(contents, this.taken.has(token))) taken.items.push(item);
    this.taken.set(token, taken);

    // The next item starts with a comma, so something must stand before it.
    if (token.type === "flow-collection") token.items.unshift(placeholderIn(token));
    // The length of a key is counted from the end of the item before it.
    else token.offset = contents.range[1];
  }

  /** Composes a part of a collection as a document of its own. */
  private compose(part: CollectionToken): { items: unknown[]; flow?: boolean; range: [number, number, number] } {
    const { offset } = part;
    const start: CST.SourceToken[] = [
      { type: "doc-start", offset, indent: 0, source: "" },
      { type: "newline", offset, indent: 0, source: "" },
    ];
    // The parser puts a collection into its final form as it leaves it.
    const closer = new Parser();
    closer.stack.push({ type: "document", offset, start }, part);
    const [document] = this.newComposer().compose([...this.directives, ...closer.end()]);
    return document?.contents as ReturnType<YamlReader["compose"]>;
  }

  private nodeOf(node: unknown, fallback: number): SyntaxNode {
    if (++this.values > this.maxValues) throw tooManyValues(this.maxValues);
    const [start = fallback, end = fallback] = (isNode(node) && node.range) || [];
    if (isAlias(node)) return syntaxNode("alias", { name: node.source }, start, end);
    if (isMap(node) || isSeq(node)) {
      const taken = node.srcToken && this.taken.get(node.srcToken);
      const items = (taken?.items ?? []).concat(this.itemsOf(node, taken !== undefined));
      const last = node.flow ? end : (items.at(-1)?.end ?? end);
      const kind: Collection["kind"] = isMap(node) ? "map" : "list";
      return syntaxNode(kind, items, taken?.start ?? start, last, node.anchor);
    }
    if (!isScalar(node)) return syntaxNode("scalar", null, start, end);
    const { value, source = "", anchor } = node;
    if (typeof value === "number") return syntaxNode("number", source, start, end, anchor);
    const content = typeof value === "string" || typeof value === "boolean" ? value : null;
    // A block of text includes its last line break, which no other value does.
    return syntaxNode("scalar", content, start, end > start && this.text[end - 1] === "\n" ? end - 1 : end, anchor);
  }

  private itemsOf({ items, flow }: { items: unknown[]; flow?: boolean }, isContinued: boolean): SyntaxNode[] {
    return (flow && isContinued ? items.slice(1) : items).map((item) =>
      isPair(item) ? this.memberOf(item) : this.nodeOf(item, 0),
    );
  }

  private memberOf({ key, value }: Pair): SyntaxNode {
    const [keyStart = 0, keyEnd = 0] = (isNode(key) && key.range) || [];
    const member = this.nodeOf(value, keyEnd);
    member.key = isScalar(key) ? String(key.value) : "";
    member.keyStart = keyStart;
    member.keyEnd = keyEnd;
    return member;
  }

  /** The library would collect every fault with a stack trace, and a file can have a million. */
  private newComposer(): Composer {
    const onError = (at: number | number[] | { offset: number }, _: string, message: string): never =>
      this.fail(typeof at === "number" ? at : Array.isArray(at) ? (at[0] ?? 0) : at.offset, message);
    return Object.assign(new Composer(OPTIONS) as object, { onError }) as unknown as Composer;
  }

  /** The composer catches this and reports it again at each level, so the first one is kept. */
  private fail(offset: number, message: string): never {
    const line = this.text.slice(this.text.slice(0, offset).lastIndexOf("\n") + 1).split("\n", 1)[0] ?? "";
    const hint = /(?:^|[\s[,])\*/.test(line) ? ` ${GLOB_HINT}` : "";
    this.fault ??= new Unreadable(`Not valid YAML: ${visible(message)}.${hint}`, offset);
    throw this.fault;
  }
}

function closerOf({ start }: CST.FlowCollection): CST.SourceToken {
  return start.source === "{"
    ? { ...start, type: "flow-map-end", source: "}" }
    : { ...start, type: "flow-seq-end", source: "]" };
}

function placeholderIn({ offset, indent }: CST.FlowCollection): CST.CollectionItem {
  return { start: [], key: { type: "scalar", offset, indent, source: "_" }, sep: [] };
}
