import type { Json } from "../json/value.ts";
import {
  type Accepts,
  declaresAtMost,
  eraOf,
  mediaTypeOf,
  parseBody,
  readableId,
  readMessage,
} from "../mcp/inbound.ts";
import { failure, idKey, invalidRequest, type Message, type RpcResponse } from "../mcp/jsonrpc.ts";
import { OLDEST_LEGACY_VERSION } from "../mcp/revisions.ts";
import { readBounded } from "../security/read-bounded.ts";
import { asRpcError, statusOf } from "./errors.ts";
import type { Reply } from "./http/reply.ts";
import { acceptMessage } from "./methods/notifications.ts";
import { answerRequest } from "./methods/table.ts";
import { visitOf } from "./session-headers.ts";
import { type Arrival, Visit } from "./visit.ts";

export const MAX_BODY_BYTES = 4 * 1024 * 1024;
export const DISCARDED_BYTES = 28 * 1024 * 1024;
const MAX_BATCH = 32;

export async function servePost(arrival: Arrival, reply: Reply): Promise<void> {
  let body: Json = null;
  try {
    body = await readBody(arrival.request, reply.accepts);
    await (Array.isArray(body) ? serveBatch(arrival, body, reply) : serveMessage(arrival, readMessage(body), reply));
  } catch (thrown) {
    let error = asRpcError(thrown);
    // A key that no longer works hears only that, whatever else is wrong with its request.
    if (![401, 404, 503].includes(error.details.status ?? 400)) {
      error = await new Visit(arrival, "modern").confirm().then(() => error, asRpcError);
    }
    await reply.finish(failure(readableId(body), error), error.details.status ?? 400);
  }
}

async function readBody(request: Request, { json, stream }: Accepts): Promise<Json> {
  const { headers } = request;
  const bytes = declaresAtMost(headers, MAX_BODY_BYTES)
    ? await request.bytes()
    : await readBounded(request.body, MAX_BODY_BYTES, DISCARDED_BYTES);
  if (mediaTypeOf(headers) !== "application/json") throw invalidRequest("Content-Type must be application/json.", 415);
  if (!json && !stream) throw invalidRequest("Accept must allow application/json or text/event-stream.", 406);
  if (!bytes) throw invalidRequest("The request body is larger than the limit of 4 MiB.", 413);
  return parseBody(bytes);
}

async function serveMessage(arrival: Arrival, message: Message, reply: Reply): Promise<void> {
  const era = eraOf(message, arrival.request.headers);
  const opensSession = message.kind === "request" && message.method === "initialize";
  const visit = opensSession ? new Visit(arrival, era) : visitOf(arrival, era);
  if (message.kind !== "request") {
    await acceptMessage(visit, message);
    return reply.finish(undefined, 202);
  }
  const response = await answerRequest(visit, message, reply);
  await reply.finish(response, statusOf(response, era));
}

/** A batch is never forwarded. Each member takes the whole path by itself. */
async function serveBatch(arrival: Arrival, members: Json[], reply: Reply): Promise<void> {
  const { headers } = arrival.request;
  const noBatches = invalidRequest(`Batches exist only in sessions of revision ${OLDEST_LEGACY_VERSION}.`);
  if (members.length === 0 || members.length > MAX_BATCH)
    throw invalidRequest(`A batch holds 1 to ${MAX_BATCH} messages.`);
  const messages = members.map(readMessage);
  if (!headers.has("mcp-session-id") || messages.some((message) => eraOf(message, headers) === "modern"))
    throw noBatches;
  const visit = visitOf(arrival, "legacy");
  await visit.confirm();
  if (visit.session?.profile.version !== OLDEST_LEGACY_VERSION) throw noBatches;

  const requests = messages.filter((message) => message.kind === "request");
  if (requests.some(({ method }) => method === "initialize"))
    throw invalidRequest("initialize cannot be part of a batch.");
  if (new Set(requests.map(({ id }) => idKey(id))).size < requests.length)
    throw invalidRequest("A batch repeats a request id.");
  for (const message of messages) if (message.kind !== "request") await acceptMessage(visit, message);

  const answers = requests.map((request) =>
    answerRequest(visit, request, reply).catch((error: unknown): RpcResponse => failure(request.id, asRpcError(error))),
  );
  await reply.finish(
    (await Promise.all(answers)).filter((answer) => answer !== undefined),
    requests.length > 0 ? 200 : 202,
  );
}
