import { backoffMs, pause, unlessAborted } from "../async/timing.ts";
import { parseJson } from "../json/parse.ts";
import { idKey, isResponse, type RpcResponse, toMessage } from "../mcp/jsonrpc.ts";
import { randomId } from "../security/digest.ts";
import type { AgentEvent, ListenerName } from "../state/agent/listeners.ts";
import type { Env } from "../state/env.ts";

const RECONNECT_MS = { first: 500, longest: 30_000 };

/** The listener that asked the question with this id. */
export function listenerOfQuestion(id: string): string {
  return id.split(".")[0] ?? "";
}

/** Hears from the Agent object what arrives in other isolates: a cancel, an answer, an approval, a change. */
export class Listener {
  private cancellation: AbortController | undefined;
  private readonly questions = new Map<string, (answer: RpcResponse) => void>();
  private change = Promise.withResolvers<void>();
  private connection: Promise<void> | undefined;
  private socket: WebSocket | undefined;
  private isClosed = false;
  private failures = 0;
  private seq = Infinity;
  private stoppedThrough = 0;

  constructor(
    private readonly env: Env,
    private readonly agentId: string,
    readonly name: ListenerName,
  ) {}

  /** Aborts, with the client's reason, when it cancels the request or ends the session, or an operator ends the call. */
  get cancelled(): AbortSignal {
    this.cancellation ??= new AbortController();
    return this.cancellation.signal;
  }

  get isCancelled(): boolean {
    return this.cancellation?.signal.aborted ?? false;
  }

  /** Whether an operator has ended the call. */
  get isStopped(): boolean {
    return this.seq <= this.stoppedThrough;
  }

  /** Gives the number of the admitted call, which an operator's order to end calls goes by. */
  follow(seq: number): void {
    this.seq = seq;
    this.cancelIfStopped();
  }

  /** Resolves at the next change. Take it before looking at what might change. */
  get nextChange(): Promise<void> {
    return this.change.promise;
  }

  connect(): Promise<void> {
    this.connection ??= this.open();
    return this.connection;
  }

  /** An id for a question to the client, and its answer. Only an id that is outstanding can be answered, once. */
  expectAnswer(signal: AbortSignal): { id: string; answer: Promise<RpcResponse> } {
    const id = `${this.name.id}.${randomId(6)}`;
    const answered = new Promise<RpcResponse>((resolve) => this.questions.set(idKey(id), resolve));
    return { id, answer: unlessAborted(answered, signal).finally(() => this.questions.delete(idKey(id))) };
  }

  close(): void {
    this.isClosed = true;
    this.socket?.close(1000);
    this.socket = undefined;
  }

  private async open(): Promise<void> {
    const url = `https://agent/?listener=${encodeURIComponent(JSON.stringify(this.name))}`;
    const agent = this.env.AGENTS.getByName(this.agentId);
    const socket = (await agent.fetch(url, { headers: { upgrade: "websocket" } }).catch(() => undefined))?.webSocket;
    if (!socket) return void this.reopen();
    socket.addEventListener("message", ({ data }) => this.receive(JSON.parse(String(data))));
    for (const ending of ["close", "error"] as const)
      socket.addEventListener(ending, () => void (this.socket === socket && this.reopen()));
    socket.accept();
    [this.socket, this.failures] = [socket, 0];
    if (this.isClosed) this.close();
  }

  /** A deploy restarts the object and ends its sockets. Anything may have changed meanwhile. */
  private async reopen(): Promise<void> {
    this.socket = undefined;
    await pause(backoffMs(this.failures++, RECONNECT_MS));
    if (this.isClosed) return;
    await this.open();
    if (this.socket) this.receive({ type: "changed" });
  }

  private cancelIfStopped(): void {
    if (this.isStopped) this.receive({ type: "cancelled", reason: "The gateway's operator ended the call." });
  }

  private receive(event: AgentEvent): void {
    if (event.type === "cancelled") {
      this.cancellation ??= new AbortController();
      this.cancellation.abort(event.reason);
    } else if (event.type === "stopped") {
      this.stoppedThrough = event.through;
      this.cancelIfStopped();
    } else if (event.type === "changed") {
      this.change.resolve();
      this.change = Promise.withResolvers<void>();
    } else {
      const message = toMessage(parseJson(event.message, { levels: 2 }));
      if (isResponse(message)) this.questions.get(idKey(message.id))?.(message);
    }
  }
}
