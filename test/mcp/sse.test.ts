import * as fc from "fast-check";
import { expect, test } from "vitest";
import { RawJson } from "../../src/json/value.ts";
import { EventTooLarge, frame, heartbeat, readEvents } from "../../src/mcp/sse.ts";
import { jsonObjectText } from "./arbitraries.ts";

const SEEDED = { seed: 2026, numRuns: 500 };

const line = fc.string({ unit: "binary", maxLength: 8 }).map((text) => text.replace(/[\r\n]/g, ""));
const event = fc.record({
  lines: fc.array(line, { minLength: 1, maxLength: 3 }),
  id: fc.option(fc.stringMatching(/^\w{1,4}$/), { nil: undefined }),
  noise: fc.constantFrom([], [": comment"], [":"], ["vendor: field"], ["database: x"], ["retry: 10"]),
});
const cuts = fc.array(fc.nat(), { maxLength: 30 });

async function* chunked(bytes, positions) {
  const ends = [...positions.map((at) => at % (bytes.length + 1)), bytes.length].sort((a, b) => a - b);
  for (const [index, end] of ends.entries()) yield bytes.subarray(ends[index - 1] ?? 0, end);
}

async function dataOf(bytes, positions = [], limit = 1e6, position = undefined) {
  return (await Array.fromAsync(readEvents(chunked(Buffer.from(bytes), positions), limit, position))).map(
    ({ data }) => data,
  );
}

test("any chunking and any mixture of line endings give the same events, and the same place to resume", async () => {
  const endings = fc.array(fc.constantFrom("\n", "\r", "\r\n"), { minLength: 1 });
  const property = fc.asyncProperty(
    fc.array(event),
    endings,
    cuts,
    fc.boolean(),
    async (events, ends, positions, hasBom) => {
      const lines = events.flatMap(({ lines: data, id, noise }) => [
        ...noise,
        ...(id ? [`id:${id}`] : []),
        ...data.map((each) => `data: ${each}`),
        "",
      ]);
      // An empty line that ends in LF, after a CR, would be one CRLF.
      const append = (text, next, index) =>
        text + next + (next === "" && text.endsWith("\r") ? "\r" : ends[index % ends.length]);
      const position = {};
      const read = await dataOf(lines.reduce(append, hasBom ? "\ufeff" : ""), positions, 1e6, position);
      expect(read).toEqual(events.map((each) => each.lines.join("\n")));
      expect(position.lastEventId).toBe(events.findLast(({ id }) => id)?.id);
    },
  );
  await fc.assert(property, SEEDED);
});

test("a framed message reads back as the same JSON, whatever line breaks it had", async () => {
  const property = fc.asyncProperty(fc.array(jsonObjectText), cuts, async (texts, positions) => {
    const stream = Buffer.concat(texts.flatMap((text) => [frame(new RawJson(text)), heartbeat()]));
    expect((await dataOf(stream, positions)).map((data) => JSON.parse(data))).toEqual(
      texts.map((text) => JSON.parse(text)),
    );
  });
  await fc.assert(property, SEEDED);
});

test("the limit is on an event's bytes, however it is chunked", async () => {
  const property = fc.asyncProperty(cuts, fc.constantFrom("x", "é", "😀"), async (positions, character) => {
    const data = character.repeat(20);
    const limit = Buffer.byteLength(data);
    expect(await dataOf(`data: ${data}\n\n`.repeat(3), positions, limit)).toEqual([data, data, data]);
    await expect(dataOf(`data: ${data}x\n\n`, positions, limit)).rejects.toThrow(EventTooLarge);
  });
  await fc.assert(property, SEEDED);
});

test("an event that the stream cuts off is dropped, and its id is not resumed from", async () => {
  const position = {};
  expect(await dataOf("id: 1\ndata: whole\n\nid: 2\ndata: half\n", [], 1e6, position)).toEqual(["whole"]);
  expect(position.lastEventId).toBe("1");
});
