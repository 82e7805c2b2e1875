// For `startWrapped`: a route that hands rows to a workspace's log, as an Agent object does.
import { logOf } from "../../src/state/log/log.ts";
import { registryOf } from "../../src/state/registry.ts";

export function wrap({ default: worker }) {
  async function fetch(request, env, context) {
    if (new URL(request.url).pathname !== "/fill-log") return worker.fetch(request, env, context);
    const { workspace, rows } = await request.json();
    const { id } = await registryOf(env).find(workspace);
    return Response.json(await logOf(env, id).ingest(id, rows));
  }
  return { default: { fetch } };
}
