import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { startForTest } from "../support/strict-gateway.ts";
import { eventually, guarded, OPEN } from "../support/workspace.ts";

let gateway;
beforeAll(async () => {
  gateway = await startForTest();
  afterAll(gateway.stop);
});

async function restart() {
  await gateway.crash();
  await gateway.launch();
}

test("sessions, spent budgets, pending approvals and unshipped log rows all outlive a crash", async () => {
  const tools = {
    once: { rate_limit: { max: 1, window: 600 } },
    drop: { action: "require_approval" },
    send: { after: [{ tools: ["once"], within: 600, action: "deny" }] },
  };
  const { server, space, client } = await guarded(
    ["once", "drop", "send"],
    { ...OPEN, approval_wait: 0, tools },
    { gateway },
  );
  const { approval_id } = (await client.call("drop", { table: "a" })).decision;
  expect(await client.outcome("once")).toBe("allowed");
  await restart();

  expect([await client.outcome("once"), await client.outcome("send")]).toEqual(["rate_limited", "denied"]);
  expect((await space.must("GET", `/approvals/${approval_id}`)).arguments).toEqual({ table: "a" });
  await space.must("POST", `/approvals/${approval_id}`, { decision: "approve" });
  expect(await client.outcome("drop", { table: "a" })).toBe("allowed");
  expect(server.calls).toHaveLength(2);
  await eventually(async () => {
    const { calls } = await space.must("GET", "/calls");
    expect(calls.map(({ tool, outcome }) => `${tool} ${outcome}`).reverse()).toEqual([
      "drop approval_pending",
      "once allowed",
      "once rate_limited",
      "send denied",
      "drop allowed",
    ]);
  });
});

test("a call that the server saw is in the log, though the gateway died before it answered", async () => {
  const { server, space, client } = await guarded(["slow"], OPEN, { gateway });
  const arrived = new Promise((resolve) => {
    server.on["tools/call"] = () => resolve();
  });
  client.call("slow").catch(() => undefined);
  await arrived;
  await restart();
  await eventually(async () =>
    expect((await space.must("GET", "/calls")).calls).toMatchObject([{ tool: "slow", outcome: "allowed" }]),
  );
  expect(server.calls).toHaveLength(1);
});

test("no credential, key or pending argument is stored in the clear", async () => {
  const settings = { headers: { "x-api-key": "server-secret-value" } };
  const { space, client } = await guarded(
    ["drop"],
    { default: "deny", approval_wait: 0, tools: { drop: { action: "require_approval" } } },
    { gateway, settings },
  );
  await client.call("drop", { table: "private-argument-value" });
  const { token } = await space.must("POST", "/members", { name: "a-name-in-the-clear", role: "viewer" });
  const { secret } = await space.must("POST", "/webhooks", {
    url: "http://127.0.0.1:1/private-hook-path",
    events: ["tools.changed"],
  });
  await gateway.crash();

  const files = readdirSync(gateway.state, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const stored = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), "latin1")).join();
  expect(stored).toContain("a-name-in-the-clear");
  const secrets = [
    "server-secret-value",
    "private-argument-value",
    "private-hook-path",
    space.agent.key,
    token,
    secret,
    gateway.adminToken,
  ];
  expect(secrets.filter((each) => stored.includes(each))).toEqual([]);
});
