import type { Category } from "../policy/model.ts";
import { type Severity, severityOf, type ToolDefinition, textOf } from "./tool.ts";

export interface Evidence {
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
  signals: string[];
}

const VERBS: [Category, RegExp][] = [
  ["Financial", /\b(?:pay|refund|buy|sell|withdraw)\b/],
  ["Destructive", /\b(?:delete|remove|drop|clear|purge|destroy)\b/],
  ["Execute", /\b(?:runs?|exec|execute|start|stop|restart|deploy)\b/],
  ["Write", /\b(?:create|add|set|update|write|send|edit)\b/],
  ["Read", /\b(?:get|list|read|search|find|show|describe)\b/],
];

export function classify(tool: ToolDefinition): Rating {
  const text = `${textOf(tool.name)} ${textOf(tool.description)}`.toLowerCase().replaceAll("_", " ");
  const [category = "Other", verbs] = VERBS.find(([, pattern]) => pattern.test(text)) ?? [];
  const word = verbs?.exec(text)?.[0] ?? "";
  return {
    category,
    severity: severityOf(category),
    rationale: word ? `It says "${word}".` : "Nothing shows what it does.",
    evidence: [{ source: "description", text: word, meaning: category }],
    signals: /\b(?:system|admin)\b/.test(text) ? ["admin"] : [],
  };
}
