import { Ajv2020 } from "ajv/dist/2020.js";
import { expect, test } from "vitest";
import { lint } from "../../src/policy/lint/lint.ts";
import { policyJsonSchema } from "../../src/policy/read/document.ts";
import { readPolicy } from "../../src/policy/read/read.ts";
import { read } from "./support.ts";

const WORKSPACE = { tools: [{ name: "t" }], isInWorkspace: true };
const warningsOf = async (document, context = WORKSPACE) => lint(await read(document), context);
const accepting = (warnings) => ({
  acknowledged_warnings: Object.fromEntries(warnings.map(({ id }) => [id, "Meant."])),
});

test("an acknowledgement hides its own warning wherever the line is, and no other at the same place", async () => {
  const [{ id }] = await warningsOf("default: allow\nhide: [gone]");
  const accepted = `# Moved down.\nacknowledged_warnings:\n  ${id}: It comes back in May.\ndefault: allow\n`;
  expect(await warningsOf(`${accepted}hide: [gone]`)).toEqual([]);
  expect(await warningsOf(`${accepted}hide: [other]`)).toMatchObject([
    { path: `/acknowledged_warnings/${id}`, line: 3, message: expect.stringContaining("no such warning") },
    { path: "/hide/0", message: expect.stringContaining('"other" matches no tool') },
  ]);
});

test("acknowledged warnings do not crowd a new one out of the list", async () => {
  const hide = Array.from({ length: 41 }, (_, index) => `gone${index}`);
  const first = await warningsOf({ default: "allow", hide });
  const left = await warningsOf({ default: "allow", hide, ...accepting(first.filter(({ id }) => id)) });
  expect(left.map(({ path }) => path)).toEqual(["/hide/40"]);
});

test("only a check that could have given the warning calls its acknowledgement stale", async () => {
  const accepted = accepting(await warningsOf({ default: "allow", mode: "shadow", hide: ["gone"] }));
  const fixed = { default: "allow", ...accepted };
  expect(await warningsOf(fixed)).toHaveLength(2);
  expect(await warningsOf(fixed, {})).toMatchObject([{ path: expect.stringContaining("/setting-") }]);
});

test("the reader and the JSON Schema both want an id and a reason", async () => {
  const fits = new Ajv2020({ strict: false }).compile(policyJsonSchema());
  const forms = [
    { "name-0123456789ab": "Meant." },
    { "name-0123456789ab": "" },
    { "name-*": "All." },
    ["name-0123456789ab"],
  ];
  for (const [index, acknowledged_warnings] of forms.entries()) {
    const document = { default: "deny", acknowledged_warnings };
    expect([fits(document), (await readPolicy(JSON.stringify(document))).valid]).toEqual([index === 0, index === 0]);
  }
});
