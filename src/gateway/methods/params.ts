import { asObject } from "../../json/parse.ts";
import type { Json, JsonObject } from "../../json/value.ts";
import { invalidParams } from "../../mcp/jsonrpc.ts";

const MAX_URI_LENGTH = 8192;

export function nameAndArguments(params: JsonObject): { name: string; args: Json } {
  const { name, arguments: args } = params;
  if (typeof name !== "string") throw invalidParams("params.name must be a string.");
  if (args !== undefined && args !== null && !asObject(args))
    throw invalidParams("params.arguments must be an object.");
  return { name, args: args ?? {} };
}

export function readUri(uri: Json | undefined): string {
  if (typeof uri === "string" && uri.length <= MAX_URI_LENGTH) return uri;
  throw invalidParams(`uri must be a string of at most ${MAX_URI_LENGTH} characters.`);
}
