import { KeyedQueue } from "../../async/keyed-queue.ts";
import type { Feature } from "../../mcp/capabilities.ts";
import type { Assessment } from "../../risk/assess.ts";
import { type Finding, findPoisonInText } from "../../risk/poisoning.ts";
import { CredentialMask, displayUrl, MASK } from "../../security/credential-mask.ts";
import { randomId } from "../../security/digest.ts";
import { formatNumber, plural, quote } from "../../text/strings.ts";
import type { Address } from "../../upstream/endpoint.ts";
import { needsCredential, UpstreamFailure } from "../../upstream/failure.ts";
import { isTunnelUrl, notConnected } from "../../upstream/tunnel/protocol.ts";
import type { AuditContext } from "../audit.ts";
import { sealJson } from "../env.ts";
import { Rejection } from "../rejection.ts";
import { addressContext, connectNeeded, endpointOf, openAddress, withCredential } from "../server-access.ts";
import { ChangeNotices } from "./change-notices.ts";
import type { Core, Recorder } from "./core.ts";
import { type Credential, Credentials, SHARED } from "./credentials.ts";
import { type Listing, listServer, listUnlessLocked, NOT_LISTED, unusable } from "./listing.ts";
import { instructionsAwaitReview, type Pin, reviewOfInstructions, withRescannedInstructions } from "./review.ts";
import { type Server, Servers } from "./servers.ts";
import { SessionTools } from "./session-tools.ts";
import { Tools } from "./tools.ts";
import { storedUrl } from "./tunnels.ts";

export const MAX_SERVERS = 50;
/** Every isolate that serves the workspace holds a route for each tool. */
const MAX_TOOLS = 100_000;
/** A Worker fetches all routes in one call, which carries at most 32 MiB. Past that, the whole workspace would stop. */
const MAX_ROUTE_BYTES = 25_000_000;

const NOBODY_CONNECTED = new UpstreamFailure(
  "sign_in",
  "not_sent",
  "cannot be listed until someone connects an account",
);

export interface ServerInput {
  url: string;
  /** The URL with the parts masked that are known to be secret, whatever they look like. */
  shownUrl?: string;
  headers?: Record<string, string>;
  /** The Authorization header is the stored one, so it does not replace a sign-in. */
  keepsSignIn?: boolean;
  plain?: string[];
  personal?: boolean;
  tokenHeader?: string;
  /** Whether the agents' own credentials may be dropped, if the server moves to another origin. */
  dropsCredentials?: boolean;
  prefix?: string;
  expose: Feature[];
  timeoutMs: number;
  /** From an export. They replace the present ones in the same step, so no call sees the server without them. */
  pins?: Pin[];
}

export interface PreparedServer {
  /** Call within a transaction. */
  write: (record: Recorder) => void;
  address: Address;
  personal: Server["personal"];
  upstreamId: string;
  /** Of the tools' definitions, in characters. */
  size: number;
  endsTunnel: boolean;
}

interface RatedListing extends Listing {
  assessed: Map<string, Assessment>;
  instructionFindings: Finding[];
}

/** A workspace's servers and their tools: adding, listing again, removing. */
export class Inventory {
  readonly servers: Servers;
  readonly tools: Tools;
  readonly credentials: Credentials;
  readonly notices: ChangeNotices;
  readonly sessionTools: SessionTools;
  /** Listings of one server run in turn, so that an older one cannot overwrite a newer. */
  private readonly queue = new KeyedQueue();

  constructor(private readonly core: Core) {
    this.servers = new Servers(core.db);
    this.tools = new Tools(core.db);
    this.credentials = new Credentials(core.db);
    this.notices = new ChangeNotices(core);
    this.sessionTools = new SessionTools(core, this.credentials);
  }

  /** Nothing is stored unless the server's tools could be listed, or it needs OAuth or is behind a tunnel. */
  put(act: AuditContext, name: string, input: ServerInput): Promise<void> {
    return this.queue.run(name, async () => {
      this.checkRoomFor(name);
      const { write, endsTunnel } = await this.prepare(act, name, input);
      await this.core.commit(write);
      if (endsTunnel) await this.core.tunnels.recheck([name]);
    });
  }

  /** Runs `work` while none of these servers is being listed. One order for all callers rules out a deadlock. */
  holding<T>(names: string[], work: () => Promise<T>): Promise<T> {
    const [first, ...others] = names.toSorted();
    return first === undefined ? work() : this.queue.run(first, () => this.holding(others, work));
  }

