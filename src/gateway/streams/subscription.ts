import { asArray, asObject } from "../../json/parse.ts";
import { invalidParams, invalidRequest, notification, type RpcResponse } from "../../mcp/jsonrpc.ts";
import { Meta } from "../../mcp/revisions.ts";
import type { Subscription } from "../../state/agent/sessions.ts";
import { MAX_SUBSCRIPTIONS } from "../../state/agent/sessions.ts";
import type { Exchange } from "../exchange.ts";
import { judgeExposed } from "../methods/exposed.ts";
import { readUri } from "../methods/params.ts";
import { resourceLookup } from "../methods/resources.ts";
import type { View } from "../visit.ts";
import { Watch } from "./watch.ts";

/** A modern client's `subscriptions/listen`. The acknowledgement names the part of the filter that is honoured. */
export async function listen(exchange: Exchange): Promise<RpcResponse> {
  const { visit, request, reply } = exchange;
  const asked = asObject(request.params.notifications);
  if (!asked) throw invalidParams("params.notifications must be an object.");
  const uris = [...new Set(asArray(asked.resourceSubscriptions)?.map(readUri))];
  if (uris.length > MAX_SUBSCRIPTIONS) throw invalidParams(`A stream has at most ${MAX_SUBSCRIPTIONS} subscriptions.`);
  const view = await visit.confirm();
  if (!reply.canStream) throw invalidRequest("Accept must allow text/event-stream.", 406);

  const subscriptions: Subscription[] = [];
  for (const uri of uris) subscriptions.push(...(await permitted(exchange, view, uri)));
  const isExposed = (feature: "prompts" | "resources"): boolean => view.workspace.exposing(feature).length > 0;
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
  const watch = new Watch(exchange, view, () => subscriptions, { subscription: { id: request.id, wants } });
  await watch.run(() =>
    reply.send(notification("notifications/subscriptions/acknowledged", { notifications: honoured, _meta })),
  );
  return exchange.succeed({ _meta });
}

/** Each URI is judged and logged as a subscription of its own. */
async function permitted(exchange: Exchange, view: View, uri: string): Promise<Subscription[]> {
  const { visit } = exchange;
  const judgement = await judgeExposed(exchange, view, resourceLookup(exchange, uri));
  const server = "destination" in judgement ? judgement.destination.server : undefined;
  const { value: unrecorded } = await visit.decide((_, caller) =>
    visit.agent.record(caller, judgement.facts, server ? "ok" : "not_sent"),
  );
  return server?.profile.offers.subscribe && !unrecorded ? [{ server: server.name, uri }] : [];
}
