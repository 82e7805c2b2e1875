import { rawClient } from "../support/clients.ts";
import { mockServer, tool } from "../support/mock-server.ts";
import { newWorkspace, OPEN } from "../support/workspace.ts";
import { median, printTable } from "./load.ts";

const MAX_RATIO = 12;
const RUNS = 7;
const SERVERS = 10;

/** Reading every page of `tools/list` with ten times as many tools, of about 1 kB each. */
export async function benchPaging(gateway) {
  const rows = [];
  for (const count of [2000, 5000]) {
    const clients = [await clientWith(gateway, count), await clientWith(gateway, 10 * count)];
    const times = [[], []];
    // In turns, so that both see the same load.
    for (let run = 0; run < RUNS; run++)
      for (const [side, client] of clients.entries()) times[side].push(await timeListing(client, count * 10 ** side));
    const [few, many] = times.map(median);
    rows.push([`${count} and ${10 * count}`, few, many, many / few]);
  }
  printTable(["Tools, times in ms", "list few", "list many", "× few"], rows);
  if (rows.some((row) => row[3] > MAX_RATIO))
    throw new Error(`Ten times as many took over ${MAX_RATIO} times as long.`);
}

async function clientWith(gateway, count) {
  const space = await newWorkspace({ gateway, policy: OPEN });
  for (let index = 0; index < SERVERS; index++) {
    const describe = (_, at) => tool(`get_${index}_${at}`, `Gets thing ${at}. ${"It has a name. ".repeat(60)}`);
    const server = await mockServer(Array.from({ length: count / SERVERS }, describe), { closeWith: () => {} });
    await space.addServer(`s${index}`, server).finally(server.close);
  }
  return rawClient(space.agent, "modern");
}

async function timeListing(client, expected) {
  const startedAt = performance.now();
  let [count, cursor] = [0, undefined];
  do {
    const { tools, nextCursor } = (await client.request("tools/list", { cursor })).result;
    [count, cursor] = [count + tools.length, nextCursor];
  } while (cursor);
  if (count !== expected) throw new Error(`${count} tools were listed, not ${expected}.`);
  return performance.now() - startedAt;
}
