import { quote } from "../../json/text.ts";
import type { Feature } from "../../mcp/capabilities.ts";
import { findPoisonInText } from "../../risk/poisoning.ts";
import { displayUrl } from "../../security/credential-mask.ts";
import { randomId } from "../../security/digest.ts";
import { type Address, Endpoint } from "../../upstream/endpoint.ts";
import { UpstreamFailure } from "../../upstream/failure.ts";
import { type ServerProfile, surveyServer } from "../../upstream/survey.ts";
import type { Act } from "../audit.ts";
import { reachOf } from "../env.ts";
import { Rejection } from "../rejection.ts";
import { openAddress, sealAddress } from "../sealed-address.ts";
import type { ChangeNotices } from "./change-notices.ts";
import type { Core } from "./core.ts";
import { type ListedTool, readListedTools } from "./listed-tools.ts";
import { reviewOfInstructions } from "./review.ts";
import { type Server, Servers } from "./servers.ts";
import { Tools } from "./tools.ts";

const MAX_SERVERS = 50;
/** Every Worker holds a route for each. */
const MAX_TOOLS = 100_000;

export interface ServerInput {
  url: string;
  headers?: Record<string, string>;
  prefix?: string;
  expose: Feature[];
  timeoutMs: number;
}

type Registration = Pick<
  Server,
  | "name"
  | "position"
  | "upstream_id"
  | "sealed_address"
  | "display_url"
  | "header_names"
  | "prefix"
  | "expose"
  | "timeout_ms"
>;

/** A workspace's servers and their tools: adding, listing again, removing. */
export class Inventory {
  readonly servers: Servers;
  readonly tools: Tools;
  /** Listings of one server run in turn, so that an older one cannot overwrite a newer. */
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(
    private readonly core: Core,
    private readonly notices: ChangeNotices,
  ) {
    this.servers = new Servers(core.db);
    this.tools = new Tools(core.db);
  }

  addressOf({ name, sealed_address }: Server): Promise<Address> {
    return openAddress(this.core.env, this.core.identity.id, name, sealed_address);
  }

  /** Nothing is stored unless the server's tools could be listed. True if the server is new. */
  put(act: Act, name: string, input: ServerInput): Promise<boolean> {
    return this.inTurn(name, async () => {
      this.checkRoomFor(name);
      const address = await this.completeAddress(name, input);
      const { profile, listed } = await this.survey(name, address, input.expose);
      const sealed_address = await sealAddress(this.core.env, this.core.identity.id, name, address);
      const upstream_id = await this.upstreamIdOf(address);

      return this.core.commit((record) => {
        this.checkRoomFor(name);
        const old = this.servers.find(name);
        const shown = {
          display_url: displayUrl(address.url),
          header_names: Object.keys(address.headers),
          prefix: old ? (input.prefix ?? old.prefix) : input.prefix || this.prefixFor(name, listed),
          expose: input.expose,
          timeout_ms: input.timeoutMs,
        };
        const position = old?.position ?? (this.servers.list().at(-1)?.position ?? 0) + 1;
        this.store({ ...shown, name, position, upstream_id, sealed_address }, profile, listed);
        this.core.bumpRevision();
        record(act, name, shown);
        return !old;
      });
    });
  }

  /** `act` is absent where the gateway refreshes by itself. A failure leaves the tools as they were. */
  refresh(act: Act | undefined, name: string): Promise<void> {
    return this.inTurn(name, async () => {
      const before = this.servers.get(name);
      const { profile, listed } = await this.survey(name, await this.addressOf(before), before.expose).catch(
        (error: Error) => {
          this.servers.noteHealth(name, error.message, Date.now());
          throw error;
        },
      );
      await this.core.commit((record) => {
        const changed = this.store(this.servers.get(name), profile, listed);
        if (changed || JSON.stringify(profile) !== JSON.stringify(before.profile)) this.core.bumpRevision();
        if (act) record(act, name, { changed });
      });
    });
  }

