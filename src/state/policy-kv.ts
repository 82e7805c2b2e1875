import { BASELINE } from "../policy/baseline.ts";
import { sha256 } from "../security/digest.ts";
import type { Env } from "./env.ts";
import { keysInKv } from "./kv.ts";

/** The shortest that KV allows. */
const CACHE_TTL_SECONDS = 30;

/** One version of a policy, as some location read it from KV. */
export interface KvPolicy {
  /** Null if the key is missing, and then so is `hash`. */
  content: ArrayBuffer | null;
  hash: string | null;
  /** The revision that the API wrote it as. A text that was written straight to KV has none. */
  savedAs: number | null;
}

interface Workspace {
  id: string;
  name: string;
}

/** What the API writes beside a text. Release 0.1.0 wrote no `workspace`. */
interface Metadata {
  revision?: unknown;
  workspace?: unknown;
}

const MISSING: KvPolicy = { content: null, hash: null, savedAs: null };

/** `policy` is a named policy's name, `BASELINE`, or empty for the workspace's own. */
function policyKey(workspace: string, policy: string): string {
  if (policy === BASELINE) return `baseline:${workspace}`;
  return policy === "" ? `policy:${workspace}` : `policy:${workspace}:${policy}`;
}

function read(
  env: Env,
  { name }: Workspace,
  policy: string,
): Promise<KVNamespaceGetWithMetadataResult<ArrayBuffer, Metadata>> {
  return env.POLICIES.getWithMetadata(policyKey(name, policy), { type: "arrayBuffer", cacheTtl: CACHE_TTL_SECONDS });
}

export async function readKvPolicy(env: Env, workspace: Workspace, policy: string): Promise<KvPolicy> {
  const { value, metadata } = await read(env, workspace, policy);
  // KV may still serve the policy of a deleted workspace that had this name.
  if (!value || (metadata?.workspace ?? workspace.id) !== workspace.id) return MISSING;
  return {
    // A longer text is invalid anyway, and this much of it shows that.
    content: value.slice(0, 1024 * 1024 + 1),
    hash: await sha256(new Uint8Array(value)),
    savedAs: typeof metadata?.revision === "number" ? metadata.revision : null,
  };
}

/** Whether KV has a text under this name that does not say whose it is. */
export async function hasAnonymousKvPolicy(env: Env, workspace: Workspace, policy: string): Promise<boolean> {
  const { value, metadata } = await read(env, workspace, policy);
  return value !== null && metadata?.workspace === undefined;
}

export function writeKvPolicy(
  env: Env,
  { id, name }: Workspace,
  policy: string,
  content: ArrayBuffer,
  revision: number,
): Promise<void> {
  return env.POLICIES.put(policyKey(name, policy), content, { metadata: { revision, workspace: id } });
}

export function deleteKvPolicy(env: Env, { name }: Workspace, policy: string): Promise<void> {
  return env.POLICIES.delete(policyKey(name, policy));
}

export async function namedPoliciesInKv(env: Env, workspace: string): Promise<string[]> {
  const prefix = `${policyKey(workspace, "")}:`;
  return (await keysInKv(env.POLICIES, prefix)).map((key) => key.slice(prefix.length));
}
