import type { ReplyOf } from "../../control/operation.ts";
import type { replayPolicy } from "../../control/policy-trials.ts";
import { isBaselineRule } from "../../policy/baseline.ts";
import type { CaseResult, CasesReport } from "../../policy/simulate/cases.ts";
import type { Explanation } from "../../policy/simulate/explain.ts";
import type { Located } from "../../policy/simulate/trial.ts";
import { plural } from "../../text/strings.ts";
import { labelOf } from "../files.ts";
import { aligned, indented } from "../output.ts";

interface Ruling {
  outcome: string;
  rule?: string | null;
  would_outcome?: string;
}

export function explanationLines(explanation: Explanation, file: string | undefined): string[] {
  const { tool, message, category, listed, entries, limits, after, results, flow, approvers } = explanation;
  const place = ({ rule, line }: Located): string =>
    line === null
      ? rule
      : `${rule} (${file === undefined || isBaselineRule(rule) ? "line " : `${labelOf(file)}:`}${line})`;
  const rows = [
    ["Rule", place(explanation)],
    ...(message ? [["Why", message]] : []),
    ...(category ? [["Category", category]] : []),
    ["Listed", listed ? "yes" : "no"],
    ...entries.map((entry) => ["Entry", place(entry)]),
    ...limits.map((limit) => ["Limit", `${limit.description}; this call takes ${limit.amount}: ${place(limit)}`]),
    ...after.map((rule) => [
      "After",
      `${rule.action} within ${rule.within} s of ${rule.tools.join(", ")}: ${place(rule)}`,
    ]),
    ...results.map((text) => ["Results", text]),
    ...(flow ? [["Flow", flow]] : []),
    ...(approvers ? [["Approvers", approvers]] : []),
  ];
  return [`${tool}: ${outcomeOf(explanation)}`, ...indented(aligned(rows))];
}

export function casesLines({ passed, failed, results }: CasesReport, file: string): string[] {
  const failures = results.filter((result) => !result.passed).flatMap((result) => failureLines(result, file));
  return [...failures, `${passed} passed, ${failed} failed.`];
}

export function failureLines({ line, name, call, expected, message, ...got }: CaseResult, file: string): string[] {
  return [
    `${line === null ? file : `${file}:${line}`}: ${name}${call > 1 ? `, call ${call}` : ""}: expected ${rulingOf(expected)}, got ${rulingOf(got)}`,
    ...(message ? [`  ${message}`] : []),
  ];
}

export function replayLines(report: ReplyOf<typeof replayPolicy>, advice = "Raise --limit to replay them."): string[] {
  const { calls, unchanged, changed_count, undetermined_count } = report;
  const changes = report.changed.map(({ tool, before, after }) => [tool, `${outcomeOf(before)} -> ${rulingOf(after)}`]);
  const gaps = report.undetermined.map(({ tool, rule, reason }) => [tool, `${rule}: ${reason}`]);
  return [
    ...tally("Would change", changes, changed_count),
    ...totals(
      "By rule",
      report.by_rule.map(({ count, rule }) => [plural(count, "call"), rule]),
    ),
    ...totals(
      "By agent",
      report.by_agent.map(({ count, agent_name }) => [plural(count, "call"), agent_name]),
    ),
    ...tally("Cannot be told", gaps, undetermined_count),
    `${plural(calls, "call")} replayed${report.against === "policy" ? " against the policy in force" : ""}: ${unchanged} unchanged, ${changed_count} changed, ${undetermined_count} cannot be told.`,
    ...(report.truncated ? [`The log has older calls. ${advice}`] : []),
  ];
}

/** Calls with the same result share a line. `--json` lists each of them. */
function tally(title: string, rows: string[][], total: number): string[] {
  if (rows.length === 0) return [];
  const groups = [...Map.groupBy(rows, (row) => JSON.stringify(row)).values()].sort((a, b) => b.length - a.length);
  const lines = aligned(groups.map((group) => [plural(group.length, "call"), ...(group[0] ?? [])]));
  return [total > rows.length ? `${title} (the first ${rows.length} of ${total})` : title, ...indented(lines), ""];
}

function totals(title: string, rows: string[][]): string[] {
  return rows.length === 0 ? [] : [title, ...indented(aligned(rows)), ""];
}

function outcomeOf({ outcome, would_outcome }: Ruling): string {
  return would_outcome ? `${outcome} (${would_outcome} if enforced)` : outcome;
}

function rulingOf(ruling: Ruling): string {
  return ruling.rule ? `${outcomeOf(ruling)} by ${ruling.rule}` : outcomeOf(ruling);
}
