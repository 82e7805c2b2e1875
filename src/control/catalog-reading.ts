// The public reads of the catalog. They need no operator, because it holds only what the owner published.
import type * as z from "zod";
import { parseJson } from "../json/parse.ts";
import { type JsonObject, RawJson } from "../json/value.ts";
import { CATEGORIES } from "../policy/category.ts";
import { ATTACKS, type Attack, findAttack } from "../risk/attacks.ts";
import { recommendedPolicy } from "../risk/recommend.ts";
import { recordOf } from "../risk/record.ts";
import { SEVERITIES, severityRank } from "../risk/tool.ts";
import { catalogOf } from "../state/catalog/catalog.ts";
import { MAX_MATCHES } from "../state/catalog/search.ts";
import { type CatalogServer, IMPORTED, type ServerKey } from "../state/catalog/servers.ts";
import type { CatalogListedTool } from "../state/catalog/tools.ts";
import type { Env } from "../state/env.ts";
import { found, unwrap } from "../state/rejection.ts";
import { oneLine, quote } from "../text/strings.ts";
import { connectingOf } from "./catalog-connecting.ts";
import { publisherOf } from "./catalog-publisher.ts";
import { inAnyCase, inputOf, iso, text, wholeNumber } from "./inputs.ts";
import { limit } from "./paging.ts";

const SUMMARY_LENGTH = 200;
const EXPOSED_EXAMPLES = 8;

/** `path` is the page's, to which `.json` or `.md` can be added. */
export interface PageLink {
  name: string;
  slug: string;
  path: string;
}

export type ServerEntry = ReturnType<typeof serverEntry>;
export type ToolEntry = ReturnType<typeof toolEntry>;
export type AttackEntry = ReturnType<typeof attackEntry>;
export type ServerList = Awaited<ReturnType<typeof serverList>>;
export type SearchResults = Awaited<ReturnType<typeof searchResults>>;
export type ServerRecord = Awaited<ReturnType<typeof serverRecord>>;
export type PublicToolRecord = Awaited<ReturnType<typeof toolRecord>>;
export type AttackRecord = Awaited<ReturnType<typeof attackRecord>>;

export const pageInput = inputOf({ offset: wholeNumber(0).default(0), limit });

export const searchInput = pageInput.extend({
  q: text.default(""),
  category: inAnyCase(CATEGORIES).optional(),
  severity: inAnyCase(SEVERITIES).optional(),
  server: text.optional(),
  attack: inAnyCase(ATTACKS.map(({ slug }) => slug)).optional(),
});

export async function serverList(env: Env, page: z.output<typeof pageInput>) {
  const { servers, totals } = await catalogOf(env).list(page.offset, page.limit);
  return { servers: servers.map(serverEntry), totals, ...paged(page, totals.servers) };
}

/** The servers that have tools. Returns undefined if there are more than `most` servers. */
export async function serverNames(env: Env, most: number): Promise<ServerKey[] | undefined> {
  const names = await catalogOf(env).names(most + 1);
  return names.length > most ? undefined : names;
}

export async function searchResults(env: Env, search: z.output<typeof searchInput>) {
  const { tools, total, servers } = await unwrap(catalogOf(env).search(search));
  return {
    tools: tools.map(({ server, tool }) => toolEntry(server, tool)),
    ...paged(search, Math.min(total, MAX_MATCHES)),
    // There are more matches than `total`, and only a narrower search reaches them.
    has_more: total > MAX_MATCHES,
    servers: servers.map(serverEntry),
  };
}

/** Lists flagged tools first, and the rest by severity. `policy` is the recommended policy, as YAML. */
export async function serverRecord(env: Env, slug: string) {
  const { server, tools, history, seen } = await unwrap(catalogOf(env).server(slug));
  return {
    ...serverEntry(server),
    publisher: server.registry === IMPORTED ? null : publisherOf(server),
    seen_at: iso(seen?.seen_at ?? null),
    listed_at: iso(seen?.listed_at ?? null),
    connect: connectingOf(server),
    history: history.map((record) => ({ ...record, at: iso(record.at) })),
    tools: gravestFirst(tools).map((tool) => toolEntry(server, tool)),
    policy: tools.length > 0 ? recommendedPolicy(tools, server.name) : null,
  };
}

export function gravestFirst(tools: CatalogListedTool[]): CatalogListedTool[] {
  return tools.toSorted(
    (a, b) => b.findings.length - a.findings.length || severityRank(b.severity) - severityRank(a.severity),
  );
}

export async function toolRecord(env: Env, serverSlug: string, slug: string) {
  const { server, tool } = await unwrap(catalogOf(env).tool(serverSlug, slug));
  const { definition, assessment, related } = tool;
  const record = recordOf(parseJson(definition) as JsonObject, {
    ...assessment,
    related: related.map(({ name }) => name),
  });
  return {
    ...record,
    ...placeOf(server, { name: record.name, slug }),
    summary: firstSentence(record.description),
    server: serverEntry(server),
    related_tools: related.map((link) => placeOf(server, link)),
    definition: new RawJson(definition),
  };
}

/** The page of a server or a tool that is given by its real name. */
export async function pathByName(env: Env, server: string, tool?: string): Promise<string | undefined> {
  const slugs = await catalogOf(env).slugsOf(server, tool);
  return slugs && `/tools/${slugs.join("/")}`;
}

export function attackList(): { attacks: AttackEntry[] } {
  return { attacks: ATTACKS.map(attackEntry) };
}

export async function attackRecord(env: Env, slug: string) {
  const attack = attackEntry(found(findAttack(slug), `attack named ${quote(slug)}`));
  const search = { q: "", attack: slug, offset: 0, limit: EXPOSED_EXAMPLES };
  return { ...attack, exposed_tools: await searchResults(env, search) };
}

function attackEntry({ isExposed: _, ...attack }: Attack) {
  return { ...attack, path: `/attacks/${attack.slug}` };
}

export function serverEntry({ name, registry, slug, source, credits, summary, updated_at }: CatalogServer) {
  const place = { name, registry: registry || null, slug, path: pathOf({ slug }) };
  return { ...place, source, credits, summary, updated_at: iso(updated_at) };
}

function toolEntry(server: ServerKey, tool: CatalogListedTool) {
  const { description, category, severity, findings, tokens } = tool;
  const flagged = findings.length > 0;
  return {
    ...placeOf(server, tool),
    server: server.name,
    registry: server.registry || null,
    server_path: pathOf(server),
    category,
    severity,
    tokens,
    // The description of a tool with signs of poisoning is left out, because a model may well read the list.
    summary: flagged ? "" : firstSentence(description),
    flagged,
  };
}

function firstSentence(description: string): string {
  const start = description.trimStart().slice(0, 2 * SUMMARY_LENGTH);
  const [sentence = ""] = start.split(/(?<=[.!?])(?<!\be\.g\.|\bi\.e\.|\betc\.)\s|\n\s*\n/, 1);
  return oneLine(sentence, SUMMARY_LENGTH);
}

function placeOf(server: ServerKey, { name, slug }: Omit<PageLink, "path">): PageLink {
  return { name, slug, path: `${pathOf(server)}/${slug}` };
}

function pathOf(server: { slug: string }): string {
  return `/tools/${server.slug}`;
}

export function paged(page: z.output<typeof pageInput>, total: number) {
  const next = page.offset + page.limit;
  return { offset: page.offset, limit: page.limit, total, next_offset: next < total ? next : null };
}
