import { pause } from "../../async/timing.ts";
import { jsonBody } from "../../json/utf8.ts";
import type { Accepts } from "../../mcp/inbound.ts";
import { envelopeOf, type Message } from "../../mcp/jsonrpc.ts";
import { MEMORY_PER_BYTE } from "../../mcp/large-json.ts";
import { frame, heartbeat } from "../../mcp/sse.ts";
import type { Reservation } from "../../memory/reservation.ts";

/** The runtime notices a client that has gone only at the next write, so a heartbeat is also how a cancel is seen. */
export const HEARTBEAT_MS = { attentive: 1000, idle: 2000 };
/** The first write to a closed connection succeeds, and only draws the reset that fails a later one. */
const PROBE_PAUSES_MS = [20, 20, 40];

const STREAM_HEADERS = {
  "content-type": "text/event-stream",
  "cache-control": "no-store, no-transform",
  "x-accel-buffering": "no",
};
const JSON_HEADERS = { "content-type": "application/json", "cache-control": "no-store" };

/**
 * The HTTP response to one request. A quick answer is plain JSON, with the status that it calls for. The response
 * becomes a stream only when there is something to send first, or the answer is slow.
 */
export class Reply {
  private readonly started = Promise.withResolvers<Response>();
  readonly response = this.started.promise;
  /** Holds what a client is slow to read. */
  memory: Reservation | undefined;
  private departure: AbortController | undefined;
  private hasFailedWrite = false;
  private writer: WritableStreamDefaultWriter<Uint8Array> | undefined;
  private heartbeat: ReturnType<typeof setInterval> | undefined;
  private heartbeatMs = Infinity;
  private isFinished = false;

  constructor(
    readonly accepts: Accepts,
    private readonly request: Pick<Request, "signal">,
    readonly headers: Record<string, string>,
  ) {}

  /** Aborts when the client has gone. Made on demand, as signals are costly and a quick call needs none. */
  get gone(): AbortSignal {
    if (!this.departure) {
      this.departure = new AbortController();
      if (this.isGone) this.departure.abort();
      else this.request.signal.addEventListener("abort", () => this.departure?.abort());
    }
    return this.departure.signal;
  }

  get isGone(): boolean {
    return this.hasFailedWrite || this.request.signal.aborted;
  }

  get canStream(): boolean {
    return this.accepts.stream && !this.isFinished && !this.isGone;
  }

  /** Sends a notification or a question ahead of the answer. It is dropped if the client takes no stream. */
  send(message: Message): Promise<void> {
    return this.write(frame(envelopeOf(message)));
  }

  beat(): Promise<void> {
    return this.write(heartbeat());
  }

  /** Writes until `isGone` is up to date. A client that takes no stream gets spaces, which may precede any JSON. */
  async probe(): Promise<void> {
    for (const pauseMs of PROBE_PAUSES_MS) {
      if (this.isFinished || this.isGone) return;
      await this.push(this.accepts.stream ? heartbeat() : " ");
      await pause(pauseMs);
    }
  }

  /** From now on the client hears something at least this often. */
  keepAlive(everyMs: number): void {
    if (!this.canStream || everyMs >= this.heartbeatMs) return;
    this.stopHeartbeat();
    this.heartbeatMs = everyMs;
    this.heartbeat = setInterval(() => void this.beat(), everyMs);
  }

  /** A list is a batch's answers. Once the stream has begun, the status can no longer be told. */
  async finish(answer: Message | Message[] | undefined, status = 200): Promise<void> {
    this.stopHeartbeat();
    const envelopes = [answer ?? []].flat().map(envelopeOf);
    const [first] = envelopes;
    const json = (): ReturnType<typeof jsonBody> | undefined =>
      first && jsonBody(Array.isArray(answer) ? envelopes : first);
    if (this.writer || (status === 200 && this.accepts.stream && (!this.accepts.json || envelopes.length === 0))) {
      for (const envelope of envelopes) await this.write(frame(envelope));
      if (!this.accepts.stream) await this.push(json() ?? "");
      this.isFinished = true;
      await this.open()
        .close()
        .catch(() => undefined);
      return;
    }
    this.isFinished = true;
    if (status === 405) this.headers.allow = "POST";
    const body = json();
    this.started.resolve(
      new Response(body, { status, headers: body === undefined ? this.headers : { ...this.headers, ...JSON_HEADERS } }),
    );
  }

  private async write(bytes: Uint8Array): Promise<void> {
    if (this.canStream) await this.push(bytes);
  }

  private async push(chunk: Uint8Array | string): Promise<void> {
    this.memory?.hold(chunk.length * MEMORY_PER_BYTE);
    await this.open()
      .write(typeof chunk === "string" ? new TextEncoder().encode(chunk) : chunk)
      .catch(() => {
        this.hasFailedWrite = true;
        this.departure?.abort();
      });
    this.memory?.release(chunk.length * MEMORY_PER_BYTE);
  }

  private open(): WritableStreamDefaultWriter<Uint8Array> {
    if (!this.writer) {
      const { readable, writable } = new IdentityTransformStream();
      this.writer = writable.getWriter();
      const type = this.accepts.stream ? STREAM_HEADERS : JSON_HEADERS;
      this.started.resolve(new Response(readable, { headers: { ...this.headers, ...type } }));
    }
    return this.writer;
  }

  private stopHeartbeat(): void {
    if (this.heartbeat !== undefined) clearInterval(this.heartbeat);
  }
}
