import { DurableObject } from "cloudflare:workers";
import type { ClientProfile } from "../../mcp/translate.ts";
import { admit, overLimit, readmit, sharedCharges } from "../../policy/admission.ts";
import { flowIn } from "../../policy/baseline.ts";
import { isShadowCounter } from "../../policy/decide.ts";
import { sentBy } from "../../policy/flow/check.ts";
import type { Overrun } from "../../policy/limiter.ts";
import type { Refusal } from "../../policy/verdict.ts";
import type { Cookie } from "../../upstream/cookies.ts";
import type { Connection, UpstreamSession } from "../../upstream/handshake.ts";
import type { Actor } from "../audit.ts";
import { budgetOf } from "../budget.ts";
import { type CallFacts, type CallStatus, callId } from "../call-row.ts";
import { Database } from "../database.ts";
import { type Env, type Remote, sealerOf, stub } from "../env.ts";
import type { Usage } from "../ledger.ts";
import { attempt, type Result } from "../rejection.ts";
import { hasExpired } from "../workspace/accounts.ts";
import type { AgentControl } from "../workspace/dependents.ts";
import type { Lease } from "../workspace/leases.ts";
import {
  type AdmissionRequest,
  type AdmissionResult,
  Admissions,
  type Batch,
  type CallReport,
  deadlineOf,
  type Refused,
  type Shown,
  type Ticket,
  ticketFor,
} from "./admissions.ts";
import { type Approval, type ApprovalDecision, Approvals } from "./approvals.ts";
import { type AgentIdentity, type Answer, type Caller, isUpToDate, ownerOf } from "./caller.ts";
import { Calls, MAX_BACKLOG, type StoredFacts } from "./calls.ts";
import { type CancelledCalls, Canceller } from "./canceller.ts";
import { Counters } from "./counters.ts";
import { Housekeeping } from "./housekeeping.ts";
import { Journal } from "./journal.ts";
import { configRevisionOf, LeaseHolder, principalOf } from "./lease.ts";
import { Listeners } from "./listeners.ts";
import { MIGRATIONS } from "./migrations.ts";
import { Observations } from "./observations.ts";
import { Outbox } from "./outbox.ts";
import {
  type PreviousCaller,
  type PreviousRequest,
  upgradeCaller,
  upgradeRequest,
  withPreviousNames,
} from "./previous-release.ts";
import { ResourceLinks } from "./resource-links.ts";
import { MAX_SUBSCRIPTIONS, type Session, type SessionChange, Sessions, withChange } from "./sessions.ts";
import { ToolUses } from "./tool-uses.ts";
import { type SessionRequest, UpstreamSessions } from "./upstream-sessions.ts";

/** Far longer than servers are given to list anything. */
const LONGEST_LISTING_MS = 90_000;

const LOG_IS_BEHIND: Refused = {
  kind: "refused",
  outcome: "unavailable",
  rule: "(log backlog)",
  message: `The call was not made, because it could not be recorded: ${MAX_BACKLOG} calls are waiting for a call log that is full or unreachable. Tell the gateway's operator.`,
};

const BUDGET_UNREACHABLE: Refusal = {
  outcome: "unavailable",
  rule: "(budget unavailable)",
  message: "The call was not made, because the workspace's budget could not be checked. Try again shortly.",
};

interface Checked {
  now: number;
  session: Session | undefined;
  /** Completes a log row with who made the call. */
  signed(facts: CallFacts): StoredFacts;
}

