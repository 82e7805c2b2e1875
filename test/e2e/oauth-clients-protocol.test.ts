import { describe, expect, inject, onTestFinished, test } from "vitest";
import { listenOnLoopback } from "../support/loopback.ts";
import { addMember, agentOf, CALLBACK, oauthClient, register, statusWith, visitor } from "../support/oauth.ts";
import { startForTest } from "../support/strict-gateway.ts";
import { newWorkspace, OPEN, times } from "../support/workspace.ts";

const origin = inject("gateway").url;
const CURSOR = "cursor://anysphere.cursor-mcp/oauth/callback";

async function ready(metadata, gateway) {
  const space = await newWorkspace({ policy: OPEN, gateway });
  const member = await addMember(space);
  return { space, member, token: member.token, client: await oauthClient(space, metadata) };
}

const answerOf = ({ leftFor }) => Object.fromEntries(leftFor.searchParams);

describe("discovery", () => {
  test("leads from a 401 to the authorization server, the same whether or not the workspace exists", async () => {
    for (const url of [(await newWorkspace()).url, `${origin}/mcp/absent`, `${origin}/mcp/absent/`]) {
      const refusal = await fetch(url, { method: "POST" });
      const where = `${origin}/.well-known/oauth-protected-resource${new URL(url).pathname}`;
      expect(refusal.headers.get("www-authenticate")).toBe(
        `Bearer realm="wicket", resource_metadata="${where}", scope="mcp"`,
      );
      expect(await (await fetch(where)).json()).toEqual({
        resource: url,
        authorization_servers: [origin],
        scopes_supported: ["mcp"],
        bearer_methods_supported: ["header"],
      });
    }
    expect((await fetch(`${origin}/.well-known/oauth-protected-resource`)).status).toBe(404);
  });

  test("describes endpoints at the root, for pages of any origin", async () => {
    const headers = { origin: "https://app.example" };
    const response = await fetch(`${origin}/.well-known/oauth-authorization-server`, { headers });
    expect(response.headers.get("access-control-allow-origin")).toBe("*");
    expect(await response.json()).toMatchObject({
      issuer: origin,
      authorization_endpoint: `${origin}/authorize`,
      token_endpoint: `${origin}/token`,
      registration_endpoint: `${origin}/register`,
      code_challenge_methods_supported: ["S256"],
      authorization_response_iss_parameter_supported: true,
      client_id_metadata_document_supported: true,
    });
    for (const path of ["/token", "/register", "/.well-known/oauth-protected-resource/mcp/any"]) {
      const asked = { ...headers, "access-control-request-headers": "mcp-protocol-version" };
      const preflight = await fetch(origin + path, { method: "OPTIONS", headers: asked });
      expect(preflight.headers.get("access-control-allow-headers")).toBe("mcp-protocol-version");
      const answer = await fetch(origin + path, { method: "POST", headers });
      expect(answer.headers.get("access-control-allow-origin")).toMatch(/^(\*|https:\/\/app.example)$/);
    }
  });

  test("a token is good only at the origin that issued it", async () => {
    const { space, token, client } = await ready();
    const tokens = await client.connect(token);
    const elsewhere = { url: space.url.replace("127.0.0.1", "localhost") };
    const statuses = [];
    for (const each of [elsewhere, space, elsewhere]) statuses.push(await statusWith(each, tokens));
    expect(statuses).toEqual([401, 200, 401]);
  });
});

describe("the consent page", () => {
  test("shows a client's name as text, where access goes, and cannot be framed", async () => {
    const redirect_uri = "https://аpp.example/back";
    const { space, token, client } = await ready({ client_name: "<b>Notes</b>\u202e", redirect_uris: [redirect_uri] });
    const page = await client.consentPage(token, { redirect_uri });
    expect(page.html).toContain("&lt;b&gt;Notes&lt;/b&gt;\\u202e");
    expect(page.text).toContain(`Access goes to xn--pp-6kc.example Workspace ${space.id} Member Ada Policy`);
    expect(page.headers.get("x-frame-options")).toBe("DENY");
    expect(page.headers.get("content-security-policy")).toMatch(/form-action 'self' https:.*frame-ancestors 'none'/);
  });

  test("grants nothing to a forged form, and tells the client of a denial", async () => {
    const { space, member, token, client } = await ready();
    const page = await client.consentPage(token);
    expect((await page.press("allow", { csrf: "guess" })).status).toBe(403);
    expect((await page.press("allow", {}, { "sec-fetch-site": "same-site" })).status).toBe(403);
    expect(answerOf(await page.press("deny"))).toMatchObject({
      error: "access_denied",
      state: "some state",
      iss: origin,
    });
    expect(await agentOf(space, member)).toBeUndefined();
    expect(answerOf(await page.press("allow"))).toEqual({ code: expect.any(String), state: "some state", iss: origin });
  });

  test("says the same to a member of another workspace whether or not this one exists", async () => {
    const [{ token, client }, stranger] = await Promise.all([ready(), ready()]);
    const page = await client.consentPage(stranger.token);
    const absent = await client.consentPage(stranger.token, { resource: `${origin}/mcp/absent` });
    expect([page.status, page.text]).toEqual([403, absent.text]);
    expect(page.html).not.toContain('value="allow"');
    expect(await page.press("deny", { do: "allow" })).toMatchObject({ status: 403, leftFor: undefined });
    expect((await (await page.press("switch")).press("sign-in", { token })).text).toContain("Connect this client?");
  });

  test("binds a client that names no resource to the member's workspace, and lets the owner choose", async () => {
    const [{ space, token, client }] = await Promise.all([ready(), newWorkspace()]);
    expect(await client.connect(token, { resource: undefined })).toMatchObject({ resource: space.url });

    const owner = visitor();
    const choice = await owner.openAs(inject("gateway").adminToken, client.authorizeUrl({ resource: undefined }));
    const link = new RegExp(`href="(/authorize[^"]*)">${space.id}<`).exec(choice.html)[1].replaceAll("&amp;", "&");
    const { code } = answerOf(await (await owner.open(origin + link)).press("allow"));
    expect(await statusWith(space, await client.redeem(code))).toBe(200);
  });
});

