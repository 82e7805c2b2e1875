import { isObject, type Json } from "../../json/value.ts";
import { wordSet } from "../../text/strings.ts";
import { found, gravest, isGraver, type ToolAction } from "./act.ts";
import { parameterRun } from "./code.ts";
import { byInstalling, bySubscribing } from "./consequences.ts";
import { asComputation, asQuery, asSelection } from "./harmless.ts";
import { impliedActs, isNamedAsThing } from "./implied.ts";
import { actsOfName } from "./name.ts";
import type { ParsedTool } from "./reading.ts";
import { bySaving } from "./saving.ts";
import { actsOfChoices } from "./schema.ts";
import { Terms } from "./terms.ts";

const FOR_GOOD =
  /(?<!not |never |n't )\b(?:permanently (?:delet|remov|eras|destroy)\w{1,3}|(?:is|are) irreversible|can(?:not|'t) be (?:undone|reversed|recovered))/i;
/** Verbs that may describe how a reading tool works: "Calls the API", "Creates a summary". */
const MEANS =
  /^(?:call|run|execute|send|create|pull|invoke|submit|issue)s? .{0,50}\b(?:request|api|endpoint|query|question|search|audit|linter|summary|list|overview|preview|content|view function)\b/;
const NO_MEANS = /\b(?:sql|cypher|graphql|command|script|arbitrary|any|delete|put|patch|new|pull request)\b/;
/** Verbs that only add, so that nothing is lost by them. */
const ADDING = wordSet(
  "create add insert append send post reply comment upload generate register invite copy clone fork",
);
/** Verbs of everyday work, which at most replace what was there, as any edit does. */
const EDITING =
  wordSet(`update edit write modify set patch put save upsert replace rename move mark assign transition link
  fill select handle close resize toggle change reorder reschedule archive complete format sort split merge unmerge
  accept decline dismiss snooze respond forward`);
/** An edit to one of these can take a system down or lose its data. */
const SYSTEMS =
  new Terms(`server cluster vm instance disk volume database db schema deployment resource namespace config
  configuration param parameter policy vault backup kubectl infrastructure network dns`);
/** Verbs that a read may do to its result. */
const SHAPING = wordSet("group sort format split arrange take capture plan draft design draw export transcribe index");
const MOVING = wordSet("transfer swap bridge supply");
const RECIPIENT =
  /^(?:(?:recipient|beneficiary|receiver)(?:_\w+)?|iban|to|(?:to|destination)_(?:address|account|wallet|iban)(?:_id)?)$/;
const UMBRELLAS = wordSet("manage handle control perform interact operate access");

/** The actions that decide a tool's category, the most severe first. Empty if nothing shows what it does. */
export function verdictOf(reading: ParsedTool, annotations: Json | undefined): ToolAction[] {
  const stated = isNamedAsThing(reading) ? [] : statedActs(reading);
  const acts = stated.length > 0 ? stated : impliedActs(reading);
  for (const raise of [byChoices, byCode, bySaving, byAmount, byFinality, byInstalling, bySubscribing])
    raiseBy(acts, raise(reading, acts[0]));
  raiseBy(acts, byHints(annotations, reading, acts[0]));
  return acts;
}

function raiseBy(acts: ToolAction[], act: ToolAction | undefined): void {
  const [current] = acts;
  if (act && (!current || isGraver(act.category, current.category))) acts.unshift(act);
}

