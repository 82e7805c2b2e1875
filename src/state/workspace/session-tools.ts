import { withDeadline } from "../../async/timing.ts";
import { newRequest } from "../../upstream/channel.ts";
import { UpstreamFailure } from "../../upstream/failure.ts";
import type { UpstreamSession } from "../../upstream/handshake.ts";
import { drainPages, MAX_LIST_ITEMS, requestPage } from "../../upstream/pages.ts";
import { openChannel, TRANSPORTS, type Transport } from "../../upstream/transports.ts";
import { RelayedChannel } from "../relay/relayed-channel.ts";
import { addressFor, endpointOf } from "../server-access.ts";
import type { Core } from "./core.ts";
import type { Credentials } from "./credentials.ts";
import { type ListedTool, readListedTools } from "./listed-tools.ts";
import type { Server } from "./servers.ts";

const MAX_SESSIONS = 16;
const LIST_MS = { one: 5000, all: 20_000 };

/** An agent's session in which a server has announced that its tools changed. */
export interface Announcer {
  /** The server's, followed by the id of the credential that the session uses, if any. */
  upstreamId: string;
  transport: Transport;
  session: UpstreamSession;
}

/**
 * Some servers offer more tools in a session that has enabled them. Such a session is asked in every listing, for as
 * long as it has a tool that a new session lacks. It only adds tools, so one agent cannot redefine another's.
 */
export class SessionTools {
  private readonly announced = new Map<string, Announcer[]>();

  constructor(
    private readonly core: Core,
    private readonly credentials: Credentials,
  ) {}

  note(server: string, announcer: Announcer): void {
    this.announced.set(server, distinct([announcer, ...(this.announced.get(server) ?? [])]).slice(0, MAX_SESSIONS));
  }

  /** `listed` is what a new session lists. A session's failure costs only its own tools. */
  async addTo(listed: ListedTool[], server: Server): Promise<ListedTool[]> {
    const stored = this.core.db.fact<Announcer[]>(factOf(server.name)) ?? [];
    const announcers = distinct([...(this.announced.get(server.name) ?? []), ...stored]);
    this.announced.delete(server.name);
    if (announcers.length === 0) return listed;

    const common = new Set(listed.map(({ ownName }) => ownName));
    const added = new Map<string, ListedTool>();
    // Past the limit, those that add nothing to the others are forgotten first.
    const [needed, spare]: [Announcer[], Announcer[]] = [[], []];
    const deadline = Date.now() + LIST_MS.all;
    for (const announcer of announcers) {
      const tools = Date.now() < deadline ? await this.listIn(announcer, server) : undefined;
      const own = tools?.filter(({ ownName }) => !common.has(ownName));
      const news = own?.filter(({ ownName }) => !added.has(ownName)) ?? [];
      for (const tool of news.slice(0, MAX_LIST_ITEMS - listed.length - added.size)) added.set(tool.ownName, tool);
      if (own?.length !== 0) (news.length > 0 ? needed : spare).push(announcer);
    }
    const kept = [...needed, ...spare].slice(0, MAX_SESSIONS);
    if (this.core.exists && kept.length + stored.length > 0) this.core.db.setFact(factOf(server.name), kept);
    return [...listed, ...added.values()];
  }

  forget(server: string): void {
    this.announced.delete(server);
    this.core.db.deleteFact(factOf(server));
  }

  /** Empty if the session has ended, and undefined if it cannot be asked just now. */
  private async listIn(
    { upstreamId, transport, session }: Announcer,
    server: Server,
  ): Promise<ListedTool[] | undefined> {
    const { env, identity } = this.core;
    const [id, credentialId] = upstreamId.split(".");
    const credential = credentialId === undefined ? undefined : this.credentials.find(credentialId);
    if (id !== server.upstream_id || credential?.id !== credentialId) return [];
    try {
      const address = await addressFor(env, identity.id, server, credential);
      const channel = TRANSPORTS[transport].needsRelay
        ? new RelayedChannel(env, { address, transport, session })
        : await openChannel(endpointOf(env, address), transport, { session });
      const tools = await withDeadline(LIST_MS.one, (signal) =>
        drainPages("tools", (page) => requestPage(channel, "tools", () => newRequest("tools/list", page), signal)),
      );
      return await readListedTools(tools);
    } catch (error) {
      const { kind, suspectsSession } = UpstreamFailure.from(error);
      return kind === "session_lost" || suspectsSession ? [] : undefined;
    }
  }
}

function factOf(server: string): string {
  return `sessions with tools ${server}`;
}

function distinct(announcers: Announcer[]): Announcer[] {
  return [...Map.groupBy(announcers, ({ session }) => session.relay).values()].flatMap(([first]) => first ?? []);
}