describe("an authorization request", () => {
  test.each([
    ["no PKCE", { code_challenge: undefined, code_challenge_method: undefined }, "invalid_request"],
    ["plain PKCE", { code_challenge_method: "plain" }, "invalid_request"],
    ["a challenge that is no digest", { code_challenge: "short" }, "invalid_request"],
    ["the implicit flow", { response_type: "token" }, "unsupported_response_type"],
    ["another site's resource", { resource: "https://other.example/mcp/main" }, "invalid_target"],
    ["the whole gateway as its resource", { resource: origin }, "invalid_target"],
  ])("with %s is refused, even from a client with a secret", async (_, changes, error) => {
    const { token, client } = await ready({ token_endpoint_auth_method: "client_secret_post" });
    expect(answerOf(await client.consentPage(token, changes))).toMatchObject({
      error,
      iss: origin,
      state: "some state",
    });
  });

  test("that is in doubt sends the browser nowhere", async () => {
    const listed = ["https://app.example/back", "http://app.example/back", "other-app://back"];
    const { token, client } = await ready({ redirect_uris: [CALLBACK, ...listed] });
    const unlisted = ["https://app.example/back/", "https://app.example/back?x", "https://app.example:444/back", ""];
    const urls = [
      ...[...unlisted, ...listed.slice(1), `${CALLBACK}/more`].map((uri) => client.authorizeUrl({ redirect_uri: uri })),
      client.authorizeUrl({ client_id: "unknown" }),
      client.authorizeUrl({ client_id: "x".repeat(2000) }),
      client.authorizeUrl({ redirect_uri: listed[0], response_type: "token" }),
      `${client.authorizeUrl()}&client_id=second`,
    ];
    const member = visitor();
    await member.openAs(token, client.authorizeUrl());
    for (const url of urls) expect(await member.open(url), url).toMatchObject({ status: 400, leftFor: undefined });
  });

  test.each([
    ["another loopback port", CALLBACK, "http://127.0.0.1:2/callback"],
    ["Cursor's own scheme", CURSOR, CURSOR],
  ])("may return to %s", async (_, registered, redirect_uri) => {
    const { space, token, client } = await ready({ redirect_uris: [registered] });
    const code = await client.code(token, { redirect_uri, resource: `${space.url}/` });
    expect(await statusWith(space, await client.redeem(code, { redirect_uri, resource: space.url }))).toBe(200);
  });
});

