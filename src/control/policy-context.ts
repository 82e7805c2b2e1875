// What reading, checking and trying a policy all need from the workspace.

import { LRUCache } from "lru-cache";
import * as z from "zod";
import { stringify } from "../json/stringify.ts";
import { isObject, type Json } from "../json/value.ts";
import { Cache } from "../memory/cache.ts";
import { BASELINE, policyPhrase } from "../policy/baseline.ts";
import { needsSchema } from "../policy/decide.ts";
import type { Editable } from "../policy/edit/rewrite.ts";
import { type KnownTool, readsArguments } from "../policy/known-tool.ts";
import { lint } from "../policy/lint/lint.ts";
import { conditionsIn, type Policy, type Problem } from "../policy/model.ts";
import { NONE } from "../policy/none.ts";
import { isCallable, planFor } from "../policy/plan.ts";
import { STORED_LIMITS } from "../policy/read/limits.ts";
import { type PolicyReading, readPolicy, summarize, type ValidPolicy } from "../policy/read/read.ts";
import { compiledBytes, READING_BYTES_PER_CHARACTER } from "../policy/read/size.ts";
import { MAX_FILE_BYTES } from "../policy/read/source.ts";
import { InputSchema } from "../policy/schema/input-schema.ts";
import type { Trial } from "../policy/simulate/trial.ts";
import { isTooMuchToRead } from "../policy/workload.ts";
import { trifectaWarnings } from "../risk/trifecta.ts";
import { found, Rejection } from "../state/rejection.ts";
import type { Store } from "../state/workspace/store.ts";
import type { Route } from "../state/workspace/tools.ts";
import { decodeFile, type FileText, Undecodable } from "../text/decode.ts";
import { quote } from "../text/strings.ts";
import { withDefinitions } from "./definitions.ts";
import { slug, text } from "./inputs.ts";
import { mayAct, type Requester, type WorkspaceContext } from "./operation.ts";
import { snapshotOf } from "./snapshot.ts";

/** Schemas past this total are not read. Some warnings are lost, but the isolate stays within its memory. */
const MAX_SCHEMA_CHARACTERS = 12_000_000;
/** Even the smallest schema takes this much once it is parsed. */
const MIN_CHARACTERS_PER_SCHEMA = 1000;

/** The name of a named policy, or `BASELINE`. It becomes the empty string for the workspace's own policy. */
export const policyName = text
  .superRefine((name, context) => {
    const fault = name === BASELINE ? undefined : slug.safeParse(name).error?.issues[0];
    if (fault) context.addIssue(fault.message);
  })
  .optional()
  .transform((name) => name ?? "");

/** The lowest role that may change this policy. */
export function authorRole(name: string | undefined): "admin" | "editor" {
  return name === BASELINE ? "admin" : "editor";
}

export function requireAuthor({ operator }: Requester, name: string): void {
  if (!mayAct(operator, authorRole(name)))
    throw new Rejection(
      "forbidden",
      `Changing ${policyPhrase(name)} needs the role ${authorRole(name)}, and your role is ${operator.role}.`,
    );
}

/** A file's text, or the document itself. */
export const policyFile = z
  .unknown()
  .meta({ type: ["string", "object"] })
  .transform((value, context): FileText => {
    if (typeof value === "string" || value instanceof Undecodable) return value;
    if (isObject(value) || Array.isArray(value)) return stringify(value as Json);
    context.addIssue("Expected text in JSON or YAML, or the document itself.");
    return z.NEVER;
  });

export interface StoredPolicy {
  revision: number;
  text: string;
  /** The bytes are not text, so `text` may be shown but never saved. */
  isLossy: boolean;
  reading: PolicyReading;
}

/** Every page of the dashboard needs the policy, and a large one takes far longer to parse than to fetch. */
const recentlyRead = new Cache<PolicyReading>({
  bytesOf: (reading, text) =>
    text.length * READING_BYTES_PER_CHARACTER + (reading.valid ? compiledBytes(reading.policy, reading.source) : 0),
  isCheap: true,
});
/** An operation reads a policy and its successor several times each. It keeps both for as long as it runs. */
const readByOperation = new WeakMap<Store, { kept: LRUCache<string, Promise<PolicyReading>>; reserved: number }>();

