import { LRUCache } from "lru-cache";
import { pause } from "../../async/timing.ts";
import { EVERY_CAPABILITY, exposedOnly } from "../../mcp/capabilities.ts";
import { failure, type Message, methodNotFound, type RpcRequest } from "../../mcp/jsonrpc.ts";
import { IMPLEMENTATION, MODERN_VERSION, NEWEST_LEGACY_VERSION } from "../../mcp/revisions.ts";
import { randomId } from "../../security/digest.ts";
import { messageOf, plural } from "../../text/strings.ts";
import { UpstreamFailure } from "../../upstream/failure.ts";
import type { RequestHead } from "../../upstream/tunnel/exchange.ts";
import { PERSONAL_HEADER } from "../../upstream/tunnel/protocol.ts";
import { type Launch, messageIn } from "../process/server-process.ts";
import { answerEmpty, type Backend, type HostExchange, type Report } from "./backend.ts";
import { Conversation } from "./conversation.ts";
import { TunnelReply } from "./reply.ts";
import { type Pool, StdioSession } from "./session.ts";

const MAX_SESSIONS = 10_000;
const WAIT_FOR_ROOM_MS = 10_000;

/** A shared process is offered no roots, because one agent's would then hold for all. */
const OWN_GREETING = {
  protocolVersion: NEWEST_LEGACY_VERSION,
  capabilities: exposedOnly(EVERY_CAPABILITY, ["sampling", "elicitation"]),
  clientInfo: IMPLEMENTATION,
};

export interface ProcessLimits {
  maxProcesses: number;
  /** In seconds. */
  idleTimeout: number;
  share?: boolean;
}

/** Serves a stdio command as a Streamable HTTP server would, with a process for each session. */
export class StdioBackend implements Backend, Pool {
  private readonly sessions = new LRUCache<string, StdioSession>({
    max: MAX_SESSIONS,
    dispose: (session) => void (session.isShared || session.close()),
  });
  private readonly running = new Map<Conversation, StdioSession>();
  private readonly shared = new StdioSession(this, OWN_GREETING, true);
  /** A modern server has no sessions, so one process answers everyone. */
  private readonly modern = new StdioSession(this, undefined, true);
  private readonly sweeper = setInterval(() => this.stopIdle(), 1000).unref();
  private probe: Promise<boolean> | undefined;
  private isClosed = false;

  constructor(
    private readonly launch: Launch,
    private readonly limits: ProcessLimits,
    private readonly report: Report,
  ) {}

  async serve({ method, headers }: RequestHead, body: Buffer, exchange: HostExchange): Promise<void> {
    if (headers[PERSONAL_HEADER]) {
      const cause = "is a command that runs with its host's credentials, so it cannot take personal ones";
      return exchange.fail(new UpstreamFailure("protocol", "not_sent", cause));
    }
    const message = method === "POST" ? messageIn(body.toString()) : undefined;
    const id = headers["mcp-session-id"];
    if (id === undefined) {
      if (message?.kind !== "request") return answerEmpty(exchange, 400);
      if (headers["mcp-protocol-version"] === MODERN_VERSION) return this.serveModern(message, exchange);
      return message.method === "initialize" ? this.openSession(message, exchange) : answerEmpty(exchange, 400);
    }
    const session = this.sessions.get(id);
    if (!session) return answerEmpty(exchange, 404);
    if (method === "GET") return this.listen(session, id, exchange);
    if (message?.kind === "request") return this.call(session, id, message, exchange);
    if (method === "DELETE") this.sessions.delete(id);
    else if (message) this.tell(session, message);
    else return answerEmpty(exchange, 400);
    answerEmpty(exchange, 202);
  }

