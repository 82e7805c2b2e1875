import { setTimeout as sleep } from "node:timers/promises";
import { expect, inject, test } from "vitest";
import { PAIRINGS, textOf } from "../support/clients.ts";
import { mockServer, says } from "../support/mock-server.ts";
import { protectedServer } from "../support/protected-server.ts";
import { signInThrough } from "../support/sign-in.ts";
import { guarded, newWorkspace, OPEN, tally, times } from "../support/workspace.ts";

const MACHINE = {
  client_id: "machine",
  client_secret: "machine-secret",
  grant_types: ["client_credentials"],
  redirect_uris: [],
  response_types: [],
};

async function registered(options = {}) {
  const { server, authority } = await protectedServer(options);
  const space = await newWorkspace({ servers: { notes: server }, policy: OPEN });
  const link = async (body = {}) => (await space.must("POST", "/servers/notes/connect", body)).url;
  const connect = async (body) =>
    expect(await signInThrough(await link(body))).toMatchObject({
      status: 200,
      text: expect.stringContaining("is connected"),
    });
  const client = await space.agent.raw(options.client);
  const whoami = async (as = client) => textOf((await as.call("whoami")).result);
  return { server, authority, space, client, link, connect, whoami, read: () => space.must("GET", "/servers/notes") };
}

test.each(PAIRINGS)(
  "a server that wants OAuth is added, connected and called: $client client, $server server",
  async ({ client: era, server: serverEra }) => {
    const { authority, space, client, connect, whoami, read } = await registered({ client: era, era: serverEra });
    expect([await read(), await client.toolNames()]).toMatchObject([{ oauth: "connect_needed", tool_count: 0 }, []]);
    await connect();
    expect(await read()).toMatchObject({
      oauth: "connected",
      tool_count: 1,
      unreviewed: 0,
      credentials: [{ holder: "workspace", issuer: authority.issuer }],
    });
    expect(await whoami()).toBe("alice");

    const shown = (await Promise.all(["/servers", "/audit", "/export"].map((path) => space.api("GET", path))))
      .map(({ text }) => text)
      .join();
    const [{ access_token, refresh_token }] = authority.tokens;
    expect([shown.includes(access_token), shown.includes(refresh_token)]).toEqual([false, false]);
  },
);

test("50 calls in flight when the token ends share one refresh, and each runs once", async () => {
  const { server, authority, connect, whoami } = await registered();
  await connect();
  for (const round of [1, 2]) {
    await authority.endAccessTokens();
    expect(tally(await times(50, () => whoami()))).toEqual({ alice: 50 });
    expect([tally(authority.grants), server.calls.length]).toEqual([
      { authorization_code: 1, refresh_token: round },
      50 * round,
    ]);
  }
});

test("a token that is due is renewed before the server has to refuse it", async () => {
  const { server, authority, connect, whoami } = await registered({ tokenSeconds: 4 });
  await connect();
  await sleep(4000);
  const [grants, requests] = [authority.grants.length, server.requests.length];
  expect(tally(await times(20, () => whoami()))).toEqual({ alice: 20 });
  expect(authority.grants.slice(grants)).toEqual(["refresh_token"]);
  expect(server.requests.slice(requests).filter(({ owner }) => !owner)).toEqual([]);
});

test("an authorization server that is down loses no grant, and a lost grant says reconnect needed to everyone", async () => {
  const { authority, space, connect, whoami, read } = await registered();
  await connect();
  await authority.endAccessTokens();
  authority.isDown = true;
  expect([await whoami(), (await read()).oauth]).toEqual([
    expect.stringMatching(/Try again shortly.*did not run/),
    "connected",
  ]);
  authority.isDown = false;
  await sleep(2100);
  expect(await whoami()).toBe("alice");

  await authority.endGrants();
  expect(await whoami()).toMatch(/reconnect needed.*did not run/);
  expect(await read()).toMatchObject({
    oauth: "reconnect_needed",
    credentials: [{ cause: expect.stringContaining("invalid_grant") }],
  });
  expect((await space.must("GET", "/audit")).entries[0].action).toBe("credential.lost");
  await connect();
  expect(await whoami()).toBe("alice");
});

test("a server that wants more scope gets both on reconnecting", async () => {
  const { authority, connect, whoami, read } = await registered();
  await connect();
  authority.requiredScope = "admin";
  expect([await whoami(), await read()]).toMatchObject([
    expect.stringContaining("reconnect needed"),
    { credentials: [{ wanted_scope: "admin" }] },
  ]);
  await connect();
  expect([await whoami(), (await read()).credentials[0].scope.split(" ")]).toEqual([
    "alice",
    expect.arrayContaining(["notes", "admin"]),
  ]);
});

test("an agent acts as its own person, in a session of its own, and never falls back on the workspace", async () => {
  const { server, authority, space, connect, whoami } = await registered();
  const bob = await space.addAgent({ name: "bob's" });
  const bobs = await bob.raw();
  authority.person = "bob";
  await connect({ agent: bob.id });
  expect([await whoami(bobs), await whoami()]).toEqual(["bob", expect.stringContaining("connect needed")]);

  await authority.endGrants();
  authority.person = "alice";
  await connect();
  expect([await whoami(bobs), await whoami()]).toEqual([expect.stringContaining("reconnect needed"), "alice"]);
  await space.must("DELETE", `/servers/notes/credentials/${bob.id}`);
  expect(await whoami(bobs)).toBe("alice");
  expect(new Set(server.calls.map(({ headers }) => headers["mcp-session-id"])).size).toBe(3);
});

