import { connectionLimit } from "../async/connections.ts";
import { unlessAborted, withDeadline } from "../async/timing.ts";
import type { JsonObject } from "../json/value.ts";
import { type ClientCapabilities, exposedOnly } from "../mcp/capabilities.ts";
import type { Era } from "../mcp/eras.ts";
import type { Message, OneWayMessage, RpcRequest } from "../mcp/jsonrpc.ts";
import { MULTI_ROUND_METHODS } from "../mcp/revisions.ts";
import type { ClientProfile } from "../mcp/translate.ts";
import { ParkingChannel } from "../state/relay/parking-channel.ts";
import { RelayedChannel } from "../state/relay/relayed-channel.ts";
import type { Server } from "../state/workspace/servers.ts";
import type { Announcer } from "../state/workspace/session-tools.ts";
import { type Channel, newRequest } from "../upstream/channel.ts";
import { withCookies } from "../upstream/cookies.ts";
import { gatewayFailure, UpstreamFailure } from "../upstream/failure.ts";
import { type Greeting, HANDSHAKE_MS, type Handshake, handshake, type UpstreamSession } from "../upstream/handshake.ts";
import { openChannel, TRANSPORTS, type Transport } from "../upstream/transports.ts";
import type { CachedWorkspace } from "./cache/workspaces.ts";
import type { Config } from "./config.ts";
import type { RequestContext } from "./context.ts";
import { withRemedy } from "./personal.ts";

const TELL_MS = 2000;

/** `era` is the client's. A server that speaks both is reached in that one, which needs no translation. */
export function transportFor({ profile }: Server, era: Era): Transport {
  return era.hasSessions && profile.alsoLegacy ? "legacy" : profile.transport;
}

export function serverEra(server: Server, clientEra: Era): Era {
  return TRANSPORTS[transportFor(server, clientEra)].era;
}

/** Requests with one key share an upstream session. A legacy client's capabilities are fixed by its own session. */
export function upstreamKey(server: Server, era: Era, capabilities: ClientCapabilities): string {
  const declared = era.hasSessions ? server.expose.join() : JSON.stringify(exposedOnly(capabilities, server.expose));
  return `${server.name} ${server.upstream_id} ${transportFor(server, era)} ${declared}`;
}

/** One agent's channel to one server. It picks the transport, opens the session, and opens it again if the server forgot it. */
export class Upstream implements Channel {
  readonly era: Era;
  private readonly transport: Transport;
  /** What the server is told the client can do. */
  readonly capabilities: ClientCapabilities;
  private apart: Channel | undefined;

  constructor(
    private readonly ctx: RequestContext,
    private readonly workspace: CachedWorkspace,
    readonly server: Server,
    private readonly client: ClientProfile,
    private session?: UpstreamSession,
  ) {
    this.transport = transportFor(server, ctx.era);
    this.era = TRANSPORTS[this.transport].era;
    this.capabilities = exposedOnly(client.capabilities, server.expose);
  }

  /** The session in use, for listing tools in it. Undefined if there is none, or the server keeps no sessions. */
  get announcer(): Announcer | undefined {
    const { server, transport, session } = this;
    const isKept = session && (session.id !== undefined || TRANSPORTS[transport].needsRelay);
    return isKept ? { upstreamId: server.upstream_id, transport, session } : undefined;
  }

  /** A client's request as this server takes it. */
  prepare(method: string, params: JsonObject): RpcRequest {
    const prepared = this.era.params(params, { capabilities: this.capabilities, logLevel: this.client.logLevel });
    const { requestState, inputResponses } = params;
    return newRequest(method, this.parks(method) ? { ...prepared, requestState, inputResponses } : prepared);
  }

  async *request(message: RpcRequest, signal: AbortSignal, headers?: Record<string, string>): AsyncGenerator<Message> {
    const use = this.parks(message.method) ? "parking" : "plain";
    for (let isRetry = false; ; isRetry = true) {
      try {
        const channel = await this.channel(use, signal, isRetry ? this.session : undefined);
        return yield* this.exchange(channel, message, signal, headers);
      } catch (error) {
        // A lost or refused session proves that the request did not run, so this is the one case in which it is sent again.
        if (isRetry || !isSessionLost(error)) throw withRemedy(this.ctx, this.server, error);
      }
    }
  }

  async send(message: OneWayMessage, signal: AbortSignal): Promise<void> {
    const channel = await this.channel("plain", signal);
    await channel.send(message, signal).finally(() => this.keepCookies(channel));
  }

