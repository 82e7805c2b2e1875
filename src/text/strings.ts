/** Control, invisible and direction-changing characters. */
export const UNPRINTABLE = /[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;

export function clip(text: string, length: number): string {
  return text.length <= length ? text : `${text.slice(0, length - 1).toWellFormed()}…`;
}

/** Collapses each run of white space to one space, and clips the result. */
export function oneLine(text: string, length: number): string {
  return clip(text.replace(/\s+/g, " ").trim(), length);
}

/** Spells out each character that could hide text or drive a terminal, in JSON's notation. */
export function visible(text: string): string {
  const spell = (unit: string): string => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return text.replace(UNPRINTABLE, (character) => character.split("").map(spell).join(""));
}

/** Quotes untrusted text, escaped and shortened so that it is safe inside a message. */
export function quote(text: string): string {
  return visible(JSON.stringify(clip(text, 200)));
}

export function byteLength(text: string): number {
  return new TextEncoder().encode(text).length;
}

export function formatNumber(number: number): string {
  return number.toLocaleString("en-US");
}

export function plural(count: number, noun: string): string {
  return `${formatNumber(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** A list as people type it into one field. */
export function commaSeparated(text: string): string[] {
  return text
    .split(",")
    .map((item) => item.trim())
    .filter(Boolean);
}

/** The set of the words in these texts, which white space separates. */
export function wordSet(...texts: string[]): Set<string> {
  return new Set(texts.join(" ").trim().split(/\s+/));
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** Removes byte order marks and a Markdown fence, and normalizes line endings. Every line keeps its number. */
export function normalizeFileText(text: string): string {
  // A byte order mark can be doubled, and Ctrl-Z ends some files written on Windows.
  const lines = text
    .replace(/^\ufeff+/, "")
    .replace(/\r{1,2}\n|\r/g, "\n")
    .replace(/\cZ$/, "");
  const isFenced = /^\s*```/.test(lines) && lines.trimEnd().endsWith("\n```");
  return isFenced
    ? lines
        .trimEnd()
        .slice(0, -3)
        .replace(/```[\w ]*/, "")
    : lines;
}
