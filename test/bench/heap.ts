// Measures the operations whose cost grows with a policy's size or a workspace's tools, in workerd with V8's heap capped.
// Usage: node test/bench/heap.ts [--peak] [--cap MB] [--state DIR] [--program FILE] [PATTERN OF A CASE'S NAME]
// With --peak every collection is a full one, so that its trace gives the live heap. Run that under `stdbuf -oL`, or the
// end of the trace is lost. --state keeps the workspaces for the next run, and --program measures another checkout.
import { cpSync, existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { startGateway } from "../support/gateway.ts";
import { CASES, furnish, toolServer } from "./heap-cases.ts";

const { values: options, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    peak: { type: "boolean" },
    cap: { type: "string", default: "88" },
    state: { type: "string" },
    program: { type: "string" },
  },
});
const wanted = new RegExp(positionals[0] ?? "");
const tracing = options.peak
  ? "--min-semi-space-size=8 --max-semi-space-size=8 --gc-global --trace-gc"
  : "--max-semi-space-size=2";
const env = { MINIFLARE_WORKERD_V8_FLAGS: `--max-old-space-size=${options.cap} ${tracing}` };
const scratch = mkdtempSync(join(tmpdir(), "wicket-heap-"));
const furnished = options.state ?? join(scratch, "furnished");
const server = await toolServer();

function clientOf(gateway) {
  const send = async (path, init) => {
    const response = await fetch(gateway.url + path, { ...init, signal: AbortSignal.timeout(280_000) });
    return { status: response.status, text: await response.text() };
  };
  const api = (method, path, body) =>
    send(`/api/workspaces${path}`, {
      method,
      headers: { authorization: `Bearer ${gateway.adminToken}` },
      body: typeof body === "object" ? JSON.stringify(body) : body,
    });
  return { api, send, gateway, server };
}

/** Collects the live heap after each collection, in MB. The gateway's own record keeps only the end of its output. */
function traceOf(gateway) {
  const sizes = [];
  Object.defineProperty(gateway, "output", {
    get: () => "",
    set(text) {
      for (const [, size] of text.matchAll(/Mark-Compact.*?-> ([\d.]+) /g)) sizes.push(Number(size));
    },
  });
  return sizes;
}

const peakOf = (sizes) => (sizes.length > 0 ? `${Math.max(...sizes)} MB` : "too little to need a collection");

const times = new Map();

/** With its ratio to the save in the same group of cases, if that ran. */
function timeOf(name) {
  const [time, save] = [times.get(name), times.get(name.replace(/: .*/, ": save"))];
  return `${Math.round(time)} ms${save ? `, ${(time / save).toFixed(2)} × a save` : ""}`;
}

async function measure(name, { prepare, run, status = 200 }) {
  const state = join(scratch, "state");
  cpSync(furnished, state, { recursive: true });
  const gateway = await startGateway({ env, state, program: options.program });
  try {
    const client = clientOf(gateway);
    const prepared = await prepare?.(client);
    // The operation meets an isolate that has read nothing yet.
    if (prepare) await gateway.crash().then(() => gateway.launch());
    const sizes = traceOf(gateway);
    const start = performance.now();
    const reply = await run(client, prepared);
    times.set(name, performance.now() - start);
    const cost = options.peak ? peakOf(sizes) : timeOf(name);
    if (reply.status !== status) throw new Error(`${reply.status} after ${cost}: ${reply.text.slice(0, 200)}`);
    console.log(`fits   ${name}: ${cost}`);
  } catch (error) {
    console.log(`FAILED ${name}: ${error.message}`);
    process.exitCode = 1;
  } finally {
    await gateway.stop();
  }
}

try {
  if (!existsSync(furnished)) {
    const gateway = await startGateway({ state: furnished });
    await furnish(clientOf(gateway)).finally(() => gateway.crash());
  }
  for (const [name, each] of Object.entries(CASES)) if (wanted.test(name)) await measure(name, each);
} finally {
  await server.close();
  rmSync(scratch, { recursive: true, force: true });
}
