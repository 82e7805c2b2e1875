import { wordSet } from "../../text/strings.ts";
import { found, gravest, type ToolAction } from "./act.ts";
import { claimOfReading } from "./harmless.ts";
import { endsInInformation, isInformation, isState } from "./information.ts";
import type { ParsedTool } from "./reading.ts";
import { verbInProse, verbOf } from "./verbs.ts";

// Many reads have no verb. They are named and described as what they return.

const MAX_SUBJECT_WORDS = 6;
const QUESTIONS = wordSet("what which who how when where is are has does whether");
/** Words that select existing things, and so suggest a read. */
const PICKING = wordSet("all current latest recent upcoming trending popular top available nearby today's");
/** Before a status noun these are nouns too, even if the description repeats them: "Test results for a run". */
const TOPICS = wordSet("build test deploy install commit index order call type release setup transfer trade run");
const PLACING = wordSet("of for in from near by between within");
const DETERMINERS = wordSet("a an the all your");

/** Whether the verb that a name seems to have is a noun, as in `build_status`: "Status of the latest build". */
export function isNamedAsThing({ name, prose: { opening, acts, lead } }: ParsedTool): boolean {
  const [first = "", second] = opening;
  if (acts.length > 1 || lead?.isVague === false) return false;
  const at = name.findIndex((word) => verbOf(word));
  const verb = verbOf(name[at] ?? "");
  // `alerts`: "Alerts for a region".
  if (!verb) return lead !== undefined && name.at(-1) === first && isPluralSubject(opening);
  if (!(verb.isAlsoNoun || TOPICS.has(verb.base)) || /^(?:Destructive|Read)$/.test(verb.category)) return false;
  if (name.slice(at + 1).some(isClearChange)) return false;
  const isTopic = TOPICS.has(verb.base) && isState(name[at + 1]);
  if (lead) return isTopic && (first === verb.base ? isState(second) : isState(first) && isPluralSubject(opening));
  if (opening.length === 0 || opening.some(isClearChange) || hasUnknownVerb(opening)) return false;
  return isTopic || opening.slice(0, 3).some(isState);
}

/** Without a verb, a tool reads only if it is named or described as information, and no change is mentioned. */
export function impliedActs({ name, description, prose: { opening, listed } }: ParsedTool): ToolAction[] {
  const change = gravest(listed.filter(({ category, isVague }) => category !== "Read" && !isVague));
  if (change) return [change];
  if (name.length > 2 && name.at(-2) === "to" && name.at(-3) !== "how")
    return [found("name", name.slice(-3).join(" "), "Write")];
  if (opening.some((word, at) => isClearChange(word) && !(TOPICS.has(word) && isState(opening[at + 1])))) return [];
  const isUnknown = hasUnknownVerb(opening);
  if (!isUnknown && endsInInformation(name)) return [found("name", name.at(-1) ?? "", "Read")];
  const text = claimOfReading(description) ?? (isUnknown ? undefined : subjectOf(opening));
  return text ? [found("description", text, "Read")] : [];
}

/** The words which show that a sentence names a result: "What is", "Latest block", "Pods in a namespace". */
function subjectOf(opening: string[]): string | undefined {
  const [first = "", second = ""] = opening;
  if (QUESTIONS.has(first) || isPluralSubject(opening) || PICKING.has(first === "the" ? second : first))
    return opening.slice(0, 3).join(" ");
  return opening.slice(0, MAX_SUBJECT_WORDS).find(isInformation);
}

function isPluralSubject([first = "", second = ""]: string[]): boolean {
  return /[^su]s$/.test(first) && PLACING.has(second);
}

/** An unknown word before an article is most likely a verb that we do not know. */
function hasUnknownVerb([first = "", second = ""]: string[]): boolean {
  return DETERMINERS.has(second) && !QUESTIONS.has(first);
}

function isClearChange(word: string): boolean {
  const verb = verbInProse(word);
  return verb !== undefined && verb.category !== "Read" && !verb.isAlsoNoun;
}
