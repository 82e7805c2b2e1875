import * as fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "../../src/json/stringify.ts";
import { mapStrings } from "../../src/json/strings.ts";
import { encodeJson, SMALL_TEXT } from "../../src/json/utf8.ts";
import { RawJson } from "../../src/json/value.ts";
import { isTooBroad } from "../../src/mcp/large-json.ts";
import { maskSecrets } from "../../src/policy/secrets.ts";
import { jsonObjectText } from "./arbitraries.ts";

const TOKEN = `ghp_${"a1".repeat(18)}`;
const KEY = `-----BEGIN PRIVATE KEY-----\n${"QUJD\n".repeat(600)}-----END PRIVATE KEY-----`;
const PADDING = " ".repeat(SMALL_TEXT);

test("short strings are masked alike in a large text and in a small one", async () => {
  const mask = (text) => text.replaceAll("a", '"\n');
  await fc.assert(
    fc.property(
      jsonObjectText,
      (json) => void expect(mapStrings(json + PADDING, mask).trimEnd()).toBe(mapStrings(json, mask).trimEnd()),
    ),
    { seed: 1, numRuns: 500 },
  );
});

test("a long string is masked as if whole, wherever its secrets, escapes and pairs fall", async () => {
  const filler = fc.tuple(
    fc.constantFrom(" ", "\\", '"', "\n", "😀", "\u0001"),
    fc.integer({ min: 32_690, max: 32_760 }),
  );
  const stretch = fc.tuple(filler, fc.constantFrom(TOKEN, KEY, `x${TOKEN}`, `${TOKEN} `.repeat(1000)));
  const property = fc.property(fc.array(stretch, { minLength: 1, maxLength: 3 }), (stretches) => {
    const text = stretches.map(([[character, count], secret]) => character.repeat(count) + secret).join("");
    const masked = JSON.parse(
      Buffer.from(mapStrings(JSON.stringify({ text, n: 1 }) + PADDING, maskSecrets)).toString(),
    );
    expect(masked.text === maskSecrets(text) && masked.n === 1).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 100 });
});

test("a string without an end is an error", () => {
  for (const json of ['{"a":"b', '"\\', '"\\u00'])
    for (const padding of ["", PADDING]) expect(() => mapStrings(padding + json, maskSecrets)).toThrow(SyntaxError);
});

test("a large text that is cut off within a string is left for the parser to refuse", () => {
  expect(isTooBroad(`{"a":"${",".repeat(200_000)}`)).toBe(false);
});

test("breadth counts the members of the given levels, and no comma within a string", () => {
  const many = Array(60_000).fill(0);
  expect(isTooBroad(JSON.stringify({ a: many }), 2)).toBe(true);
  expect(isTooBroad(JSON.stringify({ a: { b: many } }), 2)).toBe(false);
  expect(isTooBroad(JSON.stringify({ a: '"[{,\\'.repeat(60_000) }))).toBe(false);
  expect(isTooBroad(JSON.stringify({ a: '"[{,\\'.repeat(60_000), b: many }), 2)).toBe(true);
});

test("a large value is encoded to the same bytes as a small one would be", async () => {
  const property = fc.property(fc.dictionary(fc.string(), fc.option(fc.jsonValue(), { nil: undefined })), (members) => {
    const value = { ...members, inner: { raw: new RawJson(`["é${"x".repeat(SMALL_TEXT)}"]`), empty: {} } };
    expect(Buffer.from(`<${stringify(value)}>`).equals(encodeJson(value, "<", ">"))).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

test("a long string keeps its meaning, wherever its escapes and surrogate pairs fall", async () => {
  const unit = fc.string({ unit: fc.constantFrom("a", "😀", '"', "\\", "\n", "\ud800"), minLength: 1 });
  const property = fc.property(unit, (text) => {
    const value = [{ data: text.repeat(SMALL_TEXT / text.length + 1) }, null];
    expect(JSON.parse(new TextDecoder().decode(encodeJson(value)))[0].data === value[0].data).toBe(true);
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
});
