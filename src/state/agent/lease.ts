import type { Principal } from "../../policy/context.ts";
import type { Env } from "../env.ts";
import { groupsOf } from "../workspace/accounts.ts";
import { LEASE_MS, type Lease } from "../workspace/leases.ts";
import { workspaceOf } from "../workspace/workspace.ts";
import type { AgentIdentity, ConfigRevision } from "./caller.ts";

const RENEW_WITHIN_MS = 10_000;
const MIN_RENEWALS = 5;
/** How long a request keeps trying while one change after another overtakes it. */
export const CHANGING_MS = 10_000;

/** The agent's configuration, held in memory for as long as the Workspace object promised not to change it unannounced. */
export class LeaseHolder {
  private held: { lease: Lease; until: number } | undefined;
  private renewal: Promise<void> | undefined;
  private drops = 0;

  constructor(private readonly env: Env) {}

  /** Calls `use` in the same turn in which the lease is found valid. Throws if none can be had. */
  async with<T>(caller: AgentIdentity, use: (lease: Lease) => T): Promise<T> {
    const giveUpAt = Date.now() + CHANGING_MS;
    for (let renewals = 0; renewals <= MIN_RENEWALS || Date.now() < giveUpAt; renewals++) {
      const left = (this.held?.until ?? 0) - Date.now();
      if (this.held && left > 0) {
        if (left < RENEW_WITHIN_MS) this.renew(caller).catch(() => undefined);
        return use(this.held.lease);
      }
      await this.renew(caller);
    }
    throw new Error("The workspace kept changing while its configuration was being read.");
  }

  drop(): void {
    this.held = undefined;
    this.drops++;
  }

  private renew({ workspaceId, agentId }: AgentIdentity): Promise<void> {
    this.renewal ??= (async () => {
      // Timed from before the request, so it ends here no later than at the workspace.
      const [until, drops] = [Date.now() + LEASE_MS, this.drops];
      const lease = await workspaceOf(this.env, workspaceId).lease(agentId);
      // A change announced meanwhile may be newer than this answer.
      if (drops === this.drops) this.held = { lease, until };
    })().finally(() => {
      this.renewal = undefined;
    });
    return this.renewal;
  }
}

export function principalOf({ agent }: Lease): Principal {
  return { name: agent?.name ?? "", groups: groupsOf(agent ?? {}) };
}

export function configRevisionOf(lease: Lease): ConfigRevision {
  const { revision, snapshotRevision, agent, credentials } = lease;
  const { policy = null, suspended = false, member } = agent ?? {};
  const principal = principalOf(lease);
  return { revision, snapshotRevision, policy, suspended, principal, credentials, hasMember: Boolean(member) };
}
