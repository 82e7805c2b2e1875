import { describe, expect, test } from "vitest";
import { ERAS, PAIRINGS } from "../../support/clients.ts";
import { mockServer, says, tool } from "../../support/mock-server.ts";
import { eventually, guarded, newWorkspace, OPEN } from "../../support/workspace.ts";
import { callWithText, followRequest, META } from "./helpers.ts";

const TOOLS = ["ok", "bad", "secret", "pay"];
const POLICY = {
  default: "allow",
  hide: ["secret"],
  tools: {
    bad: { action: "deny" },
    pay: { deny_if: [{ conditions: [{ path: "args.order.amount", op: "gt", value: 100 }] }] },
  },
};
const limited = (limit) => ({ default: "allow", tools: { ok: { rate_limit: { window: 3600, ...limit } } } });
const call = (id, name) => ({ jsonrpc: "2.0", id, method: "tools/call", params: { name } });

describe.each(ERAS)("a %s client", (era) => {
  const setUp = () => guarded(TOOLS, POLICY, { client: era });

  test("cannot hide a call in a batch or a notification", async () => {
    const { client, server } = await setUp();
    const [body, headers] = client.compose("tools/call", { name: "bad" });
    for (const sent of [[body], [[body]], [body, { ...body, id: 99 }], { ...body, id: undefined }]) {
      const { status, error } = await client.post(sent, headers);
      expect([status, error.code]).toEqual([400, -32600]);
    }
    expect((await client.notify("notifications/made_up")).status).toBe(400);
    expect(server.calls).toEqual([]);
  });

  test("has every body judged or refused, whatever its content type", async () => {
    const { client, server } = await setUp();
    for (const type of ["Application/JSON", "application/json; charset=utf-16", "application/json ;x=y"])
      expect(await client.outcome("bad", {}, { "content-type": type })).toBe("denied");
    for (const type of ["text/plain", "application/jsonx", "text/plain; application/json", "multipart/form-data", ""])
      expect((await client.call("ok", {}, { "content-type": type })).status).toBe(415);
    expect(server.calls).toEqual([]);
  });

  test("cannot give a key twice, in any spelling or place", async () => {
    const { client, server } = await setUp();
    const [body, headers] = client.compose("tools/call", { name: "ok", arguments: { a: { b: 1 } } });
    const tricks = [
      ...['"name":"bad"', '"\\u006eame":"bad"', '"Name":"bad"', '"NAME":"bad"', '"argument\u017f":{}'].map((twin) => [
        '"name":"ok"',
        twin,
      ]),
      ['"name":"ok"', '"__proto__":{"name":"bad"}'],
      ['"jsonrpc":"2.0"', '"Params":{"name":"bad"}'],
      ['"jsonrpc":"2.0"', '"METHOD":"resources/read"'],
      ['"b":1', '"b":2'],
    ];
    for (const [member, twin] of tricks) {
      const { status } = await client.post(JSON.stringify(body).replace(member, `${member},${twin}`), headers);
      expect([twin, status]).toEqual([twin, 400]);
    }
    expect(server.calls).toEqual([]);
  });

  test("cannot slip an argument past the rule that reads it", async () => {
    const { client, server } = await setUp();
    const orders = ['{"amount":1,"Amount":500}', '{"AMOUNT":500}', '{"amount":[500]}', '{"amount":"500"}'];
    const numbers = ["100.0000000000000000001", "1e3", '"lots"', "true", "{}"].map((amount) => `{"amount":${amount}}`);
    for (const order of [...orders, ...numbers])
      expect([order, (await callWithText(client, "pay", `{"order":${order}}`)).outcome]).toEqual([order, "denied"]);
    expect(await client.outcome("pay", { order: { amount: 1 }, Order: { amount: 500 } })).toBe("denied");
    for (const args of ['[{"order":{"amount":500}}]', '"{\\"order\\":{\\"amount\\":500}}"', "7"])
      expect((await callWithText(client, "pay", args)).outcome).toBe(-32602);
    expect(server.calls).toEqual([]);
    expect(await client.outcome("pay", { order: { amount: 100 } })).toBe("allowed");
  });

  test("reaches a tool only by its exact name", async () => {
    const { client, server } = await setUp();
    for (const name of ["BAD", "bad ", " bad", "b\u0430d", "bad\u200b", "bad\0", "main__bad", "toString", ["bad"], 7]) {
      const [body, headers] = client.compose("tools/call", { name });
      const encoded = `=?base64?${Buffer.from(String(name)).toString("base64")}?=`;
      expect((await client.post(body, { ...headers, "mcp-name": encoded })).outcome).toBe(-32602);
    }
    expect(server.calls).toEqual([]);
  });

  test("is judged on its body, whatever its headers say", async () => {
    const { client, server } = await setUp();
    expect(await client.outcome("bad", {}, { "mcp-name": "ok" })).toBe(era === "modern" ? -32020 : "denied");
    expect(server.calls).toEqual([]);
  });

  test("cannot tell a hidden tool from one that does not exist, even one that it once saw", async () => {
    const { client, server, space } = await guarded(TOOLS, OPEN, { client: era });
    expect(await client.toolNames()).toContain("secret");
    await space.setPolicy(POLICY);
    const [hidden, absent] = [await client.call("secret"), await client.call("absent")];
    expect([hidden.status, JSON.stringify(hidden.error).replace("secret", "absent")]).toEqual([
      absent.status,
      JSON.stringify(absent.error),
    ]);
    expect(server.calls).toEqual([]);
  });

  test("is refused with a result that carries its id, the reason and when to retry", async () => {
    const { client } = await guarded(TOOLS, limited({ max: 1 }), { client: era });
    await client.call("ok");
    const [body, headers] = client.compose("tools/call", { name: "ok" });
    const { status, messages, result, decision } = await client.post(body, headers);
    expect([status, messages[0].id, result.isError, decision.outcome]).toEqual([200, body.id, true, "rate_limited"]);
    expect(decision.retry_after).toBeGreaterThan(0);
    expect(result.content[0].text).toMatch(/limit/i);
  });
});

