import { cpSync, globSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DatabaseSync } from "node:sqlite";
import { beforeAll, expect, test } from "vitest";
import { MAX_SESSIONS } from "../../src/state/agent/sessions.ts";
import { rawClient } from "../support/clients.ts";
import { startStrict } from "../support/strict-gateway.ts";
import { eventually, guarded, tally } from "../support/workspace.ts";
import { flood, report, sized } from "./run.ts";

const WIDTH = 64;
const MONTH = 30 * 86_400;

let gateway;
beforeAll(async () => {
  gateway = await startStrict();
  return gateway.stop;
});

/** How many objects exist, and the rows of each class's tables. Read from a copy, since the runtime has them open. */
function stored() {
  const copy = mkdtempSync(join(tmpdir(), "wicket-test-"));
  try {
    cpSync(join(gateway.state, "v3/do"), copy, { recursive: true });
    const files = globSync("*/*.sqlite", { cwd: copy });
    const counts = { objects: files.length };
    for (const file of files) {
      const database = new DatabaseSync(join(copy, file));
      for (const { name } of database.prepare("SELECT name FROM sqlite_master WHERE type = 'table'").all()) {
        const table = `${/-(\w+)/.exec(file)[1]}.${name}`;
        counts[table] = (counts[table] ?? 0) + database.prepare(`SELECT count(*) AS n FROM "${name}"`).get().n;
      }
      database.close();
    }
    return counts;
  } finally {
    rmSync(copy, { recursive: true });
  }
}

const logBlocks = (count) => ({ "Log.blocks": count, "Log.block_terms": count, "Log.block_terms_docsize": count });

/** Waits until no table has gained more than its bound since `before`. One that `bounds` leaves out may gain a few rows. */
const expectGrowthWithin = (before, bounds) =>
  eventually(() => {
    const growth = Object.entries(stored()).map(([table, count]) => [table, count - (before[table] ?? 0)]);
    expect(growth.filter(([table, rows]) => rows > (bounds[table] ?? 30))).toEqual([]);
  }, 30_000);

test("refused calls leave nothing but log rows, and the log keeps to its size", async () => {
  const limits = [
    { counter: "own", scope: "session", window: MONTH, max: 100 },
    { counter: "shared", scope: "workspace", window: MONTH, max: 1 },
  ];
  const tools = { spent: { limits }, drop: { action: "require_approval" } };
  const policy = { default: "deny", approval_wait: 0, tools };
  const { server, space, client } = await guarded(["spent", "drop", "banned"], policy, { gateway, client: "modern" });
  await space.must("PATCH", "", { log_max_megabytes: 1 });
  await client.call("spent");
  await space.loggedCalls(1);
  const before = stored();

  const { key } = space.agent;
  const alteredKey = (index) => key.slice(0, 20) + String(index).padStart(8, "0") + key.slice(28);
  const kinds = [
    (index) => client.outcome("spent", {}, { "wicket-session": `label-${index}` }),
    (index) => client.outcome("banned", { [`key-${index}`.padEnd(100, "x")]: 1 }),
    (index) => client.outcome(`made-up-${index}`.padEnd(250, "x")),
    (index) => client.outcome("drop", { index }),
    async (index) => (await client.call("spent", {}, { authorization: `Bearer ${alteredKey(index)}` })).status,
  ];
  const refusals = sized(20_000, 3000);
  const outcomes = tally(await flood(refusals, WIDTH, (index) => kinds[index % kinds.length](index)));
  const each = refusals / kinds.length;
  expect(outcomes).toEqual({
    rate_limited: 2 * each - 20,
    approval_pending: 20,
    denied: each,
    "-32602": each,
    401: each,
  });

  await expectGrowthWithin(before, { objects: 0, ...logBlocks(Infinity) });
  const { bytes } = (await space.must("GET", "")).log;
  // The limit, and the one batch that passed it.
  expect(bytes).toBeLessThan(2_500_000);
  expect([server.calls.length, (await space.loggedCalls(1, "outcome=allowed")).length]).toEqual([1, 1]);
  report({ refusals, logBytes: bytes });
});

test.skipIf(sized(false, true))("new sessions and new labels make room for themselves", async () => {
  const { server, space, client } = await guarded(["a"], { default: "allow" }, { gateway, client: "modern" });
  await client.call("a");
  await space.loggedCalls(1);
  const before = stored();

  const [sessions, labels] = [1.5 * MAX_SESSIONS, 2.5 * MAX_SESSIONS];
  await flood(sessions, WIDTH, () => rawClient(space.agent));
  const outcomes = await flood(labels, WIDTH, (index) =>
    client.outcome("a", {}, { "wicket-session": `label-${index}` }),
  );
  expect(tally(outcomes)).toEqual({ allowed: labels });
  const bounds = { "Agent.sessions": MAX_SESSIONS, "Agent.upstream_sessions": 2 * MAX_SESSIONS };
  await expectGrowthWithin(before, { objects: 0, ...bounds, ...logBlocks(labels / 100) });
  report({ sessions, labels, endedAtServer: server.received("DELETE").length });
});

test("an agent that floods costs another none of its calls", async () => {
  const policy = { default: "allow", all_tools: { rate_limit: { max: 200, scope: "agent", window: MONTH } } };
  const { server, space, client: flooder } = await guarded(["a"], policy, { gateway, client: "modern" });
  const worker = await (await space.addAgent({ name: "worker" })).raw("legacy");
  const attempts = sized(10_000, 1500);
  const flooding = flood(attempts, 4 * WIDTH, () => flooder.outcome("a"));
  const [flooded, worked] = await Promise.all([flooding, flood(100, 1, () => worker.outcome("a"))]);
  expect([tally(worked), tally(flooded)]).toEqual([{ allowed: 100 }, { allowed: 200, rate_limited: attempts - 200 }]);
  expect([server.calls.length, (await space.loggedCalls(100, "agent=worker")).length]).toEqual([300, 100]);
});
