// A text may spell a character as JSON, a URL or HTML does, and JSON within a string doubles its backslashes.

const NAMED: Record<string, string> = { amp: "&", lt: "<", gt: ">", quot: '"', apos: "'" };
const ANY_ESCAPE = /\\{1,8}(?:u[\da-f]{4}|["/])|%[\da-f]{2}|&(?:#x[\da-f]{1,4}|#\d{1,4}|amp|lt|gt|quot|apos);/gi;

/** JSON escapes of characters that need none, such as PHP's `\/`. Nested JSON stays valid when they are decoded. */
export const NEEDLESS_JSON_ESCAPE = /\\{1,8}(?:\/|u00(?:2[0b-f]|3[0-9ad]|[46][0-9a-f]|[57][0-9a]|5f))/gi;

/** Each escape becomes exactly one code unit. */
export function unescaped(text: string, escapes = ANY_ESCAPE): string {
  return text.replace(escapes, characterOf);
}

/** Returns the text unchanged if it is not valid percent-encoding. */
export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function characterOf(sequence: string): string {
  const fromCode = (code: string): string => String.fromCharCode(Number(code));
  if (sequence.startsWith("%")) return fromCode(`0x${sequence.slice(1)}`);
  if (sequence.startsWith("\\"))
    return /["/]$/.test(sequence) ? sequence.slice(-1) : fromCode(`0x${sequence.slice(-4)}`);
  return NAMED[sequence.slice(1, -1).toLowerCase()] ?? fromCode(`0${sequence.slice(2, -1)}`);
}

/** Maps offsets in the decoded text, where each escape is one code unit, to `text`. Ask in ascending order. */
export function offsetsIn(text: string, escapes: RegExp): (offset: number) => number {
  const find = (from: number): RegExpExecArray | null => {
    escapes.lastIndex = from;
    return escapes.exec(text);
  };
  let next: RegExpExecArray | null | undefined;
  let shift = 0;
  return (offset) => {
    if (next === undefined) next = find(0);
    for (; next && next.index < offset + shift; next = find(next.index + next[0].length)) shift += next[0].length - 1;
    return offset + shift;
  };
}

/** Replaces each of the unescaped texts `wanted`, however its characters are escaped. All other escapes stay. */
export function replaceEscaped(text: string, wanted: string[], replacement: string): string {
  const plain = unescaped(text);
  const found = plain === text ? undefined : wanted.find((each) => plain.includes(each));
  if (found === undefined) return text;

  const offsetOf = offsetsIn(text, ANY_ESCAPE);
  let at = 0;
  const kept = plain.split(found).map(({ length }) => {
    const part = text.slice(offsetOf(at), offsetOf(at + length));
    at += length + found.length;
    return part;
  });
  const others = wanted.filter((each) => each !== found);
  return replaceEscaped(kept.join(replacement), others, replacement);
}
