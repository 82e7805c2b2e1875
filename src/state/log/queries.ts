import { MINUTE_MS } from "../../text/durations.ts";
import type { CallRow } from "../call-row.ts";
import type { Block, Blocks, Head } from "./blocks.ts";
import { keyOf } from "./calls.ts";
import { type CallCounts, summarize } from "./counts.ts";
import type { CallFilter, CallKey } from "./filter.ts";
import type { OldCalls } from "./old-calls.ts";
import type { Series, SeriesRow } from "./series.ts";
import { queryOf } from "./terms.ts";
import { floorTo, type Tally, type Totals } from "./totals.ts";

const MAX_PAGE_CHARACTERS = 8_000_000;
/** How far an object's clock may jump back when it moves to another machine. */
const CLOCK_SLACK_MS = 10_000;

export interface CallPage {
  rows: CallRow[];
  /** Where the next page starts, if there is one. */
  next: CallKey | undefined;
}

/** A call, and its agent's calls on either side of it, oldest first. */
export interface CallInContext {
  row: CallRow;
  before: CallRow[];
  after: CallRow[];
}

type Period = { since: number; until: number };

/** A call that a filter matches. */
interface Hit {
  key: CallKey;
  read(): CallRow;
}

/** Reads the call log. */
export class CallQueries {
  constructor(
    private readonly blocks: Blocks,
    private readonly series: Series,
    private readonly totals: Totals,
    private readonly old: OldCalls,
  ) {}

  /** Returns the newest rows first. Pages are cut by key, so rows that arrive meanwhile do not shift them. */
  page(filter: CallFilter, limit: number, before?: CallKey): CallPage {
    const hits = this.first(filter, "DESC", limit + 1, before);
    const rows: CallRow[] = [];
    let characters = 0;
    for (const hit of hits.slice(0, limit)) {
      const row = hit.read();
      rows.push(row);
      characters += (row.arguments?.length ?? 0) + row.argument_keys.join().length + (row.tool?.length ?? 0);
      if (characters > MAX_PAGE_CHARACTERS) break;
    }
    return { rows, next: rows.length < hits.length ? hits[rows.length - 1]?.key : undefined };
  }

  find(agent: string, seq: number, around: number): CallInContext | undefined {
    const hit = this.byId(agent, seq);
    const beside = (order: "ASC" | "DESC"): CallRow[] =>
      this.first({ agents: [agent] }, order, around, hit?.key).map(({ read }) => read());
    return hit && { row: hit.read(), before: beside("DESC").reverse(), after: beside("ASC") };
  }

  counts(filter: CallFilter & Period, intervalMs: number): CallCounts {
    const series = this.series.matching(filter);
    return summarize(this.tallies(filter, series, intervalMs), series, intervalMs);
  }

  /** The totals know only whole minutes and whole series. What they cannot tell is counted call by call. */
  private *tallies(filter: CallFilter & Period, series: SeriesRow[], intervalMs: number): Generator<Tally> {
    yield* this.old.tallies(filter, intervalMs);
    const [since, until] = [floorTo(filter.since + MINUTE_MS - 1, MINUTE_MS), floorTo(filter.until, MINUTE_MS)];
    if (filter.session !== undefined || filter.status !== undefined || since >= until) return yield* this.scan(filter);
    if (filter.since < since) yield* this.scan({ ...filter, until: since });
    if (until < filter.until) yield* this.scan({ ...filter, since: until });

    const mixed = new Set(series.flatMap(({ id, tool }) => (tool === (filter.tool ?? tool) ? [] : id)));
    for (const tallies of this.totals.read(since, until, intervalMs))
      yield* mixed.size === 0 ? tallies : tallies.filter((tally) => !mixed.has(tally.series));
    if (mixed.size > 0) yield* this.scan({ ...filter, since, until }).filter((tally) => mixed.has(tally.series));
  }

