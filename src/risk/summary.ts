import { plural } from "../json/text.ts";
import { CATEGORIES, type Category, type Policy } from "../policy/model.ts";
import { isListed } from "../policy/plan.ts";
import type { ToolRecord } from "./record.ts";
import { RECOMMENDED_TREATMENT } from "./rules.ts";
import { type Severity, severityRank } from "./tool.ts";

/** How the tool list was come by. */
export type Origin = { kind: "url"; url: string } | { kind: "command" } | { kind: "file" };

export interface ServerFacts {
  origin: Origin;
  /** Absent means the recommended policy. */
  policy?: Policy | undefined;
  /** How many findings its instructions have. */
  instructionFindings?: number | undefined;
}

export type Grade = "A" | "B" | "C" | "D" | "F";

export interface ServerSummary {
  tools: number;
  counts: Record<Category, number>;
  /** How many tools have findings. */
  flagged: number;
  /** `saved` is the cost of the tools that the policy keeps out of an agent's list. */
  tokens: { total: number; saved: number; by: "policy" | "recommended policy" };
  identity: { verified: string; not_verified: string };
  grade: Grade;
  score: number;
  /** What the score lost from 100, and why. */
  deductions: { points: number; reason: string }[];
}

type Summarized = Pick<ToolRecord, "name" | "category" | "severity" | "findings" | "tokens">;

const WORST_TOOL_POINTS: Record<Severity, number> = { Low: 0, Medium: 10, High: 20, Critical: 30 };
const SHARE_POINTS = 40;
const FINDING_POINTS = 65;
const LOWEST_SCORES: [Grade, number][] = [
  ["A", 90],
  ["B", 75],
  ["C", 60],
  ["D", 40],
];

export function summaryOf(
  records: Summarized[],
  { origin, policy, instructionFindings = 0 }: ServerFacts,
): ServerSummary {
  const byCategory = Map.groupBy(records, ({ category }) => category);
  const counts = Object.fromEntries(CATEGORIES.map((each) => [each, byCategory.get(each)?.length ?? 0]));
  const isLeftOut = ({ name, category }: Summarized): boolean =>
    policy ? !isListed(policy, { name, category }) : RECOMMENDED_TREATMENT[category] === "hide";
  const flagged = records.filter(({ findings }) => findings.length > 0).length;
  const deductions = deductionsOf(records, flagged + instructionFindings > 0);
  const score = Math.max(0, 100 - sum(deductions.map(({ points }) => points)));
  return {
    tools: records.length,
    counts: counts as Record<Category, number>,
    flagged,
    tokens: {
      total: sum(records.map(({ tokens }) => tokens)),
      saved: sum(records.filter(isLeftOut).map(({ tokens }) => tokens)),
      by: policy ? "policy" : "recommended policy",
    },
    identity: {
      verified: verifiedOf(origin),
      not_verified: "The name that it gives itself, who runs it, and that its tools do what they say.",
    },
    grade: LOWEST_SCORES.find(([, lowest]) => score >= lowest)?.[0] ?? "F",
    score,
    deductions,
  };
}

/** The grade says how much harm the server allows without a policy, not how well it is made. */
function deductionsOf(records: Summarized[], hasFindings: boolean): ServerSummary["deductions"] {
  const severities = records.map(({ severity }) => severity);
  const worst = severities.reduce((a, b) => (severityRank(b) > severityRank(a) ? b : a), "Low");
  const share = sum(severities.map(severityRank)) / (severityRank("Critical") * records.length || 1);
  const aboveLow = severities.filter((severity) => severity !== "Low").length;
  return [
    { points: WORST_TOOL_POINTS[worst], reason: `Its riskiest tool is ${worst}.` },
    {
      points: Math.round(SHARE_POINTS * share),
      reason: `Above Low: ${aboveLow} of ${plural(records.length, "tool")}.`,
    },
    { points: hasFindings ? FINDING_POINTS : 0, reason: "The scanner found signs of poisoning." },
  ].filter(({ points }) => points > 0);
}

/** Names only the host, since the rest of a URL may hold a credential. */
function verifiedOf(origin: Origin): string {
  if (origin.kind === "file") return "Nothing: the tools were imported from a file.";
  if (origin.kind === "command") return "Nothing: the tools were listed by a local command.";
  const url = URL.parse(origin.url);
  return url?.protocol === "https:"
    ? `The tools came from ${url.host}, over HTTPS with a valid certificate for that host.`
    : "Nothing: the tools came over a connection without TLS.";
}

function sum(numbers: number[]): number {
  return numbers.reduce((total, each) => total + each, 0);
}