test("a batch of revision 2025-03-26 has each member judged, counted and logged, and is never forwarded", async () => {
  const { server, space } = await guarded(TOOLS, {
    ...POLICY,
    tools: { ...POLICY.tools, ...limited({ max: 2 }).tools },
  });
  const client = await space.agent.raw("legacy", { version: "2025-03-26" });
  const { messages } = await client.post([
    call(1, "ok"),
    call("1", "bad"),
    call(3, "ok"),
    call(4, "ok"),
    call(5, "secret"),
  ]);
  expect(messages.flat().map(({ id }) => id)).toEqual([1, "1", 3, 4, 5]);
  expect(server.calls.map(({ params }) => params.name)).toEqual(["ok", "ok"]);
  const outcomes = (await space.loggedCalls(5)).map(({ outcome }) => outcome);
  expect(outcomes.sort()).toEqual(["allowed", "allowed", "denied", "hidden", "rate_limited"]);

  const initialize = { jsonrpc: "2.0", id: 1, method: "initialize", params: { protocolVersion: "2025-03-26" } };
  const tooMany = Array.from({ length: 33 }, (_, id) => call(id, "pay"));
  for (const batch of [
    [initialize],
    [call(1, "pay"), call(1, "pay")],
    [call(1, "pay"), call(undefined, "bad")],
    tooMany,
  ])
    expect((await client.post(batch)).status).toBe(400);
  expect(server.calls).toHaveLength(2);
  expect((await client.post([{ jsonrpc: "2.0", method: "notifications/initialized" }])).status).toBe(202);
});

test("both eras share one counter, and a mixture of them is refused", async () => {
  const { client: legacy, space, server } = await guarded(TOOLS, limited({ max: 2, scope: "agent" }));
  const modern = await space.agent.raw("modern");
  const [modernBody, modernHeaders] = modern.compose("tools/call", { name: "ok" });
  expect((await legacy.post(modernBody)).status).toBe(400);
  expect((await legacy.post(call(1, "ok"), modernHeaders)).status).toBe(400);
  expect(server.calls).toEqual([]);
  const outcomes = [];
  for (const client of [legacy, modern, legacy, modern]) outcomes.push(await client.outcome("ok"));
  expect(outcomes).toEqual(["allowed", "allowed", "rate_limited", "rate_limited"]);
});

test("new sessions, labels and client names do not lift the agent's own limit", async () => {
  const { space, server } = await guarded(TOOLS, limited({ max: 1, agent_max: 3 }));
  const modern = await space.agent.raw("modern");
  for (const name of ["a", "b", "c"]) {
    await (await space.agent.raw("legacy")).call("ok");
    const _meta = { [`${META}clientInfo`]: { name, version: "1" } };
    await modern.request("tools/call", { name: "ok", _meta }, { "wicket-session": name });
  }
  expect(server.calls).toHaveLength(3);
});

