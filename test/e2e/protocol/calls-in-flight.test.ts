import { describe, expect, test } from "vitest";
import { PAIRINGS } from "../../support/clients.ts";
import { says } from "../../support/mock-server.ts";
import { eventually, guarded, OPEN } from "../../support/workspace.ts";
import { broadcaster, expectFailure, followRequest, META, watch } from "./helpers.ts";

const paramsIn = ({ messages }, method) =>
  messages.filter((each) => each.method === method).map(({ params }) => params);

/** A server that leaves every call open, for the test to go on with. */
async function unhurried(options) {
  const setup = await guarded(["slow"], OPEN, options);
  setup.server.on["tools/call"] = () => undefined;
  const arrived = (index = 0) => eventually(() => setup.server.calls[index] ?? expect.fail("No call yet."));
  return { ...setup, arrived };
}

/** A legacy server is told, under the id that it knows. A modern one sees its stream close. */
const expectCancelled = (server, { id, headers, response }) =>
  eventually(() => {
    if (server.era === "modern") return expect(response.closed).toBe(true);
    const [cancel] = server.received("notifications/cancelled");
    expect([cancel?.params.requestId, cancel?.headers["mcp-session-id"]]).toEqual([id, headers["mcp-session-id"]]);
  });

describe.each(PAIRINGS)("$client client, $server server", (eras) => {
  test("progress arrives at once, in order, and only at its own caller", async () => {
    const { client, arrived } = await unhurried(eras);
    const params = { name: "slow", _meta: { progressToken: 1 } };
    const first = followRequest(client, "tools/call", params);
    const upstream = (await arrived()).stream();
    const second = followRequest(client, "tools/call", params);
    await arrived(1);

    const steps = [1, 2, 3].map((progress) => ({ progressToken: 1, progress, total: 3, message: `Step ${progress}` }));
    upstream.notify("notifications/progress", { progressToken: "1", progress: 9 });
    for (const [index, step] of steps.entries()) {
      upstream.notify("notifications/progress", step);
      await eventually(() => expect(paramsIn(first, "notifications/progress")).toEqual(steps.slice(0, index + 1)));
    }
    upstream.end(says("done"));
    expect((await first.ended).result).toMatchObject(says("done"));
    expect((await first.response).headers.get("x-accel-buffering")).toBe("no");
    expect(second.messages).toEqual([]);
  });

  test("logs arrive from the level that the client set, and other notifications not at all", async () => {
    const { client, server } = await guarded(["t"], OPEN, { ...eras, capabilities: { tools: {}, logging: {} } });
    server.on["logging/setLevel"] = () => ({});
    server.on["tools/call"] = (request) => {
      const stream = request.stream();
      for (const level of ["debug", "warning", "error"]) stream.notify("notifications/message", { level, data: level });
      stream.notify("notifications/vendor", {});
      stream.notify("notifications/resources/updated", { uri: "file:///a" });
      stream.end(says("done"));
    };
    const levels = async (_meta) =>
      (await client.request("tools/call", { name: "t", _meta })).messages
        .slice(0, -1)
        .map(({ params }) => params.level);
    expect(await levels()).toEqual(eras.client === "modern" ? [] : ["debug", "warning", "error"]);

    if (eras.client === "legacy") await client.request("logging/setLevel", { level: "warning" });
    expect(await levels(eras.client === "modern" ? { [`${META}logLevel`]: "warning" } : {})).toEqual([
      "warning",
      "error",
    ]);
    if (eras.server === "modern") expect(server.calls.at(-1).params._meta[`${META}logLevel`]).toBe("warning");
    else expect(server.received("logging/setLevel")).toHaveLength(1);
  });

  test.each(["before", "after"])(
    "the official client's cancel reaches the server, %s its stream began",
    async (when) => {
      const { server, space, arrived } = await unhurried(eras);
      const client = await space.agent.official(eras.client);
      const cancel = new AbortController();
      const options = [...(eras.client === "legacy" ? [undefined] : []), { signal: cancel.signal }];
      const call = client.callTool({ name: "slow" }, ...options);
      const request = await arrived();
      if (when === "after") request.stream();
      cancel.abort("Changed my mind.");
      await expect(call).rejects.toThrow();
      await expectCancelled(server, request);
      expect(await space.loggedCalls(1)).toMatchObject([{ outcome: "allowed", status: "cancelled" }]);
    },
  );

  test("past the server's timeout the call is cancelled there, and the agent hears that it may have run", async () => {
    const { client, server, space } = await unhurried({ ...eras, settings: { timeout: 1.5 } });
    expectFailure(await client.call("slow"), /did not answer in time \(its timeout is 1.5 s\).*may have run/);
    await expectCancelled(server, server.calls[0]);
    expect(server.calls).toHaveLength(1);
    expect(await space.loggedCalls(1)).toMatchObject([{ status: "unknown" }]);
  });
});

