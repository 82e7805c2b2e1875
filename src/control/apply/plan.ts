// Works out what applying a folder would do, and whether it may be done.

import { BASELINE } from "../../policy/baseline.ts";
import type { Effect } from "../../policy/effect/effect.ts";
import { MASK } from "../../security/credential-mask.ts";
import { Rejection } from "../../state/rejection.ts";
import { type ApplyStatus, type ChangeSet, changedMeanwhile } from "../../state/workspace/applier.ts";
import { type Edit, itemKey } from "../../state/workspace/edits.ts";
import { policyLabel } from "../../state/workspace/policies.ts";
import { plural } from "../../text/strings.ts";
import { iso } from "../inputs.ts";
import type { WorkspaceContext } from "../operation.ts";
import { storedFile } from "../policy-context.ts";
import { type Change, compareGroups, comparePolicies, type Item } from "./changes.ts";
import { type FileProblem, type Folder, readFolder } from "./folder.ts";
import { compareServers, type Secrets } from "./server-changes.ts";
import { variablesOf } from "./template.ts";
import { type TrialResult, tryChanges } from "./trial.ts";

export interface PlanRequest {
  files: Record<string, string>;
  prune: boolean;
  force: boolean;
  strict: boolean;
  /** The revision of an earlier plan. The request is refused if the workspace has changed since. */
  revision?: number | undefined;
  /** The values of the variables. An apply has them, and a plan does not. */
  secrets?: Secrets;
}

export interface Plan extends Omit<TrialResult, "effect"> {
  /** Why it cannot be applied, such as "2 conflicts". Empty if it can. */
  blockers: string[];
  /** Counts the changes to the workspace's servers, policies and groups. */
  revision: number;
  errors: FileProblem[];
  changes: Change[];
  kept: Item[];
  /** Null if there are errors. */
  effect: Effect | null;
  /** The names of the environment variables that an apply needs. */
  variables: string[];
  notes: string[];
}

/** `changes` is there only if the plan can be applied. */
export async function makePlan(
  context: WorkspaceContext,
  request: PlanRequest,
): Promise<{ plan: Plan; changes?: ChangeSet }> {
  const folder = await readFolder(context, request.files);
  const { status, named } = await readStatus(context);
  if ((request.revision ?? status.revision) !== status.revision) throw changedMeanwhile();
  const variables = [...new Set(folder.servers?.list.flatMap(variablesOf))];
  const plan: Plan = {
    blockers: [],
    revision: status.revision,
    errors: folder.errors,
    changes: [],
    kept: [],
    effect: null,
    warnings: [],
    tests: [],
    unlisted: [],
    variables,
    notes: [],
  };
  for (const name of variables.filter((each) => request.secrets && !request.secrets.get(each)))
    plan.errors.push({
      file: folder.servers?.file ?? "",
      path: "",
      message: `The variable ${name} is not set, or is empty.`,
    });

  const changes =
    plan.errors.length === 0 ? await addChanges(context, plan, folder, request, status, named) : undefined;
  plan.blockers = blockersOf(plan, request);
  return { plan, changes: plan.blockers.length === 0 ? changes : undefined };
}

/** The policies are read first, so that a text which was written straight to KV counts as an edit. */
export async function readStatus(context: WorkspaceContext): Promise<{ status: ApplyStatus; named: string[] }> {
  const [named] = await Promise.all([
    context.store.policies.named(),
    storedFile(context, ""),
    storedFile(context, BASELINE),
  ]);
  return { status: await context.store.applier.status(), named: named.map(({ policy }) => policy) };
}

/** A server may repeat a secret in its error, in a form that the usual masking does not know. */
export function withoutSecrets(message: string, secrets: Secrets | undefined): string {
  const values = [...(secrets?.values() ?? [])].filter(({ length }) => length > 3).sort((a, b) => b.length - a.length);
  return values.reduce((rest, value) => rest.replaceAll(value, MASK), message);
}

