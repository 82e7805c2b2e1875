// These functions turn a stored server and credential into an endpoint that can be called.

import { Cache } from "../memory/cache.ts";
import { isPlain } from "../security/credential-mask.ts";
import { type Address, type Carrier, Endpoint, type TokenSource } from "../upstream/endpoint.ts";
import { type FailureData, gatewayFailure, UpstreamFailure } from "../upstream/failure.ts";
import { isTunnelUrl, PERSONAL_HEADER } from "../upstream/tunnel/protocol.ts";
import { type Env, openJson, type Remote, stub } from "./env.ts";
import { guardOf } from "./guard.ts";
import { type Credential, credentialContext, SHARED } from "./workspace/credentials.ts";
import type { Server } from "./workspace/servers.ts";

/** `sealed` is read only for headers. Tokens are asked for one at a time, as they are needed. */
export type SealedCredential = Pick<Credential, "id" | "holder" | "kind" | "sealed">;

export type TokenAnswer = { token: string; renewAt: number | null } | { failure: FailureData };

/** The Workspace object, which holds and renews OAuth tokens. */
export interface TokenIssuer {
  accessToken(credential: string, rejected?: string): Promise<TokenAnswer>;
  noteWantedScope(credential: string, scope: string): void;
}

const tokens = new Cache<{ token: string; renewAt: number | null }>({ bytesOf: ({ token }) => token.length });

export function addressContext(workspaceId: string, server: string): string {
  return `server:${workspaceId}:${server}`;
}

/** Returns the URL and headers that the server was added with, without any other credential. */
export function openAddress(env: Env, workspaceId: string, { name, sealed_address }: Server): Promise<Address> {
  return openJson(env, sealed_address, addressContext(workspaceId, name));
}

/** Where an agent's requests go, with its credential. Throws `UpstreamFailure` if it needs one and has none. */
export async function addressFor(
  env: Env,
  workspaceId: string,
  server: Server,
  credential: SealedCredential | undefined,
): Promise<Address> {
  if (server.personal && (credential?.holder ?? SHARED) === SHARED)
    throw new UpstreamFailure("sign_in", "not_sent", "takes only an agent's own credential, and this agent has none");
  if (!credential && server.needs_oauth) throw connectNeeded();
  return withCredential(env, workspaceId, await openAddress(env, workspaceId, server), credential, server);
}

export function connectNeeded(): UpstreamFailure {
  const message = "needs a sign-in with OAuth: connect needed. Ask the gateway's operator to connect it";
  return new UpstreamFailure("sign_in", "not_sent", message);
}

/** An agent's own headers replace the server's, so that it cannot also act as the workspace. */
export async function withCredential(
  env: Env,
  workspaceId: string,
  shared: Address,
  credential: SealedCredential | undefined,
  { personal }: Pick<Server, "personal">,
): Promise<Address> {
  if (!credential) return { ...shared, workspaceId };
  const { id, holder, kind, sealed } = credential;
  const address = { ...(personal && holder !== SHARED ? personalAddress(shared) : shared), workspaceId };
  if (kind !== "headers") return { ...address, grant: { workspaceId, id } };
  const own: Address["headers"] = await openJson(env, sealed, credentialContext(workspaceId, id));
  return { ...address, headers: address.isPersonal ? { ...address.headers, ...own } : own };
}

/** Any header that is not `plain` may be the workspace's credential, so it is left out. */
export function personalAddress(address: Address): Address {
  const headers = Object.entries(address.headers).filter(([name]) => isPlain(address.plain ?? [], name));
  return { ...address, headers: Object.fromEntries(headers), isPersonal: true };
}

export function endpointOf(env: Env, address: Address): Endpoint {
  if (isTunnelUrl(address.url)) return new Endpoint(address, guardOf(env), undefined, throughTunnel(env, address));
  return new Endpoint(address, guardOf(env), address.grant && tokenSource(env, address.grant));
}

/** A URL other than the server's own is an HTTP+SSE endpoint, which the tunnel has replaced with a name in the query. */
function throughTunnel(env: Env, { url: storedUrl, isPersonal }: Address): Carrier {
  return async (url, request) => {
    const endpoint = url === storedUrl ? undefined : new URL(url).search.slice(1);
    const headers = isPersonal ? { ...request.headers, [PERSONAL_HEADER]: "true" } : request.headers;
    return (await import("./tunnel/fetch.ts")).fetchThroughTunnel(env, storedUrl, { ...request, headers, endpoint });
  };
}

/** A token is kept in the isolate until it is due or refused, so a usual call does not ask the Workspace object. */
function tokenSource(env: Env, { workspaceId, id }: NonNullable<Address["grant"]>): TokenSource {
  const issuer = (): Remote<TokenIssuer> => stub(env.WORKSPACES, workspaceId);
  return {
    async token(rejected) {
      const known = tokens.get(id);
      if (known && known.token !== rejected && (known.renewAt ?? Infinity) > Date.now()) return known.token;
      tokens.delete(id);
      const answer = await issuer()
        .accessToken(id, rejected)
        .catch((error: unknown) => Promise.reject(gatewayFailure(error)));
      if ("failure" in answer) throw UpstreamFailure.revive(answer.failure);
      tokens.set(id, answer);
      return answer.token;
    },
    lacksScope: (scope) => issuer().noteWantedScope(id, scope),
  };
}
