import { jsonBody } from "../json/utf8.ts";
import { mediaTypeOf } from "../mcp/inbound.ts";
import { envelopeOf, type Message, notification } from "../mcp/jsonrpc.ts";
import { MEMORY_PER_BYTE } from "../mcp/large-json.ts";
import { IMPLEMENTATION } from "../mcp/revisions.ts";
import type { StreamPosition } from "../mcp/sse.ts";
import { Reservation, UNCOUNTED_BYTES } from "../memory/reservation.ts";
import { CredentialMask } from "../security/credential-mask.ts";
import { type CookieStore, type Guard, guardedFetch } from "../security/outbound.ts";
import { httpFailure, UpstreamFailure } from "./failure.ts";
import { type Events, readStream, readText } from "./reading.ts";
import { readServerMessages, unreadable } from "./server-messages.ts";

/** Follows a large message, to take its place in memory. Like any unknown notification, it reaches no client. */
const PLACEHOLDER = notification("wicket/placeholder");

/** Kept sealed at rest, the URL too: some services put the key in it. */
export interface Address {
  url: string;
  headers: Record<string, string>;
  /** The headers and query parameters that are no secret. */
  plain?: string[];
  /** Names the OAuth grant whose token goes with each request. */
  grant?: { workspaceId: string; id: string };
  /** Set if the credential is one agent's, and no other may be used with it or in its place. */
  isPersonal?: true;
  /** Whose share of the memory its replies draw on. It is not stored. */
  workspaceId?: string;
}

export interface TokenSource {
  /** `rejected` is a token that the server has just refused. Throws `UpstreamFailure` if no token is available. */
  token(rejected?: string): Promise<string>;
  lacksScope(scope: string): Promise<void>;
}

interface Sending {
  method: "GET" | "POST" | "DELETE";
  headers: Record<string, string>;
  signal: AbortSignal;
  body?: string | Uint8Array;
  url?: string;
  cookies?: CookieStore;
}

type Options = Omit<Sending, "method" | "body">;

/** Takes a request to its server, by `fetch` or through a tunnel. */
export type Carrier = (
  url: string,
  request: Omit<Sending, "url">,
  guard: Guard,
  cookies?: CookieStore,
) => Promise<Response>;

/** Makes HTTP requests to one server. It adds the credentials to each request, and masks them in each reply. */
export class Endpoint {
  mask: CredentialMask;
  /** The `WWW-Authenticate` header of the latest refusal. One that names OAuth metadata is kept over one that does not. */
  challenge: string | undefined;
  /** How many times a refused token has been replaced. */
  renewals = 0;
  /** The last few tokens are all masked, because a reply may echo the older token that its request carried. */
  private tokensUsed: string[] = [];

  constructor(
    readonly address: Address,
    private readonly guard: Guard,
    private readonly tokens?: TokenSource,
    private readonly carry: Carrier = guardedFetch,
  ) {
    this.mask = new CredentialMask(address.url, address.headers, address.plain);
  }

  post(message: Message, options: Options): Promise<Response> {
    return this.fetch({ ...options, method: "POST", body: jsonBody(envelopeOf(message)) });
  }

  openStream(options: Options): Promise<Response> {
    return this.fetch({ ...options, method: "GET", headers: { ...options.headers, accept: "text/event-stream" } });
  }

  /**
   * The same endpoint, for a request that a server may forbid to everyone. Its refusal is not held against the sign-in,
   * which would end if it has no refresh token.
   */
  tentative(): Endpoint {
    const { tokens } = this;
    if (!tokens) return this;
    return new Endpoint(this.address, this.guard, {
      token: async (rejected) => rejected ?? tokens.token(),
      lacksScope: async () => undefined,
    });
  }

  /** Throws on HTTP 401. A 401 proves that the request did not run, so with OAuth it is first retried with a new token. */
  async fetch(sending: Sending): Promise<Response> {
    const { tokens } = this;
    const token = tokens && (await this.tokenFrom(tokens));
    let response = await this.send(sending, token);
    if (tokens && response.status === 401) {
      await discard(response);
      const renewed = await this.tokenFrom(tokens, token);
      if (renewed !== token) {
        this.renewals++;
        response = await this.send(sending, renewed);
      }
    }
    return response.status === 401 || response.status === 403 ? this.refusal(response) : response;
  }

