import { asObject, parseJson } from "../../json/parse.ts";
import { packed } from "../../json/stringify.ts";
import type { Json } from "../../json/value.ts";
import type { RpcResponse } from "../../mcp/jsonrpc.ts";
import { MEMORY_PER_BYTE } from "../../mcp/large-json.ts";
import { toolForClient } from "../../mcp/tool-definition.ts";
import { SEARCH_TOOLS } from "../../mcp/tool-search.ts";
import type { Route } from "../../state/workspace/tools.ts";
import { withReadablePages } from "../app-pages.ts";
import { definitionsOf } from "../cache/definitions.ts";
import { listedRoutes } from "../cache/listed-routes.ts";
import type { Config } from "../config.ts";
import type { RpcContext } from "../rpc-context.ts";
import { pageOf } from "./paging.ts";

/** Answered from the stored definitions, so a server that is down or slow delays no list. */
export async function listTools(ctx: RpcContext): Promise<RpcResponse> {
  const config = await ctx.confirm();
  const { ttlMs } = config.workspace;
  if (config.rules?.toolSearch) return ctx.succeed({ tools: SEARCH_TOOLS, ttlMs });
  const { page, nextCursor } = pageOf(listedRoutes(config), ctx.request.params.cursor, {
    keyOf: ({ name }) => name,
    sizeOf: ({ size }) => size,
  });
  return ctx.succeed({ tools: await definitionsFor(ctx, config, page), nextCursor, ttlMs });
}

/** As this agent sees them. `page` must fit in one reply of the Workspace object. */
export async function definitionsFor(ctx: RpcContext, config: Config, page: Route[]): Promise<Json[]> {
  await ctx.http.memory.reserve(page.reduce((sum, { size }) => sum + size, 0) * MEMORY_PER_BYTE);
  const definitions = await definitionsOf(ctx.env, config.workspace.id, page);
  const tools: Json[] = [];
  for (const [index, route] of page.entries()) {
    const text = definitions[index];
    const definition = text && asObject(parseJson(text, { levels: 1 }));
    if (!definition) continue;
    // Clients check a result against this schema, and would refuse one that the policy has masked or cut.
    const results = config.rules?.resultRules(route);
    if (results && !route.outputFault && definition.outputSchema !== undefined) {
      const { relaxOutputSchema } = await import("../../policy/results/output-schema.ts");
      definition.outputSchema = relaxOutputSchema(results, definition.outputSchema);
    }
    tools.push(packed(withReadablePages(toolForClient(definition, route.name, route, ctx.era), config, route.server)));
  }
  return tools;
}
