import { DurableObject } from "cloudflare:workers";
import type { Category } from "../../policy/model.ts";
import type { Signal } from "../../risk/signals.ts";
import type { Transport } from "../../upstream/channel.ts";
import type { Address } from "../../upstream/endpoint.ts";
import { settlesWithin } from "../../upstream/timing.ts";
import type { Approval } from "../agent/approvals.ts";
import { Alarm } from "../alarm.ts";
import type { Act, AuditRow } from "../audit.ts";
import { Database } from "../database.ts";
import { agentOf, budgetOf, type Env, logOf, registryOf } from "../env.ts";
import { removeGrantsFromKv } from "../grant-kv.ts";
import type { KvPolicy } from "../policy-kv.ts";
import { attempt, type Outcome, Rejection } from "../rejection.ts";
import { addressFor, type CredentialRef } from "../server-access.ts";
import { ApprovalIndex, type ApprovalQuery, type IndexedApproval } from "./approval-index.ts";
import { ChangeNotices } from "./change-notices.ts";
import type { Exchange, ExchangeTurn, OAuthClient } from "./client-grants.ts";
import { Core, type Identity, type Settings } from "./core.ts";
import type { Credential } from "./credentials.ts";
import { type AgentRow, auditable, Holders, type MemberRow } from "./holders.ts";
import { Inventory, type ServerInput } from "./inventory.ts";
import type { Lease } from "./leases.ts";
import { type AgentDetail, type Consenter, MemberAgents } from "./member-agents.ts";
import { MIGRATIONS } from "./migrations.ts";
import { Policies, type PolicyInForce, type PolicySave } from "./policies.ts";
import type { PolicyHistory, Revision } from "./policy-history.ts";
import { type Receiver, Receivers } from "./receivers.ts";
import { Refresher } from "./refresher.ts";
import { Renewals, type TokenAnswer } from "./renewals.ts";
import type { Pin } from "./review.ts";
import { type Acceptance, Reviews, type ToolPage, type ToolSelection } from "./reviews.ts";
import type { Server } from "./servers.ts";
import type { Route, ToolRow } from "./tools.ts";
import { Vault } from "./vault.ts";

/** What a Worker decides from, besides the policy. */
export interface Snapshot {
  revision: number;
  name: string;
  servers: Server[];
  routes: Route[];
  credentials: CredentialRef[];
}

export interface Overview extends Identity {
  settings: Settings;
  receivers: Receiver[];
}

export interface ServerDetail {
  server: Server;
  credentials: Credential[];
  tools: (ToolRow & { takenBy: string | undefined })[];
}

/** One workspace's configuration. No usual call waits for it: Workers cache it, and Agent objects lease it. */
export class Workspace extends DurableObject<Env> {
  private readonly db = new Database(this.ctx.storage, MIGRATIONS);
  private readonly chores = new Alarm(this.ctx.storage);
  private readonly core = new Core(this.db, this.env);
  private readonly notices = new ChangeNotices(this.core, this.chores);
  private readonly inventory = new Inventory(this.core, this.notices);
  private readonly reviews = new Reviews(this.core, this.inventory);
  private readonly renewals = new Renewals(this.core, this.inventory.credentials);
  private readonly vault = new Vault(this.core);
  private readonly refresher = new Refresher(this.inventory);
  private readonly policies = new Policies(this.core, this.chores);
  private readonly agents = new Holders<AgentRow>(this.db, "agent");
  private readonly members = new Holders<MemberRow>(this.db, "member");
  private readonly memberAgents = new MemberAgents(this.core, this.agents, this.members);
  private readonly approvals = new ApprovalIndex(this.core);
  private readonly receivers = new Receivers(this.db);

  // The workspace itself

  initialize(act: Act, identity: Identity): void {
    this.db.setFact("identity", identity);
    this.core.audit.record(act, identity.name);
  }

  /** Undoes `initialize`. */
  abandon(): Promise<void> {
    return this.db.erase();
  }

  overview(): Overview | undefined {
    return this.core.exists
      ? { ...this.core.identity, settings: this.core.settings, receivers: this.receivers.list() }
      : undefined;
  }

  async configure(act: Act, changes: Partial<Settings>): Promise<void> {
    await this.core.commit((record) => {
      this.db.setFact("settings", { ...this.db.fact<object>("settings"), ...changes });
      if (changes.oauth === false) this.memberAgents.grants.endAll();
      this.core.leases.markStale();
      this.chores.within(0);
      record(act, this.core.identity.name, changes);
    });
    await this.reconfigureLog();
  }

