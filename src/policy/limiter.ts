import { Decimal } from "../json/decimal.ts";
import { plural } from "../text/strings.ts";
import { type Charge, describeCharge } from "./charges.ts";
import { expiryOf } from "./windows.ts";

/** What a counter took that stops counting at one instant. */
export interface Spend {
  expiresAt: number;
  amount: Decimal;
  /** The running total up to and including this spend: two look-ups then give the sum of any span. */
  through: Decimal;
}

/** Where spends are kept: memory, SQLite or both. */
export interface Ledger {
  /** The earliest spend that expires after `time`. */
  firstAfter(counter: string, time: number): Spend | undefined;
  last(counter: string): Spend | undefined;
  /** Of each counter whose name starts with `prefix` and that still holds something, when its last spend expires. */
  lastExpiries(prefix: string, time: number): Map<string, number>;
  /** Adds a spend, or replaces the one with the same expiry. */
  put(counter: string, spend: Spend): void;
}

/** A limit with `distinct` has a counter for each value, named by the limit's counter, this and the value's digest. */
export const VALUE_SEPARATOR = "\n";

/** Enough to give a reservation back. */
export interface Receipt {
  counter: string;
  expiresAt: number;
  amount: string;
}

export interface Overrun {
  rule: string;
  message: string;
  /** Seconds; absent if waiting cannot help. */
  retryAfter?: number;
}

/** The first limit that the charges would pass. Check and `reserve` with no await between them. */
export function findOverrun(ledger: Ledger, charges: Charge[], now: number): Overrun | undefined {
  const overruns = mergedPerCounter(charges).flatMap(
    (charge) => (charge.distinct ? tooManyValues(ledger, charge, now) : tooMuch(ledger, charge, now)) ?? [],
  );
  const [first] = overruns;
  if (!first) return undefined;

  const freeAt = Math.max(...overruns.map((each) => each.freeAt));
  const retryAfter = freeAt === Infinity ? undefined : Math.ceil((freeAt - now) / 1000);
  const sentences = [
    `Rate limit: ${describeCharge(first.charge)}.`,
    first.charge.onDeny,
    first.detail,
    retryAfter === undefined ? "Waiting will not help." : `Try again in ${plural(retryAfter, "second")}.`,
  ];
  return { rule: first.charge.rule, message: sentences.filter(Boolean).join(" "), retryAfter };
}

export function reserve(ledger: Ledger, charges: Charge[], now: number): Receipt[] {
  const taking = mergedPerCounter(charges).flatMap((charge) =>
    charge.distinct ? valueCounters(charge).map((counter) => ({ ...charge, counter })) : charge,
  );
  const oncePerCounter = new Map(taking.map((charge) => [charge.counter, charge]));
  return Array.from(oncePerCounter.values(), ({ counter, window, amount }) => {
    const taken = Decimal.of(amount);
    const last = ledger.last(counter);
    // Never before the last spend, so that the running totals stay in order if the clock steps back.
    const expiresAt = Math.max(expiryOf(window, now), last?.expiresAt ?? 0);
    ledger.put(counter, {
      expiresAt,
      amount: last?.expiresAt === expiresAt ? last.amount.plus(taken) : taken,
      through: last ? last.through.plus(taken) : taken,
    });
    return { counter, expiresAt, amount };
  });
}

export function refund(ledger: Ledger, receipts: Receipt[]): void {
  for (const { counter, expiresAt, amount } of receipts) {
    const given = Decimal.of(amount);
    let spend = ledger.firstAfter(counter, expiresAt - 1);
    if (spend?.expiresAt !== expiresAt) continue;
    for (spend = { ...spend, amount: spend.amount.minus(given) }; spend; ) {
      ledger.put(counter, { ...spend, through: spend.through.minus(given) });
      spend = ledger.firstAfter(counter, spend.expiresAt);
    }
  }
}

/** Gives each session its own copy of the counters whose scope is `session`. */
export function inSession(charges: Charge[], session: string): Charge[] {
  return charges.map((charge) =>
    charge.scope === "session" ? { ...charge, counter: `${JSON.stringify(session)}:${charge.counter}` } : charge,
  );
}

