// The catalog for a model to read. The scanner can miss a poisoned text, so no description, title, passage, version or
// error of a server or a registry is in it, flagged or not. All is Wicket's own wording, but for names that pass as plain.
import type * as z from "zod";
import { answersFor } from "../risk/answers.ts";
import { attacksOn } from "../risk/attacks.ts";
import { MEANINGS } from "../risk/classify.ts";
import { recommendedTreatment, ruleFor } from "../risk/rules.ts";
import { type FindingKind, findingOf } from "../risk/scanner/finding.ts";
import { SIGNALS, type Signal } from "../risk/signals.ts";
import { catalogOf } from "../state/catalog/catalog.ts";
import { type CatalogServer, IMPORTED, type ServerKey } from "../state/catalog/servers.ts";
import { REASONS } from "../state/catalog/sync/source.ts";
import type { CatalogListedTool } from "../state/catalog/tools.ts";
import type { Env } from "../state/env.ts";
import { unwrap } from "../state/rejection.ts";
import { isPlainName, isPlainServerName } from "./catalog-plain-names.ts";
import { gravestFirst, type searchInput } from "./catalog-reading.ts";
import { iso } from "./inputs.ts";

const MAX_MATCHES = 10;
const MAX_LISTED = 50;
const UNKNOWN = "The catalogue has no tool of this name, which says nothing of whether it is safe.";
const RATED = "Each tool is rated by what its definition says. None was run, and a server may list other tools to you.";

export async function checkTool(env: Env, origin: string, name: string, server: string | undefined) {
  const found = await unwrap(catalogOf(env).toolsNamed(name, server));
  const matches = found.slice(0, MAX_MATCHES).map(({ server: holder, tool }) => {
    const { category, signals, findings } = tool;
    const brief = briefOf(holder, tool, origin);
    return {
      ...brief,
      server: serverVerdict(holder, origin),
      does: `It ${MEANINGS[category]}.`,
      signals: signals.flatMap((signal) => SIGNALS[signal as Signal] ?? []),
      // A stored explanation may quote another tool's name, so it is worded again from its kind.
      poisoning: findings.map(({ kind }) => findingOf({ kind: kind as FindingKind, passage: "" }, "").explanation),
      attacks: attacksOn(tool),
      answers: answersFor(tool.name, category, signals, findings.length > 0),
      rule: brief.name && ruleFor(tool.name, category, findings),
    };
  });
  return { total: found.length, matches, note: found.length > 0 ? RATED : UNKNOWN };
}

export async function checkServer(env: Env, origin: string, slugOrName: string) {
  const catalog = catalogOf(env);
  const { server, tools, history } = await unwrap(catalog.server(await unwrap(catalog.slugOf(slugOrName))));
  return {
    ...serverVerdict(server, origin),
    counts: server.summary?.counts ?? null,
    tools_changed_at: iso(history[0]?.at ?? null),
    total_tools: tools.length,
    tools: gravestFirst(tools)
      .slice(0, MAX_LISTED)
      .map((tool) => briefOf(server, tool, origin)),
    note: tools.length > 0 ? RATED : "Its tools are not known, which says nothing of whether it is safe.",
  };
}

export async function searchVerdicts(env: Env, origin: string, search: z.output<typeof searchInput>) {
  const { tools, total } = await unwrap(catalogOf(env).search(search));
  return {
    total,
    tools: tools.map(({ server, tool }) => ({ ...briefOf(server, tool, origin), server: nameOf(server, origin) })),
  };
}

function briefOf(server: ServerKey, tool: CatalogListedTool, origin: string) {
  const { category, severity, findings } = tool;
  const name = findings.length === 0 && isPlainName(tool.name) ? tool.name : null;
  const { page } = nameOf(server, origin);
  return {
    name,
    category,
    severity,
    signs_of_poisoning: findings.length > 0,
    recommendation: recommendedTreatment(tool),
    // The tool's slug would reveal a name that is withheld, so the link then goes to the server's page.
    page: page && name ? `${page}/${tool.slug}` : page,
  };
}

function nameOf({ name, registry, slug }: ServerKey, origin: string) {
  const isPlain = isPlainServerName(name);
  return {
    name: isPlain ? name : null,
    registry: registry === IMPORTED ? null : registry,
    page: isPlain ? `${origin}/tools/${slug}` : null,
  };
}

function serverVerdict(server: CatalogServer, origin: string) {
  const { source, summary } = server;
  const entry = source.kind === "registry" ? source : undefined;
  return {
    ...nameOf(server, origin),
    grade: summary?.grade ?? null,
    poisoned_tools: summary?.flagged ?? null,
    deprecated: entry?.status === "deprecated",
    not_listed: entry?.not_listed ? REASONS[entry.not_listed.code] : null,
  };
}
