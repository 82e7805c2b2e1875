import { KeyedQueue } from "../../async/keyed-queue.ts";
import { BASELINE } from "../../policy/baseline.ts";
import { sha256 } from "../../security/digest.ts";
import type { AuditContext } from "../audit.ts";
import { KV_LAG_MS, KV_WRITE_EVERY_MS, patiently } from "../kv.ts";
import {
  deleteKvPolicy,
  hasAnonymousKvPolicy,
  type KvPolicy,
  namedPoliciesInKv,
  readKvPolicy,
  writeKvPolicy,
} from "../policy-kv.ts";
import { Rejection } from "../rejection.ts";
import type { Core, Recorder } from "./core.ts";
import { PolicyHistory, type Resolution, type Revision } from "./policy-history.ts";

const WRITTEN_TO_KV: AuditContext = { actor: { id: "kv", name: "written straight to KV" }, action: "policy.notice" };

export interface PolicyInForce extends Resolution {
  /** Null if there is no policy. */
  content: ArrayBuffer | null;
}

export interface PolicySave {
  policy: string;
  /** Null deletes the policy. */
  text: string | null;
  /** The revisions that the author may be replacing; 0 stands for none, and `any` for whichever exists. */
  expected?: number[] | "any";
  restores?: number;
}

export interface SaveResult {
  revision: number;
  /** False if the policy already had this very text. No revision is added then. */
  changed: boolean;
}

export function policyLabel(policy: string | null): string {
  return policy || "(workspace)";
}

/** A workspace's policies: saved here first, then copied to KV, which is what each location enforces. */
export class Policies {
  private readonly history: PolicyHistory;
  /** One run of writes to KV at a time, so that an older write cannot land last. */
  private readonly queue = new KeyedQueue();

  constructor(private readonly core: Core) {
    this.history = new PolicyHistory(core.db);
  }

  /** What to enforce where KV gave `seen`. A text that is new to the history enters it here. */
  resolve(policy: string, seen: KvPolicy): PolicyInForce {
    const now = Date.now();
    const resolution =
      this.history.resolve(policy, seen, now) ?? this.core.transaction(() => this.notice(policy, seen, now));
    const content = resolution.revision === null ? null : this.history.find(policy, resolution.revision)?.content;
    return { ...resolution, content: content ?? null };
  }

  async current(policy: string): Promise<PolicyInForce> {
    return this.resolve(policy, await readKvPolicy(this.core.env, this.core.identity, policy));
  }

  /** The named policies that exist, also those that were written straight to KV. */
  async named(): Promise<Revision[]> {
    const known = this.history.heads().flatMap(({ policy, hash }) => (policy && hash ? policy : []));
    const names = new Set([...known, ...(await namedPoliciesInKv(this.core.env, this.core.identity.name))]);
    await Promise.all(Array.from(names, (name) => name && this.current(name)));
    return this.history.heads().filter(({ policy, hash }) => policy !== "" && policy !== BASELINE && hash !== null);
  }

  /** Newest first, with what was just written straight to KV. */
  async revisions(policy: string, limit: number, before?: number, until?: number): Promise<Revision[]> {
    await this.current(policy);
    return this.history.page(policy, limit, before, until);
  }

  revision(policy: string, revision: number): ReturnType<PolicyHistory["find"]> {
    return this.history.find(policy, revision);
  }

  /** Null if the policy does not exist. */
  newestContent(policy: string): ArrayBuffer | null {
    return this.history.find(policy, this.history.head(policy)?.revision ?? 0)?.content ?? null;
  }

  async save(act: AuditContext, save: PolicySave): Promise<SaveResult> {
    const result = await this.core.commit(await this.prepare(act, save));
    // The save is already in force. If KV refuses it for now, the alarm tries again.
    await this.copyToKv().catch(() => undefined);
    return result;
  }

  /** Does the waiting that a save needs, and returns the part that runs within a transaction. */
  async prepare(
    act: AuditContext,
    { policy, text, expected, restores }: PolicySave,
  ): Promise<(record: Recorder) => SaveResult> {
    const content = text === null ? null : (new TextEncoder().encode(text).buffer as ArrayBuffer);
    const hash = text === null ? null : await sha256(text);
    // What KV holds goes into the history first, so that it is neither lost nor later mistaken for a direct write.
    await this.current(policy);

    return (record) => {
      const head = this.history.head(policy);
      const present = head?.hash ? head.revision : 0;
      if (expected === "any" ? present === 0 : expected && !expected.includes(present)) {
        const now =
          present === 0 ? "does not exist" : `is at revision ${present}, saved by ${head?.author ?? "a write to KV"}`;
        throw new Rejection("revision_mismatch", `The policy ${now}. Fetch it, merge your change and save again.`, {
          revision: present,
        });
      }
      if (hash === null && present === 0) throw new Rejection("not_found", "There is no such policy.");
      if (hash === head?.hash && restores === undefined) return { revision: present, changed: false };
      const saved = this.history.add(policy, { content, hash }, act.actor.name, Date.now());
      this.core.bumpRevisionOf(policy);
      this.core.chores.within(KV_WRITE_EVERY_MS);
      record(act, policyLabel(policy), { revision: saved, restores });
      return { revision: saved, changed: true };
    };
  }

  /** Writes each policy's newest save, if KV lacks it. */
  copyToKv(): Promise<void> {
    return this.queue.run("kv", async () => {
      // A write after the workspace is deleted would become the policy of the next workspace with this name.
      if (!this.core.exists) return;
      const { env, identity } = this.core;
      const waiting = this.history.heads().filter(({ in_kv_at }) => in_kv_at === null);
      const writes = waiting.map(async ({ policy, revision }) => {
        const content = this.history.find(policy, revision)?.content ?? null;
        await (content
          ? writeKvPolicy(env, identity, policy, content, revision)
          : deleteKvPolicy(env, identity, policy));
        this.history.markInKv(policy, revision, Date.now());
      });
      await Promise.allSettled(writes);
      await Promise.all(writes);
    });
  }

  /** True if KV may go on serving a text that a new workspace of this name would take for its own. */
  removeFromKv(): Promise<boolean> {
    return this.queue.run("kv", async () => {
      const { db, env, identity } = this.core;
      const named = await namedPoliciesInKv(env, identity.name);
      for (const name of new Set(["", BASELINE, ...named, ...this.history.heads().map(({ policy }) => policy)])) {
        // Stored, since a retry would no longer find the text.
        if (await hasAnonymousKvPolicy(env, identity, name)) db.setFact("had anonymous policy", true);
        await patiently(() => deleteKvPolicy(env, identity, name));
      }
      const recent =
        "SELECT 1 FROM policy_revisions WHERE source = 'kv' AND hash IS NOT NULL AND coalesce(replaced_at > ?, 1)";
      return Boolean(db.fact("had anonymous policy") ?? db.value(recent, Date.now() - KV_LAG_MS));
    });
  }

  private notice(policy: string, seen: KvPolicy, now: number): Resolution {
    const revision = this.history.add(policy, seen, null, now);
    this.history.markInKv(policy, revision, now);
    // The alarm drops old revisions.
    this.core.chores.within(KV_LAG_MS);
    this.core.audit.record(WRITTEN_TO_KV, policyLabel(policy), { revision });
    // Open streams seldom read KV, so their agents are told of the change.
    this.core.leases.markStaleUnder(policy);
    queueMicrotask(() => void this.core.leases.publish());
    return { revision, until: null };
  }
}