  /** Keys stop working first and this object's own data goes last, so that a failure midway can be retried. */
  async destroy(): Promise<void> {
    const identity = this.db.fact<Identity>("identity");
    if (identity) {
      await this.core.commit(() => {
        this.db.setFact("deleting", true);
        this.core.bumpRevision();
      });
      await Promise.all(this.agents.list().map(({ id }) => agentOf(this.env, id).erase()));
      await Promise.all([
        this.policies.removeFromKv(),
        removeGrantsFromKv(this.env, identity.id),
        budgetOf(this.env, identity.id).erase(),
        logOf(this.env, identity.id).erase(),
      ]);
    }
    await this.db.erase();
  }

  audit(limit: number, before?: number): AuditRow[] {
    return this.core.audit.page(limit, before);
  }

  override alarm(): Promise<void> {
    return this.chores.run(async () => {
      if (!this.core.exists) return undefined;
      const nextRefresh = this.refresher.sweep(this.core.settings.tool_refresh_minutes * 60_000);
      await Promise.all([this.policies.copyToKv(), this.notices.send()]);
      return nextRefresh;
    });
  }

  // For Workers and Agent objects

  snapshot(): Snapshot | undefined {
    if (!this.core.exists) return undefined;
    const servers = this.inventory.servers.list();
    return {
      revision: this.core.revision,
      name: this.core.identity.name,
      servers,
      routes: this.inventory.tools.routes(servers),
      // Tokens are handed out one at a time, as they are needed.
      credentials: this.inventory.credentials
        .list()
        .map(({ id, server, holder, kind, sealed }) => ({
          id,
          server,
          holder,
          kind,
          sealed: kind === "headers" ? sealed : "",
        })),
    };
  }

  lease(agentId: string): Lease {
    const { exists, revision, settings, leases } = this.core;
    const detail = exists ? this.findAgent(agentId) : undefined;
    if (!detail) return { revision, agent: undefined, grants: [] };
    leases.grant(agentId, Date.now());
    const { grants, ...agent } = detail;
    const suspended = agent.suspended === 1 || settings.suspended;
    return { revision, agent: { ...agent, suspended }, grants: grants.map(({ id }) => id) };
  }

  resolvePolicy(policy: string, seen: KvPolicy): PolicyInForce {
    return this.core.exists ? this.policies.resolve(policy, seen) : { revision: null, until: null, content: null };
  }

  /** As many as fit one reply, from the first on. */
  definitions(hashes: string[]): (string | undefined)[] {
    return this.inventory.tools.definitions(hashes);
  }

  /** Undefined if the server or the credential is gone, or has been replaced. */
  async contact(name: string, upstreamId: string): Promise<{ address: Address; transport: Transport } | undefined> {
    const [id, credentialId] = upstreamId.split(".");
    const server = this.inventory.servers.find(name);
    const credential = credentialId === undefined ? undefined : this.inventory.credentials.find(credentialId);
    if (!server || server.upstream_id !== id || credential?.id !== credentialId) return undefined;
    return {
      address: await addressFor(this.env, this.core.identity.id, server, credential),
      transport: server.profile.transport,
    };
  }

  accessToken(credential: string, rejected?: string): Promise<TokenAnswer> {
    return this.renewals.token(credential, rejected);
  }

  noteWantedScope(credential: string, scope: string): void {
    this.inventory.credentials.update(credential, { wanted_scope: scope });
  }

  noteHealth(server: string, error: string | null): void {
    this.inventory.servers.noteHealth(server, error, Date.now());
  }

  /** A server said or showed that what is stored of it is out of date. Resolves once it has been listed again. */
  noticeChange(server: string): Promise<void> {
    return this.refresher.soon(server);
  }

  // Servers

  servers(only?: string): Promise<Outcome<ServerDetail[]>> {
    const { servers, tools, credentials } = this.inventory;
    const detail = (server: Server): ServerDetail => ({
      server,
      credentials: credentials.list(server.name),
      tools: tools.of(server.name).map((tool) => ({
        ...tool,
        takenBy: tool.name === null ? tools.holderOf(server.prefix + tool.own_name) : undefined,
      })),
    });
    return attempt(() => (only === undefined ? servers.list() : [servers.get(only)]).map(detail));
  }

  putServer(act: Act, name: string, input: ServerInput): Promise<Outcome<void>> {
    return attempt(() => this.inventory.put(act, name, input).finally(() => this.chores.within(0)));
  }

