import { connectionLimit } from "../../async/connections.ts";
import { backoffMs, pause, resolvesWithin } from "../../async/timing.ts";
import type { JsonObject } from "../../json/value.ts";
import { type Message, notification, RpcError } from "../../mcp/jsonrpc.ts";
import { Meta } from "../../mcp/revisions.ts";
import type { Subscription } from "../../state/agent/sessions.ts";
import { ANNOUNCED_MS } from "../../state/workspace/leases.ts";
import type { Server } from "../../state/workspace/servers.ts";
import { listedRoutes } from "../cache/listed-routes.ts";
import { inspect } from "../call/inspect.ts";
import { ShownRecord } from "../call/shown.ts";
import { type Config, isInView } from "../config.ts";
import type { RequestContext } from "../context.ts";
import { Forwarder, type StreamPurpose } from "../forwarder.ts";
import { HEARTBEAT_MS } from "../http/reply.ts";
import { lacksCredential } from "../personal.ts";
import { serverEra, Upstream, upstreamKey } from "../upstream.ts";
import { Feed } from "./feed.ts";

/**
 * The workspace announces its changes, so a stream looks only for a policy written straight to KV, and ever less often.
 * The longest wait is short enough for the announcements to go on.
 */
const POLL_MS = { first: 4000, longest: ANNOUNCED_MS / 2 };
/** A server's message passes only under a key and a policy that were checked this recently. */
const TRUSTED_MS = 4000;
const MAX_FAILED_CHECKS = 3;
const FEEDS_OPEN_MS = 400;

const SOURCES = ["workspace", "policy", "baseline", "fault"] as const;
const LISTS = ["tools", "prompts", "resources"] as const;
type List = (typeof LISTS)[number];

/** A stream that belongs to no call. It tells the client of changes, the workspace's and the servers'. */
export class Watch {
  private readonly feeds = new Map<string, Feed>();
  private readonly connections = connectionLimit();
  private readonly greeted = Promise.withResolvers<void>();
  private readonly end = new AbortController();
  private isOver = false;
  private check: { at: number; done: Promise<void> } = { at: Date.now(), done: Promise.resolve() };

  constructor(
    private readonly ctx: RequestContext,
    private config: Config,
    private readonly subscriptions: () => Subscription[],
    private readonly purpose: StreamPurpose = {},
  ) {}

  /**
   * Runs until the client leaves, or the configuration can no longer be read, as when the request has used up the
   * platform's allowance of subrequests. Throws if the key or the session stops working.
   */
  async run(greet: () => Promise<void>): Promise<void> {
    const { reply, listener } = this.ctx;
    const ended = AbortSignal.any([reply.gone, listener.cancelled, this.end.signal]);
    try {
      // Listening comes first, so that nothing that happens after the greeting is missed.
      this.reconcileFeeds();
      const opened = Promise.all(Array.from(this.feeds.values(), (feed) => feed.opened));
      await Promise.all([listener.connect(), resolvesWithin(FEEDS_OPEN_MS, opened, ended)]);
      await greet();
      this.greeted.resolve();
      reply.keepAlive(HEARTBEAT_MS.idle);

      for (let polls = 0; !ended.aborted; ) {
        const change = listener.nextChange;
        await this.startCheck();
        polls = (await resolvesWithin(backoffMs(polls, POLL_MS), change, ended)) ? 0 : polls + 1;
      }
    } finally {
      this.isOver = true;
      for (const feed of this.feeds.values()) feed.stop();
      listener.close();
    }
    if (this.end.signal.reason instanceof RpcError) throw this.end.signal.reason;
    // The client hears of no more changes on this stream, so it had better list again.
    if (this.end.signal.aborted) for (const list of LISTS) if (signature(this.config, list)) await this.announce(list);
  }

  /** Checks run in turn, so that an older configuration cannot replace a newer. One that fails ends the stream. */
  private startCheck(): Promise<void> {
    const done = this.check.done.then(() => this.confirm()).catch((error: unknown) => this.end.abort(error));
    this.check = { at: Date.now(), done };
    return done;
  }

  private async confirm(failures = 0): Promise<void> {
    try {
      await this.update(await this.ctx.confirm());
    } catch (error) {
      if (error instanceof RpcError || failures + 1 === MAX_FAILED_CHECKS) throw error;
      await pause(backoffMs(failures, { ...POLL_MS, first: 1000 }), this.ctx.reply.gone);
      await this.confirm(failures + 1);
    }
  }

