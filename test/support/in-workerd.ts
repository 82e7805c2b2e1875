// For tests that run inside workerd, beside the Worker and its objects.
import { createExecutionContext } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { onTestFinished, vi } from "vitest";
import worker from "../../src/index.ts";

const ORIGIN = "http://gateway.localhost";
const MODERN = "2026-07-28";

/** Calls that come together share promises, and the test runner turns off the runtime's support for that between requests. */
export function fetchInThisRequest(url, init) {
  return worker.fetch(new Request(url, init), env, createExecutionContext());
}

export async function api(method, path, body) {
  const headers = { authorization: `Bearer ${env.ADMIN_TOKEN}` };
  const response = await exports.default.fetch(`${ORIGIN}/api${path}`, { method, headers, body: JSON.stringify(body) });
  const text = await response.text();
  if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${text}`);
  return text && JSON.parse(text);
}

export const eventually = (check) => vi.waitFor(check, { timeout: 20_000, interval: 50 });

/** Moves the clock of the Worker and its objects forward, until the test ends. It keeps running. */
export function skipAhead(ms) {
  const now = vi.isMockFunction(Date.now) ? Date.now.getMockImplementation() : Date.now;
  const spy = vi.spyOn(Date, "now").mockImplementation(() => now() + ms);
  onTestFinished(() => spy.mockRestore());
}

/** Replaces a method, of a binding or an object's class, until the test ends. `replacement` gets the original first. */
export function intercept(target, method, replacement) {
  const original = target[method];
  const spy = vi.spyOn(target, method).mockImplementation(function (...args) {
    return replacement((...given) => original.apply(this, given), ...args);
  });
  onTestFinished(() => spy.mockRestore());
  return spy;
}

/** A server to stand in for `fetch`. */
function modernServer(tools) {
  const server = { tools, calls: [], result: { content: [] } };
  server.fetch = async ({ body }) => {
    const { id, method, params } = JSON.parse(body);
    if (method === "tools/call") server.calls.push(params);
    const results = {
      "server/discover": { supportedVersions: [MODERN], capabilities: { tools: {} } },
      "tools/list": { tools: server.tools.map((name) => ({ name, inputSchema: { type: "object" } })) },
      "tools/call": server.result,
    };
    return results[method]
      ? Response.json({ jsonrpc: "2.0", id, result: results[method] })
      : new Response(null, { status: 400 });
  };
  return server;
}

/** A workspace with one agent, in front of such a server. */
export async function workspaceInside(tools, policy) {
  const server = modernServer(tools);
  intercept(globalThis, "fetch", (_, __, init) => server.fetch(init));

  const name = `test-${crypto.randomUUID().slice(0, 8)}`;
  const inside = (method, path, body) => api(method, `/workspaces/${name}${path}`, body);
  await api("POST", "/workspaces", { id: name });
  await inside("PUT", "/servers/main", { url: "http://127.0.0.1/mcp" });
  if (policy) await inside("PUT", "/policy", policy);
  const agent = await inside("POST", "/agents", { name: "agent" });
  const { id } = await env.REGISTRY.getByName("registry").find(name);

  function request(method, params, { key = agent.key, session = "", accept = "application/json" } = {}) {
    const _meta = {
      "io.modelcontextprotocol/protocolVersion": MODERN,
      "io.modelcontextprotocol/clientCapabilities": {},
    };
    const mirrored = {
      "mcp-protocol-version": MODERN,
      "mcp-method": method,
      ...(params.name && { "mcp-name": params.name }),
    };
    return fetchInThisRequest(`${ORIGIN}/mcp/${name}`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${key}`,
        "wicket-session": session,
        "content-type": "application/json",
        accept,
        ...mirrored,
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: 1, method, params: { ...params, _meta } }),
    });
  }

  const send = (tool, args = {}, options = {}) => request("tools/call", { name: tool, arguments: args }, options);

  /** `allowed` if the call ran, else the rule that refused it or the HTTP status. */
  async function call(...given) {
    const response = await send(...given);
    const { result } = await response.json();
    return result ? (result._meta["wicket/decision"]?.rule ?? "allowed") : response.status;
  }

  const objects = {
    workspace: () => env.WORKSPACES.getByName(id),
    agent: () => env.AGENTS.getByName(agent.id),
    log: () => env.LOGS.getByName(id),
    budget: () => env.BUDGETS.getByName(id),
  };
  return { name, id, agent, server, api: inside, request, send, call, objects };
}
