import { describe, expect, test } from "vitest";
import { PAIRINGS } from "../../support/clients.ts";
import { eventually, guarded, OPEN } from "../../support/workspace.ts";
import { broadcaster, JSON_TYPE, resultText, watch } from "./helpers.ts";

const OFFERS = {
  tools: {},
  prompts: { listChanged: true },
  resources: { subscribe: true, listChanged: true },
  completions: {},
};
const [PUBLIC, PRIVATE] = ["file:///docs/guide", "file:///docs/private/key"];
const TEMPLATE = "file:///docs/{+path}";
const PATTERNS = {
  ...OPEN,
  resources: { allow: ["file:///docs/*"], deny: ["file:///docs/private/*"] },
  prompts: { deny: ["internal_*"] },
};
const completionOf = (ref) => ({ ref, argument: { name: "path", value: "" } });

async function library(eras, policy, expose = ["resources", "prompts"], capabilities = OFFERS) {
  const setup = await guarded([], policy, { ...eras, capabilities, settings: { expose } });
  const notFound = eras.server === "modern" ? -32602 : -32002;
  Object.assign(setup.server.on, {
    "resources/list": ({ params }) =>
      params.cursor
        ? { resources: [{ uri: PUBLIC, name: "guide" }] }
        : { resources: [{ uri: PRIVATE, name: "key" }], nextCursor: "2" },
    "resources/templates/list": () => ({
      resourceTemplates: [TEMPLATE, "db://{table}"].map((uriTemplate) => ({ uriTemplate, name: "t" })),
    }),
    "resources/read": ({ params: { uri }, fail }) =>
      uri.endsWith("absent")
        ? void fail(notFound, "Not found")
        : { contents: [uri, PRIVATE].map((each) => ({ uri: each, text: "x" })) },
    "resources/subscribe": () => ({}),
    "resources/unsubscribe": () => ({}),
    "prompts/list": () => ({ prompts: [{ name: "greet" }, { name: "internal_plan" }] }),
    "prompts/get": ({ params }) => ({
      messages: [{ role: "user", content: { type: "text", text: `Hello ${params.arguments?.who}` } }],
    }),
    "completion/complete": () => ({ completion: { values: ["guide", "private/key"] } }),
  });
  return setup;
}

