import {
  type ClientInfo,
  OAuthAuthorizationServer,
  type OAuthAuthorizationServerOptions,
} from "@cloudflare/workers-oauth-provider";
import { mcpUrl } from "../../control/workspaces.ts";
import type { Env } from "../../state/env.ts";
import { type GrantSubject, readSubject } from "../../state/grant-kv.ts";
import { patiently } from "../../state/kv.ts";
import { GRANT_SECONDS } from "../../state/workspace/client-grants.ts";
import { byteLength } from "../../text/strings.ts";
import { SCOPE } from "../bearer.ts";
import { isHttpsOrLoopback } from "./redirects.ts";

const ACCESS_TOKEN_SECONDS = 3600;
const MAX_KEY_BYTES = 512;
const WORKSPACE_PATH = /^\/mcp\/([a-z0-9][a-z0-9_-]{0,62})\/?$/;

type Storage = { OAUTH_KV: Pick<KVNamespace, "put" | "delete" | "list"> & { get: unknown } };
type Callbacks = Pick<OAuthAuthorizationServerOptions<Storage>, "tokenExchangeCallback" | "clientRegistrationCallback">;

export interface ProviderOptions extends Callbacks {
  /** The one audience that this request may concern. */
  workspace?: string;
  /** A client whose id is a URL. It is passed in, because the library's own fetch would skip our URL checks. */
  documentClient?: ClientInfo;
  /** Runs before the library deletes a grant or one of its tokens. */
  onRevoke?(subject: GrantSubject): Promise<void>;
}

/** The library stores these, encrypted, with each grant. */
export interface GrantProps {
  agentId: string;
  /** Ties a grant of the gateway's owner to the admin token. A member's is ended by their Workspace object instead. */
  ownerBinding?: string;
}

/** Returns the reason if OAuth cannot be offered at this origin. */
export function originFault(origin: string): string | undefined {
  return isHttpsOrLoopback(new URL(origin))
    ? undefined
    : "OAuth needs the gateway to be reached by HTTPS or on loopback.";
}

/** The OAuth library, set up for one request: it wants the issuer and every audience in advance. */
export function providerFor(env: Env, origin: string, options: ProviderOptions = {}) {
  const { workspace, tokenExchangeCallback, clientRegistrationCallback } = options;
  const server = new OAuthAuthorizationServer<Storage>({
    issuer: origin,
    resources: [workspace === undefined ? origin : mcpUrl(origin, workspace)],
    // Clients of revision 2025-03-26 use these paths when they find no metadata.
    authorizeEndpoint: "/authorize",
    tokenEndpoint: "/token",
    clientRegistrationEndpoint: "/register",
    scopesSupported: [SCOPE],
    accessTokenTTL: ACCESS_TOKEN_SECONDS,
    refreshTokenTTL: GRANT_SECONDS,
    // `isUsableRedirect` narrows this.
    allowPrivateUseRedirectUris: true,
    tokenExchangeCallback,
    clientRegistrationCallback,
    // A stranger's bad request does not belong in the Worker's log.
    onError: () => undefined,
  });
  const storage = storageOf(env, options);
  return {
    helpers: server.getOAuthApi(storage),
    // Only a protected handler is given the context, and there is none.
    fetch: (request: Request) => server.fetch(request, storage, undefined as never),
  };
}

function storageOf({ OAUTH_KV: kv }: Env, { documentClient, onRevoke }: ProviderOptions): Storage {
  return {
    OAUTH_KV: {
      async get(key: string, as: { type: "json" }) {
        if (documentClient && key === `client:${documentClient.clientId}`) return documentClient;
        return byteLength(key) > MAX_KEY_BYTES ? null : kv.get(key, as);
      },
      async delete(key) {
        const subject = readSubject(key.split(":")[1]);
        if (subject) await onRevoke?.(subject);
        await patiently(() => kv.delete(key));
      },
      // Consent writes a grant, and the client's exchange of its code writes it again a moment later.
      put: (key, value, options) => patiently(() => kv.put(key, value, options)),
      list: kv.list.bind(kv),
    },
  };
}

/** The workspace that an RFC 8707 `resource` names, whether or not it exists. Clients keep a slash or a query as typed. */
export function workspaceAt(resource: string, origin: string): string | undefined {
  const url = URL.parse(resource);
  const isHere = url?.origin === origin && !url.username && !url.password && !resource.includes("#");
  return isHere ? WORKSPACE_PATH.exec(url.pathname)?.[1] : undefined;
}

/** Rewrites each `resource` to the form that tokens use. The library refuses one that names no workspace. */
export function normalizeResources(parameters: URLSearchParams, origin: string): void {
  const given = parameters.getAll("resource");
  parameters.delete("resource");
  for (const resource of given.filter(Boolean)) {
    const workspace = workspaceAt(resource, origin);
    parameters.append("resource", workspace === undefined ? resource : mcpUrl(origin, workspace));
  }
}
