import { failure, methodNotFound, RpcError, type RpcRequest, type RpcResponse } from "../../mcp/jsonrpc.ts";
import type { Era } from "../../mcp/revisions.ts";
import { asRpcError } from "../errors.ts";
import { Exchange } from "../exchange.ts";
import type { Reply } from "../http/reply.ts";
import { refuse } from "../refusals.ts";
import { listen } from "../streams/subscription.ts";
import type { Visit } from "../visit.ts";
import { callTool } from "./call-tool.ts";
import { complete } from "./completions.ts";
import { listTools } from "./list-tools.ts";
import { discover, initialize, ping, setLogLevel } from "./opening.ts";
import { getPrompt, listPrompts } from "./prompts.ts";
import { listResources, listTemplates, readResource, subscribe, unsubscribe } from "./resources.ts";

/** Undefined is the answer to a request that was cancelled. */
type Handler = (exchange: Exchange) => Promise<RpcResponse | undefined>;

const IN_BOTH_ERAS = {
  "tools/list": listTools,
  "tools/call": callTool,
  "prompts/list": listPrompts,
  "prompts/get": getPrompt,
  "resources/list": listResources,
  "resources/templates/list": listTemplates,
  "resources/read": readResource,
  "completion/complete": complete,
};

/** Every method that Wicket answers. No other reaches a server: not tasks, and no extension. */
const METHODS: Record<Era, Map<string, Handler>> = {
  legacy: new Map(
    Object.entries({
      ...IN_BOTH_ERAS,
      initialize,
      ping,
      "logging/setLevel": setLogLevel,
      "resources/subscribe": subscribe,
      "resources/unsubscribe": unsubscribe,
    }),
  ),
  modern: new Map(Object.entries({ ...IN_BOTH_ERAS, "server/discover": discover, "subscriptions/listen": listen })),
};

/** Throws only what concerns the HTTP request as a whole. */
export async function answerRequest(visit: Visit, request: RpcRequest, reply: Reply): Promise<RpcResponse | undefined> {
  const exchange = new Exchange(visit, request, reply);
  try {
    const handler = METHODS[visit.era].get(request.method);
    if (!handler) throw methodNotFound(request.method);
    return await handler(exchange);
  } catch (thrown) {
    const error = asRpcError(thrown);
    if (!(thrown instanceof RpcError) && request.method === "tools/call") {
      const consequence = exchange.mayHaveRun ? "The call may have run." : "The call was not made.";
      return refuse(exchange, {
        outcome: "unavailable",
        rule: "(gateway failed)",
        message: `${error.message} ${consequence}`,
      });
    }
    if (error.details.status !== undefined) throw error;
    // A key or session that no longer works hears only that.
    await visit.confirm();
    return failure(request.id, error);
  } finally {
    exchange.listener.close();
  }
}
