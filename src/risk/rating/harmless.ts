import { wordSet } from "../../text/strings.ts";
import type { ToolAction } from "./act.ts";
import type { ParsedTool } from "./reading.ts";
import { subjectOf, Terms } from "./terms.ts";

// Some verbs sound like more than a read, and the rest of the description shows that they are not.

/** Claims to be read-only that are about the tool itself, not about one of its modes or another tool. */
const ONLY_READS =
  /(?<!not |non-|prefer |prefer the |use the |for |if |when )\bread[- ]?only\b(?! (?:mode|flag|replica|user|by default))|(?<!mode, )\bonly (?:select|read)s?\b|\bselect (?:statements? |quer(?:y|ies) )?only\b|(?<!for |as |and |, )\bselect (?:query|queries|statements?)\b(?!,)|\bno side[- ]effects\b/i;
/** Stricter, since "Generate a read-only key" and "Export a table without changing it" still create something. */
const LEAVES_NOTHING =
  /(?:^|[.(] ?|\b(?:this|tool|it) is )read-only[.):;,]|\bnothing is (?:written|saved|stored)\b|\bno side[- ]effects\b|\bdoes not (?:save|store|persist|write) (?:it|them|anything)\b|\bwithout (?:saving|broadcasting|submitting)\b/i;
/** A tool that writes in some mode, or that sends its reads elsewhere, may well mention reading further on. */
const HAS_MODES =
  /\bread[- ]only (?:mode|by default)\b|\bread(?:[-/ ]| and | or )write\b|\b(?:allow[- _]writes?|writes are enabled)\b|\bcommit(?:s|ted)?\b/i;

const QUERYING = wordSet("run execute perform query");
const QUERY = wordSet("query queries sql select cypher");
const WRITING = /\b(?:insert|update|delete|ddl|dml|mutations?|write)\b/i;
const NO_WRITING = /\b(?:no|not|without|cannot)\b.*/;
const READING = wordSet("read readonly select");
export const QUERY_LANGUAGE = /\b(?:t?sql|(?:open)?cypher|graphql|partiql|gremlin|surrealql|aql|n1ql|edgeql)\b/i;
/** Languages in which nothing can be changed. */
const SEARCH_LANGUAGE =
  /\b(?:kql|kusto|promql|metricsql|logs?ql|traceql|jql|cql search|nrql|so[qs]l|dql|es\|?ql|gaql|wiql|lucene)\b/i;

/** Verbs that may do no more than work out an answer. */
const COMPUTING = wordSet(
  "generate produce compose convert transform render format normalize export simulate plan draft",
);
const AS_TEXT = /\b(?:as|in) (?:\w{1,12} ){0,4}(?:json|ejson|yaml|csv|text|markdown|xml|base64|string)\b(?! file)/;
const RETURNS_CONTENT = /\breturns? (?:its|the|their) (?:\w{1,12} )?(?:contents?|text)\b/;

const SELECTING = wordSet("connect reconnect disconnect select switch use");
const KEEPS_CONNECTION = /^(?:save|store|establish|open|create|close)s? (?:\w{1,12} ){0,2}connection\b/;
const CONTEXTS =
  new Terms(`database db connection cluster server instance host broker context project workspace organization
  org tenant tab device`);
/** Connecting one of these to something lasts, and selecting one fills in a form. */
const ATTACHMENTS =
  new Terms(`integration repository repo domain network volume node provider webhook branch plan option
  element dropdown`);

/** The words in which a description says that the tool only reads. */
export function claimOfReading(description: string): string | undefined {
  const claim = ONLY_READS.exec(description);
  const isInOpening = claim && !/[.\n]\s/.test(description.slice(0, claim.index));
  return claim && (isInOpening || !HAS_MODES.test(description)) ? claim[0] : undefined;
}

/** Whether a tool's name, description or parameters say that its query can only read. */
export function isReadingQuery({ name, description, prose, parameters }: ParsedTool): boolean {
  if (WRITING.test(prose.opening.join(" ").replace(NO_WRITING, ""))) return false;
  return (
    name.some((word) => READING.has(word)) ||
    claimOfReading(description) !== undefined ||
    SEARCH_LANGUAGE.test(description) ||
    parameters.some((each) => each.required && claimOfReading(each.description) !== undefined)
  );
}

/** "Execute a query" reads if the query can only read. In a language that can also write, it runs code. */
export function asQuery(act: ToolAction, tool: ParsedTool): ToolAction {
  if (!QUERYING.has(act.verb)) return act;
  const { name, prose } = tool;
  const words = act.source === "name" ? name : prose.opening;
  if (!words.some((word) => QUERY.has(word) || SEARCH_LANGUAGE.test(word))) return act;
  const opening = prose.opening.join(" ");
  if (isReadingQuery(tool)) return asRead(act);
  if (WRITING.test(opening) || QUERY_LANGUAGE.test(opening)) return { ...act, category: "Execute", isVague: false };
  const isNamedQuery = name.includes("query") && !name.some((word) => /^(?:run|exec|execute)$/.test(word));
  return isNamedQuery ? { ...act, category: "Read" } : act;
}

/** "Export the rules as JSON", "Open a file and return its text" and "Plan a move. Nothing is saved" only answer. */
export function asComputation(act: ToolAction, { description, prose }: ParsedTool): ToolAction {
  const says = (pattern: RegExp): boolean => pattern.test(prose.opening.join(" "));
  const onlyAnswers =
    (act.verb === "export" && says(AS_TEXT)) ||
    (act.category === "Other" && says(RETURNS_CONTENT)) ||
    (COMPUTING.has(act.verb) && act.category !== "Financial" && LEAVES_NOTHING.test(description));
  return onlyAnswers && act.category !== "Destructive" ? asRead(act) : act;
}

/** "Connect to a database" and "Select a project" only choose what later calls act on. */
export function asSelection(act: ToolAction, { nouns }: ParsedTool): ToolAction {
  if (!SELECTING.has(act.verb) && !KEEPS_CONNECTION.test(act.text)) return act;
  const words = [...nouns.name, ...subjectOf(nouns.opening)];
  return nouns.name.some((word) => SELECTING.has(word)) && CONTEXTS.find(words) && !ATTACHMENTS.find(words)
    ? asRead(act)
    : act;
}

function asRead(act: ToolAction): ToolAction {
  return { ...act, category: "Read", isVague: false };
}