/** One agent's state. A usual tool call waits for one call to this object and for no other storage. */
export class Agent extends DurableObject<Env> implements AgentControl {
  private readonly db = new Database(this.ctx.storage, MIGRATIONS);
  private readonly journal = new Journal(this.db);
  private readonly outbox = new Outbox(this.db, this.journal);
  private readonly uses = new ToolUses(this.db, this.journal);
  private readonly calls = new Calls(this.journal, this.outbox, this.uses);
  private readonly counters = new Counters(this.db, this.journal);
  private readonly approvals = new Approvals(this.db);
  private readonly observations = new Observations(this.db);
  private readonly sessions = new Sessions(this.db);
  private readonly upstreams = new UpstreamSessions(this.db, this.env);
  private readonly links = new ResourceLinks(this.db);
  private readonly listeners = new Listeners(this.ctx);
  private readonly canceller = new Canceller(this.db, this.calls, this.listeners);
  private readonly lease = new LeaseHolder(this.env);
  private readonly admissions = new Admissions(this.calls, this.counters, this.approvals, this.observations);
  private readonly housekeeping = new Housekeeping(this.ctx.storage, this.env, {
    db: this.db,
    journal: this.journal,
    outbox: this.outbox,
    calls: this.calls,
    uses: this.uses,
    counters: this.counters,
    approvals: this.approvals,
    observations: this.observations,
    sessions: this.sessions,
    upstreams: this.upstreams,
    listeners: this.listeners,
  });
  private identity: AgentIdentity | undefined;

  // Calls

  /** `admitAll` with JSON texts both ways, which cost much less to pass between objects than the values do. */
  async admitBatch(batch: string): Promise<string> {
    return JSON.stringify(await this.admitAll(...(JSON.parse(batch) as Batch)));
  }

  /** Settles the calls that have ended, then admits each new one by itself. One that fails gets no answer. */
  async admitAll(
    requests: AdmissionRequest[],
    reports: CallReport[],
    origins: Shown[] = [],
  ): Promise<(Answer<AdmissionResult> | undefined)[]> {
    const releases = this.settle(reports);
    if (origins.length > 0 && this.storedIdentity())
      for (const { observations, source } of origins) this.observations.add(observations, source, Date.now());
    if (requests.length === 0) this.housekeeping.keepOutcomes();
    const admitOne = (request: AdmissionRequest): Promise<Answer<AdmissionResult> | undefined> =>
      this.admit(request).catch((error: unknown) => void console.error("A call could not be admitted:", error));
    return (await Promise.all([Promise.all(requests.map(admitOne)), releases]))[0];
  }

  /** Checks the caller, reserves every limit or none, and writes the log row. */
  async admit(given: AdmissionRequest | PreviousRequest): Promise<Answer<AdmissionResult>> {
    const request = "passage" in given ? upgradeRequest(given) : given;
    const { caller, verdict, listener, subject } = request;
    // Nobody is asked to approve a call that a limit would refuse, so the workspace's counters are read beforehand.
    const shared = subject ? sharedCharges(verdict).filter(({ counter }) => !isShadowCounter(counter)) : [];
    const sharedOverrun = shared.length > 0 ? await budgetOf(this.env, caller.workspaceId).peek(shared) : undefined;

    const answer = await this.journaled(caller, ({ now, signed }): AdmissionResult => {
      if (this.listeners.isInUse(listener, now)) return { kind: "id_in_use" };
      const result = this.admitNow(request, signed(request.facts), now, sharedOverrun);
      if (result.kind === "waiting") this.housekeeping.schedule(0);
      if (result.kind === "admitted" || (result.kind === "waiting" && request.willWait))
        this.listeners.claim(listener, now);
      if (result.kind === "admitted") result.upstream = this.upstreams.use(listener.owner, request.upstreamKey, now);
      return result;
    });

    if ("error" in answer) return answer;
    if (answer.value.kind === "waiting") await this.indexApprovals();
    if (answer.value.kind !== "admitted" || !answer.value.ticket.usesBudget) return answer;
    const drawn = await this.drawOnBudget(request, answer.value.ticket);
    return { ...answer, value: "kind" in drawn ? drawn : { ...answer.value, ticket: drawn } };
  }