  /** Lists a server, and stores nothing. `others` are those that the same transaction will write. */
  async prepare(
    act: AuditContext,
    name: string,
    input: ServerInput,
    others: PreparedServer[] = [],
  ): Promise<PreparedServer> {
    const { env, identity } = this.core;
    const wasTunnel = this.core.tunnels.has(name);
    const stored = this.servers.find(name);
    const { address, hasMoved } = await this.completeAddress(name, input);
    const personal = (input.personal ?? stored?.personal) ? 1 : 0;
    if (personal) checkNoKeyIn(address);
    if (hasMoved) this.checkMayMove(name, input);
    const replacesSignIn = input.headers?.authorization !== undefined && !input.keepsSignIn;
    const credential = hasMoved || replacesSignIn || !stored ? undefined : this.listingCredentials(stored)[0];
    const listing = await listUnlessLocked(
      env,
      name,
      await withCredential(env, identity.id, address, credential, { personal }),
      { expose: input.expose, personal },
    );
    const sealed_address = await sealJson(env, address, addressContext(identity.id, name));
    const upstream_id =
      others.find((other) => other.personal === personal && isSameAddress(other.address, address))?.upstreamId ??
      (await this.upstreamIdOf(address, personal));
    const before = this.servers.find(name);
    if (listing && before?.upstream_id === upstream_id)
      listing.tools = await this.sessionTools.addTo(listing.tools, before);
    const awaitsTunnel = !listing && isTunnelUrl(address.url);

    const write = (record: Recorder): void => {
      this.checkRoomFor(name);
      const old = this.servers.find(name);
      // Storing it now would bring a removed server back with its old credentials.
      if (stored && !old) throw new Rejection("conflict", `The server ${quote(name)} was removed meanwhile.`);
      if (hasMoved) this.checkMayMove(name, input);
      const shown = {
        // This masks the URL as it was given, so that naming a parameter in `plain` cannot reveal a stored key.
        display_url: displayUrl(input.shownUrl ?? input.url, address.plain),
        plain: address.plain ?? [],
        masked: maskedIn(address),
        header_names: Object.keys(address.headers),
        personal,
        token_header: input.tokenHeader ?? old?.token_header ?? "authorization",
        prefix: input.prefix ?? old?.prefix ?? "",
        expose: input.expose,
        timeout_ms: input.timeoutMs,
      } as const;
      const position = old?.position ?? (this.servers.list().at(-1)?.position ?? 0) + 1;
      const needs_oauth = listing ? (credential ? (old?.needs_oauth ?? 0) : 0) : awaitsTunnel ? 0 : 1;
      if (hasMoved) this.credentials.removeAll("server", name);
      if (hasMoved) this.core.tunnels.forget(name);
      if (replacesSignIn && this.credentials.held(name, SHARED)) this.credentials.remove(name, SHARED);
      this.servers.put({
        ...(old ?? { ...NOT_LISTED, checked_at: Date.now() }),
        ...shown,
        name,
        position,
        upstream_id,
        sealed_address,
        needs_oauth,
      });
      if (listing) this.store(this.servers.get(name), this.rate(name, listing));
      if (awaitsTunnel && hasMoved) this.servers.noteHealth(name, unusable(name, notConnected()).message, Date.now());
      if (input.pins) this.tools.restore(name, input.pins);
      this.core.bumpRevision();
      this.core.chores.within(0);
      record(act, name, { ...shown, pins: input.pins?.length });
    };
    const size = listing?.tools.reduce((sum, { text }) => sum + text.length, 0) ?? 0;
    return { write, address, personal, upstreamId: upstream_id, size, endsTunnel: wasTunnel && hasMoved };
  }

  /** True if any tool changed. `act` is absent where the gateway refreshes by itself. A failure changes nothing. */
  refresh(act: AuditContext | undefined, name: string): Promise<boolean> {
    return this.queue.run(name, async () => {
      const { env, identity } = this.core;
      const before = this.servers.get(name);
      const listing = await this.list(before).catch((error: unknown) => {
        const rejection = unusable(name, error);
        this.servers.noteHealth(name, rejection.message, Date.now());
        throw rejection;
      });
      listing.tools = await this.sessionTools.addTo(listing.tools, before);
      const masked = before.masked ?? maskedIn(await openAddress(env, identity.id, before));
      const rated = this.rate(name, listing);
      try {
        return await this.core.commit((record) => {
          const changed = this.store({ ...this.servers.get(name), masked }, rated);
          if (changed || JSON.stringify(listing.profile) !== JSON.stringify(before.profile)) this.core.bumpRevision();
          if (act) record(act, name, { changed });
          return changed;
        });
      } catch (error) {
        if (error instanceof Rejection && error.code === "limit_reached")
          this.servers.noteHealth(name, `The server ${quote(name)} lists too much. ${error.message}`, Date.now());
        throw error;
      }
    });
  }

