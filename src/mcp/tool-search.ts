// The two tools that an agent sees in place of all, under `tool_search`.
import { parseJson } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import { isObject, type Json, type JsonObject } from "../json/value.ts";
import { CALL_TOOL, FIND_TOOLS } from "../policy/search-tools.ts";
import { formatNumber, plural, quote } from "../text/strings.ts";
import { invalidParams } from "./jsonrpc.ts";
import { isTooBroad } from "./large-json.ts";

const LIMIT = { default: 5, maximum: 50 };
const MAX_QUERY_LENGTH = 1000;
/** The usual rule of thumb for English and JSON. Each model counts differently. */
const CHARACTERS_PER_TOKEN = 4;

export const SEARCH_TOOLS: JsonObject[] = [
  {
    name: CALL_TOOL,
    description: `Calls a tool that ${FIND_TOOLS} has found.`,
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", description: "The tool's exact name." },
        arguments: { type: "object", description: "As its inputSchema describes them." },
      },
      required: ["name"],
      additionalProperties: false,
    },
  },
  {
    name: FIND_TOOLS,
    description: `Searches all the tools that you can use, and returns their definitions, best first. Search before you conclude that you have no tool for a task, and try other words if none fits. Run one with ${CALL_TOOL}.`,
    inputSchema: {
      type: "object",
      properties: {
        query: { type: "string", description: "What you want to do, in a few words, or a tool's name." },
        limit: { type: "integer", minimum: 1, ...LIMIT },
      },
      required: ["query"],
      additionalProperties: false,
    },
    outputSchema: {
      type: "object",
      properties: { tools: { type: "array", items: { type: "object" } } },
      required: ["tools"],
    },
    annotations: { readOnlyHint: true, openWorldHint: false },
  },
];

export interface Tokens {
  all: number;
  with_search: number;
  /** For the definitions that one search returns. */
  each_search: number;
}

/** Estimates what the definitions of these sizes, in characters, take of a model's context. */
export function tokensOf(sizes: number[]): Tokens {
  const characters = sizes.reduce((sum, size) => sum + size, 0);
  const tokens = (count: number): number => Math.round(count / CHARACTERS_PER_TOKEN);
  return {
    all: tokens(characters),
    with_search: tokens(stringify(SEARCH_TOOLS).length),
    each_search: tokens(characters * Math.min(LIMIT.default / sizes.length, 1)),
  };
}

export function describeSaving(tools: number, { all, with_search, each_search }: Tokens): string {
  const saving = all - with_search - each_search;
  return [
    `Listing ${plural(tools, "tool")} takes about ${formatNumber(all)} tokens of a model's context.`,
    `Tool search takes about ${formatNumber(with_search)}, and ${formatNumber(each_search)} more for each search.`,
    saving > 0 ? `With one search, that saves ${formatNumber(saving)}.` : "That saves nothing.",
  ].join(" ");
}

/** Throws `RpcError`. A limit beyond the maximum gets the maximum. */
export function readSearch(args: Json | undefined): { query: string; limit: number } {
  const { query, limit } = membersOf(FIND_TOOLS, args, ["query", "limit"]);
  if (typeof query !== "string" || query.trim() === "" || query.length > MAX_QUERY_LENGTH)
    throw invalidParams(`${FIND_TOOLS} needs a query: some words, in at most ${MAX_QUERY_LENGTH} characters.`);
  const count = Number(typeof limit === "string" ? limit : stringify(limit ?? LIMIT.default));
  if (!Number.isInteger(count) || count < 1) throw invalidParams("limit must be a whole number above zero.");
  return { query: query.trim(), limit: Math.min(count, LIMIT.maximum) };
}

/** The params of the call that a `call_tool` stands for. Its arguments stay the text that arrived. Throws `RpcError`. */
export function innerCall(params: JsonObject): JsonObject {
  const { name, arguments: args } = membersOf(CALL_TOOL, params.arguments, ["name", "arguments"]);
  if (typeof name !== "string") throw invalidParams(`${CALL_TOOL} needs the name of a tool, as a string.`);
  return { ...params, name, arguments: args ?? {} };
}

/** Another key is refused: to drop it would run a call without an argument that the model meant it to have. */
function membersOf(tool: string, args: Json | undefined, known: string[]): JsonObject {
  const text = stringify(args ?? {});
  const members = isTooBroad(text, 1) ? undefined : parseJson(text, { levels: 1, passThrough: true });
  if (!isObject(members)) throw invalidParams(`${tool} takes an object with ${known.join(" and ")}.`);
  const stray = Object.keys(members).find((key) => !known.includes(key));
  if (stray !== undefined) throw invalidParams(`${tool} takes only ${known.join(" and ")}, not ${quote(stray)}.`);
  return members;
}
