import type { LimitFunction } from "p-limit";
import { backoffMs, pause, resolvesWithin } from "../../async/timing.ts";
import { isResponse, type Message } from "../../mcp/jsonrpc.ts";
import { roundTrip } from "../../upstream/channel.ts";
import type { Forwarder } from "../forwarder.ts";
import type { Upstream } from "../upstream.ts";

const RETRY_MS = { first: 500, longest: 300_000 };
/** A stream that lasted this long was a good one, which a host or a proxy cut. */
const STEADY_MS = 5000;
/** Some servers send no headers until they have news. Such a one gives way after this long, if another is waiting. */
const OPENING_MS = 2000;

export interface FeedSource {
  upstream: Upstream;
  newForwarder(): Forwarder;
  /** Shared by the feeds of one request. */
  connections: LimitFunction;
  /** The resources to be subscribed to. */
  uris(): string[];
  /** Undefined for a message that may not be passed on. */
  inspect(message: Message): Promise<Message | undefined>;
  /** Nothing is passed on before the client has been greeted. */
  greeted: Promise<void>;
}

/** Follows what one server says unprompted, and connects again when its stream ends. */
export class Feed {
  private readonly opening = Promise.withResolvers<void>();
  /** Resolves when the first attempt has succeeded or failed. */
  readonly opened = this.opening.promise;
  private readonly lifetime = new AbortController();
  private wasBroken = false;

  constructor(private readonly source: FeedSource) {
    void this.run().finally(this.opening.resolve);
  }

  stop(): void {
    this.lifetime.abort();
  }

  private async run(): Promise<void> {
    const { signal } = this.lifetime;
    for (let failures = 0; !signal.aborted; failures++) {
      const { isOffered, lastedMs } = await this.attempt();
      this.opening.resolve();
      if (!isOffered) return;
      if (lastedMs > STEADY_MS) failures = 0;
      await pause(backoffMs(failures, RETRY_MS), signal);
    }
  }

  /** Follows one connection. It holds a turn only until the server has answered. */
  private async attempt(): Promise<{ isOffered: boolean; lastedMs: number }> {
    const { connections, upstream } = this.source;
    const [giveWay, answered] = [new AbortController(), Promise.withResolvers<void>()];
    const { following, answeredAt } = await connections(async () => {
      const following = this.follow(AbortSignal.any([this.lifetime.signal, giveWay.signal]), answered.resolve)
        .catch(() => {
          this.wasBroken ||= !giveWay.signal.aborted;
          return true;
        })
        .finally(answered.resolve);
      while (!(await resolvesWithin(OPENING_MS, answered.promise))) if (connections.pendingCount > 0) giveWay.abort();
      return { following, answeredAt: Date.now() };
    });
    const isOffered = await following;
    const lastedMs = Date.now() - answeredAt;
    await upstream.close();
    return { isOffered, lastedMs };
  }

  /** False if the server has no such stream. */
  private async follow(signal: AbortSignal, onAnswer: () => void): Promise<boolean> {
    signal.throwIfAborted();
    const { upstream } = this.source;
    const forwarder = this.source.newForwarder();
    const { hasSessions } = upstream.era;
    const messages = hasSessions ? await this.listenLegacy(upstream, signal) : this.listenModern(upstream, signal);
    const connected = (): void => {
      onAnswer();
      this.connected(upstream, forwarder);
    };
    if (messages && hasSessions) connected();
    try {
      for await (const sent of messages ?? []) {
        if (isResponse(sent)) return sent.kind === "result";
        connected();
        await this.source.greeted;
        const message = await this.source.inspect(sent);
        if (message && !isResponse(message)) await forwarder.forward(message, signal);
      }
    } finally {
      forwarder.close();
    }
    return messages !== undefined;
  }

  /** A server that broke its stream may have been deployed anew, and could not announce its new tools. */
  private connected({ server }: Upstream, forwarder: Forwarder): void {
    this.opening.resolve();
    if (this.wasBroken && server.profile.offers.listChanged) forwarder.noticeNewTools();
    this.wasBroken = false;
  }

  private listenModern(upstream: Upstream, signal: AbortSignal): AsyncIterable<Message> {
    const { expose } = upstream.server;
    const uris = this.source.uris();
    const notifications = {
      toolsListChanged: true,
      promptsListChanged: expose.includes("prompts") || undefined,
      resourcesListChanged: expose.includes("resources") || undefined,
      resourceSubscriptions: uris.length > 0 ? uris : undefined,
    };
    return upstream.request(upstream.prepare("subscriptions/listen", { notifications }), signal);
  }

  private async listenLegacy(upstream: Upstream, signal: AbortSignal): Promise<AsyncIterable<Message> | undefined> {
    const messages = await upstream.listen(signal);
    // Each time, since the session may be a new one.
    await Promise.allSettled(
      this.source.uris().map((uri) => roundTrip(upstream, upstream.prepare("resources/subscribe", { uri }), signal)),
    );
    return messages;
  }
}
