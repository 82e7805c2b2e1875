// What a member may do at present, given their own settings, their groups and their last single sign-on.

import { HOUR_MS } from "../../text/durations.ts";
import { earliest } from "../alarm.ts";
import { groupsOf, hasExpired, type MemberRow, OWN_ROLES, type OwnRole, type Role } from "./accounts.ts";

/** What a group gives its members. */
export interface Group {
  name: string;
  role: Role;
  policy: string | null;
}

export const MEMBER_CREATION = ["never", "in_groups", "anyone"] as const;

export interface SsoSettings {
  /** Where in the identity provider's token the groups are. With null, admins set them. */
  groups_claim: string | null;
  /** Who becomes a member by signing in. */
  create_members: (typeof MEMBER_CREATION)[number];
  /** How long a sign-in keeps a member's access alive. It is never null while either of the above is in use. */
  sign_in_hours: number | null;
}

export const DEFAULT_SSO: SsoSettings = { groups_claim: null, create_members: "never", sign_in_hours: null };

export interface MemberDetail extends MemberRow {
  effective_role: OwnRole;
  /** Null leaves the choice to the workspace. */
  effective_policy: string | null;
  /** When their access ends unless they sign in again. */
  sign_in_due: number | null;
}

/** The highest role wins. */
export function memberDetail(member: MemberRow, listed: Group[], { sign_in_hours: hours }: SsoSettings): MemberDetail {
  const theirs = listedAmong(groupsOf(member), listed);
  const roles = [member.role, ...theirs.map(({ role }) => role)];
  const isBound = hours !== null && member.email !== null;
  return {
    ...member,
    effective_role: OWN_ROLES.findLast((role) => roles.includes(role)) ?? "none",
    effective_policy: policyOfMember(member, listed),
    sign_in_due: isBound ? (member.signed_in_at ?? member.enrolled_at) + hours * HOUR_MS : null,
  };
}

/** The member's own policy wins, and then that of the first of `listed` that has one. */
export function policyOfMember(member: Pick<MemberRow, "oauth_policy" | "groups">, listed: Group[]): string | null {
  return (
    member.oauth_policy ?? listedAmong(groupsOf(member), listed).find(({ policy }) => policy !== null)?.policy ?? null
  );
}

export function listedAmong(names: string[], listed: Group[]): Group[] {
  return listed.filter(({ name }) => names.includes(name));
}

/** When their token, sessions and clients stop working. It is 0 for someone who has no role. */
export function accessEnd({ effective_role, expires_at, sign_in_due }: MemberDetail): number | null {
  return effective_role === "none" ? 0 : (earliest(expires_at ?? undefined, sign_in_due ?? undefined) ?? null);
}

export function hasAccess(member: MemberDetail): boolean {
  return !hasExpired({ expires_at: accessEnd(member) });
}
