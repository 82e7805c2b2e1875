import type { Era } from "../../mcp/eras.ts";
import type { RpcResponse } from "../../mcp/jsonrpc.ts";
import { runCall } from "../call/pipeline.ts";
import type { RpcContext } from "../rpc-context.ts";
import { listen } from "../streams/subscription.ts";
import { callOrFindTools } from "./find-tools.ts";
import { discover, initialize, ping, setLogLevel } from "./lifecycle.ts";
import { listPrompts, listResources, listTemplates } from "./list-exposed.ts";
import { listTools } from "./list-tools.ts";
import { subscribe, unsubscribe } from "./subscribe.ts";

/** Undefined is the answer to a request that was cancelled. */
type Handler = (ctx: RpcContext) => Promise<RpcResponse | undefined>;

const IN_BOTH_ERAS = {
  "tools/call": callOrFindTools,
  "prompts/get": runCall,
  "resources/read": runCall,
  "completion/complete": runCall,
  "tools/list": listTools,
  "prompts/list": listPrompts,
  "resources/list": listResources,
  "resources/templates/list": listTemplates,
};

/** Every method that Wicket answers. No other reaches a server: not tasks, and no extension. */
export const METHODS: Record<Era["name"], Map<string, Handler>> = {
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
