import { parseJson } from "../../json/parse.ts";
import { canonical } from "../../json/stringify.ts";
import { MAX_DEFINITION_BYTES, MAX_NAME_LENGTH } from "../../mcp/tool-definition.ts";
import { randomId } from "../../security/digest.ts";
import { HOUR_MS } from "../../text/durations.ts";
import { byteLength, plural, quote } from "../../text/strings.ts";
import { MAX_LIST_ITEMS } from "../../upstream/pages.ts";
import type { Database } from "../database.ts";
import { Rejection } from "../rejection.ts";
import { MAX_SERVER_BYTES, type Submission, type SubmittedTool } from "./submission.ts";

const LIFETIME_MS = HOUR_MS;

/** A tool whose definition is read on demand, so that a large server is never in memory all at once. */
export interface PendingTool extends Omit<SubmittedTool, "definition"> {
  size: number;
  read(): string;
}

/** The `uploads` table holds the parts of a large server, which stay private until an import names them. */
export class Uploads {
  constructor(private readonly db: Database) {}

  add(tools: SubmittedTool[], now: number): { id: string; expires_at: number } {
    const [id, expires_at] = [randomId(), now + LIFETIME_MS];
    for (const { size, read, ...head } of tools.map(pendingOf))
      this.db.put("uploads", { upload: id, expires_at, size, head: JSON.stringify(head), definition: read() });
    return { id, expires_at };
  }

  /** Collects the tools of a submission without duplicates. Throws if any part of it cannot be imported. */
  gather({ uploads, tools }: Submission, now: number): PendingTool[] {
    const all = distinctTools(this.partsOf(uploads, tools, now));
    // An empty list is more likely a failed export than a wish to empty the pages.
    if (all.length === 0) throw new Rejection("invalid_input", "There are no tools to put in the catalogue.");
    return all;
  }

  remove(ids: string[]): void {
    for (const id of ids) this.db.run("DELETE FROM uploads WHERE upload = ?", id);
  }

  removeExpired(now: number): void {
    this.db.run("DELETE FROM uploads WHERE expires_at <= ?", now);
  }

  nextExpiry(): number | undefined {
    return this.db.value("SELECT min(expires_at) FROM uploads");
  }

  /** One upload at a time, so that an import past the limits is refused before the rest is read. */
  private *partsOf(uploads: string[], tools: SubmittedTool[], now: number): Generator<PendingTool> {
    for (const id of uploads) yield* this.toolsOf(id, now);
    yield* tools.map(pendingOf);
  }

  private toolsOf(upload: string, now: number): PendingTool[] {
    const query = "SELECT id, size, head FROM uploads WHERE upload = ? AND expires_at > ?";
    const rows = this.db.all<{ id: number; size: number; head: string }>(query, upload, now);
    if (rows.length === 0)
      throw new Rejection("not_found", `There is no upload ${quote(upload)}. One lasts an hour, and is used once.`);
    return rows.map(({ id, size, head }) => ({
      ...JSON.parse(head),
      size,
      read: () => this.db.value<string>("SELECT definition FROM uploads WHERE id = ?", id),
    }));
  }
}

export function pendingOf({ name, definition, override }: SubmittedTool): PendingTool {
  const size = byteLength(definition);
  if (name === "" || name.length > MAX_NAME_LENGTH)
    throw new Rejection(
      "invalid_input",
      `A tool's name has 1 to ${MAX_NAME_LENGTH} characters, unlike ${quote(name)}.`,
    );
  if (size > MAX_DEFINITION_BYTES)
    throw new Rejection("limit_reached", `The definition of ${quote(name)} is larger than the limit of 1 MiB.`);
  return { name, override, size, read: () => definition };
}

/** Drops exact repeats. Throws if two tools share a name, or the server is past a limit. */
export function distinctTools(tools: Iterable<PendingTool>): PendingTool[] {
  const byName = new Map<string, PendingTool>();
  let bytes = 0;
  for (const tool of tools) {
    const duplicate = byName.get(tool.name);
    if (duplicate && canonical(parseJson(duplicate.read())) !== canonical(parseJson(tool.read())))
      throw new Rejection("invalid_input", `Two different tools are named ${quote(tool.name)}.`);
    if (!duplicate) bytes += tool.size;
    byName.set(tool.name, tool);
    if (byName.size > MAX_LIST_ITEMS)
      throw new Rejection("limit_reached", `A server has at most ${plural(MAX_LIST_ITEMS, "tool")}.`);
    if (bytes > MAX_SERVER_BYTES)
      throw new Rejection("limit_reached", "A server's definitions are at most 64 MiB together.");
  }
  return [...byName.values()];
}
