import { asString } from "../../json/parse.ts";
import { clip, quote } from "../../json/text.ts";
import {
  invalidRequest,
  notification,
  type RpcNotification,
  type RpcResponse,
  requestKey,
  serialize,
} from "../../mcp/jsonrpc.ts";
import { withDeadline } from "../../upstream/timing.ts";
import { listenerOfQuestion } from "../listener.ts";
import { linkKey, ServerLink } from "../server-link.ts";
import type { View, Visit } from "../visit.ts";

const TELL_MS = 2000;

/** Accepted and not passed on. Any method that is neither here nor below is refused: it might be a call without an id. */
const IGNORED = ["notifications/initialized", "notifications/progress"];

/** A notification, or a legacy client's answer to a question. */
export async function acceptMessage(visit: Visit, message: RpcNotification | RpcResponse): Promise<void> {
  if (message.kind !== "notification") return deliverAnswer(visit, message);
  const { method, params } = message;

  if (method === "notifications/cancelled") {
    const [request, reason] = [requestKey(params.requestId ?? null), asString(params.reason)];
    await visit.decide((_, caller) => visit.agent.cancel(caller, request, reason && clip(reason, 500)));
  } else if (method === "notifications/roots/list_changed") {
    await withConnectedServers(visit, await visit.confirm(), async (link, signal) => {
      if (link.capabilities.roots) await link.send(notification(method), signal);
    });
  } else if (IGNORED.includes(method)) await visit.confirm();
  else throw invalidRequest(`${quote(method)} is not a notification that Wicket accepts. A request needs an id.`);
}

async function deliverAnswer(visit: Visit, answer: RpcResponse): Promise<void> {
  const listener = listenerOfQuestion(visit.era === "legacy" && typeof answer.id === "string" ? answer.id : "");
  const { value: isExpected } = await visit.decide((_, caller) =>
    visit.agent.answer(caller, listener, serialize(answer)),
  );
  if (!isExpected) throw invalidRequest("No question with this id is waiting for an answer in this session.");
}

/** Tells the servers that a legacy session has reached so far. The others learn it in their handshake. */
export async function withConnectedServers(
  visit: Visit,
  { workspace }: View,
  tell: (link: ServerLink, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const client = visit.session?.profile;
  if (!client) return;
  const connected = await visit.agent.connectedLinks(visit.owner);
  const links = workspace.servers
    .filter((server) => connected.includes(linkKey(server, visit.era, client.capabilities)))
    .map((server) => new ServerLink(visit, workspace, server, client));
  await withDeadline(TELL_MS, (signal) => Promise.allSettled(links.map((link) => tell(link, signal))));
}
