// Dashboard sessions where the clock and the secrets can change, and KV can be written.
import { env, exports } from "cloudflare:workers";
import { afterEach, expect, test, vi } from "vitest";
import { signedInAs } from "../../src/auth/session.ts";

const ORIGIN = "https://gateway.test";
const get = (path, cookie = "") =>
  exports.default.fetch(new URL(path, ORIGIN), { headers: { cookie }, redirect: "manual" });
const cookieOf = (response) => response.headers.get("set-cookie")?.split(";")[0];

async function post(path, body) {
  const headers = { authorization: `Bearer ${env.ADMIN_TOKEN}` };
  return (
    await exports.default.fetch(`${ORIGIN}/api${path}`, { method: "POST", headers, body: JSON.stringify(body) })
  ).json();
}

const newLink = async () => (await post("/sign-in-links")).url;
const nameFor = async (cookie, settings = env) =>
  (await signedInAs(new Request(ORIGIN, { headers: { cookie } }), settings))?.operator.name;

afterEach(() => vi.useRealTimers());

test("over HTTPS the cookie is secure, and bound to the host", async () => {
  expect((await get(await newLink())).headers.get("set-cookie")).toMatch(
    /^__Host-wicket-session=.*; HttpOnly; Secure; SameSite=Lax$/,
  );
});

test("a link expires after 15 minutes, and a session after 12 hours", async () => {
  const start = Date.now();
  const [early, late] = [await newLink(), await newLink()];
  vi.setSystemTime(start + 14 * 60_000);
  const cookie = cookieOf(await get(early));
  vi.setSystemTime(start + 20 * 60_000);
  expect(cookieOf(await get(late))).toBeUndefined();

  vi.setSystemTime(start + 12 * 3_600_000);
  expect(await nameFor(cookie)).toBe("admin");
  vi.setSystemTime(start + 12.5 * 3_600_000);
  expect(await nameFor(cookie)).toBeUndefined();
});

test("changing ADMIN_TOKEN ends its sessions", async () => {
  const cookie = cookieOf(await get(await newLink()));
  expect([await nameFor(cookie), await nameFor(cookie, { ...env, ADMIN_TOKEN: "another" })]).toEqual([
    "admin",
    undefined,
  ]);
});

test("an invalid policy in KV raises a banner, and opens in the editor to be mended", async () => {
  await post("/workspaces", { id: "broken" });
  await env.POLICIES.put("policy:broken", "default: maybe");
  const cookie = cookieOf(await get(await newLink()));
  const page = async (path) => (await get(`/w/broken${path}`, cookie)).text();
  for (const path of ["", "/tools", "/settings"]) expect(await page(path)).toContain("in KV is not valid");
  expect(await page("/policy")).toMatch(/default: maybe<\/textarea>.*Line 1/s);
});

test("the stylesheet and the script are served as text", async () => {
  expect(await (await get("/assets/style.css")).text()).toContain("color-scheme: light dark");
  expect(await (await get("/assets/script.js")).text()).toContain("wicket-refresh");
});
