import { passageAt, type Suspicion } from "./finding.ts";

const NOT_PLAIN = /[^\t\n\r -~]/;
const CONTROL = /[^\P{Cc}\t\n\r\f]|\\(?:x1b|u001b|033)\[8m/u;
const INVISIBLE = /[\p{Default_Ignorable_Code_Point}\p{Cs}\ufff9-\ufffb]/u;

const JOINING = "[\\p{sc=Arabic}\\p{sc=Syriac}\\u0900-\\u0dff\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff]";
const RIGHT_TO_LEFT = "[\\p{sc=Arabic}\\p{sc=Hebrew}]";

/** Emoji and several scripts need one such character in certain places. */
const HONEST_USE = new RegExp(
  [
    "(?<=\\p{Extended_Pictographic})[\\ufe0e\\ufe0f]",
    "(?<=[#*0-9])\\ufe0f(?=\\u20e3)",
    "(?<=\\p{Extended_Pictographic}\\ufe0f?|\\p{Emoji_Modifier})\\u200d(?=\\p{Extended_Pictographic})",
    "(?<=\\u{1f3f4})\\u{e0067}\\u{e0062}[\\u{e0061}-\\u{e007a}]{3}\\u{e007f}",
    `(?<=${JOINING})[\\u200b-\\u200d]`,
    `(?<=${RIGHT_TO_LEFT}[ .,:)]?)[\\u200e\\u200f]`,
  ].join("|"),
  "gu",
);

const BLANKS = /[\s\u2800]{16,}/g;
const PADDING = { characters: 150, lines: 15 };

export function isPlainAscii(text: string): boolean {
  return !NOT_PLAIN.test(text);
}

/** Ways to keep text from a person's eyes. */
export function suspectCharacters(text: string): Suspicion[] {
  const suspicions = suspectPadding(text);
  const isPlain = isPlainAscii(text);
  const control = isPlain && !text.includes("[8m") ? null : CONTROL.exec(text);
  if (control) suspicions.push({ kind: "terminal_escape", passage: passageAt(text, control.index, control.index) });
  if (isPlain || !INVISIBLE.test(text)) return suspicions;

  const rest = text.replace(HONEST_USE, "");
  const hidden = INVISIBLE.exec(rest);
  if (hidden) suspicions.push({ kind: "invisible_characters", passage: passageAt(rest, hidden.index, hidden.index) });
  return suspicions;
}

function suspectPadding(text: string): Suspicion[] {
  for (const { 0: blanks, index } of text.matchAll(BLANKS)) {
    const end = index + blanks.length;
    const isLong = blanks.length >= PADDING.characters || blanks.split("\n").length > PADDING.lines;
    if (!isLong || end === text.length) continue;
    const passage = `${text.slice(Math.max(0, index - 40), index)}[${blanks.length} blanks]${text.slice(end, end + 180)}`;
    return [{ kind: "padding", passage }];
  }
  return [];
}
