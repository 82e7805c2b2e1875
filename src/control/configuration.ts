// Applies a workspace's configuration, as `export.ts` writes it.

import * as z from "zod";
import { pointer } from "../json/value.ts";
import { BASELINE } from "../policy/baseline.ts";
import type { Problem } from "../policy/model.ts";
import { readPolicy, summarize } from "../policy/read/read.ts";
import { MASK } from "../security/credential-mask.ts";
import { asRejection, Rejection, unlessNotFound } from "../state/rejection.ts";
import { quote } from "../text/strings.ts";
import { accessOperation } from "./access-operation.ts";
import { createAgent } from "./agents.ts";
import { destinationList } from "./destinations.ts";
import { FORMAT } from "./export.ts";
import { putGroup, updateSso } from "./groups.ts";
import { atMost, faultsOf, flag, inputOf, slug, text } from "./inputs.ts";
import { createMember } from "./members.ts";
import { type Operation, type WorkspaceContext, within, workspaceOperation } from "./operation.ts";
import { putPolicy } from "./policies.ts";
import { restoreServer } from "./servers.ts";
import { updateWorkspace } from "./workspaces.ts";

/** Far more than a workspace has of anything but pins. */
const MAX_ITEMS = 50_000;
const MAX_FAULTS = 200;

/** Each part is checked in full by the operation that takes it. */
const documentSchema = inputOf({
  format: z.literal(FORMAT, `This release reads format ${FORMAT}.`),
  settings: z.looseObject({ suspended: flag.optional() }).optional(),
  servers: atMost(
    1000,
    z.array(z.looseObject({ name: slug, header_names: atMost(100, z.array(text)).default([]) })),
  ).default([]),
  baseline: text.nullish(),
  policy: text.nullish(),
  policies: atMost(MAX_ITEMS, z.record(slug, text)).default({}),
  agents: atMost(MAX_ITEMS, z.array(z.looseObject({ name: text }))).default([]),
  destinations: atMost(MAX_ITEMS, destinationList).default([]),
  groups: atMost(MAX_ITEMS, z.array(z.looseObject({ name: text }))).default([]),
  sso: z.looseObject({}).optional(),
  members: atMost(MAX_ITEMS, z.array(z.looseObject({ name: text }))).default([]),
});

type Document = z.output<typeof documentSchema>;

export interface ImportReport {
  /** New keys and tokens, shown only here. */
  agents: { id: string; name: string; key: string }[];
  members: { id: string; name: string; token: string }[];
  /** What was not carried over, and what to do about it. */
  skipped: { path: string; message: string }[];
}

export const importWorkspace = accessOperation({
  summary: "Applies an exported document. Nothing is changed unless all of it is valid, and nothing is removed.",
  role: "admin",
  changes: (document) => ({ tools: true, agents: true, policies: policiesOf(document).map(([name = ""]) => name) }),
  isUnforeseeable: true,
  input: documentSchema,
  async run(context, document): Promise<ImportReport> {
    await check(document);
    const report: ImportReport = { agents: [], members: [], skipped: [] };
    if (document.settings) await importSettings(context, document.settings, report);
    // Policies are saved first, so that a new server is never reachable under an older policy.
    for (const [policy, file] of policiesOf(document)) await within(context, putPolicy, { policy, text: file });
    for (const [index, server] of document.servers.entries()) {
      const message = await importServer(context, server);
      if (message) report.skipped.push({ path: `/servers/${index}`, message });
    }
    await importGroups(context, document, report);
    await importAccounts(context, document, report);
    if (document.destinations.length > 0)
      await context.store.destinations.add(context.act, document.destinations, null);
    return report;
  },
});

export const checkImport = workspaceOperation({
  summary: "Checks an exported document, or a part of one, as an import does. Nothing is changed.",
  role: "admin",
  input: documentSchema,
  run: (_, document) => check(document),
});

