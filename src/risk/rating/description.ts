import { wordSet } from "../../text/strings.ts";
import { actOf, type ToolAction } from "./act.ts";
import { foreignAct } from "./foreign.ts";
import { isState } from "./information.ts";
import { type Verb, verbInProse, verbOf } from "./verbs.ts";

// A description names many verbs that the tool does not do: "List the jobs that you can cancel", "Does not delete",
// "Call create_user first". So only verbs in certain places of a sentence count.

const MAX_SENTENCES = 12;
/** Of a later sentence only the start counts. */
const MAX_LATER_LENGTH = 100;
const MAX_OBJECT_WORDS = 5;
const MAX_PHRASE_WORDS = 9;

/** Marks where a description moves on from the tool to its parameters, results or examples. */
const APPENDIX =
  /\n[ \t#*]{0,20}(?:args|arguments|param\w{0,7}|returns?|raises|examples?|inputs?|outputs?)\b[ *]{0,3}[:\n]|\bArgs:/i;
const SENTENCE_END = /[.!?;](?=\s|$)(?<!\b(?:e\.g|i\.e|etc|vs)\.)|[。！]|\n[ \t\r]{0,20}(?=[\n#A-Z*•-])/;
const ASIDE = /\([^()]{0,200}\)|\[[^[\]]{0,80}\]|<[^<>]{0,40}>/g;
const TOKEN = /[\p{L}\p{N}_]+(?:['’-][\p{L}\p{N}]+)*|[,/&:—–]|(?<= )-(?= )/gu;

/** What stands before the verb: "Use this tool to", "This operation will", "Allows you to". */
const PREAMBLE = wordSet(`this the a an it tool tools function operation endpoint command action method api utility
  helper can will may be is used to for you user users agent agents allows allow lets let enables helps help
  supports also then first always and please attempts attempt tries try designed claude llm model that which
  when whenever need needs want wants batch bulk force hard soft auto mass deprecated beta experimental preview warning caution important note`);
const FINAL = wordSet("delete destroy purge erase wipe revoke");
/** Lasting side effects that a reading tool may also have. */
const LASTING = /^(?:marks|records|persists|triggers) /;
const SELF = wordSet("this it also");
const JOINERS = wordSet(", / & and or then");
const BEFORE_GERUND = wordSet("for supports allows enables , and or");
const BREAKS = wordSet(": — – -");
const NEGATIONS = wordSet("not never no without nor cannot can't don't doesn't won't neither nothing instead rather");
/** After one of these the sentence speaks of something else than what the tool does. */
const SUBORDINATORS = wordSet(`that which who whose when whenever if whether before after so because how what where
  why can could would should such including like about`);
const PREPOSITIONS = wordSet("for from in on of by with at as to using via near between across within");
/** "Use this when the user wants to buy" says when to call the tool, which may not be what it does. */
const OCCASIONS = wordSet("when whenever");
const ARTICLES = wordSet("a an the it them its their all any your this each every one if whether");
const CALLING = wordSet("use call run invoke start");
const CALLED = wordSet("this it to for here");

export interface ParsedDescription {
  /** The verb that opens the description. */
  lead: ToolAction | undefined;
  /** The opening verb, the verbs joined to it, and those of later sentences whose subject is the tool. */
  acts: ToolAction[];
  /** Verbs that open later lines, or stand after a colon, as in a list of operations. */
  listed: ToolAction[];
  /** The words of the first sentence. */
  opening: string[];
}

export function readDescription(description: string): ParsedDescription {
  const [body = ""] = description.trimStart().split(APPENDIX, 1);
  const sentences = body
    .replace(ASIDE, " ")
    .split(SENTENCE_END, MAX_SENTENCES)
    .map((sentence, index) => tokensOf(index === 0 ? sentence : sentence.trimStart().slice(0, MAX_LATER_LENGTH)))
    .filter((words) => words.length > 0);
  const [opening = [], ...later] = sentences;
  const acts = actsOfOpening(opening);
  const foreign = acts.length === 0 ? foreignAct(body) : undefined;
  if (foreign) acts.push(foreign);
  const listed = opening.flatMap((word, at) => (BREAKS.has(word) ? actsFrom(opening, at + 1) : []));

  for (const words of later) {
    const at = startOf(words);
    // "Add group_by=region" tells the model of a parameter.
    if (verbOf(words[at] ?? "") && words[at + 1]?.includes("_")) continue;
    const found = actsFrom(words, at);
    const word = words[at] ?? "";
    // "Deletes the file" tells of the tool. "Delete the file first" is advice to the model.
    const isOfTool = (word.endsWith("s") && !verbOf(word)) || (SELF.has(words[0] ?? "") && at > 0);
    // A title or a noun phrase may come before the sentence that says what the tool does.
    const isAfterTitle = acts.length === 0 && words === later[0] && opening[0] !== "read-only";
    const isFirstSaid = isAfterTitle && !found[0]?.isVague && !isHeading(words, at);
    if (isFirstSaid) acts.push(...found);
    else if (isOfTool && !isHeading(words, at)) acts.push(...found.filter((act) => isTelling(act, acts[0], words)));
    else listed.push(...found);
  }
  return { lead: acts[0], acts, listed, opening };
}

function tokensOf(sentence: string): string[] {
  return sentence.toLowerCase().match(TOKEN) ?? [];
}

function actsOfOpening(words: string[]): ToolAction[] {
  // "Jira: create an issue", "Backup Manager - list backups".
  const mark = words.slice(0, 6).findIndex((word) => BREAKS.has(word));
  const start = startOf(words);
  const isOccasion = words.slice(0, start).some((word) => OCCASIONS.has(word));
  const own = actsFrom(words, start).map((act) => (isOccasion ? { ...act, isVague: true } : act));
  // "Calendar tool for listing events".
  const label = mark === -1 && own.length === 0 ? words.slice(0, 4).indexOf("tool") : mark;
  const afterLabel = label === -1 ? [] : actsFrom(words, startOf(words, label + 1));
  return afterLabel.length > 0 && (own[0]?.isVague ?? true) ? afterLabel : own;
}

function startOf(words: string[], from = 0): number {
  let at = from;
  const isFiller = (word = "", next = ""): boolean =>
    PREAMBLE.has(word) || BREAKS.has(word) || isAdverb(word) || (CALLING.has(word) && CALLED.has(next));
  while (at < words.length && isFiller(words[at], words[at + 1])) at++;
  if (at === words.length) return from;
  // "Preview a change", "Allow a port": here the filler was the verb.
  const opensWithVerb = verbInProse(words[from] ?? "") && !CALLING.has(words[from] ?? "");
  const isThing = /^(?:a|an|the)$/.test(words[at - 1] ?? "") || !verbAt(words, at);
  return isThing ? (opensWithVerb ? from : words.length) : at;
}

/** The verb at a place, and the verbs joined to it. */
function actsFrom(words: string[], start: number): ToolAction[] {
  const lead = verbAt(words, start);
  if (!lead) return [];
  const isBent = !verbOf(words[start] ?? "");
  const acts = [actAt(words, start, lead, mayBeThing(words, start, lead, isBent))];
  let isAdjacent = true;
  for (let at = start + 1; at < words.length; at++) {
    const [word = "", previous = ""] = [words[at], words[at - 1]];
    if (NEGATIONS.has(word) || SUBORDINATORS.has(word) || BREAKS.has(word)) break;
    if (word === "to" && verbOf(words[at + 1] ?? "")) break;
    if (JOINERS.has(word) || isAdverb(word)) continue;
    const isJoined = JOINERS.has(isAdverb(previous) ? (words[at - 2] ?? "") : previous);
    const verb = isJoined ? verbAt(words, at) : undefined;
    // Far from the opening verb, "and backups" is another object, while "and deletes it" is another verb.
    if (verb && (isAdjacent || hasArticle(words, at) || isClearVerb(words, at, verb, isBent)))
      acts.push(actAt(words, at, verb, verb.isAlsoNoun && !hasArticle(words, at)));
    else isAdjacent = false;
  }
  // "Run a command and return its output" does not count as a read.
  return acts.filter(({ category }, index) => index === 0 || category !== "Read");
}

/** "Order details", "Charges for a customer", "Refunds issued today" and "Install instructions" need have no verb. */
function mayBeThing(words: string[], at: number, verb: Verb, isBent: boolean): boolean {
  const next = words[at + 1] ?? "";
  if (hasArticle(words, at)) return false;
  if (!verb.isAlsoNoun) return !isBent && /^(?:deploy|install)$/.test(verb.base) && isState(next);
  if (!isBent) return true;
  if (verb.category === "Read") return false;
  const isParticiple = /ed$|^made$/.test(next) && PREPOSITIONS.has(words[at + 2] ?? "");
  return isParticiple || (PREPOSITIONS.has(next) && next !== "to") || next === ",";
}

function isAdverb(word: string): boolean {
  return word === "also" || (word.endsWith("ly") && !verbOf(word) && !word.includes("-"));
}

function isClearVerb(words: string[], at: number, verb: Verb, isBent: boolean): boolean {
  const isSameForm = !verbOf(words[at] ?? "") === isBent;
  const hasObject = at < words.length - 1;
  return (
    isSameForm &&
    hasObject &&
    /^(?:Destructive|Financial)$/.test(verb.category) &&
    !verb.isAlsoNoun &&
    words[at - 1] !== ","
  );
}

function verbAt(words: string[], at: number): Verb | undefined {
  const word = words[at] ?? "";
  // "Tool for listing files" has a verb, and "Billing details" has none.
  if (word.endsWith("ing") && !verbOf(word) && !BEFORE_GERUND.has(words[at - 1] ?? "")) return undefined;
  const verb = verbInProse(word) ?? verbInProse(word.replace(/^(?:bulk|batch|force|hard|soft|auto)-|-/, ""));
  // "Drag and drop", "reset time", "set of rules" and "logs of a build" name things.
  if (word === "drop" && words[at - 2] === "drag") return undefined;
  if (word === "reset" && at > 0 && /^(?:time|date)s?$/.test(words[at + 1] ?? "")) return undefined;
  if (words[at + 1] === "of" && verb?.category !== "Read" && verb?.base !== "dispose") return undefined;
  return verb ?? (word.startsWith("tear") && words[at + 1] === "down" ? verbOf("teardown") : undefined);
}

function actAt(words: string[], at: number, verb: Verb, isVague: boolean): ToolAction {
  const after = words.slice(at + 1, at + 1 + MAX_OBJECT_WORDS);
  const end = after.findIndex((word) => PREPOSITIONS.has(word) || SUBORDINATORS.has(word) || BREAKS.has(word));
  const objects = after.slice(0, end === -1 ? undefined : end);
  return actOf("description", phraseAt(words, at), verb, objects, isVague);
}

/** A verb and enough of what follows to be quoted. */
function phraseAt(words: string[], at: number): string {
  const phrase = words.slice(at, at + MAX_PHRASE_WORDS);
  const end = phrase.findIndex((word, index) => index > 0 && (SUBORDINATORS.has(word) || BREAKS.has(word)));
  const text = (end === -1 ? phrase : phrase.slice(0, end)).join(" ").replace(/ ([,/])(?:(?<=\/) )?/g, "$1");
  return end === -1 && at + MAX_PHRASE_WORDS >= words.length ? text : `${text}…`;
}

function hasArticle(words: string[], at: number): boolean {
  return ARTICLES.has(words[at + 1] ?? "");
}

/** "Updates: …" and "Changes are saved" open with a noun. */
function isHeading(words: string[], at: number): boolean {
  return /^(?:|:|are|is|can|may|will|must|should|have|include|of|with|in|that|and)$/.test(words[at + 1] ?? "");
}

/** Later sentences mostly say how a tool works ("Removes duplicates", "Runs the SHOW command"), not what else it does. */
function isTelling(act: ToolAction, lead: ToolAction | undefined, words: string[]): boolean {
  if (act.category === "Read") return false;
  if (act.category === "Financial" || FINAL.has(act.verb) || words.slice(0, 4).includes("also")) return !act.isVague;
  if (lead?.category === "Write") return /\b(?:script|command)s?\b/.test(act.text);
  return !act.isVague && (lead === undefined || (lead.category === "Read" && LASTING.test(act.text)));
}
