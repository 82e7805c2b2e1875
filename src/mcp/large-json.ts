import { isObject, type Json, RawJson } from "../json/value.ts";
import { Utf8Builder } from "./utf8.ts";

// A message may be 16 MiB, which is 32 MB as a string, and an isolate has 128 MB. So a large one is never built whole,
// and never copied more than once at a time.

/** How many members of one message may be built. A member takes up to 40 times the memory of its text. */
const MAX_BUILT_MEMBERS = 50_000;
export const TOO_BROAD = "has more members than the limit of 50,000";

/** Whole characters and escapes of a string: more than any credential has, and prime, so no repeat keeps step with it. */
const BLOCK = /(?:[^"\\]|\\u.{4}|\\[^u]){0,32749}/uy;
const PUNCTUATION = /["[\]{},]/g;
const END_OF_KEY = /"\s*:/y;

/** Is given a string of a JSON text, or a stretch of a long one, and the one before it. */
type Mask = (text: string, previous: string, isKey?: boolean) => string;

/** Whether the first `levels` levels of a JSON text have too many members to be built. */
export function isTooBroad(json: string, levels = Infinity): boolean {
  if (json.length < 2 * MAX_BUILT_MEMBERS || json.split(",", MAX_BUILT_MEMBERS).length < MAX_BUILT_MEMBERS)
    return false;
  let [depth, members] = [0, 0];
  for (PUNCTUATION.lastIndex = 0; members < MAX_BUILT_MEMBERS && PUNCTUATION.test(json); ) {
    const mark = json[PUNCTUATION.lastIndex - 1];
    if (mark === '"') PUNCTUATION.lastIndex = endOfBlocks(json, PUNCTUATION.lastIndex) + 1;
    else if (mark === ",") members += depth <= levels ? 1 : 0;
    else depth += mark === "[" || mark === "{" ? 1 : -1;
  }
  return members >= MAX_BUILT_MEMBERS;
}

/** Of one message only the envelope and `params` or `result` are built. The members of a batch are built whole. */
export function isMessageTooBroad(json: string): boolean {
  return isTooBroad(json, /^\s*\[/.test(json) ? Infinity : 2);
}

/** Whether a part that was left raw is small enough to look into. */
export function canOpen(value: Json | undefined): boolean {
  return !(value instanceof RawJson && isTooBroad(value.text));
}

/** Whether a value is an object, built or raw. It is not opened. */
export function holdsObject(value: Json | undefined): boolean {
  return value instanceof RawJson ? value.text.startsWith("{") : isObject(value);
}

/** `mapStrings` for a large text, and for a `mask` that replaces what it finds and leaves the rest. */
export function maskStrings(json: string, mask: Mask): string {
  const output = new Utf8Builder();
  let copiedTo = 0;
  let previous = "";
  for (let opening = json.indexOf('"'); opening !== -1; ) {
    let start = opening + 1;
    while (json[start] !== '"') {
      const end = endOfStretch(json, start, mask);
      const text = decode(json, start, end);
      END_OF_KEY.lastIndex = end;
      const masked = mask(text, previous, start === opening + 1 && END_OF_KEY.test(json));
      previous = text;
      if (masked !== text) {
        output.add(json.slice(copiedTo, start));
        output.add(JSON.stringify(masked).slice(1, -1));
        copiedTo = end;
      }
      start = end;
    }
    opening = json.indexOf('"', start + 1);
  }
  if (copiedTo === 0) return json;
  output.add(json.slice(copiedTo));
  return new TextDecoder().decode(output.bytes());
}

/** The end of the string, or the first end of a block at which nothing to be masked is cut in two. */
function endOfStretch(json: string, from: number, mask: Mask): number {
  let [start, end] = [from, endOfBlock(json, from)];
  while (json[end] !== '"') {
    const next = endOfBlock(json, end);
    if (next === end) throw new SyntaxError("JSON has an unterminated string");
    const [before, after] = [decode(json, start, end), decode(json, end, next)];
    if (mask(before, "") + mask(after, "") === mask(before + after, "")) break;
    [start, end] = [end, next];
  }
  return end;
}

function endOfBlock(json: string, start: number): number {
  BLOCK.lastIndex = start;
  return BLOCK.test(json) ? BLOCK.lastIndex : start;
}

function endOfBlocks(json: string, from: number): number {
  for (let start = from; ; ) {
    const end = endOfBlock(json, start);
    if (end === start || json[end] === '"') return end;
    start = end;
  }
}

function decode(json: string, start: number, end: number): string {
  const text = json.slice(start, end);
  return text.includes("\\") ? JSON.parse(`"${text}"`) : text;
}
