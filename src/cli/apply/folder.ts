// A workspace's folder on disk.

import type { Dirent } from "node:fs";
import { readdir } from "node:fs/promises";
import { join } from "node:path";
import { isIgnored, POLICIES_FOLDER, roleOf } from "../../control/apply/layout.ts";
import { messageOf } from "../../text/strings.ts";
import { Failure, Misuse } from "../failure.ts";
import { readText } from "../files.ts";

const CAUSES: Record<string, string> = { ENOENT: "there is no such folder", ENOTDIR: "it is a file, and not a folder" };

/** The paths in a folder, relative to it and with forward slashes. */
export async function listFolder(folder: string, below = ""): Promise<string[]> {
  const entries = await readdir(join(folder, below), { withFileTypes: true }).catch((error: NodeJS.ErrnoException) => {
    throw new Misuse(`Cannot read ${join(folder, below)}: ${CAUSES[error.code ?? ""] ?? messageOf(error)}.`);
  });
  const pathsOf = async (entry: Dirent): Promise<string[]> => {
    const path = below + entry.name;
    if (path === POLICIES_FOLDER && entry.isDirectory()) return listFolder(folder, `${path}/`);
    // A pull request could link to any file of the machine, and have an error or a diff print it.
    if (!entry.isFile() && (path === POLICIES_FOLDER || roleOf(path)))
      throw new Failure(`${join(folder, path)} is not a regular file. Links are not followed.`);
    return [path];
  };
  return (await Promise.all(entries.filter(({ name }) => !isIgnored(name)).map(pathsOf))).flat().sort();
}

/** A file that has no place in the folder is sent by name alone, so that the plan reports it with the other errors. */
export async function readFolder(folder: string): Promise<Record<string, string>> {
  const files: [string, string][] = [];
  for (const path of await listFolder(folder))
    files.push([path, roleOf(path) ? await readText(join(folder, path)) : ""]);
  return Object.fromEntries(files);
}