const reached = (server) => server.requests.filter(({ method }) => /^(resources|prompts|completion)\//.test(method));

describe.each(PAIRINGS)("$client client, $server server", (eras) => {
  test("nothing is advertised or passed on unless it is exposed", async () => {
    const { client, server, space } = await library(eras, OPEN, []);
    expect(Object.keys((await space.agent.official(eras.client)).getServerCapabilities()).sort()).toEqual([
      "logging",
      "tools",
    ]);
    const requests = [
      ...["resources/list", "resources/templates/list", "prompts/list"].map((method) => [method, {}]),
      ...["resources/read", "resources/subscribe"].map((method) => [method, { uri: PUBLIC }]),
      ["prompts/get", { name: "greet" }],
      ["completion/complete", completionOf({ type: "ref/prompt", name: "greet" })],
      ["completion/complete", completionOf({ type: "ref/resource", uri: TEMPLATE })],
    ];
    for (const [method, params] of requests) expect((await client.request(method, params)).outcome).toBe(-32601);
    await space.addServer("main", { url: server.url, expose: ["prompts"] });
    expect((await client.request("resources/read", { uri: PUBLIC })).outcome).toBe(-32601);
    expect(reached(server)).toEqual([]);
  });

  test("the official client lists, reads, gets and completes what the policy allows, and each use is logged", async () => {
    const { space } = await library(eras, PATTERNS);
    const client = await space.agent.official(eras.client);
    expect((await client.listResources()).resources).toEqual([{ uri: PUBLIC, name: "guide" }]);
    expect((await client.listResourceTemplates()).resourceTemplates).toEqual([{ uriTemplate: TEMPLATE, name: "t" }]);
    expect((await client.readResource({ uri: PUBLIC })).contents).toEqual([{ uri: PUBLIC, text: "x" }]);
    expect((await client.listPrompts()).prompts).toEqual([{ name: "greet" }]);
    expect((await client.getPrompt({ name: "greet", arguments: { who: "you" } })).messages[0].content.text).toBe(
      "Hello you",
    );
    expect((await client.complete(completionOf({ type: "ref/resource", uri: TEMPLATE }))).completion.values).toEqual([
      "guide",
    ]);

    expect((await space.loggedCalls(6)).map(({ method, tool, status }) => [method, tool, status])).toEqual([
      ["resources/list", null, "ok"],
      ["resources/templates/list", null, "ok"],
      ["resources/read", PUBLIC, "ok"],
      ["prompts/list", null, "ok"],
      ["prompts/get", "greet", "ok"],
      ["completion/complete", TEMPLATE, "ok"],
    ]);
  });

  test("what the policy denies never reaches the server, however it is spelled", async () => {
    const { client, server, space } = await library(eras, PATTERNS);
    const uris = [
      PRIVATE,
      "db://users",
      "file:///docs/../etc",
      "file:///docs/%70rivate/key",
      "file:///docs/a/../private/key",
    ];
    const requests = [
      ...uris.map((uri) => ["resources/read", { uri }]),
      ["prompts/get", { name: "internal_plan" }],
      ["completion/complete", completionOf({ type: "ref/prompt", name: "internal_plan" })],
      ["completion/complete", completionOf({ type: "ref/resource", uri: "db://{table}" })],
    ];
    for (const [method, params] of requests)
      expect((await client.request(method, params)).error.message).toMatch(/^Policy violation/);
    expect(reached(server)).toEqual([]);
    expect(new Set((await space.loggedCalls(requests.length)).map(({ outcome }) => outcome))).toEqual(
      new Set(["denied"]),
    );
  });

  test("a missing resource and a read's cache hints are in the client's terms", async () => {
    const { client } = await library(eras, OPEN);
    const { error } = await client.request("resources/read", { uri: "file:///absent" });
    expect(error.code).toBe(eras.client === "legacy" && eras.server === "legacy" ? -32002 : -32602);
    const { ttlMs, cacheScope } = (await client.request("resources/read", { uri: PUBLIC })).result;
    expect([ttlMs, cacheScope]).toEqual(eras.client === "modern" ? [0, "private"] : [undefined, undefined]);
  });

  test("updates arrive for allowed subscriptions, and so do changes to the lists", async () => {
    const { client, server } = await library(eras, PATTERNS);
    const upstream = broadcaster(server);
    const filter = { resourceSubscriptions: [PRIVATE, PUBLIC], promptsListChanged: true, resourcesListChanged: true };
    const stream = await watch(client, eras.client, filter);
    if (eras.client === "modern")
      expect(stream.messages[0].params.notifications.resourceSubscriptions).toEqual([PUBLIC]);
    else {
      expect((await client.request("resources/subscribe", { uri: PRIVATE })).outcome).toBe(4030);
      expect((await client.request("resources/subscribe", { uri: PUBLIC })).result).toEqual({});
    }
    const asked = () => server.requests.map(({ body }) => body).join();
    await eventually(() => expect(asked()).toContain(PUBLIC));

    for (const uri of [PRIVATE, PUBLIC]) await upstream.notify("notifications/resources/updated", { uri });
    for (const list of ["prompts", "resources"]) await upstream.notify(`notifications/${list}/list_changed`);
    expect((await stream.heard("notifications/resources/updated")).params.uri).toBe(PUBLIC);
    await stream.heard("notifications/prompts/list_changed");
    await stream.heard("notifications/resources/list_changed");
    expect(asked() + stream.text).not.toContain(PRIVATE);

    if (eras.client === "modern") stream.close();
    else await client.request("resources/unsubscribe", { uri: PUBLIC });
    if (eras.client === "legacy" && eras.server === "legacy")
      expect(server.received("resources/unsubscribe")).toHaveLength(1);
  });
});

test("a server that serves resources without declaring them is asked all the same", async () => {
  const { client } = await library({}, OPEN, ["resources"], { tools: {} });
  expect((await client.request("resources/read", { uri: PUBLIC })).outcome).toBe("allowed");
});

test.each([
  ["file:///data{/path}", "file:///data/secret*"],
  ["file:///data{/dir,path}", "file:///data/a/secret"],
  ["file:///data{/path,rest}", "file:///data/secret/*"],
  ["file:///data{/path}{?revision}", "file:///data/secret"],
  ["file:///data{.path}", "file:///data.secret"],
  ["file:///data{#path}", "file:///data#secret"],
  ["file:///data{;path}", "file:///data;path=secret"],
  ["file:///data{?dir,path}", "file:///data?dir=a&path=secret"],
  ["file:///data?a=1{&path*}", "file:///data?a=1&path=secret"],
  ["file:///{path:1}/{path}", "file:///s/secret"],
])("completing %s does not name the denied %s", async (uri, denied) => {
  const { client, server } = await library({}, { ...OPEN, resources: { deny: [denied] } });
  server.on["completion/complete"] = () => ({ completion: { values: ["guide", "secret"] } });
  const params = { ...completionOf({ type: "ref/resource", uri }), context: { arguments: { dir: "a" } } };
  expect((await client.request("completion/complete", params)).result.completion.values).toEqual(["guide"]);
});

test("a list that no server could give is an error, and a faulty item costs only itself", async () => {
  const { client, server, space } = await library({}, OPEN);
  const items =
    '[{"uri":"a://1","_meta":{"k":1,"k":2}},{"uri":"a://2","annotations":{"priority":1,"priority":"high"}}]';
  server.on["resources/list"] = ({ id, response }) =>
    void response.writeHead(200, JSON_TYPE).end(resultText(id, `{"resources":${items}}`));
  expect.soft((await client.request("resources/list")).result.resources).toEqual([{ uri: "a://2", name: "a://2" }]);

  server.on["resources/list"] = ({ response }) => void response.writeHead(503).end();
  expect((await client.request("resources/list")).error).toMatchObject({
    message: 'The server "main" answered HTTP 503.',
    data: { "wicket/decision": { outcome: "unavailable" } },
  });
  expect((await space.loggedCalls(2)).map(({ status }) => status)).toEqual(["ok", "error"]);
});

test("no subscription past the limit is left at the server", async () => {
  const { client, server } = await library({}, OPEN);
  const subscribe = async (index) => (await client.request("resources/subscribe", { uri: `a://${index}` })).outcome;
  const counts = () => ["subscribe", "unsubscribe"].map((verb) => server.received(`resources/${verb}`).length);
  for (let index = 0; index < 199; index++) await subscribe(index);

  // Two race for the last place.
  const bothArrived = Promise.withResolvers();
  server.on["resources/subscribe"] = () => {
    if (counts()[0] === 201) bothArrived.resolve({});
    return bothArrived.promise;
  };
  expect((await Promise.all([199, 200].map(subscribe))).sort()).toEqual([-32602, "allowed"]);
  expect(counts()).toEqual([201, 1]);

  expect([await subscribe(201), await subscribe(0)]).toEqual([-32602, "allowed"]);
  expect(counts()).toEqual([202, 1]);
});

test.each(["resources/list", "prompts/list"])("the first %s after it is exposed is answered", async (method) => {
  const { client, space } = await library({}, OPEN, []);
  expect((await client.request(method)).outcome).toBe(-32601);
  await space.must("PATCH", "/servers/main", { expose: ["resources", "prompts"] });
  expect((await client.request(method)).error).toBeUndefined();
});
