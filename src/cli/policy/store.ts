// The commands that read and change the policies that a workspace holds.

import { writeFile } from "node:fs/promises";
import type { ReplyOf } from "../../control/operation.ts";
import type { getPolicy } from "../../control/policies.ts";
import type { readRevision as getRevision } from "../../control/policy-history.ts";
import { unifiedDiff } from "../../json/diff.ts";
import { describeSaving } from "../../mcp/tool-search.ts";
import { BASELINE } from "../../policy/baseline.ts";
import { messageOf, plural } from "../../text/strings.ts";
import { type PolicyApi, readPages, undefinedIf } from "../api-client.ts";
import { type ConfirmOptions, confirm } from "../confirm.ts";
import { openWorkspace } from "../connection.ts";
import { Failure, Misuse } from "../failure.ts";
import { labelOf, readBytes, readText } from "../files.ts";
import {
  linesOf,
  note,
  noteIfMore,
  printFile,
  problemLines,
  refuseIf,
  show,
  table,
  timeOf,
  warningLines,
} from "../output.ts";
import { openPolicy, type PolicyOptions, reportInFile } from "./subject.ts";

export interface SaveOptions extends PolicyOptions, ConfirmOptions {
  ifMatch?: number;
}

interface DiffOptions extends PolicyOptions {
  from?: number;
  to?: number;
  exitCode?: boolean;
}

export async function push(file: string, options: SaveOptions): Promise<void> {
  const bytes = await readBytes(file);
  const { api, title } = await openPolicy(options);
  const saved = await api.upload("PUT /", bytes, precondition(options)).catch(reportInFile(file));
  show(options, saved, ({ revision, changed, warnings }) => [
    ...problemLines(labelOf(file), warnings, "warning: "),
    changed
      ? `Saved ${title} as revision ${revision}. It binds the next call.`
      : `Nothing changed: revision ${revision} of ${title} already has this text.`,
  ]);
}

export async function pull(options: PolicyOptions & { revision?: number; output?: string }): Promise<void> {
  const { api, title } = await openPolicy(options);
  const stored = await readRevision(api, options.revision);
  const { revision, text } = stored;
  const errors = "errors" in stored ? stored.errors : [];
  if (text === null) throw new Failure(`Revision ${revision} deleted the policy, and has no text.`);
  if (options.output !== undefined) {
    await writeFile(options.output, text).catch((error: unknown) => {
      throw new Misuse(`Cannot write ${options.output}: ${messageOf(error)}`);
    });
  }
  if (options.json) return show(options, stored, () => []);
  if (options.output === undefined) printFile(text);
  note([`Revision ${revision} of ${title}.`, ...problemLines(`revision ${revision}`, errors)]);
}

export async function diff(file: string | undefined, options: DiffOptions): Promise<void> {
  if (file !== undefined && options.to !== undefined) throw new Misuse("Give a file or --to, not both.");
  const { api } = await openPolicy(options);
  const { from, to } = options;
  const reply = file === undefined ? await api.call("GET /diff", { from, to }) : await diffWithFile(api, file, options);
  show(options, reply, () => (reply.diff === "" ? "No difference." : linesOf(reply.diff)));
  refuseIf(options.exitCode === true && reply.diff !== "");
}

export async function history(options: PolicyOptions & { limit: number }): Promise<void> {
  const { api, title } = await openPolicy(options);
  const { rows, more } = await readPages("revisions", options.limit, (page) => api.call("GET /history", page));
  show(options, { revisions: rows, more }, () =>
    table(rows, `There are no revisions of ${title}.`, {
      REVISION: ({ revision }) => revision,
      TIME: ({ time }) => timeOf(time),
      AUTHOR: ({ author }) => author,
      HOW: ({ source, deleted }) => (deleted ? `${source} (deleted)` : source),
    }),
  );
  noteIfMore(more);
}

