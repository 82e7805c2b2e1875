import { byteLength, clip, plural, quote, visible } from "../json/text.ts";
import type { Category, Policy, Problem, ToolIdentity } from "../policy/model.ts";
import { planFor } from "../policy/plan.ts";
import { MAX_FILE_BYTES } from "../policy/read/source.ts";
import { MEANINGS } from "./classify.ts";
import { inline, yamlText } from "./editing/inline.ts";
import { failure, rewrite, TOO_LARGE } from "./editing/rewrite.ts";
import { isGraver } from "./rating/act.ts";
import type { ToolRecord } from "./record.ts";
import { isNameable, recommendedEntry } from "./rules.ts";

export { addPredicate, allowOnly, applyRule, type PolicyEdit, setEntries, treatmentOf } from "./edit.ts";

const MAX_COMMENT_LENGTH = 80;
const NOTABLE_SIGNALS = ["admin", "bulk", "credentials", "raw_code"];

/** A record will do. In a workspace, add the tool's other names. */
export type Recommendable = Pick<ToolRecord, "name" | "category"> &
  Partial<Pick<ToolRecord, "description" | "signals" | "findings">> &
  Pick<ToolIdentity, "aliases">;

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
  ["Execute", "10 calls a minute, arguments checked."],
  ["Other", "30 calls a minute. Find out what each does."],
  ["Write", "30 calls a minute."],
  ["Read", "Allowed."],
];

/** The recommended policy as commented YAML. With very many tools the comments on each go, to stay within 1 MiB. */
export function recommendedPolicy(records: Recommendable[], subject?: string): string {
  const tools = distinct(records);
  const commented = policyLines(tools, subject, commentOn);
  return byteLength(commented) > MAX_FILE_BYTES ? policyLines(tools, subject, () => "") : commented;
}

/** Adds the recommended rule of each tool that the current policy does not decide by name, glob or category. */
export async function applyRules(current: string | undefined, records: Recommendable[]): Promise<Recommendation> {
  const tools = distinct(records);
  const nameable = tools.filter(({ name }) => isNameable(name));
  const notes = tools.filter(({ name }) => !isNameable(name)).map(unnameableNote);
  if (current === undefined) {
    const text = recommendedPolicy(tools);
    if (byteLength(text) > MAX_FILE_BYTES) return failure(TOO_LARGE);
    return { valid: true, text, added: nameable.map(({ name }) => name), kept: [], notes };
  }

  const added: string[] = [];
  const kept: string[] = [];
  const result = await rewrite(current, (draft) => {
    for (const tool of nameable) {
      const isKept = isDecided(draft.policy, tool);
      (isKept ? kept : added).push(tool.name);
      if (isKept) continue;
      draft.comments.set(tool.name, `${tool.category}. ${commentOn(tool)}`.trim());
      if (tool.category === "Destructive") draft.hide(tool.name);
      else Object.assign(draft.entryOf(tool), recommendedEntry(tool.category));
    }
  });
  return result.valid ? { valid: true, text: result.text, added, kept, notes } : result;
}

function isDecided(policy: Policy, tool: ToolIdentity): boolean {
  const { hidden, entries } = planFor(policy, tool);
  return hidden || entries.length > policy.allTools.length;
}

/** Where a name repeats, the gravest rating counts. */
function distinct(records: Recommendable[]): Recommendable[] {
  const byName = new Map<string, Recommendable>();
  for (const record of records) {
    const twin = byName.get(record.name);
    if (!twin || isGraver(record.category, twin.category)) byName.set(record.name, record);
  }
  return [...byName.values()];
}

function policyLines(tools: Recommendable[], subject: string | undefined, commentOf: typeof commentOn): string {
  const groups = Map.groupBy(tools, ({ name, category }) => (isNameable(name) ? category : "unnameable"));
  const heading = (category: Category, count: number): string =>
    `${category} (${count}): a tool that ${MEANINGS[category]}.`;
  const line = (code: string, tool: Recommendable): string => {
    const comment = commentOf(tool);
    return comment ? `  ${code} # ${comment}` : `  ${code}`;
  };

  const hidden = groups.get("Destructive") ?? [];
  const hide = [
    "",
    `# ${heading("Destructive", hidden.length)} Hidden from agents.`,
    "# To enable one, move it to tools with { action: require_approval }.",
    "hide:",
    ...hidden.map((tool) => line(`- ${yamlText(tool.name)}`, tool)),
  ];
  const entries = SECTIONS.flatMap(([category, rule]) => {
    const members = groups.get(category) ?? [];
    const entry = inline(recommendedEntry(category), yamlText);
    const lines = members.map((tool) => line(`${yamlText(tool.name)}: ${entry}`, tool));
    return lines.length > 0 ? ["", `  # ${heading(category, members.length)} ${rule}`, ...lines] : [];
  });
  return [
    `# Recommended policy for ${subject ? `${oneLine(subject)}, ` : ""}${plural(tools.length, "tool")}.`,
    "# Each tool was rated by what its definition says, so read this before you rely on it.",
    "# Look twice at tools with a signal in brackets, such as [admin]: they may deserve { action: require_approval }.",
    ...(groups.get("unnameable") ?? []).map((tool) => `# ${unnameableNote(tool)}`),
    'version: "1"',
    "default: deny # also for tools that appear later",
    ...(hidden.length > 0 ? hide : []),
    ...(entries.length > 0 ? ["", "tools:", ...entries.slice(1)] : []),
    "",
  ].join("\n");
}

function unnameableNote({ name }: Recommendable): string {
  return `No policy can name the tool ${quote(name)} alone, so it falls to the default.`;
}

/** The text of a flagged tool stays out: a model may well be asked to read this policy. */
function commentOn({ description = "", signals = [], findings = [] }: Recommendable): string {
  if (findings.length > 0) return "WARNING: its definition has signs of poisoning. Read its findings.";
  const [sentence = ""] = description
    .trimStart()
    .slice(0, 300)
    .split(/(?<!\be\.g|\bi\.e|\betc)\.\s|\n\s*\n/, 1);
  const notable = signals.filter((signal) => NOTABLE_SIGNALS.includes(signal));
  return `${notable.length > 0 ? `[${notable.join(", ")}] ` : ""}${oneLine(sentence.replace(/\.$/, ""))}`.trim();
}

function oneLine(text: string): string {
  return visible(clip(text.replace(/\s+/g, " ").trim(), MAX_COMMENT_LENGTH));
}
