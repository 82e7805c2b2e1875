import * as fc from "fast-check";
import { readPolicy } from "../../src/policy/read/read.ts";

export async function read(text) {
  const reading = await readPolicy(text);
  if (!reading.valid) throw new Error(`${JSON.stringify(reading.errors)} in\n${text}`);
  return { policy: reading.policy, value: reading.source.value };
}

const PIECES = [
  "*",
  "<<",
  "__proto__",
  "constructor",
  "\n",
  "\r",
  " ",
  "#",
  ": ",
  '"',
  "'",
  "\\",
  "- ",
  "&a",
  "!",
  "{",
  "]",
];
const VALUES = [
  "true",
  "null",
  "~",
  "010",
  "1e3",
  "a",
  "default: allow",
  "\u2028",
  "\u0085",
  "\ud800",
  "\uffff",
  "“",
  "é",
];

export const hostileText = fc.oneof(
  fc.array(fc.constantFrom(...PIECES, ...VALUES), { maxLength: 4 }).map((pieces) => pieces.join("")),
  fc.string({ unit: "binary" }),
);
