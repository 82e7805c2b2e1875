import { createReadStream } from "node:fs";
import { Readable } from "node:stream";
import type { Json } from "../json/value.ts";
import type { Problem } from "../policy/model.ts";
import { readJsonc } from "../policy/read/source.ts";
import { withoutLine } from "../policy/read/source-map.ts";
import { readBounded } from "../security/read-bounded.ts";
import { decodeFile, type FileText, Undecodable } from "../text/decode.ts";
import { messageOf, normalizeFileText } from "../text/strings.ts";
import { type Failure, InvalidFile, Misuse } from "./failure.ts";

const MAX_FILE_MEBIBYTES = 256;

const CAUSES: Record<string, string> = {
  ENOENT: "there is no such file",
  EISDIR: "it is a folder",
  EACCES: "permission is denied",
};

let hasReadStdin = false;

export function labelOf(path: string): string {
  return path === "-" ? "<stdin>" : path;
}

/** `-` is standard input. */
export async function readBytes(path: string): Promise<Uint8Array> {
  if (path === "-" && hasReadStdin) throw new Misuse("Only one file can be -, the standard input.");
  hasReadStdin ||= path === "-";
  const stream = Readable.toWeb(path === "-" ? process.stdin : createReadStream(path)) as ReadableStream<Uint8Array>;
  const unreadable = (cause: string): Failure => new Misuse(`Cannot read ${labelOf(path)}: ${cause}.`);
  const bytes = await readBounded(stream, MAX_FILE_MEBIBYTES * 1024 * 1024).catch((error: NodeJS.ErrnoException) => {
    throw unreadable(CAUSES[error.code ?? ""] ?? messageOf(error));
  });
  if (!bytes) throw unreadable(`it is larger than the limit of ${MAX_FILE_MEBIBYTES} MiB`);
  return bytes;
}

/** For the policy reader, which reports an undecodable file as one of its own errors. */
export async function readFileText(path: string): Promise<FileText> {
  return decodeFile(await readBytes(path));
}

/** Returns a file's text without the marks that saving and pasting add. Every line keeps its number. */
export async function readText(path: string): Promise<string> {
  const text = await readFileText(path);
  if (text instanceof Undecodable) throw invalidAt(path, text.message, text.line);
  // Files that were joined end to end each bring their byte order mark.
  return normalizeFileText(text.replace(/^\ufeff+/gm, ""));
}

export function invalidAt(path: string, message: string, line?: number): InvalidFile {
  return invalid(path, [{ path: "", message, line }]);
}

export function invalid(path: string, problems: Problem[]): InvalidFile {
  return new InvalidFile(labelOf(path), problems);
}

/** Parses JSON with comments and trailing commas. Errors give the line but not its text, which may hold a secret. */
export function parseJsonc(path: string, text: string, firstLine = 1): Json {
  const source = readJsonc(text);
  const unquoted = source.errors.map(({ path: at, message, line = 1 }) => ({
    path: at,
    message: withoutLine(message).replace(/ at "(?:[^"\\]|\\.)*"/, ""),
    line: firstLine + line - 1,
  }));
  if (unquoted.length > 0) throw invalid(path, unquoted);
  return source.value ?? null;
}
