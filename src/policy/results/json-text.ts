// Finds JSON in a text and moves through it without building it. Nothing here recurses.
import { parseJson } from "../../json/parse.ts";
import { closingQuote } from "../../json/strings.ts";
import { type Json, RawJson } from "../../json/value.ts";

const MAX_DEPTH = 1000;

/** An object or array with a string in it, or, at the start of a line, an array of numbers or a string with an escape. */
const OPENING = /(?:\[\s*){0,8}[{[]\s*"|^(?:\[\s*){1,8}[-\d]|^"(?=[^"\\\n]*\\)/gm;
// biome-ignore lint/suspicious/noControlCharactersInRegex: JSON forbids exactly these inside a string
const PART_OF_STRING = /(?:[^"\\\x00-\x1f]+|\\["\\/bfnrt]|\\u[\da-fA-F]{4}){0,1000}/y;
const SCALAR = /-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?|true|false|null/y;
const END_OF_LINE = /$/my;

function after(pattern: RegExp, text: string, at: number): number {
  pattern.lastIndex = at;
  return pattern.test(text) ? pattern.lastIndex : at;
}

export function afterBlanks(text: string, from: number): number {
  let at = from;
  while (text[at] === " " || text[at] === "\n" || text[at] === "\r" || text[at] === "\t") at++;
  return at;
}

/** Returns `start` if no valid string, number or literal begins there. */
function afterScalar(text: string, start: number): number {
  if (text[start] !== '"') return after(SCALAR, text, start);
  for (let at = start + 1, before = start; at > before; at = after(PART_OF_STRING, text, at)) {
    if (text[at] === '"') return at + 1;
    before = at;
  }
  return start;
}

/** Reads one value as far as it is valid JSON. */
function check(text: string, start: number): { end: number; isValid: boolean } {
  const closers: string[] = [];
  let expected: "value" | "key" | ":" | "," = "value";
  let mayClose = false;
  let at = start;
  do {
    at = afterBlanks(text, at);
    const mark = text[at];
    let end = at + 1;
    if (mayClose && mark === closers.at(-1)) {
      closers.pop();
      expected = ",";
    } else if (expected === ":" || expected === ",") {
      if (mark !== expected) return { end: at, isValid: false };
      expected = mark === "," && closers.at(-1) === "}" ? "key" : "value";
    } else if (expected === "value" && (mark === "{" || mark === "[") && closers.length < MAX_DEPTH) {
      closers.push(mark === "{" ? "}" : "]");
      expected = mark === "{" ? "key" : "value";
    } else {
      end = expected === "key" && mark !== '"' ? at : afterScalar(text, at);
      if (end === at) return { end, isValid: false };
      expected = expected === "key" ? ":" : ",";
    }
    mayClose = expected === "," || mark === "{" || mark === "[";
    at = end;
  } while (closers.length > 0);
  return { end: at, isValid: true };
}

/** The next whole JSON value in a text. The search goes on after a failed attempt's end, which keeps it linear. */
export function nextJson(text: string, from: number): { start: number; end: number } | undefined {
  OPENING.lastIndex = from;
  for (let match = OPENING.exec(text); match; match = OPENING.exec(text)) {
    const { end, isValid } = check(text, match.index);
    END_OF_LINE.lastIndex = end;
    if (isValid && (match[0] !== '"' || END_OF_LINE.test(text))) return { start: match.index, end };
    OPENING.lastIndex = Math.max(end, match.index + 1);
  }
  return undefined;
}

// The rest is for text that is known to be valid.

export function afterToken(json: string, start: number): number {
  return json[start] === '"' ? closingQuote(json, start) + 1 : Math.max(after(SCALAR, json, start), start + 1);
}

export function afterValue(json: string, start: number): number {
  let [at, depth] = [start, 0];
  do {
    const mark = json[at];
    if (mark === "{" || mark === "[") depth++;
    else if (mark === "}" || mark === "]") depth--;
    at = afterToken(json, at);
  } while (depth > 0 && at < json.length);
  return at;
}

export function stringOf(token: string): string {
  return token.includes("\\") ? JSON.parse(token) : token.slice(1, -1);
}

/** The members of an object or the items of an array, each as its JSON text. An item's key is empty. */
export function* childrenOf(json: string): Generator<[key: string, value: string]> {
  for (let at = afterBlanks(json, 1); at < json.length - 1; ) {
    let key = "";
    if (json[0] === "{") {
      const end = afterToken(json, at);
      key = stringOf(json.slice(at, end));
      at = afterBlanks(json, afterBlanks(json, end) + 1);
    }
    const end = afterValue(json, at);
    yield [key, json.slice(at, end)];
    at = afterBlanks(json, afterBlanks(json, end) + 1);
  }
}

export function rawValue(json: string): Json {
  return json[0] === "{" || json[0] === "[" ? new RawJson(json) : parseJson(json);
}
