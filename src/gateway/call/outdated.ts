import { ErrorCode } from "../../mcp/jsonrpc.ts";
import type { Exchange } from "../exchange.ts";
import { noticeChange } from "../health.ts";
import { HEARTBEAT_MS } from "../http/reply.ts";
import { transportFor } from "../server-link.ts";
import type { Admitted } from "./admit.ts";
import type { RoundEnd } from "./forward.ts";
import { type Destination, type Judge, refused } from "./judgement.ts";

const ABOUT_THE_CALL: number[] = [ErrorCode.invalidParams, ErrorCode.missingCapability];

/**
 * A server that was upgraded turns requests away for their era or their headers. It is then listed again, and if that
 * shows a change, the call, which provably did not run, is judged and sent once more.
 */
export async function isWorthRepeating(
  exchange: Exchange,
  { view, destination }: Admitted,
  end: RoundEnd,
): Promise<boolean> {
  if (!suggestsUpgrade(end) || exchange.isCancelled) return false;
  const { visit, request, reply } = exchange;
  const { server, approval } = destination;
  reply.keepAlive(HEARTBEAT_MS.idle);
  await noticeChange(visit, server);
  const { workspace } = await visit.confirm();
  const after = workspace.server(server.name);
  if (after?.upstream_id !== server.upstream_id) return false;

  const [was, is] = [view.workspace, workspace].map(({ routes }) => routes.get(String(request.params.name))?.hash);
  // An approval covers the definition that the approver saw.
  if (was !== is) return approval === undefined && end.kind === "failed" && end.failure.kind === "outdated";
  return transportFor(after, visit.era) !== transportFor(server, visit.era);
}

/** The repeat is neither counted nor approved again, so it must cost what the first attempt did. */
export function onSameTerms({ judge, destination }: Admitted): Judge {
  return async (view) => {
    const judgement = await judge(view);
    if ("refusal" in judgement || termsOf(judgement.destination) === termsOf(destination)) return judgement;
    const message = "The server has changed, and other rules now apply to this call. It did not run: make it again.";
    return refused(judgement.facts, { outcome: "unavailable", rule: "(server changed)", message });
  };
}

function termsOf({ charges, toolNames, approval }: Destination): string {
  return JSON.stringify([charges, toolNames, approval?.digest, approval?.isConditional]);
}

function suggestsUpgrade(end: RoundEnd): boolean {
  if (end.kind === "error")
    return end.response.turnedAway === true && !ABOUT_THE_CALL.includes(end.response.error.code);
  if (end.kind !== "failed" || end.failure.delivery === "unknown") return false;
  const { kind, delivery, status = 0 } = end.failure;
  return kind === "outdated" || (kind === "protocol" && delivery === "not_sent") || [400, 404, 405].includes(status);
}
