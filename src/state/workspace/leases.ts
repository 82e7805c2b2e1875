import { backoffMs, pause, unlessAborted, withDeadline } from "../../async/timing.ts";
import { BASELINE } from "../../policy/baseline.ts";
import type { Database } from "../database.ts";
import { type Env, isOverloaded } from "../env.ts";
import type { AgentRow } from "./accounts.ts";
import type { CredentialRef } from "./credentials.ts";
import { agentControl } from "./dependents.ts";

export const LEASE_MS = 30_000;
/** An agent is still told of a change for this long after its lease, so that its open streams need not renew it. */
export const ANNOUNCED_MS = 15 * 60_000;
/** For clocks that run at different speeds. */
const SLACK_MS = 1000;
const RETRY_MS = { first: 500, longest: 8000 };

export interface Lease {
  /** Of the last change that concerns this agent. */
  revision: number;
  /** Of the last change to the servers and tools. */
  snapshotRevision: number;
  /** Undefined if there is no such agent, or no longer. `suspended` is also true if the workspace is. */
  agent: (Omit<AgentRow, "suspended"> & { suspended: boolean; member_name?: string | null }) | undefined;
  /** The ids of the OAuth grants that act as it. */
  grants: string[];
  /** Its own, for servers. */
  credentials: CredentialRef[];
}

/** The Agent objects that have cached the configuration. It is stored, so that a restart forgets none. */
export class Leases {
  constructor(
    private readonly db: Database,
    private readonly env: Env,
  ) {}

  /** `policy` is the name of the agent's, or empty for the workspace's own. */
  grant(agent: string, policy: string, now: number): void {
    this.db.put("leases", { agent, policy, expires_at: now + LEASE_MS + SLACK_MS, stale: 0 });
    this.db.run("INSERT OR IGNORE INTO connected_agents VALUES (?)", agent);
  }

  /** The agents that have ever had a lease. The others have no object yet. */
  everHeld(): string[] {
    return this.db.column("SELECT agent FROM connected_agents");
  }

  /** For a deleted agent. */
  forget(agent: string): void {
    this.db.run("DELETE FROM connected_agents WHERE agent = ?", agent);
    this.markStale(agent);
  }

  /** Call in the transaction of a change. Without an agent, it concerns them all. */
  markStale(agent: string | null = null): void {
    this.db.run("UPDATE leases SET stale = 1 WHERE agent = coalesce(?, agent)", agent);
  }

  /** The same for the agents under a policy. A lease that 0.1.0 granted names none, and may be under any. */
  markStaleUnder(policy: string): void {
    if (policy === BASELINE) this.markStale();
    else this.db.run("UPDATE leases SET stale = 1 WHERE coalesce(policy, ?1) = ?1", policy);
  }

  /** Resolves once each stale lease has been given up or has run out, so a lost message cannot leave a key working. */
  async publish(): Promise<void> {
    const now = Date.now();
    this.db.run("DELETE FROM leases WHERE expires_at <= ?", now - ANNOUNCED_MS);
    const lapsed = this.db.column<string>("DELETE FROM leases WHERE stale AND expires_at <= ? RETURNING agent", now);
    const stale = this.db.all<{ agent: string; expires_at: number }>(
      "SELECT agent, expires_at FROM leases WHERE stale",
    );
    const recalls = stale.map(({ agent, expires_at }) => this.recall(agent, expires_at));
    // No call passes on a lease that has run out, so nobody waits for these.
    for (const agent of lapsed) void this.announce(agent, now + LEASE_MS);
    await Promise.all(recalls);
  }

  private async recall(agent: string, expiresAt: number): Promise<void> {
    await this.announce(agent, expiresAt);
    // A lease granted since has another expiry, and stays.
    this.db.run("DELETE FROM leases WHERE agent = ? AND expires_at = ? AND stale", agent, expiresAt);
  }

  /** Resolves when the agent's object has heard of the change, or at `until`. */
  private async announce(agent: string, until: number): Promise<void> {
    for (let failures = 0; Date.now() < until; failures++) {
      try {
        const told = agentControl(this.env, agent).invalidate();
        return await withDeadline(until - Date.now(), (signal) => unlessAborted(told, signal));
      } catch (error) {
        await pause(Math.min(until - Date.now(), isOverloaded(error) ? Infinity : backoffMs(failures, RETRY_MS)));
      }
    }
  }
}
