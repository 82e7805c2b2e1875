import { IMPLEMENTATION } from "../../mcp/revisions.ts";
import { randomId } from "../../security/digest.ts";
import { type CallRow, callId } from "../call-row.ts";

export const SPANS_PER_REQUEST = 250;

const SPAN_KIND_SERVER = 2;
const STATUS = { unset: 0, error: 2 };

/** An OTLP/HTTP request in its JSON encoding, with a span for each call that has ended. */
export function otlpBody(rows: CallRow[], workspace: string): string {
  const resource = { attributes: attributes({ "service.name": IMPLEMENTATION.name, "wicket.workspace": workspace }) };
  const scope = { name: IMPLEMENTATION.name, version: IMPLEMENTATION.version };
  return JSON.stringify({ resourceSpans: [{ resource, scopeSpans: [{ scope, spans: rows.map(spanOf) }] }] });
}

function spanOf(row: CallRow): object {
  const [, traceId = randomId(16), parentSpanId] = row.traceparent?.split("-") ?? [];
  const isToolCall = row.method === "tools/call";
  const errorType = row.outcome === "allowed" ? (row.status === "ok" ? undefined : row.status) : row.outcome;
  return {
    traceId,
    spanId: randomId(8),
    parentSpanId,
    traceState: row.tracestate,
    // A name that an agent made up would give the collector a new span name each time.
    name: isToolCall && row.server !== null ? `${row.method} ${row.tool}` : row.method,
    kind: SPAN_KIND_SERVER,
    startTimeUnixNano: `${row.time}000000`,
    endTimeUnixNano: `${row.time + (row.duration_ms ?? 0)}000000`,
    status: { code: errorType ? STATUS.error : STATUS.unset },
    attributes: attributes({
      "mcp.method.name": row.method,
      "mcp.session.id": row.session,
      [isToolCall ? "gen_ai.tool.name" : "wicket.target"]: row.tool,
      "error.type": errorType,
      "wicket.call.id": callId(row.agent, row.seq),
      "wicket.agent.id": row.agent,
      "wicket.agent.name": row.agent_name,
      "wicket.server": row.server,
      "wicket.outcome": row.outcome,
      "wicket.would_outcome": row.would_outcome,
      "wicket.rule": row.rule,
      "wicket.status": row.status,
    }),
  };
}

function attributes(values: Record<string, string | null | undefined>): object[] {
  return Object.entries(values).flatMap(([key, value]) =>
    typeof value === "string" ? { key, value: { stringValue: value } } : [],
  );
}
