import type { Principal } from "../../policy/context.ts";
import type { CredentialRef } from "../workspace/credentials.ts";
import type { Session } from "./sessions.ts";

/** The configuration that the Worker decided from. The Agent object acts only if all of it is still current. */
export interface ConfigRevision {
  /** Of the last change that concerns the agent. */
  revision: number;
  /** Of the last change to the servers and tools. A Worker of 0.1.0 names none. */
  snapshotRevision?: number;
  /** The agent's named policy, if it has one. */
  policy: string | null;
  suspended: boolean;
  principal: Principal;
  /** The agent's own, for servers. A Worker of 0.1.0 names none, so it cannot serve an agent that has any. */
  credentials?: CredentialRef[];
  /** Whether it is a member's agent, which never changes. */
  hasMember?: boolean;
}

export interface AgentIdentity {
  workspaceId: string;
  agentId: string;
}

/** Who is asking. It comes with every request to the Agent object. */
export interface Caller extends AgentIdentity {
  /** For an OAuth client, the id of its grant. */
  keyHash: string;
  config: ConfigRevision;
  /** A legacy client's `Mcp-Session-Id`. */
  session?: string;
  /** A modern client's `Wicket-Session`. */
  label?: string;
}

export type CallerError =
  { error: "unauthorized" } | { error: "no_session" } | { error: "stale"; config: ConfigRevision };

export type Answer<T> = CallerError | { value: T; session: Session | undefined };

/** Names the session that limits count in and upstream sessions belong to. A label cannot pass for a session id. */
export function ownerOf({ session, label = "" }: Pick<Caller, "session" | "label">): string {
  return session ?? `label:${label}`;
}

/** The session id or the label that `ownerOf` was given. */
export function sessionOf(owner: string): string {
  return owner.replace(/^label:/, "");
}

export function isUpToDate(used: ConfigRevision, leased: ConfigRevision): boolean {
  return (
    used.revision >= leased.revision &&
    used.policy === leased.policy &&
    used.suspended === leased.suspended &&
    used.principal.name === leased.principal.name &&
    String(used.principal.groups) === String(leased.principal.groups) &&
    idsOf(used.credentials) === idsOf(leased.credentials)
  );
}

export function idsOf(credentials: CredentialRef[] = []): string {
  return credentials.map(({ id }) => id).join();
}
