import { expect, onTestFinished, test } from "vitest";
import { cliFor, scratchFile } from "../../support/cli.ts";
import { mockServer } from "../../support/mock-server.ts";
import { startForTest } from "../../support/strict-gateway.ts";
import { STDIO_SERVER, said, startTunnel, stdio, tunnelled } from "../../support/tunnel.ts";
import { api, eventually, newWorkspace, OPEN } from "../../support/workspace.ts";

const isConnected = async (space) => (await space.must("GET", "/tunnels")).tunnels[0].connected;
const withToken = (token) => ({ env: { WICKET_TOKEN: token, WICKET_WORKSPACE: "" } });

async function connected(space, token, name = "main") {
  const tunnel = startTunnel(space, [name, ...stdio()], withToken(token));
  await tunnel.says("Connected, with");
  return tunnel;
}

test("without its tunnel a server keeps its tools, and a call did not run and uses no budget", async () => {
  const policy = {
    default: "deny",
    tools: { wait: {}, count: { rate_limit: { max: 1, window: 600, scope: "agent" } } },
  };
  const { space, client, tunnel } = await tunnelled(stdio(), { policy });
  const running = said(client, "wait", { ms: 60_000 });
  await eventually(() => expect(tunnel.received("tools/call")).toHaveLength(1));
  tunnel.child.kill("SIGKILL");
  expect(await running).toMatch(/lost its tunnel.*may have run/);
  expect(await isConnected(space)).toBe(false);
  expect((await client.toolNames()).toSorted()).toEqual(["count", "wait"]);
  expect(await said(client, "count")).toMatch(/tunnel that is not connected.*did not run/);
  expect((await space.must("GET", "/servers/main")).health.status).toBe("failing");

  const next = startTunnel(space, ["main", ...stdio()]);
  await next.says("Connected, with");
  expect(await said(client, "count")).toBe("1");
  expect(next.received("tools/call")).toHaveLength(1);
  expect((await space.must("GET", "/servers/main")).health.status).toBe("ok");
});

test("a tunnel's token opens its own tunnel and nothing else", async () => {
  const space = await newWorkspace({ policy: OPEN });
  const { token } = (await cliFor(space).must("server token main --json")).json;
  await space.must("POST", "/tunnels/other/token");
  await connected(space, token);
  expect(await said(await space.agent.raw(), "count")).toBe("1");
  expect((await cliFor(space).must("server tunnels")).stdout).toMatch(/main +2\S+ +2.*\nother +no/);

  expect((await space.api("GET", "/servers", undefined, { token })).status).toBe(401);
  expect((await fetch(space.url, { method: "POST", headers: { authorization: `Bearer ${token}` } })).status).toBe(401);
  const editor = await space.must("POST", "/members", { name: "editor", role: "editor" });
  for (const other of [token, editor.token, space.agent.key])
    expect((await api("GET", "/tunnel/other", undefined, { token: other })).status).toBe(401);
  expect((await api("GET", "/tunnel/main", undefined, { token })).status).toBe(400);
  const wrong = startTunnel(space, ["other", ...stdio()], withToken(token));
  expect((await wrong.closed)[0]).toBe(3);
  expect(JSON.stringify([await space.must("GET", "/audit"), await space.must("GET", "/export")])).not.toContain(token);
});

test.each([
  ["DELETE", "/tunnels/main/token"],
  ["POST", "/tunnels/main/token"],
  ["DELETE", "/servers/main"],
  ["DELETE", ""],
])("%s %s ends the connection, and the token stays useless", async (method, path) => {
  const space = await newWorkspace({ policy: OPEN });
  const { token } = await space.must("POST", "/tunnels/main/token");
  const tunnel = await connected(space, token);
  await (await space.agent.raw()).call("pid");
  await space.must(method, path);
  expect((await tunnel.closed)[0]).toBe(3);
  expect(tunnel.stderr).toContain("The token was revoked");
  expect(tunnel.running()).toEqual([]);
  if (path) await space.addServer("main", { url: "tunnel:main" });
  expect((await startTunnel(space, ["main", ...stdio()], withToken(token)).closed)[0]).toBe(3);
});

