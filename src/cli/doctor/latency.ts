import { notAGateway, unreachable } from "../no-gateway.ts";
import { expectOutcome, expectRun } from "./checks.ts";
import type { ScratchWorkspace } from "./workspace.ts";

const SAMPLES = 21;

/** Medians in milliseconds, as this machine sees them. */
export interface Latency {
  samples: number;
  /** `/healthz`, which the Worker answers without storage. */
  round_trip_ms: number;
  /** The key, the policy and the write of a log row, but no server. */
  denied_call_ms: number;
  /** This crosses the network twice, because the server is on this machine. */
  tunnel_call_ms: number;
  /** A denied call less the round trip. */
  added_ms: number;
}

export async function measureLatency(workspace: ScratchWorkspace): Promise<Latency> {
  const agent = await workspace.addAgent();
  // An agent's first call creates its object.
  expectRun(workspace, await agent.call("echo"));
  const [trips, denials, calls]: [number[], number[], number[]] = [[], [], []];
  // They take turns, so that a slow moment on the network affects all three alike.
  while (trips.length < SAMPLES) {
    trips.push(await timed(() => checkHealth(workspace)));
    denials.push(await timed(async () => expectOutcome("A denied call", await agent.call("echo_denied"), "denied")));
    calls.push(await timed(async () => expectRun(workspace, await agent.call("echo"))));
  }
  return {
    samples: SAMPLES,
    round_trip_ms: median(trips),
    denied_call_ms: median(denials),
    tunnel_call_ms: median(calls),
    added_ms: toTenths(median(denials) - median(trips)),
  };
}

async function checkHealth({ url, signal }: ScratchWorkspace): Promise<void> {
  const health = `${url}/healthz`;
  const lost = (error: Error): Promise<never> => Promise.reject(unreachable(health, error));
  const response = await fetch(health, { redirect: "manual", signal }).catch(lost);
  await response.text().catch(lost);
  if (!response.ok) throw notAGateway(health, response);
}

async function timed(work: () => Promise<void>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

function median(values: number[]): number {
  return toTenths(values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] ?? Number.NaN);
}

function toTenths(ms: number): number {
  return Math.round(ms * 10) / 10;
}
