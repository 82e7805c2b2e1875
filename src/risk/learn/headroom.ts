import { Decimal } from "../../json/decimal.ts";

/** Twice a number, rounded away from zero to one significant digit: 30 gives 60, and 37 gives 80. */
export function withHeadroom(number: Decimal): Decimal {
  const twice = number.times(2);
  const text = twice.toString();
  const first = text.search(/[1-9]/);
  if (first === -1) return twice;
  const zeros = text.slice(first + 1).replace(/\d/g, "0");
  const [rounded, unit] = [text[first], "1"].map((digit) => Decimal.of(text.slice(0, first) + digit + zeros)) as [
    Decimal,
    Decimal,
  ];
  return rounded.compare(twice) === 0 ? rounded : rounded.plus(unit);
}
