import { existsSync, readdirSync, readFileSync } from "node:fs";
import { Ajv2020 } from "ajv/dist/2020.js";
import { describe, expect, it } from "vitest";
import { parse } from "yaml";
import { lint } from "../../src/policy/lint/lint.ts";
import { documentSchema, policyJsonSchema } from "../../src/policy/read/document.ts";
import { failures, read } from "./support.ts";

const ROOT = new URL("../../", import.meta.url);
const pages = ["README.md", ...readdirSync(new URL("docs", ROOT), { recursive: true }).map((name) => `docs/${name}`)];
const textOf = (page) => readFileSync(new URL(page, ROOT), "utf8");

/** A block is a policy if it is labelled as one, or has a `default` of allow or deny. Its cases come next. */
function examplesIn(page) {
  const text = textOf(page);
  const blocks = Array.from(
    text.matchAll(/^```(?:yaml|jsonc?)(?: (\w+))?\n(.*?)^```$/gms),
    ({ 1: label, 2: body, index }) => ({
      place: `${page}:${text.slice(0, index).split("\n").length}`,
      label: label ?? (/^(?:\{?\s{0,2}"default"|default): "?(?:allow|deny)/m.test(body) ? "policy" : undefined),
      body,
    }),
  );
  return blocks.flatMap(({ place, label, body }, index) => {
    const next = blocks[index + 1];
    return label === "policy"
      ? { page, place, policy: body, cases: next?.label === "cases" ? next.body : undefined }
      : [];
  });
}

const examples = pages.filter((page) => page.endsWith(".md") && existsSync(new URL(page, ROOT))).flatMap(examplesIn);
const fitsSchema = new Ajv2020({ allowUnionTypes: true }).compile(JSON.parse(JSON.stringify(policyJsonSchema())));

describe.each(examples)("the policy at $place", ({ policy, cases }) => {
  it("is valid, and fits the JSON Schema", async () => {
    expect((await read(policy)).valid).toBe(true);
    expect(fitsSchema(parse(policy)) || fitsSchema.errors).toBe(true);
  });

  if (cases)
    it("passes its cases, with no warning but that of shadow mode", async () => {
      expect(await failures(policy, cases)).toEqual([]);
      expect(lint(await read(policy)).filter(({ path }) => path !== "/mode")).toEqual([]);
    });
});

it("has cases for every recipe", () => {
  const tested = examples.filter(({ page, cases }) => page === "docs/recipes.md" && cases);
  expect(tested).toHaveLength(textOf("docs/recipes.md").match(/^## /gm).length);
});

it("has every key in the reference", () => {
  const entryKeys = Object.keys(policyJsonSchema().$defs.entry.properties);
  const reference = textOf("docs/policy.md");
  expect(
    [...Object.keys(documentSchema.shape), ...entryKeys].filter((key) => !reference.includes(`\`${key}\``)),
  ).toEqual([]);
});

it.each([
  { default: "maybe" },
  { default: "deny", tools: { t: { denyif: [] } } },
  { default: "deny", tools: { t: { rate_limit: { max: 1 } } } },
  { default: "deny", tools: { t: { limits: [{ counter: "c", window: "day" }] } } },
  { default: "deny", categories: { reads: {} } },
])("has a JSON Schema that marks the mistake in %j", (document) => expect(fitsSchema(document)).toBe(false));