/** Undoes `inSession`. */
export function splitSession(stored: string): { session: string | null; counter: string } {
  const [prefix = "", session] = /^("(?:[^"\\]|\\.)*"):/.exec(stored) ?? [];
  return { session: session === undefined ? null : JSON.parse(session), counter: stored.slice(prefix.length) };
}

export function usedOf(ledger: Ledger, counter: string, now: number): Decimal {
  const first = ledger.firstAfter(counter, now);
  const last = first && ledger.last(counter);
  return last ? last.through.minus(first.through).plus(first.amount) : Decimal.ZERO;
}

/**
 * Several entries may name one budget. The call is then counted once against each maximum: at the largest amount, or
 * with all of the values.
 */
function mergedPerCounter(charges: Charge[]): Charge[] {
  if (charges.length < 2) return charges;
  const merged = new Map<string, { amount: string; values: string[] }>();
  for (const { counter, amount, distinct } of charges) {
    const known = merged.get(counter) ?? { amount, values: [] };
    if (Decimal.of(amount).compare(Decimal.of(known.amount)) > 0) known.amount = amount;
    known.values.push(...(distinct?.values ?? []));
    merged.set(counter, known);
  }
  return charges.map((charge) => {
    const { amount = charge.amount, values = [] } = merged.get(charge.counter) ?? {};
    return { ...charge, amount, distinct: charge.distinct && { ...charge.distinct, values } };
  });
}

/** A charge that does not fit, when it will, and a sentence for the agent. */
interface Excess {
  charge: Charge;
  freeAt: number;
  detail: string | undefined;
}

function tooMuch(ledger: Ledger, charge: Charge, now: number): Excess | undefined {
  const used = usedOf(ledger, charge.counter, now);
  if (fits(charge, used)) return undefined;
  const left = Decimal.of(charge.max).minus(used);
  const detail = `This call needs ${charge.amount}, and ${left.isNegative ? 0 : left} is left.`;
  return { charge, freeAt: whenItFits(ledger, charge, now), detail: charge.budget === undefined ? undefined : detail };
}

/** A value counts until a whole window after its last use, so no window ever holds more values than the maximum. */
function tooManyValues(ledger: Ledger, charge: Charge, now: number): Excess | undefined {
  const own = valueCounters(charge).map((counter) => ledger.last(counter)?.expiresAt ?? 0);
  if (own.every((expiresAt) => expiresAt > now)) return undefined;
  const others = [...ledger.lastExpiries(charge.counter + VALUE_SEPARATOR, now).values()].sort((a, b) => a - b);
  for (const expiresAt of own) if (expiresAt > now) others.splice(others.indexOf(expiresAt), 1);
  const excess = own.length + others.length - Math.floor(Number(charge.max));
  const detail = "This call would add a new value. Those already used still work.";
  return excess > 0 ? { charge, freeAt: others[excess - 1] ?? Infinity, detail } : undefined;
}

function valueCounters({ counter, distinct }: Charge): string[] {
  return [...new Set(distinct?.values)].map((value) => counter + VALUE_SEPARATOR + value);
}

function fits({ amount, max, exclusive }: Charge, used: Decimal): boolean {
  const order = used.plus(Decimal.of(amount)).compare(Decimal.of(max));
  return exclusive ? order < 0 : order <= 0;
}

function whenItFits(ledger: Ledger, charge: Charge, now: number): number {
  if (!fits(charge, Decimal.ZERO)) return Infinity;
  let early = ledger.firstAfter(charge.counter, now)?.expiresAt ?? now;
  let late = ledger.last(charge.counter)?.expiresAt ?? now;
  // Usually the oldest spend frees enough. Otherwise bisect, since a window can hold a great many.
  for (let probe = early; early < late; probe = Math.floor((early + late) / 2)) {
    if (fits(charge, usedOf(ledger, charge.counter, probe))) late = probe;
    else early = probe + 1;
  }
  return late;
}
