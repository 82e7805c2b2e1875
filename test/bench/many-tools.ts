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

/** `find_tools` among 5,000 tools, with words that few of them have and words that all have. */
export async function benchSearch(gateway) {
  const client = await clientWith(gateway, 5000, { ...OPEN, tool_search: true });
  const timeSearch = async (query) => {
    const startedAt = performance.now();
    const { result } = await client.call("find_tools", { query });
    if (result.structuredContent.tools.length !== 5) throw new Error(`"${query}" found too few.`);
    return performance.now() - startedAt;
  };
  const rows = [["The first, which builds the index", await timeSearch("thing")]];
  for (const query of ["get_3_77", "77", "get the thing that has a name"]) {
    const times = [];
    while (times.length < 41) times.push(await timeSearch(query));
    rows.push([query, median(times)]);
  }
  printTable(["find_tools among 5,000 tools", "ms"], rows);
}

async function clientWith(gateway, count, policy = OPEN) {
  const space = await newWorkspace({ gateway, policy });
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
