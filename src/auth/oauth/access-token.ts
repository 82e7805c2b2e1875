import { ownerOf } from "../../control/operators.ts";
import { mcpUrl } from "../../control/workspaces.ts";
import { Cache } from "../../memory/cache.ts";
import type { TokenClaim } from "../../security/tokens.ts";
import type { Env } from "../../state/env.ts";
import { type GrantSubject, readSubject } from "../../state/grant-kv.ts";
import { bindingOf } from "../../state/tickets.ts";
import { type GrantProps, originFault, providerFor } from "./provider.ts";

const CACHE_MS = 5 * 60_000;

/** Revocation does not wait for this to expire: the Agent object looks for the grant on every request. */
const genuine = new Cache<{ claim: TokenClaim; audience: string; until: number }>({ bytesOf: () => 400 });

/** Identifies the agent, if the access token was issued for this exact URL and has not expired. */
export async function oauthClaim(
  env: Env,
  token: string,
  origin: string,
  workspace: string,
): Promise<TokenClaim | undefined> {
  const audience = mcpUrl(origin, workspace);
  const known = genuine.get(token);
  if (known && Date.now() < known.until) return known.audience === audience ? known.claim : undefined;

  const subject = subjectOf(token);
  if (subject?.workspaceName !== workspace || originFault(origin)) return undefined;
  const found = await providerFor(env, origin, { workspace }).helpers.unwrapToken<GrantProps>(token);
  if (found?.audience !== audience || !(await isStillBound(env, subject, found.grant.props))) return undefined;

  const claim = { workspaceId: subject.workspaceId, id: found.grant.props.agentId, hash: subject.grantId };
  genuine.set(token, { claim, audience, until: Math.min(found.expiresAt * 1000, Date.now() + CACHE_MS) });
  return claim;
}

/** Reads the grant that a code, an access token or a refresh token belongs to. */
export function subjectOf(token: string): GrantSubject | undefined {
  return readSubject(token.split(":", 1)[0]);
}

export async function ownerBinding(env: Env, { grantId }: GrantSubject): Promise<string> {
  return bindingOf(grantId, (await ownerOf(env)).credential);
}

export async function isStillBound(env: Env, subject: GrantSubject, props: GrantProps): Promise<boolean> {
  return props.ownerBinding === undefined || props.ownerBinding === (await ownerBinding(env, subject));
}
