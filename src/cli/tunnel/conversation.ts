import type { Json } from "../../json/value.ts";
import {
  idKey,
  isResponse,
  type Message,
  metaOf,
  notification,
  type RpcNotification,
  type RpcRequest,
  type RpcResponse,
} from "../../mcp/jsonrpc.ts";
import { TOO_LARGE } from "../../mcp/large-json.ts";
import { Meta } from "../../mcp/revisions.ts";
import { answerAlone } from "../../upstream/channel.ts";
import { protocolFailure, UpstreamFailure } from "../../upstream/failure.ts";
import type { Line } from "../process/lines.ts";
import { type Launch, messageIn, ServerProcess } from "../process/server-process.ts";
import type { Report } from "./backend.ts";
import type { Sink } from "./reply.ts";

const MAX_UNREAD_BYTES = 32 * 1024 * 1024;
const MAX_NOISE_SHOWN = 2000;

/** Where messages go, and the gateway's session that they are for. */
export interface Taker {
  sink: Sink;
  owner: string;
}

interface Call extends Taker {
  /** The client's own. The server gets the request's id, since two clients may choose the same token. */
  progressToken: Json | undefined;
}

/** One running process. It sorts the process's messages to the calls and streams that they belong to. */
export class Conversation {
  /** Resolves to how the process ended, after its last message has been passed on. */
  readonly ended: Promise<string>;
  isOver = false;
  private readonly process: ServerProcess;
  private readonly calls = new Map<string, Call>();

  /** `listeners` are the streams of unprompted messages. They outlast the process. */
  constructor(
    launch: Launch,
    private readonly listeners: ReadonlySet<Taker>,
    private readonly isShared: boolean,
    private readonly report: Report,
  ) {
    this.process = new ServerProcess(launch, report);
    this.ended = this.run(launch);
  }

  get isBusy(): boolean {
    return this.calls.size > 0;
  }

  /** Throws `UpstreamFailure`. */
  call(request: RpcRequest, taker: Taker): void {
    const meta = metaOf(request.params);
    const { progressToken } = meta;
    const params = { ...request.params, _meta: { ...meta, progressToken: request.id } };
    this.send(progressToken === undefined ? request : { ...request, params });
    this.calls.set(idKey(request.id), { ...taker, progressToken });
  }

  /** Stops waiting for a call. With `cancel`, the server is told to stop it too. */
  forget({ id }: RpcRequest, cancel: boolean): void {
    if (this.calls.delete(idKey(id)) && cancel)
      this.process.send(notification("notifications/cancelled", { requestId: id }));
  }

  /** Makes a request of the tunnel's own. Throws `UpstreamFailure`. */
  ask(request: RpcRequest): Promise<RpcResponse> {
    return new Promise((resolve, fail) => {
      const put = (message: Message): boolean => {
        if (isResponse(message)) resolve(message);
        return isResponse(message);
      };
      this.call(request, { owner: "", sink: { put, fail } });
    });
  }

  /** Throws `UpstreamFailure`. */
  send(message: Message): void {
    if (this.isOver) throw new UpstreamFailure("unreachable", "not_sent", "has just ended");
    if (this.process.unread > MAX_UNREAD_BYTES)
      throw new UpstreamFailure("unreachable", "not_sent", "does not read what it is sent");
    this.process.send(message);
  }

  async stop(): Promise<void> {
    this.isOver = true;
    await this.process.stop();
    await this.ended;
  }

  private async run({ command }: Launch): Promise<string> {
    for await (const line of this.process.lines()) {
      const message = line.isTooLong ? undefined : messageIn(line.text);
      if (message) await this.route(message);
      else if (line.text.trim()) this.unreadable(line);
    }
    const wasStopped = this.isOver;
    this.isOver = true;
    // A process that closes its output can answer nothing more.
    await this.process.stop();
    const end = await this.process.ended;
    if (!wasStopped) this.report(`${command} ${end}.`);
    const delivery = this.process.hasStarted ? "unknown" : "not_sent";
    const message = wasStopped ? "was stopped by its tunnel" : `${end} (its tunnel's terminal has more)`;
    for (const { sink } of this.calls.values()) sink.fail(new UpstreamFailure("unreachable", delivery, message));
    this.calls.clear();
    return end;
  }

  private async route(message: Message): Promise<void> {
    if (isResponse(message)) {
      const call = this.calls.get(idKey(message.id));
      this.calls.delete(idKey(message.id));
      await call?.sink.put(message);
    } else if (message.method === "notifications/progress") {
      const call = this.calls.get(idKey(message.params.progressToken ?? null));
      if (call?.progressToken !== undefined)
        await call.sink.put({ ...message, params: { ...message.params, progressToken: call.progressToken } });
    } else {
      let isTaken = false;
      for (const { sink } of this.takersOf(message)) isTaken = (await sink.put(message)) || isTaken;
      if (message.kind === "request" && !isTaken && this.process.unread <= MAX_UNREAD_BYTES)
        this.process.send(answerAlone(message));
    }
  }

  private takersOf({ kind, method, params }: RpcRequest | RpcNotification): Taker[] {
    if (method === "ping") return [];
    const subscription = metaOf(params)[Meta.subscriptionId];
    if (subscription !== undefined) return [this.calls.get(idKey(subscription)) ?? []].flat();
    const [calls, listeners] = [[...this.calls.values()], [...this.listeners]];
    if (kind === "notification" && /\/(?:list_changed|updated)$/.test(method))
      return listeners.length > 0 ? listeners : calls.slice(-1);
    // A question or a log line does not say which call it belongs to, so it goes to the newest. In a shared process it
    // goes to nobody unless all running calls are one session's, because it might be another agent's.
    if (!this.isShared) return (calls.length > 0 ? calls : listeners).slice(-1);
    const asking = calls.filter(({ owner }) => owner !== "");
    return asking.every(({ owner }) => owner === asking[0]?.owner) ? asking.slice(-1) : [];
  }

  /** A broken response fails its call, which would otherwise wait until its timeout. All else is the server's log. */
  private unreadable({ text, isTooLong }: Line): void {
    const [, id] = /"id"\s*:\s*("wicket-[\da-f-]{36}")/.exec(text) ?? [];
    const isAnswer = isTooLong || /^\s*\{.*"(?:result|error)"\s*:/.test(text);
    const call = isAnswer && id ? this.calls.get(id) : undefined;
    const fault = isTooLong ? TOO_LARGE : "answered with something other than JSON-RPC";
    if (call && id) this.calls.delete(id);
    call?.sink.fail(protocolFailure(fault));
    this.report(call || isTooLong ? `It ${fault}.` : text.slice(0, MAX_NOISE_SHOWN));
  }
}
