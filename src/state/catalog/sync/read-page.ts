import * as z from "zod";
import { withDeadline } from "../../../async/timing.ts";
import { MEMORY_PER_BYTE } from "../../../mcp/large-json.ts";
import { MemorySpent, withReservation } from "../../../memory/reservation.ts";
import { type Guard, retryAfterOf } from "../../../security/outbound.ts";
import { discard, Endpoint } from "../../../upstream/endpoint.ts";
import { UpstreamFailure } from "../../../upstream/failure.ts";
import { SYNC_MEMORY } from "./limits.ts";
import { MAX_ENTRY_LENGTH, PageSplitter } from "./split-page.ts";

/** The most that the official registry gives. */
const PAGE_SIZE = 100;
const PAGE_MS = 60_000;
const MAX_PAGE_BYTES = 256 * 1024 * 1024;
const NOT_A_REGISTRY = "did not answer with a list of servers, as the MCP Registry's API does";

const frameSchema = z.object({
  servers: z.array(z.unknown()).nullable(),
  metadata: z.object({ nextCursor: z.string().max(4096).nullish() }).nullish(),
});

/** Its message completes "The registry …". */
export class RegistryFailure extends Error {
  constructor(
    message: string,
    /** Whether the same request may succeed later. */
    readonly isTemporary = false,
    readonly retryAfterMs = 0,
  ) {
    super(message);
  }
}

export interface PageQuery {
  cursor: string | undefined;
  /** Absent for all entries. */
  since: number | undefined;
}

export interface PageEnd {
  nextCursor: string | undefined;
  /** When the page was made, by the earlier of the two clocks. */
  time: number;
}

/** Hands over the text of each entry as it arrives. Throws `RegistryFailure`, or what `take` throws. */
export function readPage(
  base: string,
  query: PageQuery,
  guard: Guard,
  take: (entry: string) => void,
): Promise<PageEnd> {
  return withReservation(SYNC_MEMORY, async (memory) => {
    await memory.reserve(2 * MAX_ENTRY_LENGTH * MEMORY_PER_BYTE)?.catch(fail);
    return withDeadline(PAGE_MS, async (signal) => {
      const askedAt = Date.now();
      const response = await request(urlOf(base, query), guard, signal);
      const splitter = new PageSplitter();
      for await (const text of textOf(response, signal)) {
        for (const entry of splitter.feed(text)) take(entry);
        if (splitter.frame.length > MAX_ENTRY_LENGTH) throw new RegistryFailure(NOT_A_REGISTRY);
      }
      const time = Math.min(askedAt, Date.parse(response.headers.get("date") ?? "") || askedAt);
      return { nextCursor: cursorIn(splitter.frame), time };
    });
  });
}

/** Changes are asked for in every version, because a deleted version may no longer count as the latest. */
function urlOf(base: string, { cursor, since }: PageQuery): string {
  const query = new URLSearchParams({
    limit: String(PAGE_SIZE),
    ...(since === undefined ? { version: "latest" } : { updated_since: new Date(since).toISOString() }),
    ...(cursor !== undefined && { cursor }),
  });
  return `${base}/v0.1/servers?${query}`;
}

async function request(url: string, guard: Guard, signal: AbortSignal): Promise<Response> {
  const sending = { method: "GET", headers: { accept: "application/json" }, signal } as const;
  const response = await new Endpoint({ url, headers: {} }, guard).fetch(sending).catch(fail);
  const { ok, status } = response;
  if (ok) return response;
  await discard(response);
  const isTemporary = status >= 500 || status === 408 || status === 429;
  throw new RegistryFailure(`answered HTTP ${status} to GET /v0.1/servers`, isTemporary, retryAfterOf(response));
}

async function* textOf({ body }: Response, signal: AbortSignal): AsyncGenerator<string> {
  const decoder = new TextDecoder();
  let bytes = 0;
  try {
    for await (const chunk of body ?? []) {
      bytes += chunk.length;
      if (bytes > MAX_PAGE_BYTES) throw new RegistryFailure("sent a page larger than the limit of 256 MiB");
      yield decoder.decode(chunk, { stream: true });
    }
  } catch (error) {
    fail(signal.aborted ? signal.reason : error);
  }
}

function cursorIn(frame: string): string | undefined {
  try {
    return frameSchema.parse(JSON.parse(frame)).metadata?.nextCursor || undefined;
  } catch {
    // A page that was cut short may come whole the next time.
    throw new RegistryFailure(NOT_A_REGISTRY, /^\s*\{/.test(frame) && !frame.trimEnd().endsWith("}"));
  }
}

function fail(error: unknown): never {
  if (error instanceof RegistryFailure) throw error;
  if (error instanceof MemorySpent) throw new RegistryFailure("was not read, as the gateway had no memory free", true);
  const { kind, message } = UpstreamFailure.from(error);
  if (kind === "credentials") throw new RegistryFailure("wants a sign-in, and a sync reads only open registries");
  throw new RegistryFailure(message, kind !== "url");
}
