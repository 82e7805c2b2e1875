import { Cache } from "../memory/cache.ts";
import type { Server } from "../state/workspace/servers.ts";
import { workspaceOf } from "../state/workspace/workspace.ts";
import { quote } from "../text/strings.ts";
import { needsCredential, type UpstreamFailure } from "../upstream/failure.ts";
import type { RequestContext } from "./context.ts";

const REPEAT_MS = 60_000;

const reported = new Cache<{ error: string | null; at: number; calledAt: number }>({
  bytesOf: ({ error }) => error?.length ?? 0,
});

/** Tells the operator how a server is doing: when that changes, and once a minute while it is busy. No call waits for it. */
export function noteHealth(
  { env, background, claim }: RequestContext,
  server: Server,
  failure?: UpstreamFailure,
): void {
  // Neither an answer that the gateway could not read nor one person's credential says anything of the server.
  if ((failure?.kind === "gateway" && failure.delivery === "unknown") || (server.personal && needsCredential(failure)))
    return;
  const key = `${claim.workspaceId} ${server.name} ${server.listed_at}`;
  const status = failure?.kind === "credentials" ? ` (HTTP ${failure.status})` : "";
  const error = failure ? `The server ${quote(server.name)} ${failure.message}${status}.` : null;
  const last = reported.get(key);
  const now = Date.now();
  if (last?.error === error) {
    // A lone success repeats nothing. The server's next listing checks its health anyway.
    const isLone = error === null && last.calledAt <= now - REPEAT_MS;
    last.calledAt = now;
    if (isLone || last.at > now - REPEAT_MS) return;
  }
  reported.set(key, { error, at: now, calledAt: now });
  background.waitUntil(
    workspaceOf(env, claim.workspaceId)
      .noteHealth(server.name, error)
      .catch(() => undefined),
  );
}

/** Resolves once the server's tools have been listed again. */
export function noticeChange({ env, claim }: RequestContext, server: Server): Promise<void> {
  return workspaceOf(env, claim.workspaceId)
    .noticeChange(server.name)
    .catch(() => undefined);
}
