// What importing and publishing have in common.
import type { Imported } from "../../control/catalog.ts";
import type { JsonObject } from "../../json/value.ts";
import { textOf } from "../../risk/tool.ts";
import type { Credit } from "../../state/catalog/submission.ts";
import { formatNumber, plural } from "../../text/strings.ts";

export interface PublicFacts {
  sourceRepo?: string;
  licence?: string;
  hideHost?: boolean;
  connectUrl?: string;
}

/** Returns the rows' distinct credits, sorted. The options fill in what a row does not give. */
export function creditsOf(rows: JsonObject[], { sourceRepo, licence }: PublicFacts): Credit[] {
  const credits = rows.map((row) =>
    JSON.stringify({
      source_repo: textOf(row.source_repo) || sourceRepo,
      licence: textOf(row.licence) || textOf(row.license) || licence,
    }),
  );
  return [...new Set(credits)].sort().flatMap((credit) => (credit === "{}" ? [] : JSON.parse(credit)));
}

export function importedLine({ name, summary, changes: { added, changed, removed } }: Imported): string {
  const changes = Object.entries({ added, changed, removed }).flatMap(([what, count]) =>
    count > 0 ? `${formatNumber(count)} ${what}` : [],
  );
  const flagged = summary.flagged > 0 ? `, ${summary.flagged} with signs of poisoning` : "";
  return `${name}: ${plural(summary.tools, "tool")} (${changes.join(", ") || "unchanged"}), grade ${summary.grade}${flagged}.`;
}
