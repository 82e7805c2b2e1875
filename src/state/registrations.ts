import type { Database } from "./database.ts";

const DAY_MS = 86_400_000;
/** Hosted clients register for all their users from a few addresses. */
const MAX_A_DAY = { each: 500, all: 2000 };

/** Anyone may register an OAuth client, so the Registry counts how many did today, and from where. */
export function admitRegistration(db: Database, source: string): boolean {
  const day = Math.floor(Date.now() / DAY_MS);
  db.run("DELETE FROM registrations WHERE day < ?", day);
  const own = db.value<number>("SELECT count FROM registrations WHERE day = ? AND source = ?", day, source) ?? 0;
  if (own >= MAX_A_DAY.each || (db.value<number>("SELECT sum(count) FROM registrations") ?? 0) >= MAX_A_DAY.all)
    return false;
  db.put("registrations", { day, source, count: own + 1 });
  return true;
}
