import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { expect, test } from "vitest";
import { Agent, Log } from "../../src/index.ts";
import { MAX_BACKLOG } from "../../src/state/agent/calls.ts";
import { Housekeeping } from "../../src/state/agent/housekeeping.ts";
import { Alarm } from "../../src/state/alarm.ts";
import { eventually, intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

const OPEN = { default: "allow" };
const DAY_MS = 86_400_000;

const logged = async ({ api }) => (await api("GET", "/calls")).calls;
const rowsOf = (outcome, count, from) =>
  Array.from({ length: count }, (_, index) => ({
    agent: "a",
    agent_name: "a",
    seq: from + index,
    time: Date.now(),
    session: null,
    method: "tools/call",
    server: "main",
    tool: "t",
    outcome,
    rule: "x".repeat(500),
    argument_keys: [],
    status: "ok",
    duration_ms: 1,
  }));

test("a batch whose acknowledgement is lost is sent again, and its rows stand once", async () => {
  const space = await workspaceInside(["a"], OPEN);
  intercept(console, "error", () => {});
  const lossy = intercept(Log.prototype, "ingest", async (ingest, ...args) => {
    await ingest(...args);
    throw new Error("The answer was lost.");
  });
  for (let count = 0; count < 3; count++) await space.call("a");
  await eventually(() => expect(lossy.mock.calls.length).toBeGreaterThan(1));
  lossy.mockRestore();
  await evictDurableObject(space.objects.agent());
  await space.call("a");
  await eventually(async () =>
    expect((await logged(space)).map(({ id, status }) => `${id.split("-")[1]} ${status}`)).toEqual([
      "4 ok",
      "3 ok",
      "2 ok",
      "1 ok",
    ]),
  );
});

test("rows that waited for a log that was down all arrive, each with its end", async () => {
  const space = await workspaceInside(["a"], { ...OPEN, log_arguments: "values" });
  const outage = intercept(Log.prototype, "ingest", () => false);
  const calls = 500;
  const args = Object.fromEntries(Array.from({ length: 40 }, (_, index) => [`key${index}`, "é ".repeat(100)]));
  for (let sent = 0; sent < calls; sent += 20)
    await Promise.all(Array.from({ length: 20 }, () => space.call("a", args)));
  const stored = () =>
    runInDurableObject(space.objects.agent(), ({ outbox, calls }) => [outbox.stored.calls > 0, calls.isAnyRunning]);
  await eventually(async () => expect(await stored()).toEqual([true, false]));
  await evictDurableObject(space.objects.agent());
  outage.mockRestore();
  await eventually(async () => {
    await runDurableObjectAlarm(space.objects.agent());
    expect((await space.api("GET", "/calls/counts?status=ok")).counts).toMatchObject([{ count: calls }]);
  });
});

test("a call whose end is never reported becomes unknown", async () => {
  const space = await workspaceInside(["a"], OPEN);
  intercept(Agent.prototype, "settle", () => {});
  await space.call("a");
  await eventually(async () => expect(await logged(space)).toMatchObject([{ status: "pending" }]));
  skipAhead(7 * 60_000);
  await runDurableObjectAlarm(space.objects.agent());
  expect((await space.api("GET", "/calls?status=unknown")).calls).toMatchObject([{ status: "unknown" }]);
});

test("the end of a lone call goes to the log without an alarm", async () => {
  const space = await workspaceInside(["a"], OPEN);
  intercept(Agent.prototype, "alarm", () => {});
  await space.call("a");
  await eventually(async () => expect(await logged(space)).toMatchObject([{ status: "ok" }]));
});

test("the ends of a burst are stored as soon as it is over", async () => {
  const space = await workspaceInside(["a"], OPEN);
  const restless = intercept(Alarm.prototype, "hasRested", () => false);
  const chores = intercept(Housekeeping.prototype, "run", async () => {});
  const reports = intercept(Agent.prototype, "settle", (settle, given) => settle(given));
  for (let count = 0; count < 3; count++) await space.call("a");
  await eventually(() => expect(reports.mock.calls.flat(2)).toHaveLength(3));
  await evictDurableObject(space.objects.agent());
  for (const spy of [restless, chores]) spy.mockRestore();
  await runInDurableObject(space.objects.agent(), (agent) => agent.alarm());
  expect((await logged(space)).map(({ status }) => status)).toEqual(["ok", "ok", "ok"]);
});

test("an end that a restart loses leaves its call logged, counted and in force for after rules", async () => {
  const after = [{ tools: ["a"], within: 60, action: "deny" }];
  const tools = { a: { rate_limit: { max: 1, window: 3600 } }, b: { after } };
  const space = await workspaceInside(["a", "b"], { ...OPEN, tools });
  const chores = intercept(Housekeeping.prototype, "run", async () => {});
  const reports = intercept(Agent.prototype, "settle", (settle, given) => settle(given));
  await space.call("a");
  await eventually(() => expect(reports.mock.calls.flat(2)).toHaveLength(1));
  await evictDurableObject(space.objects.agent());
  chores.mockRestore();
  expect([await space.call("a"), await space.call("b")]).toEqual(["/tools/a/rate_limit", "/tools/b/after/0"]);
  skipAhead(7 * 60_000);
  await eventually(async () => {
    await runDurableObjectAlarm(space.objects.agent());
    expect((await logged(space)).map(({ status }) => status)).toEqual(["not_sent", "not_sent", "unknown"]);
  });
});

test("shipments that overlap log each call once, and leave nothing behind", async () => {
  const space = await workspaceInside(["a"], OPEN);
  const chores = intercept(Housekeeping.prototype, "run", async () => {});
  for (let count = 0; count < 3; count++) await space.call("a");
  chores.mockRestore();
  await eventually(async () => {
    const backlog = await runInDurableObject(space.objects.agent(), async (agent) => {
      await Promise.all([agent.alarm(), agent.alarm()]);
      return agent.outbox.size + agent.calls.running.all.size + agent.outbox.patches.all.size;
    });
    expect(backlog).toBe(0);
  });
  expect((await logged(space)).map(({ status }) => status)).toEqual(["ok", "ok", "ok"]);
});

test("batches that reach the log together are all kept", async () => {
  const { id, objects, api } = await workspaceInside(["a"], OPEN);
  const batches = Array.from({ length: 20 }, (_, index) => objects.log().ingest(id, rowsOf("allowed", 2, 2 * index)));
  expect(new Set(await Promise.all(batches))).toEqual(new Set([true]));
  expect((await api("GET", "/calls")).calls).toHaveLength(40);
});

test("a shipment that comes twice at the same moment, with the end of its call, leaves one ended row", async () => {
  const { id, objects, api } = await workspaceInside(["a"], OPEN);
  const [row] = rowsOf("allowed", 1, 0);
  const pending = { ...row, status: "pending" };
  const end = { agent: row.agent, seq: row.seq, time: row.time, status: "ok" };
  await runInDurableObject(objects.log(), (log) =>
    Promise.all([pending, pending, end, pending, end].map((change) => log.ingest(id, [change]))),
  );
  expect((await api("GET", "/calls")).calls.map(({ status }) => status)).toEqual(["ok"]);
});

test("rows are kept for 30 days, or as long as the workspace says", async () => {
  const space = await workspaceInside(["a"], OPEN);
  const aged = (days, seq) => ({ ...rowsOf("allowed", 1, seq)[0], time: Date.now() - days * DAY_MS });
  await space.objects.log().ingest(space.id, [aged(31, 1), aged(29, 2), aged(1, 3)]);
  await eventually(async () => expect(await logged(space)).toHaveLength(2));
  await space.api("PATCH", "", { log_retention_days: 7 });
  await eventually(async () => expect(await logged(space)).toMatchObject([{ id: "a-3" }]));
});

test("a full log gives up refusals first, never a call that ran, and then turns rows away", async () => {
  const { id, api, objects } = await workspaceInside(["a"], OPEN);
  await api("PATCH", "", { log_max_megabytes: 1 });
  await objects.log().ingest(id, rowsOf("allowed", 10, 0));
  for (let batch = 1; batch <= 10; batch++)
    expect(await objects.log().ingest(id, rowsOf("denied", 500, batch * 1000))).toBe(true);
  expect((await api("GET", "/calls?outcome=allowed")).calls).toHaveLength(10);
  expect((await api("GET", "")).log.bytes).toBeLessThan(2_000_000);

  await objects.log().ingest(id, rowsOf("allowed", 2000, 20_000));
  expect([await objects.log().ingest(id, rowsOf("allowed", 1, 30_000)), (await api("GET", "")).log.full]).toEqual([
    false,
    true,
  ]);
  expect((await api("GET", "/status")).log_full).toBe(true);
});

test("no operator's request creates the object of an agent that never connected", async () => {
  const all_tools = { limits: [{ counter: "c", window: "day", max: 5 }] };
  const { agent, api, call } = await workspaceInside(["a"], { ...OPEN, all_tools });
  const spies = ["usage", "cancelRunning"].map((name) =>
    intercept(Agent.prototype, name, (run, ...args) => run(...args)),
  );
  expect((await api("GET", "/budgets")).budgets).toMatchObject([{ agent: agent.id, left: "5" }]);
  await api("POST", `/agents/${agent.id}/suspend`, { cancel: true });
  for (const spy of spies) expect(spy).not.toHaveBeenCalled();
  await api("PATCH", `/agents/${agent.id}`, { suspended: false });
  await call("a");
  expect((await api("GET", "/budgets")).budgets).toMatchObject([{ left: "4" }]);
});

test("past the backlog calls are refused, while a revocation still works", async () => {
  const { agent, server, api, call, objects } = await workspaceInside(["a"], OPEN);
  intercept(Log.prototype, "ingest", () => false);
  await call("a");
  await runInDurableObject(objects.agent(), (agent) => {
    const [{ agent: _, ...facts }] = rowsOf("denied", 1, 0);
    while (!agent.calls.isFull) {
      agent.housekeeping.keepJournalShort();
      for (let count = 0; count < 1000; count++) agent.calls.add({ ...facts, rule: "r" }, "not_sent", Date.now());
      agent.journal.write();
    }
    expect(agent.outbox.size).toBeGreaterThanOrEqual(MAX_BACKLOG);
  });
  await evictDurableObject(objects.agent());
  expect([await call("a"), server.calls.length]).toEqual(["(log backlog)", 1]);
  await api("DELETE", `/agents/${agent.id}`);
  expect(await call("a")).toBe(401);
  await objects.agent().erase();
});

test("servers are listed again on a timer", async () => {
  const { server, api, objects } = await workspaceInside(["a"], OPEN);
  server.tools = ["a", "b"];
  await runDurableObjectAlarm(objects.workspace());
  expect((await api("GET", "/servers/main")).tool_count).toBe(1);
  skipAhead(16 * 60_000);
  await eventually(async () => {
    await runDurableObjectAlarm(objects.workspace());
    expect((await api("GET", "/servers/main")).tool_count).toBe(2);
  });
});
