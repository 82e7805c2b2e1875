// A trivial MCP server, in a process of its own. `/mcp?tools=N` lists N tools. It prints its origin.
import { listenOnLoopback } from "../support/loopback.ts";

const RESULTS = {
  initialize: () => ({
    protocolVersion: "2025-11-25",
    capabilities: { tools: {} },
    serverInfo: { name: "bench", version: "1" },
  }),
  "tools/call": () => ({ content: [{ type: "text", text: "done" }] }),
  "tools/list": (url) => ({
    tools: Array.from({ length: Number(url.split("=")[1] ?? 10) }, (_, index) => ({
      name: `tool_${index}`,
      description: "Gets a thing.",
      inputSchema: { type: "object" },
    })),
  }),
};

const { origin } = await listenOnLoopback((request, response) => {
  let body = "";
  request.on("data", (chunk) => {
    body += chunk;
  });
  request.on("end", () => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = JSON.parse(body);
    if (id === undefined) return response.writeHead(202).end();
    const answer = RESULTS[method]
      ? { result: RESULTS[method](request.url) }
      : { error: { code: -32601, message: "Method not found" } };
    const text = JSON.stringify({ jsonrpc: "2.0", id, ...answer });
    response
      .writeHead(200, { "content-type": "application/json", "content-length": text.length, "mcp-session-id": "bench" })
      .end(text);
  });
});
console.log(origin);
