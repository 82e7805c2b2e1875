import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { CATEGORIES } from "../../src/policy/category.ts";
import { chargesOf } from "../../src/policy/charges.ts";
import { addPredicate, setEntries } from "../../src/policy/edit/entries.ts";
import { isNameable, treatmentOf } from "../../src/policy/edit/treatment.ts";
import { planFor } from "../../src/policy/plan.ts";
import { readPolicy } from "../../src/policy/read/read.ts";
import { allowOnly, applyRule } from "../../src/risk/edit.ts";
import { applyRules, recommendedPolicy, roomForRules } from "../../src/risk/recommend.ts";
import { RECOMMENDED_TREATMENT } from "../../src/risk/rules.ts";
import { hostileText, read } from "./support.ts";

const GET = { name: "get_note", category: "Read", description: "Read a note. More." };
const SET = { name: "set_note", category: "Write" };
const DELETE = { name: "delete_note", category: "Destructive", description: "Delete a note" };
const PAY = { name: "pay", category: "Financial" };
const TOOLS = [GET, SET, DELETE, PAY];
const LIMIT = { max: 30, window: 60 };
const PREDICATE = { conditions: [{ path: "args.id", op: "exists", value: true }] };

async function valueAfter(edit) {
  const result = await edit;
  expect(result.errors).toBeUndefined();
  return (await read(result.text)).value;
}

