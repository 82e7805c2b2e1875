import { invalidRequest } from "../mcp/jsonrpc.ts";
import type { Era } from "../mcp/revisions.ts";
import { type Arrival, Visit } from "./visit.ts";

const SESSION_NAME = /^[\x20-\x7e]{1,128}$/;

/** A visit within the session that the request names. */
export function visitOf(arrival: Arrival, era: Era): Visit {
  const { headers } = arrival.request;
  if (era === "legacy") {
    const session = headers.get("mcp-session-id");
    if (!session) throw invalidRequest("The Mcp-Session-Id header is missing. Send initialize first.");
    return new Visit(arrival, era, { session: session.slice(0, 128) });
  }
  const label = headers.get("wicket-session") || undefined;
  if (label !== undefined && !SESSION_NAME.test(label))
    throw invalidRequest("Wicket-Session must be at most 128 ASCII characters.");
  return new Visit(arrival, era, { label });
}
