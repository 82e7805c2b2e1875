import { randomUUID } from "node:crypto";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "./loopback.ts";

export const MODERN = "2026-07-28";

export const tool = (name, description = `The ${name} tool.`, more = {}) => ({
  name,
  description,
  inputSchema: { type: "object" },
  ...more,
});
export const says = (words) => ({ content: [{ type: "text", text: words }] });

/**
 * An MCP server with no SDK, for tests that need to see its bytes or make it misbehave. It stops when the test ends.
 *
 * `mock.on[method] = (request) => result` replaces a method's answer; `GET` and `DELETE` count as methods. A handler
 * that returns nothing answers by itself, through `request.response`, `reply`, `fail` or `stream`, or never.
 * Outside a test, `closeWith` takes the place of `onTestFinished`.
 * `mock.requests` is everything that arrived, and `mock.calls` the tool calls that got as far as running.
 */
export async function mockServer(
  tools = [],
  { era = "legacy", capabilities = { tools: {} }, instructions, closeWith = onTestFinished } = {},
) {
  const cacheHints = () => (mock.era === "modern" ? { ttlMs: 0, cacheScope: "private" } : {});
  const defaults = {
    GET: ({ response }) => void response.writeHead(405).end(),
    DELETE: ({ headers, response }) =>
      void response.writeHead(mock.sessions.delete(headers["mcp-session-id"]) ? 200 : 404).end(),
    initialize({ response }) {
      const session = randomUUID();
      mock.sessions.add(session);
      response.setHeader("mcp-session-id", session);
      return {
        protocolVersion: "2025-11-25",
        capabilities,
        serverInfo: { name: "mock", version: "1" },
        instructions: mock.instructions,
      };
    },
    "server/discover": () => ({
      supportedVersions: [MODERN],
      capabilities,
      instructions: mock.instructions,
      ...cacheHints(),
    }),
    ping: () => ({}),
    "tools/list": () => ({
      tools: mock.tools.map((each) => (typeof each === "string" ? tool(each) : each)),
      ...cacheHints(),
    }),
    "tools/call": ({ params }) => says(`ran ${params.name}`),
  };

  async function serve(incoming, response) {
    const request = describe(incoming, await text(incoming).catch(() => ""), response, mock.era);
    mock.requests.push(request);
    if (await mock.before?.(request)) return;
    if (incoming.method === "POST" && turnAway(request, mock)) return;
    if (request.method === "tools/call") mock.calls.push(request);

    const handler = mock.on[request.method] ?? defaults[request.method];
    const expectsAnswer = incoming.method !== "POST" || (request.id !== undefined && request.method !== undefined);
    if (!handler && expectsAnswer) return request.fail(-32601, "Method not found", mock.era === "modern" ? 404 : 200);
    const result = await handler?.(request);
    if (!expectsAnswer) response.writeHead(202).end();
    else if (result !== undefined) request.reply(result);
  }

  const http = await listenOnLoopback(serve);
  const mock = {
    ...{ url: `${http.origin}/mcp`, era, tools, instructions, on: {}, requests: [], calls: [], sessions: new Set() },
    /** Sees each request first, and returns true if it has dealt with it. */
    before: undefined,
    received: (method) => mock.requests.filter((request) => request.method === method),
    close: http.close,
  };
  closeWith(() => http.close());
  return mock;
}

function turnAway({ method, params, headers, fail }, { era, sessions }) {
  if (era === "modern") {
    const version = params._meta?.["io.modelcontextprotocol/protocolVersion"];
    if (version !== MODERN) return fail(-32022, "Unsupported protocol version", 400, { supported: [MODERN] });
    return headers["mcp-method"] !== method && fail(-32020, "Header mismatch", 400);
  }
  const session = headers["mcp-session-id"];
  return method !== "initialize" && !sessions.has(session) && fail(-32000, "No such session", session ? 404 : 400);
}

function describe({ method: verb, url, headers }, body, response, era) {
  const message = body.startsWith("{") ? JSON.parse(body) : {};
  const { id, params = {} } = message;
  const answer = (result) => ({
    jsonrpc: "2.0",
    id,
    result: era === "modern" ? { resultType: "complete", ...result } : result,
  });
  const send = (status, json) =>
    Boolean(response.writeHead(status, { "content-type": "application/json" }).end(JSON.stringify(json)));
  return {
    ...{ method: verb === "POST" ? message.method : verb, id, params, message, body, url, headers, response },
    reply: (result) => send(200, answer(result)),
    fail: (code, words, status = 200, data = undefined) =>
      send(status, { jsonrpc: "2.0", id: id ?? null, error: { code, message: words, data } }),
    stream() {
      response.writeHead(200, { "content-type": "text/event-stream" }).flushHeaders();
      const write = (json) => void response.write(`data: ${JSON.stringify({ jsonrpc: "2.0", ...json })}\n\n`);
      return {
        write,
        notify: (method, notified) => write({ method, params: notified }),
        end(result) {
          write(answer(result));
          response.end();
        },
      };
    },
  };
}
