// What each file in a workspace's folder is for. The CLI uses this too, so that it sends no other file.

import { BASELINE } from "../../policy/baseline.ts";
import { didYouMean } from "../../policy/read/nearest.ts";

export const LOCK_FILE = "wicket.lock";
export const POLICIES_FOLDER = "policies";

const TOP_FILES = ["servers", "groups", "policy", "policy.test", "baseline", "baseline.test"];
const EXTENSION = /\.(?:ya?ml|jsonc?)$/;

/** `policy` is a named policy's name, `BASELINE`, or empty for the workspace's own. */
export type FileRole = { kind: "servers" | "groups" | "lock" } | { kind: "policy" | "tests"; policy: string };

/** `path` is relative to the folder, with forward slashes. Undefined for a file that has no place there. */
export function roleOf(path: string): FileRole | undefined {
  if (path === LOCK_FILE) return { kind: "lock" };
  if (!EXTENSION.test(path)) return undefined;
  const stem = stemOf(path);
  if (stem === "servers" || stem === "groups") return { kind: stem };
  const [, top, named, test] = /^(?:(policy|baseline)|policies\/([a-z0-9][a-z0-9_-]{0,62}))(\.test)?$/.exec(stem) ?? [];
  if (!top && !named) return undefined;
  return { kind: test ? "tests" : "policy", policy: named ?? (top === "baseline" ? BASELINE : "") };
}

export function stemOf(path: string): string {
  return path.replace(EXTENSION, "");
}

export function stemOfPolicy(policy: string): string {
  if (policy === BASELINE) return "baseline";
  return policy === "" ? "policy" : `${POLICIES_FOLDER}/${policy}`;
}

/** Notes for people, and what editors, git and operating systems leave in a folder. */
export function isIgnored(name: string): boolean {
  return /^\.|~$|\.md$|^(?:readme|licen[cs]e)(?:\.txt)?$|^(?:codeowners|thumbs\.db|desktop\.ini)$/i.test(name);
}

/** A misspelt name is an error, since ignoring it would leave its rules out, or prune them. */
export function whyUnknown(path: string): string {
  if (path.startsWith(`${POLICIES_FOLDER}/`))
    return "A file here is NAME.yaml or NAME.test.yaml, where NAME has lower-case letters, digits, _ or -.";
  const known = [...TOP_FILES.map((stem) => `${stem}.yaml`), POLICIES_FOLDER, LOCK_FILE];
  return `This is not part of a workspace's folder.${didYouMean(path, known) || ` That holds ${known.join(", ")}.`}`;
}