  async remove(act: AuditContext, name: string): Promise<void> {
    const wasTunnel = this.core.tunnels.has(name);
    await this.core.commit((record) => {
      this.erase(name);
      record(act, name);
    });
    if (wasTunnel) await this.core.tunnels.recheck([name]);
  }

  /** Call within a transaction. */
  erase(name: string): void {
    this.servers.remove(name);
    this.tools.removeOf(name);
    this.sessionTools.forget(name);
    this.credentials.removeAll("server", name);
    this.core.tunnels.forget(name);
    this.core.bumpRevision();
  }

  /**
   * `upstreamId` is the server's when the credential was asked for: it must not go to one that took its name since.
   * Says whether the server's listing depends on it: `first` if nothing else could list it, `spare` if nothing else did.
   */
  putCredential(act: AuditContext, credential: Credential, upstreamId: string): Promise<"first" | "spare" | undefined> {
    const { server: name, holder, kind, issuer, scope } = credential;
    return this.core.commit((record) => {
      const server = this.servers.get(name);
      if (server.upstream_id !== upstreamId)
        throw new Rejection("conflict", `The server ${quote(name)} was changed meanwhile. Connect it again.`);
      // The agent may have been deleted during the sign-in, in which case this throws.
      if (holder !== SHARED) this.core.agents.get(holder);
      this.credentials.put(credential);
      this.announceCredentialOf(holder);
      record(act, name, { holder, kind, issuer, scope });
      if (holder === SHARED) return "first";
      if (!(server.needs_oauth || server.personal) || (server.listed_at !== null && server.healthy)) return undefined;
      return this.credentials.list(name, 2).length === 1 ? "first" : "spare";
    });
  }

  removeCredential(act: AuditContext, server: string, holder: string): Promise<void> {
    return this.core.commit((record) => {
      this.credentials.remove(server, holder);
      this.announceCredentialOf(holder);
      record(act, server, { holder });
    });
  }

  /** An agent's own credentials come with its lease, so no other agent has to reload for them. */
  private announceCredentialOf(holder: string): void {
    if (holder === SHARED) this.core.bumpRevision();
    else this.core.leases.markStale(holder);
  }

  /** Tries each credential in turn, for as long as it is the credential that the server refuses. */
  private async list(server: Server): Promise<Listing> {
    const { env, identity } = this.core;
    const shared = await openAddress(env, identity.id, server);
    let refusal = server.personal ? NOBODY_CONNECTED : connectNeeded();
    for (const credential of this.listingCredentials(server)) {
      try {
        const address = await withCredential(env, identity.id, shared, credential, server);
        const listing = await listServer(endpointOf(env, address), server.expose);
        if (credential && credential.holder !== SHARED) this.credentials.noteLister(credential);
        return listing;
      } catch (error) {
        if (!needsCredential(error)) throw error;
        refusal = error;
      }
    }
    throw refusal;
  }

  /** All agents see one list. It is fetched as the workspace, or else as an agent. Undefined is the server's headers. */
  private listingCredentials({ name, needs_oauth, personal }: Server): (Credential | undefined)[] {
    const shared = this.credentials.find(this.credentials.held(name, SHARED)?.id ?? "");
    const own = needs_oauth || personal ? this.credentials.listers(name) : [];
    if (shared) return shared.lost === null ? [shared, ...own] : [...own, shared];
    return needs_oauth ? own : [undefined, ...own];
  }

  /** On a server that is not personal, an agent that lost its credential would go on with the workspace's. */
  private checkMayMove(name: string, { dropsCredentials }: ServerInput): void {
    const count = this.credentials.countOwn(name);
    if (count === 0 || dropsCredentials) return;
    const after = this.servers.get(name).personal ? "be refused until connected again" : "then call as the workspace";
    const warning = `Moving the server ${quote(name)} to another origin drops the own credentials of ${plural(count, "agent")}, which would ${after}.`;
    throw new Rejection("conflict", `${warning} Nothing was changed. To go ahead, set drop_credentials.`, [
      { path: "/drop_credentials", message: warning },
    ]);
  }