test("a cancelled legacy call gets no answer, and its id is free again", async () => {
  const { client, server, arrived } = await unhurried();
  const call = followRequest(client, "tools/call", { name: "slow" });
  await arrived();
  await client.notify("notifications/cancelled", { requestId: call.id, reason: "Enough." });
  expect(await call.ended).toBeUndefined();
  expect(server.received("notifications/cancelled")[0].params.reason).toBe("Enough.");
  delete server.on["tools/call"];
  const again = await client.post({ jsonrpc: "2.0", id: call.id, method: "tools/call", params: { name: "slow" } });
  expect(again.outcome).toBe("allowed");
});

test("a legacy client's lost connection is not a cancel", async () => {
  const { client, server, space, arrived } = await unhurried();
  const call = followRequest(client, "tools/call", { name: "slow", _meta: { progressToken: 1 } });
  const upstream = (await arrived()).stream();
  const report = (progress) => upstream.notify("notifications/progress", { progressToken: 1, progress });
  report(1);
  await call.heard("notifications/progress");
  call.close();
  for (const progress of [2, 3, 4]) await client.request("ping").then(() => report(progress));
  upstream.end(says("done"));
  expect(await space.loggedCalls(1)).toMatchObject([{ status: "ok" }]);
  expect(server.received("notifications/cancelled")).toEqual([]);
});

test("a silent call is kept alive with comments", async () => {
  const { client, arrived } = await unhurried({ client: "modern" });
  const call = followRequest(client, "tools/call", { name: "slow" });
  await eventually(() => expect(call.text).toMatch(/^(: keep-alive\n\n){2}/));
  (await arrived()).reply(says("done"));
  expect((await call.ended).result).toMatchObject(says("done"));
});

test("a server's ping is answered by the gateway", async () => {
  const { client, server, arrived } = await unhurried();
  const call = followRequest(client, "tools/call", { name: "slow" });
  (await arrived()).stream().write({ id: 7, method: "ping" });
  await eventually(() => expect(server.requests.at(-1).message).toEqual({ jsonrpc: "2.0", id: 7, result: {} }));
  expect(call.messages).toEqual([]);
});

test("progress that a legacy server sends on its session's stream reaches the legacy client's", async () => {
  const { client, server } = await guarded(["t"], OPEN, { capabilities: { tools: { listChanged: true } } });
  const upstream = broadcaster(server);
  const stream = await watch(client, "legacy");
  await upstream.notify("notifications/progress", { progressToken: 1, progress: 1 });
  expect((await stream.heard("notifications/progress")).params).toEqual({ progressToken: 1, progress: 1 });
});

test("a server that is too busy for its stream is asked for it again", async () => {
  const { client, server } = await guarded(["t"], OPEN, { settings: { expose: ["resources"] } });
  const { notify } = broadcaster(server);
  server.before = ({ method, response }) =>
    method === "GET" && server.received("GET").length === 1 && response.writeHead(429).end();
  await client.call("t");
  const stream = await watch(client, "legacy");
  await notify("notifications/message", { level: "error", data: "back" });
  await stream.heard("notifications/message");
});
