import { readdirSync, readFileSync } from "node:fs";
import { Agent, request } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

const HEADERS = { "content-type": "application/json", accept: "application/json, text/event-stream" };
const MS_PER_TICK = 10;

const quantile = (values, share) => values.toSorted((a, b) => a - b)[Math.floor(values.length * share)];
export const median = (values) => quantile(values, 0.5);

/** Opens a session, as a client of revision 2025-11-25 does. Returns what `measure` needs to call in it. */
export async function openSession(url, key) {
  const headers = { ...HEADERS, ...(key && { authorization: `Bearer ${key}` }) };
  const post = (message) =>
    fetch(url, { method: "POST", headers, body: JSON.stringify({ jsonrpc: "2.0", ...message }) });
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "bench", version: "1" } };
  const hello = await post({ id: 0, method: "initialize", params });
  await hello.text();
  Object.assign(headers, {
    "mcp-session-id": hello.headers.get("mcp-session-id"),
    "mcp-protocol-version": "2025-11-25",
  });
  await (await post({ method: "notifications/initialized" })).text();
  const { hostname, port, pathname, search } = new URL(url);
  return { hostname, port, path: pathname + search, method: "POST", headers };
}

let lastId = 0;
/** Whose turn it is in each list of sessions. A short run would otherwise never reach the end of a long list. */
const turns = new WeakMap();

function nextOf(sessions) {
  const turn = turns.get(sessions) ?? 0;
  turns.set(sessions, turn + 1);
  return sessions[turn % sessions.length];
}

/** Node's own client, since `fetch` would cost as much as what is measured. Every answer is checked. */
function call(session, agent) {
  const body = `{"jsonrpc":"2.0","id":${++lastId},"method":"tools/call","params":{"name":"tool_1","arguments":{"id":"a-42","limit":10}}}`;
  return new Promise((resolve, reject) => {
    const sending = request({ ...session, agent }, (response) => {
      let text = "";
      response.on("data", (chunk) => {
        text += chunk;
      });
      response.on("end", () =>
        text.includes('"text":"done"') ? resolve() : reject(new Error(`A call failed: ${text}`)),
      );
    });
    sending.on("error", reject).end(body);
  });
}

/**
 * Calls as fast as `connections` allow, going round the sessions. Each call follows a random pause of up to `pauseMs`.
 * `settle` waits for work that the calls left behind.
 */
export async function measure({ sessions, group, settle, pauseMs }, connections, ms) {
  const agent = new Agent({ keepAlive: true });
  const latencies = [];
  const [cpuBefore, startedAt] = [cpuOf(group), performance.now()];
  const keepCalling = async () => {
    for (let now = startedAt; now < startedAt + ms; ) {
      if (pauseMs) await sleep(Math.random() * pauseMs);
      const before = performance.now();
      await call(nextOf(sessions), agent);
      now = performance.now();
      latencies.push(now - before);
    }
  };
  await Promise.all(Array.from({ length: connections }, keepCalling));
  const perSecond = (latencies.length * 1000) / (performance.now() - startedAt);
  await settle?.();
  agent.destroy();
  return {
    p50: median(latencies),
    p99: quantile(latencies, 0.99),
    calls: latencies.length,
    perSecond,
    cpu: (cpuOf(group) - cpuBefore) / latencies.length,
  };
}

/** Milliseconds that a process group has used. Not a number where there is no /proc. */
function cpuOf(group) {
  if (process.platform !== "linux") return Number.NaN;
  const ticks = readdirSync("/proc")
    .filter(Number)
    .map((pid) => {
      try {
        const fields = readFileSync(`/proc/${pid}/stat`, "utf8").split(") ").at(-1).split(" ").map(Number);
        return fields[2] === group ? fields[11] + fields[12] : 0;
      } catch {
        return 0;
      }
    });
  return ticks.reduce((sum, each) => sum + each, 0) * MS_PER_TICK;
}

/** The subjects take turns, so that a busy moment slows them all. Each figure is the median of its rounds. */
export async function inTurns(subjects, connections, { rounds, ms }) {
  const results = subjects.map(() => []);
  for (let round = 0; round < rounds; round++) {
    for (const [index, subject] of subjects.entries()) results[index].push(await measure(subject, connections, ms));
  }
  return results.map((all) =>
    Object.fromEntries(Object.keys(all[0]).map((key) => [key, median(all.map((each) => each[key]))])),
  );
}

export function printTable(head, rows) {
  const cells = [head, ...rows].map((row) =>
    row.map((cell) => (typeof cell === "number" ? cell.toFixed(cell < 100 ? 2 : 0) : cell)),
  );
  const widths = head.map((_, column) => Math.max(...cells.map((row) => row[column].length)));
  for (const row of cells)
    console.log(
      row.map((cell, column) => (column === 0 ? cell.padEnd(widths[0]) : cell.padStart(widths[column]))).join("  "),
    );
}
