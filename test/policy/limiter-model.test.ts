import * as fc from "fast-check";
import { expect, it } from "vitest";
import { Decimal } from "../../src/json/decimal.ts";
import { decide } from "../../src/policy/decide.ts";
import { findOverrun, inSession, refund, reserve } from "../../src/policy/limiter.ts";
import { MemoryLedger } from "../../src/policy/memory-ledger.ts";
import { only, read } from "./support.ts";

const START = Date.UTC(2026, 5, 30, 23, 58);

/** Amounts are in tenths, so that the model can use whole numbers where the limiter has fractions. */
const limits = fc.array(
  fc.record({
    counter: fc.constantFrom("a", "b"),
    window: fc.constantFrom(1, 10, 60, "minute", "month"),
    scope: fc.constantFrom("session", "agent"),
    tenths: fc.nat(30),
  }),
  { minLength: 1, maxLength: 3 },
);
const call = fc.record({ tenths: fc.nat(12), session: fc.constantFrom(..."abcdefgh") });
const stepsWith = (waits) =>
  fc.array(
    fc.oneof(
      { arbitrary: fc.record({ call }), weight: 6 },
      { arbitrary: fc.record({ wait: fc.constantFrom(...waits) }), weight: 2 },
      fc.record({ refund: fc.nat() }),
      fc.constant({ restart: true }),
    ),
    { minLength: 30, maxLength: 120, size: "max" },
  );

function stillCounts(window, then, now) {
  if (typeof window === "number") return now - then < window * 1000;
  const period = (time) => new Date(time).toISOString().slice(0, window === "month" ? 7 : 16);
  return period(then) >= period(now);
}

/** The model: add up a list of everything that was ever forwarded. */
function fits(written, forwarded, next, now) {
  return written.every(({ window, scope, tenths }) => {
    const live = [next, ...forwarded.filter(({ time }) => stillCounts(window, time, now))];
    const sum = (calls) => calls.reduce((total, each) => total + each.tenths, 0);
    if (scope === "agent") return sum(live) <= tenths;
    return sum(live.filter(({ session }) => session === next.session)) <= tenths && sum(live) <= 5 * tenths;
  });
}

/** Keeps what a database would: text, from which a restart rebuilds what has not expired. */
class Stored extends MemoryLedger {
  rows = new Map();

  put(counter, spend) {
    this.rows.set(`${counter} ${spend.expiresAt}`, [counter, spend.expiresAt, `${spend.amount}`, `${spend.through}`]);
    super.put(counter, spend);
  }

  restarted(now) {
    const next = new Stored();
    for (const [counter, expiresAt, amount, through] of this.rows.values()) {
      if (expiresAt > now) next.put(counter, { expiresAt, amount: Decimal.of(amount), through: Decimal.of(through) });
    }
    return next;
  }
}

async function play(written, steps, check) {
  const entry = {
    limits: written.map(({ tenths, ...rest }) => ({ ...rest, max: tenths / 10, increment_from: "args.n" })),
  };
  const { policy } = await read(only(entry));
  const forwarded = [];
  let [ledger, now] = [new Stored(), START];
  for (const step of steps) {
    now += step.wait ?? 0;
    if (step.restart) ledger = ledger.restarted(now);
    if ("refund" in step && forwarded.length > 0)
      refund(ledger, forwarded.splice(step.refund % forwarded.length, 1)[0].receipts);
    if (!step.call) continue;
    const { charges } = decide(policy, { tool: { name: "t" }, args: { n: step.call.tenths / 10 } });
    const own = inSession(charges, step.call.session);
    const overrun = findOverrun(ledger, own, now);
    check(overrun, (seconds = 0) => fits(written, forwarded, step.call, now + seconds * 1000));
    if (!overrun) forwarded.push({ ...step.call, time: now, receipts: reserve(ledger, own, now) });
  }
}

it("admits just what the model does through calls, clock steps, refunds and restarts, and knows when to retry", async () => {
  const check = (overrun, fitsIn) => {
    expect(!overrun).toBe(fitsIn());
    if (overrun?.retryAfter)
      expect([fitsIn(overrun.retryAfter - 1), fitsIn(overrun.retryAfter)]).toEqual([false, true]);
    else if (overrun) expect(fitsIn(1e8)).toBe(false);
  };
  const steps = stepsWith([1, 999, 1000, 9000, 30_000, 60_000]);
  await fc.assert(
    fc.asyncProperty(limits, steps, (written, each) => play(written, each, check)),
    { seed: 5, numRuns: 200 },
  );
});

it("never admits more than the model when the clock also steps back", async () => {
  const check = (overrun, fitsIn) => expect(Boolean(overrun) || fitsIn()).toBe(true);
  // What was dropped as expired is rightly gone, even if the clock then returns to before its expiry.
  const steps = stepsWith([-30_000, -1000, -1, 1000, 30_000]).map((all) => all.filter(({ restart }) => !restart));
  await fc.assert(
    fc.asyncProperty(limits, steps, (written, each) => play(written, each, check)),
    { seed: 6, numRuns: 100 },
  );
});
