import { asArray, asObject } from "../../json/parse.ts";
import { invalidParams, invalidRequest, notification } from "../../mcp/jsonrpc.ts";
import { Meta } from "../../mcp/revisions.ts";
import { MAX_SUBSCRIPTIONS, type Subscription } from "../../state/agent/sessions.ts";
import { decideExposed } from "../call/decide-exposed.ts";
import { loggedFacts } from "../call/decision.ts";
import type { Config } from "../config.ts";
import { readUri } from "../params.ts";
import type { RpcContext } from "../rpc-context.ts";
import { Watch } from "./watch.ts";

/** A modern client's `subscriptions/listen`. The acknowledgement names the part of the filter that is honoured. */
export async function listen(ctx: RpcContext): Promise<undefined> {
  const { request, reply } = ctx;
  const asked = asObject(request.params.notifications);
  if (!asked) throw invalidParams("params.notifications must be an object.");
  const uris = [...new Set(asArray(asked.resourceSubscriptions)?.map(readUri))];
  if (uris.length > MAX_SUBSCRIPTIONS) throw invalidParams(`A stream has at most ${MAX_SUBSCRIPTIONS} subscriptions.`);
  const config = await ctx.confirm();
  if (!reply.canStream) throw invalidRequest("Accept must allow text/event-stream.", 406);

  const subscriptions: Subscription[] = [];
  for (const uri of uris) subscriptions.push(...(await permitted(ctx, config, uri)));
  const isExposed = (feature: "prompts" | "resources"): boolean => config.workspace.exposing(feature).length > 0;
  const honoured = {
    toolsListChanged: asked.toolsListChanged === true || undefined,
    promptsListChanged: (asked.promptsListChanged === true && isExposed("prompts")) || undefined,
    resourcesListChanged: (asked.resourcesListChanged === true && isExposed("resources")) || undefined,
    resourceSubscriptions: subscriptions.length > 0 ? subscriptions.map(({ uri }) => uri) : undefined,
  };
  const lists = new Map([
    ["notifications/tools/list_changed", honoured.toolsListChanged],
    ["notifications/prompts/list_changed", honoured.promptsListChanged],
    ["notifications/resources/list_changed", honoured.resourcesListChanged],
  ]);
  // An update may be for a part of the resource that was subscribed to.
  const wants = (method: string, updated: string | undefined): boolean =>
    lists.has(method) ? lists.get(method) === true : subscriptions.some(({ uri }) => updated?.startsWith(uri));

  const _meta = { [Meta.subscriptionId]: request.id };
  const watch = new Watch(ctx, config, () => subscriptions, { subscription: { id: request.id, wants } });
  await watch.run(() =>
    reply.send(notification("notifications/subscriptions/acknowledged", { notifications: honoured, _meta })),
  );
  // A result would mean that the stream ended as it should. Only a drop tells the client to listen again.
  return undefined;
}

/** Each URI is judged and logged as a subscription of its own. */
async function permitted(ctx: RpcContext, config: Config, uri: string): Promise<Subscription[]> {
  const decision = await decideExposed(ctx, config, { kind: "resource", name: uri });
  const server = "target" in decision ? decision.target.server : undefined;
  const { value: unrecorded } = await ctx.askAgent(({ caller }) =>
    ctx.agent.record(caller, loggedFacts(decision), server ? "ok" : "not_sent"),
  );
  return server?.profile.offers.subscribe && !unrecorded ? [{ server: server.name, uri }] : [];
}
