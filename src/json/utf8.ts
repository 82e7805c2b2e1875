import { concatBytes } from "../text/bytes.ts";
import { stringify } from "./stringify.ts";
import { isObject, type Json, JsonNumber, RawJson } from "./value.ts";

/** A text of up to this many characters can be copied a few times without risking the memory limit. */
export const SMALL_TEXT = 1_000_000;
const CHUNK_CHARACTERS = 65_536;
const SCALAR_CHARACTERS = 5;

const utf8 = new TextEncoder();

/** Collects a text as UTF-8, which can take half the memory of a string. */
export class Utf8Builder {
  private readonly chunks: Uint8Array[] = [];
  private pending = "";

  push(text: string): void {
    if (this.pending.length + text.length > CHUNK_CHARACTERS) this.flush();
    this.pending += text;
  }

  bytes(): Uint8Array {
    this.flush();
    return concatBytes(this.chunks.splice(0));
  }

  private flush(): void {
    this.chunks.push(utf8.encode(this.pending));
    this.pending = "";
  }
}

/** Encodes `before`, the value's JSON and `after` as UTF-8. */
export function encodeJson(value: Json, before = "", after = ""): Uint8Array {
  if (roughLength(value) <= SMALL_TEXT) return utf8.encode(before + stringify(value) + after);
  // One piece at a time, because joining them first would copy the whole text again.
  const builder = new Utf8Builder();
  builder.push(before);
  for (const piece of piecesOf(value)) builder.push(piece);
  builder.push(after);
  return builder.bytes();
}

/** Returns a small value as a string, which is faster to send, and a large one as bytes, which saves memory. */
export function jsonBody(value: Json): string | Uint8Array {
  return roughLength(value) <= SMALL_TEXT ? stringify(value) : encodeJson(value);
}

/** About the length of a value's JSON. Nothing is written, so a large value is not copied. */
export function roughLength(value: Json | undefined): number {
  if (typeof value === "string") return value.length;
  if (typeof value !== "object" || value === null) return SCALAR_CHARACTERS;
  if (value instanceof RawJson || value instanceof JsonNumber) return value.text.length;
  let length = 0;
  if (Array.isArray(value)) for (const item of value) length += roughLength(item) + 1;
  else for (const key of Object.keys(value)) length += key.length + roughLength(value[key]) + 1;
  return length;
}

function* piecesOf(value: Json): Generator<string> {
  if (typeof value === "string") yield* piecesOfString(value);
  else if (Array.isArray(value)) {
    yield "[";
    for (const [index, item] of value.entries()) {
      if (index > 0) yield ",";
      yield* piecesOf(item);
    }
    yield "]";
  } else if (isObject(value)) {
    let separator = "";
    yield "{";
    for (const [key, member] of Object.entries(value)) {
      if (member === undefined) continue;
      yield `${separator}${JSON.stringify(key)}:`;
      yield* piecesOf(member);
      separator = ",";
    }
    yield "}";
  } else yield stringify(value);
}

/** A surrogate pair that a cut divides is written as two escapes, which mean the same. */
function* piecesOfString(text: string): Generator<string> {
  yield '"';
  for (let at = 0; at < text.length; at += CHUNK_CHARACTERS)
    yield JSON.stringify(text.slice(at, at + CHUNK_CHARACTERS)).slice(1, -1);
  yield '"';
}
