// Looks up an operator's current name, role and groups, and the digest of their token.

import { sha256 } from "../security/digest.ts";
import type { Env } from "../state/env.ts";
import { groupsOf } from "../state/workspace/accounts.ts";
import { hasAccess, type MemberDetail } from "../state/workspace/member-access.ts";
import { workspaceOf } from "../state/workspace/workspace.ts";
import type { SignedInOperator, WorkspaceName } from "./operation.ts";

/** No member's id has this form. */
const OWNER_ID = "admin";

export async function ownerOf(env: Env): Promise<SignedInOperator> {
  return { id: OWNER_ID, name: "admin", role: "owner", groups: [], credential: await sha256(env.ADMIN_TOKEN.trim()) };
}

/** Returns undefined if the member was removed or their access has ended. */
export async function memberOf(env: Env, workspaceId: string, id: string): Promise<SignedInOperator | undefined> {
  const found = await workspaceOf(env, workspaceId).findMember(id);
  return found && asOperator(found.member, { id: workspaceId, name: found.workspace });
}

/** The owner, or else a member. */
export function operatorWithId(env: Env, workspaceId: string, id: string): Promise<SignedInOperator | undefined> {
  return id === OWNER_ID ? ownerOf(env) : memberOf(env, workspaceId, id);
}

export function asOperator(member: MemberDetail, workspace: WorkspaceName): SignedInOperator | undefined {
  const { id, name, effective_role: role, key_hash: credential } = member;
  if (role === "none" || !hasAccess(member)) return undefined;
  return { id, name, role, groups: groupsOf(member), workspace, credential };
}
