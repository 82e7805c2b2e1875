import { evictDurableObject } from "cloudflare:test";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { workspaceInside } from "../support/in-workerd.ts";

const FIELDS = {
  agent: ["a", "b", "c"],
  session: [null, "s1", "s2"],
  tool: ["t1", "t2", "rare"],
  outcome: ["allowed", "allowed", "denied", "unknown_tool"],
  status: ["ok", "ok", "error", "pending"],
};

const inOrder = (rows) =>
  rows.toSorted((one, other) => other.time - one.time || other.agent.localeCompare(one.agent) || other.seq - one.seq);
const idOf = ({ agent, seq, status }) => `${agent}-${seq} ${status}`;

test("pages, look-ups and counts equal a plain list's, however rows and their ends arrive", async () => {
  const shipment = fc.record({
    rows: fc.constantFrom(1, 3, 40, 300),
    agent: fc.constantFrom(...FIELDS.agent),
    times: fc.integer({ min: 1, max: 2 }),
    ends: fc.boolean(),
    evicts: fc.boolean(),
  });
  const filter = fc.record(
    {
      agents: fc.subarray(FIELDS.agent, { minLength: 1 }),
      session: fc.constant("s1"),
      tool: fc.constantFrom(...FIELDS.tool),
      outcome: fc.subarray(["allowed", "denied", "unknown_tool"], { minLength: 1 }),
      status: fc.constantFrom(...FIELDS.status),
    },
    { requiredKeys: [] },
  );
  const inputs = [
    fc.array(shipment, { minLength: 5, maxLength: 12 }),
    fc.array(filter, { minLength: 6, maxLength: 6 }),
  ];
  const property = fc.asyncProperty(...inputs, async (shipments, filters) => {
    const { id, objects } = await workspaceInside([]);
    const [all, since] = [[], Date.now() - 86_400_000];
    for (const { rows: count, agent, times, ends, evicts } of shipments) {
      // Each agent has its own pace, so a shipment is often older than those before it.
      const own = all.filter((row) => row.agent === agent);
      const patches = (ends ? own.filter(({ status }) => status === "pending") : []).map((row) => {
        Object.assign(row, { status: "error", duration_ms: 5 });
        return { seq: row.seq, time: row.time, status: "error", duration_ms: 5 };
      });
      const rows = Array.from({ length: count }, (_, index) => own.length + index + 1).map((seq) => ({
        ...{ agent, agent_name: agent, seq, time: since + (seq >> 1) * 9000, method: "tools/call", server: "main" },
        ...{ session: FIELDS.session[seq % 3], tool: FIELDS.tool[seq % 97 === 0 ? 2 : seq % 2], rule: "/r" },
        ...{ outcome: FIELDS.outcome[(seq >> 2) % 4], status: FIELDS.status[seq % 7] ?? "ok", argument_keys: [] },
      }));
      for (let sent = 0; sent < times; sent++)
        await objects.log().append(id, agent, JSON.stringify([...rows, ...patches]));
      all.push(...rows);
      if (evicts) await evictDurableObject(objects.log());
    }

    for (const given of [{}, ...filters]) {
      const { agents, outcome, ...equal } = given;
      const expected = all.filter(
        (row) =>
          (agents?.includes(row.agent) ?? true) &&
          (outcome?.includes(row.outcome) ?? true) &&
          Object.entries(equal).every(([key, value]) => row[key] === value),
      );
      const paged = [];
      for (let page = { next: undefined }, isFirst = true; isFirst || page.next; isFirst = false) {
        page = await objects.log().page({ ...given }, 70, page.next);
        paged.push(...page.rows);
      }
      expect(paged.map(idOf)).toEqual(inOrder(expected).map(idOf));
      const { overTime } = await objects.log().counts({ ...given, since: since - 1, until: Date.now() }, 3_600_000);
      expect(overTime.reduce((sum, { count }) => sum + count, 0)).toBe(expected.length);
    }
    const { agent, seq } = all[all.length >> 1];
    const { row, before, after } = await objects.log().find(agent, seq, 2);
    const near = all.filter((each) => each.agent === agent && Math.abs(each.seq - seq) <= 2);
    expect([...before, row, ...after].map(idOf)).toEqual(near.map(idOf));
  });
  await fc.assert(property, { seed: 1, numRuns: 12 });
});
