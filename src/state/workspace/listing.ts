import type { Feature } from "../../mcp/capabilities.ts";
import { withReservation } from "../../memory/reservation.ts";
import { RULES_VERSION } from "../../risk/assess.ts";
import { quote } from "../../text/strings.ts";
import type { Address, Endpoint } from "../../upstream/endpoint.ts";
import { isRefusal, UpstreamFailure } from "../../upstream/failure.ts";
import { profileOf, type ServerProfile, surveyServer } from "../../upstream/survey.ts";
import { isTunnelUrl } from "../../upstream/tunnel/protocol.ts";
import type { Env } from "../env.ts";
import { guardOf } from "../guard.ts";
import { Rejection } from "../rejection.ts";
import { endpointOf } from "../server-access.ts";
import { type ListedTool, readListedTools } from "./listed-tools.ts";
import type { Server } from "./servers.ts";

export interface Listing {
  profile: ServerProfile;
  tools: ListedTool[];
}

/** The state of a server before its first successful listing. */
export const NOT_LISTED = {
  profile: profileOf({}, "legacy", ""),
  pinned_instructions: null,
  declined_instructions: null,
  instruction_findings: [],
  rules_version: RULES_VERSION,
  listed_at: null,
  healthy: 1,
  last_error: null,
  last_error_at: null,
} satisfies Partial<Server>;

/** Throws `UpstreamFailure`. */
export function listServer(endpoint: Endpoint, expose: Feature[]): Promise<Listing> {
  return withReservation(endpoint.address.workspaceId ?? "", async (memory) => {
    const { profile, tools } = await surveyServer(endpoint, expose, memory);
    return { profile, tools: await readListedTools(tools) };
  });
}

/**
 * Undefined if the server wants someone to sign in with OAuth or to connect a personal credential, or has to wait for
 * its tunnel. Any other failure is thrown as a `Rejection`.
 */
export async function listUnlessLocked(
  env: Env,
  name: string,
  address: Address,
  { expose, personal }: Pick<Server, "expose" | "personal">,
): Promise<Listing | undefined> {
  const endpoint = endpointOf(env, address);
  try {
    return await listServer(endpoint, expose);
  } catch (error) {
    if (!(error instanceof UpstreamFailure)) throw error;
    if (error.kind === "sign_in" || error.kind === "renewal" || isTunnelUrl(address.url)) return undefined;
    if (isRefusal(error) && personal && (address.isPersonal || !address.headers.authorization)) return undefined;
    // Whoever gave an Authorization header wants to hear that it is wrong, not to be offered a sign-in.
    if (!isRefusal(error) || address.headers.authorization) throw unusable(name, error);
    const { takesOAuth } = await import("../../upstream/oauth/discovery.ts");
    const isLocked = await takesOAuth(address.url, endpoint.challenge, guardOf(env)).catch(({ message }: Error) => {
      throw new Rejection("server_unusable", `The server ${quote(name)} wants a sign-in. ${message}`);
    });
    if (isLocked) return undefined;
    throw unusable(name, error);
  }
}

/** Words a server's failure for the operator. Any other error is the gateway's own, and is thrown again. */
export function unusable(name: string, error: unknown): Rejection {
  if (!(error instanceof UpstreamFailure)) throw error;
  const hint =
    error.kind === "credentials" ? ` (HTTP ${error.status}). Give the credentials that it wants in headers` : "";
  return new Rejection("server_unusable", `The server ${quote(name)} ${error.message}${hint}.`);
}
