import { clip, quote, wordSet } from "../../text/strings.ts";
import { DIALECTS, type Dialect, foldCase } from "./dialect.ts";
import { NotReadOnly, Unreadable } from "./refusal.ts";
import type { Token, Tokenizer } from "./tokens.ts";

const MAX_DEPTH = 200;

/** Never a name, unless quoted or after a dot or AS. */
export const RESERVED =
  wordSet(`and as else except for from group having in intersect into join limit on or order select
  then union using when where`);

/** Steps through the tokens of one statement. */
export class Cursor {
  private token: Token;
  /** The few tokens after it that the grammar has looked at. */
  private readonly ahead: Token[] = [];
  private depth = 0;

  constructor(
    private readonly tokens: Tokenizer,
    protected readonly dialect: Dialect,
  ) {
    this.token = tokens.next();
  }

  protected peek(distance = 0): Token {
    if (distance === 0) return this.token;
    while (this.ahead.length < distance) this.ahead.push(this.tokens.next());
    return this.ahead[distance - 1] as Token;
  }

  private advance(): void {
    this.token = this.ahead.shift() ?? this.tokens.next();
  }

  /** Whether these keys come next, in this order. */
  protected sees(first: string, ...rest: string[]): boolean {
    if (this.token.key !== first) return false;
    for (let index = 0; index < rest.length; index++) if (this.peek(index + 1).key !== rest[index]) return false;
    return true;
  }

  protected take(first: string, ...rest: string[]): boolean {
    if (this.token.key !== first || !this.sees(first, ...rest)) return false;
    for (let count = 0; count <= rest.length; count++) this.advance();
    return true;
  }

  protected takeOneOf(keys: ReadonlySet<string>): boolean {
    const isFound = keys.has(this.peek().key);
    if (isFound) this.advance();
    return isFound;
  }

  protected takeKind(kind: Token["kind"]): boolean {
    const isFound = this.peek().kind === kind;
    if (isFound) this.advance();
    return isFound;
  }

  protected expect(key: string): void {
    if (!this.take(key)) this.fail();
  }

  /** One or more, with commas between them. */
  protected list(item: () => void): void {
    do item();
    while (this.take(","));
  }

  protected inParentheses(content: () => void): void {
    this.expect("(");
    this.nested(content);
    this.expect(")");
  }

  /** Every recursion of the grammar goes through here, which bounds the stack. */
  protected nested(content: () => void): void {
    if (++this.depth > MAX_DEPTH) throw new Unreadable(`is nested deeper than the limit of ${MAX_DEPTH} levels`);
    content();
    this.depth--;
  }

  protected seesName(ahead = 0): boolean {
    const { kind, key } = this.peek(ahead);
    return kind === "quoted" || (kind === "word" && !RESERVED.has(key));
  }

  /** A name as the server compares it. Only PostgreSQL keeps the case of a quoted one, and takes no string for one. */
  protected name(): string {
    const { kind, key, text } = this.peek();
    const isQuoted = kind === "quoted" || (kind === "string" && this.dialect !== "postgres");
    if (kind !== "word" && !isQuoted) this.fail();
    this.advance();
    if (!isQuoted) return key;
    return this.dialect === "postgres" ? text.slice(1, -1) : foldCase(text.slice(1, -1));
  }

  /** The parts of a name such as `schema.table.column`. It stops before `.*`. */
  protected qualifiedName(): string[] {
    if (RESERVED.has(this.peek().key)) this.fail();
    const parts = [this.name()];
    while (!this.sees(".", "*") && this.take(".")) parts.push(this.name());
    return parts;
  }

  /** Refuses the next token. The grammar has no rule for a clause that writes or locks, so those end here too. */
  protected fail(): never {
    const { kind, text, start } = this.peek();
    if (this.sees("into")) throw new NotReadOnly("has INTO, which writes the result to a table, file or variable");
    if (this.sees(":=")) throw new NotReadOnly("sets a variable with :=");
    if (this.sees("lock", "in") || (this.sees("for") && /^(update|share|no|key)$/.test(this.peek(1).key)))
      throw new NotReadOnly("has a clause that locks rows, such as FOR UPDATE");
    const problem = `cannot be read as a ${DIALECTS[this.dialect]} query`;
    if (kind === "end") throw new Unreadable(`${problem}: a statement ends too early`);
    const invalid = text.startsWith("\\") ? "a backslash outside a string" : "a quote that is not closed";
    const found = kind === "invalid" ? invalid : quote(clip(text, 30));
    throw new Unreadable(`${problem}: it has ${found} at character ${start + 1}`);
  }
}
