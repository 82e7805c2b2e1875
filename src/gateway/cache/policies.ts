import { Cache } from "../../memory/cache.ts";
import { withReservation } from "../../memory/reservation.ts";
import { BASELINE, baselineRule } from "../../policy/baseline.ts";
import type { Policy } from "../../policy/model.ts";
import { STORED_LIMITS } from "../../policy/read/limits.ts";
import { type Refusal, violation } from "../../policy/verdict.ts";
import type { Background, Env } from "../../state/env.ts";
import { readKvPolicy } from "../../state/policy-kv.ts";
import { type PolicyInForce, policyLabel } from "../../state/workspace/policies.ts";
import { workspaceOf } from "../../state/workspace/workspace.ts";
import { decodeFile } from "../../text/decode.ts";
import { SharedLoads } from "./shared-loads.ts";
import type { CachedWorkspace } from "./workspaces.ts";

/** After `soon`, KV is read again in the background. After `now`, a call waits for that read. */
const REREAD_MS = { soon: 2000, now: 4000 };

/** A compiled policy, or the refusal that every call gets in its place. A missing baseline has neither. */
export interface CachedPolicy {
  label: string;
  revision: number | null;
  rules?: Policy;
  fault?: Refusal;
  /** An estimate of the heap that `rules` holds. */
  bytes?: number;
}

interface CacheEntry {
  policy: CachedPolicy;
  /** Which version KV gave. */
  seen: string;
  readAt: number;
  workspaceRevision: number;
  until: number;
}

const policies = new Cache<CacheEntry>({ bytesOf: ({ policy }) => (policy.bytes ?? 0) + 1000 });
const loads = new SharedLoads<CachedPolicy>();

/**
 * A policy as it is at the workspace's `revision` or later. `name` is a named policy's, `BASELINE`, or empty for the
 * workspace's own. Throws if KV cannot be read.
 */
export async function loadPolicy(
  env: Env,
  background: Background,
  workspace: CachedWorkspace,
  name: string,
  revision: number,
): Promise<CachedPolicy> {
  const key = `${workspace.id} ${name}`;
  const cached = policies.get(key);
  const age = cached && cached.workspaceRevision >= revision ? Date.now() - cached.readAt : Infinity;
  if (cached && age < REREAD_MS.soon) return cached.policy;

  const workspaceRevision = Math.max(revision, cached?.workspaceRevision ?? 0);
  const loadKey = `${key} ${workspaceRevision}`;
  const reread = (): Promise<CachedPolicy> =>
    loads.run(loadKey, background, () => load(env, workspace, name, workspaceRevision));
  if (!cached || age >= REREAD_MS.now) return reread();
  if (!loads.isRunning(loadKey)) reread().catch(() => undefined);
  return cached.policy;
}

async function load(
  env: Env,
  workspace: CachedWorkspace,
  name: string,
  workspaceRevision: number,
): Promise<CachedPolicy> {
  const [key, readAt] = [`${workspace.id} ${name}`, Date.now()];
  const inKv = await readKvPolicy(env, workspace, name);
  const seen = `${inKv.hash} ${inKv.savedAs}`;
  let entry = policies.get(key);

  if (entry?.seen !== seen || entry.workspaceRevision < workspaceRevision || entry.until <= readAt) {
    // Only the Workspace object knows whether this is a new text or one that KV is late in replacing.
    const inForce = await workspaceOf(env, workspace.id).resolvePolicy(name, inKv);
    const policy =
      entry?.policy.revision === inForce.revision ? entry.policy : await compile(workspace.id, name, inForce);
    entry = { policy, seen, readAt, workspaceRevision, until: inForce.until ?? Infinity };
  }
  const newest = policies.get(key);
  if (!newest || (newest.workspaceRevision <= entry.workspaceRevision && newest.readAt <= readAt))
    policies.set(key, { ...entry, readAt });
  return entry.policy;
}

async function compile(workspaceId: string, name: string, { revision, content }: PolicyInForce): Promise<CachedPolicy> {
  const label = policyLabel(name);
  const which = name === "" ? "the workspace's policy" : `the policy "${name}"`;
  if (!content && name === BASELINE) return { label, revision };
  if (!content) {
    const explanation = `${which} is missing: with no policy every call is refused. Tell the gateway's operator.`;
    return { label, revision, fault: violation("(no policy)", explanation) };
  }
  // With zod and RE2 it is half of the code, which an isolate that only holds objects never needs.
  const { readPolicy, summarize } = await import("../../policy/read/read.ts");
  const { compiledBytes, READING_BYTES_PER_CHARACTER } = await import("../../policy/read/size.ts");
  const reading = await withReservation(workspaceId, async (memory) => {
    await memory.reserveForStarted(content.byteLength * READING_BYTES_PER_CHARACTER);
    return readPolicy(decodeFile(content), STORED_LIMITS);
  });
  if (reading.valid)
    return { label, revision, rules: reading.policy, bytes: compiledBytes(reading.policy, reading.source) };
  const explanation = `is invalid, so every call is refused. Tell the gateway's operator: ${summarize(reading.errors)}`;
  const fault =
    name === BASELINE
      ? violation(baselineRule("(invalid policy)"), `the workspace's baseline ${explanation}`)
      : violation("(invalid policy)", `${which} ${explanation}`);
  return { label, revision, fault };
}
