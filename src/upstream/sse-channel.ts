import { unlessAborted } from "../async/timing.ts";
import { idKey, type Message, type RpcRequest } from "../mcp/jsonrpc.ts";
import { randomId } from "../security/digest.ts";
import { type Channel, cancellable } from "./channel.ts";
import { CookieJar } from "./cookies.ts";
import { discard, type Endpoint, isStream, reservationFor } from "./endpoint.ts";
import { httpFailure, protocolFailure, sessionLost, UpstreamFailure } from "./failure.ts";
import { type Events, readStream } from "./reading.ts";
import { type Mailbox, Switchboard } from "./switchboard.ts";

/** The HTTP+SSE transport of 2024-11-05: one stream brings every answer, and the session lasts as long as it does. */
export class SseChannel implements Channel {
  private readonly switchboard = new Switchboard();

  private constructor(
    private readonly endpoint: Endpoint,
    private readonly postUrl: string,
    private readonly lifetime: AbortController,
    readonly cookies: CookieJar,
  ) {}

  /** `signal` bounds only the opening. */
  static async open(endpoint: Endpoint, signal?: AbortSignal): Promise<SseChannel> {
    const lifetime = new AbortController();
    try {
      return await unlessAborted(SseChannel.connect(endpoint, lifetime), signal ?? lifetime.signal);
    } catch (error) {
      lifetime.abort();
      throw UpstreamFailure.from(error);
    }
  }

  private static async connect(endpoint: Endpoint, lifetime: AbortController): Promise<SseChannel> {
    const cookies = new CookieJar();
    const response = await endpoint.openStream({ signal: lifetime.signal, headers: {}, cookies });
    if (!response.ok) throw httpFailure(response.status);
    if (!isStream(response)) throw protocolFailure("did not open an event stream");
    const events = readStream(response, reservationFor(endpoint.address, lifetime.signal));
    for (let next = await events.next(); !next.done; next = await events.next()) {
      if (next.value.event !== "endpoint") continue;
      const postUrl = URL.parse(next.value.data.trim(), response.url || endpoint.address.url);
      if (postUrl?.origin !== new URL(endpoint.address.url).origin)
        throw protocolFailure("named an endpoint at another origin");
      const channel = new SseChannel(endpoint, postUrl.href, lifetime, cookies);
      void channel.pump(events);
      return channel;
    }
    throw protocolFailure("closed its stream without naming an endpoint");
  }

  async *request(message: RpcRequest, signal: AbortSignal): AsyncGenerator<Message> {
    const mailbox = this.switchboard.openCall(message, reservationFor(this.endpoint.address, signal));
    // Some servers accept the POST only once the call is done, so the stream is read meanwhile.
    this.send(message, signal).catch((error: unknown) => mailbox.close(UpstreamFailure.from(error)));
    yield* cancellable(this, message, signal, this.drain(idKey(message.id), mailbox, signal));
  }

  async send(message: Message, signal: AbortSignal): Promise<void> {
    if (this.lifetime.signal.aborted) throw sessionLost();
    const response = await this.endpoint.post(message, {
      signal,
      headers: {},
      url: this.postUrl,
      cookies: this.cookies,
    });
    await discard(response);
    if (!response.ok) throw response.status === 404 ? sessionLost() : httpFailure(response.status);
  }

  async listen(signal: AbortSignal): Promise<AsyncIterable<Message>> {
    if (this.lifetime.signal.aborted) throw sessionLost();
    const name = randomId();
    return this.drain(name, this.switchboard.openListener(name, reservationFor(this.endpoint.address, signal)), signal);
  }

  async close(): Promise<void> {
    this.lifetime.abort();
  }

  private async *drain(name: string, mailbox: Mailbox, signal: AbortSignal): AsyncGenerator<Message> {
    try {
      yield* mailbox.read(signal);
    } finally {
      this.switchboard.remove(name);
    }
  }

  private async pump(events: Events): Promise<void> {
    let failure = new UpstreamFailure("unreachable", "unknown", "closed its stream");
    try {
      await this.switchboard.routeAll(this.endpoint.messagesIn(events), this, this.lifetime.signal);
    } catch (error) {
      failure = UpstreamFailure.from(error);
    }
    this.lifetime.abort();
    this.switchboard.fail(failure);
  }
}