async function addChanges(
  context: WorkspaceContext,
  plan: Plan,
  folder: Folder,
  request: PlanRequest,
  status: ApplyStatus,
  named: string[],
): Promise<ChangeSet | undefined> {
  const { prune, force, secrets } = request;
  const policies = await comparePolicies(context, folder, named, prune);
  const servers = await compareServers(context, folder, status, { prune, secrets });
  const namedAfter = [...folder.policies.keys(), ...(prune ? [] : named)].filter((name) => name && name !== BASELINE);
  const groups = compareGroups(folder, await context.store.groups.list(), namedAfter, prune);
  const all = [policies, servers, groups];
  plan.errors = all
    .flatMap(({ errors }) => errors)
    .map((each) => ({ ...each, message: withoutSecrets(each.message, secrets) }));
  plan.kept = all.flatMap(({ kept }) => kept);
  plan.changes = all
    .flatMap(({ changes }) => changes)
    .map((change) => {
      const edit = unseenEdit(folder, status, change);
      return edit ? { ...change, conflict: { author: edit.author, time: iso(edit.time) } } : change;
    });
  if (!secrets) plan.notes = notesOnSecrets(folder, status, plan);
  // An apply that is going to be refused sends no secret anywhere.
  if (plan.errors.length > 0 || (secrets && !force && plan.changes.some(({ conflict }) => conflict))) return undefined;

  const kept = new Set(plan.kept.map(({ kind, name }) => itemKey(kind, name)));
  const changes: ChangeSet = {
    revision: status.revision,
    policies: policies.policies,
    servers: servers.servers,
    removedServers: servers.removedServers,
    groups: groups.groups,
    templates: folder.servers?.list.map(({ name, url, headers }) => [name, { url, headers }]) ?? [],
    // Items that are in neither the workspace nor the files count as applied, so adding one later is no conflict.
    items: [...new Set([...status.edits.keys(), ...itemsOf(folder)])].filter((item) => !kept.has(item)),
  };
  try {
    Object.assign(plan, await tryChanges(context, folder, changes, servers));
  } catch (error) {
    if (!(error instanceof Rejection) || ["unavailable", "revision_mismatch"].includes(error.code)) throw error;
    plan.errors.push({ file: "", path: "", message: withoutSecrets(error.message, secrets) });
  }
  return changes;
}

/** The item's last change, if no apply made it and the folder was not exported after it. */
function unseenEdit(
  { lock }: Folder,
  { edits, fingerprint, revision }: ApplyStatus,
  { kind, name }: Item,
): Edit | undefined {
  const edit = edits.get(itemKey(kind, name));
  // A lock with a future revision is ignored: no export wrote it, and it would hide every conflict.
  const exportedAt = lock?.workspace === fingerprint && lock.revision <= revision ? lock.revision : 0;
  return edit && !edit.isApplied && edit.id > exportedAt ? edit : undefined;
}

function itemsOf({ servers, groups, policies }: Folder): string[] {
  return [
    ...(servers?.list ?? []).map(({ name }) => itemKey("server", name)),
    ...(groups?.list ?? []).map(({ name }) => itemKey("group", name)),
    ...Array.from(policies.keys(), (name) => itemKey("policy", policyLabel(name))),
  ];
}

function notesOnSecrets(folder: Folder, status: ApplyStatus, { variables, changes }: Plan): string[] {
  const notes =
    variables.length > 0
      ? [`A plan reads no variable. An apply also compares the values of ${variables.join(", ")}.`]
      : [];
  for (const { name, headers, url } of folder.servers?.list ?? []) {
    const hasValues =
      Object.values(headers).some((value) => value !== MASK) || (/[?$]/.test(url) && !url.includes(MASK));
    const isSettled =
      status.templates.has(name) || changes.some((each) => each.kind === "server" && each.name === name);
    if (!hasValues || isSettled) continue;
    const edit = unseenEdit(folder, status, { kind: "server", name });
    const outcome = edit ? `${edit.author} set them, so a difference is a conflict` : "it saves any that differ";
    notes.push(`Only an apply can compare the URL and headers of the server ${name}: ${outcome}.`);
  }
  return notes;
}

function blockersOf({ errors, changes, tests, warnings }: Plan, { force, strict }: PlanRequest): string[] {
  const counts = {
    error: errors.length,
    conflict: force ? 0 : changes.filter(({ conflict }) => conflict).length,
    "failed test": tests.reduce((sum, { failed }) => sum + failed.length, 0),
    warning: strict ? warnings.filter(({ deferred }) => !deferred).length : 0,
  };
  return Object.entries(counts).flatMap(([noun, count]) => (count > 0 ? plural(count, noun) : []));
}
