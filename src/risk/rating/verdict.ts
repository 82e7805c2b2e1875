import { isObject, type Json } from "../../json/value.ts";
import type { Category } from "../../policy/model.ts";
import type { Parameter } from "../parameters.ts";
import { singular, wordSet } from "../words.ts";
import { type Act, gravest, isGraver } from "./act.ts";
import { actsOfName, endsInInformation, INFORMATION } from "./name.ts";
import type { Reading } from "./reading.ts";
import { actsOfChoices, takesCode } from "./schema.ts";
import { verbInProse } from "./verbs.ts";

const ONLY_READS =
  /(?<!not |non-)\bread[- ]?only\b(?! (?:mode|flag|replica|user))|\bonly (?:select|read)\b|\bselect (?:statements? |quer(?:y|ies) )?only\b|\bselect (?:query|queries|statements?)\b|\bno side[- ]effects\b/i;
const FOR_GOOD =
  /(?<!not |never |n't )\b(?:permanently (?:delet|remov|eras|destroy)\w{1,3}|(?:is|are) irreversible|can(?:not|'t) be (?:undone|reversed|recovered))/i;
const QUERY_LANGUAGE = /\b(?:sql|cypher|graphql|partiql|gremlin)\b/i;
const SEARCH_LANGUAGE = /\b(?:kql|kusto|promql|logql|traceql|jql|cql search|nrql|soql|lucene)\b/i;
const DESTINATION = /(?:^|_)(?:save|output|out|dest|destination|target|local)_?(?:path|dir|directory|file|folder)/i;
/** How a tool that is named as a read may go about it: "Calls the API", "Creates a summary". */
const MEANS =
  /^(?:call|run|execute|send|create|pull|invoke|submit|issue)s? .{0,50}\b(?:request|api|endpoint|query|summary|list|overview|content|view function)\b/;
const NO_MEANS = /\b(?:sql|cypher|graphql|command|script|arbitrary|any|delete|put|patch|new|pull request)\b/;
const QUESTION = wordSet("what which who how when where is are does whether");
/** Verbs that only add, so that nothing is lost by them. */
const ADDING = wordSet(
  "create add insert append send post reply comment upload generate register invite copy clone fork",
);
/** Verbs that look at code and do not run it. */
const STUDYING = wordSet(
  "validate explain analyze analyse lint check parse describe review scan suggest estimate verify",
);
/** Verbs that a read may do to its result. */
const SHAPING = wordSet("group sort format split arrange take capture plan draft design draw export transcribe index");
const UMBRELLAS = wordSet("manage handle control perform interact operate");

/** The acts that decide a tool's category, the weightiest first. None if nothing shows what it does. */
export function verdictOf(reading: Reading, annotations: Json | undefined): Act[] {
  const stated = statedActs(reading);
  const acts = stated.length > 0 ? stated : impliedActs(reading);
  for (const raise of [byChoices, byCode, bySaving, byFinality]) raiseBy(acts, raise(reading, acts[0]));
  raiseBy(acts, byHints(annotations, acts[0]));
  return acts;
}

function raiseBy(acts: Act[], act: Act | undefined): void {
  const [current] = acts;
  if (act && (!current || isGraver(act.category, current.category))) acts.unshift(act);
}

/** Where name and description differ, the clear one wins over the vague one, and then the graver. */
function statedActs(reading: Reading): Act[] {
  const { name, account } = reading;
  const named = actsOfName("name", name, account.lead);
  const isNamedRead = named[0]?.category === "Read" && !named[0].isVague;
  const described = account.acts.filter((act) => !(isNamedRead && act === account.lead && isMeans(act)));
  const all = [...named, ...described].map((act) => asQuery(act, reading));
  const clear = all.filter(({ isVague }) => !isVague);
  // A vague name, such as "backup", is made clear by a description that opens with the same verb.
  const echoed = all.filter(({ verb, isVague }) => isVague && verb === named[0]?.verb && verb === account.lead?.verb);
  const isEchoClear = echoed[0]?.category !== "Read" && !UMBRELLAS.has(echoed[0]?.verb ?? "");
  const candidates = clear.length > 0 ? [...clear, ...(isEchoClear ? echoed : [])] : all;
  const isUmbrella = all.some(({ verb }) => UMBRELLAS.has(verb)) && clear[0]?.category !== "Read";
  if (isUmbrella) candidates.push(...account.listed.filter(({ isVague }) => !isVague));

  // "unstar" is described as "Remove a star", and is still a change that can be undone.
  const isReversal = named[0]?.category === "Write" && /^(?:un|dis|de[at])/.test(named[0].verb);
  const weighed = candidates.filter(({ verb }) => !(isReversal && verb === "remove"));
  const top = gravest(weighed);
  return top && top.category !== "Other"
    ? [top, ...weighed.filter((act) => act !== top && act.category === top.category)]
    : [];
}

function isMeans({ text, verb }: Act): boolean {
  return SHAPING.has(verb) || (MEANS.test(text) && !NO_MEANS.test(text));
}

