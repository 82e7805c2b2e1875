import * as fc from "fast-check";

// Policies and calls over a small world, so that rules and calls often meet.

export const TOOLS = [
  { name: "a", category: "Read" },
  { name: "ab", category: "Write" },
  { name: "b", category: "Read" },
  { name: "x_b", aliases: ["b"], category: "Write" },
];

const name = fc.constantFrom("a", "ab", "b", "x_b", "a*", "*b", "x*b");
const small = fc.nat(3);
const optional = (shape) => fc.record(shape, { requiredKeys: [], noNullPrototype: true });

const path = fc.constantFrom("args.n", "args.token");
const condition = fc.oneof(
  fc.record({ path, op: fc.constantFrom("eq", "neq", "lt", "lte", "gt", "gte"), value: small }),
  fc.record({ path, op: fc.constantFrom("in", "not_in"), value: fc.array(small, { minLength: 1, maxLength: 3 }) }),
  fc.record({ path, op: fc.constant("exists"), value: fc.boolean() }),
);
const predicates = fc.array(fc.record({ conditions: fc.array(condition, { minLength: 1, maxLength: 2 }) }), {
  maxLength: 1,
});

export const stateless = {
  action: fc.constantFrom("allow", "allow", "allow", "allow", "deny", "hide", "require_approval"),
  require: predicates,
  deny_if: predicates,
  approve_if: predicates,
};

const limit = fc.record(
  {
    counter: fc.constantFrom("c", "d"),
    window: fc.constantFrom(10, "minute"),
    max: fc.nat(6),
    scope: fc.constantFrom("session", "agent", "workspace"),
    increment_from: fc.constant("args.n"),
  },
  { requiredKeys: ["counter", "window", "max"] },
);
const after = fc.record({
  tools: fc.tuple(name),
  within: fc.constant(10),
  action: fc.constantFrom("deny", "require_approval"),
});
export const stateful = {
  ...stateless,
  limits: fc.array(limit, { maxLength: 2 }),
  after: fc.array(after, { maxLength: 1 }),
};

export function policiesOf(keys) {
  const entry = optional(keys);
  return fc.record({
    default: fc.constantFrom("allow", "allow", "deny"),
    hide: fc.oneof(fc.constant([]), fc.array(name, { maxLength: 1 })),
    tools: fc.dictionary(name, entry, { maxKeys: 3 }),
    categories: fc.dictionary(fc.constantFrom("read", "write"), entry, { maxKeys: 1 }),
    all_tools: fc.oneof(fc.constant({}), entry),
  });
}

const argument = fc.oneof({ arbitrary: small, weight: 8 }, fc.constantFrom("2", "word", null));
export const calls = fc.record({ tool: fc.constantFrom(...TOOLS), args: optional({ n: argument, token: argument }) });
