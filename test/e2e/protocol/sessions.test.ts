import { expect, test } from "vitest";
import { ERAS } from "../../support/clients.ts";
import { eventually, guarded, OPEN, times } from "../../support/workspace.ts";
import { expectFailure, followRequest, watch } from "./helpers.ts";

const sessionsOf = (requests) => new Set(requests.map(({ headers }) => headers["mcp-session-id"]));

test("initialize echoes a revision that Wicket speaks, and otherwise offers its newest legacy one", async () => {
  const { space } = await guarded([], OPEN);
  const answers = { "2025-03-26": "2025-03-26", "2025-06-18": "2025-06-18", "2024-11-05": "2025-11-25" };
  for (const [version, answer] of Object.entries({ ...answers, "2026-07-28": "2025-11-25" })) {
    const { headers } = await space.agent.raw("legacy", { version });
    expect(headers["mcp-protocol-version"]).toBe(answer);
    expect(headers["mcp-session-id"]).toMatch(/^[\x21-\x7e]{22,}$/);
  }
});

test("a session needs its id, its agent's key and a known revision", async () => {
  const { client, space } = await guarded(["t"], OPEN);
  const other = await space.addAgent({ name: "other" });
  const statusWith = async (more, method) =>
    method ? (await client.fetch(undefined, more, { method })).status : (await client.call("t", {}, more)).status;
  expect(await statusWith({ "mcp-protocol-version": "1999-01-01" })).toBe(400);
  expect(await statusWith({ "mcp-protocol-version": "2025-06-18" })).toBe(200);
  for (const method of [undefined, "GET", "DELETE"]) {
    expect(await statusWith({ "mcp-session-id": "" }, method)).toBe(400);
    expect(await statusWith({ "mcp-session-id": "made-up" }, method)).toBe(404);
    expect(await statusWith({ authorization: `Bearer ${other.key}` }, method)).toBe(404);
    expect(await statusWith({ authorization: "" }, method)).toBe(401);
  }
  delete client.headers["mcp-protocol-version"];
  expect(await client.outcome("t")).toBe("allowed");
  const { status, body } = await client.notify("notifications/initialized");
  expect([status, body]).toEqual([202, ""]);
});

test("DELETE ends the session, its stream, its running call and its session at the server", async () => {
  const { client, server } = await guarded(["slow"], OPEN);
  server.on["tools/call"] = () => undefined;
  const stream = await watch(client, "legacy");
  const call = followRequest(client, "tools/call", { name: "slow" });
  await eventually(() => expect(server.calls).toHaveLength(1));

  expect((await client.fetch(undefined, {}, { method: "DELETE" })).status).toBe(204);
  await Promise.all([stream.ended, call.ended]);
  expect(server.sessions.size).toBe(0);
  expect((await client.request("ping")).status).toBe(404);
});

test.each(ERAS)("a %s client's session at a legacy server is opened once, reused and never shared", async (era) => {
  const { client, server, space } = await guarded(["t"], OPEN, { client: era });
  await times(10, () => client.call("t"));
  expect(sessionsOf(server.calls).size).toBe(1);
  await (await (await space.addAgent({ name: "other" })).raw(era)).call("t");
  expect(sessionsOf(server.calls).size).toBe(2);
  expect(sessionsOf(server.calls)).not.toContain(client.headers["mcp-session-id"]);
});

const FORGETFUL = {
  "404 with an error": (request) => request.fail(-32001, "Session not found", 404),
  "404 with a page": ({ response }) => response.writeHead(404, { "content-type": "text/html" }).end("<h1>Gone</h1>"),
  "404 with nothing": ({ response }) => response.writeHead(404).end(),
  "400, as the reference server does": (request) => request.fail(-32000, "No valid session ID provided", 400),
};

test.each(ERAS.flatMap((era) => Object.keys(FORGETFUL).map((how) => [era, how])))(
  "a %s client does not notice a server that forgets its session and answers %s",
  async (era, how) => {
    const { client, server, space } = await guarded(["t"], OPEN, { client: era });
    server.before = (request) =>
      request.method !== "initialize" &&
      !server.sessions.has(request.headers["mcp-session-id"]) &&
      FORGETFUL[how](request);
    await client.call("t");
    server.sessions.clear();
    expect(await times(5, () => client.outcome("t"))).toEqual(Array(5).fill("allowed"));
    expect([server.calls.length, server.sessions.size]).toEqual([6, 1]);
    expect(await space.loggedCalls(6)).toHaveLength(6);
  },
);

test("a server that forgets every session is tried twice, and its 404 does not end the client's", async () => {
  const { client, server } = await guarded(["t"], OPEN);
  server.before = (request) => request.method === "tools/call" && request.fail(-32001, "Session not found", 404);
  expectFailure(await client.call("t"), /keeps forgetting its session.*did not run/);
  expect(server.received("tools/call")).toHaveLength(2);
});

test("a 400 about the call itself is passed on, and the call is not sent again", async () => {
  const { client, server } = await guarded(["t"], OPEN);
  server.on["tools/call"] = (request) => void request.fail(-32602, "Bad argument", 400);
  const { status, error } = await client.call("t");
  expect([status, error.code, server.calls.length]).toEqual([200, -32602, 1]);
});

test("a server that keeps no sessions is sent no session id", async () => {
  const { client, server, space } = await guarded(["t"], OPEN);
  server.sessions.add(undefined);
  server.on["server/discover"] = (request) => void request.fail(-32601, "Method not found");
  server.on.initialize = () => ({ protocolVersion: "2025-03-26", capabilities: { tools: {} }, serverInfo: {} });
  await space.must("POST", "/servers/main/refresh");
  expect(await client.outcome("t")).toBe("allowed");
  expect(server.calls[0].headers).not.toHaveProperty("mcp-session-id");
  expect(server.calls[0].headers["mcp-protocol-version"]).toBe("2025-03-26");
});
