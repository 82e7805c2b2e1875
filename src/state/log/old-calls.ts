// Release 0.1.0 kept each call in a row of its own. Moving them all at once could outlast a request, so they are moved
// in the background, and read from here until then. This file can go once no log of that release is left.
import type { CallRow } from "../call-row.ts";
import type { Database } from "../database.ts";
import { allOf, type CallFilter, type CallKey, type SqlClause } from "./filter.ts";
import { seriesWhere } from "./series.ts";
import type { Tally } from "./totals.ts";

const TAKEN_AT_ONCE = { rows: 2000, characters: 2_000_000 };

interface OldRow extends Pick<CallRow, "time" | "agent" | "seq"> {
  series: number;
  facts: string;
}

export class OldCalls {
  private isKnownEmpty = false;

  constructor(private readonly db: Database) {
    db.whenUndone(() => {
      this.isKnownEmpty = false;
    });
  }

  get isEmpty(): boolean {
    this.isKnownEmpty ||= !this.db.one("SELECT 1 FROM calls LIMIT 1");
    return this.isKnownEmpty;
  }

  page(filter: CallFilter, order: "ASC" | "DESC", limit: number, past?: CallKey): CallRow[] {
    if (this.isEmpty) return [];
    const { sql, bindings } = where(filter);
    const bound = allOf([[`(time, agent, seq) ${order === "ASC" ? ">" : "<"} (?, ?, ?)`, past]]);
    const query = `SELECT * FROM calls WHERE ${sql} AND ${bound.sql} ORDER BY time ${order}, agent ${order}, seq ${order} LIMIT ?`;
    return this.db.all<OldRow>(query, ...bindings, ...bound.bindings, limit).map(toRow);
  }

  tallies(filter: CallFilter, intervalMs: number): Tally[] {
    if (this.isEmpty) return [];
    const { sql, bindings } = where(filter);
    const query = `SELECT time - time % CAST(? AS INTEGER) AS time, series, count(*) AS count FROM calls WHERE ${sql} GROUP BY 1, 2`;
    return this.db.all(query, intervalMs, ...bindings);
  }

  /** Removes a call, and returns it. */
  take(key: CallKey): CallRow | undefined {
    if (this.isEmpty) return undefined;
    return this.db
      .all<OldRow>("DELETE FROM calls WHERE (time, agent, seq) = (?, ?, ?) RETURNING *", ...key)
      .map(toRow)[0];
  }

  /** Removes some calls, and returns them. Waits for approval come first, so that the calls that ended them find them. */
  takeSome(): CallRow[] {
    const waits = this.takeFirst("WHERE series IN (SELECT id FROM series WHERE outcome = 'approval_pending')");
    return waits.length > 0 ? waits : this.takeFirst("ORDER BY time");
  }

  private takeFirst(which: string): CallRow[] {
    const { rows, characters } = TAKEN_AT_ONCE;
    const longest = this.db.value<number>(
      `SELECT max(length(facts)) FROM (SELECT facts FROM calls ${which} LIMIT ?)`,
      rows,
    );
    if (!longest) return [];
    const keys = `SELECT time, agent, seq FROM calls ${which} LIMIT ?`;
    return this.db
      .all<OldRow>(
        `DELETE FROM calls WHERE (time, agent, seq) IN (${keys}) RETURNING *`,
        Math.min(rows, Math.ceil(characters / longest)),
      )
      .map(toRow)
      .sort((one, other) => one.time - other.time);
  }
}

function toRow({ facts, series, ...columns }: OldRow): CallRow {
  return { ...JSON.parse(facts), ...columns };
}

function where(filter: CallFilter): SqlClause {
  const series = seriesWhere(filter);
  const own = allOf([
    ["session = ?", filter.session],
    ["tool = ?", filter.tool],
    ["status = ?", filter.status],
    ["time >= ?", filter.since],
    ["time < ?", filter.until],
  ]);
  if (series.bindings.length === 0) return own;
  const sql = `+series IN (SELECT id FROM series WHERE ${series.sql}) AND ${own.sql}`;
  return { sql, bindings: [...series.bindings, ...own.bindings] };
}