  /** Nothing here awaits, so no other call can come between a check and the writes that follow from it. */
  private admitNow(
    request: AdmissionRequest,
    facts: StoredFacts,
    now: number,
    sharedOverrun?: Overrun,
  ): AdmissionResult {
    const { verdict, resumes } = request;
    const state = this.admissions.stateFor(request, now, sharedOverrun);
    if (!resumes)
      return this.calls.isFull ? LOG_IS_BEHIND : this.admissions.write(request, facts, admit(verdict, state, now), now);

    const { seq, round } = resumes;
    if (round !== undefined && !this.calls.resume(seq, round, now, deadlineOf(request, now)))
      return { kind: "state_spent" };
    const refusal = readmit(verdict, state, this.calls.wasApproved(seq), now);
    return refusal ? this.admissions.refuse(facts, refusal, now) : { kind: "admitted", ticket: ticketFor(seq) };
  }

  /** The agent is about to be shown something that must be stored first. `seq` is the call that it belongs to. */
  observe({ source, exposes, observations }: Shown, seq?: number): { coversRest: boolean } {
    const now = Date.now();
    return this.writing(() => {
      this.observations.add(observations, source, now);
      return { coversRest: exposes && this.calls.expose(source, now, seq) };
    });
  }

  usage(limit: number): Usage[] {
    return this.counters.usage(Date.now(), limit);
  }

  /** Logs something that is already over: a refusal, or a question that a server asked. */
  record(caller: Caller, facts: CallFacts, status: CallStatus): Promise<Answer<Refused | undefined>> {
    return this.journaled(caller, ({ now, signed }) => {
      if (this.calls.isFull) return LOG_IS_BEHIND;
      this.calls.add(signed(facts), status, now);
      return undefined;
    });
  }

  /** Logs something that is neither limited nor cancelled, such as a list. Its end is reported like a call's. */
  begin(caller: Caller, facts: CallFacts): Promise<Answer<Refused | Ticket>> {
    return this.journaled(caller, ({ now, signed }) => {
      if (this.calls.isFull) return LOG_IS_BEHIND;
      return ticketFor(this.calls.add(signed(facts), "pending", now, now + LONGEST_LISTING_MS));
    });
  }

  pause(seq: number, round: number, until: number): void {
    this.writing(() => this.calls.pause(seq, round, until));
  }

  // Sessions

  /** For what is answered without a log row, such as a list. */
  authenticate(caller: Caller): Promise<Answer<undefined>> {
    return this.guarded(caller, () => undefined);
  }

  /** The name that `authenticate` had in 0.1.0. */
  visit(caller: Caller): Promise<Answer<undefined>> {
    return this.authenticate(caller);
  }

  openSession(caller: Caller, profile: ClientProfile): Promise<Answer<Session>> {
    return this.guarded(caller, ({ now }) => {
      const { session, evicted } = this.sessions.open(profile, now);
      if (evicted.length > 0) void this.housekeeping.endSessions(caller, evicted);
      this.housekeeping.schedule();
      return session;
    });
  }

  /** The answer is false if the session has too many subscriptions. */
  changeSession(caller: Caller, change: SessionChange): Promise<Answer<boolean>> {
    return this.guarded(caller, ({ now, session }) => {
      if (!session) return false;
      const changed = withChange(session, change);
      if (changed.subscriptions.length > MAX_SUBSCRIPTIONS) return false;
      this.sessions.save(changed, now);
      this.listeners.announceChange(session.id);
      return true;
    });
  }

  async endSession(caller: Caller): Promise<Answer<undefined>> {
    const answer = await this.guarded(caller, () => void this.sessions.end(ownerOf(caller)));
    if ("value" in answer) await this.housekeeping.endSessions(caller, [ownerOf(caller)]);
    return answer;
  }

  connectUpstream(owner: string, request: SessionRequest, lost?: UpstreamSession): Promise<Connection> {
    this.housekeeping.schedule();
    return this.upstreams.connect(owner, request, lost);
  }

  keepCookies(owner: string, link: string, relay: string, changes: Cookie[]): void {
    this.upstreams.keepCookies(owner, link, relay, changes);
  }