describe("the recommendation", () => {
  test("whatever a server writes, each tool gets its own rule and no other tool is admitted", async () => {
    const tool = fc.record({ name: hostileText, description: hostileText, category: fc.constantFrom(...CATEGORIES) });
    const tools = fc.uniqueArray(tool, { selector: ({ name }) => name, maxLength: 6 });
    const start = fc.constantFrom(undefined, "default: deny", "{ default: deny, hide: [] }", '{"default":"deny"}');
    const property = fc.asyncProperty(tools, start, hostileText, async (records, current, subject) => {
      const text = current ? (await applyRules(current, records)).text : recommendedPolicy(records, subject);
      const { policy } = await read(text);
      for (const each of records)
        expect(treatmentOf(policy, each)).toBe(isNameable(each.name) ? RECOMMENDED_TREATMENT[each.category] : "deny");
      expect(treatmentOf(policy, { name: "stranger" })).toBe("deny");
    });
    await fc.assert(property, { seed: 1, numRuns: 400 });
  });

  test("of two tools with one name the graver counts", async () => {
    expect((await read(recommendedPolicy([GET, { ...GET, category: "Destructive" }]))).value.hide).toEqual([GET.name]);
  });

  test("joins a YAML policy and keeps its comments and digits", async () => {
    const own =
      "# Ours\ndefault: deny\ntools:\n  # Agreed with finance\n  pay:\n    limits: [ { counter: c, window: day, max: 9007199254740993.10 } ]\n";
    expect(await applyRules(own, TOOLS)).toMatchObject({
      text: `${own}  get_note: {} # Read. Read a note\n  set_note: { rate_limit: { max: 30, window: 60 } } # Write.\nhide:\n  - delete_note # Destructive. Delete a note\n`,
      added: ["get_note", "set_note", "delete_note"],
      kept: ["pay"],
    });
  });

  test.each([
    "tools:\n  pay:   {limits: [{counter: c, window: day, max: 5}]}    # ours\n",
    "tools:\n  pay:\n    limits: [\n      {counter: c, window: day, max: 5},\n      {counter: d,window: day,max: 6},\n    ]\n",
    "hide:\n- a\n- 'b'   # why\ntools:\n  pay: {reason: a b}\n  x: {reason: ab}\n",
  ])("leaves untouched lines as they were written: %j", async (rules) => {
    const own = `default:  deny\n${rules}`;
    expect((await applyRules(own, [GET])).text).toBe(`${own}  get_note: {} # Read. Read a note\n`);
  });

  describe("a poisoned tool", () => {
    const POISONED = { ...GET, findings: [{ kind: "concealment" }] };
    test.each([
      undefined,
      "default: allow",
      "default: deny\ncategories: { read: {} }",
      'default: deny\ntools: { "get_*": {} }',
    ])("is hidden, with a note, in %j", async (own) => {
      for (const { text, notes } of [await applyRules(own, [POISONED, GET]), await applyRule(own, POISONED)]) {
        expect(treatmentOf((await read(text)).policy, GET)).toBe("hide");
        expect(notes).toEqual([expect.stringContaining("so it is hidden")]);
      }
    });

    test("that no policy can name gets a note on what happens to it", async () => {
      const unnameable = [{ ...POISONED, name: "get_note*" }];
      const notesIn = async (own) => (await applyRules(own, unnameable)).notes;
      expect(await notesIn("default: deny\ncategories: { read: {} }")).toEqual([
        expect.stringMatching(/is allowed.*signs of poisoning/),
      ]);
      expect(await notesIn(undefined)).toEqual([expect.stringMatching(/is denied.*signs of poisoning/)]);
    });

    test("stays if the operator named it, with a note", async () => {
      const own = "default: deny\ntools: { get_note: {} }";
      expect(await applyRules(own, [POISONED])).toMatchObject({ text: own, notes: [expect.stringContaining("kept")] });
    });
  });

  test("keeps the aligned columns and folded lists of a YAML policy", async () => {
    const own = "default:   deny    # ours\n\nhide: [x,\n       y]\ntools:\n  a:   {action: deny}\n";
    expect((await applyRules(own, [GET])).text.slice(0, own.length)).toBe(own);
  });

  test("joins a JSON policy and keeps its comments and layout", async () => {
    const own = '{\r\n\t"default": "deny",\r\n\t"tools": {\r\n\t\t"pay": {} // ours\r\n\t}\r\n}';
    expect((await applyRules(own, [GET, DELETE])).text).toBe(
      '{\r\n\t"default": "deny",\r\n\t"tools": {\r\n\t\t"pay": {}, // ours\r\n\t\t"get_note": {}\r\n\t},\r\n\t"hide": [\r\n\t\t"delete_note"\r\n\t]\r\n}',
    );
  });

  test.each([
    'hide: ["*_note"]',
    'tools: { "get_*": { action: deny } }',
    "categories: { read: { action: require_approval } }",
    "tools: { plain: { action: deny } }",
  ])("leaves alone a tool that is decided by %s", async (rule) => {
    const own = `default: deny\n${rule}`;
    expect(await applyRules(own, [{ ...GET, aliases: ["plain"] }])).toMatchObject({ text: own, added: [] });
  });

  test("applying it twice changes nothing more", async () => {
    const { text } = await applyRules(undefined, TOOLS);
    expect(await applyRules(text, TOOLS)).toMatchObject({ text, added: [] });
  });

  test("a policy in the rules form keeps its default", async () => {
    expect((await valueAfter(applyRules("tools: { a: { rules: [] } }", [SET]))).default).toBe("allow");
  });

  test("an invalid policy is reported, not replaced", async () => {
    expect((await applyRules("default: maybe", TOOLS)).errors[0].path).toBe("/default");
  });

  test("whether 50,000 rules fit is known from the first of them, and rules that fit are never turned away", async () => {
    const tools = Array.from({ length: 50_000 }, (_, index) => ({ ...SET, name: `t${index}` }));
    const { room, undecided } = roomForRules(undefined, tools);
    expect([room < 0, undecided.length < 25_000]).toEqual([true, true]);
    const first = [...TOOLS, ...tools.slice(0, 100)];
    for (const own of ["default: deny\n", "{default: deny}", '{"default":"deny"}']) {
      const { text } = await applyRules(own, first);
      expect(roomForRules(await readPolicy(own), first).room).toBeGreaterThan(
        2 ** 20 - text.replace(/ #.*/g, "").length,
      );
    }
  });

  test("5,000 tools fit, without comments if need be, or the limit is named", async () => {
    const many = (length) =>
      Array.from({ length: 5000 }, (_, index) => ({
        ...SET,
        name: `t${index}`.padEnd(length, "x"),
        description: "word ".repeat(30),
      }));
    expect((await applyRules('{"default":"deny"}', many(20))).added).toHaveLength(5000);
    expect((await applyRules(undefined, many(120))).text).not.toContain("word");
    expect((await applyRules(undefined, many(250))).errors[0].message).toContain("1 MiB");
    expect((await applyRules('{"default":"deny"}', many(250))).errors[0].message).toContain("1 MiB");
  });
});

describe("single tools", () => {
  test("one rule hides one tool, and lifts nothing", async () => {
    expect(await valueAfter(applyRule("default: allow", DELETE))).toEqual({ default: "allow", hide: [DELETE.name] });
    const own = "default: allow\ntools: { set_note: { action: deny, rate_limit: 1/minute } }";
    expect(await applyRule(own, SET)).toMatchObject({ text: own, notes: [expect.stringContaining("is denied")] });
  });

  test("a new entry takes over the rules of the category that it displaces", async () => {
    const own = JSON.stringify({ default: "deny", categories: { write: { deny_if: [PREDICATE] } } });
    expect((await valueAfter(applyRule(own, SET))).tools).toEqual({
      set_note: { deny_if: [PREDICATE], rate_limit: LIMIT },
    });
  });

  test("allowing only one tool keeps what bound it, and admits no other", async () => {
    const all = { secrets: { results: "redact" } };
    const tools = { "*": all, "*_note": { require: [PREDICATE] }, pay: {} };
    const own = JSON.stringify({ default: "allow", hide: [DELETE.name], categories: { read: {} }, tools });
    expect(await valueAfter(allowOnly(own, DELETE))).toEqual({
      default: "deny",
      hide: [],
      tools: { "*": all, delete_note: { require: [PREDICATE], action: "require_approval" } },
    });
  });

  test("allowing only a hidden tool keeps its approval", async () => {
    const own = "default: deny\nhide: [set_note]\ntools: { set_note: { action: require_approval } }";
    expect((await valueAfter(allowOnly(own, SET))).tools.set_note.action).toBe("require_approval");
  });

  test("an edit that folds several entries into one keeps every restriction of each", async () => {
    const tool = { name: "crm__send", aliases: ["send"], category: "Write" };
    const rate = fc.constantFrom("100/minute", "5 per day", { max: 2, window: "1h", scope: "agent" }, LIMIT);
    const entry = fc.record(
      {
        rate_limit: rate,
        rules: fc.array(fc.record({ rate_limit: rate }), { maxLength: 1 }),
        approval_timeout: fc.constantFrom("2h", 90),
        secrets: fc.constantFrom({ arguments: "allow", results: "redact" }, { arguments: "Deny", results: "allow" }),
        validate: fc.constantFrom({ required_args: false, schema: "yes" }, { required_args: true, schema: false }),
      },
      { requiredKeys: [] },
    );
    const boundsOf = async (text) => {
      const { entries } = planFor((await read(text)).policy, tool);
      const charges = entries.flatMap(({ limits }) => limits.flatMap((limit) => chargesOf(limit, tool, "1")));
      const flags = entries.flatMap(({ secrets, validate }) => Object.entries({ ...secrets, ...validate }));
      return [
        ...charges.map(({ counter, max }) => `${counter} ${max}`),
        ...flags.flatMap(([name, isSet]) => (isSet ? name : [])),
        Math.min(...entries.map(({ approvalTimeoutMs = Infinity }) => approvalTimeoutMs)),
      ];
    };
    const edit = fc.constantFrom(applyRule, allowOnly, (own) => addPredicate(own, tool, "deny_if", PREDICATE));
    const tools = fc.dictionary(fc.constantFrom("crm__send", "crm__*", "send", "se*"), entry);
    const property = fc.asyncProperty(entry, tools, edit, async (write, named, change) => {
      const own = JSON.stringify({ default: "deny", categories: { write }, tools: named });
      expect(await boundsOf((await change(own, tool)).text)).toEqual(expect.arrayContaining(await boundsOf(own)));
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test("allowing a tool lifts every limit that its entries gave it", async () => {
    const own = "default: deny\ncategories: { write: { rate_limit: 30/minute } }\ntools: { t: { rate_limit: 5/hour } }";
    const tool = { name: "s__t", aliases: ["t"], category: "Write" };
    expect((await valueAfter(setEntries(own, { s__t: "allow" }, [tool]))).tools.s__t).toEqual({});
  });

  test("allowing a tool keeps a limit that was written as a rule, and says so", async () => {
    const own = "default: allow\nhide: [t]\ntools: { t: { rules: [{ rate_limit: 10/minute }] } }";
    const edit = setEntries(own, { t: "allow" });
    expect((await valueAfter(edit)).tools.t).toEqual({ rules: [{ rate_limit: "10/minute" }] });
    expect((await edit).notes).toEqual([expect.stringContaining("is limited still")]);
  });

  test("a deny_if without conditions counts as a denial", async () => {
    const own = "default: allow\ntools: { pay: { deny_if: [{ conditions: [] }] } }";
    expect((await setEntries(own, { pay: "allow" })).notes).toEqual([expect.stringContaining("is denied still")]);
  });

  const STARTS = [
    undefined,
    "default: allow\nhide:\ntools:\n  get_note:\n",
    "default: deny\nhide: [pay, get_note]\ntools:\n  set_note: &a\n    action: deny\n  pay: *a\n  delete_note: { <<: *a, reason: No }\n",
    '{"default":"deny","hide":["pay" /* a */, "get_note",],"tools":{"set_note":{"action":"deny" // b\n},},}',
    '{\n  "default": "allow",\n  "hide": [\n    // c\n    "pay",\n    "set_note"],\n  "tools": {}\n}',
  ];

  test("any run of choices sets the chosen tools and no others", async () => {
    const treatment = fc.constantFrom("allow", "limit", "require_approval", "deny", "hide");
    const choices = fc.dictionary(fc.constantFrom(...TOOLS.map(({ name }) => name)), treatment);
    const property = fc.asyncProperty(
      fc.constantFrom(...STARTS),
      fc.array(choices, { maxLength: 3 }),
      async (start, run) => {
        let text = start;
        for (const chosen of run) {
          const before = (await read(text ?? "default: deny")).policy;
          const result = await setEntries(text, chosen, TOOLS);
          expect(result, text).toMatchObject({ valid: true, notes: [] });
          text = result.text;
          const { policy } = await read(text);
          for (const tool of TOOLS)
            expect(treatmentOf(policy, tool)).toBe(chosen[tool.name] ?? treatmentOf(before, tool));
        }
      },
    );
    await fc.assert(property, { seed: 1, numRuns: 400 });
  });

  test("a choice loses nothing else in the entry", async () => {
    const own = "default: deny\ntools:\n  pay:\n    action: deny # for now\n    reason: Ask first # why\n";
    expect((await setEntries(own, { pay: "require_approval" })).text).toBe(
      own.replace("n: deny", "n: require_approval"),
    );
  });

  test("a glob that outweighs a choice is noted, and a name that is a glob is refused", async () => {
    expect((await setEntries('default: deny\nhide: ["p*"]', { pay: "allow" })).notes).toEqual([
      '"pay" is hidden still, by another rule of the policy.',
    ]);
    expect((await setEntries(undefined, { "*": "allow" })).valid).toBe(false);
  });

  test("a predicate joins the others, opens nothing, and is checked", async () => {
    const once = await addPredicate("default: allow", PAY, "deny_if", PREDICATE);
    expect((await valueAfter(addPredicate(once.text, PAY, "deny_if", PREDICATE))).tools.pay).toEqual({
      deny_if: [PREDICATE, PREDICATE],
    });
    expect((await valueAfter(addPredicate("default: deny", PAY, "deny_if", PREDICATE))).tools.pay.action).toBe("deny");
    const prefixed = { name: "bank__pay", aliases: ["pay"] };
    expect(
      (await valueAfter(addPredicate("default: allow\nhide: [pay]", prefixed, "require", PREDICATE))).hide,
    ).toContain(prefixed.name);
    const faulty = { conditions: [{ path: "id", op: "eq", value: 1 }] };
    expect((await addPredicate("default: allow", PAY, "require", faulty)).errors[0].path).toBe(
      "/tools/pay/require/0/conditions/0/path",
    );
  });
});