async function check(document: Document): Promise<void> {
  const faults: Problem[] = [];
  const against = ({ input }: Operation, at: PropertyKey[], given: object): void => {
    if (faults.length < MAX_FAULTS) faults.push(...faultsOf(input.safeParse(given).error, at).slice(0, MAX_FAULTS));
  };
  against(updateWorkspace, ["settings"], document.settings ?? {});
  for (const [index, server] of document.servers.entries())
    against(restoreServer, ["servers", index], serverInput(server));
  for (const [index, agent] of document.agents.entries()) against(createAgent, ["agents", index], agent);
  for (const [index, group] of groupInputs(document).entries()) against(putGroup, ["groups", index], group);
  against(updateSso, ["sso"], document.sso ?? {});
  for (const [index, member] of document.members.entries()) against(createMember, ["members", index], member);
  for (const [name, file] of policiesOf(document)) {
    const reading = await readPolicy(file);
    const path = name === BASELINE ? "/baseline" : name ? pointer(["policies", name]) : "/policy";
    if (!reading.valid) faults.push({ path, message: summarize(reading.errors) });
  }
  if (faults.length > 0) throw new Rejection("invalid_input", `Nothing was imported. ${summarize(faults)}`, faults);
}

/** A file from before an incident must not resume the agents that were stopped for it. */
async function importSettings(
  context: WorkspaceContext,
  { suspended, ...settings }: NonNullable<Document["settings"]>,
  report: ImportReport,
): Promise<void> {
  const now = await within(context, updateWorkspace, { ...settings, ...(suspended && { suspended }) });
  if (now.suspended && suspended === false) {
    const message = "The workspace stays suspended: an import never resumes it.";
    report.skipped.push({ path: "/settings/suspended", message });
  }
}

/** Returns the reason if the server could not be added. */
async function importServer(
  context: WorkspaceContext,
  server: Document["servers"][number],
): Promise<string | undefined> {
  const { name, header_names, url, headers } = server;
  const old = (await context.store.directory.details(name, 0).catch(unlessNotFound))?.[0]?.server;
  // A server that is already here as it was exported keeps its secrets.
  const lacksSecrets =
    old?.display_url !== url && (String(url).includes(MASK) || (header_names.length > 0 && !headers));
  if (lacksSecrets)
    return `The server ${quote(name)} has credentials, which an export leaves out. Add its full url and its headers to the file, and import it again.`;
  try {
    await within(context, restoreServer, async () => serverInput(server));
  } catch (error) {
    if (error instanceof Rejection) return error.message;
    throw error;
  }
  return undefined;
}

async function importGroups(context: WorkspaceContext, document: Document, report: ImportReport): Promise<void> {
  for (const [index, group] of groupInputs(document).entries())
    await within(context, putGroup, async () => group).catch(skipIn(report, `/groups/${index}`));
  if (document.sso) await within(context, updateSso, async () => document.sso).catch(skipIn(report, "/sso"));
}

/** The file's groups go first, in its order, so that the same policies win. */
function groupInputs({ groups }: Document): object[] {
  return groups.map(({ name, ...group }, index) => ({ ...group, group: name, position: index + 1 }));
}

function skipIn(report: ImportReport, path: string): (error: unknown) => void {
  return (error) => report.skipped.push({ path, message: asRejection(error).message });
}

/** Agents and members whose name already exists are skipped, so a second import creates no duplicates. */
async function importAccounts(
  context: WorkspaceContext,
  { agents, members }: Document,
  report: ImportReport,
): Promise<void> {
  const [oldAgents, oldMembers] = await Promise.all([context.store.agents.list(), context.store.members.list()]);
  // A failure is noted and not thrown, because the report holds the only copy of the other new keys.
  for (const [index, agent] of agents.entries()) {
    if (oldAgents.some(({ name }) => name === agent.name)) continue;
    await within(context, createAgent, async () => agent).then(
      ({ id, name, key }) => report.agents.push({ id, name, key }),
      skipIn(report, `/agents/${index}`),
    );
  }
  for (const [index, member] of members.entries()) {
    if (oldMembers.some(({ name }) => name === member.name)) continue;
    await within(context, createMember, async () => member).then(
      ({ id, name, token }) => report.members.push({ id, name, token }),
      skipIn(report, `/members/${index}`),
    );
  }
}

/** The baseline comes first, so that no policy is ever in force without it. */
function policiesOf({ baseline, policy, policies }: Document): [name: string | undefined, text: string][] {
  const all: ReturnType<typeof policiesOf> = Object.entries(policies);
  if (policy) all.unshift([undefined, policy]);
  if (baseline) all.unshift([BASELINE, baseline]);
  return all;
}

function serverInput({ name, header_names: _, ...settings }: Document["servers"][number]): object {
  return { server: name, ...settings };
}
