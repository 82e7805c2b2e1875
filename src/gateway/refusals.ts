import { ErrorCode, failure, RpcError, type RpcResponse } from "../mcp/jsonrpc.ts";
import type { Policy } from "../policy/model.ts";
import type { Refused } from "../state/agent/admission.ts";
import type { Exchange } from "./exchange.ts";
import type { View } from "./visit.ts";

export type Refusal = Omit<Refused, "kind">;

const SUSPENDED: Refusal = {
  outcome: "suspended",
  rule: "(suspended)",
  message: "Policy violation: an operator has suspended this agent, so every call is refused. Stop, and tell the user.",
};

/** The rules to decide by, or why nothing at all passes just now. */
export function standingOf({
  suspended,
  policy,
}: View): { rules: Policy; fault?: undefined } | { rules?: undefined; fault: Refusal } {
  return suspended ? { fault: SUSPENDED } : policy;
}

/**
 * For a tool call this is a result, because that is what a model gets to read: an HTTP error would end in the client's
 * transport. It has no structured content, which clients would check against the tool's output schema.
 */
export function refuse(exchange: Exchange, { outcome, rule, message, retryAfter, approvalId }: Refusal): RpcResponse {
  const decision = { "wicket/decision": { outcome, rule, retry_after: retryAfter, approval_id: approvalId } };
  const { id, method } = exchange.request;
  if (method === "tools/call")
    return exchange.succeed({ content: [{ type: "text", text: message }], isError: true, _meta: decision });
  return failure(
    id,
    new RpcError(outcome === "unavailable" ? ErrorCode.unavailable : ErrorCode.refused, message, { data: decision }),
  );
}
