// Fields that several forms have, each beside the function that reads it.
import type { JSX } from "hono/jsx/jsx-runtime";
import { invalid } from "../../control/inputs.ts";
import { DAY_MS } from "../../text/durations.ts";
import type { FormValues } from "../http/form.ts";
import { type Choice, Select, TextArea } from "./forms.tsx";

/** This field is refilled after a refusal. If it were emptied, a retry would silently save without headers. */
export function HeadersField({ hint }: { hint: string }): JSX.Element {
  return <TextArea name="headers" label="Headers" rows={2} placeholder="Authorization: Bearer …" hint={hint} />;
}

/** Undefined if none was typed. No message repeats a line, since it may be a credential. */
export function readHeaders(form: FormValues): Record<string, string> | undefined {
  const lines = form
    .text("headers")
    .split("\n")
    .filter((line) => line.trim() !== "");
  const pairs = lines.map((line) => [
    line.slice(0, Math.max(0, line.indexOf(":"))).trim(),
    line.slice(line.indexOf(":") + 1),
  ]);
  const headers = Object.fromEntries(pairs);
  if ("" in headers || Object.keys(headers).length < lines.length)
    throw invalid("headers", "Write each header once, on a line of its own, as Name: value.");
  return lines.length > 0 ? headers : undefined;
}

const LIFETIMES: Choice[] = [
  ["never", "Never"],
  ["1", "In a day"],
  ["30", "In 30 days"],
  ["90", "In 90 days"],
  ["365", "In a year"],
];

export function ExpiryField({ keeps }: { keeps?: boolean }): JSX.Element {
  return <Select name="expires" label="Expires" choices={keeps ? [["", "As it is"], ...LIFETIMES] : LIFETIMES} />;
}

/** Returns null for no expiry, and undefined to keep the current expiry. */
export function readExpiry(form: FormValues): number | null | undefined {
  const days = form.text("expires");
  return days === "" ? undefined : days === "never" ? null : Date.now() + Number(days) * DAY_MS;
}
