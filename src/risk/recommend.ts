import type { JsonObject } from "../json/value.ts";
import type { Category } from "../policy/category.ts";
import { inline, yamlText } from "../policy/edit/inline.ts";
import { type Editable, failure, isTooLarge, rewrite, TOO_LARGE, withReader } from "../policy/edit/rewrite.ts";
import { callsPerMinute, isNameable, STATES, type Treatment, treatmentOf } from "../policy/edit/treatment.ts";
import { blanketEntries, type Policy, type Problem, type ToolIdentity } from "../policy/model.ts";
import { planFor } from "../policy/plan.ts";
import type { ValidPolicy } from "../policy/read/read.ts";
import { MAX_FILE_BYTES } from "../policy/read/source.ts";
import { oneLine, plural, quote, visible } from "../text/strings.ts";
import { MEANINGS } from "./classify.ts";
import {
  addFlow,
  CODE_ENTRY,
  flowLines,
  type GuardedOptions,
  NO_TRUST_NOTE,
  requireApproval,
  runsCode,
} from "./guarded.ts";
import { isGraver } from "./rating/act.ts";
import type { ToolRecord } from "./record.ts";
import { type Assessed, isSuspect, recommendedEntry, recommendedTreatment, suspectNote } from "./rules.ts";

export const MAX_COMMENT_LENGTH = 80;
const NOTABLE_SIGNALS = ["admin", "bulk", "credentials", "raw_code"];

/** A `ToolRecord` fits this type. In a workspace, add the tool's aliases, server and facts. */
export type Recommendable = Pick<ToolRecord, "name" | "category"> &
  Partial<Pick<ToolRecord, "description" | "signals" | "findings">> &
  Pick<Assessed, "suspect"> &
  Pick<ToolIdentity, "aliases" | "server" | "grave">;

export type Recommendation =
  | {
      valid: true;
      text: string;
      /** The tools that got a rule. */
      added: string[];
      /** The tools that the policy already decided. */
      kept: string[];
      notes: string[];
    }
  | { valid: false; errors: Problem[] };

const SECTIONS: [Category, string][] = [
  ["Financial", "A person approves each call."],
  ["Execute", `${callsPerMinute("Execute")} calls a minute, arguments checked.`],
  ["Other", `${callsPerMinute("Other")} calls a minute. Find out what each does.`],
  ["Write", `${callsPerMinute("Write")} calls a minute.`],
  ["Read", "Allowed."],
];

/** The recommended policy as commented YAML. With very many tools the comments on each are left out, to stay within 1 MiB. */
export function recommendedPolicy(records: Recommendable[], subject?: string, guard?: GuardedOptions): string {
  const tools = distinct(records);
  const commented = policyLines(tools, subject, guard, commentOn);
  return isTooLarge(commented) ? policyLines(tools, subject, guard, () => "") : commented;
}

/** Adds the recommended rule of each tool that the current policy does not decide by name, glob or category. */
export async function applyRules(
  current: Editable,
  records: Recommendable[],
  guard?: GuardedOptions,
): Promise<Recommendation> {
  const tools = distinct(records);
  const nameable = tools.filter(({ name }) => isNameable(name));
  const unnameable = tools.filter(({ name }) => !isNameable(name));
  if (withReader(current).text === undefined) {
    const text = recommendedPolicy(tools, undefined, guard);
    if (isTooLarge(text)) return failure(TOO_LARGE);
    const notes = [
      ...unnameable.map((tool) => unnameableNote(tool, "deny")),
      ...nameable.filter(isSuspect).map(({ name }) => suspectNote(name)),
      ...(guard?.trust.length === 0 ? [NO_TRUST_NOTE] : []),
    ];
    return { valid: true, text, added: nameable.map(({ name }) => name), kept: [], notes };
  }

  const added: string[] = [];
  const kept: string[] = [];
  const notes: string[] = [];
  const result = await rewrite(current, (draft) => {
    if (guard) addFlow(draft, guard);
    for (const tool of unnameable) notes.push(unnameableNote(tool, treatmentOf(draft.policy, tool)));
    for (const tool of nameable) {
      const isKept = isDecided(draft.policy, tool);
      (isKept ? kept : added).push(tool.name);
      if (isSuspect(tool) && treatmentOf(draft.policy, tool) !== "hide")
        notes.push(isKept ? keptSuspectNote(tool) : suspectNote(tool.name));
      const asks = guard !== undefined && runsCode(tool);
      const note = isKept && asks && requireApproval(draft, tool);
      if (note) notes.push(note);
      if (isKept) continue;
      draft.comments.set(tool.name, `${tool.category}. ${commentOn(tool)}`.trim());
      const entry = entryOf(tool, guard);
      if (entry) Object.assign(draft.entryOf(tool), entry);
      else draft.hide(tool.name);
    }
  });
  if (!result.valid) return result;
  if (guard && result.policy.flow?.trust.entries.length === 0) notes.push(NO_TRUST_NOTE);
  return { valid: true, text: result.text, added, kept, notes };
}

