import { Cache } from "../../memory/cache.ts";
import type { Outcome } from "../../policy/verdict.ts";
import { DAY_MS } from "../../text/durations.ts";
import type { CallRow } from "../call-row.ts";
import type { Database } from "../database.ts";
import { allOf, type CallFilter, type SqlClause } from "./filter.ts";

/** What the rows of one series have in common. An empty text stands for none. */
export interface SeriesRow {
  id: number;
  agent: string;
  server: string;
  tool: string;
  outcome: Outcome;
  would_outcome: Outcome | "";
  /** Null in a series of 0.1.0, whose rows have yet to be moved to the present ones. */
  rule: string | null;
}

const ROW_BYTES = 250;

const KEY = ["agent", "server", "tool", "outcome", "would_outcome", "rule", "superseded"];
const FIND = `SELECT id, last_day FROM series WHERE (${KEY}) = (${KEY.map(() => "?")})`;
const ADD = `INSERT INTO series (${KEY}, last_day) VALUES (${KEY.map(() => "?")}, ?) RETURNING id`;

/** Each call belongs to a series: one agent, server, tool and decision. Filters and totals go by its number. */
export class Series {
  private readonly ids = new Cache<number>({ bytesOf: () => 0, isCheap: true });

  /** By filter, in the order of their ids. An open dashboard asks for the same ones every few seconds. */
  private readonly matches = new Cache<SeriesRow[]>({ bytesOf: (rows) => rows.length * ROW_BYTES });

  constructor(private readonly db: Database) {
    db.whenUndone(() => this.forget());
  }

  idOf(row: CallRow): number {
    const { time, agent, server, tool, outcome, would_outcome, rule, superseded } = row;
    const texts = [agent, server, hasFreeName(row) ? "" : tool, outcome, would_outcome, rule].map((text) => text ?? "");
    const [key, day] = [[...texts, Number(superseded ?? false)], Math.floor(time / DAY_MS)];
    const name = `${day}\n${key.join("\n")}`;
    const known = this.ids.get(name);
    if (known !== undefined) return known;
    const found = this.db.one<{ id: number; last_day: number }>(FIND, ...key);
    const id = found?.id ?? Number(this.db.value(ADD, ...key, day));
    if (found && found.last_day < day) this.db.update("series", { id }, { last_day: day });
    this.ids.set(name, id);
    return id;
  }

  matching(filter: CallFilter): SeriesRow[] {
    const { sql, bindings } = seriesWhere(filter);
    const key = JSON.stringify([sql, bindings]);
    const known = this.matches.get(key) ?? [];
    const query = `SELECT * FROM series NOT INDEXED WHERE id > ? AND ${sql} ORDER BY id`;
    const rows = known.concat(this.db.all<SeriesRow>(query, known.at(-1)?.id ?? 0, ...bindings));
    this.matches.set(key, rows);
    return rows;
  }

  /** Call once every call from before that time has been deleted. */
  dropUnusedSince(time: number): void {
    if (this.db.run("DELETE FROM series WHERE last_day < ?", Math.floor(time / DAY_MS))) this.forget();
  }

  private forget(): void {
    this.ids.clear();
    this.matches.clear();
  }
}

export function seriesWhere(filter: CallFilter): SqlClause {
  const among = (column: string, values?: readonly string[]): [string, string | undefined] => [
    `${column} IN (SELECT value FROM json_each(?))`,
    values && JSON.stringify(values),
  ];
  return allOf([
    among("agent", filter.agents),
    ["server = ?", filter.server],
    ["tool IN (?, '')", filter.tool],
    among("outcome", filter.outcome),
    among("would_outcome", filter.would_outcome),
    ["rule = ?", filter.rule],
    ["superseded = ?", filter.superseded === false ? 0 : undefined],
  ]);
}

/** An agent can invent these names without limit, so they share one series instead of creating one each. */
export function hasFreeName({ method, outcome, server }: CallRow): boolean {
  return method !== "tools/call" || outcome === "unknown_tool" || server === null;
}
