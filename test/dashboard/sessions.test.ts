import { expect, inject, test } from "vitest";
import { api, newWorkspace, times } from "../support/workspace.ts";
import { newMember, signedIn, visitor } from "./visitor.ts";

const isSignedIn = async (user) => (await user.get("/workspaces")).status === 200;

test("a token is exchanged for a cookie that scripts cannot read and the API does not accept", async () => {
  const { adminToken } = inject("gateway");
  const user = visitor();
  const cookie = (await user.post("/sign-in", "sign-in", { token: ` ${adminToken}\n` })).headers.get("set-cookie");
  expect(cookie).toMatch(/; Max-Age=43\d{3}; Path=\/; HttpOnly; SameSite=Lax$/);
  expect(cookie).not.toContain(adminToken);
  expect(await isSignedIn(user)).toBe(true);

  const [value] = user.cookies.values();
  expect((await user.get("/api/me")).status).toBe(401);
  expect((await api("GET", "/me", undefined, { token: value })).status).toBe(401);
  expect((await visitor().get(`/sign-in/link?code=${value}`)).headers.get("set-cookie")).toBeNull();
});

test("an agent's key or a wrong token does not sign in, and is not sent back", async () => {
  const { agent } = await newWorkspace();
  for (const token of [agent.key, "not-the-token"]) {
    const { status, html, headers } = await visitor().post("/sign-in", "sign-in", { token, form: "sign-in" });
    expect([status, html.includes(token), headers.get("set-cookie")]).toEqual([401, false, null]);
  }
});

test("signing out ends a copy of the cookie too, and no other session", async () => {
  const [user, other, thief] = [await signedIn(), await signedIn(), visitor()];
  for (const [name, value] of user.cookies) thief.cookies.set(name, value);
  await user.get("/sign-out");
  expect(await isSignedIn(thief)).toBe(true);
  await user.post("/sign-out", "sign-out");
  expect(await Promise.all([user, thief, other].map(isSignedIn))).toEqual([false, false, true]);
});

test.each([
  ["removing the member", (space, id) => space.must("DELETE", `/members/${id}`)],
  ["rotating their token", (space, id) => space.must("POST", `/members/${id}/rotate`)],
  ["deleting the workspace", (space) => space.must("DELETE", "")],
])("%s ends a session at once", async (_, end) => {
  const space = await newWorkspace();
  const user = await newMember(space, "admin");
  expect(await isSignedIn(user)).toBe(true);
  await end(space, user.member.id);
  expect(await isSignedIn(user)).toBe(false);
  expect((await user.post(`/w/${space.id}/settings`, "suspend")).status).toBe(401);
});

test("a new role binds the next request", async () => {
  const space = await newWorkspace();
  const user = await newMember(space, "admin");
  await space.must("PATCH", `/members/${user.member.id}`, { role: "viewer" });
  expect((await user.post(`/w/${space.id}/settings`, "suspend")).status).toBe(403);
});

test("a one-time link signs in exactly one of those who open it together, and a HEAD does not spend it", async () => {
  const { url } = (await api("POST", "/sign-in-links")).json;
  await visitor().get(url, { method: "HEAD" });
  const users = await times(5, () => visitor());
  await Promise.all(users.map((user) => user.get(url)));
  expect((await Promise.all(users.map(isSignedIn))).filter(Boolean)).toHaveLength(1);
  const late = visitor();
  expect((await late.get((await late.get(url)).location)).text).toContain("already used");
});

test("signing in leads back to the page that was asked for, and never to another site", async () => {
  const token = inject("gateway").adminToken;
  const after = async (path) => (await visitor().post(path, "sign-in", { token })).location;
  const wanted = "/w/any/approvals/1?x=a%26b";
  expect(await after((await visitor().get(wanted)).location)).toBe(wanted);
  for (const next of [
    "//other.invalid",
    "/\\other.invalid",
    "https://other.invalid/",
    "/.//other.invalid",
    "/\t/other.invalid",
    "javascript:1",
  ])
    expect(await after(`/sign-in?${new URLSearchParams({ next })}`), next).toBe("/");
});

test("a change needs this session's token, and must come from this origin", async () => {
  const space = await newWorkspace();
  const [user, other] = [await signedIn(), await signedIn()];
  const suspend = async (...rest) => (await user.post(`/w/${space.id}/settings`, "suspend", ...rest)).status;

  for (const csrf of [undefined, "", other.csrf]) expect(await suspend({ csrf })).toBe(403);
  for (const headers of [{ origin: "http://127.0.0.1:1" }, { origin: "null" }, { "sec-fetch-site": "same-site" }]) {
    expect(await suspend({}, headers)).toBe(403);
    expect((await visitor().post("/sign-in", "sign-in", { token: inject("gateway").adminToken }, headers)).status).toBe(
      403,
    );
  }
  await user.get(`/w/${space.id}/settings?do=suspend&csrf=${user.csrf}`);
  expect((await user.post("/sign-out", "sign-out", { csrf: "" })).status).toBe(403);
  expect((await space.must("GET", "")).suspended).toBe(false);

  expect(await suspend()).toBe(303);
  expect((await space.must("GET", "")).suspended).toBe(true);
});

test("no answer can be framed, stored, or load anything from elsewhere", async () => {
  for (const path of ["/sign-in", "/", "/no-such-page"]) {
    const { headers } = await visitor().get(path);
    expect(headers.get("content-security-policy")).toMatch(
      /^default-src 'none'; script-src 'self'; style-src 'self';.* frame-ancestors 'none'$/,
    );
    expect([headers.get("x-frame-options"), headers.get("cache-control")]).toEqual(["DENY", "no-store"]);
  }
});

test("someone who is signed out can send only a small form, and nobody one of endless fields", async () => {
  const refusal = async (user, path, values) => {
    const { status, text } = await user.post(path, "sign-in", values);
    return [status, /limit of [^.]+/.exec(text)?.[0]];
  };
  expect(await refusal(visitor(), "/sign-in", { token: "a".repeat(70_000) })).toEqual([413, "limit of 64 KiB"]);
  const editor = `/w/${(await newWorkspace()).id}/policy`;
  expect((await refusal(visitor(), editor, { text: "a".repeat(1_000_000) }))[0]).toBe(401);
  const owner = await signedIn(inject("gateway").adminToken);
  expect(await refusal(owner, editor, { a: Array(50_001).fill("") })).toEqual([413, "limit of 50,000"]);
});
