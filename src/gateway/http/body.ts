import type { Json } from "../../json/value.ts";
import { type Accepts, declaresAtMost, mediaTypeOf, parseBody } from "../../mcp/inbound.ts";
import { invalidRequest } from "../../mcp/jsonrpc.ts";
import { type Reservation, UNCOUNTED_BYTES } from "../../memory/reservation.ts";
import { readBounded } from "../../security/read-bounded.ts";

export const MAX_BODY_BYTES = 4 * 1024 * 1024;
/** A client that is still sending cannot read a refusal, so this much more is read and thrown away. */
export const DISCARDED_BYTES = 28 * 1024 * 1024;

/** A body is kept as a string, whose characters may take two bytes. */
const KEPT_PER_BYTE = 2;

/** Reads a body once there is memory for it. Undefined if it is longer than `limit`. Throws `MemorySpent`. */
export async function readWithin(
  request: Request,
  limit: number,
  memory: Reservation,
): Promise<Uint8Array | undefined> {
  const declared = Number(request.headers.get("content-length"));
  if (declared > limit) return readBounded(request.body, 0, limit + DISCARDED_BYTES);
  if (declaresAtMost(request.headers, limit)) {
    await memory.reserve(declared * KEPT_PER_BYTE);
    return request.bytes();
  }
  // Its length is not known, so once it is large it reserves the most that it may have.
  let reserving: Promise<void> | undefined;
  const bytes = await readBounded(request.body, limit, DISCARDED_BYTES, (length) => {
    if (length * KEPT_PER_BYTE > UNCOUNTED_BYTES) reserving ??= Promise.resolve(memory.reserve(limit * KEPT_PER_BYTE));
    return reserving;
  });
  if (reserving) memory.release((limit - (bytes?.length ?? 0)) * KEPT_PER_BYTE);
  return bytes;
}

export async function readBody(request: Request, { json, stream }: Accepts, memory: Reservation): Promise<Json> {
  const { headers } = request;
  const bytes = await readWithin(request, MAX_BODY_BYTES, memory);
  if (mediaTypeOf(headers) !== "application/json") throw invalidRequest("Content-Type must be application/json.", 415);
  if (!json && !stream) throw invalidRequest("Accept must allow application/json or text/event-stream.", 406);
  if (!bytes) throw invalidRequest("The request body is larger than the limit of 4 MiB.", 413);
  return parseBody(bytes);
}

/** Reads and drops the body, because a client that is cut off while it writes never sees the refusal. */
export async function discardBody(request: Request): Promise<void> {
  if (!request.bodyUsed) await readBounded(request.body, 0, DISCARDED_BYTES).catch(() => undefined);
}
