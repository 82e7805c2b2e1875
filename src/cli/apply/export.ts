import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { LOCK_FILE, roleOf, stemOf } from "../../control/apply/layout.ts";
import { messageOf, normalizeFileText, plural } from "../../text/strings.ts";
import { type ConfirmOptions, confirm } from "../confirm.ts";
import { type GlobalOptions, openWorkspace } from "../connection.ts";
import { Misuse } from "../failure.ts";
import { show } from "../output.ts";
import { listFolder } from "./folder.ts";

export async function exportFolder(folder: string, options: GlobalOptions & ConfirmOptions): Promise<void> {
  const api = await openWorkspace(options);
  const { files } = await api.call("GET /export/files");
  const unwritable = (error: unknown): never => {
    throw new Misuse(`Cannot write to ${folder}: ${messageOf(error)}`);
  };
  await mkdir(folder, { recursive: true }).catch(unwritable);
  const all = await listFolder(folder);
  const present = all.filter((path) => roleOf(path));

  const texts = new Map<string, string>();
  for (const [given, text] of Object.entries(files)) {
    if (!roleOf(given)) throw new Misuse("The gateway named a file that is not part of a workspace's folder.");
    texts.set(present.find((path) => keepsName(path, given)) ?? given, text);
  }
  const written: string[] = [];
  for (const [path, text] of texts) {
    const old = present.includes(path) ? await readFile(join(folder, path), "utf8").catch(unwritable) : undefined;
    if (old === undefined || normalizeFileText(old) !== normalizeFileText(text)) written.push(path);
  }
  // The file of a deleted policy must go too, or the next apply would bring the policy back.
  const removed = present.filter((path) => !texts.has(path) && roleOf(path)?.kind !== "tests");
  const replaced = written.filter((path) => present.includes(path));
  const losses = [...replaced.map((path) => `overwrite ${path}`), ...removed.map((path) => `remove ${path}`)];
  if (losses.length > 0) await confirm(options, `In ${folder}, ${new Intl.ListFormat("en-GB").format(losses)}?`);

  for (const path of removed) await rm(join(folder, path)).catch(unwritable);
  // The lock comes last, since it claims that the other files have every edit.
  for (const path of written.toSorted((a, b) => Number(a === LOCK_FILE) - Number(b === LOCK_FILE))) {
    await mkdir(dirname(join(folder, path)), { recursive: true }).catch(unwritable);
    await writeFile(join(folder, path), texts.get(path) ?? "").catch(unwritable);
  }
  const strangers = all.filter((path) => !roleOf(path));
  show(options, { folder, files: [...texts.keys()], written, removed }, () => [
    ...written.map((path) => `  wrote ${path}`),
    ...removed.map((path) => `  removed ${path}`),
    `${folder} has the servers, policies and groups of ${api.workspace}, without any secret.`,
    ...(strangers.length > 0
      ? [
          `warning: wicket apply refuses the folder while it has ${plural(strangers.length, "other file")}, such as ${strangers[0]}.`,
        ]
      : []),
  ]);
}

/** A file keeps its extension, unless that would put YAML into a .json file. */
function keepsName(present: string, given: string): boolean {
  return stemOf(present) === stemOf(given) && (given.endsWith(".json") || !/\.jsonc?$/.test(present));
}
