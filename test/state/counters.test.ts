import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { findOverrun, refund, reserve, usedOf } from "../../src/policy/limiter.ts";
import { MemoryLedger } from "../../src/policy/memory-ledger.ts";
import { Counters } from "../../src/state/agent/counters.ts";
import { Journal } from "../../src/state/agent/journal.ts";
import { MIGRATIONS } from "../../src/state/agent/migrations.ts";
import { Database } from "../../src/state/database.ts";
import { intercept } from "../support/in-workerd.ts";

const charge = (counter, window, more) => ({
  counter,
  window,
  amount: "1.5",
  max: "400",
  scope: "agent",
  rule: counter,
  ...more,
});
const inStorage = (work) =>
  runInDurableObject(env.AGENTS.getByName(crypto.randomUUID()), (_, { storage }) => work(storage));

/** What an Agent object has when it wakes. */
function wake(storage) {
  const db = new Database(storage, MIGRATIONS);
  const journal = new Journal(db);
  const counters = new Counters(db, journal);
  const checkpoint = (now) =>
    db.transaction(() => {
      counters.spill(now);
      journal.checkpoint();
    });
  return { journal, counters, checkpoint };
}

test("counters agree with a plain list of spends, through refunds, checkpoints and restarts", async () => {
  const step = fc.oneof(
    {
      weight: 4,
      arbitrary: fc.record({ calls: fc.integer({ min: 1, max: 90 }), apartMs: fc.constantFrom(0, 7, 900) }),
    },
    fc.record({ refund: fc.nat() }),
    { weight: 3, arbitrary: fc.constantFrom("checkpoint", "restart", "prune") },
  );
  const property = fc.asyncProperty(fc.array(step, { minLength: 10, maxLength: 30 }), (steps) =>
    inStorage((storage) => {
      const [model, receipts] = [new MemoryLedger(), []];
      let [agent, now] = [wake(storage), 1_800_000_000_000];
      const chargesAt = () => [
        charge("short", 5),
        charge("long", 300),
        charge("calendar", "minute"),
        charge("values", 20, {
          amount: "1",
          max: "5",
          distinct: { path: "args.a", values: [(now % 11).toString(16)] },
        }),
      ];
      for (const each of steps) {
        for (let count = 0; count < (each.calls ?? 0); count++, now += each.apartMs) {
          receipts.push(reserve(model, chargesAt(), now));
          expect(reserve(agent.counters, chargesAt(), now)).toEqual(receipts.at(-1));
        }
        const [given = []] = each.refund === undefined ? [] : receipts.splice(each.refund % receipts.length, 1);
        for (const ledger of [model, agent.counters]) refund(ledger, given);
        agent.journal.write();
        if (each === "checkpoint") agent.checkpoint(now);
        if (each === "prune") agent.counters.prune(now);
        if (each === "restart") agent = wake(storage);
        for (const one of chargesAt()) {
          expect(String(usedOf(agent.counters, one.counter, now))).toBe(String(usedOf(model, one.counter, now)));
          expect(findOverrun(agent.counters, [one], now)).toEqual(findOverrun(model, [one], now));
        }
      }
    }),
  );
  await fc.assert(property, { seed: 1, numRuns: 40 });
});

test("waking reads as much after 50,000 calls in the window as after 500", async () => {
  const rowsRead = (calls) =>
    inStorage((storage) => {
      const [before, charges] = [wake(storage), [charge("c", 86_400, { max: "1000000" })]];
      for (let now = 1; now <= calls; now++) {
        reserve(before.counters, charges, now);
        if (now % 250 === 0) before.checkpoint(now);
      }
      const cursors = [];
      const spy = intercept(storage.sql, "exec", (exec, ...args) => cursors[cursors.push(exec(...args)) - 1]);
      expect(String(usedOf(wake(storage).counters, "c", calls))).toBe(String(1.5 * calls));
      spy.mockRestore();
      return cursors.reduce((sum, { rowsRead }) => sum + rowsRead, 0);
    });
  expect(await rowsRead(50_000)).toBe(await rowsRead(500));
});
