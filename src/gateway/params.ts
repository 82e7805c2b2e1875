import { parseJson } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import { type Json, type JsonObject, without } from "../json/value.ts";
import { invalidParams, invalidRequest } from "../mcp/jsonrpc.ts";
import { canOpen, holdsObject } from "../mcp/large-json.ts";
import { commaSeparated } from "../text/strings.ts";

const MAX_URI_LENGTH = 8192;

export function nameAndArguments(params: JsonObject): { name: string; args: Json } {
  const { name, arguments: args } = params;
  if (typeof name !== "string") throw invalidParams("params.name must be a string.");
  const given = args ?? {};
  if (!holdsObject(given)) throw invalidParams("params.arguments must be an object.");
  // Arguments with very many members are built only as far as a rule reads them.
  return { name, args: canOpen(given) ? given : parseJson(stringify(given), { levels: 1, passThrough: true }) };
}

export function readUri(uri: Json | undefined): string {
  if (typeof uri === "string" && uri.length <= MAX_URI_LENGTH) return uri;
  throw invalidParams(`uri must be a string of at most ${MAX_URI_LENGTH} characters.`);
}

/** What the agent chose in a request of any method, as a person would approve it. */
export function argumentsOf(method: string, params: JsonObject): Json {
  const hasArguments = method === "tools/call" || method === "prompts/get";
  return hasArguments ? nameAndArguments(params).args : without(params, (key) => key === "_meta");
}

/** Reads `?servers=a,b`. */
export function readView(url: string): string[] | undefined {
  const lists = url.includes("?") ? new URL(url).searchParams.getAll("servers") : [];
  if (lists.length === 0) return undefined;
  const names = lists.flatMap(commaSeparated);
  if (names.length > 0) return names;
  throw invalidRequest("The URL's servers parameter names no server. Write ?servers=a,b, or leave it out for all.");
}
