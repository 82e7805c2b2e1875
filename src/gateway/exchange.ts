import { asString } from "../json/parse.ts";
import type { JsonObject } from "../json/value.ts";
import { readCapabilities } from "../mcp/capabilities.ts";
import { metaOf, type RpcRequest, type RpcResult, requestKey, success } from "../mcp/jsonrpc.ts";
import { Meta, MODERN_VERSION } from "../mcp/revisions.ts";
import { type ClientProfile, resultForClient } from "../mcp/translate.ts";
import type { CallFacts } from "../state/call-row.ts";
import type { Reply } from "./http/reply.ts";
import { Listener } from "./listener.ts";
import { factsOf, type View, type Visit } from "./visit.ts";

const TRACEPARENT = /^00-(?!0{32})[0-9a-f]{32}-(?!0{16})[0-9a-f]{16}-[0-9a-f]{2}$/;

/** What the path of a request, or of a stream, needs in order to talk with the client. */
export interface Audience {
  visit: Visit;
  reply: Reply;
  listener: Listener;
  client: ClientProfile;
}

/** One JSON-RPC request of an agent, from its arrival to its answer. */
export class Exchange implements Audience {
  readonly listener: Listener;
  /** Once true, no error may say that the call was not made. */
  mayHaveRun = false;
  /** The last progress that Wicket reported itself. A server's progress must stay above it. */
  ownProgress: number | undefined;

  constructor(
    readonly visit: Visit,
    readonly request: RpcRequest,
    readonly reply: Reply,
  ) {
    this.listener = new Listener(visit, visit.era === "legacy" ? { request: requestKey(request.id) } : {});
  }

  get client(): ClientProfile {
    if (this.visit.era === "legacy") return this.visit.legacyClient;
    const meta = metaOf(this.request.params);
    return {
      version: MODERN_VERSION,
      capabilities: readCapabilities(meta[Meta.capabilities]),
      logLevel: asString(meta[Meta.logLevel]),
    };
  }

  /** A modern client cancels by closing the stream. For a legacy one that is only a lost connection. */
  get cancelled(): AbortSignal {
    return this.visit.era === "modern" ? this.reply.gone : this.listener.cancelled;
  }

  get isCancelled(): boolean {
    return this.visit.era === "modern" ? this.reply.isGone : this.listener.isCancelled;
  }

  succeed(result: JsonObject): RpcResult {
    return success(this.request.id, resultForClient(result, this.request.method, this.client.version));
  }

  facts(view: View, details: Partial<CallFacts>): CallFacts {
    const meta = metaOf(this.request.params);
    const [traceparent, tracestate] = ["traceparent", "tracestate"].map((key) =>
      meta.traceparent === undefined ? (this.visit.headers.get(key) ?? undefined) : asString(meta[key]),
    );
    const trace = TRACEPARENT.test(traceparent ?? "") && { traceparent, tracestate: tracestate?.slice(0, 512) };
    return factsOf(view, this.request.method, { ...trace, ...details });
  }
}
