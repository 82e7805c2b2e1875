// What differs between a folder and a workspace, for policies and groups.

import { unifiedDiff } from "../../json/diff.ts";
import { BASELINE } from "../../policy/baseline.ts";
import { didYouMean } from "../../policy/read/nearest.ts";
import type { ChangeSet } from "../../state/workspace/applier.ts";
import type { ItemKind } from "../../state/workspace/edits.ts";
import { MAX_GROUPS } from "../../state/workspace/groups.ts";
import type { Group } from "../../state/workspace/member-access.ts";
import { policyLabel } from "../../state/workspace/policies.ts";
import { normalizeFileText, quote } from "../../text/strings.ts";
import type { WorkspaceContext } from "../operation.ts";
import { storedFile, textOf } from "../policy-context.ts";
import type { FileProblem, Folder } from "./folder.ts";

export interface Item {
  kind: ItemKind;
  /** For a policy it may be `(workspace)` or `(baseline)`. */
  name: string;
}

export interface Change extends Item {
  action: "create" | "update" | "delete";
  details: string[];
  /** Of a policy's text. */
  diff?: string;
  /** The edit that this would overwrite. */
  conflict?: { author: string; time: string };
}

export interface Comparison {
  changes: Change[];
  /** In the workspace and not in the files, and not pruned. */
  kept: Item[];
  errors: FileProblem[];
}

/** `names` are those of the named policies that exist. */
export async function comparePolicies(
  context: WorkspaceContext,
  folder: Folder,
  names: string[],
  prune: boolean,
): Promise<Comparison & Pick<ChangeSet, "policies">> {
  const result: Comparison & Pick<ChangeSet, "policies"> = { changes: [], kept: [], errors: [], policies: [] };
  for (const policy of new Set([BASELINE, "", ...names, ...folder.policies.keys()])) {
    const item: Item = { kind: "policy", name: policyLabel(policy) };
    const [stored, wanted] = [await storedFile(context, policy), folder.policies.get(policy)];
    const old = stored && normalizeFileText(textOf(stored.file));
    // Editors add and remove the last line break.
    if (old?.replace(/\n$/, "") === wanted?.text.replace(/\n$/, "")) continue;
    // Any new agent gets the workspace's policy, so it is never pruned.
    if (!wanted && (!prune || policy === "")) {
      result.kept.push(item);
      continue;
    }
    const diff = unifiedDiff(
      { name: `revision ${stored?.revision ?? 0}`, text: old ?? "" },
      { name: wanted?.file ?? "deleted", text: wanted?.text ?? "" },
    );
    result.changes.push({ ...item, action: actionOf(stored, wanted), details: [], diff });
    result.policies.push([policy, wanted?.text ?? null]);
  }
  return result;
}

/** `policies` are the named policies that will exist. */
export function compareGroups(
  { groups }: Folder,
  current: Group[],
  policies: string[],
  prune: boolean,
): Comparison & Pick<ChangeSet, "groups"> {
  const wanted = groups?.list ?? [];
  const among = (list: Group[], { name }: Group): Group | undefined => list.find((each) => each.name === name);
  const others = current.filter((group) => !among(wanted, group));
  const pruned = prune && groups ? others : [];
  const [oldOrder, order] = [
    current.filter((each) => among(wanted, each)),
    wanted.filter((each) => among(current, each)),
  ];

  // A group that the file lacks keeps its place, and the file's groups fill the other places in their order.
  const waiting = [...wanted];
  const list = current.flatMap((group) => {
    if (!among(wanted, group)) return pruned.includes(group) ? [] : group;
    return waiting.splice(0, waiting.findIndex((each) => among(current, each)) + 1);
  });
  list.push(...waiting);

  const changes = wanted.flatMap((group): Change | [] => {
    const old = among(current, group);
    const details = differences(old, group, ["role", "policy"]);
    if (old && oldOrder.indexOf(old) !== order.indexOf(group))
      details.push(`position: ${current.indexOf(old) + 1} → ${list.indexOf(group) + 1}`);
    return details.length > 0 ? { kind: "group", name: group.name, action: actionOf(old, group), details } : [];
  });
  changes.push(...pruned.map(({ name }): Change => ({ kind: "group", name, action: "delete", details: [] })));

  const errors = wanted.flatMap(({ policy }, index): FileProblem | [] => {
    if (!groups || policy === null || policies.includes(policy)) return [];
    const message = `There would be no policy named ${quote(policy)}, so its members' calls would all be refused.`;
    return {
      file: groups.file,
      ...groups.source.problemAt(`/${index}/policy`, message + didYouMean(policy, policies)),
    };
  });
  if (list.length > MAX_GROUPS)
    errors.push({ file: "", path: "", message: `A workspace lists at most ${MAX_GROUPS} groups.` });
  return {
    changes,
    kept: others.filter((each) => !pruned.includes(each)).map(({ name }) => ({ kind: "group", name })),
    errors,
    groups: { list, changed: changes.map(({ name }) => name) },
  };
}

export function actionOf(old: unknown, wanted: unknown): Change["action"] {
  return !old ? "create" : wanted ? "update" : "delete";
}

/** A line for each of the keys whose value differs. Without `old`, for each that has a value. */
export function differences<T>(old: T | undefined, wanted: T, keys: (keyof T & string)[]): string[] {
  const words = (value: unknown): string => [value ?? []].flat().toSorted().join(", ");
  return keys.flatMap((key) => {
    const [before, after] = [words(old?.[key]), words(wanted[key])];
    if (before === after) return [];
    return old ? `${key}: ${before || "(none)"} → ${after || "(none)"}` : `${key}: ${after}`;
  });
}
