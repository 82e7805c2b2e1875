import { quote } from "../../text/strings.ts";
import type { Flow } from "../../upstream/oauth/grant.ts";
import type { Database } from "../database.ts";
import { found } from "../rejection.ts";

/** The holder of a credential that is not one agent's. No agent's id has this form. */
export const SHARED = "workspace";

/** A credential for a server besides the headers that it was added with: the workspace's sign-in, or one agent's own. */
export interface Credential {
  /** New each time that someone connects, so nothing that was tied to the old one carries over. */
  id: string;
  server: string;
  holder: string;
  kind: "headers" | Flow;
  /** The headers, or the grant with its tokens. */
  sealed: string;
  issuer: string | null;
  scope: string | null;
  /** What the server has since asked for, and the grant lacks. */
  wanted_scope: string | null;
  /** Why the grant no longer works. It then stays, so that its agent does not fall back on the workspace's. */
  lost: string | null;
  /** Unset for a sign-in that brought no refresh token. */
  can_renew: 0 | 1;
  /** Set if the holder's own member connected it, who may then disconnect it. */
  self_connected: 0 | 1;
  connected_by: string;
  connected_at: number;
}

export type CredentialSummary = Omit<Credential, "sealed">;

/** Names a credential and holds no secret. `size` is that of its sealed text. */
export interface CredentialRef extends Pick<Credential, "id" | "server" | "holder" | "kind"> {
  size: number;
}

/** An index holds these, so that reading them does not step over each sealed text. */
const SUMMARY = `id, server, holder, kind, issuer, scope, wanted_scope, lost, can_renew, self_connected, connected_by,
  connected_at`;
/** How many of the newest credentials a listing tries, after the one that worked last. */
const SPARE_LISTERS = 2;

export function credentialContext(workspaceId: string, id: string): string {
  return `credential:${workspaceId}:${id}`;
}

/** The dashboard's page on which a member connects an account. With `agent`, it opens only for that agent's member. */
export function connectPath(workspace: string, server: string, agent?: string): string {
  return `/w/${workspace}/connect/${server}${agent ? `?for=${agent}` : ""}`;
}

/** Names the note that holds the OAuth client which an operator gave for a server. */
export function clientNote(server: string): string {
  return `client ${server}`;
}

/** Names the note that holds the `authorize_params` of the last sign-in to a server. */
export function paramsNote(server: string): string {
  return `params ${server}`;
}

/** Names the note that holds the issuer which an operator last named for a server. */
export function issuerNote(server: string): string {
  return `issuer ${server}`;
}

/** Finds the warning that a move would drop credentials, in the details of a refusal. */
export function dropWarningIn(details: unknown): string | undefined {
  return Array.isArray(details) ? details.find(({ path }) => path === "/drop_credentials")?.message : undefined;
}

export class Credentials {
  constructor(private readonly db: Database) {}

  /** The workspace's own comes first, and then the agents' in the order of their making. */
  list(server: string, newest = Infinity): CredentialSummary[] {
    const query = `SELECT ${SUMMARY} FROM credentials WHERE server = ? AND holder != ? ORDER BY connected_at DESC LIMIT ?`;
    const shared = this.held(server, SHARED);
    const own = this.db.all<CredentialSummary>(query, server, SHARED, Math.min(newest, 2 ** 31));
    return [...(shared ? [shared] : []), ...own.reverse()];
  }

  held(server: string, holder: string): CredentialSummary | undefined {
    return this.db.one(`SELECT ${SUMMARY} FROM credentials WHERE server = ? AND holder = ?`, server, holder);
  }

  heldBy(holder: string): CredentialRef[] {
    const columns = "id, server, holder, kind, octet_length(sealed) AS size";
    return this.db.all(`SELECT ${columns} FROM credentials WHERE holder = ? ORDER BY server`, holder);
  }

  /** How many agents have a credential of their own for a server. */
  countOwn(server: string): number {
    return this.db.value("SELECT count(*) FROM credentials WHERE server = ? AND holder != ?", server, SHARED) ?? 0;
  }

  /**
   * The agents' credentials to list a server with, best first. People may see different tools, so the one that worked
   * last is kept for as long as it works.
   */
  listers(server: string): Credential[] {
    const usable = "SELECT * FROM credentials WHERE server = ? AND holder != ? AND lost IS NULL ORDER BY connected_at";
    const last = this.find(this.db.fact<string>(listerFact(server)) ?? "");
    const first = last?.lost === null ? last : this.db.one<Credential>(`${usable} LIMIT 1`, server, SHARED);
    const newest = this.db.all<Credential>(`${usable} DESC LIMIT ?`, server, SHARED, SPARE_LISTERS);
    return first ? [first, ...newest.filter(({ id }) => id !== first.id)] : [];
  }

  noteLister({ server, id }: Credential): void {
    if (this.find(id) && this.db.fact(listerFact(server)) !== id) this.db.setFact(listerFact(server), id);
  }

  find(id: string): Credential | undefined {
    return this.db.one("SELECT * FROM credentials WHERE id = ?", id);
  }

  put(credential: Credential): void {
    this.db.put("credentials", credential);
  }

  /** Does nothing if the credential has been replaced or removed meanwhile. */
  update(id: string, changes: Partial<Credential>): void {
    this.db.update("credentials", { id }, changes);
  }

  remove(server: string, holder: string): void {
    const removed = this.db.one("DELETE FROM credentials WHERE server = ? AND holder = ? RETURNING id", server, holder);
    found(removed, `credential of ${quote(holder)} for the server ${quote(server)}`);
  }

  removeAll(column: "server" | "holder", value: string): void {
    this.db.run(`DELETE FROM credentials WHERE ${column} = ?`, value);
    if (column === "holder") return;
    this.db.run("DELETE FROM notes WHERE name IN (?, ?, ?)", clientNote(value), paramsNote(value), issuerNote(value));
    this.db.deleteFact(listerFact(value));
  }

  removeSelfConnected(holder: string): void {
    this.db.run("DELETE FROM credentials WHERE holder = ? AND self_connected", holder);
  }
}

function listerFact(server: string): string {
  return `lister of ${server}`;
}
