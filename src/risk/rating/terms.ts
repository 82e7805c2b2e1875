import { wordSet } from "../../text/strings.ts";
import { singular } from "../words.ts";
import type { Input } from "./inputs.ts";

/** The words of a definition on which a signal rests. */
export interface Ground {
  source: string;
  text: string;
}

/** A list of words, and of pairs of words joined by `_`. */
export class Terms {
  /** By a term's first word: the words that may follow it, with "" if it counts alone. */
  private readonly terms = new Map<string, Set<string>>();

  constructor(list: string) {
    for (const term of wordSet(list)) {
      const [first = "", second = ""] = term.split("_").map(singular);
      this.terms.set(first, (this.terms.get(first) ?? new Set<string>()).add(second));
    }
  }

  /** The first term among words in the singular. */
  find(words: string[]): string | undefined {
    for (let at = 0; at < words.length; at++) {
      const seconds = this.terms.get(words[at] ?? "");
      if (!seconds) continue;
      const next = words[at + 1];
      if (next && seconds.has(next)) return `${words[at]} ${next}`;
      if (seconds.has("")) return words[at];
    }
    return undefined;
  }
}

export function inName(text: string | undefined): Ground | undefined {
  return text === undefined ? undefined : { source: "name", text };
}

export function inDescription(text: string | undefined): Ground | undefined {
  return text === undefined ? undefined : { source: "description", text };
}

export function inParameter(parameter: Input | undefined): Ground | undefined {
  return parameter && { source: `parameter ${parameter.name}`, text: parameter.name };
}

const ASIDES = wordSet("using with via that which when if so because including like such without use");
const MAX_SUBJECT_WORDS = 10;

/** The start of a sentence, which says what is acted on. The rest says how: "Send a message using an API key". */
export function subjectOf(opening: string[]): string[] {
  const end = opening.findIndex((word, at) => at >= MAX_SUBJECT_WORDS || (at > 1 && ASIDES.has(word)));
  return end === -1 ? opening : opening.slice(0, end);
}
