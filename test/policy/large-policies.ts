// Policies of about 1 MiB, in the shapes that cost most to read.

const ROOM = 2 ** 20 - 2000;

/** Repeats `item` between `head` and `tail`, as often as fits or at most `most` times. */
export function filled(head, item, tail = "", most = Infinity) {
  let text = head;
  for (let index = 0; index < most && text.length + item(index).length + tail.length < ROOM; index++)
    text += item(index);
  return text + tail;
}

const short = (index) => `_${index.toString(36)}`;
const yaml = (...rest) => filled(`default: deny\n${rest[0]}`, ...rest.slice(1));
const condition = (op, value) => `{path: args.a,op: ${op},value: ${value}}`;

export const USUAL = {
  "flow maps": () => yaml("tools:\n", (index) => `  tool_${index}: { rate_limit: { max: 30, window: 60 } }\n`),
  "block maps": () =>
    yaml("tools:\n", (index) => `  tool_${index}:\n    rate_limit:\n      max: 30\n      window: 60\n`),
  JSON: () =>
    filled(
      '{\n  "default": "deny",\n  "tools": {\n',
      (index) => `    "tool_${index}": { "rate_limit": { "max": 30, "window": 60 } },\n`,
      '    "last": {}\n  }\n}\n',
    ),
  "long comments": () => yaml("tools:\n", (index) => `  # ${"word ".repeat(40)}\n  tool_${index}: {}\n`),
};

const RULES = 74_990;
const VALUES = 199_900;
const inRule = (key, head, item, tail, most) => yaml(`all_tools:\n  ${key}: [${head}`, item, `${tail}]`, most);
const repeated = (key, item, most) => inRule(key, `&a ${item}`, () => ",*a", "", most - 1);
const listed = (op, item, most) => inRule("deny_if", `{any: [{path: args.a,op: ${op},value: [`, item, "]}]}", most);
const words = `${"a ".repeat(99)}a`;

/** Each is valid, and as near to one of the limits as it can be. */
export const DENSE = {
  "empty entries": () => yaml("tools: {", (index) => `${short(index)},`, "}", RULES),
  "empty entries in JSON": () => filled('{"default":"deny","tools":{', (index) => `"${short(index)}":{},`, "}}", RULES),
  "entries with rates": () =>
    yaml("tools: {a: &a {rate_limit: 1/day}", (index) => `,${short(index)}: *a`, "}", RULES / 2),
  globs: () => yaml("tools: {", (index) => `${short(index)}*,`, "}", RULES / 2),
  "hidden names": () => yaml("hide: [", (index) => `${short(index)},`, "]", RULES),
  rules: () => repeated("rules", "{rate_limit: 1/day}", RULES / 2),
  limits: () => repeated("limits", "{counter: a,window: 1,max: 1}", VALUES / 4),
  conditions: () => inRule("deny_if", `{any: [&a ${condition("eq", 1)}`, () => ",*a", "]}", RULES / 2 - 1),
  predicates: () => repeated("deny_if", "{any: [{path: args.a.b.c,op: eq,value: 1}]}", RULES / 5),
  "long paths": () => repeated("deny_if", `{any: [{path: args${".a".repeat(128)},op: eq,value: 1}]}`, RULES / 131),
  prerequisites: () => inRule("requires", "{within: 1,tools: [", (index) => `${short(index)},`, "]}", VALUES),
  "trusted hosts": () => yaml("flow: {action: deny,within: 1,trust: [", (index) => `a${index.toString(36)}.co,`, "]}"),
  numbers: () => listed("in", (index) => `${index},`, VALUES),
  commands: () => listed("command_in", () => "a,", VALUES),
  "aliases of a long command": () => listed("command_in", (index) => (index ? "*a," : `&a ${words},`), 10_000),
  "blank lines": () => yaml("", () => "    \n", "", VALUES),
  "empty comments": () => yaml("", () => " # a\n", "", VALUES),
  "a text of blank lines": () => yaml("description: |\n  a", () => "\n", "  a", VALUES),
  "a text of escapes": () => yaml('description: "', () => "\\n", '"'),
};

export const BROKEN = {
  "too many entries": () => yaml("tools: {", (index) => `${short(index)},`, "}", VALUES),
  "empty conditions": () => repeated("deny_if", "{}", RULES),
  "too many lines": () => yaml("", () => "\n"),
  commas: () => yaml("hide: [", () => ",", "]"),
  "open lists": () => yaml("hide: ", () => "["),
  "closed lists": () => yaml("", () => "]"),
  "empty pairs": () => yaml("hide: [", () => "?,", "]"),
  "bad escapes": () => yaml('description: "', () => "\\q", '"'),
  tags: () => yaml("description: ", () => "!a "),
  documents: () => yaml("", () => "--- a\n"),
  directives: () => filled("", () => "%TAG ! a\n", "---\n[a]"),
  "repeated keys": () => yaml("", () => "a:\n", "", VALUES),
  "unknown keys": () => yaml("all_tools: {", (index) => `${short(index)},`, "}", RULES),
  "wrong entries": () => yaml("tools:\n", (index) => ` ${short(index)}: 1\n`, "", RULES),
  "wrong lists": () => yaml("tools:\n", (index) => ` ${short(index)}: {limits: 1}\n`),
  "wrong names": () => yaml("tools: {", (index) => `“${index},`, "}", RULES),
  "commas in JSON": () => filled('{"hide":[', () => ",", "]}"),
  "lists in JSON": () => filled('{"hide":[', () => "[],", "]}"),
};
