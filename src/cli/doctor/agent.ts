import * as z from "zod";
import { request, serialize } from "../../mcp/jsonrpc.ts";
import { Meta, MODERN_VERSION } from "../../mcp/revisions.ts";
import { readEvents } from "../../mcp/sse.ts";
import { randomId } from "../../security/digest.ts";
import { notAGateway, unreachable } from "../no-gateway.ts";
import type { Tool } from "./server.ts";

const MAX_EVENT_BYTES = 65_536;

const replySchema = z.union([
  z.object({ error: z.object({ message: z.string() }) }),
  z.object({
    result: z.object({
      content: z.array(z.object({ text: z.string() })),
      _meta: z.object({ "wicket/decision": z.object({ outcome: z.string() }).optional() }).optional(),
    }),
  }),
]);

/** What an agent was told about one call. */
export interface Answer {
  /** The call's argument, by which the server knows it. */
  id: string;
  tool: Tool;
  /** `allowed`, the outcome of a refusal, `unauthorized` or `error`. */
  outcome: string;
  text: string;
}

/** An MCP client. Revision 2026-07-28 has no sessions, so each call is one request, and can be timed as such. */
export class Agent {
  readonly answers: Answer[] = [];

  constructor(
    readonly id: string,
    private readonly url: string,
    private readonly key: string,
    private readonly signal: AbortSignal,
  ) {}

  async call(tool: Tool): Promise<Answer> {
    const id = randomId(6);
    const response = await this.post(tool, id);
    const reply = replySchema.safeParse(await lastMessage(response).catch(() => undefined)).data;
    if (!reply) throw notAGateway(this.url, response);
    const answer =
      "error" in reply
        ? { id, tool, outcome: response.status === 401 ? "unauthorized" : "error", text: reply.error.message }
        : {
            id,
            tool,
            outcome: reply.result._meta?.["wicket/decision"]?.outcome ?? "allowed",
            text: reply.result.content.map(({ text }) => text).join(" "),
          };
    this.answers.push(answer);
    return answer;
  }

  private post(tool: Tool, id: string): Promise<Response> {
    const _meta = { [Meta.version]: MODERN_VERSION, [Meta.capabilities]: {} };
    const body = serialize(request(id, "tools/call", { name: tool, arguments: { id }, _meta }));
    const headers = {
      authorization: `Bearer ${this.key}`,
      "content-type": "application/json",
      accept: "application/json, text/event-stream",
      "mcp-protocol-version": MODERN_VERSION,
      "mcp-method": "tools/call",
      "mcp-name": tool,
    };
    const sending = fetch(this.url, { method: "POST", headers, body, redirect: "manual", signal: this.signal });
    return sending.catch((error: Error) => Promise.reject(unreachable(this.url, error)));
  }
}

/** The gateway answers a slow call as a stream. */
async function lastMessage(response: Response): Promise<unknown> {
  if (!response.body || !response.headers.get("content-type")?.startsWith("text/event-stream")) return response.json();
  let last = "";
  for await (const { data } of readEvents(response.body, MAX_EVENT_BYTES)) last = data;
  return JSON.parse(last);
}