  connectedLinks(owner: string): string[] {
    return this.upstreams.linksOf(owner);
  }

  addResourceLinks(server: string, uris: string[]): void {
    this.links.add(server, uris, Date.now());
  }

  serverThatLinked(uri: string): string | undefined {
    return this.links.serverOf(uri);
  }

  // Messages between isolates

  /** Only the Worker can reach this, and only for a caller that this object has just accepted. */
  override fetch(request: Request): Response {
    const name = JSON.parse(new URL(request.url).searchParams.get("listener") ?? "");
    return this.listeners.accept(name, this.canceller.lastOrder);
  }

  override webSocketClose(socket: WebSocket): void {
    socket.close();
  }

  cancel(caller: Caller, request: string, reason: string | undefined): Promise<Answer<void>> {
    return this.guarded(caller, () => this.listeners.cancel(ownerOf(caller), request, reason));
  }

  answer(caller: Caller, listener: string, message: string): Promise<Answer<boolean>> {
    return this.guarded(caller, () => this.listeners.answer(ownerOf(caller), listener, message));
  }

  // For operators

  decide(id: string, verdict: ApprovalDecision, actor: Actor): Promise<Result<Approval>> {
    return attempt(async () => {
      const decided = this.approvals.decide(id, verdict, actor, Date.now());
      this.listeners.announceChange();
      this.housekeeping.schedule();
      await this.indexApprovals();
      return decided;
    });
  }

  async cancelRunning(): Promise<CancelledCalls> {
    if (!this.storedIdentity()) return { cancelled: 0, unconfirmed: 0 };
    return this.writing(() => this.canceller.cancelRunning());
  }

  sealedArguments(approvalId: string): ReturnType<Approvals["sealedArguments"]> {
    return this.approvals.sealedArguments(approvalId, Date.now());
  }

  async reseal(agentId: string): Promise<number> {
    return this.approvals.reseal(await sealerOf(this.env), agentId);
  }

  /** The workspace changed. Once this returns, no call is admitted under the old configuration. */
  invalidate(): void {
    this.lease.drop();
    this.listeners.announceChange();
  }

  /** The agent was deleted. Its state goes once its last rows have reached the log. */
  async retire(): Promise<void> {
    if (!this.storedIdentity()) return this.erase();
    this.db.setFact("retired", true);
    this.housekeeping.schedule(0);
  }

  async erase(): Promise<void> {
    this.invalidate();
    this.identity = undefined;
    await this.db.erase();
  }

  override alarm(): Promise<void> {
    return this.housekeeping.run();
  }

  /** Runs `work` only for a key that is still valid, a session that exists and a decision that is still current. */
  private guarded<T>(caller: Caller | PreviousCaller, work: (checked: Checked) => T): Promise<Answer<T>> {
    return this.lease.with(caller, (lease) =>
      "stamp" in caller
        ? withPreviousNames(this.check(upgradeCaller(caller, principalOf(lease)), lease, work))
        : this.check(caller, lease, work),
    );
  }

  /** Like `guarded`, and answers once the journal has the changes. Requests that come together share that write. */
  private async journaled<T>(caller: Caller, work: (checked: Checked) => T): Promise<Answer<T>> {
    let written: Promise<void> | undefined;
    const answer = await this.guarded(caller, (checked) => {
      this.housekeeping.keepJournalShort();
      const value = work(checked);
      written = this.journal.commit();
      return value;
    });
    await written;
    return answer;
  }

  /** For a change to both the journal and the tables, which must be all or nothing. */
  private writing<T>(work: () => T): T {
    this.housekeeping.schedule();
    return this.db.transaction(() => {
      const result = work();
      this.journal.write();
      return result;
    });
  }

