import type { Env, Remote } from "../env.ts";
import { unwrap } from "../rejection.ts";
import type { Parts } from "./parts.ts";
import { workspaceOf } from "./workspace.ts";

type Only<Part extends keyof Parts, Methods extends keyof Parts[Part]> = Remote<Pick<Parts[Part], Methods>>;

/** All that an operation can ask of a workspace. Each method is one call to its object, and may throw a `Rejection`. */
export interface Store {
  workspace: Only<"workspace", "overview" | "configure" | "audit" | "record">;
  directory: Only<"directory", "details" | "snapshot" | "held" | "accountsOf">;
  dryRun: Only<"dryRun", "routes">;
  applier: Only<"applier", "status" | "compareSecrets" | "preview" | "apply">;
  inventory: Only<"inventory", "put" | "refresh" | "remove" | "putCredential" | "removeCredential">;
  tools: Only<"tools", "routeBytes" | "of" | "definitions" | "signals" | "suspects" | "search" | "removedFrom">;
  reviews: Only<"reviews", "read" | "ratingStatus" | "accept" | "decline" | "override">;
  policies: Only<"policies", "current" | "named" | "save" | "revisions" | "revision">;
  agents: Only<
    "agents",
    "list" | "assignments" | "countByPolicy" | "namesOf" | "get" | "connected" | "add" | "update" | "remove"
  >;
  members: Only<"members", "list" | "get" | "add" | "update" | "remove">;
  clients: Only<"clients", "offer" | "connect" | "ensureAgent" | "agentOf" | "own" | "revoke">;
  groups: Only<"groups", "list" | "put" | "remove">;
  sso: Only<"sso", "settings" | "configure">;
  approvals: Only<"approvals", "page" | "find" | "statuses" | "pendingOf">;
  destinations: Only<"destinations", "list" | "add" | "remove">;
  tunnels: Only<"tunnels", "list" | "setToken">;
  receivers: Only<"receivers", "list" | "put" | "remove">;
  vault: Only<"vault", "note" | "putNote">;
}

export function storeOf(env: Env, workspaceId: string): Store {
  const object = workspaceOf(env, workspaceId);
  const partNamed = (part: keyof Store): object =>
    new Proxy(
      {},
      {
        get:
          (_, method: string) =>
          (...args: unknown[]) =>
            unwrap(object.operate(part, method, args)),
      },
    );
  return new Proxy({} as Store, { get: (_, part: keyof Store) => partNamed(part) });
}
