import { Client as ModernClient, StreamableHTTPClientTransport as ModernTransport } from "@modelcontextprotocol/client";
import { Client as LegacyClient } from "@modelcontextprotocol/sdk/client/index.js";
import { StreamableHTTPClientTransport as LegacyTransport } from "@modelcontextprotocol/sdk/client/streamableHttp.js";
import { describe, expect, inject, onTestFinished, test } from "vitest";
import { cliFor } from "../support/cli.ts";
import { rawClient } from "../support/clients.ts";
import { MODERN } from "../support/mock-server.ts";
import { addMember, agentOf, CALLBACK, oauthClient, statusWith, visitor } from "../support/oauth.ts";
import { startForTest } from "../support/strict-gateway.ts";
import { api, guarded, newWorkspace, OPEN } from "../support/workspace.ts";

const TOOLS = ["read", "send"];

async function connected(policy = OPEN, memberBody = {}) {
  const { space, server } = await guarded(TOOLS, policy);
  const [member, client] = await Promise.all([addMember(space, memberBody), oauthClient(space)]);
  return { space, server, member, client, tokens: await client.connect(member.token) };
}

const usingToken = ({ url }, { access_token }) => rawClient({ url, key: access_token }, "modern");
const outcome = async (space, tokens, tool) => (await usingToken(space, tokens)).outcome(tool);

