// How much slower the tools page is with 5,000 tools than with 50, each under its recommended policy.
import { text } from "node:stream/consumers";
import { startGateway } from "../support/gateway.ts";
import { listenOnLoopback } from "../support/loopback.ts";
import { api } from "../support/workspace.ts";
import { signedIn } from "./visitor.ts";

const SIZES = [50, 5000];
const PAGES = ["/tools", "/tools?search=update+record", "/approvals"];
const ROUNDS = 15;

const toolsOf = (count) =>
  Array.from({ length: count }, (_, index) => {
    const verb = ["get", "update", "delete", "run"][index % 4];
    return { name: `${verb}_record_${index}`, description: `${verb} one record.`, inputSchema: { type: "object" } };
  });

const server = await listenOnLoopback(async (request, response) => {
  const { id, method } = JSON.parse((await text(request)) || "{}");
  const result = {
    initialize: { protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo: { name: "", version: "" } },
    "tools/list": { tools: toolsOf(Number(request.url.slice(1))) },
  }[method];
  if (!result) return void response.writeHead(id === undefined ? 202 : 400).end();
  response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));
});
const gateway = await startGateway();

try {
  for (const size of SIZES) {
    await api("POST", "/workspaces", { id: `w${size}` }, { gateway });
    await api("PUT", `/workspaces/w${size}/servers/main`, { url: `${server.origin}/${size}` }, { gateway });
    const { status, text: reply } = await api("POST", `/workspaces/w${size}/policy/recommend`, {}, { gateway });
    if (status !== 200) throw new Error(reply);
  }
  const user = await signedIn(gateway.adminToken, gateway);
  for (const page of PAGES) {
    const samples = SIZES.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [index, size] of SIZES.entries()) {
        const start = performance.now();
        if ((await user.get(`/w/w${size}${page}`)).status !== 200) throw new Error(`${page} failed.`);
        samples[index].push(performance.now() - start);
      }
    }
    const [few, many] = samples.map((times) => times.sort((a, b) => a - b)[ROUNDS >> 1]);
    console.log(`${page}: median ${few.toFixed(0)} ms and ${many.toFixed(0)} ms, ${(many / few).toFixed(1)} times`);
  }
} finally {
  await gateway.stop();
  await server.close();
}