  private async update(next: Config): Promise<void> {
    const previous = this.config;
    this.config = next;
    if (!this.isOver) this.reconcileFeeds();
    if (SOURCES.every((source) => previous[source] === next[source])) return;
    for (const list of LISTS) if (mayDiffer(list, previous, next)) await this.announce(list);
  }

  private async announce(list: List): Promise<void> {
    const { subscription } = this.purpose;
    const method = `notifications/${list}/list_changed`;
    const params: JsonObject = subscription ? { _meta: { [Meta.subscriptionId]: subscription.id } } : {};
    if (subscription?.wants(method, undefined) ?? true) await this.ctx.reply.send(notification(method, params));
  }

  private reconcileFeeds(): void {
    const { client, era } = this.ctx;
    const { fault, workspace } = this.config;
    const servers = fault ? [] : workspace.servers.filter((server) => this.isWorthFollowing(server));
    // A modern server takes its subscriptions when the stream opens, so new ones need a new stream.
    const keyOf = (server: Server): string =>
      JSON.stringify([
        upstreamKey(server, era, client.capabilities),
        server.expose,
        !serverEra(server, era).hasSessions && this.urisAt(server),
      ]);
    const wanted = new Map(servers.map((server) => [keyOf(server), server]));

    for (const [key, feed] of this.feeds) {
      if (!wanted.has(key) && this.feeds.delete(key)) feed.stop();
    }
    for (const [key, server] of wanted) {
      if (!this.feeds.has(key)) this.feeds.set(key, this.newFeed(server));
    }
  }

  private newFeed(server: Server): Feed {
    const { ctx, purpose } = this;
    const upstream = new Upstream(ctx, this.config.workspace, server, ctx.client);
    return new Feed({
      upstream,
      connections: this.connections,
      newForwarder: () => new Forwarder(ctx, upstream, () => this.config, purpose),
      uris: () => this.urisAt(server),
      inspect: (message) => this.inspect(server, message),
      greeted: this.greeted.promise,
    });
  }

  private async inspect(server: Server, sent: Message): Promise<Message | undefined> {
    await (Date.now() < this.check.at + TRUSTED_MS ? this.check.done : this.startCheck());
    const { ctx, config } = this;
    if (!config.rules || this.end.signal.aborted) return undefined;
    const target = { server, method: "subscriptions/listen", params: {} };
    const [verdict, record] = [
      config.rules.permitExposed(server.name),
      new ShownRecord(ctx, `the stream of ${server.name}`),
    ];
    const message = await inspect(ctx, { config, verdict, target, record }, sent);
    return message.kind === "failed" || message.kind === "withheld" ? undefined : message;
  }

  private isWorthFollowing(server: Server): boolean {
    if (lacksCredential(server) || !isInView(this.config, server.name)) return false;
    const { offers } = server.profile;
    const { era } = this.ctx;
    const logsUnprompted = offers.logging && era.hasSessions && serverEra(server, era).hasSessions;
    return offers.listChanged || server.expose.length > 0 || logsUnprompted;
  }

  private urisAt({ name, expose }: Server): string[] {
    const { rules } = this.config;
    if (!rules || !expose.includes("resources")) return [];
    return this.subscriptions().flatMap(({ server, uri }) => (server === name && rules.isReadable(uri) ? uri : []));
  }
}

/** Whether a list may differ between two configurations. */
function mayDiffer(list: List, one: Config, other: Config): boolean {
  if (signature(one, list) !== signature(other, list)) return true;
  if (list !== "tools" || other.rules?.toolSearch) return false;
  const [before, after] = [listedRoutes(one), listedRoutes(other)];
  return (
    before.length !== after.length ||
    before.some(({ name, hash }, at) => name !== after[at]?.name || hash !== after[at].hash)
  );
}

/** Empty for a list that no server exposes. */
function signature({ workspace, policy, baseline, fault }: Config, list: List): string {
  const sources =
    list === "tools"
      ? [list]
      : workspace.exposing(list).map(({ name, upstream_id, prefix }) => name + upstream_id + prefix);
  return sources.length === 0 ? "" : [policy.label, policy.revision, baseline.revision, fault?.rule, ...sources].join();
}
