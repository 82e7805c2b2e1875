import { readBounded } from "../json/bytes.ts";
import { parseJson } from "../json/parse.ts";
import { messageOf } from "../json/text.ts";
import { mediaTypeOf } from "../mcp/inbound.ts";
import { type Message, toMessage } from "../mcp/jsonrpc.ts";
import { IMPLEMENTATION } from "../mcp/revisions.ts";
import { EventTooLarge, readEvents, type StreamPosition } from "../mcp/sse.ts";
import { CredentialMask } from "../security/credential-mask.ts";
import { guardedFetch, type Reach } from "../security/outbound.ts";
import { protocolFailure, UpstreamFailure } from "./failure.ts";

const MAX_MESSAGE_BYTES = 16 * 1024 * 1024;
const TOO_LARGE = "sent a message larger than the limit of 16 MiB";
/** Node's fetch, which the CLI uses, inflates by itself. */
const FETCH_INFLATES = typeof navigator === "undefined" || navigator.userAgent !== "Cloudflare-Workers";

/** Kept sealed at rest, the URL too: some services put the key in it. */
export interface Address {
  url: string;
  headers: Record<string, string>;
}

export type Events = AsyncGenerator<{ event?: string; data: string }>;

interface Sending {
  method: "GET" | "POST" | "DELETE";
  headers: Record<string, string>;
  signal: AbortSignal;
  body?: string;
  url?: string;
}

/** One server's HTTP: every request carries its credentials, and every reply has them masked. */
export class Endpoint {
  private readonly mask: CredentialMask;

  constructor(
    readonly address: Address,
    private readonly reach: Reach,
  ) {
    this.mask = new CredentialMask(address.url, address.headers);
  }

  async fetch({ url = this.address.url, headers, ...init }: Sending): Promise<Response> {
    const sent = {
      "user-agent": `${IMPLEMENTATION.name}/${IMPLEMENTATION.version}`,
      // Compression makes many servers hold a stream back.
      "accept-encoding": "identity",
      ...(init.body !== undefined && { "content-type": "application/json" }),
      ...headers,
      ...this.address.headers,
    };
    try {
      return await guardedFetch(url, { ...init, headers: sent }, this.reach);
    } catch (error) {
      throw UpstreamFailure.from(init.signal.aborted ? init.signal.reason : error);
    }
  }

  /** The messages in a reply, whether it is JSON or a stream. */
  async *messages(response: Response, position?: StreamPosition): AsyncGenerator<Message> {
    if (isStream(response)) yield* this.messagesIn(this.events(response, position));
    else yield* this.parse(await readText(response));
  }

  async *messagesIn(events: Events): AsyncGenerator<Message> {
    for await (const { event = "message", data } of events) {
      // Other events, and those that only prime the stream or keep it alive, carry no message.
      if (event === "message" && /^\s*[{[]/.test(data)) yield* this.parse(data);
    }
  }

  async *events(response: Response, position?: StreamPosition): Events {
    const body = bodyOf(response);
    try {
      if (body) yield* readEvents(body, MAX_MESSAGE_BYTES, position);
    } catch (error) {
      throw error instanceof EventTooLarge ? protocolFailure(TOO_LARGE) : UpstreamFailure.from(error);
    }
  }

  private parse(text: string): Message[] {
    try {
      const value = parseJson(this.mask.json(text), { levels: 2, containers: 1000, unjudged: true });
      return (Array.isArray(value) ? value : [value]).map(toMessage);
    } catch (error) {
      if (/^\s*</.test(text)) throw protocolFailure("answered with an HTML page instead of MCP");
      throw protocolFailure(`answered with something other than JSON-RPC (${messageOf(error)})`);
    }
  }
}

export function isStream(response: Response): boolean {
  return mediaTypeOf(response.headers) === "text/event-stream";
}

/** Frees the connection of a reply that will not be read. */
export async function discard(response: Response): Promise<void> {
  await response.body?.cancel().catch(() => undefined);
}

async function readText(response: Response): Promise<string> {
  const bytes = await readBounded(bodyOf(response), MAX_MESSAGE_BYTES).catch((error: unknown) => {
    throw UpstreamFailure.from(error);
  });
  if (!bytes) throw protocolFailure(TOO_LARGE);
  return new TextDecoder().decode(bytes);
}

function bodyOf({ body, headers }: Response): ReadableStream<Uint8Array> | null {
  const isDeflated = !FETCH_INFLATES && headers.get("content-encoding")?.toLowerCase() === "deflate";
  return body && isDeflated ? body.pipeThrough(new DecompressionStream("deflate")) : body;
}
