// What only Cloudflare's own limits would show.
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { ERAS } from "../../support/clients.ts";
import { listenOnLoopback } from "../../support/loopback.ts";
import { mockServer } from "../../support/mock-server.ts";
import { addMember, oauthClient } from "../../support/oauth.ts";
import { metered, monthOf, priceOf, startStrict } from "../../support/strict-gateway.ts";
import { api, eventually, guarded, newWorkspace, OPEN, times } from "../../support/workspace.ts";
import { broadcaster, watch } from "../protocol/helpers.ts";
import { sseServer } from "../protocol/sse-server.ts";

const ANNOUNCES = { tools: { listChanged: true } };
const never = () => new Promise(() => {});

let gateway;
beforeAll(async () => {
  gateway = await startStrict();
});
afterAll(() => gateway.stop());

const named = (servers, settings) =>
  Object.fromEntries(servers.map(({ url }, index) => [`s${index}`, { url, ...settings }]));

test("a client that redeems its code at once is signed in, though KV takes one write a second", async () => {
  const { space } = await guarded(["a"], OPEN, { gateway });
  const { access_token } = await (await oauthClient(space)).connect((await addMember(space)).token);
  expect(access_token).toMatch(/^wko1_/);
});

test("a new workspace does not get the policy of a deleted one where KV still serves it", async () => {
  const { space, server, client } = await guarded(["a"], OPEN, { gateway, client: "modern" });
  await space.must("PUT", "/baseline", { default: "allow", hide: ["b"] });
  const far = { "strict-location": "far" };
  expect(await client.outcome("a", {}, far)).toBe("allowed");
  await space.must("DELETE", "");

  expect((await api("POST", "/workspaces", { id: space.id }, { gateway })).status).toBe(201);
  await space.addServer("main", server);
  const successor = await (await space.addAgent()).raw("modern");
  expect((await successor.call("a", {}, far)).decision.rule).toBe("(no policy)");
  for (const path of ["/policy", "/baseline"]) expect((await space.api("GET", path)).status).toBe(404);
});

test("six slow servers do not cost the healthy ones behind them their prompts", async () => {
  const servers = await times(8, (index) =>
    mockServer([`t${index}`], { era: "modern", capabilities: { prompts: {} } }),
  );
  for (const [index, server] of servers.entries())
    server.on["prompts/list"] = index < 6 ? never : () => ({ prompts: [{ name: `p${index}` }] });
  const space = await newWorkspace({ gateway, servers: named(servers, { expose: ["prompts"] }), policy: OPEN });
  const { result } = await (await space.agent.raw("modern")).request("prompts/list");
  expect(result.prompts.map(({ name }) => name)).toEqual(["p6", "p7"]);
});

test("servers that send no headers on their streams hold up neither another's stream nor a change", async () => {
  const servers = await times(8, (index) => mockServer([`t${index}`], { capabilities: { ...ANNOUNCES, logging: {} } }));
  for (const server of servers.slice(0, 7)) server.on.GET = never;
  const space = await newWorkspace({ gateway, servers: named(servers), policy: OPEN });
  const last = broadcaster(servers[7]);
  const stream = await watch(await space.agent.raw("legacy"), "legacy");
  await last.notify("notifications/message", { level: "info", data: "news" });
  await stream.heard("notifications/message");
  await space.setPolicy({ default: "deny" });
  await stream.heard("notifications/tools/list_changed");
});

test.each([
  ["has no stream", () => undefined],
  ["says so late", ({ response }) => void sleep(600).then(() => response.writeHead(405).end())],
])("no object stays awake to listen to a server that %s", async (_, onGet) => {
  const capabilities = { ...ANNOUNCES, resources: {} };
  const settings = { expose: ["resources"] };
  const { server, client } = await guarded(["a"], OPEN, { gateway, client: "modern", capabilities, settings });
  if (onGet.length > 0) server.on.GET = onGet;
  await watch(client, "modern");
  await sleep(1500);
  const { objects } = await metered(gateway, () => sleep(1500));
  expect([objects.Relay.awakeMs, server.received("GET").length]).toEqual([0, 1]);
});

test("20 idle agents that listen to 10 servers each cost under $1 a month, and still hear of changes", async () => {
  const alone = await startStrict();
  onTestFinished(alone.stop);
  const streaming = await times(6, (index) =>
    mockServer([`t${index}`], { era: ERAS[index % 2], capabilities: ANNOUNCES }),
  );
  const [first] = streaming.map(broadcaster);
  const silent = await times(2, (index) => mockServer([`silent${index}`], { capabilities: ANNOUNCES }));
  const old = await times(2, (index) => sseServer({ name: `old${index}` }));
  const space = await newWorkspace({ gateway: alone, servers: named([...streaming, ...silent, ...old]), policy: OPEN });
  const streams = await times(20, async (index) => {
    const client = await (await space.addAgent()).raw(ERAS[index % 2]);
    expect(await client.outcome("t0")).toBe("allowed");
    return watch(client, ERAS[index % 2]);
  });
  await eventually(() => expect([first.streams.size, old[1].streams.size]).toEqual([20, 20]));

  // Streams look for a change often at first. This is the time of their third and fourth look.
  await sleep(15_000);
  const use = await metered(alone, () => sleep(45_000));
  expect(monthOf(use).dollars).toBeLessThan(1);

  streaming[0].tools.push("new");
  await first.notify("notifications/tools/list_changed");
  for (const stream of streams) await stream.heard("notifications/tools/list_changed");
}, 150_000);

test("six webhooks that never answer do not make a slow one's delivery fail", async () => {
  const { space, client } = await guarded(["a"], { default: "allow", tools: { a: { action: "deny" } } }, { gateway });
  const receiver = await listenOnLoopback(
    ({ url }, response) => url === "/slow" && sleep(500).then(() => response.end()),
  );
  onTestFinished(receiver.close);
  const add = (path) => space.must("POST", "/webhooks", { url: receiver.origin + path, events: ["call.denied"] });
  for (let count = 0; count < 6; count++) await add("/silent");
  const { id } = await add("/slow");
  await client.call("a");
  const slow = async () => (await space.must("GET", "/webhooks")).webhooks.find((each) => each.id === id);
  await eventually(async () => expect((await slow()).delivered_at).not.toBeNull(), 30_000);
  expect((await slow()).last_error_at).toBeNull();
});

test("a million calls of an agent that makes ten a second cost at most $4.50", async () => {
  const alone = await startStrict();
  onTestFinished(alone.stop);
  const policy = { ...OPEN, all_tools: { rate_limit: { max: 1000, window: 60 } } };
  const { client, space } = await guarded(["a"], policy, { gateway: alone });
  await client.call("a");
  await space.loggedCalls(1);
  const calls = 150;
  const use = await metered(alone, async () => {
    for (let count = 0; count < calls; count++) await Promise.all([client.call("a"), sleep(100)]);
    await sleep(1500);
  });
  expect((priceOf(use) / calls) * 1e6).toBeLessThanOrEqual(4.5);
});
