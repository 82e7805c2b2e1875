import { text } from "node:stream/consumers";
import { onTestFinished, vi } from "vitest";
import { listenOnLoopback } from "./loopback.ts";
import { MODERN } from "./mock-server.ts";
import { api } from "./workspace.ts";

const OFFICIAL = "io.modelcontextprotocol.registry/official";

export const remote = (url, more) => ({ remotes: [{ type: "streamable-http", url, ...more }] });
export const npm = (identifier, more) => ({
  packages: [{ registryType: "npm", identifier, version: "1.2.3", transport: { type: "stdio" }, ...more }],
});

/**
 * `GET /v0.1/servers` as the MCP Registry documents it, on loopback. It stops when the test ends.
 * `before(query, response)` sees each request first, and returns true if it has dealt with it.
 */
export async function mockRegistry({ pageSize = 100 } = {}) {
  const versions = new Map();

  async function serve({ url }, response) {
    const { pathname, searchParams } = new URL(url, "http://registry");
    const query = Object.fromEntries(searchParams);
    registry.requests.push(query);
    if (await registry.before?.(query, response)) return;
    if (pathname !== "/v0.1/servers") return void response.writeHead(404).end();
    const { cursor = "", updated_since: since, version, limit } = query;
    const isWanted = ({ status, updatedAt, isLatest }) =>
      (since ? Date.parse(updatedAt) > Date.parse(since) : status !== "deleted") && (version !== "latest" || isLatest);
    const keys = [...versions.keys()].sort().filter((key) => key > cursor && isWanted(versions.get(key).official));
    const page = keys.slice(0, Math.min(limit, pageSize));
    registry.sent += page.length;
    const servers = page.map((key) => {
      const { server, official, raw } = versions.get(key);
      return raw ?? JSON.stringify({ server, _meta: { [OFFICIAL]: official } });
    });
    const metadata = { count: page.length, nextCursor: keys.length > page.length ? page.at(-1) : undefined };
    response.setHeader("content-type", "application/json");
    response.end(`{"servers":[${servers}],"metadata":${JSON.stringify(metadata)}}`);
  }

  const http = await listenOnLoopback(serve);
  onTestFinished(http.close);
  const registry = {
    ...{ url: http.origin, name: new URL(http.origin).host, requests: [], sent: 0, before: undefined, versions },
    /** A first version dates from yesterday, and a later one from now. `raw` is sent in place of the entry. */
    publish(name, { version = "1.0.0", raw, ...more } = {}) {
      const updatedAt = new Date(Date.now() - (version === "1.0.0" ? 86_400_000 : 0)).toISOString();
      if (version !== "1.0.0")
        for (const { server, official } of versions.values()) if (server.name === name) official.isLatest = false;
      const official = { status: "active", publishedAt: updatedAt, updatedAt, isLatest: true };
      versions.set(`${name}:${version}`, {
        server: { name, description: "A server.", version, ...more },
        official,
        raw,
      });
    },
    change: (name, changes, version = "1.0.0") =>
      Object.assign(versions.get(`${name}:${version}`).official, { updatedAt: new Date().toISOString(), ...changes }),
  };
  return registry;
}

/** One host with an MCP server at every path. `list(path, request)` returns its tools, or answers by itself. */
export async function mockHost(list) {
  const host = { methods: new Set(), listings: [] };
  const http = await listenOnLoopback(async (request, response) => {
    const { id, method, params } = JSON.parse((await text(request).catch(() => "")) || "{}");
    host.methods.add(method);
    const reply = (result) =>
      void response
        .writeHead(200, { "content-type": "application/json" })
        .end(JSON.stringify({ jsonrpc: "2.0", id, result }));
    if (method === "server/discover") return reply({ supportedVersions: [MODERN], capabilities: { tools: {} } });
    if (method !== "tools/list") return void response.writeHead(400).end();
    host.listings.push(request.url);
    const tools = await list(request.url, { response, reply, params });
    if (Array.isArray(tools)) reply({ tools });
  });
  onTestFinished(http.close);
  return Object.assign(host, { origin: http.origin });
}

export async function statusOf(gateway, { name }) {
  const { json } = await api("GET", "/catalog/registries", undefined, { gateway });
  return json.registries.find((each) => each.name === name);
}

export function syncEnded(gateway, registry) {
  const ended = async () => {
    const status = await statusOf(gateway, registry);
    return status.sync.finished_at !== null && status;
  };
  return vi.waitUntil(ended, { timeout: 60_000, interval: 100 });
}

export async function synced(gateway, registry, options) {
  const { status, text } = await api("POST", "/catalog/sync", { registry: registry.url, ...options }, { gateway });
  if (status !== 202) throw new Error(`The API answered ${status}: ${text}`);
  return syncEnded(gateway, registry);
}

/** By name. */
export async function entriesOf(gateway, { name }) {
  const entries = [];
  for (let offset = 0; offset !== null; ) {
    const path = `/catalog/registries/${name}/entries?limit=1000&offset=${offset}`;
    const { json } = await api("GET", path, undefined, { gateway });
    entries.push(...json.entries);
    offset = json.next_offset;
  }
  return Object.fromEntries(entries.map((entry) => [entry.name, entry]));
}
