import { compare } from "./calls.ts";
import { fillLog, startFillable } from "./fill-log.ts";
import { median, printTable } from "./load.ts";
import { startServer, wicketSubject } from "./subjects.ts";

const ROWS = 1_000_000;
const ROUNDS = 15;
const ROW_EVERY_MS = 2000;

/** Filtered pages of a million rows, and what a call costs beside them. */
export async function benchLog() {
  const gateway = await startFillable();
  await measureLog(gateway).finally(gateway.stop);
}

async function measureLog(gateway) {
  const server = await startServer();
  const full = await wicketSubject("1,000,000 rows", gateway, server);
  const oldest = Date.now() - ROWS * ROW_EVERY_MS;
  await fillLog(gateway, full.id, ROWS, rowsFrom(oldest));

  const at = (row) => new Date(oldest + row * ROW_EVERY_MS).toISOString();
  const queries = [
    ...[
      "",
      "agent=agent-7",
      "tool=tool_42",
      "server=server-1",
      "outcome=allowed",
      "outcome=denied",
      "session=session-4321",
      "status=not_sent",
    ],
    ...[
      "agent=agent-7&tool=tool_42&outcome=denied",
      "server=server-1&outcome=allowed",
      "tool=nothing",
      "outcome=held",
      "status=unknown",
    ],
    ...[`until=${at(5000)}`, `outcome=denied&since=${at(400_000)}&until=${at(500_000)}`],
  ];
  const rows = [];
  for (const query of queries) {
    const times = [];
    let page;
    while (times.length < ROUNDS) {
      const startedAt = performance.now();
      page = await full.api("GET", `/calls?${query}`);
      times.push(performance.now() - startedAt);
    }
    rows.push([query.replace(/=\d{4}-[^&]+/g, "=…") || "no filter", String(page.calls.length), median(times)]);
  }
  printTable(["A page of 1,000,000 rows, through the API", "rows", "ms"], rows);
  await compare("Size of the log", [await wicketSubject("Empty", gateway, server), full]);
}

/** 20 agents call 200 tools of 4 servers in sessions of 100 calls, and one call in 20 is denied. */
function rowsFrom(oldest) {
  let seed = 1;
  const pick = (count) => {
    seed = (seed * 48_271) % 2_147_483_647;
    return seed % count;
  };
  return (seq) => {
    const [session, tool, isDenied] = [Math.floor(seq / 100), pick(200), pick(20) === 0];
    const agent = `agent-${session % 20}`;
    return {
      ...{ agent, agent_name: agent, seq, time: oldest + seq * ROW_EVERY_MS, session: `session-${session}` },
      ...{ method: "tools/call", server: `server-${tool % 4}`, tool: `tool_${tool}`, argument_keys: ["id"] },
      ...{ outcome: isDenied ? "denied" : "allowed", status: isDenied ? "not_sent" : "ok", duration_ms: 12 },
      ...{ rule: "/tools/tool_*", policy: "(workspace)", policy_revision: 1 },
    };
  };
}
