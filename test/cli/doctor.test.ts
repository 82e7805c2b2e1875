import { once } from "node:events";
import { createServer } from "node:http";
import { connect } from "node:net";
import { text } from "node:stream/consumers";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startCli, wicket } from "../support/cli.ts";
import { startGateway } from "../support/gateway.ts";
import { listenOnLoopback } from "../support/loopback.ts";
import { startStrict } from "../support/strict-gateway.ts";
import { api, newWorkspace, OPEN } from "../support/workspace.ts";

const AS_DEPLOYED = { ALLOW_PRIVATE_URLS: "none" };
const CHECKS = ["setup", "denial", "limit", "policy", "revocation", "log", "latency"];

let gateway;
let bystander;
beforeAll(async () => {
  gateway = await startGateway({ env: AS_DEPLOYED });
  bystander = await newWorkspace({ gateway, policy: OPEN });
});
afterAll(() => gateway.stop());

const workspaces = async () =>
  (await api("GET", "/workspaces", undefined, { gateway })).json.workspaces.map(({ id }) => id);
const doctor = (url, more = "") => wicket(`doctor --json --url ${url} ${more}`.trim(), { gateway });
const having = (status, { checks }) => checks.filter((check) => check.status === status).map(({ name }) => name);
const refusal = (status, code, message) => Response.json({ error: { code, message } }, { status });
const never = () => new Promise(() => undefined);
const toAccess = () =>
  Response.redirect("https://team.cloudflareaccess.example/cdn-cgi/access/login/mcp.example.com?kid=1", 302);

/**
 * Stands in front of the gateway. `tamper({ route, body, pass })` may return a `Response` in place of the gateway's.
 * `route` has `W` for the workspace's path, and `pass(body)` sends the request on.
 */
