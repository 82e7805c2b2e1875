import { pause, withDeadline } from "../async/timing.ts";
import {
  idKey,
  isResponse,
  type Message,
  type OneWayMessage,
  type RpcFailure,
  type RpcRequest,
} from "../mcp/jsonrpc.ts";
import { standardHeaders } from "../mcp/mirrored-headers.ts";
import { MODERN_VERSION } from "../mcp/revisions.ts";
import type { StreamPosition } from "../mcp/sse.ts";
import { type Channel, cancellable, describeError, newRequest } from "./channel.ts";
import { type Cookie, CookieJar } from "./cookies.ts";
import { discard, type Endpoint, isStream } from "./endpoint.ts";
import { httpFailure, isRefusal, protocolFailure, sessionLost, UpstreamFailure } from "./failure.ts";

const BOTH_TYPES = "application/json, text/event-stream";
const RETRY_MS = { least: 50, usual: 500, most: 30_000 };
const MAX_FAILED_RESUMPTIONS = 3;
/** These refusals are temporary. 409 means that the server has not yet noticed the end of the previous stream. */
const PASSING_REFUSALS = [408, 409, 425, 429];

/** Streamable HTTP, in either era. A legacy session's version and id are filled in by the handshake. */
export class HttpChannel implements Channel {
  readonly cookies: CookieJar;

  constructor(
    private readonly endpoint: Endpoint,
    public version?: string,
    public sessionId?: string,
    cookies?: Cookie[],
  ) {
    this.cookies = new CookieJar(cookies);
  }

  request(message: RpcRequest, signal: AbortSignal, headers: Record<string, string> = {}): AsyncIterable<Message> {
    if (this.version === MODERN_VERSION)
      return this.exchange(message, signal, { ...headers, ...standardHeaders(message) });
    return cancellable(this, message, signal, this.exchange(message, signal));
  }

  private async *exchange(
    message: RpcRequest,
    signal: AbortSignal,
    headers?: Record<string, string>,
  ): AsyncGenerator<Message> {
    let response: Response | undefined;
    try {
      response = await this.post(message, signal, headers);
      if (!response.ok) {
        yield { ...(await this.errorIn(response, signal)), id: message.id, turnedAway: true };
        return;
      }
    } catch (error) {
      if (isRefusal(error) && this.sessionId !== undefined) error.suspectsSession = await this.refusesListing(signal);
      throw error;
    }
    if (message.method === "initialize") this.sessionId = response.headers.get("mcp-session-id") ?? undefined;

    const position: StreamPosition = {};
    while (response) {
      try {
        for await (const received of this.endpoint.messages(response, signal, position)) {
          if (!isResponse(received)) yield received;
          // An error without an id, on a request's own stream, can only be about that request.
          else if (received.id === null || idKey(received.id) === idKey(message.id)) {
            yield { ...received, id: message.id };
            return;
          }
        }
      } catch (error) {
        // A wait for the gateway's memory that ran into the timeout is no fault of the server.
        const isOwnFault = UpstreamFailure.from(error).kind === "gateway";
        const failure = UpstreamFailure.from(signal.aborted && !isOwnFault ? signal.reason : error);
        if (failure.kind !== "unreachable" || signal.aborted || !position.lastEventId) throw failure;
      }
      response = await this.resume(position, signal);
    }
    throw signal.aborted ? UpstreamFailure.from(signal.reason) : protocolFailure("ended its answer without a result");
  }

  async send(message: OneWayMessage, signal: AbortSignal): Promise<void> {
    const response = await this.post(message, signal);
    await discard(response);
    if (!response.ok) throw httpFailure(response.status);
  }

  async listen(signal: AbortSignal): Promise<AsyncIterable<Message> | undefined> {
    const response = await this.openGeneralStream(signal);
    if (!response) return undefined;
    if (response.ok && isStream(response)) return this.unprompted(response, signal);
    await discard(response);
    if (await this.hasLostSession(signal, response.status)) throw sessionLost();
    if (PASSING_REFUSALS.includes(response.status) || response.status >= 500) throw httpFailure(response.status);
    return undefined;
  }

  async close(): Promise<void> {
    if (this.sessionId === undefined) return;
    await withDeadline(5000, async (signal) => {
      const sending = { headers: this.sessionHeaders(), signal, cookies: this.cookies };
      await discard(await this.endpoint.tentative().fetch({ ...sending, method: "DELETE" }));
    }).catch(() => undefined);
  }

