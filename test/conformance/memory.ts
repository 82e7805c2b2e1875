// Sends the largest messages, in their costliest shapes, through a gateway whose V8 heap is capped. A case that does
// not fit ends the runtime. Usage: node test/conformance/memory.ts [HEAP_MB] [PART OF A CASE'S NAME]
import { text } from "node:stream/consumers";
import { startGateway } from "../support/gateway.ts";
import { listenOnLoopback } from "../support/loopback.ts";
import { createOpenWorkspace } from "./workspace.ts";

const [heapMb = "88", only = ""] = process.argv.slice(2);
const MiB = 2 ** 20;
const CREDENTIAL = "credential/0123456789";
const TOKEN = `ghp_${"a1".repeat(18)}`;

const fill = (unit, bytes) => unit.repeat(Math.floor(bytes / Buffer.byteLength(unit)));
const keys = (bytes) =>
  Array.from({ length: bytes / 10 }, (_, index) => `"${(36 ** 4 + index).toString(36)}":0`).join();

/** Each makes an object of about this many bytes. One character beyond Latin-1 doubles the memory of a whole text. */
const SHAPES = {
  "plain text": (bytes) => `{"a":["${fill("x", bytes)}"]}`,
  "mostly Latin text": (bytes) => `{"a":["${fill(`語${"x".repeat(999)}`, bytes)}"]}`,
  "non-Latin text": (bytes) => `{"a":["${fill("語", bytes)}"]}`,
  escapes: (bytes) => `{"a":["語${fill('\\n\\"\\/\\u0041', bytes)}"]}`,
  "small containers": (bytes) => `{"a":["語"${fill(",[],{}", bytes)}]}`,
  "exact numbers": (bytes) => `{"a":["語"${fill(",1.0", bytes)}]}`,
  "many keys": (bytes) => `{"語":0,${keys(bytes)}}`,
  "one text of secrets": (bytes) => `{"a":["${fill(`語\\n${CREDENTIAL} ${TOKEN} ${"x".repeat(900)}`, bytes)}"]}`,
  "escaped secrets": (bytes) => `{"a":["語${fill(`${encodeURIComponent(CREDENTIAL).toLowerCase()}&amp;`, bytes)}"]}`,
  "many texts of secrets": (bytes) => `{"a":["語"${fill(`,"${CREDENTIAL}","${TOKEN}"`, bytes)}]}`,
};

const sse = (json) => `data: ${json}\n\n`;
let current;

/** Nearly the most that one message holds, in items whose own members and annotations both have that shape. */
function listOf(make) {
  const item = (_, index) =>
    `{"name":"t${index}","uri":"a://a-resource/${index}","title":null,"_meta":${make(3000)},"annotations":${make(6000)},${make(6000).slice(1)}`;
  return `[${Array.from({ length: 1000 }, item)}]`;
}

/** A legacy server that answers with the current case's result or list. */
const server = await listenOnLoopback(async (request, response) => {
  if (request.method !== "POST") return void response.writeHead(405).end();
  const { id, method } = JSON.parse(await text(request));
  const results = {
    initialize: '{"protocolVersion":"2025-11-25","capabilities":{"tools":{},"resources":{}}}',
    "tools/list": `{"tools":${current.method === "tools/list" ? current.list : '[{"name":"t"}]'}}`,
    "resources/list": `{"resources":${current.list}}`,
    "tools/call": current.result,
  };
  if (id === undefined) return void response.writeHead(202).end();
  const json = `{"jsonrpc":"2.0","id":${JSON.stringify(id)},"result":${results[method] ?? "{}"}}`;
  const streams = method === "tools/call" && current.streams;
  response.writeHead(200, { "content-type": streams ? "text/event-stream" : "application/json" });
  response.end(streams ? sse(json) : json);
});

// It opens the list, and then lets the call pass.
const readsArguments = {
  deny_if: [
    {
      conditions: [
        { path: "args.a.0", op: "exists", value: true },
        { path: "args.b", op: "exists", value: true },
      ],
    },
  ],
};
const ROUTES = {
  JSON: { streams: false, capabilities: {}, policy: {} },
  "JSON, with a rule": { streams: false, capabilities: {}, policy: { all_tools: readsArguments } },
  "SSE, redacted": { streams: true, capabilities: {}, policy: { all_tools: { secrets: { results: "redact" } } } },
  "SSE, relayed": { streams: true, capabilities: { roots: {} }, policy: {} },
  "a list of tools": { method: "tools/list", capabilities: {}, policy: {} },
  "a list of resources": { method: "resources/list", capabilities: {}, policy: {} },
};

async function send({ endpoint, key }, args, { streams, capabilities, method = "tools/call" }) {
  const meta = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": capabilities,
  };
  const response = await fetch(endpoint, {
    method: "POST",
    headers: {
      authorization: `Bearer ${key}`,
      "content-type": "application/json",
      accept: streams ? "text/event-stream" : "application/json",
      ...{ "mcp-protocol-version": "2026-07-28", "mcp-method": method, "mcp-name": "t" },
    },
    body: `{"jsonrpc":"2.0","id":1,"method":"${method}","params":{"name":"t","_meta":${JSON.stringify(meta)},"arguments":${args}}}`,
    signal: AbortSignal.timeout(120_000),
  });
  const body = await response.text();
  if (!/"structuredContent"|"name":"t100"/.test(body) || body.includes(CREDENTIAL.slice(-10)))
    throw new Error(body.slice(0, 300));
}

const env = { MINIFLARE_WORKERD_V8_FLAGS: `--max-old-space-size=${heapMb} --max-semi-space-size=2` };
let gateway;
try {
  let count = 0;
  for (const [shape, make] of Object.entries(SHAPES)) {
    for (const [name, route] of Object.entries(ROUTES)) {
      const title = `${shape}, ${name}`;
      if (!title.includes(only)) continue;
      gateway ??= await startGateway({ env });
      current = route.method
        ? { ...route, list: listOf(make) }
        : { ...route, result: `{"content":[],"structuredContent":${make(16 * MiB - 1000)}}` };
      const settings = { headers: { authorization: `Bearer ${CREDENTIAL}` }, policy: route.policy };
      const fault = await createOpenWorkspace(gateway, `case-${++count}`, `${server.origin}/mcp`, settings)
        .then((workspace) => send(workspace, route.method ? "{}" : make(4 * MiB - 1000), route))
        .catch((error) => error.message);
      console.log(fault ? `FAILED ${title}: ${fault}` : `fits   ${title}`);
      if (fault) {
        console.log(/^.*(?:out of memory|heap limit).*$/im.exec(gateway.output)?.[0] ?? gateway.output);
        process.exitCode = 1;
      }
      // A list of tools leaves up to 16 MB in the cache of definitions, which the costliest calls have no room for.
      if (!fault && route.method !== "tools/list") continue;
      await gateway.stop();
      gateway = undefined;
    }
  }
} finally {
  await gateway?.stop();
  await server.close();
}
