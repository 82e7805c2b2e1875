import { DurableObject } from "cloudflare:workers";
import { gatewayFailure } from "../../upstream/failure.ts";
import type { ListingReport } from "../../upstream/tunnel/protocol.ts";
import type { Approval } from "../agent/approvals.ts";
import { Alarm, earliest } from "../alarm.ts";
import type { AuditContext } from "../audit.ts";
import { CommitBatcher } from "../commit-batcher.ts";
import { Database } from "../database.ts";
import { type Env, type Remote, stub } from "../env.ts";
import type { KvPolicy } from "../policy-kv.ts";
import type { WorkspaceSetup } from "../registry.ts";
import { attempt, type Result } from "../rejection.ts";
import type { TokenAnswer, TokenIssuer } from "../server-access.ts";
import type { TunnelHolder, TunnelOwner } from "../tunnel/stub.ts";
import type { ExchangeTurn, TokenExchange } from "./client-grants.ts";
import { Core, type Identity } from "./core.ts";
import type { Contact, Snapshot } from "./directory.ts";
import type { Lease } from "./leases.ts";
import type { Overview } from "./lifecycle.ts";
import type { MemberDetail } from "./member-access.ts";
import { MIGRATIONS } from "./migrations.ts";
import { type Parts, partsOf } from "./parts.ts";
import type { PolicyInForce } from "./policies.ts";
import { Refresher } from "./refresher.ts";
import { TokenRefresher } from "./renewals.ts";
import { Rerater } from "./rerater.ts";
import { dropOldRevisions } from "./revision-retention.ts";
import type { Announcer } from "./session-tools.ts";
import type { SignInResult, VerifiedIdentity } from "./sso.ts";
import { ToolIndex } from "./tool-index.ts";

/** One workspace's configuration. No usual call waits for it: Workers cache it, and Agent objects lease it. */
export class Workspace extends DurableObject<Env> implements WorkspaceSetup, TokenIssuer, TunnelOwner {
  private readonly core = new Core(new Database(this.ctx.storage, MIGRATIONS), new Alarm(this.ctx.storage), this.env);
  private readonly parts = partsOf(this.core);
  private readonly renewals = new TokenRefresher(this.core, this.parts.inventory.credentials);
  private readonly refresher = new Refresher(this.parts.inventory);
  private readonly rerater = new Rerater(this.core, this.parts.inventory);
  private readonly toolIndex = new ToolIndex(this.core, this.parts.tools);
  private readonly leaseRequests = new CommitBatcher({ closeMs: 2, waitMs: 10 });

  // For operators

  /** Receives the calls that are made through `storeOf`. */
  operate(part: keyof Parts, method: string, args: unknown[]): Promise<Result<unknown>> {
    const target = this.parts[part];
    return attempt(() => {
      this.core.checkExists();
      this.rerater.wake();
      return Reflect.apply(Reflect.get(target, method), target, args);
    });
  }

  initialize(act: AuditContext, identity: Identity): void {
    this.core.db.setFact("identity", identity);
    this.core.audit.record(act, identity.name);
  }

  /** Undoes `initialize`. */
  abandon(): Promise<void> {
    return this.core.db.erase();
  }

  destroy(): Promise<boolean> {
    return this.parts.workspace.destroy();
  }

  reseal(): Promise<Result<number>> {
    return attempt(() => (this.core.exists ? this.parts.vault.reseal() : 0));
  }

  // For Workers and other objects

  overview(): Overview | undefined {
    return this.core.exists ? this.parts.workspace.overview() : undefined;
  }

  snapshot(): Snapshot | undefined {
    if (!this.core.exists) return undefined;
    this.rerater.wake();
    return this.parts.directory.snapshot();
  }

  routeBytes(): number {
    return this.core.exists ? this.parts.tools.routeBytes() : 0;
  }

  async lease(agentId: string): Promise<Lease> {
    await this.leaseRequests.join();
    return this.parts.agents.lease(agentId);
  }

  resolvePolicy(policy: string, seen: KvPolicy): PolicyInForce {
    return this.core.exists
      ? this.parts.policies.resolve(policy, seen)
      : { revision: null, until: null, content: null };
  }

  /** As many as fit one reply, from the first on. */
  definitions(hashes: string[]): (string | undefined)[] {
    return this.parts.tools.definitions(hashes);
  }

  searchTools(query: string, offset: number, limit: number): string[] | undefined {
    return this.core.exists ? this.toolIndex.search(query, offset, limit) : [];
  }