export async function readRemembered({ store, memory }: WorkspaceContext, file: FileText): Promise<PolicyReading> {
  if (file instanceof Undecodable || file.length > MAX_FILE_BYTES) return readPolicy(file);
  const own = readByOperation.get(store) ?? {
    kept: new LRUCache({ maxSize: 2.25 * MAX_FILE_BYTES, sizeCalculation: (_, text) => text.length + 1000 }),
    reserved: 0,
  };
  readByOperation.set(store, own);
  const read = async (): Promise<PolicyReading> => {
    // However many policies an operation goes through, it works on two at a time.
    const characters = Math.max(Math.min(file.length, 2 * file.length - own.reserved), 0);
    own.reserved += characters;
    const known = recentlyRead.get(file);
    const successor = Math.max(2 * file.length - own.reserved, 0);
    await memory.reserve(characters * READING_BYTES_PER_CHARACTER, successor * READING_BYTES_PER_CHARACTER);
    const reading = known ?? (await readPolicy(file));
    if (!known) recentlyRead.set(file, reading);
    return reading;
  };
  // It enters the cache before it is parsed, so that the reading which it displaces can be freed first.
  const pending = own.kept.get(file) ?? read();
  own.kept.set(file, pending);
  return pending;
}

/** Like `readRemembered`, for a policy that is in force. It may be larger than a save accepts. */
export async function readStored(context: WorkspaceContext, file: FileText): Promise<PolicyReading> {
  const reading = await readRemembered(context, file);
  if (reading.valid || file instanceof Undecodable) return reading;
  const pending = readPolicy(file, STORED_LIMITS);
  readByOperation.get(context.store)?.kept.set(file, pending);
  return pending;
}

/** A text for an edit to start from. The edit shares the operation's cache, so no text is parsed twice. */
export function editable(context: WorkspaceContext, file: string | undefined): Editable {
  return { text: file, read: (each) => readRemembered(context, each) };
}

export function foundPolicy<T>(value: T | undefined, name: string): T {
  if (name === BASELINE) return found(value, "baseline in this workspace");
  return found(value, name === "" ? "policy in this workspace yet" : `policy named ${quote(name)}`);
}

/** The policy in force, without the cost of reading it. */
export async function storedFile(
  { store }: WorkspaceContext,
  name: string,
): Promise<{ revision: number; file: FileText } | undefined> {
  const { revision, content } = await store.policies.current(name);
  return revision === null || content === null ? undefined : { revision, file: decodeFile(content) };
}

/** The policy in force, valid or not. */
export async function storedPolicy(context: WorkspaceContext, name: string): Promise<StoredPolicy | undefined> {
  const stored = await storedFile(context, name);
  if (!stored) return undefined;
  const { revision, file } = stored;
  return {
    revision,
    text: textOf(file),
    isLossy: file instanceof Undecodable,
    reading: await readStored(context, file),
  };
}

/** The rules in force. Undefined if the policy is missing or not valid. */
export async function validPolicy(context: WorkspaceContext, name: string): Promise<Policy | undefined> {
  const stored = await storedPolicy(context, name);
  return stored?.reading.valid ? stored.reading.policy : undefined;
}

/** What was written straight to KV may not even be text, and is then shown as well as it can be. */
export function textOf(file: FileText): string {
  return file instanceof Undecodable ? file.lossyText : file;
}

/** The policy's text, for saving again. Refuses one whose bytes are not text, as U+FFFD would replace them. */
export function exactText(stored: StoredPolicy | undefined): string | undefined {
  if (stored?.isLossy) requireValid(stored.reading);
  return stored?.text;
}

export function requireValid(reading: PolicyReading): ValidPolicy {
  if (reading.valid) return reading;
  throw new Rejection("invalid_policy", `The policy is not valid. ${summarize(reading.errors)}`, reading.errors);
}

