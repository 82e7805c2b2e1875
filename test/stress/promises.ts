import { expect } from "vitest";
import { eventually, tally } from "../support/workspace.ts";
import { wholeLog } from "./run.ts";
import { ALLOWANCE, BASELINE_MAX, GUEST_TOOLS, TOOLS } from "./workload.ts";

/** A failed shipment of log rows is tried again within a minute. */
const CATCH_UP_MS = 90_000;

const RULES = [
  "/flow",
  "baseline:/tools/vetoed/action",
  "baseline:/tools/capped/rate_limit",
  "/tools/per_session/rate_limit",
  "/tools/per_session/rate_limit/agent_max",
  "/tools/per_agent/rate_limit",
  "/tools/per_workspace/rate_limit",
  "/tools/relayed/rate_limit",
  "/tools/tip/limits/0",
  "/tools/pay/limits/1",
];

/** Fails until the workload has done enough for `expectPromisesKept` to mean something. */
export function expectEverythingTried({ record: { seen, answers, guests, decisions } }) {
  const unseen = [...TOOLS, ...GUEST_TOOLS].filter((name) => !seen.some(({ tool }) => tool === name));
  expect(unseen).toEqual(["banned", "vetoed"]);
  expect(RULES.filter((rule) => !answers.includes(rule))).toEqual([]);
  const revoked = guests.filter(({ state }) => state === "revoked").map(({ path }) => path.split("/")[1]);
  expect(revoked).toEqual(expect.arrayContaining(["agents", "members"]));
  expect(decisions.map(({ decision }) => decision)).toContain("reject");
}

/** Judges a workload that has ended, once the faults have too. Returns its figures. */
export async function expectPromisesKept(workload) {
  const { seen, answers, saves, guests, approved, decisions } = workload.record;
  const figures = {
    calls: answers.length,
    forwarded: seen.length,
    approvalsUsed: seen.filter(({ tool }) => tool === "drop").length,
    refusedByFlow: answers.filter((rule) => rule === "/flow").length,
    saves: saves.length,
    guests: guests.length,
    revocations: guests.filter(({ state }) => state === "revoked").length,
    decisions: decisions.length,
  };
  expect(seen.filter(({ forbidden }) => forbidden)).toEqual([]);
  expect(seen.filter(({ tool, id }) => tool === "drop" && !approved.has(id))).toEqual([]);
  expect(repeated(seen.map(({ id }) => id))).toEqual([]);
  expect(overruns(seen)).toEqual([]);
  await expectChangesKept(workload);
  await expectLogComplete(workload);
  return figures;
}

const repeated = (values) => Object.entries(tally(values)).filter(([, count]) => count > 1);

/** Counts again what the server saw, without the gateway's help. */
function overruns(seen) {
  const used = new Map();
  return seen.flatMap(({ tool, agent, era, amount, under }) => {
    const charges = {
      per_session: { session: agent + era, allSessions: agent },
      per_agent: { agent },
      per_workspace: { workspace: "" },
      relayed: { relayed: agent },
      capped: { baseline: agent },
      tip: { agentCents: agent },
      pay: { agentCents: agent, workspaceCents: "" },
    };
    return Object.entries(charges[tool] ?? {}).flatMap(([limit, holder]) => {
      const counter = `${limit} ${holder}`;
      used.set(counter, (used.get(counter) ?? 0) + (amount ? Math.round(amount * 100) : 1));
      const max = limit === "baseline" ? BASELINE_MAX : Math.ceil(ALLOWANCE[limit] * under);
      return used.get(counter) > max ? `${counter}: ${used.get(counter)} of ${max}` : [];
    });
  });
}

async function expectChangesKept({ space, sessions, record: { generation, saves, guests, decisions } }) {
  for (const save of saves) {
    const { text } = await space.must("GET", `/policy/history/${save.revision}`);
    expect(JSON.parse(text).tools.versioned.deny_if[0].conditions[0].value).toBe(save.generation);
  }
  for (const { client } of sessions) {
    expect(await client.outcome("versioned", { id: "last", generation: generation.saved - 1 })).toBe("denied");
  }
  for (const { client, state } of guests.filter((guest) => guest.state !== "in doubt")) {
    expect((await client.request("tools/list")).status).toBe(state === "revoked" ? 401 : 200);
  }
  await eventually(async () => {
    for (const { id, decision } of decisions) {
      const { status } = await space.must("GET", `/approvals/${id}`);
      expect(decision === "approve" ? ["approved", "used"] : ["rejected"]).toContain(status);
    }
  }, CATCH_UP_MS);
}

function expectLogComplete({ space, record: { seen } }) {
  return eventually(async () => {
    const rows = await wholeLog(space, "outcome=allowed");
    const sent = rows.filter(({ status }) => status !== "not_sent");
    const timesLogged = tally(sent.map(({ arguments: args }) => args.id));
    expect(seen.filter(({ id }) => timesLogged[id] !== 1)).toEqual([]);
    expect(repeated(rows.map(({ id }) => id))).toEqual([]);
    expect(repeated(sent.flatMap(({ approval_id }) => approval_id ?? []))).toEqual([]);
  }, CATCH_UP_MS);
}
