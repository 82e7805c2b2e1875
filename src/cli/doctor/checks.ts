// Each check returns what it found to be true, or throws a `Failure` that says what happened instead.

import { pause } from "../../async/timing.ts";
import { oneLine, plural } from "../../text/strings.ts";
import { Failure } from "../failure.ts";
import type { Agent, Answer } from "./agent.ts";
import { TOOLS } from "./server.ts";
import type { ScratchWorkspace } from "./workspace.ts";

const LIMIT = 10;
const CONCURRENT_CALLS = 40;
/** The log is normally at most 5 s behind. */
const LOG_WAIT_MS = 15_000;

export type Check = (workspace: ScratchWorkspace) => Promise<string>;

/** In the order in which they run. Each has an agent of its own, so that one failure causes no other. */
export const CHECKS: Record<string, Check> = { denial, limit, policy, revocation, log };

/** The other checks mean nothing unless an allowed call gets through. */
export async function setup(workspace: ScratchWorkspace): Promise<string> {
  await workspace.create();
  await workspace.connect();
  await savePolicy(workspace, {});
  expectRun(workspace, await (await workspace.addAgent()).call("echo"));
  return "An allowed call reached the test server on this machine, and its answer came back.";
}

async function denial(workspace: ScratchWorkspace): Promise<string> {
  const agent = await workspace.addAgent();
  await expectStopped(workspace, "A denied call", await agent.call("echo_denied"), "denied");
  return "A call that the policy denies was refused, and the server never saw it.";
}

async function limit(workspace: ScratchWorkspace): Promise<string> {
  const agent = await workspace.addAgent();
  const answers = await Promise.all(Array.from({ length: CONCURRENT_CALLS }, () => agent.call("echo_limited")));
  await flushTunnel(workspace);
  const ran = workspace.server.calls.filter(({ tool }) => tool === "echo_limited").length;
  const found = `Of ${CONCURRENT_CALLS} calls at once under a limit of ${LIMIT}, the server ran ${ran}.`;
  const odd = answers.find(
    ({ id, outcome }) => outcome !== (workspace.server.timesRun(id) ? "allowed" : "rate_limited"),
  );
  if (odd)
    throw new Failure(`${found} One that ${workspace.server.timesRun(odd.id) ? "ran" : "did not run"} ${told(odd)}`);
  if (ran !== LIMIT) throw new Failure(found);
  return found;
}

async function policy(workspace: ScratchWorkspace): Promise<string> {
  const agent = await workspace.addAgent();
  // The first call leaves the old policy in the gateway's caches.
  expectRun(workspace, await agent.call("echo_changed"));
  await savePolicy(workspace, { action: "deny" });
  await expectStopped(workspace, "A call that the new policy denies", await agent.call("echo_changed"), "denied");
  return "A policy saved through the API stopped the very next call.";
}

async function revocation(workspace: ScratchWorkspace): Promise<string> {
  const agent = await workspace.addAgent();
  expectRun(workspace, await agent.call("echo"));
  await workspace.api.call("DELETE /agents/:agent", { agent: agent.id });
  await expectStopped(workspace, "A call with a revoked key", await agent.call("echo"), "unauthorized");
  return "A key that had just worked was revoked, and its next call never reached the server.";
}

async function log(workspace: ScratchWorkspace): Promise<string> {
  const { agents, api, server, signal } = workspace;
  const refusals = agents
    .flatMap(({ answers }) => answers)
    .filter(({ outcome }) => outcome === "denied" || outcome === "rate_limited");
  for (const end = Date.now() + LOG_WAIT_MS; ; await pause(250, signal)) {
    const { calls: rows } = await api.call("GET /calls", { limit: 1000 });
    const happened = [...server.calls.map(({ tool }) => ({ tool, outcome: "allowed" })), ...refusals];
    const difference = firstDifference(happened, rows);
    if (!difference)
      return `The log has all ${server.calls.length} calls that ran, and all ${refusals.length} that the policy refused.`;
    if (Date.now() > end) throw new Failure(`After ${LOG_WAIT_MS / 1000} s, ${difference}.`);
  }
}

type Logged = { tool: string | null; outcome: string };

function firstDifference(happened: Logged[], rows: Logged[]): string | undefined {
  for (const tool of TOOLS) {
    for (const outcome of ["allowed", "denied", "rate_limited"]) {
      const count = (calls: Logged[]): number =>
        calls.filter((call) => call.tool === tool && call.outcome === outcome).length;
      if (count(rows) !== count(happened))
        return `the log has ${plural(count(rows), `${outcome} call`)} of ${tool}, and should have ${count(happened)}`;
    }
  }
  return undefined;
}

async function savePolicy({ api }: ScratchWorkspace, changedRule: object): Promise<void> {
  const tools = {
    echo: {},
    echo_denied: { action: "deny" },
    echo_limited: { rate_limit: { max: LIMIT, window: 3600, scope: "agent" } },
    echo_changed: changedRule,
  };
  await api.policy().upload("PUT /", JSON.stringify({ version: "1", default: "deny", tools }));
}

export function expectRun({ server }: ScratchWorkspace, answer: Answer): void {
  if (answer.outcome !== "allowed" || answer.text !== answer.id) throw new Failure(`An allowed call ${told(answer)}`);
  const runs = server.timesRun(answer.id);
  if (runs !== 1) throw new Failure(`An allowed call reached the server ${plural(runs, "time")}.`);
}

export function expectOutcome(subject: string, answer: Answer, outcome: string): void {
  if (answer.outcome !== outcome) throw new Failure(`${subject} ${told(answer)}`);
}

async function expectStopped(
  workspace: ScratchWorkspace,
  subject: string,
  answer: Answer,
  outcome: string,
): Promise<void> {
  await flushTunnel(workspace);
  if (workspace.server.timesRun(answer.id) > 0) throw new Failure(`${subject} reached the server.`);
  expectOutcome(subject, answer, outcome);
}

/** The tunnel keeps requests in order, so whatever was sent into it before this call has arrived afterwards. */
async function flushTunnel(workspace: ScratchWorkspace): Promise<void> {
  const [agent] = workspace.agents as [Agent];
  expectRun(workspace, await agent.call("echo"));
}

function told({ outcome, text }: Answer): string {
  return `got the outcome ${oneLine(outcome, 40)}, with the text: ${oneLine(text, 300)}`;
}
