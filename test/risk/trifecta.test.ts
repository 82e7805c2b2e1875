import { expect, test } from "vitest";
import { classify } from "../../src/risk/classify.ts";
import { trifectaWarnings } from "../../src/risk/trifecta.ts";
import { read } from "./support.ts";

const NAMES = ["read_payroll", "get_contacts", "search_web", "send_sms"];

async function warnings(text, names = NAMES) {
  const tools = names.map((name) => {
    const rating = classify({ name });
    return { identity: { name, category: rating.category }, rating };
  });
  return trifectaWarnings((await read(`default: allow\n${text}`)).policy, tools);
}

test.each([[NAMES], [[...NAMES, ...Array.from({ length: 80 }, (_, index) => `get_contact_${index}`)]]])(
  "the rule that the warning prints ends the warning",
  async (names) => {
    const [{ path, message }] = await warnings("", names);
    expect(path).toBe("/default");
    expect(message).toMatch(/"read_payroll".*"search_web".*"send_sms"/);
    expect(await warnings(`tools:\n  send_sms:\n    ${message.slice(message.indexOf("after: "))}`, names)).toEqual([]);
  },
);

test.each([
  "hide: [search_web]",
  'hide: ["read_*", "get_*"]',
  "tools: { send_sms: { action: deny } }",
  "categories: { write: { action: require_approval } }",
  "all_tools: { after: [{ tools: [search_web], within: 1h, action: deny }] }",
])("silent with %s", async (text) => expect(await warnings(text)).toEqual([]));

test.each([
  "hide: [read_payroll]",
  "tools: { send_sms: { rate_limit: 1/minute } }",
  "tools: { send_sms: { after: [{ tools: [read_payroll], within: 1h, action: deny }] } }",
])("still warns with %s", async (text) => expect(await warnings(text)).toHaveLength(1));

const numbered = (name) => Array.from({ length: 40 }, (_, index) => name(index));

test.each([
  [numbered((n) => `get_contact_${n}`), '["read_payroll","get_*"]'],
  [[...numbered((n) => `get_contact_${n}`), "get_or_create_x"], '["read_payroll","get_contact_*","get_contacts"]'],
  [
    numbered((n) => `x${n}_get_${["bank", "patient", "salary", "invoice", "cookie", "secret"][n % 6]}`).concat(
      "get_or_create_x",
    ),
    '["search_web"]',
  ],
])("the rule stays short and ends the warning: %#", async (more, globs) => {
  const names = [...NAMES, ...more];
  const [{ message }] = await warnings("", names);
  const rule = message.slice(message.indexOf("after: "));
  expect(JSON.parse(rule.slice(7))[0].tools.sort()).toEqual(JSON.parse(globs).sort());
  expect(message.length).toBeLessThan(500);
  expect(await warnings(`all_tools:\n  ${rule}`, names)).toEqual([]);
});
