import { Client as ModernClient, StreamableHTTPClientTransport as ModernTransport } from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { onTestFinished } from "vitest";
import { MODERN } from "./mock-server.ts";

export const ERAS = ["legacy", "modern"];
export const PAIRINGS = ERAS.flatMap((client) => ERAS.map((server) => ({ client, server })));

export const decisionOf = (result) => result?._meta?.["wicket/decision"];
export const textOf = (result) => result.content.map(({ text }) => text).join("\n");

/** The official client of an era: SDK 1.x, or 2.x held to 2026-07-28. `prepare` may add handlers before it connects. */
export async function officialClient({ url, key }, era, { capabilities = {}, headers = {}, prepare } = {}) {
  const options = { requestInit: { headers: { authorization: `Bearer ${key}`, ...headers } } };
  const info = { name: "wicket-tests", version: "1" };
  const [client, transport] =
    era === "modern"
      ? [
          new ModernClient(info, { capabilities, versionNegotiation: { mode: { pin: MODERN } } }),
          new ModernTransport(new URL(url), options),
        ]
      : [new LegacyClient(info, { capabilities }), new LegacyTransport(new URL(url), options)];
  prepare?.(client);
  await client.connect(transport);
  onTestFinished(() => client.close());
  return client;
}

/** A client with no SDK, for tests that need to see statuses or to send what an SDK would not. */
export async function rawClient({ url, key }, era = "legacy", { version = "2025-11-25", capabilities = {} } = {}) {
  const headers = {
    authorization: `Bearer ${key}`,
    "content-type": "application/json",
    accept: "application/json, text/event-stream",
  };
  let lastId = 0;

  const client = {
    headers,
    /** The HTTP response, unread. */
    fetch: (body, more = {}, init = {}) =>
      fetch(url, {
        method: "POST",
        headers: { ...headers, ...more },
        body: typeof body === "object" ? JSON.stringify(body) : body,
        ...init,
      }),
    post: async (body, more) => readReply(await client.fetch(body, more)),
    /** A request's body and headers, as its era wants them. */
    compose(method, params = {}) {
      if (era === "legacy") return [{ jsonrpc: "2.0", id: ++lastId, method, params }, {}];
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": capabilities,
        ...params._meta,
      };
      const name = params.name ?? params.uri;
      const mirrored = { "mcp-protocol-version": MODERN, "mcp-method": method, ...(name && { "mcp-name": name }) };
      return [{ jsonrpc: "2.0", id: ++lastId, method, params: { ...params, _meta } }, mirrored];
    },
    request(method, params, more = {}) {
      const [body, mirrored] = client.compose(method, params);
      return client.post(body, { ...mirrored, ...more });
    },
    notify: (method, params) => client.post({ jsonrpc: "2.0", method, params }),
    call: (name, args = {}, more = {}) => client.request("tools/call", { name, arguments: args }, more),
    /** What became of a call: `allowed` if it ran, else the refusal's outcome or the error's code. */
    outcome: async (name, args, more) => (await client.call(name, args, more)).outcome,
    toolNames: async () => (await client.request("tools/list")).result.tools.map(({ name }) => name),
  };

  if (era === "legacy") {
    const hello = await client.request("initialize", {
      protocolVersion: version,
      capabilities,
      clientInfo: { name: "raw", version: "1" },
    });
    if (!hello.result) throw new Error(`initialize answered ${hello.status}: ${hello.body}`);
    Object.assign(headers, {
      "mcp-session-id": hello.headers.get("mcp-session-id"),
      "mcp-protocol-version": hello.result.protocolVersion,
    });
    await client.notify("notifications/initialized");
  }
  return client;
}

export async function readReply(response) {
  const body = await response.text();
  const isStream = response.headers.get("content-type") === "text/event-stream";
  const messages = (isStream ? Array.from(body.matchAll(/^data: (.*)$/gm), ([, data]) => data) : [body])
    .filter(Boolean)
    .map((json) => JSON.parse(json));
  const { result, error } = messages.at(-1) ?? {};
  const decision = decisionOf(result);
  const outcome = decision?.outcome ?? error?.code ?? (result && "allowed");
  return { status: response.status, headers: response.headers, body, messages, result, error, decision, outcome };
}