  refreshServer(act: Act, name: string): Promise<Outcome<void>> {
    return attempt(() => this.inventory.refresh(act, name));
  }

  removeServer(act: Act, name: string): Promise<Outcome<void>> {
    return attempt(() => this.inventory.remove(act, name));
  }

  tools(server: string, selection: ToolSelection): Promise<Outcome<ToolPage>> {
    return attempt(() => this.reviews.read(server, selection));
  }

  toolSignals(): Map<string, Signal[]> {
    return this.inventory.tools.signals();
  }

  searchTools(words: string[]): string[] {
    return this.inventory.tools.search(words);
  }

  acceptTools(act: Act, server: string, acceptance: Acceptance): Promise<Outcome<{ name: string; hash: string }[]>> {
    return attempt(() => this.reviews.accept(act, server, acceptance));
  }

  restorePins(act: Act, server: string, pins: Pin[]): Promise<Outcome<void>> {
    return attempt(() => this.reviews.restore(act, server, pins));
  }

  overrideRating(
    act: Act,
    server: string,
    tool: string,
    category: Category | null,
    reason: string | null,
  ): Promise<Outcome<void>> {
    return attempt(() => this.reviews.override(act, server, tool, category, reason));
  }

  // Credentials

  putCredential(act: Act, credential: Credential, upstreamId: string): Promise<Outcome<void>> {
    return attempt(async () => {
      await this.inventory.putCredential(act, credential, upstreamId);
      // The credential stands even if the server is down just now, which then shows in its health.
      await this.refresher.soon(credential.server);
    });
  }

  removeCredential(act: Act, server: string, holder: string): Promise<Outcome<void>> {
    return attempt(() => this.inventory.removeCredential(act, server, holder));
  }

  putNote(name: string, value: unknown, expiresAt: number | null): Promise<void> {
    return this.vault.putNote(name, value, expiresAt);
  }

  note(name: string, spend = false): Promise<unknown> {
    return this.vault.note(name, spend);
  }

  /** Moves what this workspace and its agents have sealed to the current key, and returns how much that was. */
  reseal(): Promise<Outcome<number>> {
    return attempt(async () => {
      let moved = await this.vault.reseal();
      for (const agent of this.approvals.agentsWithOpenRequests())
        moved += await agentOf(this.env, agent).reseal(agent);
      // Workers hold sealed credentials too.
      await this.core.commit(() => this.core.bumpRevision());
      return moved;
    });
  }

  // Policies

  currentPolicy(policy: string): Promise<PolicyInForce> {
    return this.policies.current(policy);
  }

  namedPolicies(): Promise<Revision[]> {
    return this.policies.named();
  }

  savePolicy(act: Act, save: PolicySave): Promise<Outcome<number>> {
    return attempt(() => this.policies.save(act, save));
  }

  async policyHistory(policy: string, limit: number, before?: number): Promise<Revision[]> {
    await this.policies.current(policy);
    return this.policies.history.page(policy, limit, before);
  }

  policyRevision(policy: string, revision: number): ReturnType<PolicyHistory["find"]> {
    return this.policies.history.find(policy, revision);
  }

  // Agents and members

  listAgents(): AgentDetail[] {
    return this.agents.list().map((agent) => this.memberAgents.detail(agent));
  }

  findAgent(id: string): AgentDetail | undefined {
    const agent = this.agents.find(id);
    return agent && this.memberAgents.detail(agent);
  }

  addAgent(act: Act, agent: AgentRow): Promise<Outcome<AgentDetail>> {
    return this.change(act, agent.id, auditable(agent), () => this.memberAgents.detail(this.agents.put(agent)));
  }

  updateAgent(act: Act, id: string, changes: Partial<AgentRow>): Promise<Outcome<AgentDetail>> {
    const { memberAgents } = this;
    return this.change(act, id, auditable(changes), () => memberAgents.detail(memberAgents.updateAgent(id, changes)));
  }

  async removeAgent(act: Act, id: string): Promise<Outcome<void>> {
    const outcome = await this.change(act, id, { name: this.agents.find(id)?.name }, () => this.dropAgent(id));
    if ("value" in outcome) await this.retireAgent(id);
    return outcome;
  }

  listMembers(): MemberRow[] {
    return this.members.list();
  }

  findMember(id: string): { member: MemberRow; workspace: string } | undefined {
    const member = this.core.exists ? this.members.find(id) : undefined;
    return member && { member, workspace: this.core.identity.name };
  }