async function proxy(tamper, { upgrades = true } = {}) {
  const server = createServer({ keepAliveTimeout: 0 }, async (request, response) => {
    const { method, url } = request;
    const { "content-length": _, ...headers } = request.headers;
    const body = await text(request);
    const pass = (sent = body) => fetch(gateway.url + url, { method, headers, body: sent || undefined });
    const route = `${method} ${url.split("?")[0].replace(/^\/api\/workspaces\/[^/]+/, "W")}`;
    const reply = (await tamper({ route, body, pass })) ?? (await pass());
    const kept = [...reply.headers].filter(([name]) => ["content-type", "location"].includes(name));
    response.writeHead(reply.status, Object.fromEntries(kept)).end(await reply.text());
  });
  server.on("upgrade", ({ url, headers }, socket) => {
    if (!upgrades) return socket.end("HTTP/1.1 403 Forbidden\r\ncontent-length: 0\r\n\r\n");
    const onward = connect(Number(new URL(gateway.url).port), "127.0.0.1");
    const lines = Object.entries(headers).map(([name, value]) => `${name}: ${value}\r\n`);
    onward.write(`GET ${url} HTTP/1.1\r\n${lines.join("")}\r\n`);
    for (const end of [socket, onward]) end.on("error", () => undefined);
    socket
      .on("close", () => onward.destroy())
      .pipe(onward)
      .pipe(socket);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

const editPolicy =
  (from, to) =>
  ({ route, body, pass }) =>
    route === "PUT W/policy" ? pass(body.replace(from, to)) : undefined;

test("a sound gateway passes, and no other workspace is touched, even one that is named", async () => {
  const state = () => Promise.all(["/export", "/audit", "/calls"].map((path) => bystander.must("GET", path)));
  const before = await state();
  const { status, json, text } = await doctor(gateway.url, `-w ${bystander.id}`);
  expect([status, json.ok, having("passed", json), json.cleanup], text).toEqual([0, true, CHECKS, { done: true }]);
  expect(json.latency.added_ms).toBeCloseTo(json.latency.denied_call_ms - json.latency.round_trip_ms);
  expect([await workspaces(), await state()]).toEqual([[bystander.id], before]);
  expect(text).not.toMatch(new RegExp(`wk[at]1_|${gateway.adminToken}`));
});

test("it passes under Cloudflare's limits, and says what each figure contains", async () => {
  const strict = await startStrict({ env: AS_DEPLOYED });
  onTestFinished(strict.stop);
  const { status, stdout } = await wicket("doctor", { gateway: strict });
  expect(status, stdout).toBe(0);
  expect(stdout).toMatch(/ms +Round trip .*no storage.*\n.*ms +Denied call .*\n.*ms +Allowed call .*plus the tunnel/);
  expect(stdout).toContain("All 7 checks passed.\nThis run left no workspace behind.");
});

const BREAKS = {
  "a call is called denied, and forwarded all the same": {
    failed: ["denial", "log"],
    detail: "A denied call reached the server.",
    async tamper(request) {
      if (!request.route.startsWith("POST /mcp/") || !request.body.includes("echo_denied"))
        return editPolicy('"echo_denied":{"action":"deny"}', '"echo_denied":{}')(request);
      await (await request.pass()).text();
      const _meta = { "wicket/decision": { outcome: "denied" } };
      return Response.json({ result: { isError: true, content: [{ type: "text", text: "No." }], _meta } });
    },
  },
  "a limit admits one call too many": {
    failed: ["limit"],
    detail: "the server ran 11.",
    tamper: editPolicy('"max":10', '"max":11'),
  },
  "a limit admits one call too few": {
    failed: ["limit"],
    detail: "the server ran 9.",
    tamper: editPolicy('"max":10', '"max":9'),
  },
  "a saved policy does not apply": {
    failed: ["policy"],
    detail: "A call that the new policy denies reached the server.",
    tamper: editPolicy('"echo_changed":{"action":"deny"}', '"echo_changed":{}'),
  },
  "a revoked key goes on working": {
    failed: ["revocation"],
    detail: "A call with a revoked key reached the server.",
    tamper: ({ route }) => (route.startsWith("DELETE W/agents/") ? new Response(null, { status: 204 }) : undefined),
  },
  "the log loses a row": {
    failed: ["log"],
    detail: "the log has 0 denied calls of echo_denied, and should have 1",
    async tamper({ route, pass }) {
      if (route !== "GET W/calls") return undefined;
      const { calls } = await (await pass()).json();
      return Response.json({ calls: calls.filter(({ tool }) => tool !== "echo_denied") });
    },
  },
  "a call is sent twice": {
    failed: ["setup"],
    detail: "An allowed call reached the server 2 times.",
    tamper: async ({ route, pass }) => void (route.startsWith("POST /mcp/") && (await (await pass()).text())),
  },
  "WebSockets are blocked": {
    failed: ["setup"],
    detail: "The tunnel to this machine does not work. Not connected to the gateway: it answered HTTP 403.",
    tamper: () => undefined,
    upgrades: false,
  },
  "agents are sent to Cloudflare Access": {
    failed: ["setup"],
    detail: "is behind Cloudflare Access",
    tamper: ({ route }) => (route.startsWith("POST /mcp/") ? toAccess() : undefined),
  },
  "the health check is sent to Cloudflare Access": {
    failed: ["latency"],
    detail: "/healthz is behind Cloudflare Access",
    tamper: ({ route }) => (route === "GET /healthz" ? toAccess() : undefined),
  },
  "the workspace is created, and the answer is lost": {
    failed: ["setup"],
    detail: "answered HTTP 502",
    tamper: async ({ route, pass }) =>
      route === "POST /api/workspaces" ? (await pass()) && new Response("", { status: 502 }) : undefined,
  },
};

test.each(Object.keys(BREAKS))("it fails, and cleans up, when %s", async (name) => {
  const { failed, detail, tamper, upgrades } = BREAKS[name];
  const { status, json, text } = await doctor(await proxy(tamper, { upgrades }));
  expect([status, json.ok, having("failed", json)], text).toEqual([1, false, failed]);
  expect(json.checks.find((check) => check.name === failed[0]).detail).toContain(detail);
  expect(await workspaces()).toEqual([bystander.id]);
});

test("a gateway that stops answering fails at --timeout", async () => {
  const url = await proxy(({ route }) => (route === "GET W/calls" ? never() : undefined));
  const { status, json, text } = await doctor(url, "--timeout 10");
  expect([status, json.latency], text).toEqual([1, null]);
  expect(json.checks.find((check) => check.status === "failed").detail).toContain("--timeout");
  expect(await workspaces()).toEqual([bystander.id]);
});

test.each([
  ["SIGINT", 130, "GET W/calls"],
  ["SIGTERM", 143, "GET W/calls"],
  ["SIGINT", 130, "POST /api/workspaces"],
])("on %s it exits %i and cleans up, during %s", async (signal, code, during) => {
  const url = await proxy(({ route }) => {
    // The signal comes again while the workspace is being deleted.
    if (route === during || route === "DELETE W") run.child.kill(signal);
    return route === "GET W/calls" ? never() : undefined;
  });
  const run = startCli(["doctor", "--url", url], { gateway });
  expect([await run.closed, await workspaces()], run.stdout).toEqual([[code, null], [bystander.id]]);
  expect(run.stdout).toMatch(/skipped +\w+ +Interrupted\.[\s\S]*left no workspace behind/);
});

test.each([
  ["is refused", () => refusal(503, "unavailable", "Storage is \u001b[2Jdown."), "Storage is \\u001b[2Jdown."],
  ["does nothing", () => new Response(null, { status: 204 }), "still has it"],
])("if the deletion %s, it prints a command that works", async (_, answer, cause) => {
  let isBroken = true;
  const url = await proxy(({ route }) => (isBroken && route === "DELETE W" ? answer() : undefined));
  const { status, stdout } = await wicket(`doctor --url ${url}`, { gateway });
  expect([status, stdout, (await workspaces()).length]).toEqual([1, expect.stringContaining(cause), 2]);
  isBroken = false;
  await wicket(/^ {2}wicket (.*)$/m.exec(stdout)[1], { gateway });
  expect(await workspaces()).toEqual([bystander.id]);
});

test("a workspace that it did not create is not deleted", async () => {
  const routes = [];
  const url = await proxy(({ route }) => {
    routes.push(route);
    return route === "POST /api/workspaces" ? refusal(409, "conflict", "It already exists.") : undefined;
  });
  expect([(await doctor(url)).status, routes]).toEqual([1, ["GET /api/me", "POST /api/workspaces"]]);
});

test("it names what keeps it from starting", async () => {
  const { token } = await bystander.must("POST", "/members", { name: "Ada", role: "admin" });
  const closed = await listenOnLoopback();
  const withoutSecrets = await startGateway({ env: { SEALING_KEY: "short" } });
  onTestFinished(withoutSecrets.stop);
  const cases = [
    [gateway.url, "--token wrong", 3, "did not accept the token"],
    [gateway.url, `--token ${token}`, 1, '"Ada", who cannot create the scratch workspace'],
    [closed.origin, "", 3, "Could not reach the gateway"],
    [await proxy(() => new Response("<html>")), "", 3, "not as a Wicket gateway"],
    [await proxy(() => Response.json({ status: "ok" })), "", 3, "not as a Wicket gateway"],
    [await proxy(() => refusal(404, "missing", "No such page.")), "", 3, "not as a Wicket gateway"],
    [await proxy(toAccess), "", 3, "behind Cloudflare Access"],
    [await proxy(never), "--timeout 1", 3, "--timeout"],
    [withoutSecrets.url, "", 3, "needs two secrets"],
  ];
  await closed.close();
  for (const [url, more, code, cause] of cases) {
    const { status, json } = await doctor(url, more);
    expect([status, json.error.message]).toEqual([code, expect.stringContaining(cause)]);
  }
  expect(await workspaces()).toEqual([bystander.id]);
});