  private check<T>(caller: Caller, lease: Lease, work: (checked: Checked) => T): Answer<T> {
    const { agent, grants } = lease;
    const now = Date.now();
    const isKnown = agent?.member ? grants.includes(caller.keyHash) : agent?.key_hash === caller.keyHash;
    if (!agent || !isKnown || hasExpired(agent, now)) return { error: "unauthorized" };
    const config = configRevisionOf(lease);
    if (!isUpToDate(caller.config, config)) return { error: "stale", config };
    // An alarm has no caller to say whose object this is.
    if (!this.storedIdentity())
      this.db.setFact("identity", { workspaceId: caller.workspaceId, agentId: caller.agentId });

    const session = caller.session === undefined ? undefined : this.sessions.use(caller.session, now);
    if (caller.session !== undefined && !session) return { error: "no_session" };
    const client = session?.profile.info;
    const signature = {
      agent_name: agent.name,
      session: caller.session ?? caller.label ?? null,
      ...(agent.member && { member: agent.member, member_name: agent.member_name ?? undefined }),
      ...(client && { client_name: client.name, client_version: client.version }),
    };
    return { session, value: work({ now, session, signed: (facts) => ({ ...facts, ...signature }) }) };
  }

  /** Ends the reported calls at once. The promise covers only the refunds to the workspace's counters. */
  private settle(reports: CallReport[]): Promise<unknown> | undefined {
    const identity = reports.length > 0 && this.storedIdentity();
    if (!identity) return undefined;
    const now = Date.now();
    const refunded = reports.filter(({ ticket, listener, status, errorType, shown, endedAgoMs = 0 }) => {
      this.listeners.release(listener);
      if (status === "not_sent")
        return this.writing(() => this.admissions.giveBack(ticket, now - endedAgoMs)) && ticket.usesBudget;
      this.calls.settle(ticket.seq, status, now - endedAgoMs, shown?.exposes, errorType);
      if (shown) this.observations.add(shown.observations, shown.source, now);
      return false;
    });
    this.housekeeping.schedule();
    const release = ({ ticket }: CallReport): Promise<void> =>
      budgetOf(this.env, identity.workspaceId).release(callId(identity.agentId, ticket.seq));
    return Promise.allSettled(refunded.map(release));
  }

  /** The agent's own limits come first, so that an agent which is over them cannot hold up the others' budget. */
  private async drawOnBudget(
    { caller, verdict, listener }: AdmissionRequest,
    ticket: Ticket,
  ): Promise<Refused | Ticket> {
    const call = callId(caller.agentId, ticket.seq);
    const charges = sharedCharges(verdict).filter(({ counter }) => ticket.budgetCounters?.includes(counter));
    const admission = await budgetOf(this.env, caller.workspaceId)
      .reserve(call, charges)
      .then((overrun) => overrun && overLimit(verdict, overrun))
      .catch(() => {
        // The reservation may have been made though its answer was lost.
        budgetOf(this.env, caller.workspaceId)
          .release(call)
          .catch(() => undefined);
        return { kind: "refuse", refusal: BUDGET_UNREACHABLE } as const;
      });
    if (!admission) return ticket;
    if (admission.kind === "refuse") this.listeners.release(listener);
    return this.writing(() => {
      // The call was not allowed after all, so it has made no destination known.
      const flow = flowIn(verdict);
      if (flow && (admission.kind === "refuse" || !verdict.baseline)) this.observations.remove(sentBy(flow));
      return this.admissions.revise(ticket, admission, Date.now());
    });
  }

  /** So that a request shows in the API at once. If this fails, the alarm tries again. */
  private async indexApprovals(): Promise<void> {
    const identity = this.storedIdentity();
    if (identity) await this.housekeeping.indexApprovals(identity).catch(() => undefined);
  }

  private storedIdentity(): AgentIdentity | undefined {
    this.identity ??= this.db.fact<AgentIdentity>("identity");
    return this.identity;
  }
}

export const agentOf = (env: Env, agentId: string): Remote<Agent> => stub(env.AGENTS, agentId);
