import type { Snapshot } from "../state/workspace/directory.ts";
import type { Store } from "../state/workspace/store.ts";
import type { Route } from "../state/workspace/tools.ts";
import type { WorkspaceContext } from "./operation.ts";

/** Each operation has a store of its own, so this holds a snapshot for as long as its operation runs. */
const snapshots = new WeakMap<Store, Promise<Snapshot>>();

/** The servers and routes as the operation first saw them. It has one copy, since 100,000 routes take 20 MB. */
export function snapshotOf({ store }: WorkspaceContext): Promise<Snapshot> {
  const snapshot = snapshots.get(store) ?? store.directory.snapshot().then(shareStrings);
  snapshots.set(store, snapshot);
  return snapshot;
}

/** A reply from an object has a copy of a string for each place where it stands. */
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

/** Finds a tool among `routes` by what a change to its name or its rating leaves the same. */
export function routeFinder(routes: Route[]): (tool: Route) => Route | undefined {
  const byServer = new Map<string, Map<string, Route>>();
  for (const route of routes)
    byServer.set(route.server, (byServer.get(route.server) ?? new Map()).set(route.ownName, route));
  return ({ server, ownName }) => byServer.get(server)?.get(ownName);
}

/** Puts the routes of `before` in place of their equals in `after`, so that the copies can be freed. */
export function shareUnchanged(before: Route[], after: Route[]): Route[] {
  const find = routeFinder(before);
  for (const [index, route] of after.entries()) {
    const old = find(route);
    if (old && JSON.stringify(old) === JSON.stringify(route)) after[index] = old;
  }
  return after;
}
