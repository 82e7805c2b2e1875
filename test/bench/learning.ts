import { mockServer, tool } from "../support/mock-server.ts";
import { newWorkspace } from "../support/workspace.ts";
import { fillLog, startFillable } from "./fill-log.ts";
import { median, printTable } from "./load.ts";

const CALLS = 100_000;
const MAX_CALLS_READ = 200_000;
const TOOLS = 200;
const MAX_MS = 10_000;
const RUNS = 3;
const POLICY = `default: allow
log_arguments: values
all_tools:
  deny_if: [{ conditions: [{ path: args.amount, op: gt, value: 1000 }] }]
`;

const USUAL = [
  (n) => ({ amount: n % 500, currency: n % 3 ? "eur" : "usd", customer_id: `c_${n}` }),
  (n) => ({ path: `/srv/team/p${n % 7}/notes-${n}.md`, content: `Line ${n}. ${"Some more words. ".repeat(20)}` }),
  (n) => ({ url: `https://h${n % 4}.example.com/items/${n}`, options: { timeout: n % 30, follow: false } }),
  (n) => ({ to: [`p${n}@example.com`, `q${n}@example.org`], subject: `Report ${n}`, body: "See the figures." }),
  (n) => ({ sql: `SELECT id, name FROM customers WHERE id = ${n} ORDER BY name LIMIT 10` }),
];
const usual = (n) => USUAL[n % USUAL.length](Math.floor(n / TOOLS));
const long = (n) => ({
  ...usual(n),
  rows: Array.from({ length: 400 }, (_, at) => ({ at, name: `Größe € ${n + at}` })),
});
const everNew = (n) => Object.fromEntries(Array.from({ length: 4 }, (_, at) => [`k${at}`, { [`n${n}`]: `/a/${n}` }]));

/** The learned profile with its replay, through the API. The runtime crashes if it needs more than 88 MB of heap. */
export async function benchLearning() {
  const env = { MINIFLARE_WORKERD_V8_FLAGS: "--max-old-space-size=88" };
  const gateway = await startFillable({ env });
  const names = Array.from({ length: TOOLS }, (_, index) => `tool_${index}`);
  const server = await mockServer(
    names.map((name) => tool(name, "Get a thing.")),
    { closeWith: () => {} },
  );
  try {
    const rows = [];
    for (const [label, argumentsOf, count, runs] of [
      ["usual arguments", usual, CALLS, RUNS],
      ["ever new keys", everNew, CALLS, 1],
      ["13 kB of arguments each", long, 5000, 1],
      ["more than are read", usual, MAX_CALLS_READ + 1000, 1],
    ]) {
      const space = await newWorkspace({ gateway, servers: { main: server }, policy: POLICY });
      await fill(gateway, space, count, (n) => [names[n % TOOLS], argumentsOf(n)]);
      const times = [];
      while (times.length < runs) times.push(await timeLearning(space, count));
      rows.push([`${count.toLocaleString("en-US")} calls, ${label}`, median(times)]);
    }
    printTable([`Learning a policy for ${TOOLS} tools`, "ms"], rows);
    if (rows[0][1] > MAX_MS) throw new Error(`Learning took over ${MAX_MS} ms.`);
  } finally {
    await server.close();
    await gateway.stop();
  }
}

async function timeLearning(space, count) {
  const startedAt = performance.now();
  const { learned, replay } = await space.must("GET", "/policy/recommend?profile=learned");
  const isWhole = learned.calls === Math.min(count, MAX_CALLS_READ) && learned.truncated === count > MAX_CALLS_READ;
  if (!isWhole || replay.changed_count > 0)
    throw new Error(`It learned from ${learned.calls} calls, and would change ${replay.changed_count}.`);
  return performance.now() - startedAt;
}

/** 20 agents take turns, with a call every two seconds. */
async function fill(gateway, space, count, callOf) {
  const oldest = Date.now() - count * 2000;
  const rowOf = (seq) => {
    const [[name, args], agent] = [callOf(seq), `agent-${Math.floor(seq / 1000) % 20}`];
    return {
      ...{ agent, agent_name: agent, seq, time: oldest + seq * 2000, session: `session-${Math.floor(seq / 100)}` },
      ...{ method: "tools/call", server: "main", tool: name, outcome: "allowed", rule: "(default allow)" },
      ...{ policy: "(workspace)", policy_revision: 1, status: "ok", duration_ms: 12 },
      ...{ argument_keys: Object.keys(args), arguments: JSON.stringify(args) },
    };
  };
  await fillLog(gateway, space.id, count, rowOf);
}
