// What needs the clock moved, or KV watched and held back. The rest is in test/e2e.
import { runInDurableObject } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { expect, test } from "vitest";
// Loaded now, so that the first test is not timed while it is compiled.
import "../../src/dashboard/dashboard.ts";
import { api, intercept, skipAhead } from "../support/in-workerd.ts";
import { oauthClient, register, statusWith } from "../support/oauth.ts";

const ORIGIN = "https://gateway.example";
const [MINUTE, DAY] = [60_000, 86_400_000];

/** Nothing leaves the test: every fetch goes to the Worker. */
const routeToWorker = () => intercept(globalThis, "fetch", (_, url, init) => exports.default.fetch(String(url), init));

async function connected(memberBody) {
  routeToWorker();
  const name = `test-${crypto.randomUUID().slice(0, 8)}`;
  const inside = (method, path, body) => api(method, `/workspaces/${name}${path}`, body);
  await api("POST", "/workspaces", { id: name });
  await inside("PUT", "/policy", { default: "allow" });
  const space = { url: `${ORIGIN}/mcp/${name}`, api: inside };
  const member = await inside("POST", "/members", { name: "Ada", role: "viewer", ...memberBody });
  const client = await oauthClient(space);
  return { space, member, client, tokens: await client.connect(member.token) };
}

test("calls read KV once for a token, which still ends on time", async () => {
  const { space, client, tokens } = await connected();
  skipAhead(58 * MINUTE);
  const reads = intercept(env.OAUTH_KV, "get", (get, ...args) => get(...args));
  for (let call = 0; call < 5; call++) expect(await statusWith(space, tokens)).toBe(200);
  expect(reads).toHaveBeenCalledTimes(1);

  skipAhead(3 * MINUTE);
  expect(await statusWith(space, tokens)).toBe(401);
  expect(await statusWith(space, await client.refresh(tokens))).toBe(200);
});

test("a refresh token that comes back after the grace window ends the connection", async () => {
  const { space, client, tokens } = await connected();
  const next = await client.refresh(tokens);
  skipAhead(MINUTE + 1000);
  expect(await client.refresh(tokens)).toMatchObject({ error: "invalid_grant" });
  expect(await statusWith(space, next)).toBe(401);
  expect(JSON.stringify(await space.api("GET", "/audit"))).toContain('"cause":"replayed"');
});

test("a token that KV cannot be asked about opens nothing, and works once it can", async () => {
  const { space, tokens } = await connected();
  intercept(console, "error", () => undefined);
  const reads = intercept(env.OAUTH_KV, "get", () => Promise.reject(new Error("KV is down.")));
  expect(await statusWith(space, tokens)).toBe(503);
  reads.mockRestore();
  expect(await statusWith(space, tokens)).toBe(200);
});

test("a refresh that KV fails to store can be tried again, however much later", async () => {
  const { space, client, tokens } = await connected();
  intercept(console, "error", () => undefined);
  const writes = intercept(env.OAUTH_KV, "put", () => Promise.reject(new Error("KV is down.")));
  expect(await client.refresh(tokens)).toMatchObject({ status: 503, error: "temporarily_unavailable" });
  writes.mockRestore();
  skipAhead(10 * MINUTE);
  expect(await statusWith(space, await client.refresh(tokens))).toBe(200);
});

test("revocation holds while KV still has the grant", async () => {
  const { space, client, tokens } = await connected();
  intercept(env.OAUTH_KV, "delete", async () => undefined);
  await client.post({ token: tokens.refresh_token });
  expect((await env.OAUTH_KV.list({ prefix: `grant:${tokens.access_token.split(":")[0]}` })).keys).toHaveLength(1);
  expect(await statusWith(space, tokens)).toBe(401);
  expect(await client.refresh(tokens)).toMatchObject({ error: "invalid_grant" });
});

test("a refresh token that KV does not show yet can be revoked", async () => {
  const { space, client, tokens } = await connected();
  intercept(env.OAUTH_KV, "put", async (put, key, ...rest) => key.startsWith("grant:") || put(key, ...rest));
  const next = await client.refresh(tokens);
  expect(await statusWith(space, next)).toBe(200);
  await client.post({ token: next.refresh_token });
  expect(await statusWith(space, next)).toBe(401);
});

test("a member's clients end when the member expires", async () => {
  const { space, client, tokens } = await connected({ expires_at: Date.now() + 30 * MINUTE });
  skipAhead(29 * MINUTE);
  expect(await statusWith(space, tokens)).toBe(200);
  skipAhead(2 * MINUTE);
  expect(await statusWith(space, tokens)).toBe(401);
  expect(await client.refresh(tokens)).toMatchObject({ error: "invalid_grant" });
});

test("a code lasts ten minutes, and a connection 30 days however much it is used", async () => {
  const { member, client, tokens } = await connected();
  const code = await client.code(member.token);
  skipAhead(11 * MINUTE);
  expect(await client.redeem(code)).toMatchObject({ error: "invalid_grant" });
  skipAhead(29 * DAY);
  const late = await client.refresh(tokens);
  expect(late.status).toBe(200);
  skipAhead(DAY);
  expect(await client.refresh(late)).toMatchObject({ error: "invalid_grant" });
});

test("a member has at most 20 connections, and deleting the workspace removes them from KV", async () => {
  const { space, member, client, tokens } = await connected();
  for (let more = 0; more < 20; more++) await client.connect(member.token);
  expect((await space.api("GET", "/agents")).agents[0].clients).toHaveLength(20);
  expect(await statusWith(space, tokens)).toBe(401);

  const workspace = tokens.access_token.slice(0, "wko1_".length + 24);
  const stored = async () => (await env.OAUTH_KV.list()).keys.filter(({ name }) => name.includes(workspace)).length;
  await expect.poll(stored).toBe(40);
  await space.api("DELETE", "");
  expect(await stored()).toBe(0);
});

test("one network registers 500 clients a day, and all together 2,000", async () => {
  routeToWorker();
  skipAhead(100 * DAY - (Date.now() % DAY));
  const from = async (address) => (await register(ORIGIN, {}, { "cf-connecting-ip": address })).status;
  const fill = (count) =>
    runInDurableObject(env.REGISTRY.getByName("registry"), (_, { storage }) => {
      storage.sql.exec("UPDATE registrations SET count = ?", count);
    });

  await from("2001:db8::1");
  await fill(499);
  expect([await from("2001:db8::2"), await from("2001:db8::3"), await from("192.0.2.1")]).toEqual([201, 429, 201]);
  await fill(1000);
  expect(await from("192.0.2.2")).toBe(429);
  skipAhead(DAY);
  expect(await from("2001:db8::1")).toBe(201);
});

test("OAuth is refused over plain HTTP to anything but loopback", async () => {
  routeToWorker();
  expect(await register("http://gateway.example")).toMatchObject({
    status: 400,
    error_description: expect.stringContaining("HTTPS"),
  });
});
