// One workspace's large work, in a heap that is capped well below a Worker's, beside a second that keeps calling.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { toolServer } from "../../bench/heap-cases.ts";
import { USUAL } from "../../policy/large-policies.ts";
import { textOf } from "../../support/clients.ts";
import { says } from "../../support/mock-server.ts";
import { startStrict } from "../../support/strict-gateway.ts";
import { eventually, guarded, newWorkspace, OPEN, tally, times } from "../../support/workspace.ts";
import { broadcaster, expectFailure, JSON_TYPE, MiB, watch } from "../protocol/helpers.ts";
import { sseServer } from "../protocol/sse-server.ts";

/** One character beyond Latin-1 doubles the memory of the whole text. */
const LARGE = `語${"x".repeat(15 * MiB)}`;
const MEDIUM = "y".repeat(100_000);

let gateway;
beforeAll(async () => {
  gateway = await startStrict({
    env: { MINIFLARE_WORKERD_V8_FLAGS: "--max-old-space-size=88 --max-semi-space-size=2" },
  });
});
afterAll(() => gateway.stop());

/** Runs `work` while another workspace makes calls that need memory too, and expects it to lose none. */
async function besideNeighbour(work) {
  const { server, client } = await guarded(["echo"], OPEN, { gateway });
  server.on["tools/call"] = ({ params }) => says(params.arguments.text);
  const outcomes = [];
  let isWorking = true;
  const calling = times(2, async () => {
    for (; isWorking; await sleep(20)) outcomes.push(await client.outcome("echo", { text: MEDIUM }).catch(String));
  });
  try {
    return await work();
  } finally {
    isWorking = false;
    await calling;
    expect(gateway.output).not.toContain("out of memory");
    expect(tally(outcomes)).toEqual({ allowed: outcomes.length });
  }
}

const lengthOf = ({ result, body }) => (result?.isError === undefined ? textOf(result).length : body);

test.each([
  ["as JSON", (request) => request.reply(says(LARGE))],
  ["on streams", (request) => request.stream().end(says(LARGE))],
])("eight results of 15 MiB at once all arrive, %s", async (_, answer) => {
  const { server, client } = await guarded(["large"], OPEN, { gateway });
  server.on["tools/call"] = (request) => void answer(request);
  const lengths = await besideNeighbour(() => times(8, () => client.call("large").then(lengthOf)));
  expect(lengths).toEqual(Array(8).fill(LARGE.length));
});

test("so do eight from eight workspaces, of which some come through a Relay object", async () => {
  const clients = await times(8, async (index) => {
    if (index % 2 === 0) {
      const { server, client } = await guarded(["t"], OPEN, { gateway });
      server.on["tools/call"] = () => says(LARGE);
      return client;
    }
    const old = Object.assign(await sseServer(), { onCall: ({ id }, send) => send({ id, result: says(LARGE) }) });
    return (await newWorkspace({ gateway, servers: { old }, policy: OPEN })).agent.raw("modern");
  });
  const lengths = await besideNeighbour(() => Promise.all(clients.map((client) => client.call("t").then(lengthOf))));
  expect(lengths).toEqual(Array(8).fill(LARGE.length));
});

test("streams that stay open after a large message do not keep it", async () => {
  const capabilities = { tools: {}, logging: {} };
  const { server, space } = await guarded(["t"], OPEN, { gateway, capabilities });
  const announcer = broadcaster(server);
  const streams = await times(6, async () => watch(await space.agent.raw("legacy"), "legacy"));
  await eventually(() => expect(announcer.streams.size).toBe(6));
  await besideNeighbour(async () => {
    await announcer.notify("notifications/message", { level: "info", data: LARGE });
    for (const stream of streams) await stream.heard("notifications/message");
  });
  expect(streams.flatMap(({ methods }) => methods())).toEqual(Array(6).fill("notifications/message"));
});

test("twenty-four calls with 4 MiB of arguments at once all run", async () => {
  const { server, client } = await guarded(["upload"], OPEN, { gateway });
  server.on["tools/call"] = () => sleep(1000).then(() => says(MEDIUM));
  const text = LARGE.slice(0, 4 * MiB - 1000);
  const outcomes = await besideNeighbour(() => times(24, () => client.outcome("upload", { text })));
  expect(tally(outcomes)).toEqual({ allowed: 24 });
});

test("a recommendation for 50,000 tools is refused clearly, and edits of a 1 MiB policy finish", async () => {
  const space = await newWorkspace({ gateway, policy: { default: "deny" } });
  const server = await toolServer();
  onTestFinished(server.close);
  for (let index = 0; index < 10; index++) await space.addServer(`s${index}`, { url: `${server.origin}/s${index}` });
  const large = await guarded(["large"], OPEN, { gateway });
  large.server.on["tools/call"] = () => says(LARGE);

  await besideNeighbour(async () => {
    const refusals = await times(3, () => space.api("GET", "/policy/recommend"));
    for (const { status, json } of refusals)
      expect([status, json.error.message]).toEqual([422, expect.stringContaining("limit of 1 MiB")]);
    await space.setPolicy(USUAL["flow maps"]());
    const [edited, ...lengths] = await Promise.all([
      space.api("POST", "/policy/recommend", { tool: "delete_thing_s0_4" }),
      ...[1, 2, 3].map(() => large.client.call("large").then(lengthOf)),
    ]);
    expect([edited.status, edited.json.changed, lengths]).toEqual([200, true, Array(3).fill(LARGE.length)]);
    expect((await (await space.agent.raw("modern")).call("run_thing_s0_5")).decision.rule).toBe("(default deny)");
  });
}, 240_000);

test("a server that stalls its large answers costs only its own workspace, whose calls say why", async () => {
  const { server, space, client } = await guarded(["stall", "large"], OPEN, { gateway });
  server.on["tools/call"] = ({ params, response }) =>
    params.name === "large" ? says(LARGE) : void response.writeHead(200, JSON_TYPE).write(`"${LARGE}`);
  const stalling = new AbortController();
  await besideNeighbour(async () => {
    for (let count = 0; count < 6; count++)
      client.fetch(...client.compose("tools/call", { name: "stall" }), { signal: stalling.signal }).catch(() => {});
    await eventually(() => expect(server.calls).toHaveLength(6));
    await sleep(1000);
    await space.addServer("main", { url: server.url, timeout: 2 });
    expectFailure(await client.call("large"), /left the gateway no memory to read the answer\. The call may have run/);
    expect((await space.must("GET", "/servers/main")).health).toMatchObject({ status: "ok" });
  });
  stalling.abort();
  await server.close();
  const other = await guarded(["large"], OPEN, { gateway });
  other.server.on["tools/call"] = () => says(LARGE);
  expect(lengthOf(await other.client.call("large"))).toBe(LARGE.length);
});