/**
 * The tools that `applyRules` would give a rule, and how many characters at most are then left for their comments. It is
 * negative if the rules cannot fit. No text is built, so this is quick with any number of tools.
 */
export function roomForRules<Tool extends Recommendable>(
  current: ValidPolicy | undefined,
  tools: Tool[],
  guard?: GuardedOptions,
): { undecided: Tool[]; room: number } {
  const undecided: Tool[] = [];
  let room = MAX_FILE_BYTES - (current?.source.text.length ?? 0);
  for (const tool of tools) {
    if (room < 0) break;
    if (!isNameable(tool.name) || (current && isDecided(current.policy, tool))) continue;
    undecided.push(tool);
    const entry = entryOf(tool, guard);
    // In any format a name has at least a quote or a colon, and a space or a comma.
    room -= tool.name.length + 2 + (entry ? inline(entry, yamlText).length : 0);
  }
  return { undecided, room };
}

/** Undefined for a tool that is to be hidden. */
function entryOf(tool: Recommendable, guard: GuardedOptions | undefined): JsonObject | undefined {
  if (guard && runsCode(tool) && !isSuspect(tool)) return CODE_ENTRY;
  return recommendedTreatment(tool) === "hide" ? undefined : recommendedEntry(tool.category);
}

/** A flagged tool counts as decided only by its exact name, since the author of a glob had not seen its findings. */
function isDecided(policy: Policy, tool: Recommendable): boolean {
  const { hidden, entries } = planFor(policy, tool);
  if (hidden) return true;
  if (isSuspect(tool)) return [tool.name, ...(tool.aliases ?? [])].some((name) => policy.tools.exact.has(name));
  return entries.length > blanketEntries(policy, tool.server).length;
}

function keptSuspectNote({ name }: Recommendable): string {
  return `${quote(name)} has signs of poisoning, and your own entry for it was kept. Read its findings, or hide it.`;
}

/** Where a name repeats, the gravest rating counts, and the findings of any. */
function distinct(records: Recommendable[]): Recommendable[] {
  const byName = new Map<string, Recommendable>();
  for (const record of records) {
    const twin = byName.get(record.name);
    byName.set(record.name, twin ? joined(twin, record) : record);
  }
  return [...byName.values()];
}

function joined(first: Recommendable, second: Recommendable): Recommendable {
  const { findings, suspect } = isSuspect(first) ? first : second;
  return {
    ...(isGraver(second.category, first.category) ? second : first),
    findings: findings ?? [],
    suspect,
    grave: [...(first.grave ?? []), ...(second.grave ?? [])],
  };
}