  private *scan(filter: CallFilter): Generator<Tally> {
    const matches = this.matcherOf(filter);
    for (const { block } of this.candidates(filter, "DESC"))
      for (const head of block().heads) if (matches(head)) yield { time: head[0], series: head[3], count: 1 };
  }

  /** An index on ids would cost a written row on every call. An agent's numbers rise with time, so this bisects. */
  private byId(agent: string, seq: number): Hit | undefined {
    const lastBefore = (until?: number): CallKey | undefined =>
      this.first({ agents: [agent], until }, "DESC", 1)[0]?.key;
    let [since, until] = [0, lastBefore()?.[0] ?? 0];
    while (until - since > CLOCK_SLACK_MS) {
      const middle = Math.floor((since + until) / 2);
      const last = lastBefore(middle);
      if (last && last[2] >= seq) until = last[0];
      else since = middle;
    }
    const near = { agents: [agent], since: since - CLOCK_SLACK_MS, until: until + CLOCK_SLACK_MS };
    return this.first(near, "DESC", Number.MAX_SAFE_INTEGER).find(({ key }) => key[2] === seq);
  }

  /** The first calls in this order that come after the key `past`. */
  private first(filter: CallFilter, order: "ASC" | "DESC", limit: number, past?: CallKey): Hit[] {
    const sign = order === "ASC" ? 1 : -1;
    const compare = (one: Head | CallKey, other: CallKey): number =>
      sign * (one[0] - other[0] || (one[1] < other[1] ? -1 : one[1] > other[1] ? 1 : one[2] - other[2]));
    const inOrder = (hits: Hit[]): Hit[] => hits.sort((one, other) => compare(one.key, other.key)).slice(0, limit);
    const [{ since = 0, until = Number.MAX_SAFE_INTEGER }, matches] = [filter, this.matcherOf(filter)];
    const period = !past
      ? {}
      : order === "ASC"
        ? { since: Math.max(since, past[0]) }
        : { until: Math.min(until, past[0] + 1) };

    let hits = this.old.page(filter, order, limit, past).map((row): Hit => ({ key: keyOf(row), read: () => row }));
    for (const { block: read, edge } of this.candidates({ ...filter, ...period }, order)) {
      if (hits.length >= limit) hits = inOrder(hits);
      // Blocks overlap in time, so the search ends only where no later one can hold an earlier call.
      if (hits.length >= limit && sign * (edge - (hits.at(-1)?.key[0] ?? 0)) > 0) break;
      const block = read();
      for (const [index, head] of block.heads.entries())
        if (matches(head) && (!past || compare(head, past) > 0))
          hits.push({ key: [head[0], head[1], head[2]], read: rowReader(this.blocks, block.id, index) });
    }
    return inOrder(hits);
  }

  /** Each with the time at which its calls begin, in this order. */
  private *candidates(filter: CallFilter, order: "ASC" | "DESC"): Generator<{ block(): Block; edge: number }> {
    yield { block: () => this.blocks.open, edge: order === "ASC" ? -Infinity : Infinity };
    for (const { id, first_time, last_time } of this.blocks.spans({ ...filter, terms: queryOf(filter) }, order))
      yield { block: () => this.blocks.read(id), edge: order === "ASC" ? first_time : last_time };
  }

  private matcherOf(filter: CallFilter): (head: Head) => boolean {
    const { session, status, tool, since = 0, until = Infinity } = filter;
    const ids = new Set(this.series.matching(filter).map(({ id }) => id));
    return (head) =>
      ids.has(head[3]) &&
      head[0] >= since &&
      head[0] < until &&
      head[4] === (session ?? head[4]) &&
      head[5] === (status ?? head[5]) &&
      (tool === undefined || head[6] === undefined || head[6] === tool);
  }
}

/** It names the block by its id, since a page may draw on more blocks than fit in memory. */
function rowReader(blocks: Blocks, id: number, index: number): () => CallRow {
  return () => blocks.rowAt(id, index);
}
