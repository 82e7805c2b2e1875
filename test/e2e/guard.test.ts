import { request as forward } from "node:http";
import { expect, inject, onTestFinished, test } from "vitest";
import { listenOnLoopback } from "../support/loopback.ts";
import { mockServer } from "../support/mock-server.ts";
import { startForTest } from "../support/strict-gateway.ts";
import { eventually, guarded, newWorkspace, OPEN } from "../support/workspace.ts";

/** Another origin for the test's gateway, as a custom domain would be. */
async function secondOrigin() {
  const proxy = await listenOnLoopback((request, response) => {
    const { method, headers } = request;
    const relay = (reply) => reply.pipe(response.writeHead(reply.statusCode, reply.headers));
    request.pipe(forward(inject("gateway").url + request.url, { method, headers }, relay));
  });
  onTestFinished(proxy.close);
  return proxy.origin;
}

const asServer = ({ id, agent }, origin) => ({
  url: `${origin}/mcp/${id}`,
  headers: { authorization: `Bearer ${agent.key}` },
});

test("the gateway is not taken as a server, a webhook or a collector of its own", async () => {
  const { space } = await guarded(["t"], OPEN);
  for (const [method, path, body] of [
    ["PUT", "/servers/self", asServer(space, inject("gateway").url)],
    ["PUT", "/servers/self", asServer(space, await secondOrigin())],
    ["POST", "/webhooks", { url: space.url }],
    ["PUT", "/otlp", { url: inject("gateway").url }],
  ]) {
    const { status, text } = await space.api(method, path, body);
    expect([status, text]).toEqual([422, expect.stringContaining("is the gateway itself")]);
  }
});

test("a webhook or an authorization server under another name of the gateway is refused when it is fetched", async () => {
  const [origin, server, space] = [await secondOrigin(), await mockServer(["t"]), await newWorkspace()];
  const { id } = await space.must("POST", "/webhooks", { url: `${origin}/healthz` });
  await space.must("POST", `/webhooks/${id}/test`);
  await eventually(async () => expect((await space.must("GET", `/webhooks/${id}`)).last_error).toMatch(/itself/));

  server.before = ({ url, response }) =>
    url.startsWith("/.well-known/") &&
    response.end(JSON.stringify({ resource: server.url, authorization_servers: [origin] }));
  await space.addServer("main", server);
  expect((await space.api("POST", "/servers/main/connect")).text).toMatch(/is the gateway itself/);
});

test("one gateway can stand in front of another, even with the same secrets", async () => {
  const env = { ADMIN_TOKEN: inject("gateway").adminToken };
  const gateway = Object.assign(await startForTest({ env }), { adminToken: env.ADMIN_TOKEN });
  onTestFinished(gateway.stop);
  const { server, space: inner } = await guarded(["t"], OPEN);
  const outer = await newWorkspace({
    gateway,
    policy: OPEN,
    servers: { inner: asServer(inner, inject("gateway").url) },
  });
  expect([await (await outer.agent.raw()).outcome("t"), server.calls.length]).toEqual(["allowed", 1]);
});

test("a call answered with 303 may have run, so it is never sent again, whatever follows", async () => {
  const [{ server, space, client }, elsewhere] = [await guarded(["t"], OPEN), await mockServer()];
  server.before = ({ url, response }) => {
    const status = Number(url.slice(1));
    return status > 0 && response.writeHead(status, { location: elsewhere.url }).end();
  };
  const locations = [elsewhere.url, "/307", "/401", "/404", "/400"];
  for (const location of locations) {
    server.on["tools/call"] = ({ response }) => void response.writeHead(303, { location }).end();
    expect((await client.call("t")).body, location).toMatch(/may have run/);
  }
  expect([server.calls.length, elsewhere.requests]).toEqual([locations.length, []]);
  expect((await space.loggedCalls(locations.length)).filter(({ status }) => status !== "unknown")).toEqual([]);
});
