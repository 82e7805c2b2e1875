// Single sign-on. Cloudflare Access sits in front of the dashboard, and adds a signed JWT that names the user.

import { createRemoteJWKSet, customFetch, errors, type JWTVerifyGetKey, jwtVerify } from "jose";
import { address } from "../control/members.ts";
import type { SignedInOperator } from "../control/operation.ts";
import { asOperator } from "../control/operators.ts";
import { guardedFetch } from "../security/outbound.ts";
import { readBounded } from "../security/read-bounded.ts";
import type { Env } from "../state/env.ts";
import { guardOf } from "../state/guard.ts";
import { registryOf } from "../state/registry.ts";
import type { VerifiedIdentity } from "../state/workspace/sso.ts";
import { workspaceOf } from "../state/workspace/workspace.ts";
import { messageOf } from "../text/strings.ts";

const MAX_KEYS_BYTES = 256 * 1024;
const CLOCK_SLACK_SECONDS = 5;

export type AccessResult = { operator: SignedInOperator } | { refusal: string };

let cached: { issuer: string; keys: JWTVerifyGetKey } | undefined;

/** Whom Access vouches for. Its plain email header is never read, since anyone can send one. */
export async function verifiedIdentity(assertion: string, env: Env): Promise<VerifiedIdentity | undefined> {
  const [team, audience] = [env.ACCESS_TEAM_DOMAIN?.trim(), env.ACCESS_AUD?.trim()];
  if (!team || !audience) return undefined;
  try {
    const issuer = new URL(team.includes("://") ? team : `https://${team}`).origin;
    const { payload } = await jwtVerify(assertion, keysOf(issuer, env), {
      issuer,
      audience,
      algorithms: ["RS256"],
      requiredClaims: ["exp"],
      clockTolerance: CLOCK_SLACK_SECONDS,
    });
    // A service token has no email. Only ASCII is accepted: the Kelvin sign, for one, becomes "k" in lower case.
    const email = address.safeParse(payload.email).data;
    return email ? { email, issuedAt: Math.min((payload.iat ?? 0) * 1000, Date.now()), claims: payload } : undefined;
  } catch (error) {
    // The user can still sign in with a token. The log records why single sign-on failed.
    const isExpected = error instanceof errors.JWTExpired;
    if (!isExpected) console.warn(`A Cloudflare Access token was not accepted: ${messageOf(error)}`);
    return undefined;
  }
}

/**
 * Signs the person in to every workspace that has or creates a member with their address. Returns their member in the
 * given workspace, or else in the first, and otherwise says why there is none.
 */
export async function signInWith(env: Env, identity: VerifiedIdentity, workspace?: string): Promise<AccessResult> {
  const candidates = await registryOf(env).workspacesWithEmail(identity.email);
  const results = await Promise.all(
    candidates.map(async ({ id, name }) => {
      const result = await workspaceOf(env, id).signIn(identity);
      if (result && "refusal" in result) return { refusal: `${name}: ${result.refusal}` };
      return { member: result && asOperator(result.member, { id, name }) };
    }),
  );
  const members = results.flatMap(({ member }) => member ?? []);
  const member = members.find((each) => each.workspace?.name === workspace) ?? members[0];
  if (member) return { operator: { ...member, memberships: members.flatMap((each) => each.workspace ?? []) } };
  const refusals = results.flatMap(({ refusal }) => refusal ?? []);
  return { refusal: refusals.join(" ") || `No workspace lets ${identity.email} in. An admin can give you access.` };
}

function keysOf(issuer: string, env: Env): JWTVerifyGetKey {
  if (cached?.issuer === issuer) return cached.keys;
  const keys = createRemoteJWKSet(new URL("/cdn-cgi/access/certs", issuer), {
    async [customFetch](url, { headers, signal }) {
      const response = await guardedFetch(url, { headers, signal }, guardOf(env));
      return new Response(await readBounded(response.body, MAX_KEYS_BYTES), { status: response.status });
    },
  });
  cached = { issuer, keys };
  return keys;
}