test("an agent's own headers replace the server's, and are masked too", async () => {
  const { server, space, client } = await guarded(["t"], OPEN, {
    settings: { headers: { "x-key": "the-workspace's" } },
  });
  const other = await (await space.addAgent()).raw();
  await space.must("PUT", `/servers/main/credentials/${space.agent.id}`, {
    headers: { authorization: "Bearer the-agent's" },
  });
  server.on["tools/call"] = ({ headers }) => says(`${headers.authorization}`);
  expect(textOf((await client.call("t")).result)).toBe("[redacted]");
  await other.call("t");
  expect(server.calls.map(({ headers }) => [headers.authorization, headers["x-key"]])).toEqual([
    ["Bearer the-agent's", undefined],
    [undefined, "the-workspace's"],
  ]);
});

test("a token that the server echoes is masked, and does not follow the server to another origin", async () => {
  const { server, space, connect, whoami } = await registered();
  await connect();
  server.on["tools/call"] = ({ headers }) => says(headers.authorization);
  expect(await whoami()).toBe("Bearer [redacted]");
  const elsewhere = await mockServer(["whoami"]);
  expect((await space.addServer("notes", elsewhere)).credentials).toEqual([]);
  await whoami();
  expect(elsewhere.requests.filter(({ headers }) => headers.authorization)).toEqual([]);
});

test("client credentials need no person, and are used again when the token ends", async () => {
  const { authority, space, whoami } = await registered({ clients: [MACHINE] });
  const connect = (client_secret, issuer) =>
    space.api("POST", "/servers/notes/connect", {
      flow: "client_credentials",
      client_id: "machine",
      client_secret,
      issuer,
    });
  expect((await connect("wrong")).json.error.message).toContain("invalid_client");
  expect((await connect("machine-secret", "https://login.example.com")).json.error.message).toContain(
    "not the issuer that was given",
  );
  expect((await connect("machine-secret", authority.issuer)).json.status).toBe("connected");
  await authority.endAccessTokens();
  expect([await whoami(), authority.grants]).toEqual(["machine", ["client_credentials", "client_credentials"]]);
});

test("where clients cannot register, the operator is told what to register, and the client is remembered", async () => {
  const redirect = `${inject("gateway").url}/oauth/callback`;
  const given = { client_id: "ours", client_secret: "our-secret" };
  const { space, connect, whoami } = await registered({
    registration: false,
    clients: [{ ...given, redirect_uris: [redirect], grant_types: ["authorization_code", "refresh_token"] }],
  });
  expect((await space.api("POST", "/servers/notes/connect")).json.error.message).toContain(redirect);
  await connect(given);
  // One that never worked does not replace it.
  await space.api("POST", "/servers/notes/connect", { client_id: "typo" });
  await connect();
  expect(await whoami()).toBe("alice");
});

test("a callback counts once, in the browser that agreed, from the right issuer, for the server that it began with", async () => {
  const { authority, space, link, read } = await registered();
  const tampered = async (beforeCallback) => (await signInThrough(await link(), { beforeCallback })).status;
  const withQuery = (url, name, value) => {
    url.searchParams.set(name, value);
    return url.href;
  };
  expect(await tampered((_, cookies) => cookies.clear())).toBe(403);
  expect(await tampered((url) => withQuery(url, "state", "made up"))).toBe(403);
  expect(await tampered((url) => withQuery(url, "iss", "https://login.example.com"))).toBe(422);
  expect([(await read()).oauth, authority.grants]).toEqual(["connect_needed", []]);

  const used = await link();
  expect([(await signInThrough(used)).status, (await signInThrough(used)).status]).toEqual([200, 404]);
  expect(await tampered(async () => void (await space.addServer("notes", await mockServer())))).toBe(409);
});

test("metadata that names another resource, or a URL that the guard refuses, stops the sign-in", async () => {
  const { authority, space } = await registered();
  const refusal = async (metadata) => {
    authority.metadata = metadata;
    return (await space.api("POST", "/servers/notes/connect")).json.error.message;
  };
  expect(await refusal({ resource: `${authority.issuer}/other` })).toContain("another resource");
  expect(await refusal({ authorization_servers: [authority.issuer.replace("http:", "ftp:")] })).toContain(
    "full http or https URL",
  );
  expect(authority.grants).toEqual([]);
});

test("a link to sign in ends with the token of the admin who made it", async () => {
  const { space, read } = await registered();
  const { id, token } = await space.must("POST", "/members", { name: "admin", role: "admin" });
  const { url } = (await space.api("POST", "/servers/notes/connect", {}, { token })).json;
  await space.must("POST", `/members/${id}/rotate`);
  expect((await signInThrough(url)).status).toBe(403);
  expect((await read()).credentials).toEqual([]);
});