  /** At the limit, the process that has been unused the longest makes room. One with a running call never does. */
  async start(session: StdioSession): Promise<Conversation> {
    const { maxProcesses } = this.limits;
    for (const giveUpAt = Date.now() + WAIT_FOR_ROOM_MS; this.running.size >= maxProcesses; await pause(20)) {
      const [oldest] = this.idle().sort(([, a], [, b]) => a.usedAt - b.usedAt);
      if (oldest && ![...this.running.keys()].some(({ isOver }) => isOver)) void oldest[0].stop();
      if (Date.now() < giveUpAt) continue;
      this.report("A request was refused, because every process is busy. Raise --max-processes, or add --share.");
      throw new UpstreamFailure(
        "unreachable",
        "not_sent",
        `is busy: its tunnel's limit is ${plural(maxProcesses, "running command")}`,
      );
    }
    if (this.isClosed) throw new UpstreamFailure("unreachable", "not_sent", "is behind a tunnel that is stopping");
    const conversation = this.spawn(session);
    this.running.set(conversation, session);
    void conversation.ended.then(() => this.running.delete(conversation));
    return conversation;
  }

  async close(): Promise<void> {
    this.isClosed = true;
    clearInterval(this.sweeper);
    await Promise.all(Array.from(this.running.keys(), (conversation) => conversation.stop()));
  }

  /** Node throws some failures to start a program, such as arguments that are too long, where it reports the others. */
  private spawn({ listeners, isShared }: StdioSession): Conversation {
    try {
      return new Conversation(this.launch, listeners, isShared, this.report);
    } catch (error) {
      this.report(`${this.launch.command} could not be started: ${messageOf(error)}`);
      throw new UpstreamFailure("unreachable", "not_sent", "could not be started (its tunnel's terminal has more)");
    }
  }

  private async openSession({ id, params }: RpcRequest, exchange: HostExchange): Promise<void> {
    const session = this.limits.share ? this.shared : new StdioSession(this, params, false);
    const hello = await session.use((started) => started.hello);
    const sessionId = randomId();
    if (hello?.kind === "result") this.sessions.set(sessionId, session);
    if (exchange.failure) this.sessions.delete(sessionId);
    else if (hello) await new TunnelReply(exchange, { "mcp-session-id": sessionId }).put({ ...hello, id });
  }

  /** A server that also keeps sessions is offered as a legacy one only, so that each agent gets its own process. */
  private async serveModern(request: RpcRequest, exchange: HostExchange): Promise<void> {
    this.probe ??= this.refusesSessions().catch((error: unknown) => {
      this.probe = undefined;
      throw error;
    });
    if (await this.probe)
      return this.call(this.modern, request.method === "subscriptions/listen" ? "" : randomId(), request, exchange);
    await new TunnelReply(exchange).put(failure(request.id, methodNotFound(request.method)));
  }

  private async refusesSessions(): Promise<boolean> {
    const session = this.limits.share ? this.shared : new StdioSession(this, OWN_GREETING, false);
    const hello = await session.use((started) => started.hello);
    if (!session.isShared) void session.close();
    return hello?.kind === "error";
  }

  private call(session: StdioSession, owner: string, request: RpcRequest, exchange: HostExchange): Promise<void> {
    return session.use(({ conversation }) => {
      if (exchange.failure) return;
      conversation.call(request, { owner, sink: new TunnelReply(exchange) });
      session.remember(request);
      // In the modern era, hanging up is the cancellation. In the legacy one the gateway sends its own.
      exchange.onFailure = (): void => conversation.forget(request, session === this.modern);
    });
  }

  private listen({ listeners }: StdioSession, owner: string, exchange: HostExchange): void {
    const sink = new TunnelReply(exchange);
    const listener = { owner, sink };
    listeners.add(listener);
    exchange.onFailure = (): void => void listeners.delete(listener);
    sink.openStream();
  }

  /** Passes a message on if the process is running. `initialized` is dropped, since the session sends its own. */
  private tell({ conversation }: StdioSession, message: Message): void {
    const isGreeting = message.kind === "notification" && message.method === "notifications/initialized";
    if (!isGreeting && conversation && !conversation.isOver) conversation.send(message);
  }

  private stopIdle(): void {
    const now = Date.now();
    for (const session of this.running.values()) if (session.isBusy) session.usedAt = now;
    for (const [conversation, { usedAt }] of this.idle())
      if (usedAt <= now - this.limits.idleTimeout * 1000) void conversation.stop();
  }

  private idle(): [Conversation, StdioSession][] {
    return [...this.running].filter(([{ isOver }, { isBusy }]) => !isOver && !isBusy);
  }
}
