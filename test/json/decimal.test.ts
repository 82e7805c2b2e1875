import * as fc from "fast-check";
import { expect, it } from "vitest";
import { Decimal } from "../../src/json/decimal.ts";
import { parseJson } from "../../src/json/parse.ts";

const SCALE = 40;
const number = (text) => Decimal.from(parseJson(text));

/** A number, and the same as a count of 10^-40. */
const numbers = fc
  .tuple(fc.oneof(fc.bigInt(-20n, 20n), fc.bigInt(-(10n ** 30n), 10n ** 30n)), fc.integer({ min: -SCALE, max: 10 }))
  .map(([digits, power]) => ({ decimal: number(`${digits}e${power}`), units: digits * 10n ** BigInt(SCALE + power) }));
const textOf = (units) => String(number(`${units}e-${SCALE}`));

it("adds, subtracts, compares and divides as whole numbers do", async () => {
  await fc.assert(
    fc.property(numbers, numbers, (a, b) => {
      expect(String(a.decimal.plus(b.decimal))).toBe(textOf(a.units + b.units));
      expect(String(a.decimal.minus(b.decimal))).toBe(textOf(a.units - b.units));
      expect(a.decimal.compare(b.decimal)).toBe(Math.sign(Number(a.units - b.units)));
      expect(a.decimal.isMultipleOf(b.decimal)).toBe(b.units !== 0n && a.units % b.units === 0n);
      expect(a.decimal.isInteger).toBe(a.units % 10n ** BigInt(SCALE) === 0n);
      expect(Decimal.of(String(a.decimal)).compare(a.decimal)).toBe(0);
    }),
    { seed: 2, numRuns: 1000 },
  );
});

it.each([
  ["10.50", "10.5"],
  ['"10.50"', "10.5"],
  ['"-007"', "-7"],
  ["-0.0", "0"],
  ["-5e-3", "-0.005"],
  ["1E+21", "1000000000000000000000"],
  ["9007199254740993", "9007199254740993"],
  ["1e99", `1${"0".repeat(99)}`],
])("reads %s", (text, plain) => expect(String(number(text))).toBe(plain));

it.each([
  '"1e3"',
  '" 1"',
  '"1,000"',
  '"+1"',
  '".5"',
  '""',
  '"٣"',
  "true",
  "null",
  "[1]",
  "1e100",
  "1e-101",
  "1e99999999999",
])("does not read %s", (text) => expect(number(text)).toBeUndefined());
