import { stringify } from "../../../json/stringify.ts";
import type { Json } from "../../../json/value.ts";
import { isTooBroad, TOO_BROAD } from "../../../mcp/large-json.ts";
import type { Reservation } from "../../../memory/reservation.ts";
import { findPoisonInText } from "../../../risk/poisoning.ts";
import { type Guard, guardedFetch, retryAfterOf } from "../../../security/outbound.ts";
import { type Carrier, Endpoint } from "../../../upstream/endpoint.ts";
import { isRefusal, protocolFailure, UpstreamFailure } from "../../../upstream/failure.ts";
import { membersOf } from "../../../upstream/pages.ts";
import { surveyServer } from "../../../upstream/survey.ts";
import { Rejection } from "../../rejection.ts";
import { distinctTools, type PendingTool, pendingOf } from "../uploads.ts";
import { SYNC_MEMORY } from "./limits.ts";
import type { Reason } from "./source.ts";

/** Small enough that servers which send this much and then stall leave a workspace the memory for its largest result. */
const MAX_BYTES = 2 * 1024 * 1024;
const MAX_REQUESTS = 120;

export type Listing = { tools: PendingTool[]; instructionFindings: number } | Reason;

/** Lists the tools of one registry entry's server, with no credentials, and within limits of its own. */
export class ToolLister {
  requests = 0;
  retryAfterMs = 0;
  private bytes = 0;
  private exceeded: string | undefined;

  constructor(
    private readonly url: string,
    private readonly guard: Guard,
  ) {}

  async list(memory: Reservation): Promise<Listing> {
    const { url, guard } = this;
    // The registry has published the whole URL, so nothing in it is masked.
    const address = { url, headers: {}, plain: [...new URL(url).searchParams.keys()], workspaceId: SYNC_MEMORY };
    try {
      const { profile, tools } = await surveyServer(new Endpoint(address, guard, undefined, this.carry), [], memory);
      const instructionFindings = findPoisonInText(profile.instructions ?? "", "instructions").length;
      return { tools: distinctTools(tools.map(readTool)), instructionFindings };
    } catch (error) {
      return this.exceeded ? { code: "too_large", detail: `It ${this.exceeded}.` } : reasonFor(error);
    }
  }

  private readonly carry: Carrier = async (url, request, guard, cookies) => {
    if (++this.requests > MAX_REQUESTS) this.exceeded ??= `takes more than ${MAX_REQUESTS} requests`;
    // The DELETE that ends the session is sent even after a limit was passed.
    if (this.exceeded && request.method !== "DELETE") throw protocolFailure(this.exceeded);
    const response = await guardedFetch(url, request, guard, cookies);
    if (response.status === 429) this.retryAfterMs = retryAfterOf(response);
    const counter = new TransformStream<Uint8Array, Uint8Array>({
      transform: (chunk, controller) => {
        this.bytes += chunk.length;
        if (this.bytes <= MAX_BYTES) return controller.enqueue(chunk);
        this.exceeded = "sends more than 2 MiB";
        controller.error(protocolFailure(this.exceeded));
      },
    });
    return response.body ? new Response(response.body.pipeThrough(counter), response) : response;
  };
}

/** One unreadable tool fails the server, since a grade without it could hide the worst of them. */
function readTool(tool: Json): PendingTool {
  const definition = stringify(tool);
  if (isTooBroad(definition)) throw new Rejection("limit_reached", `A definition ${TOO_BROAD}.`);
  const name = membersOf(tool)?.name;
  if (typeof name !== "string") throw new Rejection("invalid_input", "One of its tools has no name.");
  return pendingOf({ name, definition });
}

export function reasonFor(error: unknown): Reason {
  if (error instanceof Rejection)
    return { code: error.code === "limit_reached" ? "too_large" : "broken", detail: error.message };
  if (isRefusal(error)) return { code: "sign_in" };
  const { kind, status, message } = UpstreamFailure.from(error);
  if (status === 429) return { code: "rate_limited" };
  const detail = `It ${message}.`;
  if (kind === "url") return { code: "address_refused", detail };
  if (kind === "unreachable" || kind === "timeout") return { code: "unreachable" };
  return { code: kind === "gateway" ? "unreachable" : "broken", detail };
}
