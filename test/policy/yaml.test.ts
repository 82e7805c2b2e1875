import * as fc from "fast-check";
import { expect, test } from "vitest";
import { parseAllDocuments } from "yaml";
import { readPolicy } from "../../src/policy/read/read.ts";
import { Unreadable } from "../../src/policy/read/syntax.ts";
import { parseYaml } from "../../src/policy/read/yaml.ts";
import { filled } from "./large-policies.ts";

const TEXTS = [
  "hide: [\n  a,\n  b, # x\n c, d: 1, [e], f, g,\n]\nb: 1\nc:\n# x\nd: 2\n\ne: 3\nf: 4\n",
  "t:\n  a: {\n    b: 1, c, d: 2, e: [1,2,3,4,5], f: 1\n  }\n  c: [\n    x # c\n  ]\n  d:\n    # c\n  e: 1\n # z\n  f: 2\n",
  "a: |\n  x\n  y\nb: >-\n  z\n\nc: 'a\n  b'\n? d\n: 1\ne: 1\nf: 2\ng: 3",
  "a: &x { b: 1 }\nd:\n  <<: *x\n  e:\n  - f: 1\n    g: 2\n  - h\n  # c\n  - \n  - - a\n    - b\n  - i\n  - j\n",
  "%TAG !e! tag:yaml.org,2002:\n---\n# c\na: !e!str b # d\nb: 1\nc: 2\nd: 3\ne: 4\n...\n",
];

function treeOf(text, batch) {
  try {
    return JSON.stringify(parseYaml(text, Infinity, batch), (key, value) => (key === "target" ? value?.start : value));
  } catch (error) {
    if (!(error instanceof Unreadable)) throw error;
    return "refused";
  }
}

test("reading in batches accepts what the library accepts whole, and gives the same tree", () => {
  const slip = fc.tuple(fc.nat(120), fc.nat(1), fc.constantFrom("", ..." \n\t#:,-?[]{}'\"*&!", ": ", "- ", "\n---\n"));
  const property = fc.property(
    fc.constantFrom(...TEXTS),
    fc.array(slip, { maxLength: 2 }),
    fc.integer({ min: 1, max: 9 }),
    (start, slips, batch) => {
      const text = slips.reduce((all, [at, cut, typed]) => all.slice(0, at) + typed + all.slice(at + cut), start);
      const documents = parseAllDocuments(text, { schema: "core", stringKeys: true, uniqueKeys: false });
      const isRefused =
        documents.some(({ errors, warnings }) => errors.length + warnings.length > 0) ||
        documents.filter(({ contents }) => contents && contents.value !== null).length > 1;
      const whole = treeOf(text, Infinity);
      expect([whole === "refused", treeOf(text, batch)]).toEqual([isRefused, whole]);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 3000 });
});

test.each([
  ["  late: { acton: deny }\n", /Did you mean "action".*line 3003/],
  ["  late: { a: 1 b: 2 }\n", /Not valid YAML.*line 3003/],
  ["  t0: {}\n", /first stands on line 3\. .*line 3003/],
])("a long file names the line of %j", async (line, message) => {
  const entry = (index) => (index === 3000 ? line : `  t${index}: {}\n`);
  const { errors } = await readPolicy(filled("default: deny\ntools:\n", entry, "", 6000));
  expect(errors.map((error) => error.message)).toEqual([expect.stringMatching(message)]);
});

test("an error in what an alias or a merge brings has the line where that is written", async () => {
  const { errors } = await readPolicy("default: deny\ntools:\n  a: &x\n    acton: deny\n  b: *x\n  c: { <<: [*x] }\n");
  expect(errors.map(({ path, line }) => [path, line])).toEqual([..."abc"].map((name) => [`/tools/${name}/acton`, 4]));
});
