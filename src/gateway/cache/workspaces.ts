import { LIST_TTL_MS } from "../../mcp/translate.ts";
import { Cache } from "../../memory/cache.ts";
import { withReservation } from "../../memory/reservation.ts";
import type { Digester } from "../../policy/observation.ts";
import { idsOf } from "../../state/agent/caller.ts";
import type { Background, Env } from "../../state/env.ts";
import { mintOf } from "../../state/registry.ts";
import { addressFor, endpointOf, type SealedCredential } from "../../state/server-access.ts";
import type { CredentialRef } from "../../state/workspace/credentials.ts";
import type { Snapshot } from "../../state/workspace/directory.ts";
import type { Server } from "../../state/workspace/servers.ts";
import { workspaceOf } from "../../state/workspace/workspace.ts";
import type { Endpoint } from "../../upstream/endpoint.ts";
import { gatewayFailure, UpstreamFailure } from "../../upstream/failure.ts";
import { SharedLoads } from "./shared-loads.ts";

/** What a member of a snapshot takes beyond its JSON, and what a view takes for each server and each byte of a credential. */
const BYTES = { perMember: 60, perServer: 500, perSealedByte: 4 };

/** A server as one agent reaches it. Its `upstream_id` names the credential too, so no two identities share a session. */
export interface ReachedServer extends Server {
  credential?: CredentialRef;
}

/** A workspace at one revision. It needs no expiry, since the Agent object checks the revision on every request. */
export class CachedWorkspace {
  readonly revision: number;
  readonly name: string;
  readonly servers: ReachedServer[];
  private readonly endpoints = new Map<string, Endpoint>();
  private views: Cache<CachedWorkspace> | undefined;

  constructor(
    readonly id: string,
    private readonly snapshot: Snapshot,
    readonly digest: Digester,
    private readonly own: CredentialRef[] = [],
    readonly routes = new Map(snapshot.routes.map((route) => [route.name, route])),
    readonly remembered: ReadonlySet<string> = new Set(snapshot.remembered),
  ) {
    const credentials = new Map([...snapshot.credentials, ...own].map((each) => [each.server, each]));
    this.revision = snapshot.revision;
    this.name = snapshot.name;
    this.servers = snapshot.servers.map((server) => {
      const credential = credentials.get(server.name);
      return credential ? { ...server, credential, upstream_id: `${server.upstream_id}.${credential.id}` } : server;
    });
  }

  /** The workspace as an agent with these credentials of its own sees it. */
  seenWith(own: CredentialRef[] = []): CachedWorkspace {
    if (own.length === 0) return this;
    this.views ??= new Cache({ bytesOf: ({ bytes }) => bytes });
    const key = idsOf(own);
    const known = this.views.get(key);
    if (known) return known;
    const view = new CachedWorkspace(this.id, this.snapshot, this.digest, own, this.routes, this.remembered);
    this.views.set(key, view);
    return view;
  }

  /** Each view keeps the whole snapshot in memory. */
  dropViews(): void {
    this.views?.clear();
  }

  /** An estimate. A view shares the snapshot, and does not count it. */
  get bytes(): number {
    const { routes, servers, remembered } = this.snapshot;
    const shared = this.own.length > 0 ? [] : [...routes, ...servers, ...remembered];
    const sealedBytes = this.own.reduce((sum, { size }) => sum + size, 0);
    const own = servers.length * BYTES.perServer + sealedBytes * BYTES.perSealedByte;
    return shared.reduce((sum, member) => sum + JSON.stringify(member).length + BYTES.perMember, own);
  }

  get logsResults(): boolean {
    return this.snapshot.logsResults;
  }

  server(name: string | undefined): ReachedServer | undefined {
    return this.servers.find((server) => server.name === name);
  }

  /** The servers that both offer a feature and are allowed to. */
  offering(feature: "resources" | "prompts"): Server[] {
    return this.servers.filter(({ expose, profile }) => expose.includes(feature) && profile.offers[feature]);
  }

  /** The servers to ask for a feature. Some serve it without saying so, and are asked if no other offers it. */
  exposing(feature: "resources" | "prompts"): Server[] {
    const offering = this.offering(feature);
    return offering.length > 0 ? offering : this.servers.filter(({ expose }) => expose.includes(feature));
  }

  /** How long a client may cache the workspace's tools and description. */
  get ttlMs(): number {
    return Math.min(LIST_TTL_MS, ...this.servers.map(({ profile }) => profile.ttlMs));
  }

  /** Throws `UpstreamFailure` if the agent needs a credential for the server, and has none. */
  async endpoint(env: Env, server: ReachedServer): Promise<Endpoint> {
    const key = `${server.name} ${server.upstream_id}`;
    const known = this.endpoints.get(key);
    if (known) return known;
    const credential = server.credential && (await this.fetchSealed(env, server.credential));
    const endpoint = endpointOf(env, await addressFor(env, this.id, server, credential));
    this.endpoints.set(key, endpoint);
    return endpoint;
  }

  private async fetchSealed(env: Env, credential: CredentialRef): Promise<SealedCredential> {
    if (credential.kind !== "headers") return { ...credential, sealed: "" };
    const sealed = await workspaceOf(env, this.id)
      .sealedHeaders(credential.id)
      .catch((error: unknown) => Promise.reject(gatewayFailure(error)));
    if (sealed !== undefined) return { ...credential, sealed };
    throw new UpstreamFailure(
      "renewal",
      "not_sent",
      "was not contacted, because the agent's credential has just changed",
    );
  }
}

const workspaces = new Cache<CachedWorkspace>({
  bytesOf: ({ bytes }) => bytes,
  onEvict: (workspace) => workspace.dropViews(),
});
const loads = new SharedLoads<CachedWorkspace | undefined>();

/** The workspace at `revision` or later; undefined if it has been deleted. */
export async function loadWorkspace(
  env: Env,
  background: Background,
  id: string,
  revision: number,
): Promise<CachedWorkspace | undefined> {
  const cached = workspaces.get(id);
  if (cached && cached.revision >= revision) return cached;
  return loads.run(`${id} ${revision}`, background, () =>
    withReservation(id, async (memory) => {
      await memory.reserveForStarted(await workspaceOf(env, id).routeBytes());
      const [snapshot, mint] = await Promise.all([workspaceOf(env, id).snapshot(), mintOf(env)]);
      memory.release();
      const loaded = snapshot && new CachedWorkspace(id, snapshot, await mint.digester(id));
      if (!loaded) workspaces.delete(id);
      else if (loaded.revision > (workspaces.get(id)?.revision ?? -1)) workspaces.set(id, loaded);
      return loaded;
    }),
  );
}
