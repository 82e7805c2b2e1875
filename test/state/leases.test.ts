import { evictDurableObject, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import worker, { Agent, Budget, Log, Registry, Workspace } from "../../src/index.ts";
import { CommitBatcher } from "../../src/state/commit-batcher.ts";
import { intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

const LIMITED = { default: "allow", all_tools: { rate_limit: { max: 100, window: 600 } } };
const never = () => new Promise(() => {});

test("a usual call waits for one object call, and for nothing else that is stored", async () => {
  const { server, call } = await workspaceInside(["a"], LIMITED);
  await call("a");
  const admit = intercept(Agent.prototype, "admitAll", (original, ...args) => original(...args));
  const others = [Agent, Budget, Log, Registry, Workspace].flatMap(({ prototype }) =>
    Object.getOwnPropertyNames(prototype)
      .filter(
        (method) =>
          ![
            "constructor",
            "admitBatch",
            "admitAll",
            "admit",
            "admitNow",
            "check",
            "settle",
            "guarded",
            "storedIdentity",
            "alarm",
            "journaled",
          ].includes(method),
      )
      .map((method) => intercept(prototype, method, never)),
  );
  expect(others.length).toBeGreaterThan(50);
  const admissions = () => admit.mock.calls.filter(([requests]) => requests.length > 0);
  expect([await call("a"), admissions().length, server.calls.length]).toEqual(["allowed", 1, 2]);
});

test("calls that come together share requests to the object, and one that fails there costs no other", async () => {
  const { server, call } = await workspaceInside(["a", "b"], LIMITED);
  await call("a");
  intercept(console, "error", () => {});
  const batches = intercept(Agent.prototype, "admitAll", (original, ...args) => original(...args));
  intercept(Agent.prototype, "admit", (original, request) =>
    request.facts.tool === "b" ? Promise.reject(new Error("full")) : original(request),
  );
  const outcomes = await Promise.all(Array.from({ length: 40 }, (_, index) => call(index === 20 ? "b" : "a")));
  expect([outcomes.filter((outcome) => outcome !== "allowed"), server.calls.length]).toEqual([
    ["(gateway failed)"],
    40,
  ]);
  expect(Math.max(...batches.mock.calls.map(([requests]) => requests.length))).toBeGreaterThan(1);
});

test("the end of a call travels with the next call, and alone only once it has waited", async () => {
  const { call } = await workspaceInside(["a"], LIMITED);
  const batches = intercept(Agent.prototype, "admitAll", (original, ...args) => original(...args));
  for (let count = 0; count < 30; count++) await call("a").then(() => scheduler.wait(10));
  await vi.waitUntil(() => batches.mock.lastCall[0].length === 0, 10_000);
  const alone = batches.mock.calls.filter(([requests]) => requests.length === 0);
  expect(Math.min(...alone.map(([, [oldest]]) => oldest.endedAgoMs))).toBeGreaterThan(45);
});

test("a lease that waits for others to share its commit has the changes made meanwhile", async () => {
  const { agent, api, objects } = await workspaceInside(["a"], LIMITED);
  let hasCompany = false;
  const waits = intercept(CommitBatcher.prototype, "join", () => vi.waitUntil(() => hasCompany, 10_000));
  const lease = objects.workspace().lease(agent.id);
  await vi.waitUntil(() => waits.mock.calls.length > 0, 10_000);
  await api("PATCH", `/agents/${agent.id}`, { suspended: true });
  hasCompany = true;
  expect((await lease).agent.suspended).toBe(true);
});

test("a revocation whose message is lost is answered only once the lease has run out", async () => {
  const { agent, api, call } = await workspaceInside(["a"], LIMITED);
  await call("a");
  const announce = intercept(Agent.prototype, "invalidate", () => Promise.reject(new Error("lost")));
  intercept(Agent.prototype, "retire", () => {});
  let isAnswered = false;
  const revoking = api("DELETE", `/agents/${agent.id}`).then(() => {
    isAnswered = true;
  });
  await vi.waitFor(() => expect(announce.mock.calls.length).toBeGreaterThan(1), 10_000);
  expect(isAnswered).toBe(false);

  skipAhead(31_000);
  await revoking;
  expect(await call("a")).toBe(401);
});

test("without a lease nothing passes", async () => {
  const { server, call } = await workspaceInside(["a"], LIMITED);
  await call("a");
  intercept(console, "error", () => {});
  const outage = intercept(Workspace.prototype, "lease", () => Promise.reject(new Error("overloaded")));
  skipAhead(31_000);
  expect([await call("a"), server.calls.length]).toEqual(["(gateway failed)", 1]);
  outage.mockRestore();
  expect(await call("a")).toBe("allowed");
});

test("a budget that cannot be reached refuses the call, and takes nothing from the agent's own limits", async () => {
  const limits = ["agent", "workspace"].map((scope) => ({ counter: "c", window: 600, max: 1, scope }));
  const { call } = await workspaceInside(["a"], { default: "allow", all_tools: { limits } });
  const outage = intercept(Budget.prototype, "reserve", () => Promise.reject(new Error("overloaded")));
  expect(await call("a")).toBe("(budget unavailable)");
  outage.mockRestore();
  expect([await call("a"), await call("a")]).toEqual(["allowed", "/all_tools/limits/0"]);
});

test("a workspace that restarts still knows who holds its leases", async () => {
  const { api, call, objects } = await workspaceInside(["a"], LIMITED);
  await call("a");
  await evictDurableObject(objects.workspace());
  await api("PUT", "/policy", { default: "deny" });
  expect(await call("a")).toBe("(default deny)");
});

test("state from a later release is refused, not misread", async () => {
  const { call, objects } = await workspaceInside(["a"], LIMITED);
  await call("a");
  await runInDurableObject(
    objects.agent(),
    (_, { storage }) => void storage.sql.exec("UPDATE facts SET value = '999' WHERE name = 'schema'"),
  );
  await evictDurableObject(objects.agent());
  intercept(console, "error", () => {});
  expect(await call("a")).toBe("(gateway failed)");
});

test.each([{ ADMIN_TOKEN: undefined }, { ADMIN_TOKEN: " " }, { SEALING_KEY: undefined }, { SEALING_KEY: "short" }])(
  "with %j the Worker serves only a message that says so",
  async (lack) => {
    for (const path of ["/healthz", "/api/workspaces", "/mcp/demo", "/"]) {
      const response = await worker.fetch(new Request(`http://gateway.localhost${path}`), { ...env, ...lack }, {});
      expect([response.status, (await response.json()).error.message]).toEqual([
        503,
        expect.stringContaining(Object.keys(lack)[0]),
      ]);
    }
  },
);

test("a budget that is evicted between calls does not keep putting off its pruning", async () => {
  const limits = [{ counter: "c", window: 600, max: 9, scope: "workspace" }];
  const { id, call } = await workspaceInside(["a"], { default: "allow", all_tools: { limits } });
  const alarms = new Set();
  for (let calls = 0; calls < 3; calls++) {
    await call("a");
    const alarm = await runInDurableObject(env.BUDGETS.getByName(id), (_, { storage }) => storage.getAlarm());
    alarms.add(Math.round(alarm / 10_000));
    await evictDurableObject(env.BUDGETS.getByName(id));
    skipAhead(60_000);
  }
  // The first alarm may have come due meanwhile.
  expect(alarms.size).toBeLessThan(3);
});

test("a save concerns only the agents under that policy, and makes no Worker load the tools again", async () => {
  const { api, call } = await workspaceInside(["a"], LIMITED);
  await call("a");
  const [told, loaded] = [
    intercept(Agent.prototype, "invalidate", (original) => original()),
    intercept(Workspace.prototype, "snapshot", (original) => original()),
  ];
  await api("PUT", "/policies/other", { default: "deny" });
  expect([await call("a"), told.mock.calls.length]).toEqual(["allowed", 0]);
  await api("PUT", "/baseline", { default: "deny" });
  expect([await call("a"), told.mock.calls.length]).toEqual(["baseline:(default deny)", 1]);
  await api("DELETE", "/baseline");
  await api("PUT", "/policy", { default: "deny" });
  expect([await call("a"), loaded.mock.calls.length]).toEqual(["(default deny)", 0]);
});

test("a call that twenty saves in a row overtake is decided in the end", async () => {
  const { api, call } = await workspaceInside(["a"], LIMITED);
  await call("a");
  let saves = 0;
  intercept(Agent.prototype, "admitBatch", async (original, batch) => {
    if (batch.includes("tools/call") && saves < 20) await api("PUT", "/policy", { ...LIMITED, hide: [`b${saves++}`] });
    return original(batch);
  });
  expect([await call("a"), saves]).toEqual(["allowed", 20]);
});

const overloaded = () =>
  Promise.reject(Object.assign(new Error("Durable Object is overloaded."), { overloaded: true }));

test("an overloaded Agent object is sent neither a report nor an announcement twice", async () => {
  const { agent, api, call } = await workspaceInside(["a"], LIMITED);
  intercept(console, "error", () => {});
  await call("a");
  const stubs = Object.getPrototypeOf(env.AGENTS);
  const asked = [];
  const overload = intercept(stubs, "getByName", (original, name) =>
    name === agent.id
      ? new Proxy({}, { get: (_, method) => () => asked.push(method) && overloaded() })
      : original(name),
  );
  await vi.waitUntil(() => asked.length > 0, 10_000);
  skipAhead(28_000);
  await api("PATCH", `/agents/${agent.id}`, { suspended: true });
  expect(asked).toEqual(["admitBatch", "invalidate"]);
  overload.mockRestore();
  expect(await call("a")).toBe("(suspended)");
});
