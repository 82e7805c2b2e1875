import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { ERAS, PAIRINGS } from "../../support/clients.ts";
import { mockServer, says, tool } from "../../support/mock-server.ts";
import { eventually, guarded, newWorkspace, OPEN } from "../../support/workspace.ts";
import { broadcaster, JSON_TYPE, META, resultText, rpc, SSE_TYPE, watch } from "./helpers.ts";

const CHANGED = "notifications/tools/list_changed";
const ANNOUNCES = { tools: { listChanged: true } };

async function addListing(answer, era = "legacy") {
  const server = await mockServer([], { era });
  server.on["tools/list"] = answer;
  const space = await newWorkspace({ policy: { ...OPEN, hide: ["secret*"] } });
  return { space, added: await space.api("PUT", "/servers/main", { url: server.url }) };
}

describe("pages", () => {
  test.each(ERAS)("of a %s server are all read and filtered, through empty pages and cursors", async (era) => {
    const pages = new Map([
      [undefined, { tools: [tool("a"), tool("secret1")], nextCursor: "" }],
      ["", { tools: [], nextCursor: "é 2" }],
      ["é 2", { tools: [tool("secret2"), tool("b")], nextCursor: null }],
    ]);
    const { space } = await addListing(({ params }) => pages.get(params.cursor), era);
    expect(await (await space.agent.raw()).toolNames()).toEqual(["a", "b"]);
  });

  test.each([
    ["repeat a cursor", () => ({ tools: [tool("a")], nextCursor: "again" })],
    ["never end", ({ params }) => ({ tools: [], nextCursor: `${params.cursor}+` })],
  ])("that %s are refused", async (_, answer) => {
    expect((await addListing(answer)).added.json.error.message).toMatch(/without end/);
  });

  test.each(ERAS)("are made for a %s client where the list is long", async (era) => {
    const tools = Array.from({ length: 9 }, (_, index) =>
      tool(`t${index}`, "", { _meta: { pad: "x".repeat(600_000) } }),
    );
    const { client } = await guarded(tools, OPEN, { client: era });
    const first = (await client.request("tools/list")).result;
    const second = (await client.request("tools/list", { cursor: first.nextCursor })).result;
    expect([...first.tools, ...second.tools].map(({ name }) => name)).toEqual(tools.map(({ name }) => name));
    expect(second.nextCursor).toBeUndefined();
    for (const cursor of ["made-up", "", 7])
      expect((await client.request("tools/list", { cursor })).outcome).toBe(-32602);
  });
});

test("a faulty definition costs only its own tool", async () => {
  const faulty = [
    "null",
    '"text"',
    '{"name":7}',
    '{"name":"a","name":"b"}',
    '{"name":"c","inputSchema":{"type":"array"}}',
  ];
  const listing = `{"tools":[${faulty},{"name":"d","inputSchema":{"a":1,"a":2}},{"name":"bare"},${JSON.stringify(tool("ok"))}]}`;
  const { space, added } = await addListing(
    ({ id, response }) => void response.writeHead(200, JSON_TYPE).end(resultText(id, listing)),
  );
  expect(added.json.withheld).toHaveLength(6);
  const { tools } = await (await space.agent.official("legacy")).listTools();
  expect(tools.map(({ name }) => name)).toEqual(["bare", "ok"]);
});

test("cache hints are private, short and never longer than the server's, and only for modern clients", async () => {
  for (const [ttlMs, expected] of [
    [0, 0],
    [1200, 1200],
    [86_400_000, 5000],
  ]) {
    const { client, server, space } = await guarded([], OPEN, { client: "modern", server: "modern" });
    server.on["server/discover"] = () => ({ supportedVersions: ["2026-07-28"], capabilities: ANNOUNCES });
    server.on["tools/list"] = () => ({ tools: [], ttlMs, cacheScope: "public" });
    await space.must("POST", "/servers/main/refresh");
    for (const method of ["tools/list", "server/discover"])
      expect((await client.request(method)).result).toMatchObject({ ttlMs: expected, cacheScope: "private" });
    expect((await (await space.agent.raw()).request("tools/list")).result).toEqual({ tools: [] });
  }
});

