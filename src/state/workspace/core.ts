import { resolvesWithin } from "../../async/timing.ts";
import { BASELINE } from "../../policy/baseline.ts";
import { randomId } from "../../security/digest.ts";
import type { Alarm } from "../alarm.ts";
import { type AuditContext, AuditTrail, type DryRunScope } from "../audit.ts";
import type { Database } from "../database.ts";
import type { Env } from "../env.ts";
import type { WorkspaceEntry } from "../registry.ts";
import { found, Rejection } from "../rejection.ts";
import { Accounts, type AgentRow, type MemberRow } from "./accounts.ts";
import { logControl } from "./dependents.ts";
import { type Lease, Leases } from "./leases.ts";
import { DEFAULT_SSO, type Group, type MemberDetail, memberDetail, type SsoSettings } from "./member-access.ts";
import { Tunnels } from "./tunnels.ts";

const LOG_PATIENCE_MS = 2000;

export interface Identity extends WorkspaceEntry {
  /** Where the gateway was reached when the workspace was made. Links in webhooks start with it. */
  origin: string;
}

/** The log's default size leaves room within the 10 GB that an object can store. */
export const DEFAULT_SETTINGS = {
  suspended: false,
  log_retention_days: 30,
  log_max_megabytes: 8000,
  log_results: false,
  log_results_days: 7,
  tool_refresh_minutes: 15,
  // How many revisions of each policy are kept. Null keeps all.
  policy_revisions: 100 as number | null,
  // Whether members may connect OAuth clients, and the named policy for those who were assigned none.
  oauth: true,
  oauth_policy: null as string | null,
};

export type Settings = typeof DEFAULT_SETTINGS;

/** Writes an audit entry in the transaction of a change. */
export type Recorder = (act: AuditContext, target: string, details?: object) => void;

/** What every part of the Workspace object shares: its identity, its accounts, and how a change is committed. */
export class Core {
  readonly audit: AuditTrail;
  readonly leases: Leases;
  readonly agents: Accounts<AgentRow>;
  readonly members: Accounts<MemberRow>;
  readonly tunnels: Tunnels = new Tunnels(this);
  /** Set by `partsOf`, since it reads the other parts. */
  undoDryRun!: (scope: DryRunScope) => never;

  constructor(
    readonly db: Database,
    readonly chores: Alarm,
    readonly env: Env,
  ) {
    this.audit = new AuditTrail(db);
    this.leases = new Leases(db, env);
    this.agents = new Accounts(db, "agent");
    this.members = new Accounts(db, "member");
  }

  get identity(): Identity {
    return found(this.db.fact<Identity>("identity"), "such workspace");
  }

  get exists(): boolean {
    return this.db.fact("identity") !== undefined && !this.db.fact("deleting");
  }

  get settings(): Settings {
    return { ...DEFAULT_SETTINGS, ...this.db.fact<Partial<Settings>>("settings") };
  }

  get groups(): Group[] {
    return this.db.fact<Group[]>("groups") ?? [];
  }

  get sso(): SsoSettings {
    return this.db.fact<SsoSettings>("sso") ?? DEFAULT_SSO;
  }

  /** Whatever decides on a member's rights reads them through this, since groups add to what their row says. */
  findMember(id: string): MemberDetail | undefined {
    const member = this.members.find(id);
    return member && memberDetail(member, this.groups, this.sso);
  }

  /** Counts the changes that Workers must reload for. */
  get revision(): number {
    return this.db.fact<number>("revision") ?? 0;
  }

  /** The latest revision that concerns an agent under this policy, and the latest that changed the snapshot. */
  revisionsUnder(policy: string): Pick<Lease, "revision" | "snapshotRevision"> {
    const snapshotRevision = this.db.fact<number>("snapshot revision") ?? this.revision;
    const saves = [policy, BASELINE].map((name) => this.db.fact<number>(`revision of policy ${name}`) ?? 0);
    return { revision: Math.max(snapshotRevision, ...saves), snapshotRevision };
  }

  /** Call within `commit`, for a change to what a snapshot holds. */
  bumpRevision(): void {
    this.db.setFact("revision", this.revision + 1);
    this.db.setFact("snapshot revision", this.revision);
    this.leases.markStale();
  }

  /** Call within `commit`. Workers keep the snapshot, and agents under other policies go on undisturbed. */
  bumpRevisionOf(policy: string): void {
    this.db.setFact("snapshot revision", this.revisionsUnder(policy).snapshotRevision);
    this.db.setFact("revision", this.revision + 1);
    this.db.setFact(`revision of policy ${policy}`, this.revision);
    this.leases.markStaleUnder(policy);
  }

  /** Every write that follows an await goes through here, since the workspace may have been deleted meanwhile. */
  transaction<T>(work: () => T): T {
    this.checkExists();
    return this.db.transaction(work);
  }

  checkExists(): void {
    if (!this.exists) throw new Rejection("not_found", "There is no such workspace.");
  }

  /** Runs `change` as one transaction, and resolves once it binds the next call of every agent. */
  async commit<T>(change: (record: Recorder) => T): Promise<T> {
    try {
      return this.transaction(() => {
        let dryRun: DryRunScope | undefined;
        const result = change((act, target, details) => {
          dryRun ??= act.dryRun;
          this.audit.record(act, target, details);
        });
        return dryRun ? this.undoDryRun(dryRun) : result;
      });
    } finally {
      // Also after a failure, because this may be the retry of a change that crashed before it recalled the leases.
      await this.leases.publish();
    }
  }

  /** Like `commit`, for a change that the Log object must hear of. A log that is down holds it up only briefly. */
  async commitForLog(change: Parameters<Core["commit"]>[0]): Promise<void> {
    await this.commit((record) => {
      change(record);
      this.db.setFact("log change", randomId());
      this.chores.within(LOG_PATIENCE_MS);
    });
    await resolvesWithin(LOG_PATIENCE_MS, this.reconfigureLog());
  }

  /** The alarm repeats this until it succeeds. */
  async reconfigureLog(): Promise<void> {
    const change = this.db.fact<string | null>("log change");
    if (!change) return;
    await logControl(this.env, this.identity.id).reconfigure();
    if (this.exists && this.db.fact("log change") === change) this.db.setFact("log change", null);
  }
}
