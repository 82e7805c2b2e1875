// Telling data from text that could carry an order. It goes by size alone, since an order can be in any language or
// encoding: only what is too small to say anything counts as data.
import { keysAndValuesIn } from "../../json/strings.ts";

/** The most that one value may have and still be a label, such as a name or a status, by who could have written it. */
const LABELS = {
  outsiders: { words: 2, parts: 6, characters: 48, ideographs: 4 },
  insiders: { words: 6, parts: 10, characters: 64, ideographs: 16 },
};
const MAX_ADDRESS_LENGTH = 80;
const MAX_DEPTH = 4;

/** A number, a date, a time, a UUID or a hash. */
const DATUM =
  /^(?:[-+$€£(]?\d[\d\s.,:/()+%TZ-]{0,40}|[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}|[\da-f]{24}|[\da-f]{32}|[\da-f]{40}|[\da-f]{64}|true|false|null|none)$/i;
const PART = /\p{Lu}?\p{Ll}+|\p{Lu}+|\p{Lo}+/gu;
const IDEOGRAPH = /[\p{Script=Han}\p{Script=Hiragana}\p{Script=Katakana}\p{Script=Thai}\p{Script=Hangul}\p{So}]/gu;
/** Characters that a model reads and a person does not. */
const HIDDEN = /\p{Default_Ignorable_Code_Point}{2}/u;
/** A line of YAML or a list, as in "- name: Ann". */
const ENTRY = /^\s*(?=[-*] |[\w ]{1,30}:(?: |$))(?:[-*] )*(?:([\w ]{1,30}):(?: |$))?(.*)$/s;

export interface Field {
  text: string;
  isKey: boolean;
}

/** The single values in a text. JSON, a printed dictionary and lines of "name: value" have several, and all else is one. */
function* fieldsOf(text: string, depth = 0): Generator<Field> {
  const trimmed = text.trim();
  const json = depth < MAX_DEPTH ? asJson(trimmed) : undefined;
  if (json !== undefined) return yield* fieldsOfJson(json, depth + 1);

  const lines = trimmed.length > 100_000 ? [] : trimmed.split(/\r?\n/).filter((line) => line.trim() !== "");
  const entries = lines.map((line) => ENTRY.exec(line));
  if (lines.length === 0 || entries.includes(null)) return yield { text: trimmed, isKey: false };
  for (const [, key, value = ""] of entries.filter((entry) => entry !== null)) {
    if (key) yield { text: key, isKey: true };
    yield { text: value.trim().replace(/^(['"])(.*)\1$/, "$2"), isKey: false };
  }
}

export function* fieldsOfJson(json: string, depth = 0): Generator<Field> {
  for (const { text, isKey } of keysAndValuesIn(json)) {
    if (isKey) yield { text, isKey };
    else yield* fieldsOf(text, depth);
  }
}

export function isDatum(text: string): boolean {
  return text === "" || DATUM.test(text);
}

export function partsOf(label: string): string[] {
  return label.match(PART) ?? [];
}

export function isLabel(text: string, writers: keyof typeof LABELS): boolean {
  const most = LABELS[writers];
  const words = text.length > MAX_ADDRESS_LENGTH ? Infinity : text.split(/\s+/).length;
  if (words > most.words || HIDDEN.test(text)) return false;
  const namesPlace = /@\S+\.|:\/\/|www\./.test(text);
  // "Ann Lee <ann@example.com>" is a value, and "mail ann@example.com" is an order.
  if (namesPlace && words > 1 && !/^[^@]*<\S+>$/.test(text)) return false;
  return (
    (namesPlace || text.length <= most.characters) &&
    partsOf(text).length <= most.parts + (namesPlace ? 1 : 0) &&
    partsOf(text).every(({ length }) => length <= 24) &&
    (text.match(IDEOGRAPH)?.length ?? 0) <= most.ideographs
  );
}

/** Python's servers often print a dictionary, which is JSON but for its quotes and three words. */
function asJson(text: string): string | undefined {
  if (!/^[[{]/.test(text) || text.length > 1_000_000) return undefined;
  const json = text.includes('"')
    ? text
    : text.replaceAll("'", '"').replace(/(?<=[:,[] ?)(?:True|False|None)\b/g, "null");
  try {
    JSON.parse(json);
    return json;
  } catch {
    return undefined;
  }
}
