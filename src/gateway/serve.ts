import { agentClaim } from "../auth/agent-key.ts";
import { challengeFor } from "../auth/bearer.ts";
import type { Json } from "../json/value.ts";
import { type Era, LEGACY, MODERN } from "../mcp/eras.ts";
import { eraOf, readAccept, readableId, readMessage } from "../mcp/inbound.ts";
import {
  ErrorCode,
  failure,
  idKey,
  invalidRequest,
  type Message,
  methodNotFound,
  RpcError,
  type RpcRequest,
  type RpcResponse,
} from "../mcp/jsonrpc.ts";
import { memoryOf } from "../mcp/large-json.ts";
import { OLDEST_LEGACY_VERSION } from "../mcp/revisions.ts";
import { MemorySpent, withReservation } from "../memory/reservation.ts";
import { SealError } from "../security/sealing.ts";
import type { Background, Env } from "../state/env.ts";
import { quote } from "../text/strings.ts";
import { type AgentRequest, RequestContext, unauthorized } from "./context.ts";
import { discardBody, readBody } from "./http/body.ts";
import { corsHeaders, isAllowedOrigin, preflight } from "./http/origins.ts";
import { Reply } from "./http/reply.ts";
import { acceptMessage } from "./methods/notifications.ts";
import { METHODS } from "./methods/table.ts";
import { readView } from "./params.ts";
import { RpcContext } from "./rpc-context.ts";
import { readSessionHeaders } from "./session-headers.ts";
import { serveSession } from "./streams/session-stream.ts";

const MAX_BATCH = 32;

/** `/mcp/<workspace>`. The work goes on after the response has begun, for as long as its stream is open. */
export function serveMcp(
  request: Request,
  env: Env,
  background: Background,
  workspaceName: string,
): Response | Promise<Response> {
  const origin = request.headers.get("origin");
  const isForeign = origin !== null && !isAllowedOrigin(origin, env.ALLOWED_ORIGINS);
  if (request.method === "OPTIONS" && !isForeign) return preflight(request);

  const reply = new Reply(readAccept(request.headers.get("accept")), request, corsHeaders(isForeign ? null : origin));
  const serve = async (): Promise<void> => {
    if (isForeign) throw invalidRequest(`The origin ${quote(origin)} is not among the gateway's ALLOWED_ORIGINS.`, 403);
    const claim = await agentClaim(request, env, workspaceName);
    if (!claim) throw unauthorized();
    const view = readView(request.url);
    await withReservation(claim.workspaceId, (memory) => {
      reply.memory = memory;
      const http = { request, reply, env, background, workspaceName, view, claim, memory };
      return request.method === "POST" ? servePost(http) : serveSession(http);
    });
  };
  const refuse = async (thrown: unknown): Promise<void> => {
    await discardBody(request);
    const error = asRpcError(thrown);
    await reply.finish(failure(null, error), error.details.status ?? 400);
  };
  background.waitUntil(serve().catch(refuse));
  return reply.response.then((response) => {
    if (response.status === 401) response.headers.set("www-authenticate", challengeFor(request));
    return response;
  });
}

async function servePost(http: AgentRequest): Promise<void> {
  let body: Json = null;
  try {
    body = await readBody(http.request, http.reply.accepts, http.memory);
    await (Array.isArray(body) ? serveBatch(http, body) : serveMessage(http, readMessage(body)));
  } catch (thrown) {
    await discardBody(http.request);
    let error = asRpcError(thrown);
    // A key that no longer works hears only that, whatever else is wrong with its request.
    if (![401, 404, 503].includes(error.details.status ?? 400))
      error = await new RequestContext(http, MODERN).confirm().then(() => error, asRpcError);
    await http.reply.finish(failure(readableId(body), error), error.details.status ?? 400);
  }
}

async function serveMessage(http: AgentRequest, message: Message): Promise<void> {
  const { headers } = http.request;
  const era = eraOf(message, headers);
  if (message.kind !== "request") {
    await acceptMessage(new RequestContext(http, era, readSessionHeaders(headers, era)), message);
    return http.reply.finish(undefined, 202);
  }
  const response = await serveRequest(http, era, message);
  await http.reply.finish(response, era.httpStatus(response));
}

/** Undefined for a request that was cancelled. Throws only what concerns the HTTP request as a whole. */
async function serveRequest(http: AgentRequest, era: Era, request: RpcRequest): Promise<RpcResponse | undefined> {
  const names = request.method === "initialize" ? {} : readSessionHeaders(http.request.headers, era);
  const ctx = new RpcContext(http, era, names, request);
  try {
    const handler = METHODS[era.name].get(request.method);
    if (!handler) throw methodNotFound(request.method);
    return await handler(ctx);
  } catch (thrown) {
    const error = asRpcError(thrown);
    if (!(thrown instanceof RpcError) && request.method === "tools/call") {
      const message = `${error.message} ${ctx.mayHaveRun ? "The call may have run." : "The call was not made."}`;
      return ctx.refuse({ outcome: "unavailable", rule: "(gateway failed)", message });
    }
    if (error.details.status !== undefined) throw error;
    // A key or session that no longer works hears only that.
    await ctx.confirm();
    return failure(request.id, error);
  } finally {
    ctx.listener.close();
  }
}

/** A batch is never forwarded. Each member takes the whole path by itself. */
async function serveBatch(http: AgentRequest, members: Json[]): Promise<void> {
  const { headers } = http.request;
  const noBatches = invalidRequest(`Batches exist only in sessions of revision ${OLDEST_LEGACY_VERSION}.`);
  if (members.length === 0 || members.length > MAX_BATCH)
    throw invalidRequest(`A batch holds 1 to ${MAX_BATCH} messages.`);
  const messages = members.map(readMessage);
  if (!headers.has("mcp-session-id") || !messages.every((message) => eraOf(message, headers).hasSessions))
    throw noBatches;
  const ctx = new RequestContext(http, LEGACY, readSessionHeaders(headers, LEGACY));
  await ctx.confirm();
  if (ctx.client.version !== OLDEST_LEGACY_VERSION) throw noBatches;

  const requests = messages.filter((message) => message.kind === "request");
  if (requests.some(({ method }) => method === "initialize"))
    throw invalidRequest("initialize cannot be part of a batch.");
  if (new Set(requests.map(({ id }) => idKey(id))).size < requests.length)
    throw invalidRequest("A batch repeats a request id.");
  for (const message of messages) if (message.kind !== "request") await acceptMessage(ctx, message);

  const answerTo = async (request: RpcRequest): Promise<RpcResponse | undefined> => {
    const answer = await serveRequest(http, LEGACY, request).catch((error: unknown) =>
      failure(request.id, asRpcError(error)),
    );
    if (answer) http.memory.hold(memoryOf(answer));
    return answer;
  };
  const answers = await Promise.all(requests.map(answerTo));
  await http.reply.finish(
    answers.filter((answer) => answer !== undefined),
    requests.length > 0 ? 200 : 202,
  );
}

/** Anything unforeseen is a fault of the gateway. Its details go to the operator's log, never to the agent. */
function asRpcError(error: unknown): RpcError {
  if (error instanceof RpcError) return error;
  console.error("A request to the gateway failed:", error);
  const cause =
    error instanceof SealError || error instanceof MemorySpent
      ? error.message
      : "Its storage could not be read or written. Try again shortly.";
  return new RpcError(ErrorCode.unavailable, `The gateway is unavailable. ${cause}`, { status: 503 });
}
