import { connectionLimit } from "../async/connections.ts";
import { withDeadline } from "../async/timing.ts";
import { asString } from "../json/parse.ts";
import type { Json, JsonObject } from "../json/value.ts";
import { sanitizeItem } from "../mcp/sanitize.ts";
import { withoutWicketMeta } from "../mcp/translate.ts";
import { Cache } from "../memory/cache.ts";
import { Glob } from "../policy/glob.ts";
import type { Server } from "../state/workspace/servers.ts";
import { UpstreamFailure } from "../upstream/failure.ts";
import { drainPages, membersOf, requestPage } from "../upstream/pages.ts";
import type { CachedWorkspace } from "./cache/workspaces.ts";
import type { RequestContext } from "./context.ts";
import { noteHealth } from "./health.ts";
import { Upstream } from "./upstream.ts";

// Prompts and resources are listed live, since they may differ for each agent. Where several servers expose them,
// these lists also say which server a name or URI belongs to.

export const LIST_KINDS = {
  prompts: { method: "prompts/list", feature: "prompts", key: "name" },
  resources: { method: "resources/list", feature: "resources", key: "uri" },
  resourceTemplates: { method: "resources/templates/list", feature: "resources", key: "uriTemplate" },
} as const;
export type ListKind = keyof typeof LIST_KINDS;

/** Among several servers a slow one is left out sooner, so that it costs only its own entries. */
const LIST_MS = { alone: 30_000, amongOthers: 4000 };
const TRUST_KEYS_MS = 30_000;

const lastKeys = new Cache<{ keys: string[]; at: number }>({
  bytesOf: ({ keys }) => keys.reduce((sum, key) => sum + key.length + 20, 100),
});

export interface Listed {
  key: string;
  /** As the server wrote it. Only the items of the page that is asked for are opened. */
  item: Json;
}

/** Everything that one server lists, or its failure, which also shows in its health. */
export async function listFrom(
  ctx: RequestContext,
  workspace: CachedWorkspace,
  server: Server,
  kind: ListKind,
): Promise<Listed[] | UpstreamFailure> {
  const { client } = ctx;
  const { method, feature, key } = LIST_KINDS[kind];
  const upstream = new Upstream(ctx, workspace, server, client);
  const drain = (signal: AbortSignal): Promise<Json[]> =>
    drainPages(
      kind,
      (page) => requestPage(upstream, kind, () => upstream.prepare(method, page), signal),
      ctx.http.memory,
    );

  const cacheKey = keyOf(ctx, server, kind);
  try {
    const items = await withDeadline(
      workspace.exposing(feature).length > 1 ? LIST_MS.amongOthers : LIST_MS.alone,
      drain,
    );
    const listed = items.flatMap((item) => {
      // A faulty item is skipped, and the rest of the list is kept.
      const name = asString(membersOf(item)?.[key]);
      return name === undefined ? [] : { key: name, item };
    });
    noteHealth(ctx, server);
    // Copied, since a text that was cut from the list keeps the whole list in memory.
    lastKeys.set(cacheKey, { keys: structuredClone(listed.map((each) => each.key)), at: Date.now() });
    return listed;
  } catch (error) {
    const failure = UpstreamFailure.from(error);
    noteHealth(ctx, server, failure);
    // What it listed before stays its own, so that its names do not fall to another server while it is down.
    lastKeys.set(cacheKey, { keys: lastKeys.get(cacheKey)?.keys ?? [], at: Date.now() });
    return failure;
  }
}

/** An item as an agent sees it. Undefined if its metadata cannot be read. */
export function itemForClient({ key, item }: Listed, kind: ListKind): JsonObject | undefined {
  const members = membersOf(item) ?? {};
  try {
    // The official clients refuse a whole list for one item without a name.
    const named = { ...members, name: asString(members.name) ?? key, [LIST_KINDS[kind].key]: key };
    return sanitizeItem(withoutWicketMeta(named), kind);
  } catch {
    return undefined;
  }
}

export function knownKeys(ctx: RequestContext, server: Server, kind: ListKind): string[] {
  return lastKeys.get(keyOf(ctx, server, kind))?.keys ?? [];
}

/**
 * Offers each server's keys to `pick`, in the order in which the servers were added, until it picks something. Recent
 * lists are tried first, and read again only if that finds nothing.
 */
async function search<T>(
  ctx: RequestContext,
  workspace: CachedWorkspace,
  kind: ListKind,
  newPicker: () => (server: Server, keys: string[]) => T | undefined,
): Promise<T | undefined> {
  const servers = workspace.exposing(LIST_KINDS[kind].feature);
  const [started, limit] = [Date.now(), connectionLimit()];
  for (const readSince of [started - TRUST_KEYS_MS, started]) {
    const isRecent = (server: Server): boolean => (lastKeys.get(keyOf(ctx, server, kind))?.at ?? 0) >= readSince;
    const readings = servers.map((server) => isRecent(server) || limit(() => listFrom(ctx, workspace, server, kind)));
    const pick = newPicker();
    for (const [index, server] of servers.entries()) {
      await readings[index];
      const picked = pick(server, knownKeys(ctx, server, kind));
      if (picked === undefined) continue;
      limit.clearQueue();
      return picked;
    }
  }
  return undefined;
}

/** By list, then by template, then by who linked it: a link cannot take a URI from the server that lists it. */
export async function serverOfResource(
  ctx: RequestContext,
  workspace: CachedWorkspace,
  uri: string,
): Promise<Server | undefined> {
  const servers = workspace.exposing("resources");
  if (servers.length <= 1) return servers[0];
  const fits = (template: string): boolean =>
    template === uri || new Glob(template.replace(/\{[^{}]*\}/g, "*")).matches(uri);
  const firstWith = (kind: ListKind, matches: (key: string) => boolean): Promise<Server | undefined> =>
    search(ctx, workspace, kind, () => (server, keys) => (keys.some(matches) ? server : undefined));
  const lister = (await firstWith("resources", (key) => key === uri)) ?? (await firstWith("resourceTemplates", fits));
  if (lister) return lister;
  const linker = await ctx.agent.serverThatLinked(uri);
  return servers.find(({ name }) => name === linker);
}

export async function findPrompt(
  ctx: RequestContext,
  workspace: CachedWorkspace,
  name: string,
): Promise<{ server: Server; ownName: string } | undefined> {
  const [server, another] = workspace.exposing("prompts");
  if (server && !another)
    return name.startsWith(server.prefix) ? { server, ownName: name.slice(server.prefix.length) } : undefined;
  return search(ctx, workspace, "prompts", () => {
    const nameAll = newNamer();
    return (candidate, ownNames) => {
      const ownName = nameAll(candidate, ownNames).get(name);
      return ownName === undefined ? undefined : { server: candidate, ownName };
    };
  });
}

/** Names prompts server by server. One whose name an earlier server has becomes `<server>__<name>`. */
export function newNamer(): (server: Server, ownNames: string[]) => Map<string, string> {
  const taken = new Set<string>();
  return (server, ownNames) => {
    const names = new Map<string, string>();
    for (const ownName of new Set(ownNames)) {
      const name = [server.prefix + ownName, `${server.name}__${ownName}`].find((each) => !taken.has(each));
      if (name === undefined) continue;
      taken.add(name);
      names.set(name, ownName);
    }
    return names;
  };
}

function keyOf({ claim, owner }: RequestContext, { name, upstream_id }: Server, kind: ListKind): string {
  return `${claim.id} ${name} ${upstream_id} ${kind} ${owner}`;
}
