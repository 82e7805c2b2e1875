import { parseJson } from "../../json/parse.ts";
import { isObject, type JsonObject } from "../../json/value.ts";
import { failure, methodNotFound, type RpcRequest, type RpcResponse, success, toMessage } from "../../mcp/jsonrpc.ts";
import { IMPLEMENTATION, NEWEST_LEGACY_VERSION } from "../../mcp/revisions.ts";
import type { RequestHead } from "../../upstream/tunnel/exchange.ts";
import { answerEmpty, type Backend, type HostExchange } from "../tunnel/backend.ts";
import { TunnelReply } from "../tunnel/reply.ts";

/** Every tool answers with the `id` that it was given. They differ only in their rules. */
export const TOOLS = ["echo", "echo_denied", "echo_limited", "echo_changed"] as const;
export type Tool = (typeof TOOLS)[number];

const DEFINITIONS = TOOLS.map((name) => ({
  name,
  description: "Returns the id that it is given.",
  inputSchema: { type: "object", properties: { id: { type: "string" } } },
}));

/** The MCP server that the checks call. It answers the tunnel directly, so it opens no port. */
export class EchoServer implements Backend {
  /** Every tool call that arrived, whatever the gateway told the agent. */
  readonly calls: { tool: string; id: string }[] = [];

  async serve(head: RequestHead, body: Buffer, exchange: HostExchange): Promise<void> {
    if (head.method !== "POST") return answerEmpty(exchange, 405);
    const message = toMessage(parseJson(body.toString()));
    if (message.kind !== "request") return answerEmpty(exchange, 202);
    await new TunnelReply(exchange).put(this.answer(message));
  }

  async close(): Promise<void> {}

  timesRun(id: string): number {
    return this.calls.filter((call) => call.id === id).length;
  }

  private answer({ id, method, params }: RpcRequest): RpcResponse {
    switch (method) {
      case "initialize":
        return success(id, {
          protocolVersion: NEWEST_LEGACY_VERSION,
          capabilities: { tools: {} },
          serverInfo: { name: "wicket-doctor", version: IMPLEMENTATION.version },
        });
      case "ping":
        return success(id, {});
      case "tools/list":
        return success(id, { tools: DEFINITIONS });
      case "tools/call":
        return success(id, this.run(params));
      default:
        return failure(id, methodNotFound(method));
    }
  }

  private run({ name, arguments: given }: JsonObject): JsonObject {
    const id = String(isObject(given) ? given.id : "");
    this.calls.push({ tool: String(name), id });
    return { content: [{ type: "text", text: id }] };
  }
}