/** What an application gives the SDK: somewhere to keep things, and a way to open a browser. */
function application() {
  const kept = {};
  const keeps = (name) => (value) => void Object.assign(kept, { [name]: value });
  return {
    kept,
    redirectUrl: CALLBACK,
    clientMetadata: { client_name: "Desk", redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" },
    clientInformation: () => kept.client,
    saveClientInformation: keeps("client"),
    tokens: () => kept.tokens,
    saveTokens: keeps("tokens"),
    codeVerifier: () => kept.verifier,
    saveCodeVerifier: keeps("verifier"),
    discoveryState: () => kept.discovery,
    saveDiscoveryState: keeps("discovery"),
    redirectToAuthorization: keeps("page"),
  };
}

describe.each([
  { sdk: "1.x", Client: LegacyClient, Transport: LegacyTransport, answer: (query) => query.get("code") },
  { sdk: "2.x", Client: ModernClient, Transport: ModernTransport, answer: (query) => query, pin: MODERN },
])("the official $sdk client", ({ Client, Transport, answer, pin }) => {
  test.each(["", "/"])("given only the URL%s, connects, calls a tool and refreshes", async (slash) => {
    const { space } = await guarded(TOOLS, OPEN);
    const member = await addMember(space);
    const authProvider = application();
    const newTransport = () => new Transport(new URL(space.url + slash), { authProvider });
    const newClient = () =>
      new Client({ name: "desk", version: "1" }, pin && { versionNegotiation: { mode: { pin } } });

    const first = newTransport();
    await expect(newClient().connect(first)).rejects.toThrow();
    const page = await visitor().openAs(member.token, authProvider.kept.page);
    await first.finishAuth(answer((await page.press("allow")).leftFor.searchParams));

    const client = newClient();
    await client.connect(newTransport());
    onTestFinished(() => client.close());
    expect((await client.callTool({ name: "read", arguments: {} })).isError).toBeFalsy();

    const before = authProvider.kept.tokens;
    authProvider.kept.tokens = { ...before, access_token: "no-longer-good" };
    expect((await client.callTool({ name: "send", arguments: {} })).isError).toBeFalsy();
    expect(authProvider.kept.tokens.refresh_token).not.toBe(before.refresh_token);

    const { id } = await agentOf(space, member);
    expect(await space.loggedCalls(2)).toMatchObject([
      { agent: id, tool: "read", status: "ok" },
      { agent: id, tool: "send", status: "ok" },
    ]);
  });
});

describe("a member's agent", () => {
  test("is listed with its member and its clients, and is audited", async () => {
    const { space, member, client } = await connected();
    await (await oauthClient(space, { client_name: "Never redeemed" })).code(member.token);

    const agent = await agentOf(space, member);
    expect(agent).toMatchObject({
      name: "Ada",
      member: { id: member.id, name: "Ada" },
      clients: [{ client_id: client.client_id, name: "Notes", redirect_host: "127.0.0.1:1" }],
    });
    expect(JSON.stringify(await space.must("GET", "/audit"))).toMatch(
      new RegExp(`"agent.connect","target":"${agent.id}".*"Notes"`),
    );
    expect((await space.api("POST", `/agents/${agent.id}/rotate`)).status).toBe(409);
    expect(await (await space.agent.raw("legacy")).outcome("read")).toBe("allowed");
  });

  test("opens no other workspace and no route of the API, and cannot approve its own call", async () => {
    const asking = { default: "allow", approval_wait: 0, tools: { send: { action: "require_approval" } } };
    const { space, tokens } = await connected(asking, { role: "admin" });
    expect(await statusWith(space, tokens)).toBe(200);
    expect(await statusWith(await newWorkspace({ policy: OPEN }), tokens)).toBe(401);
    expect(await statusWith(space, { access_token: tokens.refresh_token })).toBe(401);

    const { decision } = await (await usingToken(space, tokens)).call("send");
    const token = tokens.access_token;
    const approval = await space.api("POST", `/approvals/${decision.approval_id}`, { decision: "approve" }, { token });
    expect([approval.status, (await api("GET", "/me", undefined, { token })).status]).toEqual([401, 401]);
    expect((await visitor().openAs(token, new URL("/", space.url))).status).toBe(401);
    expect(await outcome(space, tokens, "send")).toBe("approval_pending");
  });

  test("has the member's policy, else the workspace's default for OAuth, from the next call on", async () => {
    const { space, member, client, tokens } = await connected();
    await space.must("PUT", "/policies/reading", { default: "allow", tools: { send: { action: "deny" } } });
    await space.must("PUT", "/policies/sending", { default: "allow", tools: { read: { action: "deny" } } });
    const allowed = async (using = tokens) => [
      await outcome(space, using, "read"),
      await outcome(space, using, "send"),
    ];
    expect(await allowed()).toEqual(["allowed", "allowed"]);

    await space.must("PATCH", "", { oauth_policy: "reading" });
    expect(await allowed()).toEqual(["allowed", "denied"]);
    await space.must("PATCH", `/members/${member.id}`, { oauth_policy: "sending" });
    expect(await allowed()).toEqual(["denied", "allowed"]);

    const page = await client.consentPage(member.token, { scope: "admin reading", policy: "reading" });
    expect(page.text).toContain("Policy sending");
    const code = (await page.press("allow", { policy: "reading" })).leftFor.searchParams.get("code");
    expect(await allowed(await client.redeem(code))).toEqual(["denied", "allowed"]);
    const own = await space.api("PATCH", `/members/${member.id}`, { oauth_policy: null }, { token: member.token });
    expect(own.status).toBe(403);
  });

  test("keeps a policy that was given to it, even when it is deleted and made again", async () => {
    const { space, member, client } = await connected();
    await space.must("PUT", "/policies/nothing", { default: "deny" });
    const { id } = await agentOf(space, member);
    await space.must("PATCH", `/agents/${id}`, { policy: "nothing" });
    await space.must("DELETE", `/agents/${id}`);
    await client.connect(member.token);
    expect(await agentOf(space, member)).toMatchObject({ policy: "nothing" });
  });

  test("goes on inheriting when it is sent back as it was read, but takes a policy that is named alone", async () => {
    const { space, member } = await connected(OPEN, { expires_at: "2098-01-01" });
    await space.must("PATCH", "", { oauth_policy: "wide" });
    const read = await agentOf(space, member);
    await space.must("PUT", `/agents/${read.id}`, { ...read, name: "renamed" });
    await space.must("PATCH", "", { oauth_policy: "narrow" });
    await space.must("PATCH", `/members/${member.id}`, { expires_at: null });
    expect(await agentOf(space, member)).toMatchObject({ name: "renamed", policy: "narrow", expires_at: null });

    await space.must("PATCH", `/agents/${read.id}`, { policy: "narrow" });
    await space.must("PATCH", "", { oauth_policy: "wide" });
    expect(await agentOf(space, member)).toMatchObject({ policy: "narrow" });
  });

  test("keeps its member out after an export, if it is suspended", async () => {
    const { space, member } = await connected();
    await space.must("PATCH", `/agents/${(await agentOf(space, member)).id}`, { suspended: true });
    expect((await space.must("GET", "/export")).members).toMatchObject([{ name: member.name, oauth: false }]);
  });

  test("keeps its limits and its history through a refresh, a new consent and a new client", async () => {
    const { space, member, client, tokens } = await connected({
      default: "allow",
      tools: { read: { rate_limit: "1/hour" }, send: { after: [{ tools: ["read"], within: 600, action: "deny" }] } },
    });
    expect(await outcome(space, tokens, "read")).toBe("allowed");

    const refreshed = await client.refresh(tokens);
    await client.post({ token: refreshed.refresh_token });
    const again = await client.connect(member.token);
    for (const later of [await client.refresh(again), await (await oauthClient(space)).connect(member.token)])
      expect([await outcome(space, later, "read"), await outcome(space, later, "send")]).toEqual([
        "rate_limited",
        "denied",
      ]);

    const colleague = await client.connect((await addMember(space, { name: "Grace" })).token);
    expect(await outcome(space, colleague, "read")).toBe("allowed");
  });

  test("stays suspended whichever client asks", async () => {
    const { space, member, client, tokens } = await connected();
    const other = await oauthClient(space);
    const openPage = await other.consentPage(member.token);
    const { id } = await agentOf(space, member);
    await space.must("PATCH", `/agents/${id}`, { suspended: true });

    expect(await outcome(space, await client.refresh(tokens), "read")).not.toBe("allowed");
    expect(await openPage.press("allow")).toMatchObject({ status: 403, text: expect.stringContaining("suspended") });
    await space.must("PATCH", `/agents/${id}`, { suspended: false });
    expect(await outcome(space, tokens, "read")).toBe("allowed");
  });
});

describe("access ends at once, though the token is cached,", () => {
  const editMember =
    (body) =>
    ({ space, member }) =>
      space.must("PATCH", `/members/${member.id}`, body);

  test.each(
    Object.entries({
      "the agent is deleted": async ({ space, member }) =>
        space.must("DELETE", `/agents/${(await agentOf(space, member)).id}`),
      "the member is removed": ({ space, member }) => space.must("DELETE", `/members/${member.id}`),
      "the member's token is rotated": ({ space, member }) => space.must("POST", `/members/${member.id}/rotate`),
      "the member's address changes": editMember({ email: "successor@example.com" }),
      "OAuth is turned off for the member": editMember({ oauth: false }),
      "OAuth is turned off for the workspace": ({ space }) => space.must("PATCH", "", { oauth: false }),
      "the workspace is deleted and made again": async ({ space }) => {
        await space.must("DELETE", "");
        await api("POST", "/workspaces", { id: space.id });
      },
      "the client revokes its access token": ({ client, tokens }) => client.post({ token: tokens.access_token }),
      "the client revokes its refresh token": ({ client, tokens }) => client.post({ token: tokens.refresh_token }),
    }),
  )("when %s", async (_, end) => {
    const made = await connected(OPEN, { email: "ada@example.com" });
    const { space, client, tokens } = made;
    expect(await statusWith(space, tokens)).toBe(200);
    await end(made);
    expect(await statusWith(space, tokens)).toBe(401);
    expect(await client.refresh(tokens)).toMatchObject({ status: 400, error: "invalid_grant" });
  });
});

test("revoking ends one client's access, and only that client can do it", async () => {
  const { space, member, client, tokens } = await connected();
  const other = await oauthClient(space);
  const others = await other.connect(member.token);
  await other.post({ token: tokens.refresh_token });
  await client.post({ token: tokens.access_token.replace(/.{8}$/, "AAAAAAAA") });
  expect(await statusWith(space, tokens)).toBe(200);

  expect((await client.post({ token: tokens.refresh_token })).status).toBe(200);
  expect([await statusWith(space, tokens), await statusWith(space, others)]).toEqual([401, 200]);
  expect((await space.api("GET", "/audit")).text).toMatch(/"agent.disconnect".*"cause":"revoked"/);
});

test("revoking closes a stream that is open", async () => {
  const { space, client, tokens } = await connected();
  const { headers } = await rawClient({ url: space.url, key: tokens.access_token }, "legacy");
  const stream = await fetch(space.url, { headers });
  expect(stream.headers.get("content-type")).toBe("text/event-stream");
  await client.post({ token: tokens.access_token });
  await expect(stream.text()).resolves.not.toContain('"result"');
});

test("a code that was issued before OAuth was turned off is useless, and no new one is issued", async () => {
  const { space, member, client } = await connected();
  const code = await client.code(member.token);
  await space.must("PATCH", `/members/${member.id}`, { oauth: false });
  expect(await client.redeem(code)).toMatchObject({ error: "invalid_grant" });
  expect((await client.consentPage(member.token)).text).toContain("turned OAuth off for you");
  await space.must("PATCH", "", { oauth: false });
  expect((await client.consentPage(inject("gateway").adminToken)).text).toContain("turned OAuth off in this workspace");
});

test("an admin manages it from the dashboard and the CLI", async () => {
  const { space, member } = await connected();
  await space.must("PUT", "/policies/narrow", { default: "deny" });
  const { id } = await agentOf(space, member);
  const admin = visitor();
  const page = (path) => admin.openAs(inject("gateway").adminToken, new URL(`/w/${space.id}${path}`, space.url));
  const stored = () => space.must("GET", `/members/${member.id}`);

  expect((await page("/agents")).text).toContain("Ada, by OAuth through Notes");
  const asked = await (await page("/settings")).press("update-oauth", { oauth: "true", oauth_policy: "narrow" });
  expect(asked.text).toContain("leaves agents with no tools");
  await asked.press("update-oauth");
  await (await page(`/agents/${id}`)).press("update", { name: "Renamed", policy: "narrow" });
  expect([await agentOf(space, member), await stored()]).toMatchObject([
    { name: "Renamed", policy: "narrow" },
    { oauth_policy: null },
  ]);
  await (await page(`/members/${member.id}`)).press("update", { email: "Ada@example.com", oauth_policy: "narrow" });
  expect(await stored()).toMatchObject({ email: "ada@example.com", oauth: true, oauth_policy: "narrow" });

  const cli = cliFor(space);
  expect((await cli.must("agent list")).stdout).toContain("OAuth, by Ada: Notes");
  await cli.must("member set Ada --no-oauth --no-oauth-policy");
  expect(await stored()).toMatchObject({ email: "ada@example.com", oauth: false, oauth_policy: null });
  expect((await cli.must("workspace set --no-oauth --json")).json).toMatchObject({
    oauth: false,
    oauth_policy: "narrow",
  });
});

test("the owner's clients survive a restart, and end with the admin token", async () => {
  const env = {};
  const gateway = await startForTest({ env });
  onTestFinished(gateway.stop);
  const space = await newWorkspace({ policy: OPEN, gateway });
  const client = await oauthClient(space);
  const tokens = await client.connect(gateway.adminToken);
  await gateway.crash();
  await gateway.launch();
  expect(await statusWith(space, tokens)).toBe(200);

  await gateway.crash();
  env.ADMIN_TOKEN = "another-admin-token";
  await gateway.launch();
  expect(await statusWith(space, tokens)).toBe(401);
  expect(await client.refresh(tokens)).toMatchObject({ error: "invalid_grant" });
});
