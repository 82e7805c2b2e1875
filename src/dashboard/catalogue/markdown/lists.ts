import type {
  Paged,
  SearchResults,
  ServerEntry,
  ServerList,
  ServerRecord,
  ToolEntry,
} from "../../../control/catalog-reading.ts";
import { plural } from "../../../json/text.ts";
import type { Visit } from "../../http/visit.ts";
import {
  ABOUT_GRADES,
  ABOUT_POLICY,
  ABOUT_RATINGS,
  countsOf,
  creditsOf,
  matchesOf,
  savingOf,
  sourceOf,
} from "../wording.ts";
import { type Block, code, document, facts, fenced, link, list, plain, section, table } from "./syntax.ts";

/** Absolute, since Markdown is copied elsewhere. */
export function pageLink({ url }: Visit, label: string, path: string): string {
  return link(label, `${url.origin}${path}.md`);
}

export function serverListMarkdown(page: ServerList, visit: Visit): string {
  const { servers, tools } = page.totals;
  return document(
    "# Tool catalogue",
    `${plural(tools, "tool")} of ${plural(servers, "server")}. ${ABOUT_RATINGS}`,
    `Search with \`/tools.md?q=words\`, and narrow with \`category\`, \`severity\` or \`server\`. See also the ${pageLink(visit, "attacks", "/attacks")}.`,
    serverTable(page.servers, visit),
    nextLink(page, visit),
  );
}

export function searchMarkdown(results: SearchResults, visit: Visit): string {
  const words = plain(visit.query.text("q"));
  return document(
    words ? `# Search: ${words}` : "# Search",
    section("Servers", serverTable(results.servers, visit)),
    section(matchesOf(results), toolTable(results.tools, visit, true) || "Nothing here matches."),
    nextLink(results, visit),
  );
}

export function serverMarkdown(server: ServerRecord, visit: Visit): string {
  const { summary, tools, policy } = server;
  return document(
    `# ${plain(server.name)}`,
    `An MCP server with ${plural(summary.tools, "tool")}, in the ${pageLink(visit, "catalogue", "/tools")}. ${ABOUT_RATINGS}`,
    summary.flagged > 0 && `**The scanner found signs of poisoning in ${plural(summary.flagged, "tool")}.**`,
    facts({
      Tools: countsLine(server),
      Tokens: savingOf(summary),
      Source: plain(sourceOf(server)),
      Credit: plain(creditsOf(server)),
      Verified: plain(summary.identity.verified),
      "Not verified": summary.identity.not_verified,
      Updated: server.updated_at.slice(0, 10),
    }),
    section(
      `Grade ${summary.grade}`,
      `It scores ${summary.score} of 100. ${ABOUT_GRADES}`,
      list(summary.deductions.map(({ points, reason }) => `−${points}: ${reason}`)),
    ),
    section("Tools", toolTable(tools, visit, false)),
    section("Recommended policy", ABOUT_POLICY, fenced("yaml", policy)),
  );
}

/** The text of a flagged tool stays out: Markdown is what models read. */
export function toolTable(tools: ToolEntry[], visit: Visit, withServer: boolean): Block {
  return (
    tools.length > 0 &&
    table<ToolEntry>(tools, {
      Tool: ({ name, path }) => pageLink(visit, code(name), path),
      ...(withServer && { Server: ({ server, server_path }) => pageLink(visit, plain(server), server_path) }),
      Category: ({ category }) => category,
      Severity: ({ severity }) => severity,
      Description: ({ flagged, summary }) => (flagged ? "**Signs of poisoning**" : plain(summary)),
    })
  );
}

function serverTable(servers: ServerEntry[], visit: Visit): Block {
  return (
    servers.length > 0 &&
    table(servers, {
      Server: ({ name, path }) => pageLink(visit, plain(name), path),
      Grade: ({ summary }) => summary.grade,
      Tools: ({ summary }) => String(summary.tools),
      Categories: countsLine,
    })
  );
}

function countsLine({ summary }: ServerEntry): string {
  return countsOf(summary)
    .map(([category, count]) => `${count} ${category}`)
    .join(", ");
}

function nextLink({ next_offset }: Paged, visit: Visit): Block {
  return next_offset !== null && link("Next page", visit.url.origin + visit.here({ offset: next_offset }));
}
