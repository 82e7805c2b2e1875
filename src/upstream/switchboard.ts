import { unlessAborted } from "../async/timing.ts";
import { idKey, isResponse, type Message, metaOf, type RpcRequest } from "../mcp/jsonrpc.ts";
import { memoryOf } from "../mcp/large-json.ts";
import type { Reservation } from "../memory/reservation.ts";
import { answerAlone, type Channel } from "./channel.ts";
import { UpstreamFailure } from "./failure.ts";

/** Once this many messages are unread, further ones are dropped. A response is never dropped. */
const MAX_QUEUED = 1000;

/** Messages that wait for one reader. */
export class Mailbox {
  readonly queue: Message[] = [];
  /** Set when nothing more will come: to the failure, or to `true` after a response. */
  end: UpstreamFailure | true | undefined;
  private arrival = Promise.withResolvers<void>();

  constructor(
    readonly memory: Reservation,
    readonly progressToken?: string,
  ) {}

  put(message: Message): void {
    if (this.end || (this.queue.length >= MAX_QUEUED && !isResponse(message))) return;
    this.queue.push(message);
    this.memory.hold(memoryOf(message));
    if (isResponse(message)) this.end = true;
    this.wake();
  }

  close(end: UpstreamFailure | true): void {
    this.end ??= end;
    this.wake();
  }

  /** Resolves when there is a message to read, or the mailbox has ended. */
  ready(): Promise<void> {
    return this.queue.length > 0 || this.end ? Promise.resolve() : this.arrival.promise;
  }

  async *read(signal: AbortSignal): AsyncGenerator<Message> {
    while (this.queue.length > 0 || !this.end) {
      await unlessAborted(this.ready(), signal).catch((reason: unknown) => {
        throw UpstreamFailure.from(reason);
      });
      yield* this.queue.splice(0);
      this.releaseIfEmpty();
    }
    if (this.end !== true) throw this.end;
  }

  /** Call after taking messages off the queue. Until then, they count against those that are still to be read. */
  releaseIfEmpty(): void {
    if (this.queue.length === 0) this.memory.release();
  }

  private wake(): void {
    this.arrival.resolve();
    this.arrival = Promise.withResolvers<void>();
  }
}

/** Sorts the messages of a stream that many requests share. Mailboxes are named by request id, or by listener. */
export class Switchboard {
  readonly calls = new Map<string, Mailbox>();
  readonly listeners = new Map<string, Mailbox>();

  openCall({ id, params }: RpcRequest, memory: Reservation): Mailbox {
    const { progressToken } = metaOf(params);
    const mailbox = new Mailbox(memory, progressToken === undefined ? undefined : idKey(progressToken));
    this.calls.set(idKey(id), mailbox);
    return mailbox;
  }

  openListener(name: string, memory: Reservation): Mailbox {
    const mailbox = new Mailbox(memory);
    this.listeners.set(name, mailbox);
    return mailbox;
  }

  find(name: string): Mailbox | undefined {
    return this.calls.get(name) ?? this.listeners.get(name);
  }

  remove(name: string): void {
    const mailbox = this.find(name);
    mailbox?.close(true);
    mailbox?.memory.release();
    this.calls.delete(name);
    this.listeners.delete(name);
  }

  /** Routes messages until the stream ends. A request that has no mailbox is answered directly on `channel`. */
  async routeAll(messages: AsyncIterable<Message>, channel: Channel, signal: AbortSignal): Promise<void> {
    for await (const message of messages) {
      const takers = this.takersOf(message).filter((mailbox) => mailbox !== undefined);
      for (const mailbox of takers) mailbox.put(message);
      if (takers.length === 0 && message.kind === "request") await channel.send(answerAlone(message), signal);
    }
  }

  fail(failure: UpstreamFailure): void {
    for (const mailbox of [...this.calls.values(), ...this.listeners.values()]) mailbox.close(failure);
  }

  private takersOf(message: Message): (Mailbox | undefined)[] {
    if (isResponse(message)) return [this.calls.get(idKey(message.id))];
    const running = [...this.calls.values()].filter(({ end }) => !end);
    const listeners = [...this.listeners.values()];
    if (message.method === "notifications/progress") {
      return [running.findLast(({ progressToken }) => progressToken === idKey(message.params.progressToken ?? null))];
    }
    // A question or a log line does not say which call it belongs to, so it goes to the newest.
    if (message.kind === "request" || message.method === "notifications/message")
      return [running.at(-1) ?? listeners.at(-1)];
    return listeners.length > 0 ? listeners : [running.at(-1)];
  }
}
