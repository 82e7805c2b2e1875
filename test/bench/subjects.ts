// What the benchmarks call: each in a process group of its own, on loopback, ended when the run ends.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { spawnTunnel } from "../support/spawn-tunnel.ts";
import { openSession } from "./load.ts";

const here = (name) => fileURLToPath(new URL(name, import.meta.url));
const PEERS = here("../../dist/bench-peers");
const CIVIC = "@civic/passthrough-mcp-server";
/** Longer than rows wait to be shipped, so that shipping counts toward the calls that caused it. */
const SHIPPING_MS = 1300;

/** A key, a limit and the log are all on. */
const POLICY = { default: "deny", tools: { "tool_*": { rate_limit: { max: 100_000_000, window: 60 } } } };

/** Resolves to the first line that is a URL. */
async function startProcess(args, env = {}) {
  const child = spawn(process.execPath, args, {
    detached: true,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  process.on("exit", () => child.exitCode === null && process.kill(-child.pid, "SIGKILL"));
  const lines = createInterface(child.stdout);
  const origin = await Promise.race([
    new Promise((resolve) => lines.on("line", (line) => line.startsWith("http://") && resolve(line))),
    once(child, "exit").then(() => Promise.reject(new Error(`${args.at(-1)} did not start.`))),
  ]);
  return { origin, group: child.pid };
}

async function subjectAt(name, { origin, group }) {
  return { name, origin, group, sessions: [await openSession(`${origin}/mcp`)] };
}

export async function startServer() {
  return subjectAt("The server alone", await startProcess([here("server.ts")]));
}

export async function startFloor(server, gateway, objects = 1) {
  const env = { SERVER_URL: `${server.origin}/mcp`, STATE: join(gateway.state, `floor-${objects}`) };
  const { origin, group } = await startProcess([here("floor/host.ts")], env);
  const sessions = [];
  while (sessions.length < objects) sessions.push(await openSession(`${origin}/mcp?${sessions.length}`));
  return { name: "Floor: one durable write", origin, group, sessions };
}

/** The floor without its write: what any Worker pays to pass a call on. */
export async function withoutWrite(floor) {
  return { ...floor, name: "A Worker that only forwards", sessions: [await openSession(`${floor.origin}/mcp?bare`)] };
}

/** A peer is installed apart from the product's dependencies, the first time that it is needed. */
function peer(name, version, entry) {
  const program = join(PEERS, "node_modules", name, "dist", entry);
  if (!existsSync(program)) {
    mkdirSync(PEERS, { recursive: true });
    const options = ["--prefix", PEERS, "--ignore-scripts", "--no-audit", "--no-fund"];
    execFileSync("npm", ["install", ...options, `${name}@${version}`], { stdio: ["ignore", 2, 2] });
  }
  return ["--import", here("on-loopback.ts"), program];
}

export async function startCivic(server) {
  const env = { TARGET_SERVER_URL: server.origin, LOG_LEVEL: "error" };
  return subjectAt("Civic passthrough", await startProcess(peer(CIVIC, "0.12.1", "cli.js"), env));
}

/** Like a tunnel, it keeps a process for each session. */
export async function startSupergateway(command) {
  const options = ["--outputTransport", "streamableHttp", "--stateful", "--logLevel", "none"];
  const stdio = ["--stdio", command.map((word) => JSON.stringify(word)).join(" ")];
  return subjectAt(
    "supergateway",
    await startProcess([...peer("supergateway", "4.0.0", "index.js"), ...stdio, ...options]),
  );
}

/** A new workspace in front of the server, with a session for each agent. A `command` is served by a tunnel. */
export async function wicketSubject(name, gateway, server, { tools = 10, agents = 1, query = "", policy = {} } = {}) {
  const id = crypto.randomUUID();
  const api = async (method, path, body) => {
    const response = await fetch(`${gateway.url}/api/workspaces${path}`, {
      method,
      headers: { authorization: `Bearer ${gateway.adminToken}` },
      body: JSON.stringify(body),
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  await api("POST", "", { id });
  if (server.command) await spawnTunnel(gateway, id, ["main", "--", ...server.command]);
  else await api("PUT", `/${id}/servers/main`, { url: `${server.origin}/mcp?tools=${tools}${query}` });
  await api("PUT", `/${id}/policy`, { ...POLICY, ...policy });
  const sessions = [];
  while (sessions.length < agents) {
    const { url, key } = await api("POST", `/${id}/agents`, { name: "bench" });
    sessions.push(await openSession(url, key));
  }
  return {
    name,
    id,
    sessions,
    group: gateway.pid,
    settle: () => sleep(SHIPPING_MS),
    api: (method, path, body) => api(method, `/${id}${path}`, body),
  };
}
