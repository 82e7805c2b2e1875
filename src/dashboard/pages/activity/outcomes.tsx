import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { countCalls } from "../../../control/calls.ts";
import type { ReplyOf } from "../../../control/operation.ts";
import { OUTCOMES } from "../../../policy/verdict.ts";
import { INTERVAL_MS } from "../../../text/durations.ts";
import { formatNumber } from "../../../text/strings.ts";
import { toneOfOutcome } from "../../ui/badges.tsx";
import { Bar, Columns, Legend, type Share } from "../../ui/charts.tsx";
import { Table } from "../../ui/table.tsx";
import { wordsOf } from "../../ui/text.tsx";

export type Counts = ReplyOf<typeof countCalls>;

const TOP = 5;
const IN_SHADOW = { label: "Would be refused", tone: "warning" } as const;

/** `refused` means every outcome but allowed, and `would_refuse` the calls that only shadow mode let through. */
export function totalOf({ counts }: Counts, which: "all" | "refused" | "would_refuse" = "all"): number {
  const rows = which === "refused" ? counts.filter(({ outcome }) => outcome !== "allowed") : counts;
  return rows.reduce((sum, row) => sum + (which === "would_refuse" ? row.would_refuse : row.count), 0);
}

export function OutcomeChart({ counts, since, until, interval }: Counts): JSX.Element {
  const [start, step] = [Date.parse(since), INTERVAL_MS[interval]];
  const byTime = Map.groupBy(counts, ({ time }) => time);
  const periods = Array.from({ length: Math.ceil((Date.parse(until) - start) / step) }, (_, index) => {
    const time = new Date(start + index * step).toISOString();
    return { time, shares: sharesOf(byTime.get(time) ?? []) };
  });
  return (
    <>
      <Legend shares={sharesOf(counts)} />
      <Columns label={`Calls in each ${interval}, by outcome`} periods={periods} />
    </>
  );
}

type Tally = Counts["top_tools" | "top_agents" | "top_rules"][number];

export function Busiest<Row extends Tally>({
  what,
  rows,
  name,
}: {
  what: string;
  rows: Row[];
  name(row: Row): Child;
}): JSX.Element {
  const bar = ({ count: all, refused, would_refuse }: Tally): Child => (
    <Bar
      of={rows[0]?.count}
      shares={[
        { label: "Allowed", tone: "good", value: all - refused - would_refuse },
        { ...IN_SHADOW, value: would_refuse },
        { label: "Refused", tone: "danger", value: refused },
      ]}
    />
  );
  return (
    <Table
      label={`Top ${what}`}
      rows={rows.slice(0, TOP)}
      columns={[
        { head: `Top ${what}`, class: "grow", cell: name },
        { head: <span class="unseen">Share</span>, class: "wide-only", cell: bar },
        { head: "Calls", class: "number", cell: (row) => formatNumber(row.count) },
        { head: "Refused", class: "number", cell: ({ refused }) => formatNumber(refused) },
      ]}
    />
  );
}

function sharesOf(counts: Counts["counts"]): Share[] {
  const shares = OUTCOMES.map((outcome) => ({
    // The request may have expired since, so this does not say that it is pending.
    label: outcome === "approval_pending" ? "Asked for approval" : wordsOf(outcome),
    tone: toneOfOutcome(outcome),
    value: counts.reduce((sum, each) => sum + (each.outcome === outcome ? each.count - each.would_refuse : 0), 0),
  }));
  const inShadow = { ...IN_SHADOW, value: counts.reduce((sum, each) => sum + each.would_refuse, 0) };
  return [...shares, inShadow].filter(({ value }) => value > 0);
}
