import { ErrorCode, RpcError, type RpcResponse } from "../mcp/jsonrpc.ts";
import type { Era } from "../mcp/revisions.ts";
import { SealError } from "../security/sealing.ts";

const MODERN_STATUS = new Map<number, number>([
  [ErrorCode.methodNotFound, 404],
  [ErrorCode.headerMismatch, 400],
  [ErrorCode.missingCapability, 400],
  [ErrorCode.unsupportedVersion, 400],
]);

/** Anything unforeseen is a fault of the gateway. Its details go to the operator's log, never to the agent. */
export function asRpcError(error: unknown): RpcError {
  if (error instanceof RpcError) return error;
  console.error("A request to the gateway failed:", error);
  const cause =
    error instanceof SealError ? error.message : "Its storage could not be read or written. Try again shortly.";
  return new RpcError(ErrorCode.unavailable, `The gateway is unavailable. ${cause}`, { status: 503 });
}

/** A legacy client would take a 404 for the end of its session, so it gets every answer inside a 200. */
export function statusOf(response: RpcResponse | undefined, era: Era): number {
  return (era === "modern" && response?.kind === "error" && MODERN_STATUS.get(response.error.code)) || 200;
}
