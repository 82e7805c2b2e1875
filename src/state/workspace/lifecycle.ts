import type { AuditContext, AuditRow } from "../audit.ts";
import { budgetOf } from "../budget.ts";
import { removeGrantsFromKv } from "../grant-kv.ts";
import type { Agents } from "./agents.ts";
import type { ClientGrants } from "./client-grants.ts";
import type { Core, Identity, Settings } from "./core.ts";
import { agentControl, logControl } from "./dependents.ts";
import type { Policies } from "./policies.ts";
import type { Receiver, Receivers } from "./receivers.ts";

export interface Overview extends Identity {
  settings: Settings;
  receivers: Receiver[];
}

/** The workspace as a whole: its settings, its audit trail and its end. */
export class Lifecycle {
  constructor(
    private readonly core: Core,
    private readonly agents: Agents,
    private readonly policies: Policies,
    private readonly grants: ClientGrants,
    private readonly receivers: Receivers,
  ) {}

  overview(): Overview {
    return { ...this.core.identity, settings: this.core.settings, receivers: this.receivers.list() };
  }

  audit(limit: number, before?: number): AuditRow[] {
    return this.core.audit.page(limit, before);
  }

  /** For an act that changes nothing in this object, such as reading a kept result. */
  record(act: AuditContext, target: string, details?: object): void {
    this.core.audit.record(act, target, details);
  }

  async configure(act: AuditContext, changes: Partial<Settings>): Promise<void> {
    const { db, leases, chores, identity } = this.core;
    await this.core.commitForLog((record) => {
      db.setFact("settings", { ...db.fact<object>("settings"), ...changes });
      if (changes.oauth === false) this.grants.endAll();
      if (changes.log_results !== undefined) this.core.bumpRevision();
      leases.markStale();
      chores.within(0);
      record(act, identity.name, changes);
    });
  }

  /**
   * Keys stop working first and this object's own data goes last, so that a failure midway can be retried. True if the
   * name must not be used again until KV has caught up.
   */
  async destroy(): Promise<boolean> {
    const { db } = this.core;
    const mustHoldName = db.fact("identity") !== undefined && (await this.destroyDependents());
    await db.erase();
    return mustHoldName;
  }

  private async destroyDependents(): Promise<boolean> {
    const { db, env, identity } = this.core;
    db.transaction(() => {
      db.setFact("deleting", true);
      this.core.bumpRevision();
    });
    await this.core.leases.publish();
    const agents = [...this.agents.list().map(({ id }) => id), ...this.agents.dropped];
    await Promise.all(agents.map((id) => agentControl(env, id).erase()));
    const [mustHoldName] = await Promise.all([
      this.policies.removeFromKv(),
      this.core.tunnels.recheck(),
      removeGrantsFromKv(env, identity.id),
      budgetOf(env, identity.id).erase(),
      logControl(env, identity.id).erase(),
    ]);
    return mustHoldName;
  }
}
