import { invalidRequest } from "../../mcp/jsonrpc.ts";
import type { Audience } from "../exchange.ts";
import type { Reply } from "../http/reply.ts";
import { Listener } from "../listener.ts";
import type { Visit } from "../visit.ts";
import { Watch } from "./watch.ts";

/** A legacy session's GET stream. It sends no event ids, since nothing is kept to replay. A newer stream replaces it. */
export async function serveSessionStream(visit: Visit, reply: Reply): Promise<void> {
  const view = await visit.confirm();
  if (!reply.canStream) throw invalidRequest("Accept must allow text/event-stream.", 406);
  const audience: Audience = {
    visit,
    reply,
    listener: new Listener(visit, { isSessionStream: true }),
    get client() {
      return visit.legacyClient;
    },
  };
  // This stream never carries a response, so whatever ends it only closes it. The client's next request hears why.
  await new Watch(audience, view, () => visit.session?.subscriptions ?? [], { isSessionStream: true })
    .run(() => reply.beat())
    .catch(() => undefined);
  await reply.finish(undefined);
}
