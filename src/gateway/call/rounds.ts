import { asObject } from "../../json/parse.ts";
import { canonical } from "../../json/stringify.ts";
import type { Json } from "../../json/value.ts";
import type { ClientCapabilities } from "../../mcp/capabilities.ts";
import { invalidParams, type ParkingPlace, type RpcError } from "../../mcp/jsonrpc.ts";
import type { Era } from "../../mcp/revisions.ts";
import { sha256 } from "../../security/digest.ts";
import { openJson, sealJson } from "../../state/env.ts";
import type { Server } from "../../state/workspace/servers.ts";
import type { Exchange } from "../exchange.ts";
import { transportFor } from "../server-link.ts";

export const MAX_ROUNDS = 32;

/** A call between two of its rounds. A modern client holds it sealed, as `requestState`. */
export interface Continuation {
  /** The call's log row, which the Agent object lets each round resume once, and only until it expires. */
  seq: number;
  round: number;
  /** Where the server's state means something. Absent if the call starts afresh there. */
  upstream?: string;
  serverState?: string;
  /** As first declared: with others, the retry could reach another upstream session and run the tool again uncounted. */
  capabilities: ClientCapabilities;
  /** How many pages the server wanted the user to open. The retry repeats the call if they opened all. */
  awaitsVisit?: number;
  parkedAt?: ParkingPlace;
}

export function upstreamOf(server: Server, era: Era): string {
  return `${server.name} ${server.upstream_id} ${transportFor(server, era)} ${server.expose}`;
}

export function continuesAt({ upstream }: Pick<Continuation, "upstream">, server: Server, era: Era): boolean {
  return upstream === undefined || upstream === upstreamOf(server, era);
}

export function badState(): RpcError {
  return invalidParams(
    "requestState is not valid for this request: it was changed, already used, or has expired. Start the call again without it.",
  );
}

export async function sealContinuation(exchange: Exchange, continuation: Continuation): Promise<string> {
  return sealJson(exchange.visit.env, continuation, await contextOf(exchange));
}

/** Undefined for a new call, also one that brings `inputResponses` and no state. */
export async function openContinuation(exchange: Exchange): Promise<Continuation | undefined> {
  const { requestState, inputResponses } = exchange.request.params;
  if (inputResponses !== undefined && !areResponses(inputResponses))
    throw invalidParams("inputResponses must map each key to an object.");
  if (requestState === undefined) return undefined;
  if (typeof requestState !== "string") throw badState();
  const context = await contextOf(exchange);
  return openJson<Continuation>(exchange.visit.env, requestState, context).catch(() => Promise.reject(badState()));
}

/** A state opens only for the same agent, session, method, target and arguments. */
async function contextOf({ visit, request: { method, params } }: Exchange): Promise<string> {
  const call = [method, params.name ?? null, params.uri ?? null, params.arguments ?? {}];
  return `round:${visit.claim.id}:${await sha256(canonical([visit.owner, ...call]))}`;
}

function areResponses(value: Json): boolean {
  const responses = asObject(value);
  return responses !== undefined && Object.values(responses).every(asObject);
}
