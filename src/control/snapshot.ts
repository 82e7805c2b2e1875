import type { Snapshot } from "../state/workspace/directory.ts";
import type { Store } from "../state/workspace/store.ts";
import type { Route } from "../state/workspace/tools.ts";
import type { WorkspaceContext } from "./operation.ts";

const ROUTES_PER_PAGE = 20_000;

/** Each operation has a store of its own, so this holds a snapshot for as long as its operation runs. */
const snapshots = new WeakMap<Store, Promise<Snapshot>>();

/** The servers and routes as the operation first saw them. It has one copy, since 100,000 routes take 20 MB. */
export function snapshotOf({ store, memory }: WorkspaceContext): Promise<Snapshot> {
  const load = async (): Promise<Snapshot> => {
    await memory.reserve(await store.tools.routeBytes());
    return shareStrings(await store.directory.snapshot());
  };
  const snapshot = snapshots.get(store) ?? load();
  snapshots.set(store, snapshot);
  return snapshot;
}

/** An RPC reply has its own copy of each repeated string. Sharing one copy saves memory. */
function shareStrings(snapshot: Snapshot): Snapshot {
  const known = new Map<string, string>();
  const shared = <Text extends string>(text: Text): Text =>
    (known.get(text) ?? (known.set(text, text) && text)) as Text;
  for (const route of snapshot.routes) {
    route.server = shared(route.server);
    route.category &&= shared(route.category);
    if (route.ownName === route.name) route.ownName = route.name;
  }
  return snapshot;
}

/** Finds a tool among `routes` by its server and its own name, which a new prefix or rating does not change. */
export function routeFinder(routes: Route[]): (tool: Route) => Route | undefined {
  const byServer = new Map<string, Map<string, Route>>();
  for (const route of routes)
    byServer.set(route.server, (byServer.get(route.server) ?? new Map()).set(route.ownName, route));
  return ({ server, ownName }) => byServer.get(server)?.get(ownName);
}

/** Puts the routes that `find` knows in place of their equals, so that the copies can be freed. */
export function shareUnchanged(after: Route[], find: ReturnType<typeof routeFinder>): Route[] {
  return after.map((route) => {
    const old = find(route);
    return old && JSON.stringify(old) === JSON.stringify(route) ? old : route;
  });
}

/** The routes after a change. They are read in pages, so that those which are as `before` are never all held twice. */
export async function routesSince({ store }: WorkspaceContext, before: Route[]): Promise<Route[]> {
  const find = routeFinder(before);
  let routes: Route[] = [];
  for (;;) {
    const page = await store.dryRun.routes({ offset: routes.length, limit: ROUTES_PER_PAGE });
    routes = routes.concat(shareUnchanged(page, find));
    if (page.length !== ROUTES_PER_PAGE) return routes;
  }
}
