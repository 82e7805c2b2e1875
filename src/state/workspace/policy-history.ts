import type { Database } from "../database.ts";
import { KV_LAG_MS } from "../kv.ts";
import type { KvPolicy } from "../policy-kv.ts";

export interface Revision {
  /** Empty for the workspace's own policy. */
  policy: string;
  revision: number;
  source: "api" | "kv";
  author: string | null;
  created_at: number;
  /** Null if this revision deleted the policy. */
  hash: string | null;
  /** When KV took it. Null for a save that is still to be written, or that a later save overtook. */
  in_kv_at: number | null;
  /** When KV took a later one. */
  replaced_at: number | null;
}

/** The revision to enforce for the text that a location read from KV. After `until`, it must ask again. */
export interface Resolution {
  revision: number | null;
  until: number | null;
}

/** Every column but the policy's text, which may be large. */
const SELECT = "SELECT policy, revision, source, author, created_at, hash, in_kv_at, replaced_at FROM policy_revisions";
const RECHECK_MS = 5000;

/** The revisions of every policy, and which of them to enforce for a text read from KV. */
export class PolicyHistory {
  constructor(private readonly db: Database) {}

  head(policy: string): Revision | undefined {
    return this.page(policy, 1)[0];
  }

  heads(): Revision[] {
    const newest = "SELECT policy, max(revision) FROM policy_revisions GROUP BY policy";
    return this.db.all(`${SELECT} WHERE (policy, revision) IN (${newest}) ORDER BY policy`);
  }

  /** Newest first. */
  page(policy: string, limit: number, before = Number.MAX_SAFE_INTEGER, until = Number.MAX_SAFE_INTEGER): Revision[] {
    const query = `${SELECT} WHERE policy = ? AND revision < ? AND created_at <= ? ORDER BY revision DESC LIMIT ?`;
    return this.db.all(query, policy, before, until, limit);
  }

  find(policy: string, revision: number): (Revision & { content: ArrayBuffer | null }) | undefined {
    return this.db.one("SELECT * FROM policy_revisions WHERE policy = ? AND revision = ?", policy, revision);
  }

  add(policy: string, { content, hash }: Omit<KvPolicy, "savedAs">, author: string | null, now: number): number {
    const revision = (this.head(policy)?.revision ?? 0) + 1;
    this.db.put("policy_revisions", {
      policy,
      revision,
      source: author === null ? "kv" : "api",
      author,
      created_at: now,
      hash,
      content,
    });
    return revision;
  }

  markInKv(policy: string, revision: number, now: number): void {
    this.db.update("policy_revisions", { policy, revision }, { in_kv_at: now });
    this.db.run(
      "UPDATE policy_revisions SET replaced_at = ? WHERE policy = ? AND revision < ? AND replaced_at IS NULL",
      now,
      policy,
      revision,
    );
  }

  /** Undefined if the text is not in the history, which means that it was written straight to KV. */
  resolve(policy: string, seen: KvPolicy, now: number): Resolution | undefined {
    const head = this.head(policy);
    if (!head) return seen.hash === null ? { revision: null, until: null } : undefined;
    if (head.hash === seen.hash) return { revision: head.revision, until: null };

    const lagging = this.db.one<Revision>(
      `${SELECT}
       WHERE policy = ? AND hash IS ? AND coalesce(replaced_at, ?3) > ?3 - ?4 AND (revision = ?5 OR (?5 IS NULL AND source = 'kv'))
       ORDER BY revision DESC LIMIT 1`,
      policy,
      seen.hash,
      now,
      KV_LAG_MS,
      seen.savedAs,
    );
    // Until KV has caught up, a save is enforced where KV returns nothing, or a text that the save replaced.
    const save = this.db.one<Revision>(
      `${SELECT} WHERE policy = ? AND source = 'api' ORDER BY revision DESC LIMIT 1`,
      policy,
    );
    const saveIsFresh = save !== undefined && (save.in_kv_at ?? save.replaced_at ?? now) > now - KV_LAG_MS;
    const until = now + RECHECK_MS;
    if (saveIsFresh && (seen.hash === null || (lagging && lagging.revision < save.revision)))
      return { revision: save.revision, until };
    if (lagging) return { revision: lagging.revision, until };
    // KV caches misses too, so a location may not yet see a first text that another has reported.
    return seen.hash === null && head.created_at > now - KV_LAG_MS ? { revision: null, until } : undefined;
  }
}
