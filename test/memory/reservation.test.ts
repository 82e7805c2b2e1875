import * as fc from "fast-check";
import { afterEach, beforeEach, expect, test, vi } from "vitest";
import { Cache, cachedBytes } from "../../src/memory/cache.ts";
import { MemorySpent, Reservation, reservedBytes, withReservation } from "../../src/memory/reservation.ts";

const MiB = 2 ** 20;
const made = [];
const reservation = (...given) => made[made.push(new Reservation(...given)) - 1];

beforeEach(() => vi.useFakeTimers());
afterEach(() => {
  for (const each of made.splice(0)) each.release();
  expect([reservedBytes(), vi.getTimerCount()]).toEqual([0, 0]);
  vi.useRealTimers();
});

test("readers of any sizes all finish, and never hold more than the bound", async () => {
  const reader = fc.record({
    workspace: fc.constantFrom("a", "b", "c"),
    chunks: fc.array(fc.integer({ min: 1, max: 4 * MiB }), { maxLength: 12 }),
  });
  const property = fc.asyncProperty(fc.array(reader, { maxLength: 12 }), async (readers) => {
    let most = 0;
    const read = ({ workspace, chunks }) =>
      withReservation(workspace, async (memory) => {
        for (const bytes of chunks) {
          await memory.grow(bytes);
          most = Math.max(most, reservedBytes());
          await new Promise((resolve) => setTimeout(resolve, 1));
        }
      });
    await Promise.all([...readers.map(read), vi.runAllTimersAsync()]);
    expect(most).toBeLessThanOrEqual(64 * MiB);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a workspace that has taken all it can waits and is refused, while another goes on", async () => {
  await reservation("large").grow(48 * MiB);
  await reservation("large").grow(8 * MiB);
  const refused = expect(reservation("large").grow(MiB)).rejects.toThrow(MemorySpent);
  expect(reservation("large").grow(1000)).toBeUndefined();
  expect([reservation("other").reserve(2 * MiB), reservation("other").grow(6 * MiB)]).toEqual([undefined, undefined]);
  await vi.advanceTimersByTimeAsync(31_000);
  await refused;
});

test("new work waits before it could leave none of the memory for results", async () => {
  const bodies = Array.from({ length: 5 }, () => reservation("a"));
  const waits = bodies.map((memory) => memory.reserve(8 * MiB));
  expect([waits.map(Boolean), reservation("a").grow(24 * MiB)]).toEqual([
    [false, false, false, false, true],
    undefined,
  ]);
  for (const memory of made.filter((each) => each !== bodies[4])) memory.release();
  await Promise.all([waits[4], vi.advanceTimersByTimeAsync(100)]);
  expect(reservedBytes()).toBe(8 * MiB);
});

test("the memory of a request that the runtime ended comes back, and so does that of abandoned work", async () => {
  await reservation("a").reserve(48 * MiB);
  vi.clearAllTimers();
  const abandoned = new AbortController();
  await Promise.all([reservation("b", abandoned.signal).reserve(48 * MiB), vi.advanceTimersByTimeAsync(21_000)]);
  abandoned.abort();
  await vi.advanceTimersByTimeAsync(5000);
  expect(reservedBytes()).toBe(0);
});

test("caches share what running work leaves, and give up what is cheap to load first", async () => {
  const evicted = [];
  const [policies, texts] = [false, true].map(
    (isCheap) => new Cache({ bytesOf: () => 5 * MiB, isCheap, onEvict: (value) => evicted.push(value) }),
  );
  for (const key of "abcd") policies.set(key, key);
  for (let index = 0; index < 30; index++) texts.set(String(index), index);
  expect([policies.get("a"), texts.get("0"), texts.get("29")]).toEqual(["a", undefined, 29]);
  expect(cachedBytes()).toBeLessThanOrEqual(48 * MiB);

  await reservation("a").reserve(48 * MiB);
  expect([..."abcd"].map((key) => policies.get(key))).toEqual(["a", undefined, "c", "d"]);
  expect(evicted.slice(-2)).toEqual([29, "b"]);
});

test("what started work waits for is not held back by that work's own memory", async () => {
  for (let count = 0; count < 4; count++) await reservation("a").reserve(7 * MiB);
  expect(reservation("a").reserveForStarted(20 * MiB)).toBeUndefined();
});

test("two edits that each need as much again take turns", async () => {
  const edit = () =>
    withReservation("a", async (memory) => {
      await memory.reserve(22 * MiB, 22 * MiB);
      await new Promise((resolve) => setTimeout(resolve, 1));
      await memory.reserve(22 * MiB);
      return "edited";
    });
  const [edits] = await Promise.all([Promise.all([edit(), edit()]), vi.runAllTimersAsync()]);
  expect(edits).toEqual(["edited", "edited"]);
});
