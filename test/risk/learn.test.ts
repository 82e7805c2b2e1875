import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseJson } from "../../src/json/parse.ts";
import { stringify } from "../../src/json/stringify.ts";
import { JsonNumber } from "../../src/json/value.ts";
import { decide } from "../../src/policy/decide.ts";
import { argumentKeys, argumentValues } from "../../src/policy/logged-arguments.ts";
import { Simulation } from "../../src/policy/simulate/simulation.ts";
import { applyLearned } from "../../src/risk/learn/edit.ts";
import { usageNotes } from "../../src/risk/learn/notes.ts";
import { learnTool } from "../../src/risk/learn/rules.ts";
import { Usage } from "../../src/risk/learn/usage.ts";
import { GITHUB_TOKEN, read, schemaOf, when } from "../policy/support.ts";

const OPEN = "default: allow\nlog_arguments: values\n";
const TOOLS = [
  { name: "t", category: "Write" },
  { name: "get_a", category: "Read" },
  { name: "get_b", category: "Read" },
  { name: "crm__pay", category: "Financial", aliases: ["pay"] },
].map((tool) => ({ ...tool, server: "main" }));
const toolNamed = (name) => TOOLS.find((tool) => tool.name === name) ?? { name, category: "Read", server: "main" };
const many = (count, make) => Array.from({ length: count }, (_, index) => make(index));
const cycle = (values, count = 24) => many(count, (index) => values[index % values.length]);

/** A row as the gateway logs it. The arguments stay beside it as `args`. */
function row({ args = {}, hasValues = true, ...rest }, index) {
  const logged = { argument_keys: argumentKeys(args), arguments: hasValues ? argumentValues(args) : undefined };
  const usual = { tool: "t", server: "main", agent: "a", session: "s", outcome: "allowed", status: "ok", rule: null };
  return { ...usual, time: 1000 * index, args, ...logged, ...rest };
}

async function learn(text, calls, { schema = {}, ...restrictions } = {}) {
  const { policy } = await read(text);
  const usage = new Usage(TOOLS, { policy, ...restrictions });
  for (const call of calls.map(row).sort((one, other) => other.time - one.time)) usage.add(call);
  const tools = Array.from(usage.tools.values(), (each) => learnTool(policy, each, usage.span, schemaOf(schema)));
  const edit = await applyLearned(text, policy, tools);
  if (!edit.valid) throw new Error(JSON.stringify(edit.errors));
  const learned = await read(edit.text);
  const fate = (args, name = "t") => {
    const verdict = verdictOf(learned.policy, name, args);
    return verdict.approval ? "asks" : verdict.outcome;
  };
  const notes = [...usageNotes(usage, policy), ...edit.notes].join("\n");
  return { ...edit, notes, usage, fate, policy: learned.policy, document: learned.source.value };
}

function verdictOf(policy, name, args) {
  const call = { tool: toolNamed(name), args: parseJson(stringify(args), { levels: 0 }), schema: schemaOf({}) };
  const principal = { name: "a", groups: [] };
  return decide({ ...policy, mode: "enforce" }, { ...call, principal, time: 0, digest: String });
}

const withArgs = (all) => all.map((args) => ({ args }));

