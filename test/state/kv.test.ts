import { runDurableObjectAlarm } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test } from "vitest";
import { api as gatewayApi, intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

const only = (tool) => ({ default: "deny", tools: { [tool]: {} } });
const DENIED = "(default deny)";
const kv = Object.getPrototypeOf(env.POLICIES);

/** From now on each key reads as it did the first time, as it may for a minute in production. */
function lagKv() {
  const firstReadings = new Map();
  return intercept(kv, "getWithMetadata", async (read, key, options) => {
    if (!firstReadings.has(key)) firstReadings.set(key, await read(key, options));
    return firstReadings.get(key);
  });
}

test("while KV lags, a save through the API binds the next call, over an older text or a cached miss", async () => {
  const lag = lagKv();
  const fresh = await workspaceInside(["a", "b"]);
  expect(await fresh.call("a")).toBe("(no policy)");
  await fresh.api("PUT", "/policy", only("a"));
  expect(await fresh.call("a")).toBe("allowed");
  lag.mockRestore();

  lagKv();
  for (const [allowed, denied] of ["ba", "ab", "ba"]) {
    await fresh.api("PUT", "/policy", only(allowed));
    expect([await fresh.call(allowed), await fresh.call(denied)]).toEqual(["allowed", DENIED]);
  }
  skipAhead(60_000);
  expect(await fresh.call("a")).toBe(DENIED);
  expect(
    JSON.parse(new TextDecoder().decode((await env.POLICIES.getWithMetadata(`policy:${fresh.name}`)).value)),
  ).toEqual(only("a"));
  expect((await fresh.api("GET", "/policy/history")).revisions.map(({ source }) => source)).toEqual([
    "api",
    "api",
    "api",
    "api",
  ]);
});

test("a stored policy that is larger than a save accepts stays in force, until a smaller one replaces it", async () => {
  const { name, api, call } = await workspaceInside(["a", "b"], only("b"));
  const entry = { deny_if: [{ conditions: [{ path: `args${".x".repeat(100)}`, op: "exists", value: true }] }] };
  const names = ["a", ...Array.from({ length: 800 }, (_, index) => `tool_${index}`)];
  const large = { default: "deny", tools: Object.fromEntries(names.map((tool) => [tool, entry])) };
  await expect(api("PUT", "/policy", large)).rejects.toThrow(/limit of 75,000/);

  await env.POLICIES.put(`policy:${name}`, JSON.stringify(large));
  skipAhead(5000);
  expect([await call("a"), await call("b")]).toEqual(["allowed", DENIED]);
  expect(await api("GET", "/policy")).toMatchObject({ valid: true });

  const { effect } = await api("PUT", "/policy", { default: "deny" });
  expect(effect.agents[0].changes).toMatchObject([{ to: "no_rule", count: 1 }]);
}, 60_000);

test("a text written straight to KV binds within 5 s, enters the history, and fails closed if it is broken or gone", async () => {
  const { name, api, call } = await workspaceInside(["a", "b"], only("a"));
  const afterWriting = async (write) => {
    await write;
    skipAhead(5000);
    return [await call("a"), await call("b")];
  };
  expect(await call("a")).toBe("allowed");
  expect(await afterWriting(env.POLICIES.put(`policy:${name}`, "default: deny\ntools: {b: {}}"))).toEqual([
    DENIED,
    "allowed",
  ]);
  expect(await afterWriting(env.POLICIES.put(`policy:${name}`, "default: alow"))).toEqual([
    "(invalid policy)",
    "(invalid policy)",
  ]);
  expect((await api("GET", "/policy/history")).revisions.map(({ source }) => source)).toEqual(["kv", "kv", "api"]);

  skipAhead(120_000);
  expect(await afterWriting(env.POLICIES.delete(`policy:${name}`))).toEqual(["(no policy)", "(no policy)"]);
});

test("saves in quick succession all succeed though KV refuses them, and KV gets the last", async () => {
  const { name, api, call, objects } = await workspaceInside(["a", "b"], only("a"));
  const refusal = intercept(kv, "put", () => Promise.reject(new Error("KV PUT failed: 429 Too Many Requests")));
  for (const tool of "bab") {
    await api("PUT", "/policy", only(tool));
    expect(await call(tool)).toBe("allowed");
  }
  skipAhead(600_000);
  expect(await call("a")).toBe(DENIED);
  refusal.mockRestore();
  await runDurableObjectAlarm(objects.workspace());
  expect(await env.POLICIES.get(`policy:${name}`, "json")).toEqual(only("b"));
});

test("when KV cannot be read, calls are refused once the last reading is too old", async () => {
  const { server, call } = await workspaceInside(["a"], only("a"));
  await call("a");
  intercept(console, "error", () => {});
  intercept(kv, "getWithMetadata", () => Promise.reject(new Error("KV GET failed: 500")));
  skipAhead(5000);
  expect([await call("a"), server.calls.length]).toEqual(["(gateway failed)", 1]);
});

test("bytes in KV that are not text are never saved with U+FFFD in their place", async () => {
  const { name, api } = await workspaceInside(["a", "b"], only("a"));
  const latin1 = Uint8Array.from("default: deny\nhide: [café]", (letter) => letter.charCodeAt(0));
  await env.POLICIES.put(`policy:${name}`, latin1);
  skipAhead(5000);
  expect(await api("GET", "/policy")).toMatchObject({ revision: 2, valid: false });

  const refusal = /answered 422: .*"invalid_policy".*not valid UTF-8/;
  await expect(api("GET", "/policy/recommend")).rejects.toThrow(refusal);
  await expect(api("POST", "/policy/recommend", {})).rejects.toThrow(refusal);
  await expect(api("POST", "/policy/rollback", { revision: 2 })).rejects.toThrow(refusal);
  expect(await api("POST", "/policy/rollback", { revision: 1 })).toMatchObject({ revision: 3 });
});

test("the name of a workspace whose policy was written straight to KV is held until KV has caught up", async () => {
  const { name, api } = await workspaceInside(["a"]);
  await env.POLICIES.put(`policy:${name}:unseen`, "default: allow");
  await api("DELETE", "");
  const create = () => gatewayApi("POST", "/workspaces", { id: name });
  await expect(create()).rejects.toThrow(/answered 409.*just deleted.*try again in 1\d\d s/);
  skipAhead(120_000);
  expect(await create()).toMatchObject({ id: name });
});
