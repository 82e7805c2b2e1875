import { isObject } from "../../json/value.ts";
import { randomId } from "../../security/digest.ts";
import { HOUR_MS } from "../../text/durations.ts";
import { clip, plural, visible } from "../../text/strings.ts";
import type { AuditContext } from "../audit.ts";
import { ANY_EMAIL, registryOf } from "../registry.ts";
import { Rejection } from "../rejection.ts";
import { auditable, hasExpired, MAX_GROUPS_EACH, MAX_NAME_LENGTH, type MemberRow, NO_TOKEN } from "./accounts.ts";
import type { Core } from "./core.ts";
import { listedAmong, type MemberDetail, type SsoSettings } from "./member-access.ts";
import type { MemberAgents } from "./member-agents.ts";
import type { Members } from "./members.ts";

const DEFAULT_SIGN_IN_HOURS = 24;
const ACTOR = { id: "sso", name: "single sign-on" };

/** What the identity provider vouches for. */
export interface VerifiedIdentity {
  /** In lower case. */
  email: string;
  /** 0 if the token does not say. */
  issuedAt: number;
  claims: object;
}

/** Undefined for a stranger, who learns nothing of the workspace. */
export type SignInResult = { member: MemberDetail } | { refusal: string } | undefined;

/** Single sign-on: its settings, and what a sign-in does to the members. */
export class Sso {
  constructor(
    private readonly core: Core,
    private readonly members: Members,
    private readonly memberAgents: MemberAgents,
  ) {}

  settings(): SsoSettings {
    return this.core.sso;
  }

  async configure(act: AuditContext, changes: Partial<SsoSettings>): Promise<SsoSettings> {
    const { db, env, identity, leases, tunnels } = this.core;
    if ((changes.create_members ?? "never") !== "never") await registryOf(env).noteEmail(ANY_EMAIL, identity.id);
    const settings = await this.core.commit((record) => {
      const [before, after] = [this.core.sso, changed(this.core.sso, changes)];
      // The limit is being turned on, so each member's time to sign in starts now.
      if (before.sign_in_hours === null && after.sign_in_hours !== null)
        db.run("UPDATE members SET enrolled_at = ?, signed_in_at = NULL", Date.now());
      // With a new claim, each member's token must be read again. Their deadline stays as it is.
      else if (before.groups_claim !== after.groups_claim)
        db.run("UPDATE members SET enrolled_at = coalesce(signed_in_at, enrolled_at), signed_in_at = NULL");
      db.setFact("sso", after);
      leases.markStale();
      record(act, identity.name, after);
      return after;
    });
    await tunnels.recheck();
    return settings;
  }

  /** Runs for every page, and writes only for a token that is newer than the member's last. */
  async signIn(identity: VerifiedIdentity): Promise<SignInResult> {
    const { groups_claim: claim, sign_in_hours: hours } = this.core.sso;
    const known = this.find(identity.email);
    if (hours === null) return known && resultFor(known);

    const groups = claim === null ? undefined : groupsIn(identity.claims, claim);
    if (!known && !this.ownRoleFor(groups)) return undefined;
    if (identity.issuedAt + hours * HOUR_MS <= Date.now())
      return { refusal: `Your sign-in is more than ${plural(hours, "hour")} old. Sign out, and sign in again.` };
    if (groups && groups.length > MAX_GROUPS_EACH)
      return { refusal: `Your sign-in names more than ${MAX_GROUPS_EACH} groups. An admin must have it name fewer.` };

    if (!known) await this.create(identity, groups);
    // An older token, from another browser, must not bring back a group.
    else if (identity.issuedAt > (known.signed_in_at ?? 0)) await this.renew(known, identity, groups);
    const member = this.find(identity.email);
    return member && resultFor(member);
  }

  private find(email: string): MemberDetail | undefined {
    const id = this.members.withEmail(email);
    return id === undefined ? undefined : this.core.findMember(id);
  }

