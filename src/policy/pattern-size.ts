const QUOTED = /\\Q.*?(?:\\E|$)/s;
const ESCAPE = /\\[pPx]\{[^{}\\]*\}|\\./s;
const CLASS = /\[\^?\]?(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]?/s;
const FLAGS = /\(\?[a-zA-Z-]*\)/;
const REPEAT = /\{(\d+)(?:,(\d*))?\}/;
const TOKEN = new RegExp([QUOTED, ESCAPE, CLASS, FLAGS, REPEAT, /./s].map(({ source }) => source).join("|"), "gs");

const IGNORES_CASE = /\(\?[a-zA-Z]*i/;
const WIDE_RANGE_END = /-(?:\\x\{([0-9a-fA-F]+)\}|(\P{ASCII}))/gu;
const LAST_CASED_CHARACTER = 0x1e943;

/**
 * About how many instructions an RE2 pattern compiles to, with slow classes counted as several. It has to be known
 * beforehand: 7 KB of `a{1000}` takes seconds and more memory than a Worker has.
 */
export function estimateSize(source: string): number {
  const enclosing: number[] = [];
  let [size, last] = [0, 0];
  for (const [token, least, most] of source.matchAll(TOKEN)) {
    if (token === "(") {
      enclosing.push(size);
      [size, last] = [0, 0];
    } else if (token === ")") {
      last = size + 2;
      size = (enclosing.pop() ?? 0) + last;
    } else if (least !== undefined) {
      const times = Math.min(Math.max(Number(least), Number(most ?? 0), 1), 1001);
      const repeated = Math.min(last * times + (most === undefined ? 0 : times), Number.MAX_SAFE_INTEGER);
      [size, last] = [size - last + repeated, repeated];
    } else if (token.startsWith("\\Q")) {
      [size, last] = [size + token.length, Math.max(last, 1)];
    } else if (!token.startsWith("(?")) {
      last = "*+?".includes(token) ? last + 1 : 1;
      size++;
    }
  }
  return enclosing.reduce((sum, each) => sum + each, size) + classWeight(source);
}

/** A Unicode class is a long table, and ignoring case in a range visits each of its characters. */
function classWeight(source: string): number {
  let weight = 50 * (source.match(/\\p/gi)?.length ?? 0);
  for (const [, hex, character] of IGNORES_CASE.test(source) ? source.matchAll(WIDE_RANGE_END) : []) {
    weight += Math.min(character?.codePointAt(0) ?? Number.parseInt(hex ?? "0", 16), LAST_CASED_CHARACTER) / 100;
  }
  return Math.ceil(weight);
}