  contact(server: string, upstreamId: string): Promise<Contact | undefined> {
    return this.parts.directory.contact(server, upstreamId);
  }

  sealedHeaders(credential: string): string | undefined {
    const found = this.parts.inventory.credentials.find(credential);
    return found?.kind === "headers" ? found.sealed : undefined;
  }

  accessToken(credential: string, rejected?: string): Promise<TokenAnswer> {
    // The failure is returned as data, since RPC would lose a `SealError`'s class and the message that names the key.
    return this.renewals
      .token(credential, rejected)
      .catch((error: unknown) => ({ failure: gatewayFailure(error).toData() }));
  }

  noteWantedScope(credential: string, scope: string): void {
    this.parts.inventory.credentials.update(credential, { wanted_scope: scope });
  }

  noteHealth(server: string, error: string | null): void {
    if (this.core.exists) this.parts.inventory.servers.noteHealth(server, error, Date.now());
  }

  /** What is stored of a server may be out of date. Resolves once it has been listed again. Only 0.1.0 names a session. */
  noticeChange(server: string, announcer?: Announcer): Promise<void> {
    if (announcer) this.parts.inventory.sessionTools.note(server, announcer);
    return this.refresher.soon(server);
  }

  /** The server says that its tools have changed. Nobody waits for the listing. */
  noticeAnnouncement(server: string, announcer?: Announcer): void {
    if (announcer) this.parts.inventory.sessionTools.note(server, announcer);
    this.refresher.announced(server);
  }

  listLater(server: string): void {
    void this.refresher.soon(server);
  }

  tunnelLease(server: string, holder: TunnelHolder): number {
    return this.core.tunnels.leaseFor(server, holder);
  }

  async listTunnel(server: string): Promise<ListingReport> {
    const askedAt = Date.now();
    await this.refresher.soon(server);
    const [detail] = this.parts.directory.details(server);
    if (detail && (detail.server.listed_at ?? 0) >= askedAt)
      return { tools: detail.tools.offered, unreviewed: detail.tools.unreviewed };
    return { error: detail?.server.last_error ?? "It could not be listed." };
  }

  indexApprovals(agent: string, approvals: Approval[]): void {
    if (this.core.exists) this.parts.approvals.report(agent, approvals);
  }

  // For finding out who is calling

  findMember(id: string): { member: MemberDetail; workspace: string } | undefined {
    const member = this.core.exists ? this.core.findMember(id) : undefined;
    return member && { member, workspace: this.core.identity.name };
  }

  async signIn(identity: VerifiedIdentity): Promise<SignInResult> {
    return this.core.exists ? this.parts.sso.signIn(identity) : undefined;
  }

  /** Only Workers of 0.1.0 call this, during a deploy. */
  memberWithEmail(email: string): string | undefined {
    return this.parts.members.withEmail(email);
  }

  memberWithSlackUser(slackUser: string): string | undefined {
    return this.parts.members.withSlackUser(slackUser);
  }

  note(name: string, spend: boolean): Promise<unknown> {
    return this.parts.vault.note(name, spend);
  }

  beginExchange(grantId: string, hash: string): ExchangeTurn {
    return this.parts.clients.beginExchange(grantId, hash);
  }

  async settleExchange(grantId: string, exchange: TokenExchange | undefined): Promise<void> {
    if (this.core.exists) await this.core.commit(() => this.parts.clients.grants.settle(grantId, exchange));
  }

  async disconnectClient(grantId: string, cause: string, refreshHash?: string): Promise<void> {
    if (this.core.exists) await this.parts.clients.disconnect(grantId, cause, refreshHash);
  }

  override alarm(): Promise<void> {
    const { core, parts } = this;
    return core.chores.run(async () => {
      if (!core.exists) return undefined;
      const nextRefresh = this.refresher.sweep(core.settings.tool_refresh_minutes * 60_000);
      const nextExpiry = parts.vault.dropExpiredNotes();
      await Promise.all([
        this.rerater.runBatch(),
        parts.policies.copyToKv(),
        core.reconfigureLog(),
        parts.inventory.notices.send(),
        parts.agents.retireDropped(),
      ]);
      return earliest(dropOldRevisions(core, Date.now()), nextRefresh, nextExpiry);
    });
  }
}

export const workspaceOf = (env: Env, workspaceId: string): Remote<Workspace> => stub(env.WORKSPACES, workspaceId);
