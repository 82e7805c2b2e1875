import { DAY_MS } from "../../text/durations.ts";
import { KV_LAG_MS } from "../kv.ts";
import type { Core } from "./core.ts";

/** How long a deleted policy can still be restored. */
export const DELETED_POLICY_DAYS = 30;

/**
 * The revisions that are to go, each with its time. A revision stays until KV has had a later one for as long as KV may
 * lag. The newest always stays, also if it is a deletion, so that no number is used twice.
 */
const SURPLUS = `
  SELECT revisions.rowid AS id,
    max(replaced_at + ${KV_LAG_MS}, iif(revision <= newest - ?1, 0, since + ${DELETED_POLICY_DAYS * DAY_MS})) AS due
  FROM policy_revisions AS revisions
  JOIN (
    SELECT policy, max(revision) AS newest, hash IS NULL AS is_deleted, created_at AS since
    FROM policy_revisions GROUP BY policy
  ) USING (policy)
  WHERE revision < newest AND replaced_at IS NOT NULL AND (revision <= newest - ?1 OR is_deleted)`;

/** Returns when the next one is due. */
export function dropOldRevisions({ db, settings: { policy_revisions: kept } }: Core, now: number): number | undefined {
  if (kept === null) return undefined;
  db.run(`DELETE FROM policy_revisions WHERE rowid IN (SELECT id FROM (${SURPLUS}) WHERE due <= ?2)`, kept, now);
  return db.value<number>(`SELECT min(due) FROM (${SURPLUS})`, kept);
}