describe.each(PAIRINGS)("$client client, $server server", (eras) => {
  const setUp = () => guarded(["get_a"], { ...OPEN, on_tool_change: "allow" }, { ...eras, capabilities: ANNOUNCES });

  test("a change that the server announces is told once the new list is ready", async () => {
    const { client, server } = await setUp();
    const upstream = broadcaster(server);
    const stream = await watch(client, eras.client);
    server.tools.push("get_b");
    await upstream.notify(CHANGED);
    const { params } = await stream.heard(CHANGED);
    expect(params?._meta[`${META}subscriptionId`]).toBe(stream.id);
    expect(await client.toolNames()).toEqual(["get_a", "get_b"]);

    stream.close();
    // A legacy server's stream is shared by a modern client's listens, and outlasts each.
    if (eras.client === "legacy" || eras.server === "modern")
      await eventually(() => expect(upstream.streams.size).toBe(0));
  });

  test("a change that is announced during a call is noticed too", async () => {
    const { client, server } = await setUp();
    server.on["tools/call"] = (request) => {
      server.tools = ["get_b"];
      const stream = request.stream();
      stream.notify(CHANGED);
      stream.end(says("done"));
    };
    await client.call("get_a");
    await eventually(async () => expect(await client.toolNames()).toEqual(["get_b"]));
  });

  test("a stream that the server breaks is opened again, and its tools are listed again", async () => {
    const { client, server } = await setUp();
    const upstream = broadcaster(server);
    const stream = await watch(client, eras.client);
    await eventually(() => expect(upstream.streams.size).toBe(1));
    upstream.streams.clear();
    server.tools.push("get_b");
    for (const { response } of server.requests) response.destroy();
    await stream.heard(CHANGED);
    expect(await client.toolNames()).toEqual(["get_a", "get_b"]);
  });
});

describe.each(ERAS)("a %s client's stream", (era) => {
  test("tells of a new policy and a new server, and ends when its key is revoked", async () => {
    const { client, space } = await guarded(["a", "b"], OPEN, { client: era });
    const stream = await watch(client, era);
    const changes = () => stream.methods().filter((method) => method === CHANGED).length;
    await space.setPolicy({ ...OPEN, hide: ["b"] });
    await eventually(() => expect(changes()).toBe(1));
    await space.addServer("other", await mockServer(["c"]));
    await eventually(() => expect(changes()).toBe(2));
    expect(stream.text).not.toMatch(/^id:/m);

    await space.must("DELETE", `/agents/${space.agent.id}`);
    await stream.ended;
  });
});

test("a session's newer stream replaces its older one, so a message goes on one stream", async () => {
  const { client, space } = await guarded(["a"], OPEN);
  const older = await watch(client, "legacy");
  const newer = await watch(client, "legacy");
  await older.ended;
  await space.setPolicy({ ...OPEN, hide: ["a"] });
  await newer.heard(CHANGED);
  expect(older.messages).toEqual([]);
});

test("a listen is acknowledged with the part of its filter that is honoured, and hears nothing else", async () => {
  const { client, space } = await guarded(["a"], OPEN, { client: "modern" });
  const all = { toolsListChanged: true, promptsListChanged: true, resourceSubscriptions: ["file:///a"], vendor: true };
  const [wide, narrow] = [
    await watch(client, "modern", all),
    await watch(client, "modern", { promptsListChanged: true }),
  ];
  expect(wide.messages[0].params).toEqual({
    notifications: { toolsListChanged: true },
    _meta: { [`${META}subscriptionId`]: wide.id },
  });
  await space.setPolicy({ ...OPEN, hide: ["a"] });
  await wide.heard(CHANGED);
  expect(narrow.messages).toHaveLength(1);
  expect((await client.request("subscriptions/listen")).outcome).toBe(-32602);
});

test("a legacy server's stream is resumed from its last event", async () => {
  const { client, server } = await guarded([], OPEN, { capabilities: ANNOUNCES });
  const log = rpc({ method: "notifications/message", params: { level: "info", data: "kept" } });
  server.on.GET = ({ headers, response }) => {
    response.writeHead(200, SSE_TYPE);
    if (headers["last-event-id"] === "e1") response.write(`id: e2\ndata: ${log}\n\n`);
    else response.end("id: e1\nretry: 10\ndata:\n\n");
  };
  expect((await (await watch(client, "legacy")).heard("notifications/message")).params.data).toBe("kept");
});

