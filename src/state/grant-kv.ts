// `OAUTH_KV` belongs to the OAuth library. It files a grant and its tokens under a subject, which also starts each token.
import type { Env } from "./env.ts";
import { patiently } from "./kv.ts";

/** The digit is the format's version. */
export const OAUTH_TOKEN_PREFIX = "wko1_";
const SUBJECT = /^wko1_([0-9a-f]{24})([0-9a-f]{24})_([a-z0-9][a-z0-9_-]{0,62})$/;

/** Of each kind. One invocation may use KV 1,000 times. */
const MAX_REMOVED = 100;

/** The workspace and grant that a code or token claims to belong to. */
export interface GrantSubject {
  workspaceId: string;
  grantId: string;
  workspaceName: string;
}

export function subjectText({ workspaceId, grantId, workspaceName }: GrantSubject): string {
  return `${OAUTH_TOKEN_PREFIX}${workspaceId}${grantId}_${workspaceName}`;
}

export function readSubject(text = ""): GrantSubject | undefined {
  const [, workspaceId, grantId = "", workspaceName = ""] = SUBJECT.exec(text) ?? [];
  return workspaceId === undefined ? undefined : { workspaceId, grantId, workspaceName };
}

/** The client that a token's grant was given to, as KV has it. The token itself is not checked. */
export async function clientInKv({ OAUTH_KV }: Env, token: string): Promise<string | undefined> {
  const name = /^([\w-]{1,200}:[\w-]{1,50}):/.exec(token)?.[1];
  return name && (await OAUTH_KV.get<{ clientId: string }>(`grant:${name}`, "json"))?.clientId;
}

/**
 * Removes one grant, or a workspace's. This only frees storage: the Workspace object decides validity, and whatever is
 * left expires by itself.
 */
export async function removeGrantsFromKv({ OAUTH_KV }: Env, workspaceId: string, grantId = ""): Promise<void> {
  for (const kind of ["grant", "token"]) {
    const prefix = `${kind}:${OAUTH_TOKEN_PREFIX}${workspaceId}${grantId}`;
    const { keys } = await OAUTH_KV.list({ prefix, limit: MAX_REMOVED });
    await Promise.all(keys.map(({ name }) => patiently(() => OAUTH_KV.delete(name))));
  }
}
