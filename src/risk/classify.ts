import type { Category } from "../policy/category.ts";
import { clip, quote, visible } from "../text/strings.ts";
import type { ToolAction } from "./rating/act.ts";
import { findSignals } from "./rating/find-signals.ts";
import { parseTool } from "./rating/reading.ts";
import { verdictOf } from "./rating/verdict.ts";
import { SIGNALS } from "./signals.ts";
import { type Severity, severityOf, type ToolDefinition, textOf } from "./tool.ts";

const MAX_ACTS_SHOWN = 3;
const MAX_EVIDENCE_LENGTH = 80;

export interface Evidence {
  /** `name`, `description`, `parameter <name>`, `annotations` or `override`. */
  source: string;
  text: string;
  meaning: string;
}

/** Plain data, stored with the definition. */
export interface Rating {
  category: Category;
  severity: Severity;
  rationale: string;
  evidence: Evidence[];
  /** Keys of `SIGNALS`. */
  signals: string[];
}

export const MEANINGS: Record<Category, string> = {
  Read: "retrieves and changes nothing",
  Write: "creates, changes or sends something",
  Execute: "runs code, commands or outside processes",
  Destructive: "does what cannot be undone",
  Financial: "moves or commits money",
  Other: "does not show what it does",
};

/** Rates a tool by what its definition says. docs/risk.md gives the rules. */
export function classify(tool: ToolDefinition): Rating {
  const reading = parseTool(tool);
  const acts = verdictOf(reading, tool.annotations);
  const category = acts[0]?.category ?? "Other";
  const deciding = acts.filter((act) => act.category === category && category !== "Other").slice(0, MAX_ACTS_SHOWN);
  const matches = findSignals(reading, category, acts);
  const grounds = deciding.length > 0 ? deciding : [{ source: "name", text: textOf(tool.name) }];
  const evidence = [
    ...grounds.map(({ source, text }) => evidenceOf(source, text, MEANINGS[category])),
    ...matches.map(({ source, text, signal }) => evidenceOf(source, text, SIGNALS[signal])),
  ];
  // A signal's evidence may repeat the category's, and is then listed once.
  const isFirst = ({ text, meaning }: Evidence, at: number): boolean =>
    at < grounds.length || evidence.findIndex((each) => each.text === text && each.meaning === meaning) === at;
  return {
    category,
    severity: severityOf(category),
    rationale: rationaleOf(category, deciding),
    evidence: evidence.filter(isFirst),
    signals: matches.map(({ signal }) => signal),
  };
}

function evidenceOf(source: string, text: string, meaning: string): Evidence {
  const shown = (value: string): string => visible(clip(value, MAX_EVIDENCE_LENGTH));
  return { source: shown(source), text: shown(text), meaning };
}

function rationaleOf(category: Category, [first, ...others]: ToolAction[]): string {
  if (!first) return "Its definition does not show what it does, so it is not assumed to be harmless.";
  const second = others.find(({ source }) => source !== first.source && !first.because);
  const grounds = second ? `${groundOf(first)}, and ${groundOf(second)}` : groundOf(first);
  return `It ${MEANINGS[category]}: ${grounds}${first.because ? `, and ${first.because}` : ""}.`;
}

function groundOf({ source, text, verb }: ToolAction): string {
  const words = quote(clip(text, MAX_EVIDENCE_LENGTH));
  if (source === "annotations") return `its server marks it ${text}`;
  if (!source.startsWith("parameter")) return `its ${source} says ${words}`;
  return verb ? `one of its actions is ${words}` : `its parameter ${words} takes a command or code`;
}
