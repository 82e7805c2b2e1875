// Wording that several pages share, in HTML and in Markdown. It may hold a server's text: escape it.
import type { SearchResults, ServerEntry } from "../../control/catalog-reading.ts";
import type { Category } from "../../policy/category.ts";
import { reasonText } from "../../state/catalog/sync/source.ts";
import { plural } from "../../text/strings.ts";

const GRAVEST_FIRST: Category[] = ["Destructive", "Financial", "Execute", "Write", "Other", "Read"];

export const ABOUT_RATINGS = "Each tool is rated by what its definition says. None was run.";

export const ABOUT_GUARDED =
  "Each tool gets a rule. A person approves calls that run code, and what an agent sends somewhere new after reading outside text.";

export const REGISTRIES_PATH = "/catalog/registries";

export const HOW_TO_FILL = {
  "wicket catalog sync URL": "reads an MCP registry",
  "wicket catalog import SOURCE": "adds a server by its URL, its command or a file",
  "wicket catalog publish SERVER": "makes a workspace's server public",
};

/** A registry's entry is never named without its registry, so it cannot pass for a server that the owner imported. */
export function labelOf({ name, registry }: Pick<ServerEntry, "name" | "registry">): string {
  return registry ? `${name} (${registry})` : name;
}

export function warningsOf({ source, summary }: ServerEntry): string[] {
  if (source.kind !== "registry") return [];
  const { status, status_message, not_listed } = source;
  const lead = summary ? "These tools are from an earlier listing, as the latest failed." : "Its tools are not listed.";
  return [
    ...(status === "deprecated" ? [`Its registry marks it as deprecated. ${status_message}`.trim()] : []),
    ...(not_listed ? [`${lead} ${reasonText(not_listed)}`] : []),
  ];
}

export type Counted = { counts: Partial<Record<Category, number>> };

export function creditsOf({ credits }: ServerEntry): string {
  return credits
    .map(({ source_repo, licence }) => [source_repo, licence && `under ${licence}`].filter(Boolean).join(", "))
    .filter(Boolean)
    .join("; ");
}

/** Counts the tools in each category that has any, with the most severe category first. */
export function countsOf({ counts }: Counted): [Category, number][] {
  return GRAVEST_FIRST.flatMap((category) => (counts[category] ? [[category, counts[category]]] : []));
}

export function matchesOf({ total, has_more }: SearchResults): string {
  return `${has_more ? "More than " : ""}${plural(total, "tool")}`;
}