describe("conditions", () => {
  const BIG = new JsonNumber("9007199254740993");
  test.each([
    ["amount", many(30, (index) => index + 1), [0, 60, "59.50"], [61, -1, "much", null]],
    ["delta", [-37, "0.5", 0.012], [-80, 1], [-81, 1.01]],
    ["user_id", [BIG, 7], [BIG], [new JsonNumber("9007199254740992"), 8]],
    ["currency", ["eur", "usd"], ["usd"], ["gbp", ["usd"]]],
    ["force", [false, null], [false, null], [true]],
    ["path", many(9, (n) => `/srv/team/${n}/a.md`), ["/srv/team/new"], ["/srv/other", "/srv/team/../x", "a"]],
    [
      "path",
      ["/etc/app.conf", "/home/ann/a/1.md", "/home/ann/a/2.md"],
      ["/home/ann/a/3"],
      ["/etc/x", "/home/ann/.ssh"],
    ],
    ["dir", ["C:\\Work\\a", "c:/Work/a/b"], ["C:\\work\\A\\c"], ["C:\\Work", "D:\\Work\\a"]],
    ["paths", [["/srv/a/1.md", "/srv/a/2.md"], []], [["/srv/a/3"], []], [["/srv/a/1.md", "/etc"], "/srv/a"]],
    [
      "url",
      ["https://a.example/x?k=1", "http://localhost:3000"],
      ["https://a.example"],
      ["http://localhost", "b.example"],
    ],
    ["to", ["Ann <ann@a.example>", ["bo@gmail.com"]], ["cy@a.example"], ["cy@gmail.com", "cy@a.example, x@b.example"]],
    ["sql", ["SELECT 1", "SELECT a FROM b"], ["SELECT c FROM d"], ["DROP TABLE b"]],
    ["command", ["git status", "npm test"], ["npm test"], ["npm publish"]],
    ["items", [[{ price: 4 }, {}], [{ price: 9 }]], [[{ price: 20 }]], [[{ price: 1 }, { price: 21 }]]],
  ])("%s, like %j", async (key, seen, allowed, denied) => {
    const { fate } = await learn(OPEN, withArgs(cycle(seen, 30).map((value) => ({ [key]: value }))));
    const fates = (values) => [...new Set(values.map((value) => fate({ [key]: value })))];
    expect([fates([...seen, ...allowed]), fates(denied)]).toEqual([["allowed"], ["denied"]]);
  });

  test.each([
    ["body", "hello"],
    ["label", "meet me at noon"],
    ["label", "hunter2"],
    ["label", "xKqPzRtW"],
    ["label", "4111-1111-1111-1111"],
    ["label", GITHUB_TOKEN],
    ["label", "a\ndefault: allow"],
    ["pin", 4711],
    ["auth", { user: "ann" }],
    ["command", "mysql -psesame"],
    ["message", "/remind me/us"],
    ["url", "https://k3y5k3y5k3y5k3y5k3y5.example.com"],
    ["x\ndefault: allow #", 777],
  ])("%j: %j is not copied", async (key, value) => {
    const { document, text } = await learn(OPEN, withArgs(cycle([{ [key]: value }])));
    expect(Object.keys(document.tools.t)).toEqual(["rate_limit"]);
    expect(text).not.toContain(String(value));
  });

  test.each([
    ["a value was masked", { args: { path: `/srv/a/${GITHUB_TOKEN}` } }, "masked or cut"],
    ["a value was cut", { args: { path: `/srv/a/${"b".repeat(20_000)}` } }, "masked or cut"],
    ["a call has no values", { args: { path: "/etc" }, hasValues: false }, "logged without values"],
    ["path_in cannot judge one", { args: { path: "/srv/a/../b" } }, "path_in cannot describe"],
    ["a key has another case", { args: { Path: "/srv/a/b" } }, "different spellings"],
    ["one is an object", { args: { path: { a: 1 } } }, "different types"],
  ])("there is none where %s, and a comment says so", async (_, odd, cause) => {
    const { fate, text } = await learn(OPEN, [odd, ...many(20, (n) => ({ args: { path: `/srv/a/${n}`, n } }))]);
    expect([fate(odd.args), fate({ n: 1e6 })]).toEqual(["allowed", "denied"]);
    expect(text).toMatch(new RegExp(`# Nothing learned for args.path: .*${cause}`));
  });

  test("too few calls give none, for a tool or for one argument", async () => {
    const few = many(9, (n) => ({ tool: "get_a", args: { n } }));
    const { text, fate } = await learn(OPEN, [...few, ...many(12, (n) => ({ args: n < 3 ? { size: n } : {} }))]);
    expect([fate({ n: 1e9 }, "get_a"), fate({ size: 1e9 })]).toEqual(["allowed", "allowed"]);
    expect(text).toMatch(/from 9 calls\.\n +# Too few calls/);
    expect(text).toContain("args.size: there were too few calls");
  });

  test("a recipient that was seldom or never given is no way round the others", async () => {
    const schema = { properties: { to: {}, cc: {}, bcc: {}, subject: {} } };
    const calls = [{ to: "a@a.example", cc: "b@a.example" }, ...cycle([{ to: "a@a.example" }])];
    const { fate } = await learn(OPEN, withArgs(calls), { schema });
    const extras = [{ cc: "x@b.example" }, { bcc: "x@b.example" }, { bcc: [], subject: "Hi" }];
    expect(extras.map((extra) => fate({ to: "a@a.example", ...extra }))).toEqual(["denied", "denied", "allowed"]);
  });

  test("arguments without end use bounded memory, and a note says so", async () => {
    const wide = (n) => Object.fromEntries(many(60, (key) => [`k${key}`, { [`a${n}`]: { b: 1 } }]));
    const { notes, fate } = await learn(OPEN, withArgs(many(100, wide)));
    expect([notes, fate(wide(99))]).toEqual([expect.stringContaining("too many different arguments"), "allowed"]);
  });
});

test("limits follow the busiest agent's burst, across its sessions and across the turn of a minute", async () => {
  const burst = many(37, (n) => ({ time: 50_000 + n * 500, session: `s${n}` }));
  const other = many(30, (n) => ({ time: 50_000 + n, agent: "b" }));
  expect((await learn(OPEN, [...burst, ...other])).document.tools.t).toEqual({
    rate_limit: { max: 80, window: "1m", scope: "agent" },
  });
  const days = await learn(
    OPEN,
    many(300, (n) => ({ time: n * 600_000 })),
  );
  expect(days.document.tools.t).toMatchObject({ rate_limit: { max: 10 }, limits: [{ max: 300, window: "1d" }] });
});

describe("the operator's rules", () => {
  const MINE = `# Mine.
default: allow
hide: [purge_*]
flow: { trust: [example.com] }
categories:
  read: {}
  financial: { action: require_approval, results: { redact: [card] } }
  destructive: { action: deny }
tools:
  "get_*": { rate_limit: 5/minute }
  pay: { deny_if: [{ conditions: [{ path: args.amount, op: gt, value: 50 }] }] }
  # Needs a person.
  t: { action: require_approval } # always
`;
  const CALLS = [{ tool: "get_a" }, ...many(12, (n) => ({ tool: "crm__pay", args: { amount: n * 9 } }))];

  test("bind the tools that stay, and admit no other", async () => {
    const { fate, policy, text, notes, document } = await learn(MINE, CALLS);
    expect(["get_a", "get_b", "get_later", "t"].map((name) => fate({}, name))).toEqual([
      "allowed",
      "denied",
      "denied",
      "hidden",
    ]);
    expect([45, 51].map((amount) => fate({ amount }, "crm__pay"))).toEqual(["asks", "denied"]);
    expect(verdictOf(policy, "crm__pay", { amount: 1 }).results.kinds).toEqual(["card"]);
    expect(verdictOf(policy, "get_a", {}).charges[0]).toMatchObject({ counter: "tool:session:minute:get_a", max: "5" });
    expect(document).toMatchObject({ flow: { trust: ["example.com"] }, categories: { destructive: {} } });
    expect(text).toMatch(/# Mine\.[\s\S]*# Needs a person\.\n {2}t: \{ action: require_approval \} # always/);
    expect(notes).toMatch(/6 calls that your rules now refuse[\s\S]*"tools.get_\*", "categories.financial"/);
  });

  test("the baseline's refusals are not learned from either", async () => {
    const { policy: baseline } = await read({ default: "allow", hide: ["get_a"] });
    expect(Object.keys((await learn(OPEN, CALLS, { baseline })).document.tools)).toEqual(["crm__pay"]);
  });

  test("a prerequisite that was not used is pointed out", async () => {
    const { notes } = await learn(`${OPEN}tools: { t: { requires: [{ tools: [get_*], within: 1h }] } }\n`, [{}]);
    expect(notes).toContain('No call can meet "/tools/t/requires/0"');
  });

  test("a counter that is named after a glob is refused, not dropped", async () => {
    const rule = {
      conditions: [{ path: "state.get_*.n", op: "lte", value: 3 }],
      state: { counter: "n", window: "day" },
    };
    const text = JSON.stringify({ default: "deny", tools: { "get_*": { rules: [rule] } } });
    await expect(learn(text, CALLS)).rejects.toThrow("Write it under limits");
  });

  test.each([
    "default: allow\r\ntools:\r\n    t:\r\n        # Why.\r\n        action: require_approval\r\n",
    "default: allow\ntools:\n  get_a: &asks { action: require_approval }\n  t: *asks\n",
    "default: allow\ntools:\n  t: &asks { action: require_approval }\n  get_a: *asks",
    "{ default: allow, tools: { t: { action: require_approval } } }",
    "default: allow\ntools:\n  t: { action: require_approval, reason: 'a # b' } # c\n",
  ])("every way of writing YAML gets its comments: %j", async (text) => {
    const learned = await learn(text, withArgs(many(10, (n) => ({ n, m: 1 }))));
    expect([9, 99].map((n) => learned.fate({ n, m: 1 }))).toEqual(["asks", "denied"]);
    expect(learned.text).toContain("# args.n is from 0 to 20");
  });
});

describe("which calls count", () => {
  const namesOf = async (text, calls) => [...(await learn(text, calls)).usage.tools.keys()];
  const shadow = (rule, would_outcome = "denied") => ({ tool: "get_a", would_outcome, rule });

  test.each([
    { outcome: "denied" },
    { outcome: "approval_pending" },
    { status: "not_sent" },
    { server: "another" },
    { tool: "removed" },
    shadow("/tools/get_a/rate_limit", "rate_limited"),
    shadow("/flow"),
  ])("not %j", async (call) => {
    expect(await namesOf(OPEN, [{}, { tool: "get_a", ...call }])).toEqual(["t"]);
  });

  test("shadow mode adds no tool to a list, but a policy without one is only watching", async () => {
    const [watching, calls] = ["default: deny\nmode: shadow\n", [shadow("(default deny)"), {}]];
    expect(await namesOf(`${watching}tools: { t: {} }`, calls)).toEqual(["t"]);
    expect(await namesOf(watching, calls)).toEqual(["t", "get_a"]);
    expect(await namesOf("default: deny\n", calls)).toEqual([]);
  });

  test("a call that was approved under another policy counts only if this one asks too", async () => {
    const [approved, moved] = [{ approval_id: "1" }, { approval_id: "1", isOfOtherPolicy: true }];
    expect(await namesOf(OPEN, [approved])).toEqual(["t"]);
    expect(await namesOf(OPEN, [moved])).toEqual([]);
    expect(await namesOf(`${OPEN}all_tools: { action: require_approval }`, [moved])).toEqual(["t"]);
  });
});

test("a learned policy allows every call that it learned from, and none that the operator's rules forbid", async () => {
  const numbers = ["0", "-0", "7", "1.0", "-2.5", "1e5", "1E-7", "9007199254740993", "9".repeat(100), "1e400"];
  const FAMILIES = [
    numbers.map((text) => new JsonNumber(text)),
    [1, 2, 30, "4.50", "007"],
    ["eur", "no", "1", "#ops", true],
    [
      "/srv/a/1.md",
      "/srv/a/2.md",
      "/srv/b c/d",
      "file:///srv/e%2541",
      "/srv/a*/b",
      "/SRV/a",
      "C:\\a\\b",
      "\\\\h\\s\\f",
    ],
    [
      "https://a.example/1",
      "a.example",
      "http://a.example:81",
      "http://[::1]",
      "https://BÜCHER.example",
      "a.example:81",
    ],
    ["a@a.example", "B <b@gmail.com>, c@b.example", "b+x@gmail.com", ["d@a.example"], "a*@gmail.com"],
    ["SELECT 1", "SELECT `a` FROM b", "SELECT a::int FROM b"],
  ];
  const ODD = [null, "", [], {}, [null], "/", "/a/../b", "u@h/x", "a b", GITHUB_TOKEN, "ab ".repeat(9000), { id: 1 }];
  const KEYS = [["amount", "id"], ["amount", "id"], ["mode"], ["path", "Path"], ["url"], ["to", "cc"], ["sql"]];
  const odd = fc.oneof(fc.constant([]), fc.subarray(ODD, { maxLength: 2 }));
  // Most keys suit their values, since only those get a condition.
  const argument = fc
    .tuple(fc.nat(FAMILIES.length - 1), odd, fc.constantFrom(0, 0, 1, 2))
    .chain(([at, others, depth]) =>
      fc.tuple(
        fc.constantFrom(...KEYS[at], ...KEYS[at], "mode", "a.b", "0"),
        fc.subarray(FAMILIES[at], { minLength: 1, maxLength: 3 }).map((some) => {
          const nest = (each) => [each, [each, some[0]], [{ id: each }]][depth];
          return [...some.map(nest), ...others.map((each, index) => (index === 0 ? nest(each) : each))];
        }),
      ),
    );
  const condition = fc.constantFrom(
    ["args.amount", "gt", 5],
    ["args.mode", "eq", "eur"],
    ["args.path", "exists", true],
    ["args.url", "host_in", ["a.example"]],
  );
  const entry = fc.oneof(
    fc.constantFrom({}, { action: "deny" }, { action: "hide" }, { action: "require_approval" }),
    fc.constantFrom(
      { rate_limit: "900/minute" },
      { secrets: { arguments: "deny" } },
      { results: { drop: ["ssn"] } },
      { after: [{ tools: ["other"], within: 60, action: "deny" }] },
    ),
    fc
      .tuple(fc.constantFrom("require", "deny_if", "approve_if"), condition)
      .map(([at, each]) => ({ [at]: when(each) })),
  );
  const section = (...keys) => fc.dictionary(fc.constantFrom(...keys), entry, { maxKeys: 3, noNullPrototype: true });
  const policies = fc.record({
    default: fc.constantFrom("allow", "allow", "deny"),
    hide: fc.subarray(["pay", "get_b"], { maxLength: 1 }),
    tools: section("t", "get_a", "get_*", "*_a", "pay", "p*", "crm__*", "*"),
    categories: section("read", "write", "financial"),
    servers: section("main"),
  });
  const scenario = fc.record({
    document: policies,
    isYaml: fc.boolean(),
    values: fc.array(argument, { minLength: 3, maxLength: 6 }).map(Object.fromEntries),
    used: fc.subarray(TOOLS, { minLength: 1, maxLength: 2 }),
    picks: fc.array(fc.nat(9999), { minLength: 40, maxLength: 60 }),
    withoutValues: fc.constantFrom(-1, -1, -1, -1, -1, 3),
  });
  const seen = { learned: 0, conditions: 0, forbidden: 0 };

  const property = fc.asyncProperty(scenario, async ({ document, isYaml, values, used, picks, withoutValues }) => {
    const members = Object.entries(document).map(([name, each]) => `${name}: ${JSON.stringify(each)}\n`);
    const text = isYaml ? members.join("") : JSON.stringify(document);
    const calls = picks.map((pick, index) => ({
      tool: used[index % used.length].name,
      agent: `a${pick % 2}`,
      time: index * (picks[0] % 2 ? 300 : 3_000_000),
      hasValues: index !== withoutValues,
      args: Object.fromEntries(Object.entries(values).map(([name, all], at) => [name, all[(pick >> at) % all.length]])),
    }));
    const { policy: own } = await read(text);
    const learned = await learn(text, calls);
    seen.conditions += learned.text.split(/"?op"?: "?(?:lte|in|\w+_in|sql_is)/).length - 1;

    const simulation = new Simulation(learned.policy);
    for (const call of calls.filter(({ tool, args }) => verdictOf(own, tool, args).outcome === "allowed")) {
      const verdict = verdictOf(learned.policy, call.tool, call.args);
      const { outcome, message } = simulation.call(verdict, { ...call, session: "s", answer: "approve" });
      expect(outcome, `${message}\n${stringify(call.args).slice(0, 300)}\n${learned.text}`).toBe("allowed");
      seen.learned++;
    }

    for (const name of [...TOOLS.map((tool) => tool.name), "get_later"]) {
      for (const { args } of [{ args: {} }, ...calls.slice(0, 8)]) {
        const [before, after] = [own, learned.policy].map((policy) => verdictOf(policy, name, args));
        if (before.outcome !== "allowed") seen.forbidden++;
        if (after.outcome !== "allowed") continue;
        expect([before.outcome, used.some((tool) => tool.name === name)]).toEqual(["allowed", true]);
        const terms = ({ approval, results, after: rules }) => [Boolean(approval), results?.drop[0], rules.length];
        expect(terms(after)).toEqual(terms(before));
        const limitsOf = ({ charges }) => charges.map(({ counter, max }) => `${counter} ${max}`);
        expect(limitsOf(after)).toEqual(expect.arrayContaining(limitsOf(before)));
      }
    }
    expect(learned.hasComments).toBe(isYaml && learned.usage.calls > 0);
    expect((await learn(learned.text, calls)).text).toBe(learned.text);
  });
  await fc.assert(property, { seed: 2027, numRuns: 300, endOnFailure: true });
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(100);
});
