import { evictDurableObject, runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import * as fc from "fast-check";
import { expect, test } from "vitest";
import { MIGRATIONS } from "../../src/state/log/migrations.ts";
import { OldCalls } from "../../src/state/log/old-calls.ts";
import { eventually, intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

const [MINUTE, HOUR, DAY] = [60_000, 3_600_000, 86_400_000];
const OUTCOMES = ["allowed", "allowed", "denied", "unknown_tool", "approval_pending"];

/** Calls that are spread evenly over the `span` before now, by 7 agents of 11 tools. */
const rowsOf = (count, span, from = 0, now = Date.now()) =>
  Array.from({ length: count }, (_, index) => ({
    ...{ agent: `a${index % 7}`, agent_name: "a", seq: from + index, session: null, method: "tools/call" },
    ...{ time: now - span + Math.floor((index * span) / count), server: "main", tool: `t${index % 11}` },
    ...{ outcome: OUTCOMES[index % 5], rule: `/r${index % 2}`, argument_keys: [], status: "ok", duration_ms: 1 },
  }));
const sum = ({ counts }) => counts.reduce((total, { count }) => total + count, 0);

test("counts equal the rows for any period and filter, also after late rows and expiry", async () => {
  const { id, api, objects } = await workspaceInside([]);
  const now = Date.now();
  const queries = fc.record(
    {
      since: fc.integer({ min: 0, max: 3 * DAY }).map((ago) => now - ago),
      span: fc.constantFrom(20_000, 90_000, 5 * HOUR, 3 * DAY),
      interval: fc.constantFrom("hour", "day"),
      ...{
        agent: fc.constant("a1"),
        tool: fc.constant("t3"),
        outcome: fc.constant("unknown_tool"),
        rule: fc.constant("/r1"),
      },
    },
    { requiredKeys: ["since", "span", "interval"] },
  );
  const agreesWith = (rows) =>
    fc.assert(
      fc.asyncProperty(queries, async ({ since, span, interval, ...filter }) => {
        const query = new URLSearchParams({ ...filter, interval, since, until: since + span });
        const expected = rows.filter(
          (row) =>
            row.time >= since &&
            row.time < since + span &&
            Object.keys(filter).every((key) => row[key] === filter[key]),
        );
        expect(sum(await api("GET", `/calls/counts?${query}`))).toBe(expected.length);
      }),
      { seed: 20, numRuns: 40 },
    );

  const [early, late] = [rowsOf(3000, 3 * DAY, 0, now), rowsOf(500, 3 * DAY, 5000, now)];
  await objects.log().ingest(id, early);
  await agreesWith(early);
  await objects.log().ingest(id, [...late, ...early.slice(0, 100)]);
  await agreesWith([...early, ...late]);
  await api("PATCH", "", { log_retention_days: 1 });
  await eventually(async () => expect((await api("GET", `/calls?until=${now - DAY}`)).calls).toEqual([]));
  const oldest = await runInDurableObject(objects.log(), (log) => log.blocks.oldestTime());
  await agreesWith([...early, ...late].filter(({ time }) => time >= oldest));
});

test("the reads of an open dashboard do not grow with the number of calls", async () => {
  const rowsRead = async (calls) => {
    const { id, api, objects } = await workspaceInside([]);
    // More calls bring more combinations of agent and tool.
    const rows = rowsOf(calls, 23 * HOUR).map((row) => ({ ...row, tool: `t${row.seq % 997}` }));
    await objects.log().ingest(id, rows);
    const refresh = () =>
      Promise.all(["/calls/counts", "/calls?superseded=false&limit=50"].map((path) => api("GET", path)));
    await refresh();
    const cursors = [];
    const sql = await runInDurableObject(objects.log(), (_, { storage }) => Object.getPrototypeOf(storage.sql));
    const spy = intercept(sql, "exec", (exec, ...args) => cursors[cursors.push(exec(...args)) - 1]);
    expect(sum((await refresh())[0])).toBe(calls);
    spy.mockRestore();
    return runInDurableObject(objects.log(), () => cursors.reduce((total, { rowsRead }) => total + rowsRead, 0));
  };
  expect((await rowsRead(10_000)) / (await rowsRead(2000))).toBeLessThan(1.2);
});

test("every call is found by its id, however far back it is", async () => {
  const { id, api, objects } = await workspaceInside([]);
  const rows = rowsOf(700, 20 * DAY);
  await objects.log().ingest(id, rows);
  for (const { agent, seq, time } of [0, 1, 350, 698, 699].map((index) => rows[index])) {
    const call = await api("GET", `/calls/${agent}-${seq}?around=1`);
    const beside = [seq - 7, seq + 7].filter((each) => rows[each]).map((each) => `${agent}-${each}`);
    expect([Date.parse(call.time), [...call.before, ...call.after].map((each) => each.id)]).toEqual([time, beside]);
  }
});

test("a log of 0.1.0 is counted whole while its rows are moved, and its approved calls then count once", async () => {
  const { id, api, objects } = await workspaceInside([]);
  await runInDurableObject(objects.log(), async (log, { storage: { sql } }) => {
    await log.erase();
    sql.exec(`CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID; ${MIGRATIONS[0]}`);
    sql.exec("INSERT INTO facts VALUES ('schema', '1'), ('workspace', ?)", JSON.stringify(id));
    sql.exec("INSERT INTO series VALUES (1, 'a', 'main', 't', 'allowed'), (2, 'a', 'main', 't', 'approval_pending')");
    for (let seq = 0; seq < 5000; seq++) {
      const outcome = seq === 10 ? "approval_pending" : "allowed";
      const approval_id = seq === 10 || seq === 4000 ? "x" : undefined;
      const facts = { method: "tools/call", server: "main", outcome, rule: "/r", argument_keys: [], approval_id };
      const row = [Date.now() - HOUR + seq, seq, seq === 10 ? 2 : 1, JSON.stringify(facts)];
      sql.exec("INSERT INTO calls VALUES (?, 'a', ?, ?, NULL, 't', 'ok', 1, ?)", ...row);
    }
  });
  await evictDurableObject(objects.log());
  expect(sum(await api("GET", "/calls/counts"))).toBe(5000);
  await eventually(async () => expect(sum(await api("GET", "/calls/counts?rule=/r"))).toBe(4999));
});

test("long rows of 0.1.0 are moved a few at a time", async () => {
  const { objects } = await workspaceInside([]);
  const taken = await runInDurableObject(objects.log(), ({ db }) => {
    const facts = JSON.stringify({ arguments: "x".repeat(16_000) });
    for (let seq = 0; seq < 300; seq++)
      db.run("INSERT INTO calls VALUES (1, 'a', ?, 1, NULL, 't', 'ok', 1, ?)", seq, facts);
    return new OldCalls(db).takeSome().length;
  });
  expect(taken).toBe(125);
});

test("results are sealed, go when their days are up, and make way for calls in a full log", async () => {
  const { id, agent, server, api, call, objects } = await workspaceInside(["a"], { default: "allow" });
  const stored = () =>
    runInDurableObject(objects.log(), (log) => log.db.column("SELECT sealed FROM results ORDER BY rowid"));
  server.result = { content: [{ type: "text", text: "private words" }] };
  await api("PATCH", "", { log_results: true, log_results_days: 2, log_max_megabytes: 1 });
  await call("a");
  await eventually(async () => expect(await stored()).toEqual([expect.stringMatching(/^v1\.[\w.-]+$/)]));
  expect((await api("GET", `/calls/${agent.id}-1/result`)).value).toMatchObject(server.result);

  skipAhead(2 * DAY + MINUTE);
  await runDurableObjectAlarm(objects.log());
  expect(await stored()).toEqual([]);

  const large = { kind: "result", text: JSON.stringify("x".repeat(60_000)), isCut: false };
  for (let seq = 0; seq < 30; seq++) await objects.log().keepResult(id, `a-${seq}`, large);
  expect((await api("GET", "")).log.bytes).toBeLessThan(1_100_000);
  expect(await objects.log().hasResult(id, "a-29")).toBe(true);
  for (const from of [0, 5000]) expect(await objects.log().ingest(id, rowsOf(500, HOUR, from))).toBe(true);
});
