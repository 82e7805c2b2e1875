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
import { agentOf, budgetOf, type Env, logOf } from "../env.ts";
import type { KvPolicy } from "../policy-kv.ts";
import { attempt, type Outcome } from "../rejection.ts";
import { ApprovalIndex, type ApprovalQuery, type IndexedApproval } from "./approval-index.ts";
import { ChangeNotices } from "./change-notices.ts";
import { Core, type Identity, type Settings } from "./core.ts";
import { type AgentRow, auditable, Holders, type MemberRow } from "./holders.ts";
import { Inventory, type ServerInput } from "./inventory.ts";
import type { Lease } from "./leases.ts";
import { MIGRATIONS } from "./migrations.ts";
import { Policies, type PolicyInForce, type PolicySave } from "./policies.ts";
import type { PolicyHistory, Revision } from "./policy-history.ts";
import { type Receiver, Receivers } from "./receivers.ts";
import { Refresher } from "./refresher.ts";
import { type Acceptance, Reviews, type ToolPage, type ToolSelection } from "./reviews.ts";
import type { Server } from "./servers.ts";
import type { Route, ToolRow } from "./tools.ts";

/** What a Worker decides from, besides the policy. */
export interface Snapshot {
  revision: number;
  name: string;
  servers: Server[];
  routes: Route[];
}

export interface Overview extends Identity {
  settings: Settings;
  receivers: Receiver[];
}

export interface ServerDetail {
  server: Server;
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
  private readonly refresher = new Refresher(this.inventory);
  private readonly policies = new Policies(this.core, this.chores);
  private readonly agents = new Holders<AgentRow>(this.db, "agent");
  private readonly members = new Holders<MemberRow>(this.db, "member");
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
    };
  }

  lease(agentId: string): Lease {
    const { exists, revision, settings, leases } = this.core;
    const agent = exists ? this.agents.find(agentId) : undefined;
    if (agent) leases.grant(agentId, Date.now());
    return { revision, agent: agent && { ...agent, suspended: agent.suspended === 1 || settings.suspended } };
  }

  resolvePolicy(policy: string, seen: KvPolicy): PolicyInForce {
    return this.core.exists ? this.policies.resolve(policy, seen) : { revision: null, until: null, content: null };
  }

  /** As many as fit one reply, from the first on. */
  definitions(hashes: string[]): (string | undefined)[] {
    return this.inventory.tools.definitions(hashes);
  }

  /** Undefined if the server is gone or has moved. */
  async contact(name: string, upstreamId: string): Promise<{ address: Address; transport: Transport } | undefined> {
    const server = this.inventory.servers.find(name);
    if (server?.upstream_id !== upstreamId) return undefined;
    return { address: await this.inventory.addressOf(server), transport: server.profile.transport };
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
    const { servers, tools } = this.inventory;
    const detail = (server: Server): ServerDetail => ({
      server,
      tools: tools.of(server.name).map((tool) => ({
        ...tool,
        takenBy: tool.name === null ? tools.holderOf(server.prefix + tool.own_name) : undefined,
      })),
    });
    return attempt(() => (only === undefined ? servers.list() : [servers.get(only)]).map(detail));
  }

  putServer(act: Act, name: string, input: ServerInput): Promise<Outcome<boolean>> {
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

  acceptTools(act: Act, server: string, acceptance: Acceptance): Promise<Outcome<{ name: string; hash: string }[]>> {
    return attempt(() => this.reviews.accept(act, server, acceptance));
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

  listAgents(): AgentRow[] {
    return this.agents.list();
  }

  findAgent(id: string): AgentRow | undefined {
    return this.agents.find(id);
  }

  addAgent(act: Act, agent: AgentRow): Promise<Outcome<AgentRow>> {
    return this.change(act, agent.id, auditable(agent), () => this.agents.put(agent));
  }

  updateAgent(act: Act, id: string, changes: Partial<AgentRow>): Promise<Outcome<AgentRow>> {
    return this.change(act, id, auditable(changes), () => {
      this.core.leases.markStale(id);
      return this.agents.update(id, changes);
    });
  }

  async removeAgent(act: Act, id: string): Promise<Outcome<void>> {
    const outcome = await this.change(act, id, { name: this.agents.find(id)?.name }, () => {
      this.agents.remove(id);
      this.approvals.expireOf(id);
      this.core.leases.markStale(id);
    });
    // The key is dead either way. This only frees the agent's storage.
    if ("value" in outcome)
      await agentOf(this.env, id)
        .retire()
        .catch(() => undefined);
    return outcome;
  }

  listMembers(): MemberRow[] {
    return this.members.list();
  }

  findMember(id: string): { member: MemberRow; workspace: string } | undefined {
    const member = this.core.exists ? this.members.find(id) : undefined;
    return member && { member, workspace: this.core.identity.name };
  }

  addMember(act: Act, member: MemberRow): Promise<Outcome<MemberRow>> {
    return this.change(act, member.id, auditable(member), () => this.members.put(member));
  }

  updateMember(act: Act, id: string, changes: Partial<MemberRow>): Promise<Outcome<MemberRow>> {
    return this.change(act, id, auditable(changes), () => this.members.update(id, changes));
  }

  removeMember(act: Act, id: string): Promise<Outcome<void>> {
    return this.change(act, id, { name: this.members.find(id)?.name }, () => this.members.remove(id));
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

  /** A log that is busy or full must not hold up a change. It reads its settings again within a minute anyway. */
  private async reconfigureLog(): Promise<void> {
    await settlesWithin(2000, logOf(this.env, this.core.identity.id).reconfigure());
  }
}