  async listen(signal: AbortSignal): Promise<AsyncIterable<Message> | undefined> {
    // A Relay object is billed for as long as it holds a stream, so none does for a server that exposes only tools.
    const exposesMore = this.server.expose.length > 0;
    if (TRANSPORTS[this.transport].needsRelay && !exposesMore) return this.listenApart(signal);
    // A session has one such stream, and a modern client may listen several times over.
    const use = exposesMore && !this.ctx.era.hasSessions ? "shared" : "plain";
    const listen = (channel: Channel): ReturnType<Channel["listen"]> =>
      channel.listen(signal).finally(() => this.keepCookies(channel));
    try {
      return await listen(await this.channel(use, signal));
    } catch (error) {
      if (!isSessionLost(error)) throw error;
      return listen(await this.channel(use, signal, this.session));
    }
  }

  /** The agent's session belongs to the Agent object, which ends it. */
  async close(): Promise<void> {
    await this.apart?.close();
    this.apart = undefined;
  }

  /** Listens in a session of its own, which lasts as long as the stream. It hears what the server tells every client. */
  private async listenApart(signal: AbortSignal): ReturnType<Channel["listen"]> {
    const endpoint = await this.workspace.endpoint(this.ctx.env, this.server);
    const open = (opening: AbortSignal): Promise<Handshake> =>
      handshake(endpoint, this.transport, this.greeting, opening);
    this.apart = (await withDeadline(HANDSHAKE_MS, open, signal)).channel;
    return this.apart.listen(signal);
  }

  /** A modern client sets its log level for each request, so its session asks for all and Wicket filters. */
  private get greeting(): Greeting {
    return { capabilities: this.capabilities, logLevel: this.ctx.era.hasSessions ? this.client.logLevel : "debug" };
  }

  private async *exchange(channel: Channel, ...sending: Parameters<Channel["request"]>): AsyncGenerator<Message> {
    try {
      for await (const received of channel.request(...sending)) {
        await this.keepCookies(channel);
        yield received;
      }
    } finally {
      await this.keepCookies(channel);
    }
  }

  /** New cookies are stored before the client hears anything, so that its next request carries them. */
  private keepCookies({ cookies }: Channel): Promise<void> | undefined {
    const { ctx, session } = this;
    const changes = cookies?.takeChanges();
    if (!session || !changes?.length) return undefined;
    this.session = { ...session, cookies: withCookies(session.cookies ?? [], changes) };
    const key = upstreamKey(this.server, ctx.era, this.capabilities);
    return ctx.agent.keepCookies(ctx.owner, key, session.relay, changes).catch(() => undefined);
  }

  /** Whether a legacy server may ask a modern client something, which needs its call held open between requests. */
  private parks(method: string): boolean {
    const canBeAsked = Object.keys(this.capabilities).length > 0 && MULTI_ROUND_METHODS.includes(method);
    return canBeAsked && this.era.asksOnStream && !this.ctx.era.asksOnStream;
  }

  private async channel(
    use: "plain" | "shared" | "parking",
    signal: AbortSignal,
    lost?: UpstreamSession,
  ): Promise<Channel> {
    const { ctx, server, transport } = this;
    if (this.apart) return this.apart;
    try {
      const endpoint = await this.workspace.endpoint(ctx.env, server);
      if (!this.era.hasSessions) return await openChannel(endpoint, transport);
      const { address } = endpoint;
      if (!this.session || lost) {
        const request = {
          key: upstreamKey(server, ctx.era, this.capabilities),
          server: server.name,
          upstreamId: server.upstream_id,
          address,
          transport,
          greeting: this.greeting,
        };
        const connecting = ctx.agent
          .connectUpstream(ctx.owner, request, lost)
          .catch((error: unknown) => Promise.reject(gatewayFailure(error)));
        const connection = await unlessAborted(connecting, signal);
        if ("failure" in connection) throw UpstreamFailure.revive(connection.failure);
        this.session = connection.session;
      }
      signal.throwIfAborted();
      const route = { address, transport, session: this.session };
      if (use === "parking") return new ParkingChannel(ctx.env, route, this.capabilities);
      if (use === "shared" || TRANSPORTS[transport].needsRelay) return new RelayedChannel(ctx.env, route);
      return await openChannel(endpoint, transport, { session: this.session });
    } catch (error) {
      throw UpstreamFailure.from(error).beforeSending();
    }
  }
}

function isSessionLost(error: unknown): boolean {
  return error instanceof UpstreamFailure && (error.kind === "session_lost" || error.suspectsSession === true);
}

/** Tells the servers that a legacy session has reached so far. The others learn it in their handshake. */
export async function withConnectedServers(
  ctx: RequestContext,
  { workspace }: Config,
  tell: (upstream: Upstream, signal: AbortSignal) => Promise<void>,
): Promise<void> {
  const client = ctx.session?.profile;
  if (!client) return;
  const connected = await ctx.agent.connectedLinks(ctx.owner);
  const upstreams = workspace.servers
    .filter((server) => connected.includes(upstreamKey(server, ctx.era, client.capabilities)))
    .map((server) => new Upstream(ctx, workspace, server, client));
  await connectionLimit().map(upstreams, (upstream) =>
    withDeadline(TELL_MS, (signal) => tell(upstream, signal)).catch(() => undefined),
  );
}
