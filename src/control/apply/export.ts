// Writes a workspace as the files that an apply reads.

import { BASELINE } from "../../policy/baseline.ts";
import { MASK } from "../../security/credential-mask.ts";
import { Rejection } from "../../state/rejection.ts";
import type { ServerAddress } from "../../state/workspace/applier.ts";
import type { Server } from "../../state/workspace/servers.ts";
import { byteLength } from "../../text/strings.ts";
import type { WorkspaceContext } from "../operation.ts";
import { exactText, storedPolicy } from "../policy-context.ts";
import { LOCK_FILE, stemOfPolicy } from "./layout.ts";
import { readStatus } from "./plan.ts";
import { settingsOf } from "./server-changes.ts";
import { DEFAULTS } from "./servers-file.ts";

/** An apply could not take more than this. */
const MAX_POLICY_BYTES = 4 * 1024 * 1024;

const ABOUT_MASK = `# ${MASK} keeps the stored value. To take it from the environment, write \${NAME} in its place.\n`;
const ABOUT_LOCK =
  "# Written by wicket workspace export. It tells wicket apply which edits these files already have.\n";

export async function filesOf(context: WorkspaceContext): Promise<Record<string, string>> {
  const { stringify } = await import("yaml");
  // The revision is read before the rest, so that an edit made meanwhile counts as one that the files lack.
  const { status, named } = await readStatus(context);
  const [details, groups] = await Promise.all([
    context.store.directory.details(undefined, 0),
    context.store.groups.list(),
  ]);
  const entries = details.map(
    ({ server }) => [server.name, entryOf(server, status.templates.get(server.name))] as const,
  );
  const servers = stringify(new Map(entries), { lineWidth: 0 });
  const files: Record<string, string> = {
    "servers.yaml": (servers.includes(MASK) ? ABOUT_MASK : "") + servers,
    "groups.yaml": stringify(groups.map(({ name, role, policy }) => ({ name, role, policy: policy ?? undefined }))),
  };
  let bytes = 0;
  for (const name of [BASELINE, "", ...named]) {
    const stored = await storedPolicy(context, name);
    const text = exactText(stored);
    if (text === undefined) continue;
    bytes += byteLength(text);
    if (bytes > MAX_POLICY_BYTES)
      throw new Rejection(
        "limit_reached",
        "The policies are larger than 4 MiB together, which is too much for a folder.",
      );
    const isJson = stored?.reading.valid && stored.reading.source.format === "json";
    files[`${stemOfPolicy(name)}.${isJson ? "json" : "yaml"}`] = text;
  }
  files[LOCK_FILE] = `${ABOUT_LOCK}workspace: "${status.fingerprint}"\nrevision: ${status.revision}\n`;
  return files;
}

function entryOf(server: Server, template: ServerAddress | undefined): object {
  const headers = template?.headers ?? Object.fromEntries(server.header_names.map((name) => [name, MASK]));
  const settings = Object.entries(settingsOf(server)).filter(
    ([key, value]) => String(value) !== String(DEFAULTS[key as keyof typeof DEFAULTS]),
  );
  return {
    url: template?.url ?? server.display_url,
    ...(server.header_names.length > 0 && { headers }),
    ...Object.fromEntries(settings),
  };
}
