import { inject } from "vitest";
import { seeded } from "./seeded.ts";

export const sized = (usual, short, long = usual) => ({ short, long })[inject("mode")] ?? usual;

/** Each `stream` has choices of its own, so that scheduling does not reorder them. */
export const chance = (stream) => seeded(`${inject("seed")} ${stream}`);

/** Runs `action` for each number below `count`, `width` at a time. */
export async function flood(count, width, action) {
  const results = [];
  let begun = 0;
  const lane = async () => {
    while (begun < count) results.push(await action(begun++));
  };
  await Promise.all(Array.from({ length: width }, lane));
  return results;
}

/** Every row that the log has now. */
export async function wholeLog(space, query = "") {
  const rows = [];
  for (let next = ""; next !== undefined; ) {
    const { calls, cursor } = await space.must("GET", `/calls?limit=1000&${query}${next}`);
    rows.push(...calls);
    next = cursor && `&cursor=${cursor}`;
  }
  return rows;
}

export const report = (figures) => console.log(JSON.stringify({ seed: inject("seed"), ...figures }));
