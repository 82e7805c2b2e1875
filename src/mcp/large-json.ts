import { closingQuote } from "../json/strings.ts";
import { roughLength } from "../json/utf8.ts";
import { isObject, type Json, RawJson } from "../json/value.ts";
import { envelopeOf, type Message } from "./jsonrpc.ts";

// A message may be 16 MiB, which is 32 MB as a string, and an isolate has 128 MB. So a large one is never built whole,
// and never copied more than once at a time.

/** The memory that a message takes for each of its bytes: as a string of two-byte characters, and encoded again. */
export const MEMORY_PER_BYTE = 3;

export function memoryOf(message: Message): number {
  return roughLength(envelopeOf(message)) * MEMORY_PER_BYTE;
}

/** How many members of one message may be built. A member takes up to 40 times the memory of its text. */
const MAX_BUILT_MEMBERS = 50_000;
export const TOO_LARGE = "sent a message larger than the limit of 16 MiB";
export const TOO_BROAD = "has more members than the limit of 50,000";

const PUNCTUATION = /["[\]{},]/g;

/** Whether the first `levels` levels of a JSON text have too many members to be built. */
export function isTooBroad(json: string, levels = Infinity): boolean {
  if (json.length < 2 * MAX_BUILT_MEMBERS || json.split(",", MAX_BUILT_MEMBERS).length < MAX_BUILT_MEMBERS)
    return false;
  let [depth, members] = [0, 0];
  for (PUNCTUATION.lastIndex = 0; members < MAX_BUILT_MEMBERS && PUNCTUATION.test(json); ) {
    const mark = json[PUNCTUATION.lastIndex - 1];
    if (mark === '"') PUNCTUATION.lastIndex = closingQuote(json, PUNCTUATION.lastIndex - 1) + 1;
    else if (mark === ",") members += depth <= levels ? 1 : 0;
    else depth += mark === "[" || mark === "{" ? 1 : -1;
  }
  return members >= MAX_BUILT_MEMBERS;
}

/** For a single message only the envelope and `params` or `result` are built. A batch is built completely. */
export function isMessageTooBroad(json: string): boolean {
  return isTooBroad(json, /^\s*\[/.test(json) ? Infinity : 2);
}

/** Whether a raw value has few enough members to be parsed. */
export function canOpen(value: Json | undefined): boolean {
  return !(value instanceof RawJson && isTooBroad(value.text));
}

/** Whether a value is an object, built or raw. It is not opened. */
export function holdsObject(value: Json | undefined): boolean {
  return value instanceof RawJson ? value.text.startsWith("{") : isObject(value);
}
