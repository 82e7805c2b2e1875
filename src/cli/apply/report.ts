// A plan in words, for a terminal or for a pull request.

import { join } from "node:path";
import type { Change, Item } from "../../control/apply/changes.ts";
import type { FileProblem } from "../../control/apply/folder.ts";
import type { Plan } from "../../control/apply/plan.ts";
import { BASELINE } from "../../policy/baseline.ts";
import * as markdown from "../../text/markdown.ts";
import { clip, plural } from "../../text/strings.ts";
import { HOW_TO_ACKNOWLEDGE, indented, linesOf, problemLines, timeOf } from "../output.ts";
import { failureLines } from "../policy/trial-output.ts";

/** GitHub refuses a comment of more than 65,536 characters. */
const MARKDOWN_LIMITS = { section: 6000, diffs: 20_000 };

export interface Report {
  plan: Plan;
  workspace: string;
  folder: string;
  stage: "plan" | "applied" | "refused";
  force: boolean;
}

interface Section {
  title: string;
  /** Each has a first line, and perhaps details. All are plain text. */
  entries: string[][];
}

export function reportLines(report: Report): string[] {
  const sections = sectionsOf(report, ({ diff }) => (diff ? linesOf(diff).slice(2) : []));
  return [
    ...sections.flatMap(({ title, entries }) => [
      title,
      ...indented(entries.flatMap(([first = "", ...details]) => [first, ...indented(details, "    ")])),
      "",
    ]),
    verdictOf(report),
  ];
}

export function reportMarkdown(report: Report): string {
  const blocks = sectionsOf(report, () => []).flatMap(({ title, entries }) => {
    const lines = entries.flatMap((entry) =>
      entry.map((line, index) => `${index > 0 ? "  " : ""}- ${markdown.plain(clip(line, 1000))}`),
    );
    return [`### ${title}`, fitting(lines, MARKDOWN_LIMITS.section, "line").join("\n")];
  });
  const diffs = report.plan.changes.flatMap(({ diff, ...item }) =>
    diff
      ? `<details><summary>Text of ${nameOf(item)}</summary>\n\n${markdown.fenced("diff", linesOf(diff).join("\n"))}\n\n</details>`
      : [],
  );
  return markdown.document(
    `## Wicket ${report.stage === "plan" ? "plan" : "apply"} for ${markdown.code(report.workspace)}`,
    `**${markdown.plain(verdictOf(report))}**`,
    ...blocks,
    ...fitting(diffs, MARKDOWN_LIMITS.diffs, "diff"),
  );
}

export function nameOf({ kind, name }: Item): string {
  if (kind !== "policy") return `the ${kind} ${name}`;
  return name === BASELINE ? "the baseline" : name === "(workspace)" ? "the workspace's policy" : `the policy ${name}`;
}

function fitting(parts: string[], characters: number, noun: string): string[] {
  let left = characters;
  const shown = parts.filter(({ length }) => {
    left -= length;
    return left >= 0;
  });
  const rest = parts.length - shown.length;
  return rest === 0
    ? shown
    : [...shown, `\n${plural(rest, `more ${noun}`)} left out. Run it without --markdown to see all.`];
}

function sectionsOf({ plan, folder, stage, force }: Report, diffOf: (change: Change) => string[]): Section[] {
  const pathOf = (file: string): string => join(folder, file);
  const problem = ({ file, ...rest }: FileProblem): string[] => problemLines(pathOf(file), [rest]);
  const each = (lines: string[]): string[][] => lines.map((line) => [line]);
  const conflicts = plan.changes.flatMap(({ conflict, ...item }) =>
    conflict ? `${conflict.author} changed ${nameOf(item)} at ${timeOf(conflict.time)}, and the files differ.` : [],
  );
  const remedy = `To keep these edits: wicket workspace export --dir ${folder}. To overwrite them, add --force.`;
  const { effect, unlisted } = plan;
  const unknown = `Not known yet for the tools of ${unlisted.join(", ")}, which have not been listed. Tests and warnings that need them are deferred.`;
  const sections: Section[] = [
    { title: "Errors", entries: plan.errors.map(problem) },
    force
      ? { title: "Edits that --force overwrites", entries: each(conflicts) }
      : { title: "Conflicts", entries: each(conflicts.length > 0 ? [...conflicts, remedy] : []) },
    {
      title: stage === "refused" ? "Changes that were not made" : "Changes",
      entries: plan.changes.map((change) => [
        `${change.action} ${nameOf(change)}`,
        ...change.details,
        ...diffOf(change),
      ]),
    },
    {
      title: `Effect on agents${effect?.widens ? ": access widens" : ""}`,
      entries: each([
        ...(unlisted.length > 0 ? [unknown] : []),
        ...(effect && plan.changes.length > 0 ? effect.summary : []),
      ]),
    },
    {
      title: "Tests",
      entries: plan.tests.flatMap(({ file, passed, failed, deferred }) => [
        [
          `${pathOf(file)}: ${passed} passed, ${failed.length} failed${deferred.length > 0 ? `, ${deferred.length} deferred` : ""}.`,
        ],
        ...failed.map((result) => failureLines(result, pathOf(file)).map((line) => line.trim())),
      ]),
    },
    {
      title: "Warnings",
      entries: [
        ...plan.warnings.map(({ deferred, ...warning }) =>
          problem(warning).map((line) => line + (deferred ? " (deferred)" : "")),
        ),
        ...each(plan.warnings.some(({ id, deferred }) => id && !deferred) ? [HOW_TO_ACKNOWLEDGE] : []),
      ],
    },
    { title: "Not in the files, and kept", entries: each(plan.kept.map(nameOf)) },
    { title: "Notes", entries: each(plan.notes) },
  ];
  return sections.filter(({ entries }) => entries.length > 0);
}

function verdictOf({ plan: { blockers, changes, kept }, workspace, stage }: Report): string {
  if (blockers.length > 0)
    return `${stage === "plan" ? "This cannot be applied" : "Nothing was changed"}: ${blockers.join(", ")}.`;
  const count = plural(changes.length, "change");
  if (stage === "plan")
    return changes.length === 0 ? "The plan has no changes." : `The plan has ${count}. Nothing was saved.`;
  const state = `${workspace} has what the files say${kept.length > 0 ? `, and ${plural(kept.length, "other item")}` : ""}`;
  return changes.length === 0 ? `Nothing changed: ${state}.` : `Made ${count}: ${state}, from the next call on.`;
}