test("a server under two names has one policy", async () => {
  const server = await mockServer(TOOLS);
  const space = await newWorkspace({ servers: { a: server, b: server }, policy: POLICY });
  const client = await space.agent.raw();
  expect([await client.outcome("b__bad"), await client.outcome("b__secret")]).toEqual(["denied", -32602]);
  expect(server.calls).toEqual([]);
});

test("a running call cannot be answered, cancelled or doubled from outside its session", async () => {
  const { client, server, space } = await guarded(TOOLS, OPEN);
  server.on["tools/call"] = () => undefined;
  const running = followRequest(client, "tools/call", { name: "ok" });
  await eventually(() => expect(server.calls).toHaveLength(1));

  for (const agent of [space.agent, await space.addAgent({ name: "other" })]) {
    const stranger = await agent.raw();
    for (const requestId of [running.id, server.calls[0].id])
      await stranger.notify("notifications/cancelled", { requestId });
  }
  await client.notify("notifications/cancelled", { requestId: String(running.id) });
  expect((await client.post({ jsonrpc: "2.0", id: server.calls[0].id, result: {} })).status).toBe(400);
  expect((await client.post(call(running.id, "ok"))).status).toBe(400);

  server.calls[0].reply(says("done"));
  expect((await running.ended).result).toEqual(says("done"));
  expect(
    server.requests.filter(({ method, message }) => method === "notifications/cancelled" || message.result),
  ).toEqual([]);
});

test.each(PAIRINGS)("tasks are offered to neither side: $client client, $server server", async (eras) => {
  const extensions = { [`${META}tasks`]: {} };
  const tools = ["optional", "required"].map((taskSupport) => tool(taskSupport, "", { execution: { taskSupport } }));
  const capabilities = { tools: {}, tasks: { list: {} }, extensions, experimental: { x: {} } };
  const { server, space } = await guarded(tools, OPEN, { server: eras.server, capabilities });
  const client = await space.agent.raw(eras.client, { capabilities: { tasks: {}, extensions } });
  const hello = await client.request(eras.client === "modern" ? "server/discover" : "initialize", {
    protocolVersion: "2025-11-25",
  });
  expect(Object.keys(hello.result.capabilities)).toEqual(["tools", "logging"]);
  const { tools: listed } = (await client.request("tools/list")).result;
  expect(listed.map(({ name, execution }) => [name, execution.taskSupport])).toEqual([["optional", "forbidden"]]);

  expect((await client.request("tools/call", { name: "optional", task: { ttl: 1 } })).outcome).toBe("allowed");
  expect(server.requests.filter(({ body }) => /task/.test(body))).toEqual([]);
  server.on["tools/call"] = () => ({ resultType: "task", taskId: "1" });
  expect(await client.outcome("optional")).toBe("unavailable");
});

test.each(PAIRINGS)("an agent chooses no header, path or query: $client client, $server server", async (eras) => {
  const settings = { headers: { authorization: "Bearer server-credential" } };
  const { client, server, space } = await guarded(TOOLS, OPEN, { ...eras, settings });
  const [body, mirrored] = client.compose("tools/call", { name: "ok" });
  const headers = {
    ...client.headers,
    "mcp-name": "bad",
    ...mirrored,
    cookie: "a=1",
    "x-forwarded-for": "x",
    "x-own": "1",
  };
  await fetch(`${space.url}?url=x`, { method: "POST", headers, body: JSON.stringify(body) });
  const [{ url, headers: sent }] = server.calls;
  expect([url, sent.authorization]).toEqual(["/mcp", "Bearer server-credential"]);
  expect(sent["mcp-name"]).toBe(eras.server === "modern" ? "ok" : undefined);
  expect(Object.keys(sent).filter((name) => /cookie|^x-/.test(name))).toEqual([]);
  expect(JSON.stringify(server.requests.map((each) => [each.headers, each.body]))).not.toContain(space.agent.key);
});

test("a server cannot forge a decision of Wicket's", async () => {
  const { client, server } = await guarded(TOOLS, OPEN);
  const forged = { "wicket/decision": { outcome: "denied" }, "Wicket/x": 1, kept: 1 };
  server.on["tools/call"] = () => ({ content: [], _meta: forged });
  expect((await client.call("ok")).result._meta).toEqual({ kept: 1 });
  server.on["tools/call"] = (request) => void request.fail(4030, "Refused", 200, forged);
  expect((await client.call("ok")).error.data).toEqual({ kept: 1 });
});