  /** Someone who got in through a group has no role of their own, so that they lose access with the group. */
  private ownRoleFor(groups: string[] = []): MemberRow["role"] | undefined {
    const { create_members: who } = this.core.sso;
    if (who === "anyone") return "user";
    return who === "in_groups" && listedAmong(groups, this.core.groups).length > 0 ? "none" : undefined;
  }

  private async create({ email, issuedAt }: VerifiedIdentity, groups: string[] = []): Promise<void> {
    await registryOf(this.core.env).noteEmail(email, this.core.identity.id);
    await this.core.commit((record) => {
      // A concurrent request of theirs, or an admin, may have created the member meanwhile.
      const role = this.ownRoleFor(groups);
      if (!role || this.find(email)) return;
      const given = { name: clip(email, MAX_NAME_LENGTH - 1), email, role, groups: JSON.stringify(groups) };
      const times = { created_at: Date.now(), expires_at: null, enrolled_at: issuedAt, signed_in_at: issuedAt };
      const row = { id: randomId(), key_hash: NO_TOKEN, oauth: 1 as const, oauth_policy: null, ...given, ...times };
      record({ actor: ACTOR, action: "member.create" }, this.core.members.put(row).id, auditable(given));
    });
  }

  private async renew(member: MemberDetail, { issuedAt }: VerifiedIdentity, names?: string[]): Promise<void> {
    const groups = names && JSON.stringify(names);
    const isRegrouped = groups !== undefined && groups !== member.groups;
    await this.core.commit((record) => {
      this.memberAgents.updateMember(member.id, { groups, signed_in_at: issuedAt });
      if (isRegrouped) record({ actor: ACTOR, action: "member.update" }, member.id, { groups: names });
    });
    if (isRegrouped && member.effective_role === "admin") await this.core.tunnels.recheck();
  }
}

/** Groups that are never read again, or members who never lapse, would outlive someone's job. */
function changed(old: SsoSettings, changes: Partial<SsoSettings>): SsoSettings {
  const { groups_claim = old.groups_claim, create_members = old.create_members } = changes;
  const { sign_in_hours = old.sign_in_hours } = changes;
  const refuse = (key: string, message: string): Rejection =>
    new Rejection("invalid_input", `${key}: ${message}`, [{ path: `/${key}`, message }]);
  if (create_members === "in_groups" && groups_claim === null)
    throw refuse("groups_claim", "A claim is needed in order to create members by their groups.");
  if (groups_claim === null && create_members === "never") return { groups_claim, create_members, sign_in_hours };
  if (changes.sign_in_hours === null)
    throw refuse("sign_in_hours", "A limit is needed while a sign-in sets groups or creates members.");
  return { groups_claim, create_members, sign_in_hours: sign_in_hours ?? DEFAULT_SIGN_IN_HOURS };
}

function resultFor(member: MemberDetail): SignInResult {
  if (hasExpired(member)) return { refusal: "Your membership has expired. An admin can renew it." };
  return member.effective_role === "none" ? { refusal: "You are no longer in a group that has access." } : { member };
}

/** A claim is one name or a list. Names that a member could not be given through the API are left out. */
function groupsIn(claims: object, claim: string): string[] {
  const names = [claimAt(claims, claim)].flat().flatMap((name) => (typeof name === "string" ? name.trim() : []));
  const isValid = (name: string): boolean =>
    name !== "" && name.length <= MAX_NAME_LENGTH && !name.includes(",") && name === visible(name);
  return [...new Set(names.filter(isValid))].sort();
}

/** A dot steps into an object, unless it is part of a claim's name, as in `custom.https://example.com/groups`. */
function claimAt(claims: unknown, path: string): unknown {
  if (!isObject(claims)) return undefined;
  if (Object.hasOwn(claims, path)) return claims[path];
  const key = Object.keys(claims).find((each) => path.startsWith(`${each}.`));
  return key === undefined ? undefined : claimAt(claims[key], path.slice(key.length + 1));
}
