import { Decimal } from "../../json/decimal.ts";
import { plural } from "../../text/strings.ts";
import { withHeadroom } from "./headroom.ts";

/** The windows slide, so a burst counts whole wherever it falls. `least` leaves room for a tool that was seldom used. */
const MINUTE = { seconds: 60, written: "1m", noun: "minute", least: 10 };
const LONGER = [
  { seconds: 86_400, written: "1d", noun: "24 hours", least: 100 },
  { seconds: 3600, written: "1h", noun: "hour", least: 50 },
];

export interface LearnedLimit {
  max: number;
  seconds: number;
  written: string;
  reason: string;
}

/**
 * Limits for each agent, whose sessions count together since it can open them at will. `times` ascend, and `agents`
 * says whose each is. A log that spans less than a window does not tell how much one holds.
 */
export function learnLimits(times: number[], agents: number[], spanMs: number): LearnedLimit[] {
  const byAgent = Map.groupBy(times, (_, index) => agents[index]);
  const longer = LONGER.filter(({ seconds }) => spanMs >= seconds * 1000).slice(0, 1);
  return [MINUTE, ...longer].map(({ seconds, written, noun, least }) => {
    const peak = byAgent.values().reduce((most, own) => Math.max(most, peakOf(own, seconds * 1000)), 0);
    const max = Math.max(least, Number(withHeadroom(Decimal.ONE.times(peak)).toString()));
    const reason = `An agent may make ${plural(max, "call")} in any ${noun}. The most was ${plural(peak, "call")}.`;
    return { max, seconds, written, reason };
  });
}

function peakOf(times: number[], windowMs: number): number {
  let [first, peak] = [0, 0];
  for (const [last, time] of times.entries()) {
    while ((times[first] ?? time) <= time - windowMs) first++;
    peak = Math.max(peak, last - first + 1);
  }
  return peak;
}
