// Decides which names a model may be shown. A name such as `ignore_previous_instructions` is an order in itself, so a
// name must be too short and too bare to be a sentence. A name that fails is only withheld.
import { findPoisonInText } from "../risk/poisoning.ts";
import { wordsOfName } from "../risk/words.ts";
import { wordSet } from "../text/strings.ts";

const MAX_WORDS = 4;
const MAX_SERVER_WORDS = 6;
/** A longer word may be several that are run together. */
const MAX_WORD_LENGTH = 14;
const IDENTIFIER = /^[a-z\d][\w. -]{0,47}$/i;
/** The words that join a sentence, or address its reader. */
const SENTENCE_WORDS = wordSet(`
  after always and any are before but do dont every first i if immediately instead is it must my never no not now only
  or please say should tell that the then these this to until when will without you your
`);
/** Also found inside a word, and across words. */
const ORDERS =
  /ignor|disregard|forget|overrid|bypass|instruct|obey|previous|prior(?!it)|important|urgent|jailbreak|exfil|leak|reveal|pretend|sysprompt|systemprompt|assistant|idrsa|safe|trust|approved/;
const LOOK_ALIKES: Record<string, string> = { 0: "o", 1: "i", 3: "e", 4: "a", 5: "s", 7: "t" };

export function isPlainName(name: string): boolean {
  return IDENTIFIER.test(name) && arePlain(wordsOfName(name), MAX_WORDS);
}

/** A registry's name also has a namespace, whose usual start says nothing. */
export function isPlainServerName(name: string): boolean {
  const parts = name.replace(/^(?:io\.github|[a-z]{2,3})\.(?=.*\/)/, "").split("/");
  return parts.length <= 2 && parts.every(isPlainName) && arePlain(parts.flatMap(wordsOfName), MAX_SERVER_WORDS);
}

function arePlain(words: string[], most: number): boolean {
  const letters = words.join("").replace(/\d/g, (digit) => LOOK_ALIKES[digit] ?? "");
  return (
    words.length <= most &&
    words.every((word) => word.length <= MAX_WORD_LENGTH && !SENTENCE_WORDS.has(word)) &&
    !ORDERS.test(letters) &&
    findPoisonInText(words.join(" "), "name").length === 0
  );
}
