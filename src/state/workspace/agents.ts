import type { AuditContext } from "../audit.ts";
import { type AgentRow, auditable } from "./accounts.ts";
import type { ApprovalIndex } from "./approval-index.ts";
import type { Core } from "./core.ts";
import type { Credentials } from "./credentials.ts";
import { agentControl } from "./dependents.ts";
import type { Lease } from "./leases.ts";
import { policyOfMember } from "./member-access.ts";
import type { AgentDetail, MemberAgents } from "./member-agents.ts";

const RETIRE_AGAIN_MS = 5000;

export interface AssignedAgent {
  id: string;
  name: string;
  policy: string | null;
}

/** A workspace's agents, and what goes with one when it is deleted. */
export class Agents {
  constructor(
    private readonly core: Core,
    private readonly memberAgents: MemberAgents,
    private readonly approvals: ApprovalIndex,
    private readonly credentials: Credentials,
  ) {}

  list(): AgentDetail[] {
    return this.core.agents.list().map((agent) => this.memberAgents.detail(agent));
  }

  /** Each agent's policy, from one query, so that it stays quick with thousands of members. */
  assignments(): AssignedAgent[] {
    const { db, groups: listed, settings } = this.core;
    const rows = db.all<AssignedAgent & { member: string | null; groups: string | null }>(
      `SELECT a.id, a.name, a.member, m.groups, iif(m.id IS NULL, a.policy, m.oauth_policy) AS policy
       FROM agents a LEFT JOIN members m ON m.id = a.member ORDER BY a.created_at, a.id`,
    );
    return rows.map(({ id, name, member, groups, policy }) => ({
      id,
      name,
      policy: member
        ? (policyOfMember({ oauth_policy: policy, groups: groups ?? undefined }, listed) ?? settings.oauth_policy)
        : policy,
    }));
  }

  /** How many agents are under each policy. Null stands for the workspace's own. */
  countByPolicy(): Map<string | null, number> {
    const assigned = Map.groupBy(this.assignments(), ({ policy }) => policy);
    return new Map(Array.from(assigned, ([policy, { length }]) => [policy, length]));
  }

  /** A deleted agent has no name. */
  namesOf(ids: string[]): Map<string, string | undefined> {
    return new Map(ids.map((id) => [id, this.core.agents.find(id)?.name]));
  }

  get(id: string): AgentDetail {
    return this.memberAgents.detail(this.core.agents.get(id));
  }

  lease(id: string): Lease {
    const { exists, settings, leases, agents } = this.core;
    const row = exists ? agents.find(id) : undefined;
    if (!row) return { ...this.core.revisionsUnder(""), agent: undefined, grants: [], credentials: [] };
    const { grants, access_until, ...agent } = this.memberAgents.detail(row);
    leases.grant(id, agent.policy ?? "", Date.now());
    const suspended = agent.suspended === 1 || settings.suspended;
    return {
      ...this.core.revisionsUnder(agent.policy ?? ""),
      agent: { ...agent, suspended, expires_at: access_until },
      grants: grants.map((grant) => grant.id),
      credentials: this.credentials.heldBy(id),
    };
  }

  connected(): string[] {
    return this.core.leases.everHeld();
  }

  add(act: AuditContext, agent: AgentRow): Promise<AgentDetail> {
    return this.core.commit((record) => {
      record(act, agent.id, auditable(agent));
      return this.memberAgents.detail(this.core.agents.put(agent));
    });
  }

  update(act: AuditContext, id: string, changes: Partial<AgentRow>): Promise<AgentDetail> {
    return this.core.commit((record) => {
      record(act, id, auditable(changes));
      return this.memberAgents.detail(this.memberAgents.updateAgent(id, changes));
    });
  }

  async remove(act: AuditContext, id: string): Promise<void> {
    await this.core.commit((record) => {
      record(act, id, { name: this.core.agents.get(id).name });
      this.drop(id);
    });
    await this.retireDropped().catch(() => undefined);
  }

  /** Call within `commit`. */
  drop(id: string): void {
    this.core.agents.remove(id);
    this.approvals.expireOf(id);
    this.credentials.removeAll("holder", id);
    this.memberAgents.grants.endAll(id);
    this.core.leases.forget(id);
    this.core.db.setFact("dropped", [...this.dropped, id]);
    this.core.chores.within(RETIRE_AGAIN_MS);
  }

  /** Frees the storage of deleted agents, whose keys no longer work. The alarm retries until it succeeds. */
  async retireDropped(): Promise<void> {
    for (const id of this.dropped) {
      await agentControl(this.core.env, id).retire();
      this.core.transaction(() =>
        this.core.db.setFact(
          "dropped",
          this.dropped.filter((each) => each !== id),
        ),
      );
    }
  }

  /** Deleted agents whose objects have not been told yet. */
  get dropped(): string[] {
    return this.core.db.fact<string[]>("dropped") ?? [];
  }
}
