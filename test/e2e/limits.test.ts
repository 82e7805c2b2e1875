import { expect, test } from "vitest";
import { rawClient } from "../support/clients.ts";
import { eventually, guarded, tally, times } from "../support/workspace.ts";

const spend = (max, scope) => ({
  limits: [{ counter: "spend", window: 3600, max, scope, increment_from: "args.amount" }],
});

test("a limit is exact when many calls come at once", async () => {
  const { server, client } = await guarded(["t"], {
    default: "deny",
    tools: { t: { rate_limit: { max: 7, window: 600 } } },
  });
  expect(tally(await times(100, () => client.outcome("t")))).toEqual({ allowed: 7, rate_limited: 93 });
  expect(server.calls).toHaveLength(7);
});

test("a limit frees itself as its window slides", async () => {
  const { client } = await guarded(["t"], { default: "deny", tools: { t: { rate_limit: { max: 1, window: 2 } } } });
  expect(tally(await times(2, () => client.outcome("t")))).toEqual({ allowed: 1, rate_limited: 1 });
  await eventually(async () => expect(await client.outcome("t")).toBe("allowed"));
});

test("new sessions stop at agent_max, and a new key resets nothing", async () => {
  const { space } = await guarded(["t"], {
    default: "deny",
    tools: { t: { rate_limit: { max: 1, window: 600, agent_max: 2 } } },
  });
  const inNewSession = async () => (await space.agent.raw()).call("t");
  expect([(await inNewSession()).outcome, (await inNewSession()).outcome]).toEqual(["allowed", "allowed"]);

  const { key } = await space.must("POST", `/agents/${space.agent.id}/rotate`);
  const { decision } = await (await rawClient({ url: space.url, key })).call("t");
  expect(decision).toMatchObject({ outcome: "rate_limited", rule: "/tools/t/rate_limit/agent_max" });
});

test("a workspace's budget is shared by its agents, to the cent", async () => {
  const { server, space } = await guarded(["pay"], { default: "deny", tools: { pay: spend(1, "workspace") } });
  const clients = await times(3, async () => (await space.addAgent()).raw());
  expect(tally(await times(30, (n) => clients[n % 3].outcome("pay", { amount: 0.1 })))).toEqual({
    allowed: 10,
    rate_limited: 20,
  });
  expect(server.calls).toHaveLength(10);
});

test("a call that one limit refuses takes nothing from another", async () => {
  const limits = [
    ...spend(100, "agent").limits,
    { counter: "shared", window: 3600, max: 50, scope: "workspace", increment_from: "args.amount" },
  ];
  const { space, client } = await guarded(["pay"], { default: "deny", tools: { pay: { limits } } });
  expect(await client.outcome("pay", { amount: 60 })).toBe("rate_limited");
  await space.setPolicy({ default: "deny", tools: { pay: spend(100, "agent") } });
  expect(await client.outcome("pay", { amount: 100 })).toBe("allowed");
});

test.each(["agent", "workspace"])(
  "a budget of scope %s is given back only for a call that was never sent",
  async (scope) => {
    const { server, client } = await guarded(["pay"], { default: "deny", tools: { pay: spend(10, scope) } });
    server.before = ({ method, response }) => method === "initialize" && response.writeHead(500).end();
    expect(await client.outcome("pay", { amount: 10 })).toBe("unavailable");

    server.before = undefined;
    server.on["tools/call"] = ({ response }) => void response.destroy();
    await eventually(async () => expect(await client.outcome("pay", { amount: 10 })).toBe("unavailable"));
    expect(await client.outcome("pay", { amount: 1 })).toBe("rate_limited");
    expect(server.calls).toHaveLength(1);
  },
);

test("counters outlive an edit and are shared between named policies", async () => {
  const { space, client } = await guarded(["pay"], { default: "deny", tools: { pay: spend(10, "workspace") } });
  await space.must("PUT", "/policies/other", { default: "deny", tools: { pay: spend(12, "workspace") } });
  const other = await (await space.addAgent({ policy: "other" })).raw();
  expect(await client.outcome("pay", { amount: 10 })).toBe("allowed");
  expect([await other.outcome("pay", { amount: 3 }), await other.outcome("pay", { amount: 2 })]).toEqual([
    "rate_limited",
    "allowed",
  ]);
});

test("shadow mode forwards everything, notes what would have happened, and spares the real counters", async () => {
  const tools = { pay: spend(5, "workspace"), drop: { action: "require_approval" } };
  const { server, space, client } = await guarded(["pay", "drop", "other"], { default: "deny", mode: "shadow", tools });
  for (const name of ["pay", "pay", "drop", "other"]) await client.call(name, { amount: 5 });
  expect(server.calls).toHaveLength(4);
  expect((await space.loggedCalls(4)).map(({ outcome, would_outcome }) => [outcome, would_outcome])).toEqual([
    ["allowed", undefined],
    ["allowed", "rate_limited"],
    ["allowed", "approval_pending"],
    ["allowed", "denied"],
  ]);
  expect((await space.must("GET", "/approvals")).approvals).toEqual([]);

  await space.setPolicy({ default: "deny", tools });
  expect(await client.outcome("pay", { amount: 5 })).toBe("allowed");
});
