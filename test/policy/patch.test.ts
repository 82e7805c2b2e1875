import * as fc from "fast-check";
import { expect, test } from "vitest";
import { stringify as toYaml } from "yaml";
import { patchJson } from "../../src/policy/edit/patch-json.ts";
import { patchYaml } from "../../src/policy/edit/patch-yaml.ts";
import { readSource } from "../../src/policy/read/source.ts";

async function patched(text, change, comments = {}) {
  const source = await readSource(text);
  expect(source.errors, text).toEqual([]);
  const after = JSON.parse(JSON.stringify(source.value));
  change(after);
  const patch = source.format === "json" ? patchJson : patchYaml;
  const result = patch(source.text, source.tree, source.value, after, new Map(Object.entries(comments)));
  const { errors, value } = await readSource(result);
  expect({ errors, value }, `${text}\n---\n${result}`).toEqual({ errors: [], value: after });
  return result;
}

const key = fc.constantFrom("a", "b", "c", "d-e", "*", "1");
const scalar = fc.constantFrom(1, true, null, "x", "", "a # b", "two\nlines\n", "kept\n\n", "a: b, c");
const { value, map } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, tie("map"), fc.array(tie("value"), { maxLength: 3 })),
  map: fc.dictionary(key, tie("value"), { maxKeys: 4, noNullPrototype: true }),
}));

const commented = (text) => text.replace(/^(?!.*(?:lines|two|kept|\|)).*\S$/gm, "$& # why");
const STYLES = [
  (document) => toYaml(document),
  (document) => toYaml(document, { indentSeq: false, nullStr: "", indent: 4 }),
  (document) =>
    commented(
      toYaml(document, {
        blockQuote: false,
        lineWidth: 0,
        defaultStringType: "QUOTE_DOUBLE",
        doubleQuotedAsJSON: true,
        nullStr: "",
      }),
    ),
  (document) => `---\n${toYaml(document, { collectionStyle: "flow", lineWidth: 0, defaultKeyType: "PLAIN" })}`,
  (document) => `---\n${commented(JSON.stringify(document, null, 2))}`,
  (document) => JSON.stringify(document),
  (document) => JSON.stringify(document, null, 2).replace(/$/gm, " // why"),
];
const WRITTEN = [
  "a: &x\n  b: 1\n  c: &y [1, 2]\nb:\n  <<: *x\n  d: *y\nc:\n- <<: *x\n  a: 1\n- *y\n",
  "a: { b, c: &n 1, d: [e: 1, *n] }\nb: !!str 5\nc: # later\nd: [\n  1, # one\n  2\n]",
  "  a:\n    # first\n    b: 1\n      # under it\n\n    c: >\n      text\n  b:\n    - - 1\n      - 2\n    -\n      a: 1\n",
];

/** Walks down by the steps, and then sets, adds or removes something there. */
function mutate(document, [steps, action, name, fresh]) {
  let at = document;
  for (const step of steps) {
    const inner = Object.values(at).filter((each) => each && typeof each === "object");
    at = inner[step % inner.length] ?? at;
  }
  const keys = Object.keys(at);
  const chosen = keys[action % keys.length];
  const copy = structuredClone(fresh);
  if (action < 4 && chosen) Array.isArray(at) ? at.splice(Number(chosen), 1) : delete at[chosen];
  else if (action < 7 && chosen) at[chosen] = copy;
  else if (Array.isArray(at)) at.push(copy);
  else at[name] = copy;
}

test("any change to a document in any style reads back as that change", async () => {
  const styled = fc.tuple(map, fc.constantFrom(...STYLES)).map(([each, style]) => style({ z: 0, ...each, y: each }));
  const change = fc.tuple(fc.array(fc.nat(5), { maxLength: 3 }), fc.nat(9), key, value);
  const property = fc.asyncProperty(
    fc.oneof(styled, styled, fc.constantFrom(...WRITTEN)),
    fc.array(change, { minLength: 1, maxLength: 4 }),
    async (text, changes) => {
      await patched(text, (document) => {
        for (const each of changes) mutate(document, each);
        document.z ??= 0;
      });
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ["hide: [a, b]  # ours\n", (d) => d.hide.push("c"), "hide: [a, b, c]  # ours\n"],
  ["hide: [a, b, c]\n", (d) => d.hide.shift(), "hide: [b, c]\n"],
  ["hide: [ a, b, c ]\n", (d) => d.hide.splice(1, 1), "hide: [ a, c ]\n"],
  ["hide: [\n  a, # why\n]\n", (d) => d.hide.push("b"), "hide: [\n  a, # why\n  b\n]\n"],
  ["hide: [] # none\nx: 1\n", (d) => d.hide.push("t"), "hide: # none\n  - t # new\nx: 1\n"],
  ["hide:\n  - a\nx: 1\n", (d) => d.hide.pop(), "hide: []\nx: 1\n"],
  ["tools:\n\n\n\nx:\n    y: 1", (d) => (d.tools = { t: {} }), "tools:\n    t: {} # new\n\n\n\nx:\n    y: 1\n"],
  ["tools:\n  a: {}  # ours\n", (d) => (d.tools.a.b = 1), "tools:\n  a: { b: 1 }  # ours\n"],
  [
    "tools:\n  a:\n    b: 1\n    # c: 2\n# end\n",
    (d) => (d.tools.t = {}),
    "tools:\n  a:\n    b: 1\n    # c: 2\n  t: {} # new\n# end\n",
  ],
  ["hide:\n  # all\n  - a\n  # of b\n  - b\n  - c\n", (d) => d.hide.splice(0, 2), "hide:\n  # all\n  - c\n"],
  ["a: &x\n  b: 1\nc: *x\n", (d) => (d.a.b = 2), "a: &x\n  b: 2\nc:\n  b: 1\n"],
])("an edit of %j changes only its own part", async (text, change, expected) => {
  expect(await patched(text, change, { t: "new" })).toBe(expected);
});
