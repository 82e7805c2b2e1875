import { expect, test } from "vitest";
import { rawClient } from "../support/clients.ts";
import { api, eventually, guarded, newWorkspace, OPEN } from "../support/workspace.ts";

const soon = () => new Date(Date.now() + 2500).toISOString();

test("a revoked or rotated agent key stops at the very next call, and its session lives on under the new key", async () => {
  const { space, client } = await guarded(["t"], OPEN);
  await client.call("t");
  const { key } = await space.must("POST", `/agents/${space.agent.id}/rotate`);
  const withNewKey = () => client.call("t", {}, { authorization: `Bearer ${key}` });
  expect([(await client.call("t")).status, (await withNewKey()).outcome]).toEqual([401, "allowed"]);
  await space.must("DELETE", `/agents/${space.agent.id}`);
  expect((await withNewKey()).status).toBe(401);
  expect(await space.loggedCalls(2)).toHaveLength(2);
});

test("a key opens its own workspace only, and no other credential opens any", async () => {
  const [{ space }, other] = [await guarded(["t"], OPEN), await newWorkspace()];
  const { token } = await space.must("POST", "/members", { name: "m", role: "admin" });
  const statusAt = async (url, key) => (await (await rawClient({ url, key }, "modern")).call("t")).status;
  expect(await statusAt(`${space.url}/`, space.agent.key)).toBe(200);
  for (const key of [other.agent.key, token, "nonsense"]) expect(await statusAt(space.url, key)).toBe(401);
  expect(await statusAt(`${space.url}-unknown`, space.agent.key)).toBe(401);
});

test("agent keys and member tokens expire", async () => {
  const { space } = await guarded(["t"], OPEN);
  const client = await (await space.addAgent({ expires_at: soon() })).raw("modern");
  const { token } = await space.must("POST", "/members", { name: "m", role: "viewer", expires_at: soon() });
  const statuses = async () => [
    (await client.call("t")).status,
    (await space.api("GET", "", undefined, { token })).status,
  ];
  expect(await statuses()).toEqual([200, 200]);
  await eventually(async () => expect(await statuses()).toEqual([401, 401]));
});

test("a member's new role, new token and removal each bind the next request", async () => {
  const space = await newWorkspace();
  const { id, token } = await space.must("POST", "/members", { name: "m", role: "editor" });
  const save = async (as) => (await space.api("PUT", "/policy", OPEN, { token: as })).status;
  expect(await save(token)).toBe(200);
  await space.must("PATCH", `/members/${id}`, { role: "viewer" });
  expect(await save(token)).toBe(403);
  const rotated = (await space.must("POST", `/members/${id}/rotate`)).token;
  expect([await save(token), await save(rotated)]).toEqual([401, 403]);
  await space.must("DELETE", `/members/${id}`);
  expect(await save(rotated)).toBe(401);
});

test("one switch suspends an agent, or the whole workspace, also in shadow mode", async () => {
  const { server, space, client } = await guarded(["t"], { ...OPEN, mode: "shadow" });
  const colleague = await (await space.addAgent()).raw();
  const outcomes = async () => [await client.outcome("t"), await colleague.outcome("t")];
  await space.must("PATCH", `/agents/${space.agent.id}`, { suspended: true });
  expect([await outcomes(), await client.toolNames()]).toEqual([["suspended", "allowed"], []]);
  await space.must("PATCH", `/agents/${space.agent.id}`, { suspended: false });
  await space.must("PATCH", "", { suspended: true });
  expect(await outcomes()).toEqual(["suspended", "suspended"]);
  await space.must("PATCH", "", { suspended: false });
  expect([await outcomes(), server.calls.length]).toEqual([["allowed", "allowed"], 3]);
});

test("a deleted workspace leaves nothing to the next one of its name", async () => {
  const { space, client } = await guarded(["t"], OPEN);
  await space.must("PUT", "/policies/named", OPEN);
  const { token } = await space.must("POST", "/members", { name: "m", role: "admin" });
  await client.call("t");
  await space.loggedCalls(1);
  await space.must("DELETE", "");
  await api("POST", "/workspaces", { id: space.id });

  expect([(await client.call("t")).status, (await space.api("GET", "", undefined, { token })).status]).toEqual([
    401, 401,
  ]);
  expect((await space.api("GET", "/policy")).status).toBe(404);
  for (const list of ["servers", "policies", "agents", "members", "calls"])
    expect((await space.must("GET", `/${list}`))[list]).toEqual([]);
});

test("the audit trail says who, what and when, and holds no secret", async () => {
  const { space } = await guarded(["t"], OPEN, { settings: { headers: { authorization: "Bearer server-secret" } } });
  const first = await space.api("GET", "/audit?limit=3");
  const rest = await space.api("GET", `/audit?cursor=${first.json.cursor}`);
  expect(
    [...first.json.entries, ...rest.json.entries].map(({ actor, action, target }) => [actor, action, target]),
  ).toEqual([
    ["admin", "agent.create", space.agent.id],
    ["admin", "policy.save", "(workspace)"],
    ["admin", "server.put", "main"],
    ["admin", "workspace.create", space.id],
  ]);
  expect(Math.abs(Date.parse(first.json.entries[0].time) - Date.now())).toBeLessThan(120_000);
  expect(first.text).not.toMatch(/server-secret|key_hash|wka1/);
});
