import { unlessAborted } from "../../async/timing.ts";
import {
  failure,
  idKey,
  type Message,
  metaOf,
  methodNotFound,
  type OneWayMessage,
  type RpcRequest,
} from "../../mcp/jsonrpc.ts";
import { randomId } from "../../security/digest.ts";
import { type Channel, cancelReason } from "../../upstream/channel.ts";
import { type FailureData, UpstreamFailure } from "../../upstream/failure.ts";
import type { Env, Remote } from "../env.ts";
import { connectionLost, pack, type Relay, type RelayRoute, relayOf, unpack } from "./relay.ts";

/** A channel whose streams are held by a Relay object. */
export class RelayedChannel implements Channel {
  private readonly relay: Remote<Relay>;
  private hasNoStream = false;

  constructor(
    env: Env,
    protected readonly route: RelayRoute,
  ) {
    this.relay = relayOf(env, route.session.relay);
  }

  async *request(message: RpcRequest, signal: AbortSignal): AsyncGenerator<Message> {
    await this.start(message);
    for await (const received of this.messages(idKey(message.id), signal)) yield withTokenOf(message, received);
  }

  /** Uses the request's unique id as its progress token, since clients that share a session may pick the same token. */
  start(message: RpcRequest): Promise<void> {
    const meta = metaOf(message.params);
    const params =
      meta.progressToken === undefined
        ? message.params
        : { ...message.params, _meta: { ...meta, progressToken: message.id } };
    return succeeded(this.relay.start(this.route, pack({ ...message, params })));
  }

  send(message: OneWayMessage): Promise<void> {
    return succeeded(this.relay.send(this.route, pack(message)));
  }

  async listen(signal: AbortSignal): Promise<AsyncIterable<Message>> {
    const name = randomId();
    await succeeded(this.relay.listen(this.route, name));
    return this.unprompted(name, signal);
  }

  close(): Promise<void> {
    return this.relay.close().catch(() => undefined);
  }

  /** Yields messages in the batches in which they arrived. A reader can stop and resume, but not after aborting. */
  async *batches(name: string, signal: AbortSignal): AsyncGenerator<Message[]> {
    try {
      for (;;) {
        const { messages, end, hasNoStream } = await unlessAborted(this.relay.take(name).catch(relayFailed), signal);
        this.hasNoStream = hasNoStream === true;
        yield messages.splice(0).map(unpack);
        if (end === true) return;
        if (end) throw UpstreamFailure.revive(end);
      }
    } catch (error) {
      if (signal.aborted) await this.relay.drop(name, cancelReason(signal)).catch(() => undefined);
      throw UpstreamFailure.from(error);
    }
  }

  /** The object may learn only after a while that the server has no stream. The stream then ends with that error. */
  private async *unprompted(name: string, signal: AbortSignal): AsyncGenerator<Message> {
    yield* this.messages(name, signal);
    if (this.hasNoStream) yield failure(null, methodNotFound("GET"));
  }

  private async *messages(name: string, signal: AbortSignal): AsyncGenerator<Message> {
    for await (const batch of this.batches(name, signal)) yield* batch;
  }
}

/** Restores the waiting request's own progress token. A parked call has a new one in each round. */
export function withTokenOf({ params }: RpcRequest, received: Message): Message {
  if (received.kind !== "notification" || received.method !== "notifications/progress") return received;
  return { ...received, params: { ...received.params, progressToken: metaOf(params).progressToken } };
}

function relayFailed(error: unknown): never {
  console.error("A call to a Relay object failed:", error);
  throw connectionLost();
}

async function succeeded(pending: Promise<FailureData | undefined>): Promise<void> {
  const failed = await pending.catch(relayFailed);
  if (failed) throw UpstreamFailure.revive(failed);
}
