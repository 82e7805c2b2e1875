// The tools of the catalog's MCP server. All of them only read.
import * as z from "zod";
import type { JsonObject } from "../json/value.ts";
import { CATEGORIES } from "../policy/category.ts";
import { SEVERITIES } from "../risk/tool.ts";
import type { Env } from "../state/env.ts";
import { checkServer, checkTool, searchVerdicts } from "./catalog-verdicts.ts";
import { inAnyCase, inputOf, text, validate, wholeNumber } from "./inputs.ts";

export const INSTRUCTIONS =
  "Risk ratings of MCP tools and servers. Answers never quote a server. A name is null if it could be read as an " +
  "order, or if its tool has signs of poisoning. A page is for a person: it quotes the server, so do not fetch it.";

export interface CatalogMcpTool {
  definition: JsonObject;
  /** Throws `Rejection`. */
  call(env: Env, origin: string, args: unknown): Promise<object>;
}

const name = text.min(1, "A name cannot be empty.").max(300, "A name has at most 300 characters.");
const server = name.describe("The server's name in the catalogue, such as com.example/mail, or its slug.");

export const CATALOG_TOOLS = [
  tool(
    "check_tool",
    "Get the risk rating of an MCP tool by its exact name: whether it is safe to allow, any signs of poisoning, and the recommended rule. Several servers may have a tool of that name.",
    inputOf({ tool: name.describe("The tool's name, without a client's prefix."), server: server.optional() }),
    (env, origin, input) => checkTool(env, origin, input.tool, input.server),
  ),
  tool(
    "check_server",
    "Get the grade of an MCP server, from A to F, and the ratings of its 50 riskiest tools.",
    inputOf({ server }),
    (env, origin, input) => checkServer(env, origin, input.server),
  ),
  tool(
    "search_tools",
    "Search the catalogue for MCP tools, and list the risk rating of each.",
    inputOf({
      query: text.default("").describe("Words that a tool must all have, such as: delete file"),
      server: server.optional(),
      category: inAnyCase(CATEGORIES).optional(),
      severity: inAnyCase(SEVERITIES).optional(),
      limit: wholeNumber(1, 50).default(10),
      offset: wholeNumber(0).default(0),
    }),
    (env, origin, { query, ...filters }) => searchVerdicts(env, origin, { q: query, ...filters }),
  ),
];

function tool<Schema extends z.ZodObject>(
  name: string,
  description: string,
  input: Schema,
  run: (env: Env, origin: string, input: z.output<Schema>) => Promise<object>,
): CatalogMcpTool {
  const inputSchema = z.toJSONSchema(input, { io: "input" }) as JsonObject;
  return {
    definition: { name, description, inputSchema, annotations: { readOnlyHint: true, openWorldHint: false } },
    call: (env, origin, args) => run(env, origin, validate(input, args)),
  };
}
