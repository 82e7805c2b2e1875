import type { Operator } from "../control/operation.ts";
import { sha256 } from "../security/digest.ts";
import { TokenMint } from "../security/tokens.ts";
import { adminDigest, type Env, workspaceOf } from "../state/env.ts";
import { mintOf } from "../state/registry.ts";

export type TokenHolder = Operator & { credential: string };

/** The holder of the admin token or of a member's token. A member is looked up every time, so revoking is instant. */
export async function operatorOf(token: string | undefined, env: Env): Promise<TokenHolder | undefined> {
  if (token === undefined) return undefined;
  // Digests are compared, so the time taken says nothing about the token.
  const [credential, owner] = await Promise.all([sha256(token), ownerOf(env)]);
  if (credential === owner.credential) return owner;

  const claim = TokenMint.hasShape(token, "member") ? await (await mintOf(env)).read(token, "member") : undefined;
  const member = claim && (await memberOf(env, claim.workspaceId, claim.id));
  return member?.credential === credential ? member : undefined;
}

export async function ownerOf(env: Env): Promise<TokenHolder> {
  return { id: "admin", name: "admin", role: "owner", credential: await adminDigest(env) };
}

/** A member as they are now, unless they were removed or their token has expired. */
export async function memberOf(env: Env, workspaceId: string, id: string): Promise<TokenHolder | undefined> {
  const found = await workspaceOf(env, workspaceId).findMember(id);
  if (!found || (found.member.expires_at ?? Infinity) <= Date.now()) return undefined;
  const { name, role, key_hash: credential } = found.member;
  return { id, name, role, workspace: { id: workspaceId, name: found.workspace }, credential };
}
