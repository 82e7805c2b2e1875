// Signing in to a server with OAuth: for the workspace, for one agent, or as a member for their own agent.

import * as z from "zod";
import { randomId } from "../security/digest.ts";
import { type Env, sealerOf } from "../state/env.ts";
import { guardOf } from "../state/guard.ts";
import { Rejection } from "../state/rejection.ts";
import { endpointOf, openAddress, personalAddress } from "../state/server-access.ts";
import {
  type CredentialSummary,
  clientNote,
  connectPath,
  issuerNote,
  paramsNote,
  SHARED,
} from "../state/workspace/credentials.ts";
import type { HeldCredential } from "../state/workspace/directory.ts";
import type { Server } from "../state/workspace/servers.ts";
import { storeOf } from "../state/workspace/store.ts";
import { workspaceOf } from "../state/workspace/workspace.ts";
import { quote } from "../text/strings.ts";
import { UpstreamFailure } from "../upstream/failure.ts";
import { type Client, introduce, redirectUriAt } from "../upstream/oauth/client.ts";
import { type Authority, discoverAuthority, type Expectation } from "../upstream/oauth/discovery.ts";
import {
  type Authorization,
  beginAuthorization,
  type Grant,
  obtainToken,
  redeemCode,
} from "../upstream/oauth/grant.ts";
import { OAuthFailure } from "../upstream/oauth/http.ts";
import { provokeChallenge, surveyServer } from "../upstream/survey.ts";
import { isTunnelUrl } from "../upstream/tunnel/protocol.ts";
import { type CredentialTarget, saveCredential, targetFor } from "./credentials.ts";
import { flag, inputOf, invalid, iso, oneOf, text } from "./inputs.ts";
import { mayAct, type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { operatorWithId } from "./operators.ts";
import { readServerJson } from "./servers.ts";

/** Long enough to send the link to the person whose account it is. */
const SIGN_IN_MS = 30 * 60_000;
const STATE_CONTEXT = "oauth state";

/** A sign-in that a person has yet to finish. */
export interface SignIn extends CredentialTarget {
  authorization: Authorization;
  /** The digest of the token of the operator who began the sign-in. */
  begunWith: string;
  /** True if the operator supplied the OAuth client. It is stored once a sign-in with it succeeds. */
  keepsClient: boolean;
  /** The `authorize_params` that the operator gave. They too are stored once the sign-in succeeds. */
  params?: Record<string, string>;
  /** The issuer that the operator named. It is stored likewise, for members' own sign-ins. */
  expected?: Expectation;
  /** For a member's own account: the secret in the cookie of the one browser that may finish the sign-in. */
  browserKey?: string;
  /** What the confirmation page shows to the person who signs in. */
  shown: { workspace: string; serverUrl: string; agent: string | null };
}

const secret = text.min(1, "This cannot be empty.").max(8192).optional();

/** The safety of the flow rests on these, or they would replace the whole request. */
const RESERVED_PARAM =
  /^(?:client_(?:id|secret)|code_challenge(?:_method)?|redirect_uri|request(?:_uri)?|resource|response_(?:mode|type)|scope|state)$/i;

const authorizeParams = z
  .record(z.string(), text.max(2000, "A value has at most 2,000 characters."), "Expected names, each with its value.")
  .superRefine((given, context) => {
    const names = Object.keys(given);
    if (names.length > 20) context.addIssue("There are at most 20 parameters.");
    for (const name of names.slice(0, 20)) {
      if (!/^[\w.:-]{1,100}$/.test(name)) context.addIssue(`${quote(name)} is not the name of a parameter.`);
      else if (RESERVED_PARAM.test(name)) context.addIssue(`The parameter ${quote(name)} is set by the gateway.`);
    }
  });

export const connectServer = workspaceOperation({
  summary: "Signs in to a server with OAuth. For a person's sign-in, the reply has the link that they open.",
  role: "admin",
  audit: "credential.connect",
  input: inputOf({
    server: text,
    agent: text.optional().describe("The id of the one agent that is to use this sign-in. Default: the workspace."),
    flow: oneOf(["authorization_code", "client_credentials"]).default("authorization_code"),
    client_id: secret.describe("Remembered for this server and its present issuer, once a sign-in with it succeeds."),
    client_secret: secret,
    private_key: secret.describe("PKCS #8 in PEM, for client credentials by private_key_jwt."),
    algorithm: oneOf(["RS256", "RS384", "RS512", "PS256", "ES256", "ES384"]).optional(),
    scope: text.max(2000).optional().describe("Default: what the server asks for."),
    issuer: text.optional().describe("Stop unless this is the server's authorization server."),
    allow_issuer_mismatch: flag
      .optional()
      .describe("Accept metadata with this issuer, though the server names another."),
    authorize_params: authorizeParams
      .optional()
      .describe("Added to the authorization request. Default: those of the last sign-in at this issuer."),
  }),
  async run(context, { server: name, agent, flow, scope: asked, ...options }) {
    const { issuer, allow_issuer_mismatch: allowsMismatch, authorize_params: params, ...given } = options;
    const { env, origin, store } = context;
    const { server, credential: old } = await store.directory.held(name, agent ?? SHARED);
    const { target, agentName } = await targetFor(context, server, agent ?? SHARED);
    if (!given.client_id && (given.client_secret ?? given.private_key)) throw invalid("client_id", "This is missing.");
    if (allowsMismatch && !issuer) throw invalid("allow_issuer_mismatch", "Name the issuer to accept, in issuer.");
    if (params && flow === "client_credentials")
      throw invalid("authorize_params", "Client credentials make no authorization request.");

    return withOAuth(name, async () => {
      const authority = await authorityOf(context, server, { issuer, allowsMismatch });
      const scope = scopeFor(authority, flow, asked, old);
      const client = await clientFor(context, server, authority, { flow, scope }, given);
      const terms = { ...authority, flow, scope, client };
      if (flow === "client_credentials") {
        await saveGrant(env, target, await obtainToken(terms, guardOf(env, origin)));
        return { status: "connected" as const, server: await readServerJson(context, name) };
      }
      const keepsClient = given.client_id !== undefined;
      const { state, expiresAt } = await beginSignIn(
        context,
        server,
        terms,
        { ...target, keepsClient, params, expected: issuer ? { issuer, allowsMismatch } : undefined },
        agentName,
      );
      return { status: "pending" as const, url: `${origin}/oauth/start?state=${state}`, expires_at: iso(expiresAt) };
    });
  },
});

/** A member chooses nothing of it: the client and the parameters are those that an admin's sign-in left. */
export function beginOwnSignIn(
  context: WorkspaceContext,
  { server, credential: old }: HeldCredential,
  target: CredentialTarget,
): Promise<{ url: string; browserKey: string }> {
  return withOAuth(server.name, async () => {
    const [flow, browserKey] = ["authorization_code" as const, randomId(16)];
    const authority = await authorityOf(context, server, await rememberedIssuer(context, server));
    const scope = scopeFor(authority, flow, undefined, old);
    const client = await clientFor(context, server, authority, { flow, scope }, {});
    const details = { ...target, keepsClient: false, browserKey };
    const { url } = await beginSignIn(
      context,
      server,
      { ...authority, flow, scope, client },
      details,
      context.operator.name,
    );
    return { url, browserKey };
  });
}

/** Stores the sign-in until it is finished. `url` is the authorization server's page. */
async function beginSignIn(
  context: WorkspaceContext,
  server: Server,
  terms: Authority & Pick<Grant, "flow" | "scope" | "client">,
  details: Omit<SignIn, "authorization" | "begunWith" | "shown">,
  agent: string | null,
): Promise<{ state: string; url: string; expiresAt: number }> {
  const { env, operator, origin, store, workspace } = context;
  const [nonce, expiresAt] = [randomId(16), Date.now() + SIGN_IN_MS];
  const page = details.isSelf
    ? connectPath(workspace.name, server.name)
    : `/w/${workspace.name}/servers/${server.name}`;
  const state = await (await sealerOf(env)).seal(`${workspace.id} ${nonce} ${page}`, STATE_CONTEXT);
  const extra = details.params ?? (await rememberedParams(context, server, terms));
  const authorization = await beginAuthorization(terms, redirectUriAt(origin), state, guardOf(env, origin), extra);
  const shown = { workspace: workspace.name, serverUrl: server.display_url, agent };
  const signIn: SignIn = { ...details, authorization, shown, begunWith: operator.credential };
  await store.vault.putNote(`sign-in ${nonce}`, signIn, expiresAt);
  return { state, url: authorization.url, expiresAt };
}

/** The sign-in that a link or a callback names. With `spend`, it cannot be opened again. */
export async function openSignIn(env: Env, state: string, spend = false): Promise<SignIn> {
  const [workspaceId, nonce] = await openState(env, state);
  const signIn = workspaceId && (await workspaceOf(env, workspaceId).note(`sign-in ${nonce}`, spend));
  if (signIn) return signIn as SignIn;
  throw new Rejection("not_found", "This sign-in was already finished, or has expired. Connect the server again.");
}

/** The dashboard's page from which a sign-in can be begun again. It is known even once the sign-in is spent. */
export async function pageOfSignIn(env: Env, state: string): Promise<string | undefined> {
  return (await openState(env, state))[2];
}

/** The workspace's id, the nonce and the page. Empty if the state is not one of this gateway's. */
async function openState(env: Env, state: string): Promise<string[]> {
  const opened = await (await sealerOf(env)).open(state, STATE_CONTEXT).catch(() => undefined);
  return opened?.split(" ") ?? [];
}

export async function finishSignIn(
  env: Env,
  signIn: SignIn,
  code: string,
  iss: string | undefined,
): Promise<{ canRenew: boolean }> {
  const { workspaceId, server, authorization, keepsClient, params, expected } = signIn;
  if (!(await mayStillConnect(env, signIn))) {
    const role = signIn.isSelf ? "a member" : "an admin";
    throw new Rejection("forbidden", `Whoever began this sign-in is no longer ${role}, or their token has ended.`);
  }
  const grant = await withOAuth(server, () => redeemCode(authorization, code, iss, guardOf(env)));
  await saveGrant(env, signIn, grant);
  const { vault } = storeOf(env, workspaceId);
  if (keepsClient) await vault.putNote(clientNote(server), authorization.client, null);
  if (params) await vault.putNote(paramsNote(server), { issuer: authorization.metadata.issuer, params }, null);
  if (expected) await vault.putNote(issuerNote(server), expected, null);
  return { canRenew: canRenew(grant) };
}

/** What an admin said of the issuer, the last time that they named one. */
async function rememberedIssuer({ store }: WorkspaceContext, server: Server): Promise<Expectation> {
  return ((await store.vault.note(issuerNote(server.name))) as Expectation | undefined) ?? {};
}

async function rememberedParams(
  { store }: WorkspaceContext,
  server: Server,
  { metadata }: Authority,
): Promise<SignIn["params"]> {
  const note = (await store.vault.note(paramsNote(server.name))) as
    | (Pick<SignIn, "params"> & { issuer: string })
    | undefined;
  return note?.issuer === metadata.issuer ? note.params : undefined;
}

/** A link that was made with a stolen token must not outlive that token. */
async function mayStillConnect(env: Env, { act, workspaceId, begunWith, isSelf }: SignIn): Promise<boolean> {
  const operator = await operatorWithId(env, workspaceId, act.actor.id);
  return operator !== undefined && operator.credential === begunWith && mayAct(operator, isSelf ? "user" : "admin");
}

/** Asks the server afresh each time, since it may have moved to another authorization server. */
async function authorityOf(
  { env, origin, workspace }: WorkspaceContext,
  server: Server,
  expected: Expectation,
): Promise<Authority> {
  if (isTunnelUrl(server.display_url)) throw invalid("server", "A server behind a tunnel cannot use OAuth.");
  const stored = await openAddress(env, workspace.id, server);
  const address = server.personal ? personalAddress(stored) : stored;
  const { authorization: _, ...others } = address.headers;
  const endpoint = endpointOf(env, { ...address, headers: others });
  const refusal = await surveyServer(endpoint, []).then(() => undefined, UpstreamFailure.from);
  const discover = (): Promise<Authority | undefined> =>
    discoverAuthority(address.url, endpoint.challenge, guardOf(env, origin), expected);
  let authority = await discover();
  if (!authority && !refusal) {
    await provokeChallenge(endpoint, server.profile.transport);
    authority = await discover();
  }
  if (authority) return authority;
  throw new OAuthFailure(
    refusal && refusal.kind !== "credentials"
      ? `It ${refusal.message}.`
      : `It publishes no OAuth metadata. ${server.personal ? "Paste a token instead." : "Give its credentials in headers."}`,
  );
}

/** When a server asks for more scope, the new grant requests both that and the old grant's scope. */
function scopeFor(
  { scope, metadata }: Authority,
  flow: Grant["flow"],
  asked: string | undefined,
  old: CredentialSummary | undefined,
): string | undefined {
  if (asked !== undefined) return asked.trim() || undefined;
  const earlier = old?.issuer === metadata.issuer ? [old.scope, old.wanted_scope] : [];
  const scopes = new Set([scope, ...earlier].flatMap((each) => each?.split(" ").filter(Boolean) ?? []));
  // Many authorization servers give a refresh token only for this.
  if (scopes.size > 0 && flow === "authorization_code" && metadata.scopes_supported?.includes("offline_access"))
    scopes.add("offline_access");
  return [...scopes].join(" ") || undefined;
}

/** Prefers a client that the operator supplied. Otherwise registers anew, as the issuer may forget clients. */
async function clientFor(
  { env, origin, store }: WorkspaceContext,
  server: Server,
  authority: Authority,
  { flow, scope }: Pick<Grant, "flow" | "scope">,
  given: Partial<Client>,
): Promise<Client> {
  const { issuer } = authority.metadata;
  const { client_id } = given;
  if (flow === "client_credentials") {
    if (client_id && (given.client_secret ?? given.private_key)) return { ...given, issuer, client_id };
    throw invalid("flow", "Client credentials need a client_id, and a client_secret or a private_key.");
  }
  if (client_id) return { ...given, issuer, client_id };
  const client = (await store.vault.note(clientNote(server.name))) as Client | undefined;
  return client?.issuer === issuer ? client : introduce(authority, scope, origin, guardOf(env, origin));
}

async function saveGrant(env: Env, target: CredentialTarget, grant: Grant): Promise<void> {
  const shown = { kind: grant.flow, issuer: grant.metadata.issuer, scope: grant.scope ?? null };
  await saveCredential(env, target, { ...shown, can_renew: canRenew(grant) ? 1 : 0 }, grant);
}

function canRenew({ flow, refreshToken }: Grant): boolean {
  return flow === "client_credentials" || refreshToken !== undefined;
}

function withOAuth<T>(server: string, work: () => Promise<T>): Promise<T> {
  return work().catch((error: unknown) => {
    if (!(error instanceof OAuthFailure)) throw error;
    throw new Rejection("server_unusable", `The server ${quote(server)} could not be connected. ${error.message}`);
  });
}
