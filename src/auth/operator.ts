import type { Operator } from "../control/operation.ts";
import { secretsMatch } from "../security/digest.ts";
import { TokenMint } from "../security/tokens.ts";
import { type Env, workspaceOf } from "../state/env.ts";
import { mintOf } from "../state/registry.ts";

/** The holder of the admin token or of a member's token. A member is looked up every time, so revoking is instant. */
export async function operatorOf(token: string | undefined, env: Env): Promise<Operator | undefined> {
  if (token === undefined) return undefined;
  if (await secretsMatch(token, env.ADMIN_TOKEN.trim())) return { id: "admin", name: "admin", role: "owner" };

  const claim = TokenMint.hasShape(token, "member") ? await (await mintOf(env)).read(token, "member") : undefined;
  const found = claim && (await workspaceOf(env, claim.workspaceId).findMember(claim.id));
  if (!found || found.member.key_hash !== claim.hash || (found.member.expires_at ?? Infinity) <= Date.now())
    return undefined;
  const { id, name, role } = found.member;
  return { id, name, role, workspace: { id: claim.workspaceId, name: found.workspace } };
}
