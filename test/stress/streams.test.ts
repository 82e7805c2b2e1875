import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { hostWorker } from "../../src/cli/local/host.ts";
import { mockServer, says } from "../support/mock-server.ts";
import { eventually, newWorkspace, OPEN } from "../support/workspace.ts";
import { flood, report, sized } from "./run.ts";

/** Code that was compiled meanwhile stays, so the heap does not return to the very byte. */
const KEPT_SHARE = 0.2;

/** A gateway whose isolate, which locally also holds the objects, can be weighed through workerd's inspector. */
async function startInspected() {
  const stateDir = mkdtempSync(join(tmpdir(), "wicket-test-"));
  const variables = {
    ADMIN_TOKEN: crypto.randomUUID(),
    SEALING_KEY: crypto.randomUUID(),
    ALLOW_PRIVATE_URLS: "loopback",
  };
  const host = await hostWorker({
    root: join(import.meta.dirname, "../.."),
    entry: join(import.meta.dirname, "../../src/index.ts"),
    port: 0,
    stateDir,
    variables,
    inspect: true,
  });
  onTestFinished(() => host.stop().finally(() => rmSync(stateDir, { recursive: true })));

  async function heapMegabytes() {
    const socket = new WebSocket(host.inspectorUrl);
    await once(socket, "open");
    const ask = (method) =>
      new Promise((resolve) => {
        socket.onmessage = ({ data }) => data.startsWith('{"id"') && resolve(JSON.parse(data).result);
        socket.send(JSON.stringify({ id: 1, method }));
      });
    // A snapshot begins with a full collection.
    await ask("HeapProfiler.takeHeapSnapshot");
    const { usedSize } = await ask("Runtime.getHeapUsage");
    socket.close();
    await once(socket, "close");
    return Math.round(usedSize / 1e5) / 10;
  }
  return { url: host.url, adminToken: variables.ADMIN_TOKEN, heapMegabytes };
}

test("open streams close upstream when their clients leave, and their memory comes back", async () => {
  const gateway = await startInspected();
  const server = await mockServer(["slow"], { era: "modern", capabilities: { tools: { listChanged: true } } });
  const upstream = new Set();
  const hold = ({ stream, response }) => {
    upstream.add(response.on("close", () => upstream.delete(response)));
    stream().notify("notifications/subscriptions/acknowledged", { notifications: {} });
  };
  Object.assign(server.on, { "tools/call": hold, "subscriptions/listen": hold });
  const space = await newWorkspace({ gateway, servers: { main: server }, policy: OPEN });
  const modern = await space.agent.raw("modern");
  const post = (method, params) => modern.fetch(...modern.compose(method, params));
  const kinds = [
    () => post("tools/call", { name: "slow" }),
    () => post("subscriptions/listen", { notifications: { toolsListChanged: true } }),
    async () => (await space.agent.raw("legacy")).fetch(undefined, {}, { method: "GET" }),
  ];

  /** Returns the heap while they were open. */
  async function openAndLeave(count) {
    const streams = await flood(count, 200, (index) => kinds[index % kinds.length]());
    await eventually(() => expect(upstream.size).toBe(count), 60_000);
    const heap = await gateway.heapMegabytes();
    await Promise.all(streams.map(({ body }) => body.cancel()));
    await eventually(() => expect(upstream.size).toBe(0), 60_000);
    return heap;
  }

  await openAndLeave(30);
  const before = await gateway.heapMegabytes();
  const streams = sized(1000, 300);
  for (let round = 1; round <= sized(3, 1); round++) {
    const open = await openAndLeave(streams);
    const after = await eventually(async () => {
      const heap = await gateway.heapMegabytes();
      expect(heap - before, JSON.stringify({ before, open })).toBeLessThan((open - before) * KEPT_SHARE);
      return heap;
    }, 40_000);
    report({ streams, round, heapMegabytes: { before, open, after } });
  }
  server.on["tools/call"] = () => says("done");
  expect(await modern.outcome("slow")).toBe("allowed");
});
