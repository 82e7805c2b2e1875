import * as z from "zod";
import { unifiedDiff } from "../json/diff.ts";
import { found, Rejection } from "../state/rejection.ts";
import type { Revision } from "../state/workspace/policy-history.ts";
import { decodeFile } from "../text/decode.ts";
import { accessOperation, ITS_POLICY } from "./access-operation.ts";
import { inputOf, iso, time, wholeNumber } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { cursorTo, limit, pageFrom } from "./paging.ts";
import { ifMatch, savePolicy } from "./policies.ts";
import { foundPolicy, policyName, textOf } from "./policy-context.ts";

export type RevisionJson = ReturnType<typeof toJson>;

type StoredRevision = Revision & { content: ArrayBuffer | null };

export const listRevisions = workspaceOperation({
  summary: "Lists a policy's revisions with author and time, newest first.",
  role: "viewer",
  input: inputOf({
    policy: policyName,
    at: time.optional().describe("Starts at the revision that was the newest at this time."),
    limit,
    cursor: cursorTo(z.int()),
  }),
  async run({ store }, input) {
    const rows = await store.policies.revisions(input.policy, input.limit + 1, input.cursor, input.at);
    const { page, cursor } = pageFrom(rows, input.limit, ({ revision }) => revision);
    return { revisions: page.map(toJson), cursor };
  },
});

export const readRevision = workspaceOperation({
  summary: "Reads one revision of a policy.",
  role: "viewer",
  input: inputOf({ policy: policyName, revision: wholeNumber(1) }),
  async run(context, { policy, revision }) {
    const row = await revisionOf(context, policy, revision);
    return { ...toJson(row), text: shownText(row) };
  },
});

export const diffRevisions = workspaceOperation({
  summary: "Shows what changed between two revisions; by default, in the newest.",
  role: "viewer",
  input: inputOf({ policy: policyName, from: wholeNumber(0).optional(), to: wholeNumber(1).optional() }),
  async run(context, { policy, ...range }) {
    const to = range.to ?? foundPolicy((await context.store.policies.revisions(policy, 1))[0], policy).revision;
    const from = range.from ?? to - 1;
    const side = async (revision: number): Promise<{ name: string; text: string }> => ({
      name: `revision ${revision}`,
      text: revision === 0 ? "" : (shownText(await revisionOf(context, policy, revision)) ?? ""),
    });
    return { from, to, diff: unifiedDiff(await side(from), await side(to)) };
  },
});

export const rollBack = accessOperation({
  summary: "Saves an earlier revision again, as the newest.",
  role: "editor",
  audit: "policy.rollback",
  changes: ITS_POLICY,
  input: inputOf({ policy: policyName, revision: wholeNumber(1), if_match: ifMatch }),
  async run(context, { policy, revision, if_match }) {
    const { content } = await revisionOf(context, policy, revision);
    const bytes = found(content ?? undefined, `text in revision ${revision}, which deleted the policy`);
    return savePolicy(context, decodeFile(bytes), { policy, expected: if_match, restores: revision });
  },
});

async function revisionOf({ store }: WorkspaceContext, policy: string, revision: number): Promise<StoredRevision> {
  const row = await store.policies.revision(policy, revision);
  if (row) return row;
  const [newest] = await store.policies.revisions(policy, 1);
  throw new Rejection(
    "not_found",
    revision < (newest?.revision ?? 0)
      ? `Revision ${revision} of this policy is no longer kept. The workspace's setting policy_revisions says how many are.`
      : `There is no revision ${revision} of this policy.`,
  );
}

function shownText({ content }: StoredRevision): string | null {
  return content && textOf(decodeFile(content));
}

/** `author` is null for what was written straight to KV. */
function toJson({ revision, author, source, created_at, hash }: Revision) {
  return { revision, author, source, time: iso(created_at), deleted: hash === null };
}