  remove(act: Act, name: string): Promise<void> {
    return this.core.commit((record) => {
      this.servers.remove(name);
      this.tools.removeOf(name);
      this.core.bumpRevision();
      record(act, name);
    });
  }

  /** True if any tool changed. */
  private store(registration: Registration, profile: ServerProfile, listed: ListedTool[]): boolean {
    const old = this.servers.find(registration.name);
    const now = Date.now();
    const instruction_findings = findPoisonInText(profile.instructions ?? "", "instructions");
    const pinned_instructions = instruction_findings.length > 0 ? null : (profile.instructions ?? null);
    const server: Server = {
      ...(old ?? { pinned_instructions, last_error: null, last_error_at: null }),
      ...registration,
      ...{ profile, instruction_findings, listed_at: now, healthy: 1, checked_at: now },
    };
    this.servers.put(server);
    const { isChanged, unreviewed } = this.tools.sync(server, listed, !old);
    if (this.tools.countOffered() > MAX_TOOLS) {
      throw new Rejection("limit_reached", `A workspace has at most ${MAX_TOOLS.toLocaleString("en-US")} tools.`);
    }
    const hasNewInstructions =
      profile.instructions !== old?.profile.instructions && reviewOfInstructions(server) !== undefined;
    if (unreviewed.length > 0 || hasNewInstructions) this.notices.add(server.name, unreviewed, hasNewInstructions);
    return isChanged;
  }

  private async survey(
    name: string,
    address: Address,
    expose: Feature[],
  ): Promise<{ profile: ServerProfile; listed: ListedTool[] }> {
    try {
      const { profile, tools } = await surveyServer(new Endpoint(address, reachOf(this.core.env)), expose);
      return { profile, listed: await readListedTools(tools) };
    } catch (error) {
      if (!(error instanceof UpstreamFailure)) throw error;
      const hint =
        error.kind === "credentials" ? ` (HTTP ${error.status}). Give the credentials that it wants in headers` : "";
      throw new Rejection("server_unusable", `The server ${quote(name)} ${error.message}${hint}.`);
    }
  }

  /** Credentials that are not given again are kept only for the origin that they were given for. */
  private async completeAddress(name: string, { url, headers }: ServerInput): Promise<Address> {
    const old = this.servers.find(name);
    const before = old && (await this.addressOf(old));
    // The API shows a URL without its secrets, and sending that back means "as it is".
    const fullUrl = before && url === old.display_url ? before.url : url;
    const isSameOrigin = before && new URL(before.url).origin === new URL(fullUrl).origin;
    return { url: fullUrl, headers: headers ?? (isSameOrigin ? before.headers : {}) };
  }

  private async upstreamIdOf(address: Address): Promise<string> {
    const fingerprint = ({ url, headers }: Address): string =>
      JSON.stringify([new URL(url).href, Object.entries(headers).sort()]);
    for (const server of this.servers.list()) {
      const mayBeSame = server.display_url === displayUrl(address.url);
      if (mayBeSame && fingerprint(await this.addressOf(server)) === fingerprint(address)) return server.upstream_id;
    }
    return randomId();
  }

  private prefixFor(name: string, listed: ListedTool[]): string {
    return listed.some(({ ownName }) => this.tools.holderOf(ownName)) ? `${name}__` : "";
  }

  private checkRoomFor(name: string): void {
    const others = this.servers.list().filter((server) => server.name !== name);
    if (others.length >= MAX_SERVERS)
      throw new Rejection("limit_reached", `A workspace has at most ${MAX_SERVERS} servers.`);
  }

  private inTurn<T>(name: string, work: () => Promise<T>): Promise<T> {
    const turn = (this.turns.get(name) ?? Promise.resolve()).then(work, work).finally(() => {
      if (this.turns.get(name) === turn) this.turns.delete(name);
    });
    this.turns.set(name, turn);
    return turn;
  }
}
