import type { Database } from "./database.ts";

export interface Actor {
  /** A member's id, or `admin` for the admin token. */
  id: string;
  name: string;
}

/** Who is making a change, and what the audit trail calls it. */
export interface AuditContext {
  actor: Actor;
  action: string;
  /** If set, the commit that records this is undone. */
  dryRun?: DryRunScope;
}

/** The parts of a workspace that a dry run reports. */
export interface DryRunScope {
  tools: true | undefined;
  /** Only the tools of these servers, and of any that then have the same address. */
  servers?: string[] | undefined;
  agents: true | undefined;
  policies: string[];
}

export interface AuditRow {
  id: number;
  time: number;
  actor: string;
  actor_name: string;
  action: string;
  target: string;
  details: object;
  /** The last name that the trail has for each id in the entry, which may since have been deleted. */
  names: Record<string, string>;
}

const QUOTED_ID = /(?<=")[0-9a-f]{24}(?=")/g;

/** The `audit` table. Record in the transaction that makes the change, so that neither exists without the other. */
export class AuditTrail {
  constructor(private readonly db: Database) {}

  record({ actor, action }: AuditContext, target: string, details: object = {}, time = Date.now()): void {
    this.db.put("audit", {
      time,
      actor: actor.id,
      actor_name: actor.name,
      action,
      target,
      details: JSON.stringify(details),
    });
  }

  /** Newest first. */
  page(limit: number, before = Number.MAX_SAFE_INTEGER): AuditRow[] {
    const query = "SELECT * FROM audit WHERE id < ? ORDER BY id DESC LIMIT ?";
    const rows = this.db.all<Omit<AuditRow, "details" | "names"> & { details: string }>(query, before, limit);
    const idsOf = ({ target, details }: { target: string; details: string }): string[] =>
      `"${target}" ${details}`.match(QUOTED_ID) ?? [];
    const names = this.namesOf(rows.flatMap(idsOf));
    return rows.map((row) => ({
      ...row,
      details: JSON.parse(row.details),
      names: Object.fromEntries(idsOf(row).flatMap((id) => (names.has(id) ? [[id, String(names.get(id))]] : []))),
    }));
  }

  private namesOf(ids: string[]): Map<string, string> {
    if (ids.length === 0) return new Map();
    const query = `SELECT target, coalesce(details ->> 'name', details ->> 'url') AS name FROM audit
                   WHERE target IN (SELECT value FROM json_each(?)) AND name IS NOT NULL ORDER BY id`;
    const rows = this.db.all<{ target: string; name: string }>(query, JSON.stringify(ids));
    return new Map(rows.map(({ target, name }) => [target, name]));
  }
}