/** The draft if there is one, or else the policy in force, with the baseline. The baseline itself is tried alone. */
export async function policyToTry(
  context: WorkspaceContext,
  name: string,
  draft: FileText | undefined,
): Promise<Trial> {
  // Routes take twice their memory while they arrive, so they come before the policies.
  await snapshotOf(context);
  const reading = requireValid(
    draft === undefined
      ? foundPolicy(await storedPolicy(context, name), name).reading
      : await readRemembered(context, draft),
  );
  const baseline = name === BASELINE ? undefined : (await storedPolicy(context, BASELINE))?.reading;
  if (baseline?.valid === false)
    throw new Rejection(
      "conflict",
      `The baseline is not valid, so every call is refused. ${summarize(baseline.errors)}`,
    );
  return { ...reading, baseline };
}

/** What a simulation needs from the workspace. The `flow` rule reads the schemas of the tools in `called` too. */
export async function trialContext(
  context: WorkspaceContext,
  trials: Trial[],
  called: string[],
): Promise<{ tools: KnownTool[]; remembered: Set<string> }> {
  const { routes, remembered } = await snapshotOf(context);
  const names = new Set(called);
  const policies = [
    ...new Set(trials.flatMap(({ policy, baseline }) => (baseline ? [policy, baseline.policy] : policy))),
  ];
  const isRead = (tool: Route): boolean =>
    names.has(tool.name) && policies.some((policy) => readsArguments(policy, tool) || needsSchema(policy, tool));
  await addSchemas(context, routes.filter(isRead));
  return { tools: routes, remembered: new Set(remembered) };
}

/** The workspace's tools, with the schemas of those whose arguments the policy reads, and of their siblings. */
async function toolsToLint(context: WorkspaceContext, policy: Policy): Promise<KnownTool[]> {
  const { routes } = await snapshotOf(context);
  const read = routes.filter((tool) => readsArguments(policy, tool));
  const hasConditions = (tool: Route): boolean => planFor(policy, tool).entries.flatMap(conditionsIn).length > 0;
  const servers = new Set(read.filter(hasConditions).map(({ server }) => server));
  await addSchemas(context, [...new Set([...read, ...routes.filter(({ server }) => servers.has(server))])]);
  return routes;
}

async function addSchemas(context: WorkspaceContext, wanted: (Route & KnownTool)[]): Promise<void> {
  let characters = 0;
  for await (const [tool, definition] of withDefinitions(context, wanted)) {
    tool.schema = InputSchema.ofDefinition(definition);
    characters += Math.max(tool.size, MIN_CHARACTERS_PER_SCHEMA);
    if (characters >= MAX_SCHEMA_CHARACTERS) break;
  }
}

/** `replaces` is the policy in force, where the reading is a draft of its successor. */
export async function warningsFor(
  context: WorkspaceContext,
  name: string,
  reading: ValidPolicy,
  replaces?: StoredPolicy,
): Promise<Problem[]> {
  if (isTooMuchToRead(reading.policy, (await snapshotOf(context)).routes))
    return [
      ...lint(reading),
      { path: "", message: "There are too many tools and rules to check the policy against the tools." },
    ];
  const [tools, signals, workspacePolicy, baseline] = await Promise.all([
    toolsToLint(context, reading.policy),
    context.store.tools.signals(),
    name === "" || name === BASELINE ? undefined : validPolicy(context, ""),
    name === BASELINE ? undefined : validPolicy(context, BASELINE),
  ]);
  const rated = tools.map((identity) => ({ identity, rating: { signals: signals.get(identity.name) ?? NONE } }));
  // Before the first server is added, every name would match nothing.
  const known = tools.length > 0 ? tools : undefined;
  const isEdit = replaces?.reading.valid && replaces.reading.source.text !== reading.source.text;
  const previous = isEdit && replaces.reading.valid ? replaces.reading.policy : undefined;
  // A baseline is not meant to be the only policy, and one that is enforced may close the leak for the other.
  const enforced = baseline?.mode === "enforce" ? baseline : undefined;
  const reachable = enforced ? rated.filter(({ identity }) => isCallable(planFor(enforced, identity))) : rated;
  const leaks = name === BASELINE || enforced?.flow ? [] : trifectaWarnings(reading.policy, reachable);
  const isOneOfTwo = name === BASELINE || baseline !== undefined;
  return lint(reading, { tools: known, previous, workspacePolicy, isOneOfTwo, isInWorkspace: true, leaks });
}