/** Where name and description differ, a clear verb wins over a vague one, and then the more severe wins. */
function statedActs(reading: ParsedTool): ToolAction[] {
  const { name, prose } = reading;
  const named = actsOfName("name", name, prose.lead);
  const isNamedRead = named[0]?.category === "Read" && !named[0].isVague;
  const described = prose.acts.filter((act) => !(isNamedRead && act === prose.lead && isMeans(act)));
  const all = [...named, ...described].map((act) =>
    asSelection(asComputation(asQuery(act, reading), reading), reading),
  );
  const clear = all.filter(({ isVague }) => !isVague);
  // A vague name, such as "backup", is made clear by a description that opens with the same verb.
  const echoed = all.filter(({ verb, isVague }) => isVague && verb === named[0]?.verb && verb === prose.lead?.verb);
  const isEchoClear = echoed[0]?.category !== "Read" && !UMBRELLAS.has(echoed[0]?.verb ?? "");
  const candidates = clear.length > 0 ? [...clear, ...(isEchoClear ? echoed : [])] : all;
  const isUmbrella = all.some(({ verb }) => UMBRELLAS.has(verb)) && clear[0]?.category !== "Read";
  if (isUmbrella) candidates.push(...prose.listed.filter(({ isVague }) => !isVague));

  // "unstar" is described as "Remove a star", and "set_due_date" as "Set or clear a date". Both can be undone.
  const isUndoable =
    named[0]?.category === "Write" && /^(?:un|dis|de[at]|(?:set|update|move|toggle)$)/.test(named[0].verb);
  const weighed = candidates.filter(
    ({ verb, source }) => !(isUndoable && source !== "name" && /^(?:remove|clear)$/.test(verb)),
  );
  const top = gravest(weighed);
  return top && top.category !== "Other"
    ? [top, ...weighed.filter((act) => act !== top && act.category === top.category)]
    : [];
}

function isMeans({ text, verb }: ToolAction): boolean {
  return SHAPING.has(verb) || (MEANS.test(text) && !NO_MEANS.test(text));
}

function byChoices({ parameters }: ParsedTool, current: ToolAction | undefined): ToolAction | undefined {
  // An optional `action` of a tool that plainly reads is a filter, as in a search of an audit log.
  const isPlainRead = current?.category === "Read" && current.source === "name" && !current.isVague;
  const acts = actsOfChoices(isPlainRead ? parameters.filter(({ required }) => required) : parameters);
  const isHttp = ({ text }: ToolAction): boolean => /^(?:post|patch)$/i.test(text);
  return gravest(acts.filter((act) => !current || !act.isVague || isHttp(act)));
}

function byCode(tool: ParsedTool, current: ToolAction | undefined): ToolAction | undefined {
  const parameter = parameterRun(tool, current);
  const isMain = parameter && (parameter.required || !current || current.category === "Read");
  return isMain ? found(`parameter ${parameter.name}`, parameter.name, "Execute") : undefined;
}

/** A transfer may move a file or a ticket. If it takes an amount, it moves money, as does any amount with a recipient. */
function byAmount({ parameters }: ParsedTool, current: ToolAction | undefined): ToolAction | undefined {
  if (current?.category === "Read") return undefined;
  const isMoving = MOVING.has(current?.verb ?? "");
  const isPaying = parameters.some(({ key }) => RECIPIENT.test(key));
  const amount = parameters.find(
    ({ key, required }) => key.startsWith("amount") && (isPaying || (isMoving && required)),
  );
  return amount && found("definition", amount.name, "Financial");
}

function byFinality({ description }: ParsedTool, current: ToolAction | undefined): ToolAction | undefined {
  if (current && (current.category !== "Write" || ADDING.has(current.verb))) return undefined;
  const text = FOR_GOOD.exec(description)?.[0];
  return text === undefined ? undefined : found("description", text, "Destructive");
}

/** Servers set `destructiveHint` on anything but a read, so what adds, edits or runs is at most raised to Write. */
function byHints(
  annotations: Json | undefined,
  { nouns }: ParsedTool,
  current: ToolAction | undefined,
): ToolAction | undefined {
  if (!isObject(annotations)) return undefined;
  const verb = current?.verb ?? "";
  const isEdit = current?.category === "Write" && EDITING.has(verb) && !SYSTEMS.find(nouns.name);
  // Some libraries send the protocol's defaults for a tool whose author set no hint.
  const isDefault = annotations.idempotentHint === false && annotations.openWorldHint === true;
  const isPlainRead = isDefault && current?.category === "Read" && !current.isVague;
  const isSpared = (current?.category === "Execute" && !current.because) || ADDING.has(verb) || isEdit || isPlainRead;
  if (annotations.destructiveHint === true && annotations.readOnlyHint !== true)
    return found("annotations", "destructiveHint: true", isSpared ? "Write" : "Destructive");
  return annotations.readOnlyHint === false ? found("annotations", "readOnlyHint: false", "Write") : undefined;
}
