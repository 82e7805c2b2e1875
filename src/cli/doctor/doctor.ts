import { setMaxListeners } from "node:events";
import { constants } from "node:os";
import { messageOf, quote } from "../../text/strings.ts";
import { ApiClient } from "../api-client.ts";
import { type GlobalOptions, tokenOf, urlOf } from "../connection.ts";
import { Exit, Failure } from "../failure.ts";
import { notAGateway } from "../no-gateway.ts";
import { note, refuseIf, show } from "../output.ts";
import { CHECKS, type Check, setup } from "./checks.ts";
import { type Latency, measureLatency } from "./latency.ts";
import { type CheckResult, type DoctorReport, reportLines } from "./report.ts";
import { ScratchWorkspace } from "./workspace.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

export interface DoctorOptions extends GlobalOptions {
  timeout: number;
}

/** Checks a running gateway in a scratch workspace, which it deletes however the checks end. */
export async function doctor(options: DoctorOptions): Promise<void> {
  const [url, token] = [urlOf(options), tokenOf(options)];
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const timedOut = new Failure(`${url} had not answered after ${options.timeout} s (--timeout).`, Exit.unreachable);
  setTimeout(() => stopping.abort(timedOut), options.timeout * 1000).unref();
  await requireAdmin(url, token, stopping.signal);

  const workspace = new ScratchWorkspace(url, token, stopping.signal);
  // Nothing more is printed until the workspace is deleted, because a write to a closed pipe ends the process.
  note(`Checking ${url} in the scratch workspace ${workspace.name}…`);
  // A repeated signal changes nothing: npm and npx pass on a Ctrl-C that the terminal has already delivered.
  for (const name of SIGNALS) {
    process.on(name, () => {
      process.exitCode = 128 + constants.signals[name];
      stopping.abort();
    });
  }

  const found = await runChecks(workspace);
  stopping.abort();
  const cleanup = await workspace.delete();
  const ok = cleanup.done && found.checks.every(({ status }) => status === "passed");
  refuseIf(!ok && !process.exitCode);
  show(options, { ok, url, workspace: workspace.name, ...found, cleanup }, reportLines);
}

async function requireAdmin(url: string, token: string, signal: AbortSignal): Promise<void> {
  const me = await new ApiClient(url, token, "", undefined, signal).call("GET /me").catch((error: unknown) => {
    signal.throwIfAborted();
    const reply = error instanceof Failure ? error.reply : undefined;
    // Wicket refuses this route only for the token, so any other refusal is some other service's.
    throw reply && reply.status < 500 && reply.code !== "unauthorized" ? notAGateway(url, reply) : error;
  });
  if (typeof me?.role !== "string" || typeof me.name !== "string") throw notAGateway(url, { status: 200 });
  if (me.role !== "owner")
    throw new Failure(
      `This is the token of the member ${quote(me.name)}, who cannot create the scratch workspace. Use the gateway's ADMIN_TOKEN.`,
    );
}

/** Never throws: whatever goes wrong is the result of a check. */
async function runChecks(workspace: ScratchWorkspace): Promise<Pick<DoctorReport, "checks" | "latency">> {
  let latency: Latency | null = null;
  const measure: Check = async () => {
    latency = await measureLatency(workspace);
    return `Checking and logging a call adds ${latency.added_ms.toFixed(1)} ms: a denied call less the round trip, below.`;
  };
  const first = await resultOf("setup", setup, workspace);
  const checks = [first];
  for (const [name, check] of Object.entries({ ...CHECKS, latency: measure })) {
    const canRun = first.status === "passed" && !workspace.signal.aborted;
    checks.push(canRun ? await resultOf(name, check, workspace) : { name, status: "skipped", detail: "Not run." });
  }
  return { checks, latency };
}

async function resultOf(name: string, check: Check, workspace: ScratchWorkspace): Promise<CheckResult> {
  try {
    return { name, status: "passed", detail: await check(workspace) };
  } catch (thrown) {
    const { aborted, reason } = workspace.signal;
    if (aborted && !(reason instanceof Failure)) return { name, status: "skipped", detail: "Interrupted." };
    return { name, status: "failed", detail: messageOf(aborted ? reason : thrown) };
  }
}
