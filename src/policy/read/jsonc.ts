import { printParseErrorCode, visit } from "jsonc-parser";
import { quote } from "../../text/strings.ts";
import {
  type Collection,
  MAX_NESTING,
  type SyntaxNode,
  syntaxNode,
  tooDeep,
  tooManyValues,
  Unreadable,
} from "./syntax.ts";

/** Parses JSON with comments and trailing commas. Undefined if the text holds no value. Throws `Unreadable`. */
export function parseJsonc(text: string, maxValues: number): SyntaxNode | undefined {
  const open: Collection[] = [];
  let root: SyntaxNode | undefined;
  let member: Pick<SyntaxNode, "key" | "keyStart" | "keyEnd"> | undefined;
  let values = 0;

  const add = (node: SyntaxNode): void => {
    if (++values > maxValues) throw tooManyValues(maxValues);
    root ??= node;
    open.at(-1)?.content.push(Object.assign(node, member));
    member = undefined;
  };
  const begin = (kind: Collection["kind"], offset: number): void => {
    const collection: Collection = syntaxNode(kind, [], offset, offset);
    add(collection);
    if (open.push(collection) > MAX_NESTING) throw tooDeep();
  };
  const end = (offset: number): void => {
    const collection = open.pop() as Collection;
    // A copy drops the spare room that an array keeps for growing.
    Object.assign(collection, { content: collection.content.slice(), end: offset + 1 });
  };

  visit(
    text,
    {
      onObjectBegin: (offset) => begin("map", offset),
      onArrayBegin: (offset) => begin("list", offset),
      onObjectEnd: end,
      onArrayEnd: end,
      onObjectProperty(key, offset, length) {
        member = { key, keyStart: offset, keyEnd: offset + length };
      },
      onLiteralValue: (value, offset, length) =>
        add(
          typeof value === "number"
            ? syntaxNode("number", text.slice(offset, offset + length), offset, offset + length)
            : syntaxNode("scalar", value, offset, offset + length),
        ),
      onError(code, offset, length) {
        const cause = printParseErrorCode(code)
          .replace(/\B[A-Z]/g, " $&")
          .toLowerCase();
        const found = text.slice(offset, offset + Math.min(length, 40));
        throw new Unreadable(`Not valid JSON: ${cause} at ${found ? quote(found) : "the end"}.`, offset);
      },
    },
    { allowTrailingComma: true, allowEmptyContent: true },
  );
  return root;
}
