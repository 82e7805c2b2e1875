import { DurableObject } from "cloudflare:workers";
import { pause, resolvesWithin, withDeadline } from "../../async/timing.ts";
import { parseJson } from "../../json/parse.ts";
import { encodeJson } from "../../json/utf8.ts";
import { envelopeOf, idKey, type Message, type RpcRequest, toMessage } from "../../mcp/jsonrpc.ts";
import type { Channel } from "../../upstream/channel.ts";
import { type Address, reservationFor } from "../../upstream/endpoint.ts";
import { type FailureData, sessionLost, UpstreamFailure } from "../../upstream/failure.ts";
import type { Connection, UpstreamSession } from "../../upstream/handshake.ts";
import { type Greeting, HANDSHAKE_MS, tryHandshake } from "../../upstream/handshake.ts";
import { type Mailbox, Switchboard } from "../../upstream/switchboard.ts";
import { openChannel, TRANSPORTS, type Transport } from "../../upstream/transports.ts";
import { Alarm } from "../alarm.ts";
import { type Env, type Remote, stub } from "../env.ts";
import { endpointOf } from "../server-access.ts";

/** How long a call waits for its client to come back with an answer, and an unused HTTP+SSE session stays open. */
export const PARK_MS = 10 * 60_000;
const LONGEST_POLL_MS = 20_000;
/** A parcel of this size plus one message of the largest size still fits in one call between objects. */
const PARCEL_BYTES = 4 * 1024 * 1024;
/** The runtime drops an object that gets no request for about a minute, open streams or not. */
const STAY_AWAKE_MS = 30_000;
/** Questions that a server asks together should reach the client together. */
const GATHER_MS = 20;
/** Some servers send no headers on their stream until they have something to say. */
const STREAM_OPENING_MS = 250;

export interface RelayRoute {
  address: Address;
  transport: Transport;
  session: UpstreamSession;
}

export interface Parcel {
  /** Messages travel as bytes, because a string may take twice as much of the 32 MiB that one call carries. */
  messages: Uint8Array[];
  end?: FailureData | true;
  /** It ended because the server has no stream to listen to, so listening again would only keep this object awake. */
  hasNoStream?: boolean;
}

/** The failure to report when the Relay object has crashed or restarted, and so has lost its streams. */
export function connectionLost(): UpstreamFailure {
  return new UpstreamFailure("unreachable", "unknown", "lost its connection to the gateway");
}

export function pack(message: Message): Uint8Array {
  return encodeJson(envelopeOf(message));
}

export function unpack(bytes: Uint8Array): Message {
  return toMessage(parseJson(new TextDecoder().decode(bytes), { levels: 2, passThrough: true }));
}

/**
 * Holds the streams of one upstream session that must outlive a request: the only stream of an HTTP+SSE server, or a
 * legacy server's call while a modern client is away fetching an answer. It stores nothing, and what it holds dies with it.
 */
export class Relay extends DurableObject<Env> {
  private readonly switchboard = new Switchboard();
  private readonly readers = new Map<string, { controller: AbortController; seenAt: number }>();
  private readonly chores = new Alarm(this.ctx.storage);
  private held: { channel: Channel; transport: Transport } | undefined;
  private stream: { opened: Promise<unknown>; controller: AbortController } | undefined;
  private hasNoStream = false;
  private usedAt = 0;

  /** Opens a session whose transport needs a relay. Release 0.1.0 passes no transport, because it had only `sse`. */
  async openSse(
    relay: string,
    address: Address,
    greeting: Greeting,
    transport: Transport = "sse",
  ): Promise<Connection> {
    const opened = await tryHandshake(endpointOf(this.env, address), transport, greeting);
    if ("failure" in opened) return opened;
    this.held = { channel: opened.channel, transport };
    this.stayAwake();
    return { session: { id: undefined, version: opened.version, relay } };
  }

  /** Sends a request. What comes back is collected with `take`, under the request's id. */
  start(route: RelayRoute, packed: Uint8Array): Promise<FailureData | undefined> {
    return this.using(route, async (channel) => {
      const message = unpack(packed) as RpcRequest;
      await this.openStream(channel).catch(() => undefined);
      const mailbox = this.switchboard.openCall(message, reservationFor(route.address));
      void deliver(channel.request(message, this.addReader(idKey(message.id))), mailbox);
    });
  }

  /** Starts collecting what the server sends unprompted, under `name`. */
  listen(route: RelayRoute, name: string): Promise<FailureData | undefined> {
    return this.using(route, async (channel) => {
      await this.openStream(channel);
      const mailbox = this.switchboard.openListener(name, reservationFor(route.address));
      if (this.hasNoStream) mailbox.close(true);
      this.addReader(name);
    });
  }