  private async refusal(response: Response): Promise<Response> {
    const { status, headers } = response;
    // Amazon's API Gateway renames the header.
    const challenge = headers.get("www-authenticate") ?? headers.get("x-amzn-remapped-www-authenticate") ?? "";
    if (challenge.includes("resource_metadata") || !this.challenge?.includes("resource_metadata"))
      this.challenge = challenge || this.challenge;
    const lacksScope = this.tokens !== undefined && challenge.includes("insufficient_scope");
    if (status === 403 && !lacksScope) return response;
    await discard(response);
    if (!this.tokens) throw httpFailure(status);
    if (lacksScope)
      await this.tokens.lacksScope(/\bscope="([^"]{1,2000})"/.exec(challenge)?.[1] ?? "").catch(() => undefined);
    const fault = lacksScope ? "wants more access than the gateway's sign-in has" : "refuses the gateway's sign-in";
    const message = `${fault}: reconnect needed. Ask the gateway's operator to connect it again`;
    throw new UpstreamFailure("sign_in", "refused", message, status);
  }

  private async tokenFrom(source: TokenSource, rejected?: string): Promise<string> {
    const token = await source.token(rejected).catch((error: unknown) => {
      throw UpstreamFailure.from(error).beforeSending();
    });
    if (!this.tokensUsed.includes(token)) {
      this.tokensUsed = [token, ...this.tokensUsed.slice(0, 3)];
      const used = Object.fromEntries(this.tokensUsed.map((each, index) => [`token ${index}`, each]));
      this.mask = new CredentialMask(this.address.url, { ...this.address.headers, ...used }, this.address.plain);
    }
    return token;
  }

  private async send(
    { url = this.address.url, headers, cookies, ...init }: Sending,
    token: string | undefined,
  ): Promise<Response> {
    const sent = {
      "user-agent": `${IMPLEMENTATION.name}/${IMPLEMENTATION.version}`,
      // Compression makes many servers hold a stream back.
      "accept-encoding": "identity",
      ...(init.body !== undefined && { "content-type": "application/json" }),
      ...headers,
      ...this.address.headers,
      ...(token !== undefined && { authorization: `Bearer ${token}` }),
    };
    try {
      return await this.carry(url, { ...init, headers: sent }, this.guard, cookies);
    } catch (error) {
      throw UpstreamFailure.from(init.signal.aborted ? init.signal.reason : error);
    }
  }

  /** The messages in a reply, whether it is JSON or a stream. */
  async *messages(response: Response, signal: AbortSignal, position?: StreamPosition): AsyncGenerator<Message> {
    const memory = reservationFor(this.address, signal);
    try {
      if (isStream(response)) yield* this.messagesIn(readStream(response, memory, position));
      else yield* readServerMessages(this.masked(await readText(response, memory)));
    } finally {
      memory.release();
    }
  }

  async *messagesIn(events: Events): AsyncGenerator<Message> {
    for await (const event of events) {
      const isLarge = event.data.length * MEMORY_PER_BYTE > UNCOUNTED_BYTES;
      // Other events, and those that only prime the stream or keep it alive, carry no message.
      const isMessage = (event.event ?? "message") === "message" && /^\s*[{[]/.test(event.data);
      const messages = isMessage ? this.messagesOf(event) : [];
      // Each loop over this stream keeps its last message alive while it waits for the next, which may take hours.
      if (isLarge) messages.push(PLACEHOLDER);
      event.data = "";
      for (let next = messages.shift(); next; next = messages.shift()) yield next;
    }
  }

  /** As in the official clients, a malformed notification is skipped. A malformed response fails the call. */
  private messagesOf(event: { data: string }): Message[] {
    try {
      // The event is changed in place. Readers of the stream keep it, and would otherwise hold a second large copy.
      event.data = this.masked(event.data);
      return readServerMessages(event.data);
    } catch (error) {
      if (/"(?:result|error)"\s*:/.test(event.data)) throw error;
      return [];
    }
  }

  private masked(json: string): string {
    try {
      return this.mask.json(json);
    } catch (error) {
      throw unreadable(json, error);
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

export function reservationFor({ workspaceId = "" }: Address, signal?: AbortSignal): Reservation {
  return new Reservation(workspaceId, signal);
}
