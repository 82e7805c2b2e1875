import { quote } from "../text/strings.ts";
import { isObject, type Json, type JsonObject, numberFromText, RawJson, setOwn } from "./value.ts";

const MAX_DEPTH = 128;
/** Text that is only forwarded has no depth limit of its own. This one protects the call stack. */
const MAX_PASS_THROUGH_DEPTH = 1000;
/** Bounds what one `open` allocates: 4 MiB of `[[0],[0],…]` would otherwise fill the isolate. */
const CONTAINERS_PER_OPEN = 50_000;

export class JsonError extends Error {
  constructor(
    readonly fault: "syntax" | "duplicate_key" | "too_deep" | "too_large",
    message: string,
  ) {
    super(message);
  }
}

export interface ParseOptions {
  /** Objects and arrays nested deeper than this many levels stay `RawJson`. */
  levels?: number;
  /** Once this many objects and arrays have been built, the rest stay `RawJson`. */
  containers?: number;
  /** A text with more values than this is refused. */
  values?: number;
  /** Set for text that is only forwarded, whose raw parts may then repeat keys and nest deeply. */
  passThrough?: boolean;
}

/** Parses RFC 8259 JSON. Unlike `JSON.parse` it keeps every digit and refuses repeated keys. */
export function parseJson(text: string, options: ParseOptions = {}): Json {
  const { levels = Infinity, containers = Infinity, values = Infinity, passThrough = false } = options;
  return new Parser(text, levels, containers, values, passThrough).document();
}

/** Builds a value that was left raw. Its members may be raw in turn. */
export function open(value: Json | undefined): Exclude<Json, RawJson> | undefined {
  if (!(value instanceof RawJson)) return value;
  value.opened ??= build(value);
  return value.opened;
}

/** Works like `open`, but does not cache the result, so its memory can be freed after one use. */
export function build(raw: RawJson): Json[] | JsonObject {
  return parseJson(raw.text, { containers: CONTAINERS_PER_OPEN, passThrough: true }) as Json[] | JsonObject;
}

export function asObject(value: Json | undefined): JsonObject | undefined {
  const opened = open(value);
  return isObject(opened) ? opened : undefined;
}

export function asArray(value: Json | undefined): Json[] | undefined {
  const opened = open(value);
  return Array.isArray(opened) ? opened : undefined;
}

export function asString(value: Json | undefined): string | undefined {
  return typeof value === "string" ? value : undefined;
}

// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these inside a string
const PLAIN_CHARACTERS = /[^"\\\x00-\x1f]*/y;
const ESCAPE = /\\(?:["\\/bfnrt]|u[0-9a-fA-F]{4})/y;
const NUMBER = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?/y;

class Parser {
  private at = 0;
  private values = 0;

  constructor(
    private readonly text: string,
    private readonly levels: number,
    private containersLeft: number,
    private readonly maxValues: number,
    private readonly passThrough: boolean,
  ) {}

  document(): Json {
    const value = this.value(1, true);
    if (this.peek() !== undefined) throw this.unexpected();
    return value;
  }

  /** If `keep` is false, the syntax is only checked and the returned value must be ignored. */
  private value(depth: number, keep: boolean): Json {
    if (++this.values > this.maxValues) throw new JsonError("too_large", `JSON has more than ${this.maxValues} values`);
    switch (this.peek()) {
      case "{":
      case "[":
        return this.container(depth, keep);
      case '"':
        return this.string(keep);
      case "t":
        return this.literal("true", true);
      case "f":
        return this.literal("false", false);
      case "n":
        return this.literal("null", null);
      default:
        return this.number(keep);
    }
  }

  private container(depth: number, keep: boolean): Json {
    const limit = this.passThrough ? MAX_PASS_THROUGH_DEPTH : MAX_DEPTH;
    if (depth > limit) throw new JsonError("too_deep", `JSON is nested deeper than the limit of ${limit} levels`);
    const start = this.at++;
    const builds = keep && depth <= this.levels && this.containersLeft-- > 0;
    const built = this.text[start] === "{" ? this.object(depth, builds) : this.array(depth, builds);
    return keep && !builds ? new RawJson(this.text.slice(start, this.at)) : built;
  }

  private object(depth: number, keep: boolean): JsonObject {
    const object: JsonObject = {};
    if (this.skip("}")) return object;
    const tracksKeys = keep || !this.passThrough;
    do {
      if (this.peek() !== '"') throw this.unexpected();
      const key = this.string(tracksKeys);
      if (Object.hasOwn(object, key)) throw new JsonError("duplicate_key", `JSON repeats the key ${quote(key)}`);
      this.expect(":");
      const value = this.value(depth + 1, keep);
      if (tracksKeys) setOwn(object, key, keep ? value : null);
    } while (this.skip(","));
    this.expect("}");
    return object;
  }

  private array(depth: number, keep: boolean): Json[] {
    const array: Json[] = [];
    if (this.skip("]")) return array;
    do {
      const value = this.value(depth + 1, keep);
      if (keep) array.push(value);
    } while (this.skip(","));
    this.expect("]");
    return array;
  }

  private string(keep: boolean): string {
    const start = this.at++;
    let escaped = false;
    this.advance(PLAIN_CHARACTERS);
    while (this.text[this.at] !== '"') {
      this.advance(ESCAPE);
      this.advance(PLAIN_CHARACTERS);
      escaped = true;
    }
    this.at++;
    if (!keep) return "";
    return escaped ? JSON.parse(this.text.slice(start, this.at)) : this.text.slice(start + 1, this.at - 1);
  }

  private number(keep: boolean): Json {
    const start = this.at;
    this.advance(NUMBER);
    return keep ? numberFromText(this.text.slice(start, this.at)) : null;
  }

  private literal(word: string, value: Json): Json {
    if (!this.text.startsWith(word, this.at)) throw this.unexpected();
    this.at += word.length;
    return value;
  }

  private advance(pattern: RegExp): void {
    pattern.lastIndex = this.at;
    if (!pattern.test(this.text)) throw this.unexpected();
    this.at = pattern.lastIndex;
  }

  /** Skips white space and returns the next character without consuming it. */
  private peek(): string | undefined {
    let next = this.text[this.at];
    while (next === " " || next === "\n" || next === "\r" || next === "\t") next = this.text[++this.at];
    return next;
  }

  private skip(character: string): boolean {
    if (this.peek() !== character) return false;
    this.at++;
    return true;
  }

  private expect(character: string): void {
    if (!this.skip(character)) throw this.unexpected();
  }

  private unexpected(): JsonError {
    const found = this.text[this.at];
    const message = found === undefined ? "JSON ends too early" : `JSON has an unexpected ${quote(found)}`;
    return new JsonError("syntax", `${message} at position ${this.at}`);
  }
}
