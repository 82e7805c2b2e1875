import { type Dialect, foldCase } from "./dialect.ts";
import { Unreadable } from "./refusal.ts";

export interface Token {
  /** A `word` is a keyword or a bare name. `invalid` is a sure syntax error: an open quote or a stray backslash. */
  kind: "word" | "quoted" | "string" | "number" | "parameter" | "operator" | "punctuation" | "invalid" | "end";
  /** What the grammar matches: a word in lower case, an operator or punctuation. Empty for the other kinds. */
  key: string;
  text: string;
  start: number;
}

/** The quotes inside which a backslash escapes the next character. This depends on the server's settings. */
export type Escapes = "" | "'" | "'\"";

const BLANKS = new Set(" \t\n\r\f");
const QUOTE_STARTS = new Set("'\"`[$bBeEuUxX");
/** No word starts with a byte order mark, which SQLite skips as a blank. */
const WORD = /[A-Za-z_\x80-\ufefe\uff00-\uffff][\w$\x80-\uffff]*/y;
const WORD_CHARACTER = /[\w$\x80-\uffff]/y;
const NUMBER = /0x[\da-f]+|0b[01]+|(?:\d+(?:\.\d*)?|\.\d+)(?:e[+-]?\d+)?/iy;
/** MySQL reads `2fa` as a name. With an e after the digits it could be a number, and is left out. */
const MYSQL_NAME_AFTER_DIGITS = /\d+[A-DF-Za-df-z_][\w$]*(?![\w$\x80-\uffff])/y;
const BINARY_STRING = /[bx]'[\da-f]*'(?!')/iy;
const DOLLAR_QUOTE = /\$(?:[A-Za-z_\x80-\uffff][\w\x80-\uffff]*)?\$/y;
const COMMENT_EDGE = /\/\*|\*\//g;

const SYNTAX: Record<Dialect, Record<"lineComment" | "parameter" | "operator" | "punctuation", RegExp>> = {
  postgres: {
    lineComment: /--[^\n\r]*/y,
    parameter: /\$\d+/y,
    // A question mark or percent sign after a comparison is a driver's placeholder.
    operator: /[<>=!]+(?=[?%])|(?:(?!--|\/\*)[-+*/<>=~!@#%^&|?])+/y,
    punctuation: /::|:=|[.:[\]]/y,
  },
  mysql: {
    // Two dashes start a comment only before a blank or a control character.
    lineComment: /(?:#|--(?![!-~\x80-\uffff]))[^\n]*/y,
    parameter: /\?|@@?[\w.$]+/y,
    operator: /<=>|->>?|<<|>>|<>|[<>!]=|&&|\|\||[-+*/<>=~!%^&|]/y,
    punctuation: /:=|[.:@]/y,
  },
  sqlite: {
    lineComment: /--[^\n]*/y,
    parameter: /\?\d*|[:@$]\w+/y,
    operator: /->>?|<<|>>|<>|[<>!=]=|\|\||[-+*/<>=~%&|]/y,
    punctuation: /\./y,
  },
};

const END: Token = { kind: "end", key: "", text: "", start: 0 };

/** Splits a text as the dialect's server does, one token at a time, and leaves out blanks and comments. */
export class Tokenizer {
  /** The last semicolon that has something after it. */
  private readonly lastSeparator: number;
  private at = 0;
  private last = END;
  private hasInvalidToken = false;
  private hasRefused = false;

  constructor(
    private readonly sql: string,
    private readonly dialect: Dialect,
    private readonly escapes: Escapes,
  ) {
    this.lastSeparator = sql.trimEnd().slice(0, -1).lastIndexOf(";");
  }

  /** Gives the start of each statement. Read one to its end before asking for the next. */
  *statements(): Generator<number> {
    for (;;) {
      for (this.skipBlanks(); this.sql[this.at] === ";"; this.skipBlanks()) this.at++;
      if (this.at >= this.sql.length) return;
      this.last = END;
      this.hasInvalidToken = false;
      yield this.at;
    }
  }

  /** The statement's next token. */
  next(): Token {
    this.skipBlanks();
    const start = this.at;
    if (start >= this.sql.length || this.sql[start] === ";") return END;
    const kind = this.scan();
    const text = this.sql.slice(start, this.at);
    const key = kind === "word" ? foldCase(text) : kind === "operator" || kind === "punctuation" ? text : "";
    this.hasInvalidToken ||= kind === "invalid";
    this.last = { kind, key, text, start };
    return this.last;
  }

  /** Reads to the statement's end, and says whether the server is sure to reject it. */
  isSyntaxError(): boolean {
    if (this.hasRefused) return false;
    while (this.next() !== END);
    return this.hasInvalidToken;
  }

  private scan(): Token["kind"] {
    const first = this.sql.charAt(this.at);
    if (first !== "," && first !== "(" && first !== ")")
      return (QUOTE_STARTS.has(first) && this.quotation()) || this.unquoted();
    this.at++;
    return "punctuation";
  }

  private skipBlanks(): void {
    for (;;) {
      const first = this.sql.charAt(this.at);
      if (BLANKS.has(first)) this.at++;
      else if (!((first === "-" || first === "/" || first === "#") && this.comment())) return;
    }
  }

  private sees(pattern: RegExp): boolean {
    pattern.lastIndex = this.at;
    return pattern.test(this.sql);
  }

  private take(pattern: RegExp): boolean {
    const isFound = this.sees(pattern);
    if (isFound) this.at = pattern.lastIndex;
    return isFound;
  }

  private refuse(what: string, start = this.at): never {
    this.hasRefused = true;
    throw new Unreadable(`has ${what} (at character ${start + 1})`);
  }

  private comment(): boolean {
    const { sql, at: start } = this;
    if (this.take(SYNTAX[this.dialect].lineComment)) {
      // MySQL and SQLite read on to the line feed, but a client on the way may take the carriage return for one.
      if (/\r[^\r]/.test(sql.slice(start, this.at))) this.refuse("a lone carriage return in a comment", start);
      return true;
    }
    if (!sql.startsWith("/*", start)) return false;
    this.at = this.dialect === "postgres" ? this.endOfNestedComment() : sql.indexOf("*/", start + 2) + 2;
    if (this.at < start + 2) this.refuse("a comment that is not closed", start);
    if (this.dialect !== "mysql") return true;
    const body = sql.slice(start + 2, this.at - 2);
    if (/^M?!/i.test(body)) this.refuse("a /*! comment, which MySQL runs as code", start);
    // MySQL parses hints, so a quote in one could move the comment's end.
    if (body.startsWith("+") && /[^\w\s(),.@]|set_var|resource_group/i.test(body.slice(1)))
      this.refuse("an optimizer hint with a setting or a quote in it", start);
    return true;
  }

  private endOfNestedComment(): number {
    let depth = 0;
    COMMENT_EDGE.lastIndex = this.at;
    for (let edge = COMMENT_EDGE.exec(this.sql); edge; edge = COMMENT_EDGE.exec(this.sql)) {
      depth += edge[0] === "/*" ? 1 : -1;
      if (depth === 0) return COMMENT_EDGE.lastIndex;
    }
    return -1;
  }

  private quotation(): Token["kind"] | undefined {
    const { sql, dialect } = this;
    const first = sql.charAt(this.at);
    if (first === "'") {
      // In PostgreSQL this would continue the string before it, under that string's rules for backslashes.
      if (dialect === "postgres" && this.last.kind === "string" && !this.last.text.startsWith("'"))
        this.refuse("a string that continues a prefixed string");
      return this.closeQuote("string", this.escapes.includes(first));
    }
    if (first === '"') return this.closeQuote("quoted", this.escapes.includes(first));
    if (first === "`" && dialect !== "postgres") return this.closeQuote("quoted", false);
    if (first === "[" && dialect === "sqlite") return this.closeAt("quoted", "]");
    if (this.take(BINARY_STRING)) return "string";
    if (this.sees(/[bx]'/iy)) this.refuse("a binary string with other characters than digits");
    if (dialect !== "postgres") return undefined;
    if (this.sees(/u&"/iy)) this.refuse('a U&"…" name, which must be written without escapes');
    if (this.take(/u&(?=')/iy)) return this.closeQuote("string", false);
    if (this.take(/e(?=')/iy)) return this.closeQuote("string", true);
    const start = this.at;
    return this.take(DOLLAR_QUOTE) ? this.closeAt("string", sql.slice(start, this.at)) : undefined;
  }

  /** Moves past the quote that closes the one here. A doubled quote stands for itself. */
  private closeQuote(kind: Token["kind"], hasEscapes: boolean): Token["kind"] {
    const { sql } = this;
    const quote = sql[this.at++];
    while (this.at < sql.length) {
      const character = sql[this.at++];
      if (character === quote && sql[this.at] !== quote) return kind;
      if (character === quote || (hasEscapes && character === "\\")) this.at++;
    }
    return "invalid";
  }

  private closeAt(kind: Token["kind"], closer: string): Token["kind"] {
    const end = this.sql.indexOf(closer, this.at);
    this.at = end < 0 ? this.sql.length : end + closer.length;
    return end < 0 ? "invalid" : kind;
  }

  private unquoted(): Token["kind"] {
    const { parameter, operator, punctuation } = SYNTAX[this.dialect];
    const start = this.at;
    if (this.take(WORD)) return "word";
    if (this.take(NUMBER)) {
      if (!this.sees(WORD_CHARACTER)) return "number";
      this.at = start;
      if (this.dialect === "mysql" && this.take(MYSQL_NAME_AFTER_DIGITS)) return "word";
      // Servers and their versions differ on where such a number ends.
      this.refuse("a number with no blank between it and the next word");
    }
    if (this.take(parameter)) {
      // SQLite reads `$a(…)` as one name, whatever quotes are in it.
      if (this.sees(WORD_CHARACTER) || this.sql[this.at] === "(") this.refuse("a parameter that runs on", start);
      return "parameter";
    }
    if (this.take(punctuation)) return "punctuation";
    if (this.take(operator)) return "operator";
    // MySQL reads \N as NULL.
    if (this.take(/\\(?!N)/y)) {
      // This statement is a syntax error, so the rest is read only if another statement may follow.
      if (this.at > this.lastSeparator) this.at = this.sql.length;
      return "invalid";
    }
    const code = this.sql.charCodeAt(start).toString(16).toUpperCase().padStart(4, "0");
    return this.refuse(`the character ${this.sees(/[!-~]/y) ? this.sql[start] : `U+${code}`} outside a string`);
  }
}
