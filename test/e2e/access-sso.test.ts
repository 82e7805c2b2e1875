import { randomUUID } from "node:crypto";
import { exportJWK, generateKeyPair, SignJWT, UnsecuredJWT } from "jose";
import { afterAll, beforeAll, expect, inject, onTestFinished, test } from "vitest";
import { listenOnLoopback } from "../support/loopback.ts";
import { addMember, agentOf, oauthClient, statusWith, visitor } from "../support/oauth.ts";
import { startForTest } from "../support/strict-gateway.ts";
import { newWorkspace, OPEN } from "../support/workspace.ts";

const AUDIENCE = "audience-tag";
const [keys, otherKeys, ellipticKeys] = await Promise.all(
  ["RS256", "RS256", "ES256"].map((alg) => generateKeyPair(alg)),
);
const published = [
  { ...(await exportJWK(keys.publicKey)), kid: "rsa" },
  { ...(await exportJWK(ellipticKeys.publicKey)), kid: "elliptic" },
];
let team;
let gateway;
let keyFetches = 0;

const startBehindAccess = (env) =>
  startForTest({ env: { ACCESS_TEAM_DOMAIN: team.origin, ACCESS_AUD: AUDIENCE, ...env } });

beforeAll(async () => {
  team = await listenOnLoopback(({ url }, response) => {
    keyFetches++;
    response.writeHead(url === "/cdn-cgi/access/certs" ? 200 : 404).end(JSON.stringify({ keys: published }));
  });
  gateway = await startBehindAccess();
});
afterAll(() => Promise.all([gateway?.stop(), team.close()]));

const claimsOf = (email, changes) => ({
  email,
  iss: team.origin,
  aud: [AUDIENCE],
  exp: Date.now() / 1000 + 600,
  ...changes,
});
const sign = (claims, key = keys.privateKey, header = { alg: "RS256", kid: "rsa" }) =>
  new SignJWT(claims).setProtectedHeader(header).sign(key);
const through = (assertion) => visitor({ "cf-access-jwt-assertion": assertion });

async function enrolled(on = gateway, email = `kim-${randomUUID()}@example.com`, role = "viewer") {
  const space = await newWorkspace({ policy: OPEN, gateway: on });
  const member = await addMember(space, { email, role });
  const isSignedIn = async (browser) => (await browser.open(`${on.url}/workspaces`)).url.pathname !== "/sign-in";
  return { space, member, email, isSignedIn };
}

test("a member is signed in by the address that Access vouches for, until an admin takes it away", async () => {
  const { space, member, email, isSignedIn } = await enrolled();
  const assertion = await sign(claimsOf(email.toUpperCase()));
  const browser = through(assertion);
  const page = await browser.open(`${gateway.url}/workspaces`);
  expect(page.text).toMatch(new RegExp(`Ada Role: viewer.*${space.id}`));
  expect(page.html).toContain('href="/cdn-cgi/access/logout"');
  expect((await fetch(`${gateway.url}/api/me`, { headers: { "cf-access-jwt-assertion": assertion } })).status).toBe(
    401,
  );

  const fetched = keyFetches;
  await space.must("PATCH", `/members/${member.id}`, { email: null });
  expect([await isSignedIn(browser), keyFetches]).toEqual([false, fetched]);
});

test("nothing else signs anyone in", async () => {
  const { email, isSignedIn } = await enrolled();
  const forged = {
    "another key": sign(claimsOf(email), otherKeys.privateKey),
    "another algorithm": sign(claimsOf(email), ellipticKeys.privateKey, { alg: "ES256", kid: "elliptic" }),
    "the public key as a secret": sign(claimsOf(email), Buffer.from(published[0].n), { alg: "HS256", kid: "rsa" }),
    "no signature": new UnsecuredJWT(claimsOf(email)).encode(),
    "another issuer": sign(claimsOf(email, { iss: "https://other.example" })),
    "another application": sign(claimsOf(email, { aud: ["other"] })),
    expired: sign(claimsOf(email, { exp: Date.now() / 1000 - 60 })),
    "no expiry": sign(claimsOf(email, { exp: undefined })),
    "not yet valid": sign(claimsOf(email, { nbf: Date.now() / 1000 + 300 })),
    "a service token": sign(claimsOf(undefined, { common_name: email })),
    "no member's address": sign(claimsOf("stranger@example.com")),
    "a look-alike address": sign(claimsOf(email.replace("k", "\u212a"))),
    "not a JWT": "text",
  };
  for (const [fault, assertion] of Object.entries(forged))
    expect(await isSignedIn(through(await assertion)), fault).toBe(false);
  expect(await isSignedIn(visitor({ "cf-access-authenticated-user-email": email }))).toBe(false);
  expect(await isSignedIn(through(await sign(claimsOf(email))))).toBe(true);
});

test("an address that is a member of two workspaces is the right member in each", async () => {
  const first = await enrolled();
  const second = await enrolled(gateway, first.email, "admin");
  const outside = await enrolled();
  const browser = through(await sign(claimsOf(first.email)));
  const listed = (await browser.open(`${gateway.url}/workspaces`)).text;
  expect([first, second, outside].map(({ space }) => listed.includes(space.id))).toEqual([true, true, false]);

  for (const { space, member } of [first, second]) {
    expect((await browser.open(`${gateway.url}/w/${space.id}/members`)).text).toContain(`Role: ${member.role}`);
    const client = await oauthClient(space);
    const page = await browser.open(client.authorizeUrl());
    expect((await page.press("allow", { csrf: "guess" })).status).toBe(403);
    const tokens = await client.redeem((await page.press("allow")).leftFor.searchParams.get("code"));
    expect(await statusWith(space, tokens)).toBe(200);
    expect((await agentOf(space, member)).clients).toHaveLength(1);
  }
  const refused = await browser.open(`${gateway.url}/w/${outside.space.id}/members`);
  expect([refused.status, refused.text]).toEqual([403, expect.stringContaining("You are not a member")]);
});

test("an address is one member's in a workspace, and must be an address", async () => {
  const { space, email } = await enrolled();
  const add = async (given) =>
    (await space.api("POST", "/members", { name: "B", role: "viewer", email: given })).status;
  expect([await add(email.toUpperCase()), await add("nobody")]).toEqual([409, 422]);
  expect((await space.must("GET", "/members")).members).toMatchObject([{ email }]);
});

test("it is off without its variables, and its keys are fetched only through the guard", async () => {
  const deployed = await startBehindAccess({ ALLOW_PRIVATE_URLS: "none" });
  onTestFinished(deployed.stop);
  const fetched = keyFetches;
  for (const each of [inject("gateway"), deployed]) {
    const { email, isSignedIn } = await enrolled(each);
    expect(await isSignedIn(through(await sign(claimsOf(email))))).toBe(false);
  }
  expect(keyFetches).toBe(fetched);
  await expect.poll(() => deployed.output).toContain("is not a public address");
});
