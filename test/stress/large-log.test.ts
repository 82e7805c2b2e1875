import { expect, onTestFinished, test } from "vitest";
import { signedIn } from "../dashboard/visitor.ts";
import { callObject, metered, startStrict } from "../support/strict-gateway.ts";
import { newWorkspace, OPEN } from "../support/workspace.ts";
import { report, sized } from "./run.ts";

const SPAN_MS = 23 * 3_600_000;
const BATCH = 2000;
const REFRESHES = 5;

/** Calls of 20 agents to 200 tools, spread evenly over the last day. One in 20 is denied. */
function rowsOf(from, total, now) {
  return Array.from({ length: BATCH }, (_, index) => from + index).map((seq) => ({
    ...{ agent: `a${Math.floor(seq / 100) % 20}`, agent_name: "a", seq, session: null, method: "tools/call" },
    ...{ time: now - SPAN_MS + Math.floor((seq * SPAN_MS) / total), server: "main", tool: `t${(seq * 7919) % 200}` },
    ...(seq % 20 === 0 ? { outcome: "denied", status: "not_sent" } : { outcome: "allowed", status: "ok" }),
    ...{ rule: "/all_tools", argument_keys: [], duration_ms: 1 },
  }));
}

test("an open dashboard reads about as many rows for a large log as for a small one", async () => {
  const gateway = await startStrict();
  onTestFinished(gateway.stop);
  const user = await signedIn(gateway.adminToken, gateway);

  async function rowsRead(total) {
    const space = await newWorkspace({ gateway, policy: OPEN });
    const [{ id }, now] = [await callObject(gateway, "REGISTRY", "registry", "find", space.id), Date.now()];
    for (let from = 0; from < total; from += BATCH)
      await callObject(gateway, "LOGS", id, "ingest", id, rowsOf(from, total, now));
    const refresh = async () => {
      for (const page of ["", "/activity"]) expect((await user.get(`/w/${space.id}${page}`)).status).toBe(200);
    };
    const { counts } = await space.must("GET", "/calls/counts");
    expect(counts.reduce((sum, { count }) => sum + count, 0)).toBe(total);
    await refresh();
    const { objects } = await metered(gateway, async () => {
      for (let count = 0; count < REFRESHES; count++) await refresh();
    });
    return Object.values(objects).reduce((sum, each) => sum + each.rowsRead, 0) / REFRESHES;
  }

  const calls = sized(1_000_000, 40_000);
  const [small, large] = [await rowsRead(10_000), await rowsRead(calls)];
  report({ calls, rowsForEachRefresh: { small, large } });
  expect(large).toBeLessThanOrEqual(2 * small);
});
