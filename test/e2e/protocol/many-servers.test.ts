import { expect, test } from "vitest";
import { ERAS, textOf } from "../../support/clients.ts";
import { mockServer, says } from "../../support/mock-server.ts";
import { eventually, newWorkspace, OPEN } from "../../support/workspace.ts";
import { expectFailure, followRequest } from "./helpers.ts";

const OFFERS = { tools: {}, prompts: {}, resources: {} };

test("tools keep their names, and a server whose names collide gets a prefix", async () => {
  const [a, b, c] = [
    await mockServer(["search"]),
    await mockServer(["search", "get"], { era: "modern" }),
    await mockServer(["get"]),
  ];
  const space = await newWorkspace({ servers: { a, b, c, d: { url: c.url, prefix: "my-" } }, policy: OPEN });
  const client = await space.agent.raw();
  expect((await client.toolNames()).sort()).toEqual(["b__get", "b__search", "get", "my-get", "search"]);
  expect(textOf((await client.call("b__search")).result)).toBe("ran search");
  expect([a.calls.length, b.calls.length, b.calls[0].headers["mcp-name"]]).toEqual([0, 1, "search"]);

  await space.must("DELETE", "/servers/a");
  expect(await client.toolNames()).toContain("b__search");
  expect(await client.outcome("search")).toBe(-32602);
});

test("a name stays with the server that had it first, and the later one is reported", async () => {
  const [early, owner] = [await mockServer(["other"]), await mockServer(["search"])];
  const space = await newWorkspace({ servers: { early, owner }, policy: { ...OPEN, on_tool_change: "allow" } });
  early.tools.push("search");
  const { withheld } = await space.must("POST", "/servers/early/refresh");
  expect(withheld).toEqual([{ name: "search", reason: expect.stringContaining("owner") }]);
  await (await space.agent.raw()).call("search");
  expect([early.calls.length, owner.calls.length]).toEqual([0, 1]);
});

test("a name that model APIs would refuse is warned of", async () => {
  const { url } = await mockServer(["x".repeat(60)]);
  const space = await newWorkspace();
  expect((await space.addServer("my-company-notion", { url })).warnings).toEqual([]);
  const { warnings } = await space.addServer("my-company-notion", { url, prefix: "notion_" });
  expect(warnings).toMatchObject([{ message: expect.stringContaining("64 characters") }]);
});

test.each(ERAS)("a slow and a dead server cost a %s client only their own tools and prompts", async (era) => {
  const servers = {};
  for (const name of ["slow", "dead", "well"]) {
    servers[name] = { expose: ["prompts"], mock: await mockServer([name], { capabilities: OFFERS }) };
    servers[name].url = servers[name].mock.url;
    servers[name].mock.on["prompts/list"] = () => ({ prompts: [{ name }] });
    servers[name].mock.on["prompts/get"] = () => ({ messages: [] });
  }
  const space = await newWorkspace({ servers, policy: OPEN });
  servers.slow.mock.before = () => true;
  await servers.dead.mock.close();

  const client = await space.agent.raw(era);
  const stuck = followRequest(client, "tools/call", { name: "slow" });
  expect((await client.toolNames()).sort()).toEqual(["dead", "slow", "well"]);
  expectFailure(await client.call("dead"), /"dead" could not be reached.*did not run/);
  expect(await client.outcome("well")).toBe("allowed");
  expect(stuck.hasEnded).toBe(false);
  expect((await client.request("prompts/list")).result.prompts).toEqual([{ name: "well" }]);
  expect((await client.request("prompts/get", { name: "well" })).outcome).toBe("allowed");

  await eventually(async () => {
    const health = (await space.must("GET", "/servers")).servers.map((server) => server.health);
    expect(health).toMatchObject([
      { status: "failing", last_error: expect.stringMatching(/in time/) },
      { status: "failing", last_error: expect.stringMatching(/could not be reached/) },
      { status: "ok", last_error: null },
    ]);
  });
});

test("a server that recovers is healthy again, and its last error stays on view", async () => {
  const server = await mockServer(["t"]);
  const space = await newWorkspace({ servers: { main: server }, policy: OPEN });
  const client = await space.agent.raw();
  for (const status of ["failing", "ok"]) {
    server.on["tools/call"] = ({ response }) => (status === "ok" ? says("ran") : void response.writeHead(503).end());
    await client.call("t");
    const expected = { status, last_error: expect.stringContaining("HTTP 503") };
    await eventually(async () => expect((await space.must("GET", "/servers/main")).health).toMatchObject(expected));
  }
});

test("prompts are named apart, and a resource goes to the server that lists it, has its template or linked it", async () => {
  const servers = {};
  for (const [name, era] of [
    ["a", "legacy"],
    ["b", "modern"],
  ]) {
    const server = await mockServer([`link_${name}`], { era, capabilities: OFFERS });
    Object.assign(server.on, {
      "prompts/list": () => ({ prompts: [{ name: "greet" }] }),
      "prompts/get": ({ params }) => ({ description: `${params.name} of ${name}`, messages: [] }),
      "resources/list": () => ({ resources: [`${name}://listed`, "both://listed"].map((uri) => ({ uri, name })) }),
      "resources/templates/list": () => ({ resourceTemplates: [{ uriTemplate: `${name}://items/{id}`, name }] }),
      "resources/read": ({ params }) => ({ contents: [{ uri: params.uri, text: name }] }),
      "tools/call": () => ({
        content: ["linked://1", "a://listed"].map((uri) => ({ type: "resource_link", uri, name })),
      }),
    });
    servers[name] = { url: server.url, expose: ["prompts", "resources"] };
  }
  const client = await (await newWorkspace({ servers, policy: OPEN })).agent.raw();
  expect((await client.request("prompts/list")).result.prompts).toEqual([{ name: "greet" }, { name: "b__greet" }]);
  expect((await client.request("prompts/get", { name: "b__greet" })).result.description).toBe("greet of b");

  const reader = async (uri) => {
    const { result, error } = await client.request("resources/read", { uri });
    return result?.contents[0].text ?? error.code;
  };
  expect(await reader("linked://1")).toBe(-32002);
  await client.call("link_b");
  const uris = ["a://listed", "b://listed", "both://listed", "b://items/7", "linked://1"];
  expect(await Promise.all(uris.map(reader))).toEqual(["a", "b", "a", "b", "b"]);
});
