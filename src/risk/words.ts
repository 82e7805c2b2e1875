const WORD = /\p{Lu}+(?!\p{Ll})|\p{Lu}?[\p{Ll}\p{M}]+|[\p{Lo}\p{M}]+|\p{N}+/gu;
const SNAKE_CASE = /^[a-z]+(?:_[a-z]+)*$/;
const ASCII = /^[ -~]*$/;
const ASCII_WORD = /[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+/g;
const MAX_NAME_LENGTH = 300;

/** The lower-case words of an identifier in any style: snake_case, camelCase, kebab-case or dotted. */
export function wordsOfName(name: string): string[] {
  if (name.length < MAX_NAME_LENGTH && SNAKE_CASE.test(name)) return name.split("_");
  const start = name.slice(0, MAX_NAME_LENGTH);
  const words = ASCII.test(start) ? start.match(ASCII_WORD) : start.normalize("NFKC").match(WORD);
  return (words ?? []).map((word) => word.toLowerCase());
}

/** Gives a noun's singular and plural the same form, which is not always a real word. */
export function singular(word: string): string {
  if (word.length < 4 || !word.endsWith("s") || /(?:ss|us|is)$/.test(word)) return word;
  if (word.endsWith("ies")) return `${word.slice(0, -3)}y`;
  return word.slice(0, /(?:ss|sh|[^a]ch|tach|x)es$/.test(word) ? -2 : -1);
}