test.each(ERAS)("one server's malformed items cost the official %s client no list", async (era) => {
  const oddities = [
    ...["description", "title", "annotations", "outputSchema", "_meta", "icons", "execution"].map((key) => ({
      [key]: null,
    })),
    { annotations: { readOnlyHint: "true", title: 1 }, icons: [{ src: 1 }, { src: "data:,", sizes: "any" }] },
    { inputSchema: { type: null } },
    { inputSchema: { type: "object", required: null, properties: [] } },
    { inputSchema: { type: "object", required: ["a", 1], properties: { a: true, b: false, c: "string" } } },
  ];
  const tools = oddities.map((oddity, index) => tool(`t${index}`, "A tool.", oddity));
  const capabilities = { tools: {}, prompts: {}, resources: {} };
  const { space, server } = await guarded(tools, OPEN, {
    capabilities,
    settings: { expose: ["prompts", "resources"] },
  });
  server.on["prompts/list"] = () => ({
    prompts: [{ name: "p", title: null, arguments: [{ name: "a", required: null }] }],
  });
  server.on["resources/list"] = () => ({
    resources: [{ uri: "a://1", name: "r", mimeType: null, size: "2", x: null }],
  });

  const client = await space.agent.official(era);
  expect((await client.listTools()).tools).toHaveLength(tools.length);
  expect((await client.listPrompts()).prompts).toEqual([{ name: "p", arguments: [{ name: "a" }] }]);
  expect((await client.listResources()).resources).toHaveLength(1);
  const raw = await space.agent.raw(era);
  expect((await raw.request("resources/list")).result.resources).toEqual([{ uri: "a://1", name: "r", x: null }]);
  const { inputSchema } = (await raw.request("tools/list")).result.tools.at(-1);
  const forLegacy = { type: "object", required: ["a"], properties: { a: {}, b: { not: {} } } };
  expect(inputSchema).toEqual(era === "legacy" ? forLegacy : oddities.at(-1).inputSchema);
});

test.each(ERAS)(
  "an item keeps what its kind does not define, and loses what the official %s client refuses",
  async (era) => {
    const capabilities = { tools: {}, prompts: {}, resources: {} };
    const { space, server } = await guarded([], OPEN, { capabilities, settings: { expose: ["prompts", "resources"] } });
    const prompts = [{ name: "p", size: "large", annotations: { priority: "high" } }];
    const resourceTemplates = [{ uriTemplate: "a://{id}", name: "r", arguments: ["id"] }];
    const sound = [{ priority: 0 }, { priority: 1 }, { lastModified: "2024-02-29T15:00:58.25+01:00" }];
    const times = [
      "2025-01-12T15:00:58",
      "2025-02-29T15:00:58Z",
      "2025-13-01T15:00:58Z",
      "2025-01-12",
      "2025-01-12T15:00Z",
    ];
    const faulty = [
      { priority: 5 },
      { priority: -1 },
      { priority: null },
      ...times.map((lastModified) => ({ lastModified })),
    ];
    const resources = [...sound, ...faulty].map((annotations, index) => ({ uri: `a://${index}`, annotations }));
    server.on["prompts/list"] = () => ({ prompts });
    server.on["resources/templates/list"] = () => ({ resourceTemplates });
    server.on["resources/list"] = () => ({ resources });

    expect((await (await space.agent.official(era)).listResources()).resources).toEqual(
      resources.map(({ uri }, index) => ({ uri, name: uri, annotations: sound[index] ?? {} })),
    );
    const raw = await space.agent.raw(era);
    expect((await raw.request("prompts/list")).result.prompts).toEqual(prompts);
    expect((await raw.request("resources/templates/list")).result.resourceTemplates).toEqual(resourceTemplates);
  },
);

test("a tool whose name has come free says what to do", async () => {
  const [first, second] = [await mockServer(["x"]), await mockServer(["s"])];
  const space = await newWorkspace({ servers: { first, second }, policy: OPEN });
  second.tools = ["s", "x"];
  await space.must("POST", "/servers/second/refresh");
  await space.must("DELETE", "/servers/first");
  expect((await space.must("GET", "/servers/second")).withheld).toEqual([
    { name: "x", reason: expect.stringContaining("refresh") },
  ]);
  await space.must("POST", "/servers/second/refresh");
  expect(await (await space.agent.raw()).toolNames()).toEqual(["s", "x"]);
});

test("a server that keeps announcing a list that stays the same is listed ever less often", async () => {
  const { server, client } = await guarded(["a"], OPEN, { capabilities: { tools: { listChanged: true } } });
  const announcer = broadcaster(server);
  const stream = await watch(client, "legacy");
  const newSessions = () => server.received("initialize").length;
  const before = newSessions();
  for (const until = Date.now() + 8000; Date.now() < until; await sleep(20))
    await announcer.notify("notifications/tools/list_changed");
  expect(newSessions() - before).toBeLessThanOrEqual(5);

  server.tools.push("b");
  await announcer.notify("notifications/tools/list_changed");
  await stream.heard("notifications/tools/list_changed");
});
