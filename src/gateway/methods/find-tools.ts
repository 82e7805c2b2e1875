import { stringify } from "../../json/stringify.ts";
import type { RpcResponse } from "../../mcp/jsonrpc.ts";
import { readSearch } from "../../mcp/tool-search.ts";
import { FIND_TOOLS } from "../../policy/search-tools.ts";
import type { Route } from "../../state/workspace/tools.ts";
import { workspaceOf } from "../../state/workspace/workspace.ts";
import { runCall } from "../call/pipeline.ts";
import { type Config, isListed } from "../config.ts";
import type { RpcContext } from "../rpc-context.ts";
import { definitionsFor } from "./list-tools.ts";
import { pageOf } from "./paging.ts";

/** Most searches end within the first. An agent that sees few of many tools needs more. */
const MATCHES_AT_ONCE = { first: 200, later: 20_000 };

/** `find_tools` is answered like a list: it reaches no server, and is neither counted nor logged. */
export function callOrFindTools(ctx: RpcContext): Promise<RpcResponse | undefined> {
  if (ctx.request.params.name !== FIND_TOOLS) return runCall(ctx);
  return ctx.confirm().then((config) => (config.rules?.toolSearch ? findTools(ctx, config) : runCall(ctx)));
}

async function findTools(ctx: RpcContext, config: Config): Promise<RpcResponse> {
  const { query, limit } = readSearch(ctx.request.params.arguments);
  const best = await bestRoutes(ctx, config, query, limit);
  const { page } = pageOf(best, undefined, { keyOf: ({ name }) => name, sizeOf: ({ size }) => size });
  const structuredContent = { tools: await definitionsFor(ctx, config, page) };
  const text = page.length > 0 ? stringify(structuredContent) : "No tool matches. Try other words.";
  return ctx.succeed({ content: [{ type: "text", text }], structuredContent });
}

async function bestRoutes({ env }: RpcContext, config: Config, query: string, limit: number): Promise<Route[]> {
  const { id, routes } = config.workspace;
  const best = new Set<Route>();
  const consider = (name: string): void => {
    const route = routes.get(name);
    if (route && best.size < limit && isListed(config, route)) best.add(route);
  };
  consider(query);
  for (let offset = 0; best.size < limit; ) {
    const count = offset === 0 ? MATCHES_AT_ONCE.first : MATCHES_AT_ONCE.later;
    const names = await workspaceOf(env, id).searchTools(query, offset, count);
    if (!names) continue;
    names.forEach(consider);
    if (names.length < count) break;
    offset += count;
  }
  return [...best];
}
