import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import {
  entriesOf,
  mockHost,
  mockRegistry,
  npm,
  remote,
  statusOf,
  syncEnded,
  synced,
} from "../support/mock-registry.ts";
import { says, tool } from "../support/mock-server.ts";
import { metered, restartObjects, startStrict } from "../support/strict-gateway.ts";
import { api, guarded, OPEN, tally, times } from "../support/workspace.ts";
import { report, sized } from "./run.ts";

const HOSTS = 23;
const MiB = 2 ** 20;
const LONG_MS = 540_000;
const TOOLS = [
  tool("get_note", "Get a note."),
  tool("delete_note", "Delete a note."),
  tool("send_note", "Send a note."),
];
const large = (bytes) => Array.from({ length: 100 }, (_, index) => tool(`t${index}`, "word ".repeat(bytes / 500)));

/** Each kind of server: one in how many entries has it, what becomes of it, and how it answers `tools/list`. */
const KINDS = {
  hanging: [1250, "unreachable", () => undefined],
  huge: [97, "too_large", () => large(20 * MiB)],
  large: [89, "listed", () => large(1.5 * MiB)],
  // It sends nearly all that it may, and holds that memory for a while.
  stalling: [
    83,
    "broken",
    ({ response }) => response.write(" ".repeat(1.9 * MiB), () => sleep(1500).then(() => response.end())),
  ],
  // Together these take more subrequests than one invocation has.
  endless: [
    41,
    "too_large",
    ({ reply }) => reply({ tools: [tool(crypto.randomUUID())], nextCursor: crypto.randomUUID() }),
  ],
  slow: [53, "listed", () => sleep(1000, TOOLS)],
  garbage: [29, "broken", ({ response }) => response.end("<html>")],
  reset: [31, "unreachable", ({ response }) => response.destroy()],
  locked: [7, "sign_in", ({ response }) => response.writeHead(401).end()],
  package: [3, "package_only"],
  usual: [1, "listed", () => TOOLS],
};

test("a sync of a large and faulty registry is killed halfway, completes, and then fetches only what changed", async () => {
  const gateway = await startStrict();
  onTestFinished(gateway.stop);
  const hosts = await times(HOSTS, () => mockHost((path, request) => KINDS[path.split("/")[1]][2](request)));
  const listings = () => hosts.flatMap((host) => host.listings);
  const registry = await mockRegistry();
  const size = sized(5000, 160);
  const expected = {};
  const nameOf = (number) => `com.example/server-${String(number).padStart(4, "0")}`;
  const entryOf = (number, kind) =>
    kind === "package" ? npm("local") : remote(`${hosts[number % HOSTS].origin}/${kind}/${number}`);
  for (let number = 1; number <= size; number++) {
    const [kind, [, outcome]] = Object.entries(KINDS).find(([, [every]]) => number % every === 0);
    const isGiant = number % 1000 === 150;
    registry.publish(nameOf(number), isGiant ? { description: "x".repeat(30 * MiB) } : entryOf(number, kind));
    if (!isGiant) expected[nameOf(number)] = outcome;
  }

  // A workspace goes on with calls whose results need most of the memory.
  const { server, client } = await guarded(["dump"], OPEN, { gateway, client: "modern", server: "modern" });
  server.on["tools/call"] = () => says("x".repeat(12 * MiB));
  const outcomes = [];
  const callUntil = async (isReached) => {
    while (!isReached(await statusOf(gateway, registry))) {
      outcomes.push(await client.outcome("dump"));
      await sleep(1000);
    }
  };

  const began = Date.now();
  await api("POST", "/catalog/sync", { registry: registry.url }, { gateway });
  await vi.waitUntil(() => registry.sent >= size / 2, { timeout: LONG_MS, interval: 20 });
  await restartObjects(gateway, ["CATALOG"]);
  await vi.waitUntil(() => listings().length > 0, { timeout: LONG_MS, interval: 20 });
  await callUntil(({ entries }) => entries.listed + entries.not_listed >= size / 2);
  const { queued } = (await statusOf(gateway, registry)).entries;
  await gateway.crash();
  expect(queued).toBeGreaterThan(0);
  await gateway.launch();
  // Nobody asks it to go on.
  await callUntil(({ sync }) => sync.finished_at !== null);
  const first = await syncEnded(gateway, registry);
  const seconds = Math.round((Date.now() - began) / 1000);

  const entries = Object.values(await entriesOf(gateway, registry));
  expect(Object.fromEntries(entries.map(({ name, state, reason }) => [name, reason?.code ?? state]))).toEqual(expected);
  expect(first.sync).toMatchObject({ status: "done", counts: { read: size, skipped: size - entries.length } });
  expect(registry.sent).toBeLessThanOrEqual(size + 100);
  const repeated = Object.entries(tally(listings())).filter(
    ([path, count]) => count > 1 && !/endless|reset/.test(path),
  );
  expect(repeated.length).toBeLessThanOrEqual(3);
  expect(hosts.filter(({ methods }) => methods.has("tools/call"))).toEqual([]);
  expect(new Set(outcomes)).toEqual(new Set(["allowed"]));
  expect(gateway.output).not.toMatch(/Too many subrequests|out of memory|background task failed/i);

  for (const host of hosts) host.listings.length = 0;
  [registry.sent, registry.requests.length] = [0, 0];
  registry.publish(nameOf(1), { ...entryOf(1, "usual"), version: "2.0.0" });
  registry.change(nameOf(2), { status: "deleted" });
  const used = await metered(gateway, () => synced(gateway, registry));
  expect([registry.requests.length, registry.sent, listings()]).toEqual([1, 2, ["/usual/1"]]);
  const again = { rowsWritten: used.objects.Catalog.rowsWritten, ms: used.ms };
  report({
    size,
    seconds,
    queuedAtKill: queued,
    ...tally(Object.values(expected)),
    repeated: repeated.length,
    calls: outcomes.length,
    again,
  });
});