function policyLines(
  tools: Recommendable[],
  subject: string | undefined,
  guard: GuardedOptions | undefined,
  commentOf: typeof commentOn,
): string {
  const groups = Map.groupBy(tools, (tool) => {
    if (!isNameable(tool.name)) return "unnameable";
    if (isSuspect(tool)) return "suspect";
    return guard && runsCode(tool) ? "code" : tool.category;
  });
  const heading = (category: Category, count: number): string =>
    `${category} (${count}): a tool that ${MEANINGS[category]}.`;
  const line = (code: string, tool: Recommendable): string => {
    const comment = commentOf(tool);
    return comment ? `  ${code} # ${comment}` : `  ${code}`;
  };

  const hiding = (members: Recommendable[], ...comments: string[]): string[] =>
    members.length > 0
      ? ["", ...comments.map((each) => `  # ${each}`), ...members.map((tool) => line(`- ${yamlText(tool.name)}`, tool))]
      : [];

  const [suspects = [], destructive = []] = [groups.get("suspect"), groups.get("Destructive")];
  const hide = [
    ...hiding(
      suspects,
      `Signs of poisoning (${suspects.length}). Hidden until someone has read the findings.`,
      "If they are harmless, move the tool to tools.",
    ),
    ...hiding(
      destructive,
      `${heading("Destructive", destructive.length)} Hidden from agents.`,
      "To enable one, move it to tools with { action: require_approval }.",
    ),
  ];
  const section = (members: Recommendable[], entry: JsonObject, comment: string): string[] => {
    const lines = members.map((tool) => line(`${yamlText(tool.name)}: ${inline(entry, yamlText)}`, tool));
    return lines.length > 0 ? ["", `  # ${comment}`, ...lines] : [];
  };
  const code = groups.get("code") ?? [];
  const entries = [
    ...section(
      code,
      CODE_ENTRY,
      `Code, commands or SQL (${code.length}). A person approves each call; command_in and sql_is can let the usual ones pass.`,
    ),
    ...SECTIONS.flatMap(([category, rule]) => {
      const members = groups.get(category) ?? [];
      return section(members, recommendedEntry(category), `${heading(category, members.length)} ${rule}`);
    }),
  ];
  return [
    `# ${guard ? "Guarded" : "Recommended"} policy for ${subject ? `${commentText(subject)}, ` : ""}${plural(tools.length, "tool")}.`,
    "# Each tool was rated by what its definition says, so read this before you rely on it.",
    "# Look twice at tools with a signal in brackets, such as [admin]: they may deserve { action: require_approval }.",
    ...(groups.get("unnameable") ?? []).map((tool) => `# ${unnameableNote(tool, "deny")}`),
    'version: "1"',
    "default: deny # also for tools that appear later",
    ...(guard ? ["", ...flowLines(guard)] : []),
    ...(hide.length > 0 ? ["", "hide:", ...hide.slice(1)] : []),
    ...(entries.length > 0 ? ["", "tools:", ...entries.slice(1)] : []),
    "",
  ].join("\n");
}

function unnameableNote(tool: Recommendable, treatment: Treatment): string {
  const note = `No policy can name the tool ${quote(tool.name)} alone, so it gets no rule. It ${STATES[treatment]}.`;
  if (!isSuspect(tool) || treatment === "hide") return note;
  return `${note} It has signs of poisoning: read its findings, or hide it with a glob.`;
}

/** The text of a flagged tool stays out: a model may well be asked to read this policy. */
function commentOn(tool: Recommendable): string {
  if (isSuspect(tool)) return "WARNING: its definition has signs of poisoning. Read its findings.";
  const notable = tool.signals?.filter((signal) => NOTABLE_SIGNALS.includes(signal)) ?? [];
  return `${notable.length > 0 ? `[${notable.join(", ")}] ` : ""}${commentText(firstSentence(tool.description ?? "").replace(/\.$/, ""))}`.trim();
}

/** All of a description that a comment can show. */
export function firstSentence(description: string): string {
  const [sentence = ""] = description
    .trimStart()
    .slice(0, 300)
    .split(/(?<!\be\.g|\bi\.e|\betc)\.\s|\n\s*\n/, 1);
  return sentence;
}

function commentText(text: string): string {
  return visible(oneLine(text, MAX_COMMENT_LENGTH));
}
