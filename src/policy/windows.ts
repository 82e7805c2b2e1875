import { INTERVAL_MS } from "../text/durations.ts";
import { plural } from "../text/strings.ts";

/** A number is seconds, and slides. A word is a UTC calendar window. */
export type Window = number | "minute" | "hour" | "day" | "month";

/** When an amount spent at `now` stops counting. */
export function expiryOf(window: Window, now: number): number {
  if (typeof window === "number") return now + Math.ceil(window * 1000);
  if (window !== "month") return (Math.floor(now / INTERVAL_MS[window]) + 1) * INTERVAL_MS[window];
  const date = new Date(now);
  return Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + 1);
}

export function describeWindow(window: Window): string {
  if (typeof window === "number") return `in any ${plural(window, "second")}`;
  return `${window === "hour" ? "an" : "a"} ${window}`;
}
