import { startWrapped } from "../support/wrapped-gateway.ts";
import { measure, printTable } from "./load.ts";
import { startServer, wicketSubject } from "./subjects.ts";

const DELAYS_MS = [5, 20, 50];
const CONNECTIONS = [1, 4, 32];
const RUN_MS = 4000;

/** What batching costs a call, and saves in requests, when the Agent object is some way off. */
export async function benchDistance() {
  const gateway = await startWrapped("test/bench/far-objects.ts", {});
  const requestsSoFar = async (ms) => (await fetch(`${gateway.url}/far-objects?ms=${ms}`)).json();
  try {
    const subject = await wicketSubject("Wicket", gateway, await startServer());
    await measure(subject, 32, RUN_MS);
    const rows = [];
    for (const ms of DELAYS_MS) {
      const row = [`${ms} ms`];
      for (const connections of CONNECTIONS) {
        const before = await requestsSoFar(ms);
        // Without pauses the connections would fall into step, and form batches by themselves.
        const { p50, calls } = await measure({ ...subject, pauseMs: ms }, connections, RUN_MS);
        row.push(p50 - ms, ((await requestsSoFar(ms)) - before) / calls);
      }
      rows.push(row);
    }
    const head = CONNECTIONS.flatMap((count) => [`p50 beyond it at ${count}`, "requests a call"]);
    printTable(["Round trip", ...head], rows);
  } finally {
    await gateway.stop();
  }
}
