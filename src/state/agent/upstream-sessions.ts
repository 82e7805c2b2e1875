import type { LRUCache } from "lru-cache";
import { connectionLimit } from "../../async/connections.ts";
import { randomId } from "../../security/digest.ts";
import { type Cookie, withCookies } from "../../upstream/cookies.ts";
import type { Address } from "../../upstream/endpoint.ts";
import { type Connection, type Greeting, tryHandshake, type UpstreamSession } from "../../upstream/handshake.ts";
import { openChannel, TRANSPORTS, type Transport } from "../../upstream/transports.ts";
import type { Database } from "../database.ts";
import type { Env } from "../env.ts";
import { relayOf } from "../relay/relay.ts";
import { endpointOf } from "../server-access.ts";
import { workspaceOf } from "../workspace/workspace.ts";
import { isUseDue, MAX_SESSIONS, SESSION_IDLE_MS } from "./sessions.ts";

const MAX_UPSTREAM_SESSIONS = 2 * MAX_SESSIONS;
/** Closing a session takes one request, and an alarm may make only a limited number of requests. */
const MAX_TOLD_AT_ONCE = 100;

/** How to open a session with a legacy server. Requests with the same `key` share a session. */
export interface SessionRequest {
  key: string;
  server: string;
  upstreamId: string;
  address: Address;
  transport: Transport;
  greeting: Greeting;
}

export interface EndedSession {
  server: string;
  upstream_id: string;
  session: string;
}

/** The agent's sessions with legacy servers. Each belongs to one of its own sessions, and is never shared. */
export class UpstreamSessions {
  private readonly handshakes = new Map<string, Promise<Connection>>();
  private readonly memo: LRUCache<string, { session: UpstreamSession; usedAt: number }>;
  private hasGrown = false;

  constructor(
    private readonly db: Database,
    private readonly env: Env,
  ) {
    this.memo = db.memo();
  }

  use(owner: string, link: string, now: number): UpstreamSession | undefined {
    const known = this.memo.get(`${link} ${owner}`) ?? this.read(owner, link);
    if (known && isUseDue(this.db, "upstream_sessions", known, now)) {
      this.db.update("upstream_sessions", { owner, link }, { used_at: now });
      known.usedAt = now;
    }
    return known?.session;
  }

  /** The keys under which an owner has a session. */
  linksOf(owner: string): string[] {
    return this.db.column("SELECT link FROM upstream_sessions WHERE owner = ?", owner);
  }

  /** Returns the key's session, or opens one if it is missing or `lost`. Concurrent callers share one handshake. */
  connect(owner: string, request: SessionRequest, lost?: UpstreamSession): Promise<Connection> {
    const known = this.use(owner, request.key, Date.now());
    if (known && known.relay !== lost?.relay) return Promise.resolve({ session: known });
    const name = JSON.stringify([owner, request.key]);
    const opening = this.handshakes.get(name) ?? this.open(owner, request).finally(() => this.handshakes.delete(name));
    this.handshakes.set(name, opening);
    return opening;
  }

  /** Does nothing if the session, which `relay` names, has ended or been replaced. */
  keepCookies(owner: string, link: string, relay: string, changes: Cookie[]): void {
    const old = this.use(owner, link, Date.now());
    if (old?.relay !== relay) return;
    const session = JSON.stringify({ ...old, cookies: withCookies(old.cookies ?? [], changes) });
    this.memo.delete(`${link} ${owner}`);
    this.db.update("upstream_sessions", { owner, link }, { session });
  }

  removeOf(owners: string[]): EndedSession[] {
    return this.remove("owner IN (SELECT value FROM json_each(?))", JSON.stringify(owners));
  }

  /** Removes the sessions that were last used at or before `time`, and the oldest ones beyond the limit. */
  removeIdle(time: number): EndedSession[] {
    const excess = "SELECT owner, link FROM upstream_sessions ORDER BY used_at DESC LIMIT -1 OFFSET ?";
    return this.remove(`used_at <= ? OR (owner, link) IN (${excess})`, time, MAX_UPSTREAM_SESSIONS);
  }

  /** Removes the oldest sessions beyond the limit. An agent can invent labels freely, so this cannot wait for pruning. */
  removeExcess(): EndedSession[] {
    if (!this.hasGrown) return [];
    this.hasGrown = false;
    const count = this.db.value<number>("SELECT count(*) FROM upstream_sessions") ?? 0;
    return count > MAX_UPSTREAM_SESSIONS ? this.removeIdle(0) : [];
  }

  nextExpiry(): number | undefined {
    return this.db.value<number>("SELECT min(used_at) + ? FROM upstream_sessions", SESSION_IDLE_MS);
  }

  /** Closes ended sessions at their servers, which would otherwise keep them until they expire. Never throws. */
  async tellServers(workspaceId: string, ended: EndedSession[]): Promise<void> {
    const endAll = async (sessions: EndedSession[] = []): Promise<void> => {
      const [first] = sessions;
      const server = first && (await workspaceOf(this.env, workspaceId).contact(first.server, first.upstream_id));
      if (!server) return;
      // A modern server has sessions only where it also speaks the legacy protocol.
      const transport = TRANSPORTS[server.transport].era.hasSessions ? server.transport : "legacy";
      for (const { session } of sessions.slice(0, MAX_TOLD_AT_ONCE)) {
        const ended: UpstreamSession = JSON.parse(session);
        const holder = TRANSPORTS[transport].needsRelay
          ? relayOf(this.env, ended.relay)
          : await openChannel(endpointOf(this.env, server.address), transport, { session: ended });
        await holder.close();
      }
    };
    const byServer = Object.values(Object.groupBy(ended, (each) => each.server + each.upstream_id));
    await connectionLimit().map(byServer, (sessions) => endAll(sessions).catch(() => undefined));
  }

  private read(owner: string, link: string): { session: UpstreamSession; usedAt: number } | undefined {
    const query = "SELECT session, used_at FROM upstream_sessions WHERE owner = ? AND link = ?";
    const row = this.db.one<{ session: string; used_at: number }>(query, owner, link);
    const known = row && { session: JSON.parse(row.session), usedAt: row.used_at };
    this.memo.set(`${link} ${owner}`, known);
    return known;
  }

  private remove(where: string, ...bindings: (string | number)[]): EndedSession[] {
    this.memo.clear();
    const query = `DELETE FROM upstream_sessions WHERE ${where} RETURNING server, upstream_id, session`;
    return this.db.all(query, ...bindings);
  }

  private async open(owner: string, request: SessionRequest): Promise<Connection> {
    const { key, server, upstreamId, address, transport, greeting } = request;
    const relay = randomId();
    const connection = TRANSPORTS[transport].needsRelay
      ? await relayOf(this.env, relay).openSse(relay, address, greeting, transport)
      : await this.greet(relay, address, greeting, transport);
    if ("session" in connection) {
      const session = JSON.stringify(connection.session);
      this.memo.delete(`${key} ${owner}`);
      this.hasGrown = true;
      this.db.put("upstream_sessions", {
        owner,
        link: key,
        server,
        upstream_id: upstreamId,
        session,
        used_at: Date.now(),
      });
    }
    return connection;
  }

  private async greet(relay: string, address: Address, greeting: Greeting, transport: Transport): Promise<Connection> {
    const opened = await tryHandshake(endpointOf(this.env, address), transport, greeting);
    if ("failure" in opened) return opened;
    const { channel, version } = opened;
    return { session: { id: channel.sessionId, version, relay, cookies: channel.cookies?.cookies } };
  }
}