/** "Execute a query" reads if the query can only read. In a language that can also write, it runs code. */
function asQuery(act: Act, { name, description, account }: Reading): Act {
  if (!/^(?:run|execute|perform|query)$/.test(act.verb)) return act;
  const words = act.source === "name" ? name : account.opening;
  if (!words.some((word) => /^(?:query|queries|sql|select|cypher)$/.test(word))) return act;
  const mayWrite = /\b(?:insert|update|delete|ddl|dml|mutations?|write)\b/i.test(account.opening.join(" "));
  if ((ONLY_READS.test(description) || SEARCH_LANGUAGE.test(description)) && !mayWrite)
    return { ...act, category: "Read", isVague: false };
  const isOpen = mayWrite || QUERY_LANGUAGE.test(account.opening.join(" "));
  if (isOpen) return { ...act, category: "Execute", isVague: false };
  const isNamedQuery = name.includes("query") && !name.some((word) => /^(?:run|exec|execute)$/.test(word));
  return isNamedQuery ? { ...act, category: "Read" } : act;
}

/** Without a verb, a tool reads only if it is named or described as information, and no change is mentioned. */
function impliedActs({ name, description, account }: Reading): Act[] {
  const { opening, listed } = account;
  const change = gravest(listed.filter(({ category, isVague }) => category !== "Read" && !isVague));
  if (change) return [change];
  if (name.some((word, at) => word === "to" && at > 0 && at === name.length - 2))
    return [found("name", name.slice(-3).join(" "), "Write")];
  if (opening.some(isClearChange)) return [];
  if (endsInInformation(name)) return [found("name", name.at(-1) ?? "", "Read")];
  const claim = ONLY_READS.exec(description)?.[0];
  const subject = QUESTION.has(opening[0] ?? "") ? opening[0] : opening.slice(0, 6).find(isInformation);
  // An unknown word that ends in s, before an article, is most likely a verb that we do not know.
  const hasUnknownVerb = /^(?:a|an|the|all|your)$/.test(opening[1] ?? "") && !QUESTION.has(opening[0] ?? "");
  const text = claim ?? (hasUnknownVerb ? undefined : subject);
  return text ? [found("description", text, "Read")] : [];
}

function isInformation(word: string): boolean {
  return INFORMATION.has(singular(word));
}

function isClearChange(word: string): boolean {
  const verb = verbInProse(word);
  return verb !== undefined && verb.category !== "Read" && !verb.isAlsoNoun;
}

function byChoices({ parameters }: Reading, current: Act | undefined): Act | undefined {
  // An optional `action` of a tool that plainly reads is a filter, as in a search of an audit log.
  const isPlainRead = current?.category === "Read" && current.source === "name" && !current.isVague;
  const acts = actsOfChoices(isPlainRead ? parameters.filter(({ required }) => required) : parameters);
  const isHttp = ({ text }: Act): boolean => /^(?:post|patch)$/i.test(text);
  return gravest(acts.filter((act) => !current || !act.isVague || isHttp(act)));
}

function byCode({ parameters, description }: Reading, current: Act | undefined): Act | undefined {
  // What a Write tool takes as code or SQL it mostly stores. A command is there to be run.
  const isRun = ({ name }: Parameter): boolean => current?.category !== "Write" || /command|cmd/i.test(name);
  const parameter = parameters.find((each) => (each.required || !current) && takesCode(each) && isRun(each));
  if (!parameter || STUDYING.has(current?.verb ?? "") || ONLY_READS.test(description)) return undefined;
  return found(`parameter ${parameter.name}`, parameter.name, "Execute");
}

/** What is downloaded or generated is a read only while it comes back in the result. */
function bySaving({ parameters, description }: Reading, current: Act | undefined): Act | undefined {
  if (current?.verb !== "download" && current?.verb !== "generate") return undefined;
  const place =
    /\b(?:to|onto|into) (?:an? |the )?(?:disk|server|local|file|directory|folder|specified)\b|\b(?:saves?|saved|stores)\b/i;
  const text = place.exec(description)?.[0] ?? parameters.find(({ name }) => DESTINATION.test(name))?.name;
  return text === undefined ? undefined : found("definition", text, "Write");
}

function byFinality({ description }: Reading, current: Act | undefined): Act | undefined {
  if (current && (current.category !== "Write" || ADDING.has(current.verb))) return undefined;
  const text = FOR_GOOD.exec(description)?.[0];
  return text === undefined ? undefined : found("description", text, "Destructive");
}

/** Servers set `destructiveHint` on anything that is not a read, so it does not raise what only adds or runs. */
function byHints(annotations: Json | undefined, current: Act | undefined): Act | undefined {
  if (!isObject(annotations)) return undefined;
  const isSpared = current?.category === "Execute" || ADDING.has(current?.verb ?? "");
  if (annotations.destructiveHint === true && annotations.readOnlyHint !== true && !isSpared)
    return found("annotations", "destructiveHint: true", "Destructive");
  return annotations.readOnlyHint === false ? found("annotations", "readOnlyHint: false", "Write") : undefined;
}

function found(source: string, text: string, category: Category): Act {
  return { source, text, verb: "", category, isVague: false };
}
