// Reads what a server sends, within the isolate's memory. While there is none, the rest stays with the server.
import { SMALL_TEXT } from "../json/utf8.ts";
import { declaresAtMost } from "../mcp/inbound.ts";
import { MEMORY_PER_BYTE, TOO_LARGE } from "../mcp/large-json.ts";
import { EventTooLarge, readEvents, type StreamPosition } from "../mcp/sse.ts";
import { MemorySpent, type Reservation } from "../memory/reservation.ts";
import { protocolFailure, UpstreamFailure } from "./failure.ts";

const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
/** Node's fetch, which the CLI uses, inflates by itself. */
const FETCH_INFLATES = typeof navigator === "undefined" || navigator.userAgent !== "Cloudflare-Workers";

export type Events = AsyncGenerator<{ event?: string; data: string }>;

/** Throws `UpstreamFailure`. The caller releases the memory. */
export async function readText(response: Response, memory: Reservation): Promise<string> {
  try {
    if (declaresAtMost(response.headers, SMALL_TEXT)) {
      await memory.grow(Number(response.headers.get("content-length")) * MEMORY_PER_BYTE);
      return await response.text();
    }
    // Decoded as the bytes arrive, so that they are never all held beside the text.
    const decoder = new TextDecoder();
    let [text, bytes] = ["", 0];
    for await (const chunk of bodyOf(response) ?? []) {
      bytes += chunk.length;
      if (bytes > MAX_MESSAGE_BYTES) throw protocolFailure(TOO_LARGE);
      await memory.grow(chunk.length * MEMORY_PER_BYTE);
      text += decoder.decode(chunk, { stream: true });
    }
    return text + decoder.decode();
  } catch (error) {
    throw failureOf(error);
  }
}

/** Throws `UpstreamFailure`. An event's memory is released when the next one is asked for. */
export async function* readStream(response: Response, memory: Reservation, position?: StreamPosition): Events {
  try {
    for await (const event of readEvents(chunksOf(response, memory), MAX_MESSAGE_BYTES, position)) {
      yield event;
      memory.release();
    }
  } catch (error) {
    throw failureOf(error);
  } finally {
    memory.release();
  }
}

async function* chunksOf(response: Response, memory: Reservation): AsyncGenerator<Uint8Array> {
  for await (const chunk of bodyOf(response) ?? []) {
    await memory.grow(chunk.length * MEMORY_PER_BYTE);
    yield chunk;
    // After a blank line the parser holds nothing. Heartbeats yield no event, and would otherwise add up.
    if (/\n\r?\n$/.test(String.fromCharCode(...chunk.subarray(-3)))) memory.release();
  }
}

function bodyOf({ body, headers }: Response): ReadableStream<Uint8Array> | null {
  const isDeflated = !FETCH_INFLATES && headers.get("content-encoding")?.toLowerCase() === "deflate";
  return body && isDeflated ? body.pipeThrough(new DecompressionStream("deflate")) : body;
}

function failureOf(error: unknown): UpstreamFailure {
  if (error instanceof EventTooLarge) return protocolFailure(TOO_LARGE);
  if (!(error instanceof MemorySpent)) return UpstreamFailure.from(error);
  const message = "answered, but other large messages left the gateway no memory to read the answer";
  return new UpstreamFailure("gateway", "unknown", message);
}
