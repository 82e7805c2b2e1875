import { isResponse, type Message } from "../../mcp/jsonrpc.ts";
import { roundTrip } from "../../upstream/channel.ts";
import { pause } from "../../upstream/timing.ts";
import type { Conduit } from "../conduit.ts";
import { redact } from "../redaction.ts";
import type { ServerLink } from "../server-link.ts";

const RETRY_MS = { first: 500, longest: 60_000 };

export interface FeedSource {
  newLink(): ServerLink;
  newConduit(link: ServerLink): Conduit;
  /** The resources to be subscribed to. */
  uris(): string[];
  redacts(): boolean;
  /** Nothing is passed on before the client has been greeted. */
  greeted: Promise<void>;
}

/** Follows what one server says unprompted, and connects again when its stream ends. */
export class Feed {
  private readonly opening = Promise.withResolvers<void>();
  private readonly lifetime = new AbortController();

  constructor(private readonly source: FeedSource) {
    void this.run().finally(this.opening.resolve);
  }

  /** Resolves when the first attempt has succeeded or failed. */
  get opened(): Promise<void> {
    return this.opening.promise;
  }

  stop(): void {
    this.lifetime.abort();
  }

  private async run(): Promise<void> {
    const { signal } = this.lifetime;
    for (let delay = RETRY_MS.first; !signal.aborted; delay = Math.min(delay * 2, RETRY_MS.longest)) {
      const startedAt = Date.now();
      const isOffered = await this.follow(signal).catch(() => true);
      this.opening.resolve();
      if (!isOffered) return;
      if (Date.now() - startedAt > RETRY_MS.longest) delay = RETRY_MS.first;
      await pause(delay, signal);
    }
  }

  /** False if the server has no such stream. */
  private async follow(signal: AbortSignal): Promise<boolean> {
    const link = this.source.newLink();
    const conduit = this.source.newConduit(link);
    const messages =
      link.transport === "modern" ? this.listenModern(link, signal) : await this.listenLegacy(link, signal);
    try {
      for await (const sent of messages ?? []) {
        const message = this.source.redacts() ? redact(sent) : sent;
        this.opening.resolve();
        if (isResponse(message)) return message.kind === "result";
        await this.source.greeted;
        await conduit.carry(message, signal);
      }
    } finally {
      conduit.close();
    }
    return messages !== undefined;
  }

  private listenModern(link: ServerLink, signal: AbortSignal): AsyncIterable<Message> {
    const { expose } = link.server;
    const uris = this.source.uris();
    const notifications = {
      toolsListChanged: true,
      promptsListChanged: expose.includes("prompts") || undefined,
      resourcesListChanged: expose.includes("resources") || undefined,
      resourceSubscriptions: uris.length > 0 ? uris : undefined,
    };
    return link.request(link.prepare("subscriptions/listen", { notifications }), signal);
  }

  private async listenLegacy(link: ServerLink, signal: AbortSignal): Promise<AsyncIterable<Message> | undefined> {
    const messages = await link.listen(signal);
    // Each time, since the session may be a new one.
    await Promise.allSettled(
      this.source.uris().map((uri) => roundTrip(link, link.prepare("resources/subscribe", { uri }), signal)),
    );
    this.opening.resolve();
    return messages;
  }
}