test.each([
  ["PATCH", "", { role: "editor" }],
  ["POST", "/rotate"],
  ["DELETE", ""],
])("a member's tunnel ends with their right to it: %s %s", async (method, path, body) => {
  const space = await newWorkspace();
  const { id, token } = await space.must("POST", "/members", { name: "host", role: "admin" });
  const tunnel = await connected(space, token);
  await space.must(method, `/members/${id}${path}`, body);
  expect(await isConnected(space)).toBe(false);
  expect((await tunnel.closed)[0]).toBe(3);
});

test("a second tunnel of the same name takes over, and the first one ends", async () => {
  const { space, client, tunnel } = await tunnelled(stdio());
  await client.call("count");
  const second = startTunnel(space, ["main", ...stdio()]);
  expect((await tunnel.closed)[0]).toBe(1);
  expect(tunnel.stderr).toContain("Another tunnel of this name");
  expect(await said(client, "count")).toBe("1");
  expect(second.received("tools/call")).toHaveLength(1);
});

test("a remote server is never taken over, and no URL names another tunnel", async () => {
  const space = await newWorkspace({ servers: { main: await mockServer(["t"]) } });
  const refused = await cliFor(space)(["tunnel", "main", ...stdio()]);
  expect([refused.status, refused.stderr]).toEqual([1, expect.stringContaining("The server main exists")]);
  expect((await space.api("POST", "/tunnels/main/token")).status).toBe(409);
  for (const url of ["tunnel:main", "tunnel://0123456789abcdef01234567/new", "TUNNEL:new", "tunnel:"])
    expect((await space.api("PUT", "/servers/new", { url })).status).toBe(422);
  for (const args of ["tunnel", "tunnel new", "tunnel new server.js", "tunnel new node server.js", "tunnel -- node"])
    expect((await cliFor(space)(args)).status).toBe(2);
});

test("a tunnel's server is exported with its pins, and has no sign-in", async () => {
  const { space } = await tunnelled(stdio());
  const copy = await newWorkspace();
  expect((await copy.must("POST", "/import", await space.must("GET", "/export"))).skipped).toEqual([]);
  expect(await isConnected(copy)).toBe(false);
  await startTunnel(copy, ["main", ...stdio()]).says("Connected, with 13 tools.");
  expect((await space.api("POST", "/servers/main/connect", {})).status).toBe(422);
});

test("it connects again after the gateway restarts, and its processes keep their state", async () => {
  const gateway = await startForTest();
  onTestFinished(gateway.stop);
  const { client } = await tunnelled(stdio(), { gateway });
  await client.call("count");
  await gateway.crash();
  await gateway.launch();
  await eventually(async () => expect(await said(client, "count")).toBe("2"), 30_000);
});

test("--config serves each local entry with its own variables, by an admin's token or by one for each", async () => {
  const [space, inside] = [await newWorkspace({ policy: OPEN }), await mockServer(["t"])];
  const file = scratchFile("mcp.json", {
    mcpServers: {
      main: { command: process.execPath, args: [STDIO_SERVER], env: { OWN: "of main" } },
      inside: { url: inside.url, headers: { "X-Key": "of inside" } },
      missing: { command: "no-such-program-here" },
      public: { url: "https://mcp.example.com/mcp" },
    },
  });
  const isServed = async (tunnel) => {
    for (const name of ["main", "inside"]) await tunnel.says(`[${name}] Connected, with`);
    const client = await space.agent.raw();
    expect(JSON.parse(await said(client, "env"))).toMatchObject({ OWN: "of main" });
    expect(await said(client, "t")).toBe("ran t");
    tunnel.child.kill();
    await tunnel.closed;
  };
  await isServed(startTunnel(space, ["--config", file]));
  expect(inside.calls[0].headers["x-key"]).toBe("of inside");
  const { tunnels } = await space.must("GET", "/tunnels");
  expect(tunnels.map(({ server }) => server).toSorted()).toEqual(["inside", "main", "missing"]);

  const tokens = [];
  for (const name of ["inside", "main"]) tokens.push((await space.must("POST", `/tunnels/${name}/token`)).token);
  const tunnel = startTunnel(space, ["--config", file], withToken(tokens.join()));
  await isServed(tunnel);
  expect(tunnel.stderr).toContain("No token was given for the tunnel missing");
});