  send(route: RelayRoute, packed: Uint8Array): Promise<FailureData | undefined> {
    const message = unpack(packed) as Exclude<Message, RpcRequest>;
    return this.using(route, (channel) => withDeadline(HANDSHAKE_MS, (signal) => channel.send(message, signal)));
  }

  /** Waits for messages. An empty parcel means that there are none yet. */
  async take(name: string): Promise<Parcel> {
    const [mailbox, reader] = [this.switchboard.find(name), this.readers.get(name)];
    if (!mailbox || !reader) return { messages: [], end: connectionLost().toData() };
    reader.seenAt = Date.now();
    this.stayAwake();
    await resolvesWithin(LONGEST_POLL_MS, mailbox.ready());
    if (mailbox.queue.some(({ kind }) => kind === "request")) await pause(GATHER_MS);

    const messages = packSome(mailbox.queue);
    mailbox.releaseIfEmpty();
    const end = mailbox.queue.length === 0 ? mailbox.end : undefined;
    if (end) this.forget(name);
    return { messages, end: end instanceof UpstreamFailure ? end.toData() : end, hasNoStream: this.hasNoStream };
  }

  /** Abandons a request, which cancels it at the server, or stops listening. */
  drop(name: string, reason?: string): void {
    this.readers.get(name)?.controller.abort(reason);
    this.forget(name);
  }

  async close(): Promise<void> {
    const { held } = this;
    this.held = undefined;
    this.stream?.controller.abort();
    for (const name of this.readers.keys()) this.drop(name);
    // A streamable HTTP session goes on without this object.
    if (held && TRANSPORTS[held.transport].needsRelay) await held.channel.close();
  }

  override alarm(): Promise<void> {
    return this.chores.run(async () => {
      const now = Date.now();
      for (const [name, { seenAt }] of this.readers) if (seenAt <= now - PARK_MS) this.drop(name);
      const idleMs = this.held && TRANSPORTS[this.held.transport].needsRelay ? PARK_MS : STAY_AWAKE_MS;
      if (this.readers.size > 0 || this.usedAt > now - idleMs) return now + STAY_AWAKE_MS;
      await Promise.all([this.close(), this.ctx.storage.deleteAll()]);
      return undefined;
    });
  }

  private async using(
    { address, transport, session }: RelayRoute,
    work: (channel: Channel) => Promise<void>,
  ): Promise<FailureData | undefined> {
    if (!this.held && !TRANSPORTS[transport].needsRelay) {
      const channel = await openChannel(endpointOf(this.env, address), transport, { session });
      this.held ??= { transport, channel };
    }
    if (!this.held) return sessionLost().toData();
    this.stayAwake();
    return work(this.held.channel).then(
      () => undefined,
      (error: unknown) => UpstreamFailure.from(error).toData(),
    );
  }

  /** Opens the session's general stream, because a server may also ask its questions there. */
  private openStream(channel: Channel): Promise<unknown> {
    if (this.stream) return this.stream.opened;
    const controller = new AbortController();
    const opening = channel.listen(controller.signal);
    this.stream = { controller, opened: Promise.race([opening, pause(STREAM_OPENING_MS)]) };
    void this.follow(channel, opening, controller.signal);
    return this.stream.opened;
  }

  private async follow(channel: Channel, opening: ReturnType<Channel["listen"]>, signal: AbortSignal): Promise<void> {
    let end: UpstreamFailure | true = true;
    try {
      const messages = await opening;
      this.hasNoStream = !messages;
      if (messages) await this.switchboard.routeAll(messages, channel, signal);
    } catch (error) {
      end = UpstreamFailure.from(error);
    }
    // The next listener to come opens the stream again.
    if (!this.hasNoStream) this.stream = undefined;
    for (const mailbox of this.switchboard.listeners.values()) mailbox.close(end);
  }

  private addReader(name: string): AbortSignal {
    const controller = new AbortController();
    this.readers.set(name, { controller, seenAt: Date.now() });
    return controller.signal;
  }

  private forget(name: string): void {
    this.readers.delete(name);
    this.switchboard.remove(name);
  }

  private stayAwake(): void {
    this.usedAt = Date.now();
    this.chores.within(STAY_AWAKE_MS);
  }
}

/** Takes messages off a queue until they fill a parcel. */
function packSome(queue: Message[]): Uint8Array[] {
  const packed: Uint8Array[] = [];
  for (let bytes = 0; bytes < PARCEL_BYTES; ) {
    const message = queue.shift();
    if (!message) break;
    const next = pack(message);
    packed.push(next);
    bytes += next.length;
  }
  return packed;
}

async function deliver(messages: AsyncIterable<Message>, mailbox: Mailbox): Promise<void> {
  try {
    for await (const message of messages) mailbox.put(message);
  } catch (error) {
    mailbox.close(UpstreamFailure.from(error));
  }
}

export const relayOf = (env: Env, relayId: string): Remote<Relay> => stub(env.RELAYS, relayId);
