import { singular, wordsOfName } from "./words.ts";

const MAX_RELATED = 5;
/** Of the tools that share a word, only this many on each side are compared, which keeps the work linear. */
const REACH = 8;
const MAX_WORDS = 8;

/** For each name, the others that share most with it. A rare word counts for more than a common one. */
export function relatedNames(names: string[]): Map<string, string[]> {
  const holders = new Map<string, string[]>();
  const places = [...new Set(names)].sort().map((name) => {
    const words = new Set(wordsOfName(name).slice(-MAX_WORDS).map(singular));
    const lists = Array.from(words, (word) => {
      const list = holders.get(word) ?? [];
      holders.set(word, list);
      return { list, index: list.push(name) - 1 };
    });
    return { name, lists };
  });

  return new Map(
    places.map(({ name, lists }) => {
      const scores = new Map<string, number>();
      for (const { list, index } of lists) {
        for (const other of list.slice(Math.max(0, index - REACH), index + REACH + 1))
          if (other !== name) scores.set(other, (scores.get(other) ?? 0) + 1 / Math.sqrt(list.length));
      }
      const best = [...scores].sort(([, a], [, b]) => b - a).slice(0, MAX_RELATED);
      return [name, best.map(([other]) => other)];
    }),
  );
}
