import { startWrapped } from "../support/wrapped-gateway.ts";

const BATCH = 1000;

export const startFillable = (options) => startWrapped("test/bench/log-filler.ts", {}, options);

/** Hands rows straight to a workspace's log, since calling would take far longer. `count` is whole thousands. */
export async function fillLog(gateway, workspace, count, rowOf) {
  for (let first = 0; first < count; first += BATCH) {
    const body = JSON.stringify({ workspace, rows: Array.from({ length: BATCH }, (_, n) => rowOf(first + n)) });
    const response = await fetch(`${gateway.url}/fill-log`, { method: "POST", body });
    if ((await response.text()) !== "true") throw new Error(`The log took no more rows after ${first}.`);
  }
}
