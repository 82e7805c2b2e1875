import { describe, expect, it } from "vitest";
import { stringify as toYaml } from "yaml";
import { lint } from "../../src/policy/lint/lint.ts";
import { PolicySet } from "../../src/policy/policy-set.ts";
import { readPolicy } from "../../src/policy/read/read.ts";
import { decision, errorsOf, only, read, when } from "./support.ts";

const CLEAN = {
  version: "1",
  default: "deny",
  hide: ["drop_*"],
  tools: {
    search: {},
    refund: {
      reason: "Ask Zoë.",
      rate_limit: { max: 10, window: "minute" },
      deny_if: when(["args.amount", "gt", 10.5]),
      validate: { required_args: true },
      approval_timeout: 600,
    },
  },
};
const json = JSON.stringify(CLEAN, null, 2);
const yaml = toYaml(CLEAN);
const utf16 = (text) => Buffer.from(text, "utf16le");

// A compiled condition holds its operator's functions, beside the operand that they work on.
expect.addEqualityTesters([
  (a, b) => (typeof a === "function" && typeof b === "function" ? String(a) === String(b) : undefined),
]);

describe("files as people save them", () => {
  const SAVED = {
    "a byte order mark": (text) => `\ufeff${text}`,
    "two byte order marks": (text) => `\ufeff\ufeff${text}`,
    CRLF: (text) => text.replaceAll("\n", "\r\n"),
    "CR alone": (text) => text.replaceAll("\n", "\r"),
    "UTF-16 from PowerShell": (text) => utf16(`\ufeff${text.replaceAll("\n", "\r\n")}`),
    "UTF-16, big end first": (text) => utf16(`\ufeff${text}`).swap16(),
    "the fence of a Markdown block": (text) => `\`\`\`yaml\n${text}\n\`\`\`\n`,
    "blank lines and trailing spaces": (text) => `\n\n${text.replaceAll("\n", "  \n\n")}`,
  };
  const TYPED = {
    "JSON with comments": `// ours\n${json.replace('"tools"', '/* the list */ "tools"')} // end`,
    "JSON with trailing commas": json.replace(/(["\de}\]])\n/g, "$1,\n"),
    "JSON with tabs": JSON.stringify(CLEAN, null, "\t"),
    "YAML between document markers": `---\n${yaml}...\n`,
    "YAML in flow style": toYaml(CLEAN, { collectionStyle: "flow" }),
    "an empty value for an entry": yaml.replace("search: {}", "search:"),
    "a version that is a number": yaml.replace('"1"', "1"),
    "no version, and free keys": yaml.replace('version: "1"', "description: Ours\n$schema: ./policy.json"),
    "keywords in capitals": yaml.replace(": deny", ": Deny").replace("minute", "MINUTE").replace("op: gt", "op: GT"),
    "numbers in quotes": yaml.replace("max: 10", 'max: "10"').replace("10.5", '"10.5"'),
    "a time with a unit": yaml.replace("600", "10 Min"),
    "yes for true": yaml.replace("true", "yes"),
    "a rate in one line": yaml.replace(/\n +max: 10\n +window: minute/, " 10 per Minute"),
  };
  const files = [
    ...Object.entries(SAVED).flatMap(([name, save]) => [
      [`JSON with ${name}`, save(json)],
      [`YAML with ${name}`, save(yaml)],
    ]),
    ...Object.entries(TYPED),
  ];

  it.each(files)("reads %s as the clean file", async (_, file) => {
    expect([json, yaml]).not.toContain(file);
    expect((await read(file)).policy).toEqual((await read(CLEAN)).policy);
  });

  it.each([
    ['{"default": "deny"}', /UTF-16 without a byte order mark/],
    ["default: deny\ntools:\n  a: {}\n", /UTF-16 without a byte order mark/],
    ["default: deny # café", /not valid UTF-8. Save it as UTF-8/],
  ])("refuses %j in UTF-16 without a byte order mark, and says how to save it", async (text, message) => {
    for (const file of [utf16(text), utf16(text).swap16()]) expect((await errorsOf(file))[0].message).toMatch(message);
  });

  it("follows YAML's anchors and merges", async () => {
    const text = "default: deny\ntools:\n  a: &base { action: deny, reason: No. }\n  t: { <<: *base, reason: Never. }";
    expect(await decision(text)).toMatchObject({ rule: "/tools/t/action", message: expect.stringMatching(/Never.$/) });
  });

  it("warns of a repeated << where it drops a value", async () => {
    const text = (merges) =>
      `default: deny\ntools:\n  a: &open { action: allow }\n  b: &shut { action: deny }\n  c: &why { reason: No. }\n  t: { ${merges} }`;
    expect(lint(await readPolicy(text("<<: *open, <<: *shut")))).toContainEqual({
      id: expect.stringMatching(/^merge-/),
      path: "/tools/t",
      line: 6,
      message: expect.stringContaining("<<: [*first, *second]"),
    });
    for (const merges of ["<<: *why, <<: *shut", "<<: [*shut, *open]", "<<: *open, <<: *shut, action: deny"])
      expect((await decision(text(merges))).rule).toBe("/tools/t/action");
  });
});

describe("errors", () => {
  it("reports an object with a toString key, wherever it stands", async () => {
    function* spoiled(value) {
      yield* [{ toString: 1 }, [{ toString: 1 }]];
      for (const [key, member] of typeof value === "object" ? Object.entries(value) : [])
        for (const each of spoiled(member))
          yield Array.isArray(value) ? value.with(Number(key), each) : { ...value, [key]: each };
    }
    for (const document of spoiled(CLEAN)) expect(await errorsOf(document)).not.toEqual([]);
  });

  const entry = (text) => `default: deny\ntools:\n  t:\n    ${text}\n`;
  const condition = (text) => entry(`require: [{ conditions: [{ ${text} }] }]`);
  const limit = (text) => entry(`limits: [{ counter: c, window: day, ${text} }]`);

  it.each([
    ["", "", undefined, /empty/],
    ["- deny", "", 1, /found a list/],
    ["tools: { t: {} }", "/default", 1, /default is missing/],
    ["default: deny\nversion: 2", "/version", 2, /Expected "1"/],
    ["default: denny", "/default", 1, /Did you mean "deny"/],
    ["default: allow\nhdie: [a]", "/hdie", 2, /Did you mean "hide"/],
    ["default: allow\nHide: [a]", "/Hide", 2, /Did you mean "hide"/],
    ["default: deny\ndefault: allow", "/default", 2, /repeated; it first stands on line 1/],
    ['{"default": "deny",\n"tools": {"t": {},\n"t": {}}}', "/tools/t", 3, /repeated/],
    ['{"default": "deny"\n"hide": []}', "", 2, /Not valid JSON: comma expected/],
    ['{"default": "allow", "tools": {"__proto__": {}}}', "/tools/__proto__", 1, /cannot be a key/],
    ["default: deny\n---\ndefault: allow", "", 2, /more than one/],
    ["default: allow\nhide:\n  - *_delete", "/hide/0", 3, /must be in quotes/],
    ["default: allow\nhide: [“drop”]", "/hide/0", 2, /typographic quotes/],
    ["default: allow\nhide: [dr\u200bop]", "/hide/0", 2, /invisible/],
    ["default: allow\nhide: drop", "/hide", 2, /Expected a list/],
    ["default: allow\ncategories: { reads: {} }", "/categories/reads", 2, /Did you mean "read"/],
    ["default: allow\ncategories: { read: {}, Read: {} }", "/categories/Read", 2, /repeated/],
    ["default: allow\r\rmode: off", "/mode", 3, /one of enforce, shadow/],
    ["default:\u00a0deny\nhide: []", "", 1, /no-break space/],
    [entry("denyIf: []"), "/tools/t/denyIf", 4, /Did you mean "deny_if"/],
    [entry("rate_limit: 10/m"), "/tools/t/rate_limit", 4, /a window/],
    [entry("rate_limit: { max: 1.5, window: 60 }"), "/tools/t/rate_limit/max", 4, /whole number/],
    [entry("rate_limit: { max: 010, window: 60 }"), "/tools/t/rate_limit/max", 4, /ambiguous/],
    [entry("deny_if: [{ on_deny: No. }]"), "/tools/t/deny_if/0/conditions", 4, /missing/],
    [entry("after: [{ tools: [], within: 1h, action: deny }]"), "/tools/t/after/0/tools", 4, /at least one/],
    [limit('max: "1,000"'), "/tools/t/limits/0/max", 4, /no separators/],
    [limit("max: -1"), "/tools/t/limits/0/max", 4, /not negative/],
    [limit("max: 1, agent_max: 2"), "/tools/t/limits/0/agent_max", 4, /needs scope: session/],
    [limit("max: 1, increment: 1, increment_from: args.n"), "/tools/t/limits/0/increment", 4, /not both/],
    [condition("path: amount, op: gt, value: 1"), "/tools/t/require/0/conditions/0/path", 4, /args.amount/],
    [condition("path: args.a, op: in, value: usd"), "/tools/t/require/0/conditions/0/value", 4, /a list/],
    [condition("path: args.a, op: regex, value: (?!a)"), "/tools/t/require/0/conditions/0/value", 4, /no lookaround/],
    [condition('path: args.a, op: regex, value: "\\brm"'), "/tools/t/require/0/conditions/0/value", 4, /backspace/],
    ['{"send": {"deny_if": []}}', "", 1, /Wrap it in "tools": .*"tools": \{"send"/],
    [Buffer.from("default: deny\n# café", "latin1"), "", 2, /Save it as UTF-8/],
  ])("%j is refused at %j", async (file, path, line, message) => {
    const errors = await errorsOf(file);
    expect(errors.map((error) => [error.path, error.line])).toEqual([[path, line]]);
    expect(errors[0].message).toMatch(message);
  });

  it("are all reported at once, in the order of their lines", async () => {
    const text = `default: maybe
tools:
  a: { acton: deny }
  b: { limits: [{ counter: c, window: day, max: 1, agent_max: 2 }] }
  c: { rate_limit: often }
  c: {}`;
    expect((await errorsOf(text)).map(({ line }) => line)).toEqual([1, 3, 4, 5, 6]);
  });

  it.each([
    ["a file over 1 MiB", `default: deny\n#${"x".repeat(1 << 20)}`, /1 MiB/],
    ["deep JSON", `{"a":${"[".repeat(200_000)}`, /nested too deeply/],
    ["deep YAML", `a: ${"[".repeat(9000)}${"]".repeat(9000)}`, /nested too deeply/],
    ["a flood of errors", { default: "deny", all_tools: { limits: Array(70_000).fill({}) } }, /too many errors/],
    ["a very long key", { default: "deny", tools: { ["t".repeat(2000)]: {} } }, /1024 characters/],
    ["many aliases of a long text", `hide: [&a ${"x".repeat(100_000)}${", *a".repeat(1000)}]`, /aliases expand/],
    ["an alias of itself", "default: deny\nhide: &a [*a]", /aliases expand/],
  ])("refuse %s", async (_, file, message) => expect((await errorsOf(file))[0].message).toMatch(message));
});

it("has the stated defaults", async () => {
  expect((await read(only({}))).policy).toMatchObject({
    mode: "enforce",
    onToolChange: "hold_risky",
    logArguments: "keys",
  });
  expect(new PolicySet((await read(only({}))).policy).approvalWaitMs).toBe(45_000);
  expect((await read(only({}, { approval_wait: 0, log_arguments: "Values" }))).policy).toMatchObject({
    approvalWaitMs: 0,
    logArguments: "values",
  });
});
