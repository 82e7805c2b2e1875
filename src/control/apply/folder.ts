// Reads the files of a workspace's folder, and reports every error in them at once.

import * as z from "zod";
import { isObject } from "../../json/value.ts";
import type { Problem } from "../../policy/model.ts";
import * as fields from "../../policy/read/fields.ts";
import { byLine } from "../../policy/read/read.ts";
import { readSource } from "../../policy/read/source.ts";
import type { Source } from "../../policy/read/source-map.ts";
import { type Cases, readCases } from "../../policy/simulate/cases.ts";
import { ROLES } from "../../state/workspace/accounts.ts";
import { MAX_GROUPS } from "../../state/workspace/groups.ts";
import type { Group } from "../../state/workspace/member-access.ts";
import { quote } from "../../text/strings.ts";
import { groupName } from "../groups.ts";
import { slug } from "../inputs.ts";
import type { WorkspaceContext } from "../operation.ts";
import { readRemembered } from "../policy-context.ts";
import { type FileRole, roleOf, stemOf, stemOfPolicy, whyUnknown } from "./layout.ts";
import { type DeclaredServer, readServers } from "./servers-file.ts";

export interface FileProblem extends Problem {
  /** Relative to the folder. Empty for a problem of the whole. */
  file: string;
}

export interface Folder {
  /** Each list is undefined if no file gives it. Nothing of its kind is pruned then. */
  servers?: { file: string; source: Source; list: DeclaredServer[] };
  groups?: { file: string; source: Source; list: Group[] };
  policies: Map<string, { file: string; text: string }>;
  tests: Map<string, { file: string; cases: Cases }>;
  /** The workspace that the folder was exported from, and its revision at that time. */
  lock?: z.output<typeof lock>;
  errors: FileProblem[];
}

const lock = fields.strict({ workspace: fields.text, revision: fields.count.transform(Number) });

const groups = z
  .array(
    fields.strict({
      name: fields.name.pipe(groupName),
      role: fields.keyword([...ROLES]).nullish(),
      policy: fields.text.pipe(slug).nullish(),
    }),
    "Expected a list, in the order in which the groups' policies win. One group is: - { name: staff, role: user }",
  )
  .max(MAX_GROUPS, `A workspace lists at most ${MAX_GROUPS} groups.`);

export async function readFolder(context: WorkspaceContext, files: Record<string, string>): Promise<Folder> {
  const folder: Folder = { policies: new Map(), tests: new Map(), errors: [] };
  const report = (file: string, message: string): void => void folder.errors.push({ file, path: "", message });
  const stems = new Map<string, string>();
  for (const [file, text] of Object.entries(files).sort(([a], [b]) => (a < b ? -1 : 1))) {
    const [role, twin] = [roleOf(file), stems.get(stemOf(file))];
    if (!role) report(file, whyUnknown(file));
    else if (twin) report(file, `${twin} is there too. Keep one of them.`);
    else {
      stems.set(stemOf(file), file);
      const errors = await readInto(folder, context, role, file, text);
      folder.errors.push(...byLine(errors).map((error) => ({ file, ...error })));
    }
  }
  for (const [policy, { file }] of folder.tests)
    if (!stems.has(stemOfPolicy(policy))) report(file, `There is no ${stemOfPolicy(policy)}.yaml for these tests.`);
  if (folder.errors.length === 0 && !folder.servers && !folder.groups && folder.policies.size === 0)
    report("", "The folder has no servers, groups or policies. To start one: wicket workspace export --dir DIR");
  return folder;
}

async function readInto(
  folder: Folder,
  context: WorkspaceContext,
  role: FileRole,
  file: string,
  text: string,
): Promise<Problem[]> {
  if (role.kind === "policy") {
    const reading = await readRemembered(context, text);
    if (!reading.valid) return reading.errors;
    folder.policies.set(role.policy, { file, text: reading.source.text });
    return [];
  }
  const source = await readSource(text);
  if (source.errors.length > 0) return role.kind === "servers" ? source.errors.map(withoutQuotes) : source.errors;
  if (role.kind === "tests") {
    const cases = readCases(source);
    if (cases) folder.tests.set(role.policy, { file, cases });
  } else if (role.kind === "lock") folder.lock = fields.parseWith(lock, source);
  // An empty file may have been cut short, so it does not say that there are none.
  else if (source.value === null) return [];
  else if (role.kind === "servers") folder.servers = { file, source, list: readServers(source) ?? [] };
  else folder.groups = { file, source, list: readGroups(source) };
  return source.errors;
}

function readGroups(source: Source): Group[] {
  if (Array.isArray(source.value) && !source.value.every(isObject))
    source.report("", "Each group has keys, such as: - { name: staff, role: user }");
  const list = (source.errors.length === 0 && fields.parseWith(groups, source)) || [];
  for (const [index, { name }] of list.entries())
    if (list.findIndex((other) => other.name === name) < index)
      source.report(`/${index}/name`, `The group ${quote(name)} is listed twice.`);
  return list.map(({ name, role, policy }) => ({ name, role: role ?? "user", policy: policy ?? null }));
}

/** A parser's message may repeat the text that it stopped at. */
function withoutQuotes({ path, message, line }: Problem): Problem {
  return { path, message: message.replace(/".*"|!\S+|(?<=[*&])\S+/g, "…"), line };
}
