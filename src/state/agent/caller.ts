import type { Session } from "./sessions.ts";

/** What the Worker assumed when it decided. The Agent object acts only if all of it still holds. */
export interface Stamp {
  revision: number;
  /** The agent's named policy, if it has one. */
  policy: string | null;
  suspended: boolean;
}

/** Who is asking. It comes with every request to the Agent object. */
export interface Caller {
  workspaceId: string;
  agentId: string;
  /** For an OAuth client, the id of its grant. */
  keyHash: string;
  stamp: Stamp;
  /** A legacy client's `Mcp-Session-Id`. */
  session?: string;
  /** A modern client's `Wicket-Session`. */
  label?: string;
}

export type Rebuff = { rebuff: "unauthorized" } | { rebuff: "no_session" } | { rebuff: "stale"; stamp: Stamp };

export type Answer<T> = Rebuff | { value: T; session: Session | undefined };

/** Names the session that limits count in and upstream sessions belong to. A label cannot pass for a session id. */
export function ownerOf({ session, label = "" }: Pick<Caller, "session" | "label">): string {
  return session ?? `label:${label}`;
}

/** The session id or the label that `ownerOf` was given. */
export function sessionOf(owner: string): string {
  return owner.replace(/^label:/, "");
}
