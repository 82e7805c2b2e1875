import * as z from "zod";
import type { Problem } from "../policy/model.ts";
import { MAX_FILE_BYTES } from "../policy/read/source.ts";
import { Rejection } from "../state/rejection.ts";
import { type PolicySave, policyLabel, type SaveResult } from "../state/workspace/policies.ts";
import type { FileText } from "../text/decode.ts";
import { byteLength, plural } from "../text/strings.ts";
import { accessOperation, ITS_POLICY } from "./access-operation.ts";
import { inputOf, iso, nothing } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";
import {
  foundPolicy,
  policyFile,
  policyName,
  readRemembered,
  requireAuthor,
  requireValid,
  storedPolicy,
  textOf,
  warningsFor,
} from "./policy-context.ts";

/** The revisions that a save may replace: 0 stands for no policy, and `any` for whichever exists. */
export const ifMatch = z.union([z.array(z.int()), z.literal("any")]).optional();

/** Checks If-Match early, for an edit that may turn out to change nothing and so never reach the save. */
export function checkRevision(expected: z.output<typeof ifMatch>, revision: number): void {
  if (expected === "any" ? revision === 0 : expected?.includes(revision) === false)
    throw new Rejection("revision_mismatch", `The policy is at revision ${revision}. Look at it again.`, { revision });
}

export interface Saved extends SaveResult {
  warnings: Problem[];
}

export const listPolicies = workspaceOperation({
  summary: "Lists the named policies, with the agents that each is assigned to.",
  role: "viewer",
  input: nothing,
  async run({ store }) {
    const [heads, agents] = await Promise.all([store.policies.named(), store.agents.assignments()]);
    const policies = heads.map(({ policy, revision, author, created_at }) => ({
      name: policy,
      revision,
      author,
      time: iso(created_at),
      agents: agents.filter((agent) => agent.policy === policy).map(({ id }) => id),
    }));
    return { policies };
  },
});

export const getPolicy = workspaceOperation({
  summary: "Reads the policy in force, as it was written.",
  role: "viewer",
  input: inputOf({ policy: policyName }),
  async run(context, { policy }) {
    const { revision, text, reading } = foundPolicy(await storedPolicy(context, policy), policy);
    return {
      name: policyLabel(policy),
      revision,
      text,
      valid: reading.valid,
      mode: reading.valid ? reading.policy.mode : null,
      errors: reading.valid ? [] : reading.errors,
      warnings: reading.valid ? await warningsFor(context, policy, reading) : [],
    };
  },
});

export const putPolicy = accessOperation({
  summary: "Saves a policy. It binds the next call.",
  role: "editor",
  audit: "policy.save",
  changes: ITS_POLICY,
  input: inputOf({ policy: policyName, text: policyFile, if_match: ifMatch }),
  run: (context, { policy, text, if_match }) => savePolicy(context, text, { policy, expected: if_match }),
});

export const deletePolicy = accessOperation({
  summary: "Deletes a policy. Every call of the agents under it is then refused, unless it is the baseline.",
  role: "editor",
  audit: "policy.delete",
  changes: ITS_POLICY,
  input: inputOf({ policy: policyName, if_match: ifMatch }),
  async run(context, { policy, if_match }): Promise<Saved> {
    const { act, store } = context;
    requireAuthor(context, policy);
    const saved = await store.policies.save(act, { policy, text: null, expected: if_match });
    const stranded = (await store.agents.assignments()).filter((agent) => (agent.policy ?? "") === policy).length;
    const message = `It was the policy of ${plural(stranded, "agent")}, whose calls are now all refused.`;
    return { ...saved, warnings: stranded > 0 ? [{ path: "", message }] : [] };
  },
});

/** The one way in which a policy is saved. It is stored as UTF-8, however it came. */
export async function savePolicy(
  context: WorkspaceContext,
  file: FileText,
  save: Omit<PolicySave, "text">,
): Promise<Saved> {
  requireAuthor(context, save.policy);
  const text = textOf(file);
  if (byteLength(text) > MAX_FILE_BYTES) {
    const message = "The policy is larger than the limit of 1 MiB.";
    throw new Rejection("too_large", message, [{ path: "", message }]);
  }
  // Nobody sees the warnings of a dry run, or of one step of a larger change.
  const warns = !context.act.dryRun && !context.isPartOfChange;
  const replaced = warns ? await storedPolicy(context, save.policy) : undefined;
  const reading = requireValid(await readRemembered(context, file));
  const warnings = warns ? await warningsFor(context, save.policy, reading, replaced) : [];
  return { ...(await context.store.policies.save(context.act, { ...save, text })), warnings };
}
