import type { DryRunScope } from "../audit.ts";
import { Rejection } from "../rejection.ts";
import type { Agents, AssignedAgent } from "./agents.ts";
import type { Inventory } from "./inventory.ts";
import type { Policies } from "./policies.ts";
import type { Route } from "./tools.ts";

/** What a change would leave, of the parts that were asked for. */
export interface Foreseen {
  routes: Route[] | undefined;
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

  routes(page?: { offset: number; limit: number }): Route[] {
    return this.inventory.tools.routes(this.inventory.servers.list(), page);
  }

  /** Call this as the last step of a transaction. Throwing undoes it, and carries the result to the Worker. */
  undo({ tools, agents, policies }: DryRunScope): never {
    const foreseen: Foreseen = {
      routes: tools && this.routes(),
      agents: agents && this.agents.assignments(),
      policies: policies.map((name) => [name, this.policies.newestContent(name)]),
    };
    throw new Rejection("conflict", "This was a dry run. Nothing was changed.", { foreseen });
  }
}

/** For the `catch` of a dry run. It throws any other refusal again. */
export function foreseenIn(error: unknown): Foreseen {
  const foreseen = error instanceof Rejection && (error.details as { foreseen?: Foreseen } | undefined)?.foreseen;
  if (foreseen) return foreseen;
  throw error;
}
