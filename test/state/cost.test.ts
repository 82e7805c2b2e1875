// The operations that docs/deploy.md prices.
import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { Housekeeping } from "../../src/state/agent/housekeeping.ts";
import { intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

const RATE_LIMIT = { rate_limit: { max: 10_000, window: 60 } };
const DAY_MS = 86_400_000;

/** Counts what is billed from now on. Setting or deleting an alarm counts as a row, and its run as a request. */
async function meter({ objects }) {
  const used = { rows: 0, requests: 0 };
  const [sql, storage] = await runInDurableObject(objects.agent(), (_, { storage }) =>
    [storage.sql, storage].map(Object.getPrototypeOf),
  );
  const cursors = [];
  intercept(sql, "exec", (exec, ...args) => cursors[cursors.push(exec(...args)) - 1]);
  const counting =
    (unit) =>
    (original, ...args) => {
      used[unit]++;
      return original(...args);
    };
  for (const method of ["setAlarm", "deleteAlarm"]) intercept(storage, method, counting("rows"));
  // The product makes a new stub for each request, and the test keeps its own.
  intercept(Object.getPrototypeOf(env.AGENTS), "getByName", counting("requests"));
  return {
    used,
    rows: () =>
      runInDurableObject(objects.agent(), () => cursors.reduce((sum, each) => sum + each.rowsWritten, used.rows)),
  };
}

async function runDueAlarm(stub) {
  const time = await runInDurableObject(stub, (_, { storage }) => storage.getAlarm());
  return time !== null && time <= Date.now() && runDurableObjectAlarm(stub);
}

async function endRetention({ objects, api }) {
  skipAhead(31 * DAY_MS);
  for (const object of [objects.agent, objects.budget, objects.log]) await runDueAlarm(object());
  expect((await api("GET", "/calls")).calls).toEqual([]);
}

test.each([
  ["no limit", {}, 3],
  ["a rate_limit", RATE_LIMIT, 3],
  ["a limit of scope workspace", { limits: [{ counter: "c", window: 60, max: 1000, scope: "workspace" }] }, 7],
])("at ten a second, a call with %s writes few rows to the end of its retention", async (_, all_tools, most) => {
  const space = await workspaceInside(["a"], { default: "allow", all_tools });
  const calls = 60;
  await space.call("a");
  await vi.waitFor(async () => expect((await space.api("GET", "/calls?status=ok")).calls).toHaveLength(1), 20_000);
  const { rows } = await meter(space);
  for (let count = 0; count < calls; count++) await Promise.all([space.call("a"), scheduler.wait(100)]);
  await vi.waitFor(
    async () => expect((await space.api("GET", "/calls?status=ok")).calls).toHaveLength(calls + 1),
    20_000,
  );
  await endRetention(space);
  expect((await rows()) / calls).toBeLessThanOrEqual(most);
});

test("a lone call, to objects that have slept since the last, takes at most 9 rows and 4 requests", async () => {
  const space = await workspaceInside(["a"], { default: "allow", all_tools: RATE_LIMIT });
  // Enough calls for some to expire while others are made.
  const calls = 160;
  await space.api("PATCH", "", { log_retention_days: 1 });
  const stubs = [space.objects.agent(), space.objects.log(), space.objects.workspace()];
  const chores = intercept(Housekeeping.prototype, "run", (original) => original());
  const callAlone = async () => {
    skipAhead(11 * 60_000);
    let alarms = 0;
    for (const stub of stubs.slice(0, 2)) alarms += await runDueAlarm(stub);
    for (const stub of stubs) await evictDurableObject(stub);
    chores.mockClear();
    expect(await space.call("a")).toBe("allowed");
    await vi.waitUntil(() => chores.mock.settledResults[0]?.type === "fulfilled", { timeout: 20_000, interval: 10 });
    return alarms;
  };
  await callAlone();
  const { used, rows } = await meter(space);
  let alarms = 0;
  for (let count = 0; count < calls; count++) alarms += await callAlone();
  const requests = used.requests + alarms;
  await endRetention(space);
  expect((await rows()) / calls).toBeLessThanOrEqual(9);
  expect(requests / calls).toBeLessThanOrEqual(4);
});
