import type { DryRunScope } from "../audit.ts";
import { Rejection } from "../rejection.ts";
import type { Agents, AssignedAgent } from "./agents.ts";
import type { Inventory } from "./inventory.ts";
import type { Policies } from "./policies.ts";
import type { Server } from "./servers.ts";
import type { Route, RouteSelection } from "./tools.ts";

/** What a change would leave, of the parts that were asked for. */
export interface Foreseen {
  routes: Route[] | undefined;
  /** The servers whose routes those are. Undefined for all. */
  servers: string[] | undefined;
  agents: AssignedAgent[] | undefined;
  /** The content is null where the policy would not exist. */
  policies: [name: string, content: ArrayBuffer | null][];
}

/** Reads what agents' access rests on, both as it is and from within a commit that is then undone. */
export class DryRun {
  constructor(
    private readonly inventory: Inventory,
    private readonly agents: Agents,
    private readonly policies: Policies,
  ) {}

  routes(selection?: RouteSelection): Route[] {
    return this.inventory.tools.routes(this.inventory.servers.list(), selection);
  }

  /** Call this as the last step of a transaction. Throwing undoes it, and carries the result to the Worker. */
  undo({ tools, servers, agents, policies }: DryRunScope): never {
    const only = servers && withTwins(servers, this.inventory.servers.list());
    const foreseen: Foreseen = {
      routes: tools && this.routes({ only }),
      servers: only,
      agents: agents && this.agents.assignments(),
      policies: policies.map((name) => [name, this.policies.newestContent(name)]),
    };
    throw new Rejection("conflict", "This was a dry run. Nothing was changed.", { foreseen });
  }
}

/** Adds the other registrations of the same servers, since their tools are each other's aliases. */
export function withTwins(names: string[], servers: Server[]): string[] {
  const ids = servers.filter(({ name }) => names.includes(name)).map(({ upstream_id }) => upstream_id);
  return [
    ...new Set([...names, ...servers.filter(({ upstream_id }) => ids.includes(upstream_id)).map(({ name }) => name)]),
  ];
}

/** For the `catch` of a dry run. It throws any other refusal again. */
export function foreseenIn(error: unknown): Foreseen {
  const foreseen = error instanceof Rejection && (error.details as { foreseen?: Foreseen } | undefined)?.foreseen;
  if (foreseen) return foreseen;
  throw error;
}
