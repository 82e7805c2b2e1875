import * as fc from "fast-check";

const space = fc.constantFrom("", "", "", " ", "\n", "\r\n", "\t");
const padded = (text) => fc.tuple(space, text, space).map((parts) => parts.join(""));
const escaped = (text) => text.replace(/[\s\S]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);

/** A JSON string for one of `values`, in any of its spellings. */
const spelled = (values) =>
  fc.tuple(values, fc.boolean()).map(([text, escapes]) => (escapes ? `"${escaped(text)}"` : JSON.stringify(text)));

// Few keys, so that repeats and twins in another case are common.
const key = spelled(fc.constantFrom("a", "A", "b", "name", "__proto__", "", "é"));
const number = fc.oneof(
  fc.bigInt().map(String),
  fc.constantFrom("-0", "1.0", "1.50", "1e400", "1E-2", "0.1000000000000000000001"),
);

/** JSON as text, with what a parse and a rewrite would lose: white space, escapes, digits, repeated keys. */
export const { object: jsonObjectText } = fc.letrec((tie) => ({
  value: padded(
    fc.oneof(
      { maxDepth: 3 },
      number,
      spelled(fc.string({ unit: "binary", maxLength: 6 })),
      fc.constantFrom("true", "false", "null"),
      tie("array"),
      tie("object"),
    ),
  ),
  array: fc.array(tie("value"), { maxLength: 3 }).map((items) => `[${items}]`),
  object: fc
    .array(fc.tuple(padded(key), tie("value")), { maxLength: 3 })
    .map((members) => `{${members.map((member) => member.join(":"))}}`),
}));
