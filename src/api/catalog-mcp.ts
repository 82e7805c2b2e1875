// The catalog as an MCP server. It is public and keeps no sessions, so any origin may call it and each POST stands alone.
import { CATALOG_TOOLS, INSTRUCTIONS } from "../control/catalog-tools.ts";
import { DISCARDED_BYTES } from "../gateway/http/body.ts";
import { asString, parseJson } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import type { Json, JsonObject } from "../json/value.ts";
import { eraOf, mediaTypeOf, parseBody, readableId, readMessage } from "../mcp/inbound.ts";
import {
  failure,
  invalidParams,
  invalidRequest,
  methodNotFound,
  RpcError,
  type RpcRequest,
  type RpcResponse,
  serialize,
  success,
} from "../mcp/jsonrpc.ts";
import { agreedVersion, IMPLEMENTATION, MODERN_VERSION, NEWEST_LEGACY_VERSION } from "../mcp/revisions.ts";
import { readBounded } from "../security/read-bounded.ts";
import type { Env } from "../state/env.ts";
import { asRejection } from "../state/rejection.ts";
import { quote } from "../text/strings.ts";

/** Small enough to need no reservation, so that a stranger cannot take a workspace's memory. */
const MAX_BODY_BYTES = 16 * 1024;
const CORS = { "access-control-allow-origin": "*", "access-control-allow-headers": "*, authorization" };
const INTRODUCTION = { capabilities: { tools: {} }, instructions: INSTRUCTIONS };

type Method = (params: JsonObject, env: Env, origin: string) => JsonObject | Promise<JsonObject>;

const SHARED: Record<string, Method> = {
  "tools/list": () => ({ tools: CATALOG_TOOLS.map(({ definition }) => definition) }),
  "tools/call": callTool,
};

const METHODS = {
  legacy: new Map<string, Method>(Object.entries({ ...SHARED, initialize, ping: () => ({}) })),
  modern: new Map<string, Method>(
    Object.entries({ ...SHARED, "server/discover": () => ({ supportedVersions: [MODERN_VERSION], ...INTRODUCTION }) }),
  ),
};

export async function serveCatalogMcp(request: Request, env: Env): Promise<Response> {
  if (request.method === "OPTIONS") return new Response(null, { status: 204, headers: CORS });
  let body: Json = null;
  try {
    body = await readBody(request);
    const message = readMessage(body);
    const era = eraOf(message, request.headers);
    if (message.kind !== "request") return new Response(null, { status: 202, headers: CORS });
    const answer = await answerTo(message, METHODS[era.name], env, new URL(request.url).origin);
    if (answer.kind === "result") answer.result = era.result(answer.result, message.method, NEWEST_LEGACY_VERSION);
    return reply(answer, era.httpStatus(answer));
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return reply(failure(readableId(body), error), error.details.status ?? 400);
  }
}

async function readBody({ method, headers, body }: Request): Promise<Json> {
  const bytes = await readBounded(body, MAX_BODY_BYTES, DISCARDED_BYTES);
  if (method !== "POST")
    throw invalidRequest("This is the catalogue's MCP server. It takes POST, and has no streams.", 405);
  if (mediaTypeOf(headers) !== "application/json") throw invalidRequest("Content-Type must be application/json.", 415);
  if (!bytes) throw invalidRequest("The request body is larger than the limit of 16 KiB.", 413);
  return parseBody(bytes);
}

async function answerTo(
  request: RpcRequest,
  methods: Map<string, Method>,
  env: Env,
  origin: string,
): Promise<RpcResponse> {
  try {
    const method = methods.get(request.method);
    if (!method) throw methodNotFound(request.method);
    return success(request.id, await method(request.params, env, origin));
  } catch (error) {
    if (!(error instanceof RpcError)) throw error;
    return failure(request.id, error);
  }
}

function initialize({ protocolVersion }: JsonObject): JsonObject {
  if (typeof protocolVersion !== "string") throw invalidParams("initialize needs a protocolVersion.");
  return { protocolVersion: agreedVersion(protocolVersion), serverInfo: IMPLEMENTATION, ...INTRODUCTION };
}

/** Bad arguments and unknown servers are tool errors, which a model can correct. */
async function callTool({ name, arguments: args }: JsonObject, env: Env, origin: string): Promise<JsonObject> {
  const tool = CATALOG_TOOLS.find(({ definition }) => definition.name === name);
  if (!tool) throw invalidParams(`Unknown tool: ${quote(asString(name) ?? "")}`);
  try {
    const answer = (await tool.call(env, origin, parseJson(stringify(args ?? {})))) as JsonObject;
    return { content: [{ type: "text", text: stringify(answer) }], structuredContent: answer };
  } catch (error) {
    return { content: [{ type: "text", text: asRejection(error).message }], isError: true };
  }
}

function reply(response: RpcResponse, status: number): Response {
  const headers = { ...CORS, "content-type": "application/json", ...(status === 405 && { allow: "POST" }) };
  return new Response(serialize(response), { status, headers });
}
