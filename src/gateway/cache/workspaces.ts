import { LRUCache } from "lru-cache";
import { LIST_TTL_MS } from "../../mcp/translate.ts";
import { type Background, type Env, reachOf, workspaceOf } from "../../state/env.ts";
import { openAddress } from "../../state/sealed-address.ts";
import type { Server } from "../../state/workspace/servers.ts";
import type { Route } from "../../state/workspace/tools.ts";
import type { Snapshot } from "../../state/workspace/workspace.ts";
import { Endpoint } from "../../upstream/endpoint.ts";
import { SharedLoads } from "./shared-loads.ts";

/** In routes: about 30 MB. */
const CAPACITY = 130_000;
const WEIGHT_OF_A_SERVER = 100;

/** A workspace at one revision. It needs no expiry, since the Agent object checks the revision on every request. */
export class WorkspaceView {
  readonly revision: number;
  readonly name: string;
  readonly servers: Server[];
  readonly routes: Map<string, Route>;
  private readonly endpoints = new Map<string, Endpoint>();

  constructor(
    readonly id: string,
    snapshot: Snapshot,
  ) {
    this.revision = snapshot.revision;
    this.name = snapshot.name;
    this.servers = snapshot.servers;
    this.routes = new Map(snapshot.routes.map((route) => [route.name, route]));
  }

  server(name: string | undefined): Server | undefined {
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

  async endpoint(env: Env, { name, sealed_address }: Server): Promise<Endpoint> {
    const endpoint =
      this.endpoints.get(name) ?? new Endpoint(await openAddress(env, this.id, name, sealed_address), reachOf(env));
    this.endpoints.set(name, endpoint);
    return endpoint;
  }
}

const views = new LRUCache<string, WorkspaceView>({
  maxSize: CAPACITY,
  sizeCalculation: ({ routes, servers }) => routes.size + (servers.length + 1) * WEIGHT_OF_A_SERVER,
});
const loads = new SharedLoads<WorkspaceView | undefined>();

/** The workspace at `revision` or later; undefined if it has been deleted. */
export async function workspaceView(
  env: Env,
  background: Background,
  id: string,
  revision: number,
): Promise<WorkspaceView | undefined> {
  const cached = views.get(id);
  if (cached && cached.revision >= revision) return cached;
  return loads.run(`${id} ${revision}`, background, async () => {
    const snapshot = await workspaceOf(env, id).snapshot();
    const view = snapshot && new WorkspaceView(id, snapshot);
    if (!view) views.delete(id);
    else if (view.revision > (views.get(id)?.revision ?? -1)) views.set(id, view);
    return view;
  });
}