describe("the token endpoint", () => {
  test("redeems a code only for its own client, verifier, redirect URI and resource", async () => {
    const { space, token, client } = await ready({ token_endpoint_auth_method: "client_secret_post" });
    const code = await client.code(token);
    for (const [changes, error] of [
      [{ code_verifier: "v".repeat(43) }, "invalid_grant"],
      [{ code_verifier: undefined }, "invalid_request"],
      [{ redirect_uri: "http://127.0.0.1:2/callback" }, "invalid_grant"],
      [{ resource: `${origin}/mcp/other` }, "invalid_target"],
      [{ client_secret: "guess" }, "invalid_client"],
      [{ client_id: "https://app.example/client.json", client_secret: undefined }, "invalid_grant"],
      [{ code: "made-up", resource: space.url }, "invalid_grant"],
      [{ code: code.replace(":", `:${"x".repeat(1000)}`) }, "invalid_grant"],
      [{ grant_type: "client_credentials" }, "unsupported_grant_type"],
    ])
      expect(await client.redeem(code, changes), JSON.stringify(changes)).toMatchObject({ error });

    const tokens = await client.redeem(code, { resource: `${space.url}/` });
    expect(tokens).toMatchObject({ token_type: "bearer", expires_in: 3600, scope: "mcp", resource: space.url });
    expect(tokens.headers.get("cache-control")).toBe("no-store");
    expect(await client.refresh(tokens, { resource: `${origin}/mcp/other` })).toMatchObject({
      error: "invalid_target",
    });
  });

  test("takes a secret by HTTP Basic, even if the client repeats its id in the form", async () => {
    const { client_id, client_secret } = await register(origin, { token_endpoint_auth_method: "client_secret_basic" });
    const { space, token, client } = await ready({
      client_id,
      authorization: `Basic ${btoa(`${client_id}:${client_secret}`)}`,
    });
    const tokens = await client.connect(token);
    expect(await statusWith(space, tokens)).toBe(200);
    await client.post({ token: tokens.refresh_token });
    expect(await statusWith(space, tokens)).toBe(401);
  });

  test("ends what a code bought when it is used again, or by several at once", async () => {
    const { space, token, client } = await ready();
    const code = await client.code(token);
    const tokens = await client.redeem(code);
    expect(await statusWith(space, tokens)).toBe(200);
    expect(await client.redeem(code)).toMatchObject({ error: "invalid_grant" });
    expect(await statusWith(space, tokens)).toBe(401);

    const raced = await client.code(token);
    const replies = await times(5, () => client.redeem(raced));
    expect(replies.filter(({ status }) => status === 200)).toHaveLength(1);
  });

  test("gives refreshes that race one and the same answer, and then moves on", async () => {
    const { space, token, client } = await ready();
    const first = await client.connect(token);
    const raced = [...(await times(8, () => client.refresh(first))), await client.refresh(first)];
    expect(new Set(raced.map(({ status, refresh_token }) => `${status} ${refresh_token}`)).size).toBe(1);

    const third = await client.refresh(raced[0]);
    expect(new Set([first, raced[0], third].map(({ refresh_token }) => refresh_token)).size).toBe(3);
    expect(await client.refresh(first)).toMatchObject({ error: "invalid_grant" });
    expect(await statusWith(space, third)).toBe(200);
  });
});

test.each([
  [{ redirect_uris: ["http://app.example/back"] }, 400],
  [{ redirect_uris: ["other-app://back"] }, 400],
  [{ redirect_uris: [CALLBACK, "javascript:void(0)"] }, 400],
  [{ redirect_uris: "none" }, 400],
  [{ client_name: "n".repeat(6000) }, 413],
])("registration refuses what it cannot use (%#)", async (metadata, status) => {
  expect(await register(origin, metadata)).toMatchObject({ status, error_description: expect.any(String) });
});

describe("a client ID metadata document", () => {
  /** `reply` may change the document, or how it is served. */
  async function published(reply = () => ({})) {
    const site = { fetches: 0 };
    const server = await listenOnLoopback((_, response) => {
      site.fetches++;
      const { status = 200, headers, ...changes } = reply();
      const document = { client_id: site.client_id, client_name: "Hosted", redirect_uris: [CALLBACK], ...changes };
      response.writeHead(status, headers).end(JSON.stringify(document));
    });
    onTestFinished(server.close);
    return Object.assign(site, { client_id: `${server.origin}/client.json` });
  }

  test("stands in for registration, is cached as it asks, and is fetched only for a member", async () => {
    const site = await published(() => ({ headers: { "cache-control": "max-age=300" } }));
    const { space, token, client } = await ready(site);
    await visitor().open(client.authorizeUrl());
    await client.redeem("made-up");
    expect(site.fetches).toBe(0);

    expect((await client.consentPage(token)).text).toContain(`Hosted Published by ${new URL(site.client_id).host}`);
    const tokens = await client.refresh(await client.connect(token));
    expect([await statusWith(space, tokens), site.fetches]).toEqual([200, 1]);
    await client.post({ token: tokens.access_token });
    expect(await statusWith(space, tokens)).toBe(401);
  });

  test.each([
    [{ client_id: "https://app.example/client.json" }, "is not its URL"],
    [{ client_name: " " }, "client_name"],
    [{ client_secret: "secret" }, "client_secret"],
    [{ redirect_uris: ["https://app.example/back"] }, "Invalid redirect URI"],
    [{ token_endpoint_auth_method: "private_key_jwt" }, "authentication method"],
    [{ padding: "p".repeat(6000) }, "larger than 5 KiB"],
    [{ status: 404 }, "HTTP 404"],
  ])("is refused with its cause (%#)", async (reply, cause) => {
    const { token, client } = await ready(await published(() => reply));
    expect(await client.consentPage(token)).toMatchObject({ status: 400, text: expect.stringContaining(cause) });
  });

  test("passes the guard: not by a redirect to another origin, and not from loopback once deployed", async () => {
    const target = await published();
    const moved = await ready(await published(() => ({ status: 302, headers: { location: target.client_id } })));
    expect((await moved.client.consentPage(moved.token)).text).toContain("redirects to another origin");
    const itself = { client_id: `${origin}/oauth/client.json` };
    expect((await moved.client.consentPage(moved.token, itself)).text).toContain("gateway itself");

    const gateway = await startForTest({ env: { ALLOW_PRIVATE_URLS: "none" } });
    onTestFinished(gateway.stop);
    const { token, client } = await ready(target, gateway);
    for (const client_id of [target.client_id, target.client_id.replace("http:", "https:")])
      expect((await client.consentPage(token, { client_id })).text).toContain("is not a public address");
    expect(target.fetches).toBe(0);
  });
});
