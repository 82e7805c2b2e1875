import type { CallPatch, CallRow } from "../call-row.ts";
import type { Database } from "../database.ts";
import type { Block, BlockQuery, Blocks, FiledCall, Head } from "./blocks.ts";
import type { CallKey } from "./filter.ts";
import type { OldCalls } from "./old-calls.ts";
import { hasFreeName, type Series } from "./series.ts";
import { REFUSED } from "./terms.ts";
import type { Tally, Totals } from "./totals.ts";

const BLOCKS_AT_ONCE = { expired: 80, refused: 8 };

export type CallChange = CallRow | (CallPatch & Pick<CallRow, "agent">);

/** Writes and deletes the calls of the log, and keeps the totals in step. Call its methods within a transaction. */
export class LoggedCalls {
  constructor(
    private readonly db: Database,
    private readonly blocks: Blocks,
    private readonly series: Series,
    private readonly totals: Totals,
    private readonly old: OldCalls,
  ) {}

  /** Adds calls and completes pending ones. Returns those that changed the log: none, if a shipment comes twice. */
  store(changes: CallChange[]): CallRow[] {
    // A shipment that was sent again can be here twice, and its second copy must find the first one stored.
    return withoutRepeats(changes).flatMap((run) => this.storeDistinct(run));
  }

  private storeDistinct(changes: CallChange[]): CallRow[] {
    const keys = changes.map(keyOf);
    this.add(keys.flatMap((key) => this.old.take(key) ?? []));
    const [added, changed]: [CallRow[], CallRow[]] = [[], []];
    const known = this.update(keys, (row, index) => {
      const change = changes[index];
      if (!change || row.status !== "pending" || change.status === "pending") return undefined;
      const patched = {
        ...row,
        ...change,
        would_outcome: ("would_outcome" in change ? change : row).would_outcome ?? undefined,
      };
      changed.push(patched);
      return patched;
    });
    for (const [index, change] of changes.entries())
      if (!known.has(index) && "method" in change)
        added.push({ ...change, would_outcome: change.would_outcome ?? undefined });
    this.add(added);
    return [...changed, ...added];
  }

  /** Deletes some of the calls older than `time`. True if more are left. */
  expire(time: number): boolean {
    const hasMore =
      this.remove({ until: time }, BLOCKS_AT_ONCE.expired, ([at]) => at < time).blocks === BLOCKS_AT_ONCE.expired;
    this.db.run("DELETE FROM waits WHERE time < ?", time);
    if (!hasMore && this.old.isEmpty) this.series.dropUnusedSince(time);
    return hasMore;
  }

  /** Deletes some of the oldest calls that were refused. False if there are none. */
  dropRefusals(): boolean {
    const refused = new Set(this.series.matching({}).flatMap(({ id, outcome }) => (outcome === "allowed" ? [] : id)));
    return this.remove({ terms: REFUSED }, BLOCKS_AT_ONCE.refused, ([, , , series]) => refused.has(series)).calls > 0;
  }

  /** Moves some calls of 0.1.0 into blocks. True if more are left. */
  upgrade(): boolean {
    if (this.old.isEmpty) return false;
    this.add(this.old.takeSome());
    return !this.old.isEmpty;
  }

  private add(rows: CallRow[]): void {
    if (rows.length === 0) return;
    const calls = rows.map((row) => this.filed(row));
    this.blocks.append(calls);
    this.totals.apply(calls.map(({ head }) => tallyOf(head, 1)));
    this.supersedeWaits(rows);
  }

  /** A call that waited for approval has a row for the wait and one for its end, and only the second may count. */
  private supersedeWaits(rows: CallRow[]): void {
    const ended: CallKey[] = [];
    for (const { approval_id: approval, outcome, superseded, time, agent, seq } of rows) {
      if (approval === undefined || superseded) continue;
      if (outcome === "approval_pending") this.db.put("waits", { approval, time, agent, seq });
      else ended.push(...this.db.all<CallRow>("DELETE FROM waits WHERE approval = ? RETURNING *", approval).map(keyOf));
    }
    if (ended.length > 0) this.update(ended, (row) => ({ ...row, superseded: true }));
  }

  /** Replaces each stored call for which `change` gives a row. Returns the places, among the keys, of those that exist. */
  private update(keys: CallKey[], change: (row: CallRow, index: number) => CallRow | undefined): Set<number> {
    const places = new Map(keys.map(([, agent, seq], index) => [`${agent} ${seq}`, index]));
    const times = new Set(keys.map(([time]) => time));
    const sorted = [...times].sort((a, b) => a - b);
    const spans = [...this.blocks.spans({ since: sorted[0], until: (sorted.at(-1) ?? 0) + 1 }, "DESC")].filter(
      ({ first_time, last_time }) => sorted.some((time) => first_time <= time && time <= last_time),
    );
    const [found, tallies] = [new Set<number>(), [] as Tally[]];
    for (const block of this.withOpen(spans)) {
      let isChanged = false;
      for (const [at, head] of block.heads.entries()) {
        const index = times.has(head[0]) ? places.get(`${head[1]} ${head[2]}`) : undefined;
        const row = index === undefined ? undefined : change(block.rowAt(at), index);
        if (index !== undefined) found.add(index);
        if (!row) continue;
        const call = this.filed(row);
        if (call.head[3] !== head[3]) tallies.push(tallyOf(head, -1), tallyOf(call.head, 1));
        block.set(at, call);
        isChanged = true;
      }
      if (isChanged) this.blocks.save(block, true);
    }
    this.totals.apply(tallies);
    return found;
  }

  private remove(query: BlockQuery, limit: number, isGone: (head: Head) => boolean): { blocks: number; calls: number } {
    const spans = Iterator.from(this.blocks.spans(query, "ASC")).take(limit).toArray();
    const tallies: Tally[] = [];
    for (const block of this.withOpen(spans)) {
      const { heads } = block;
      const before = tallies.length;
      for (let at = heads.length - 1; at >= 0; at--) {
        const head = heads[at];
        if (!head || !isGone(head)) continue;
        tallies.push(tallyOf(head, -1));
        block.lines.splice(at, 1);
        heads.splice(at, 1);
      }
      if (tallies.length > before) this.blocks.save(block, query.terms !== undefined);
    }
    this.totals.apply(tallies);
    return { blocks: spans.length, calls: tallies.length };
  }

  private *withOpen(spans: { id: number }[]): Generator<Block> {
    for (const { id } of spans) yield this.blocks.read(id);
    yield this.blocks.open;
  }

  private filed(row: CallRow): FiledCall {
    const head: Head = [row.time, row.agent, row.seq, this.series.idOf(row), row.session, row.status];
    if (hasFreeName(row)) head.push(row.tool);
    return { head, row };
  }
}

export function keyOf({ time, agent, seq }: Pick<CallRow, "time" | "agent" | "seq">): CallKey {
  return [time, agent, seq];
}

/** Splits the changes, in their order, into runs that name no call twice. */
function withoutRepeats(changes: CallChange[]): CallChange[][] {
  const runs: Map<string, CallChange>[] = [];
  for (const change of changes) {
    const call = `${change.agent} ${change.seq}`;
    if (runs.at(-1)?.has(call) ?? true) runs.push(new Map());
    runs.at(-1)?.set(call, change);
  }
  return runs.map((run) => [...run.values()]);
}

function tallyOf([time, , , series]: Head, count: number): Tally {
  return { time, series, count };
}