export async function rollback(revision: number, options: SaveOptions): Promise<void> {
  const { api, title } = await openPolicy(options);
  const saved = await api.call("POST /rollback", { revision, ...precondition(options) });
  show(options, saved, ({ warnings }) => [
    ...warningLines(warnings),
    `Saved revision ${revision} of ${title} again, as revision ${saved.revision}. It binds the next call.`,
  ]);
}

export async function list(options: PolicyOptions): Promise<void> {
  const api = await openWorkspace(options);
  const [{ policies }, { revisions: own }, { revisions: base }] = await Promise.all([
    api.call("GET /policies"),
    api.policy().call("GET /history", { limit: 1 }),
    api.policy(BASELINE).call("GET /history", { limit: 1 }),
  ]);
  const inForce = own.filter(({ deleted }) => !deleted);
  const baseline = base.filter(({ deleted }) => !deleted);
  const rows = [
    ...baseline.map((head) => ({ ...head, name: BASELINE, binds: "every agent, beside its own policy" })),
    ...inForce.map((head) => ({ ...head, name: "(workspace)", binds: "every other agent" })),
    ...policies.map((policy) => ({ ...policy, binds: plural(policy.agents.length, "agent") })),
  ];
  show(options, { baseline: baseline[0] ?? null, workspace_policy: inForce[0] ?? null, policies }, () =>
    table(rows, "No policies, so every call is refused. Run: wicket policy push FILE", {
      NAME: ({ name }) => name,
      REVISION: ({ revision }) => revision,
      SAVED: ({ time }) => timeOf(time),
      AUTHOR: ({ author }) => author,
      BINDS: ({ binds }) => binds,
    }),
  );
}

export async function toolSearch(state: "on" | "off" | undefined, options: SaveOptions): Promise<void> {
  const { api, title } = await openPolicy(options);
  if (state) await api.call("PUT /tool-search", { enabled: state === "on", ...precondition(options) });
  const { tool_search } = await api.call("GET /tools", { limit: 1 });
  show(options, tool_search, ({ enabled, by_baseline, tools, tokens }) => [
    `Tool search is ${enabled ? "on" : "off"} in ${title}.${by_baseline && !enabled ? " The baseline turns it on all the same." : ""}`,
    describeSaving(tools, tokens),
  ]);
}

export async function remove(options: SaveOptions): Promise<void> {
  const { api, title } = await openPolicy(options);
  const { revision } = await api.call("GET /");
  const consequence = options.baseline
    ? "Each agent will be bound by its own policy alone."
    : "Every call of the agents under it will be refused.";
  await confirm(options, `Delete ${title}? ${consequence}`);
  const saved = await api.call("DELETE /", precondition({ ifMatch: revision, ...options }));
  show(options, saved, ({ warnings }) => [
    ...warningLines(warnings),
    `Deleted ${title}. A rollback to revision ${revision} restores it.`,
  ]);
}

function readRevision(
  api: PolicyApi,
  revision: number | undefined,
): Promise<ReplyOf<typeof getPolicy | typeof getRevision>> {
  return revision === undefined ? api.call("GET /") : api.call("GET /history/:revision", { revision });
}

async function diffWithFile(
  api: PolicyApi,
  file: string,
  options: DiffOptions,
): Promise<{ from: number; diff: string }> {
  const { from } = options;
  const text = await readText(file);
  const reading = from === 0 ? undefined : readRevision(api, from);
  // Without a policy the whole file is new, but a workspace that does not exist is an error.
  const stored = await (from === undefined ? reading?.catch(undefinedIf("not_found")) : reading);
  if (!stored) await (await openWorkspace(options)).call("GET /");
  const revision = stored?.revision ?? 0;
  const before = { name: `revision ${revision}`, text: stored?.text ?? "" };
  return { from: revision, diff: unifiedDiff(before, { name: labelOf(file), text }) };
}

export function precondition({ ifMatch }: { ifMatch?: number }): { if_match?: number[] } {
  return ifMatch === undefined ? {} : { if_match: [ifMatch] };
}
