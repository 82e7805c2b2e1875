import type { Outcome } from "../policy/verdict.ts";

export const STATUSES = ["pending", "ok", "error", "cancelled", "not_sent", "unknown"] as const;
export type CallStatus = (typeof STATUSES)[number];

/** What the Worker knows of a call when it decides. These names are stored, and are the API's. */
export interface CallFacts {
  method: string;
  server: string | null;
  /** A tool's or prompt's name, or a resource's URI. */
  tool: string | null;
  outcome: Outcome;
  rule: string | null;
  policy: string;
  policy_revision: number | null;
  argument_keys: string[];
  /** JSON text with secrets masked, under `log_arguments: values`. Long values are cut. */
  arguments?: string;
  would_outcome?: Outcome;
  approval_id?: string;
  /** True if this call created the request for approval, and false if it joined an existing one. */
  opened_approval?: boolean;
  /** What the client calls itself. Nothing vouches for it. */
  client_name?: string;
  client_version?: string;
  /** The JSON-RPC id, shortened if it is long. */
  request_id?: string;
  traceparent?: string;
  tracestate?: string;
}

export interface CallRow extends CallFacts {
  agent: string;
  seq: number;
  time: number;
  agent_name: string;
  /** The member who connected the agent, with the name that they had then. */
  member?: string;
  member_name?: string;
  session: string | null;
  status: CallStatus;
  duration_ms: number | null;
  /** `tool_error`, or the code of the server's JSON-RPC error. */
  error_type?: string;
  /** Marks a wait for approval that a later row has ended. */
  superseded?: true;
}

/** A row as its agent's object has it. */
export type StoredCall = Omit<CallRow, "agent">;

/** What has become of a pending call. It has no `method`, which tells it from a row. Null removes `would_outcome`. */
export interface CallPatch
  extends Pick<CallRow, "seq" | "time">,
    Partial<Pick<CallRow, "status" | "duration_ms" | "error_type" | "outcome" | "rule">> {
  would_outcome?: Outcome | null;
}

export function callId(agent: string, seq: number): string {
  return `${agent}-${seq}`;
}
