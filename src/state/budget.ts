import { DurableObject } from "cloudflare:workers";
import type { Charge } from "../policy/charges.ts";
import { isShadowCounter } from "../policy/decide.ts";
import { findOverrun, type Overrun, refund, reserve } from "../policy/limiter.ts";
import { Alarm } from "./alarm.ts";
import { Database, type Migrations } from "./database.ts";
import { type Env, type Remote, stub } from "./env.ts";
import { SqlLedger, type Usage, usageOf } from "./ledger.ts";

const MIGRATIONS: Migrations = [
  `CREATE TABLE spends (
     counter TEXT NOT NULL, expires_at INTEGER NOT NULL, amount TEXT NOT NULL, through TEXT NOT NULL,
     PRIMARY KEY (counter, expires_at)
   ) WITHOUT ROWID;
   CREATE TABLE reservations (call TEXT PRIMARY KEY, receipts TEXT NOT NULL, made_at INTEGER NOT NULL) WITHOUT ROWID;`,

  "ALTER TABLE spends ADD COLUMN earlier TEXT;",
];

/** How long a reservation can be released. Learning that a call was not sent takes far less time. */
const REFUNDABLE_MS = 10 * 60_000;

/** The counters that a workspace's agents share. Only a call under a workspace-wide limit comes here. */
export class Budget extends DurableObject<Env> {
  private readonly db = new Database(this.ctx.storage, MIGRATIONS);
  private readonly ledger = new SqlLedger(this.db);
  private readonly chores = new Alarm(this.ctx.storage);

  peek(charges: Charge[]): Overrun | undefined {
    return findOverrun(this.ledger, charges, Date.now());
  }

  /**
   * Takes all the charges or none, except that an overrun in shadow mode does not stop those of an enforced policy from
   * being taken. Repeating it for the same call takes nothing more.
   */
  reserve(call: string, charges: Charge[]): Overrun | undefined {
    return this.db.transaction(() => {
      if (this.db.one("SELECT 1 FROM reservations WHERE call = ?", call)) return undefined;
      const now = Date.now();
      const { enforced = [], shadow = [] } = Object.groupBy(charges, ({ counter }) =>
        isShadowCounter(counter) ? "shadow" : "enforced",
      );
      const refusal = findOverrun(this.ledger, enforced, now);
      if (refusal) return refusal;
      const overrun = findOverrun(this.ledger, shadow, now);
      const receipts = reserve(this.ledger, overrun ? enforced : charges, now);
      if (receipts.length === 0) return overrun;
      this.db.put("reservations", { call, receipts: JSON.stringify(receipts), made_at: now });
      // The alarm is set for a fixed time. Otherwise an object that forgot it on eviction would keep postponing it.
      this.chores.within(REFUNDABLE_MS - (now % REFUNDABLE_MS));
      return overrun;
    });
  }

  release(call: string): void {
    this.db.transaction(() => {
      const receipts = this.db.value<string>("DELETE FROM reservations WHERE call = ? RETURNING receipts", call);
      if (receipts) refund(this.ledger, JSON.parse(receipts));
    });
  }

  usage(limit: number): Usage[] {
    const now = Date.now();
    return usageOf(this.ledger, this.ledger.counters(now), now, limit);
  }

  erase(): Promise<void> {
    return this.db.erase();
  }

  override alarm(): Promise<void> {
    return this.chores.run(async () => {
      const now = Date.now();
      this.db.run("DELETE FROM reservations WHERE made_at <= ?", now - REFUNDABLE_MS);
      const lastExpiry = this.ledger.prune(now);
      return this.db.one("SELECT 1 FROM reservations LIMIT 1") ? now + REFUNDABLE_MS : lastExpiry;
    });
  }
}

export const budgetOf = (env: Env, workspaceId: string): Remote<Budget> => stub(env.BUDGETS, workspaceId);
