// What an Agent object keeps while the log is slow or away.
import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { beforeEach, expect, test, vi } from "vitest";
import { Log } from "../../src/index.ts";
import { Alarm } from "../../src/state/alarm.ts";
import { eventually, intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

beforeEach(() => {
  const log = vi.spyOn(console, "error").mockImplementation(() => undefined);
  return () => log.mockRestore();
});

test("an alarm that came due during a slow run is not put off", async () => {
  const times = [];
  const alarm = new Alarm({ setAlarm: (time) => times.push(time) });
  await alarm.run(async () => {
    alarm.within(1000);
    skipAhead(7000);
    return Date.now() + 86_400_000;
  });
  expect(times.at(-1)).toBeLessThanOrEqual(Date.now());
});

test("rows that the log does not take leave memory, and arrive once it does", async () => {
  const { api, call, objects } = await workspaceInside(["a"], { default: "allow", log_arguments: "values" });
  const full = intercept(Log.prototype, "append", () => false);
  for (let count = 0; count < 40; count++) await call("a", { text: "Some words. ".repeat(500) });
  await runDurableObjectAlarm(objects.agent());
  expect(await runInDurableObject(objects.agent(), ({ journal }) => journal.characters)).toBeLessThanOrEqual(100_000);

  full.mockRestore();
  await runDurableObjectAlarm(objects.agent());
  await eventually(async () => expect((await api("GET", "/calls?status=ok")).calls).toHaveLength(40));
});

test("an amendment survives a shipment whose answer was lost", async () => {
  const { objects } = await workspaceInside([]);
  const shipped = await runInDurableObject(objects.agent(), ({ outbox }) => {
    outbox.add({ seq: 1, time: 1, status: "pending" });
    outbox.next();
    outbox.patch({ seq: 1, time: 1, would_outcome: "limited" });
    outbox.next().acknowledge();
    return outbox.next().changes;
  });
  expect(JSON.parse(shipped)).toEqual([{ seq: 1, time: 1, would_outcome: "limited" }]);
});

test("a write of several rows that fails halfway leaves none", async () => {
  const { objects } = await workspaceInside([]);
  await runInDurableObject(objects.agent(), ({ db, journal, outbox }) => {
    for (const seq of [1, 2]) outbox.add({ seq, time: 1, arguments: "x".repeat(400_000) });
    intercept(db, "run", (run, sql, id, text) => (id === 1 ? run(sql, id, text) : run("The disk is full")));
    expect(() => journal.write()).toThrow();
  });
  await evictDurableObject(objects.agent());
  expect(await runInDurableObject(objects.agent(), ({ outbox }) => outbox.size)).toBe(0);
});
