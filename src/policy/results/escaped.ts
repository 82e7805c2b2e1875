import { Splicer } from "../../json/strings.ts";
import { unescaped } from "../../text/escapes.ts";

/** One escape in a JSON string. */
export const JSON_ESCAPE = /\\(?:u.{4}|.)/g;
/** An escape of JSON at any depth of nesting, of a URL or of HTML, in a text that was not parsed. */
export const NESTED_ESCAPE =
  /(?<!\\)\\+(?:u005[cC]\\*){0,8}(u[\da-fA-F]{4}|[nrt"'/])|%[2-7][\dA-Fa-f]|&(?:#x[\dA-Fa-f]{1,4}|#\d{1,4}|quot|apos);/g;

const LETTERS: Record<string, string> = { n: "\n", r: "\r", t: "\t", "'": "'" };

export function withoutNestedEscapes(text: string): string {
  if (text.search(NESTED_ESCAPE) === -1) return text;
  const plain = new Splicer(text);
  NESTED_ESCAPE.lastIndex = 0;
  for (const { 0: sequence, 1: code, index } of text.matchAll(NESTED_ESCAPE)) {
    const character = code ? (LETTERS[code] ?? unescaped(`\\${code}`)) : unescaped(sequence);
    plain.replace(index, index + sequence.length, character);
  }
  return plain.finish();
}