  /** Call with no await before the result is stored, because it skips the definitions that are stored now. */
  private rate(server: string, listing: Listing): RatedListing {
    const instructionFindings = findPoisonInText(listing.profile.instructions ?? "", "instructions");
    return { ...listing, assessed: this.tools.assessNew(server, listing.tools), instructionFindings };
  }

  /** A server's first listing pins its tools and settles its prefix. True if any tool, or any hold, changed. */
  private store(old: Server, { profile, tools, assessed, instructionFindings }: RatedListing): boolean {
    const now = Date.now();
    const isFirst = old.listed_at === null;
    const isSameText = profile.instructions === old.profile.instructions;
    const scanned = isSameText
      ? withRescannedInstructions(old, instructionFindings)
      : { ...old, instruction_findings: instructionFindings };
    const server: Server = { ...scanned, profile, listed_at: now, healthy: 1, checked_at: now };
    if (isFirst && instructionFindings.length === 0) server.pinned_instructions = profile.instructions ?? null;
    if (isFirst && tools.some(({ ownName }) => this.tools.holderOf(ownName))) server.prefix ||= `${server.name}__`;
    this.servers.put(server);

    const { isChanged, unreviewed, removed } = this.tools.sync(server, tools, assessed, isFirst);
    this.checkWeight();
    const isNewlyHeld = isSameText && reviewOfInstructions(server) !== reviewOfInstructions(old);
    this.notices.addRemoval(server.name, removed);
    this.notices.add(
      "listing",
      server.name,
      unreviewed,
      isNewlyHeld || (!isSameText && instructionsAwaitReview(server)),
    );
    return isChanged || isNewlyHeld;
  }

  /** Credentials that are not given again are kept only for the origin that they were given for. */
  private async completeAddress(
    name: string,
    { url, headers, plain }: ServerInput,
  ): Promise<{ address: Address; hasMoved: boolean }> {
    const old = this.servers.find(name);
    const before = old && (await openAddress(this.core.env, this.core.identity.id, old));
    // The API shows a URL without its secrets, and sending that back means "as it is".
    const fullUrl = before && url === old.display_url ? before.url : storedUrl(this.core.identity.id, name, url);
    if (fullUrl.includes(MASK))
      throw new Rejection("invalid_input", `url: A part of it reads ${MASK}. Give the full URL.`);
    const isSameOrigin = before !== undefined && new URL(before.url).origin === new URL(fullUrl).origin;
    return {
      address: {
        url: fullUrl,
        headers: headers ?? (isSameOrigin ? before.headers : {}),
        plain: plain ?? (isSameOrigin ? before.plain : []),
      },
      hasMoved: !isSameOrigin,
    };
  }

  private async upstreamIdOf(address: Address, personal: Server["personal"]): Promise<string> {
    const { origin } = new URL(displayUrl(address.url));
    for (const server of this.servers.list()) {
      if (server.personal !== personal || new URL(server.display_url).origin !== origin) continue;
      const stored = await openAddress(this.core.env, this.core.identity.id, server);
      if (isSameAddress(stored, address)) return server.upstream_id;
    }
    return randomId();
  }

  private checkWeight(): void {
    const { count, bytes } = this.tools.weight();
    if (count > MAX_TOOLS)
      throw new Rejection("limit_reached", `A workspace has at most ${formatNumber(MAX_TOOLS)} tools.`);
    if (bytes > MAX_ROUTE_BYTES)
      throw new Rejection("limit_reached", "The names and header mappings of a workspace's tools take at most 25 MB.");
  }

  private checkRoomFor(name: string): void {
    const others = this.servers.list().filter((server) => server.name !== name);
    if (others.length >= MAX_SERVERS)
      throw new Rejection("limit_reached", `A workspace has at most ${MAX_SERVERS} servers.`);
  }
}

function isSameAddress(one: Address, other: Address): boolean {
  const fingerprint = ({ url, headers }: Address): string =>
    JSON.stringify([new URL(url).href, Object.entries(headers).sort()]);
  return fingerprint(one) === fingerprint(other);
}

function maskedIn({ url, headers, plain }: Address): string[] {
  return new CredentialMask(url, headers, plain).names;
}

/** Every agent's requests go to the same URL, so a key in it would be a shared credential. */
function checkNoKeyIn({ url, plain }: Address): void {
  const shown = displayUrl(url, plain);
  if (!shown.includes(MASK)) return;
  const message = `With personal credentials the URL can hold no secret, and ${shown} may. Take that part out, or name it in plain.`;
  throw new Rejection("invalid_input", `url: ${message}`, [{ path: "/url", message }]);
}
