import type { JsonObject } from "../../json/value.ts";
import type { RpcError } from "../../mcp/jsonrpc.ts";
import type { Charge } from "../../policy/charges.ts";
import type { AfterRule } from "../../policy/model.ts";
import type { ApprovalRequest } from "../../state/agent/approvals.ts";
import type { CallFacts } from "../../state/call-row.ts";
import type { Server } from "../../state/workspace/servers.ts";
import type { Refusal } from "../refusals.ts";
import type { View } from "../visit.ts";

/** Where a permitted request goes, and what it costs. */
export interface Destination {
  server: Server;
  /** The client's params, with names as the server knows them. */
  params: JsonObject;
  headers?: Record<string, string>;
  charges?: Charge[];
  toolNames?: string[];
  after?: AfterRule[];
  approval?: ApprovalRequest;
  redacts?: boolean;
  /** Last changes to the server's complete result. */
  adapt?(result: JsonObject): JsonObject | Promise<JsonObject>;
}

/** A decision from a view, with its log row. An `RpcError` refuses without saying that a policy was involved. */
export type Judgement = { facts: CallFacts } & ({ refusal: Refusal | RpcError } | { destination: Destination });

/** May be asked several times for one request, so it changes nothing. */
export type Judge = (view: View) => Judgement | Promise<Judgement>;

export function refused(facts: CallFacts, refusal: Refusal, answer: Refusal | RpcError = refusal): Judgement {
  return { facts: { ...facts, outcome: refusal.outcome, rule: refusal.rule }, refusal: answer };
}
