import { Agents } from "./agents.ts";
import { Applier } from "./applier.ts";
import { ApprovalIndex } from "./approval-index.ts";
import type { Core } from "./core.ts";
import { Destinations } from "./destinations.ts";
import { Directory } from "./directory.ts";
import { DryRun } from "./dry-run.ts";
import { Groups } from "./groups.ts";
import { Inventory } from "./inventory.ts";
import { Lifecycle } from "./lifecycle.ts";
import { MemberAgents } from "./member-agents.ts";
import { Members } from "./members.ts";
import { Policies } from "./policies.ts";
import { Receivers } from "./receivers.ts";
import { Reviews } from "./reviews.ts";
import { Sso } from "./sso.ts";
import { Vault } from "./vault.ts";

/** The parts of a Workspace object, wired together. */
export type Parts = ReturnType<typeof partsOf>;

export function partsOf(core: Core) {
  const inventory = new Inventory(core);
  const policies = new Policies(core);
  const clients = new MemberAgents(core, inventory.credentials);
  const approvals = new ApprovalIndex(core);
  const receivers = new Receivers(core);
  const agents = new Agents(core, clients, approvals, inventory.credentials);
  const members = new Members(core, clients, agents);
  const dryRun = new DryRun(inventory, agents, policies);
  core.undoDryRun = (scope) => dryRun.undo(scope);
  return {
    dryRun,
    applier: new Applier(core, inventory, policies, agents),
    inventory,
    tools: inventory.tools,
    policies,
    agents,
    clients,
    approvals,
    receivers,
    tunnels: core.tunnels,
    destinations: new Destinations(core),
    workspace: new Lifecycle(core, agents, policies, clients.grants, receivers),
    directory: new Directory(core, inventory, clients),
    reviews: new Reviews(core, inventory),
    members,
    groups: new Groups(core),
    sso: new Sso(core, members, clients),
    vault: new Vault(core, approvals),
  };
}