  /** Undefined if the server forbids the stream, though it accepts the credentials for other requests. */
  private async openGeneralStream(signal: AbortSignal): Promise<Response | undefined> {
    const { renewals } = this.endpoint;
    const attempt = (): Promise<Response | UpstreamFailure> =>
      this.get(signal, {}, this.endpoint.tentative()).catch((error: unknown) =>
        isRefusal(error) ? error : Promise.reject(error),
      );
    const first = await attempt();
    if (!(first instanceof UpstreamFailure)) return first;
    if (await this.refusesListing(signal, this.endpoint)) throw first;
    const second = this.endpoint.renewals === renewals ? first : await attempt();
    return second instanceof UpstreamFailure ? undefined : second;
  }

  /** Every server lets its clients list tools, so a refusal of that is about the session or the credentials. */
  private async refusesListing(signal: AbortSignal, endpoint = this.endpoint.tentative()): Promise<boolean> {
    try {
      const response = await this.post(newRequest("tools/list"), signal, {}, endpoint);
      await discard(response);
      return response.status === 403;
    } catch (error) {
      return isRefusal(error) || ["sign_in", "renewal"].includes(UpstreamFailure.from(error).kind);
    }
  }

  /** A server that numbers its events may end its stream at any time, so the stream is resumed from the last event. */
  private async *unprompted(first: Response, signal: AbortSignal): AsyncGenerator<Message> {
    const position: StreamPosition = {};
    for (let response: Response | undefined = first; response; response = await this.resume(position, signal))
      yield* this.endpoint.messages(response, signal, position);
  }

  /** A legacy server may hang up before it answers, and then continues on a GET. The call itself is never repeated. */
  private async resume(
    { lastEventId, retryMs = RETRY_MS.usual }: StreamPosition,
    signal: AbortSignal,
  ): Promise<Response | undefined> {
    if (!lastEventId || this.version === MODERN_VERSION) return undefined;
    for (let attempt = 0; attempt < MAX_FAILED_RESUMPTIONS && !signal.aborted; attempt++) {
      await pause(Math.min(Math.max(retryMs, RETRY_MS.least), RETRY_MS.most), signal);
      const response = await this.get(signal, { "last-event-id": lastEventId }).catch(() => undefined);
      if (response?.ok) return response;
      if (response) await discard(response);
    }
    return undefined;
  }

  /** The JSON-RPC error in a 400 or 404. Any other refusal is thrown. */
  private async errorIn(response: Response, signal: AbortSignal): Promise<RpcFailure> {
    const { status } = response;
    const messages = this.endpoint.messages(response, signal);
    const first = await messages.next().catch(() => undefined);
    await messages.return(undefined);
    const error = first?.value?.kind === "error" ? (first.value as RpcFailure) : undefined;

    if (this.sessionId !== undefined && status === 404) throw sessionLost();
    if (await this.hasLostSession(signal, status)) throw sessionLost();
    if (error && (status === 400 || status === 404)) return error;
    throw httpFailure(status, error && describeError(error));
  }

  /** Some servers answer 400 for a session that they have forgotten. A ping tells that apart from a bad request. */
  private async hasLostSession(signal: AbortSignal, status: number): Promise<boolean> {
    if (this.sessionId === undefined || (status !== 400 && status !== 404)) return false;
    const response = await this.post(newRequest("ping"), signal).catch(() => undefined);
    if (response) await discard(response);
    return response?.status === 400 || response?.status === 404;
  }

  private post(
    message: Message,
    signal: AbortSignal,
    extra: Record<string, string> = {},
    endpoint = this.endpoint,
  ): Promise<Response> {
    const headers = { ...extra, ...this.sessionHeaders(), accept: BOTH_TYPES };
    return endpoint.post(message, { signal, headers, cookies: this.cookies });
  }

  private get(signal: AbortSignal, extra: Record<string, string>, endpoint = this.endpoint): Promise<Response> {
    return endpoint.openStream({ signal, headers: { ...extra, ...this.sessionHeaders() }, cookies: this.cookies });
  }

  private sessionHeaders(): Record<string, string> {
    return {
      ...(this.version !== undefined && { "mcp-protocol-version": this.version }),
      ...(this.sessionId !== undefined && { "mcp-session-id": this.sessionId }),
    };
  }
}