  memberWithEmail(email: string): string | undefined {
    return this.db.value("SELECT id FROM members WHERE email = ?", email);
  }

  addMember(act: Act, member: MemberRow): Promise<Outcome<MemberRow>> {
    return this.changeMember(act, member.id, member, () => this.members.put(member));
  }

  updateMember(act: Act, id: string, changes: Partial<MemberRow>): Promise<Outcome<MemberRow>> {
    return this.changeMember(act, id, changes, () => this.memberAgents.updateMember(id, changes));
  }

  async removeMember(act: Act, id: string): Promise<Outcome<void>> {
    const agent = this.memberAgents.agentOf(id);
    const outcome = await this.change(act, id, { name: this.members.find(id)?.name, agent: agent?.id }, () => {
      this.members.remove(id);
      if (agent) this.dropAgent(agent.id);
    });
    if (agent && "value" in outcome) await this.retireAgent(agent.id);
    return outcome;
  }

  // OAuth clients

  offerAgent(consenter: Consenter): Promise<Outcome<AgentDetail>> {
    return attempt(() => this.memberAgents.offer(consenter));
  }

  connectClient(act: Act, consenter: Consenter, grantId: string, client: OAuthClient): Promise<Outcome<string>> {
    return attempt(() => this.memberAgents.connect(act, consenter, grantId, client));
  }

  beginExchange(grantId: string, hash: string): ExchangeTurn {
    return this.memberAgents.beginExchange(grantId, hash);
  }

  settleExchange(grantId: string, exchange: Exchange | undefined): Promise<void> {
    return this.core.commit(() => this.memberAgents.grants.settle(grantId, exchange));
  }

  disconnectClient(grantId: string, cause: string, refreshHash?: string): Promise<void> {
    return this.memberAgents.disconnect(grantId, cause, refreshHash);
  }

  // Approvals

  indexApprovals(agent: string, approvals: Approval[]): void {
    if (!this.core.exists) return;
    const name = this.agents.find(agent)?.name ?? "";
    this.db.transaction(() => {
      for (const approval of approvals) this.approvals.update(agent, name, approval);
    });
  }

  listApprovals(query: ApprovalQuery): IndexedApproval[] {
    return this.approvals.page(query);
  }

  findApproval(id: string): IndexedApproval | undefined {
    return this.approvals.find(id);
  }

  // Webhooks and the OpenTelemetry collector

  async putReceiver(act: Act, receiver: Receiver): Promise<Outcome<void>> {
    const outcome = await this.change(act, receiver.id, { url: receiver.display_url, events: receiver.events }, () =>
      this.receivers.put(receiver),
    );
    await this.reconfigureLog();
    return outcome;
  }

  async removeReceiver(act: Act, kind: Receiver["kind"], id: string): Promise<Outcome<void>> {
    const outcome = await this.change(act, id, {}, () => this.receivers.remove(kind, id));
    await this.reconfigureLog();
    return outcome;
  }

  private change<T>(act: Act, target: string, details: object, work: () => T): Promise<Outcome<T>> {
    return attempt(() =>
      this.core.commit((record) => {
        record(act, target, details);
        return work();
      }),
    );
  }

  /** The Registry hears of an address first. It is only a hint, so one that is then refused does no harm. */
  private async changeMember(
    act: Act,
    id: string,
    changes: Partial<MemberRow>,
    work: () => MemberRow,
  ): Promise<Outcome<MemberRow>> {
    const { email } = changes;
    if (email) await registryOf(this.env).noteEmail(email, this.core.identity.id);
    return this.change(act, id, auditable(changes), () => {
      if (email && (this.memberWithEmail(email) ?? id) !== id)
        throw new Rejection("conflict", "Another member has that email address.");
      return work();
    });
  }

  private dropAgent(id: string): void {
    this.agents.remove(id);
    this.approvals.expireOf(id);
    this.inventory.credentials.removeAll("holder", id);
    this.memberAgents.grants.endAll(id);
    this.core.leases.markStale(id);
  }

  /** Its key is dead either way. This only frees the agent's storage. */
  private retireAgent(id: string): Promise<void> {
    return agentOf(this.env, id)
      .retire()
      .catch(() => undefined);
  }

  /** A log that is busy or full must not hold up a change. It reads its settings again within a minute anyway. */
  private async reconfigureLog(): Promise<void> {
    await settlesWithin(2000, logOf(this.env, this.core.identity.id).reconfigure());
  }
}
