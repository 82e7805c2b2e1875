import { asString } from "../../json/parse.ts";
import type { JsonObject } from "../../json/value.ts";
import { readCapabilities } from "../../mcp/capabilities.ts";
import { invalidParams, type RpcResponse } from "../../mcp/jsonrpc.ts";
import {
  IMPLEMENTATION,
  LEGACY_VERSIONS,
  LOG_LEVELS,
  MODERN_VERSION,
  NEWEST_LEGACY_VERSION,
  OLDEST_LEGACY_VERSION,
} from "../../mcp/revisions.ts";
import { isHeld } from "../../policy/plan.ts";
import { reviewOfInstructions } from "../../state/workspace/review.ts";
import { roundTrip } from "../../upstream/channel.ts";
import type { Exchange } from "../exchange.ts";
import { standingOf } from "../refusals.ts";
import { withConnectedServers } from "../server-link.ts";
import type { View } from "../visit.ts";

// What Wicket answers by itself. None of it waits for a server to be reached for the first time.

export async function initialize(exchange: Exchange): Promise<RpcResponse> {
  const { visit, request, reply } = exchange;
  const requested = asString(request.params.protocolVersion);
  if (requested === undefined) throw invalidParams("initialize needs a protocolVersion.");
  const version = LEGACY_VERSIONS.includes(requested) ? requested : NEWEST_LEGACY_VERSION;
  const capabilities = readCapabilities(request.params.capabilities);
  if (version === OLDEST_LEGACY_VERSION) delete capabilities.elicitation;

  const { view, value: session } = await visit.decide((_, caller) =>
    visit.agent.openSession(caller, { version, capabilities }),
  );
  reply.headers["mcp-session-id"] = session.id;
  return exchange.succeed({ protocolVersion: version, serverInfo: IMPLEMENTATION, ...introduction(view) });
}

export async function discover(exchange: Exchange): Promise<RpcResponse> {
  const view = await exchange.visit.confirm();
  return exchange.succeed({ supportedVersions: [MODERN_VERSION], ...introduction(view), ttlMs: view.workspace.ttlMs });
}

export async function ping(exchange: Exchange): Promise<RpcResponse> {
  await exchange.visit.confirm();
  return exchange.succeed({});
}

export async function setLogLevel(exchange: Exchange): Promise<RpcResponse> {
  const { visit, request } = exchange;
  const level = LOG_LEVELS.find((known) => known === request.params.level);
  if (!level) throw invalidParams(`level must be one of ${LOG_LEVELS.join(", ")}.`);
  const { view } = await visit.decide((_, caller) => visit.agent.changeSession(caller, { logLevel: level }));
  await withConnectedServers(visit, view, async (link, signal) => {
    if (link.server.profile.offers.logging) await roundTrip(link, link.prepare(request.method, { level }), signal);
  });
  return exchange.succeed({});
}

/** Advertises only what is really routed. */
function introduction(view: View): JsonObject {
  const { workspace } = view;
  const [resources, prompts] = [workspace.offering("resources"), workspace.offering("prompts")];
  const capabilities = {
    tools: { listChanged: true },
    logging: {},
    resources:
      resources.length > 0
        ? { listChanged: true, subscribe: resources.some(({ profile }) => profile.offers.subscribe) }
        : undefined,
    prompts: prompts.length > 0 ? { listChanged: true } : undefined,
    completions: [...resources, ...prompts].some(({ profile }) => profile.offers.completions) ? {} : undefined,
  };
  return { capabilities, instructions: instructionsOf(view) };
}

function instructionsOf(view: View): string | undefined {
  const [{ servers }, { rules }] = [view.workspace, standingOf(view)];
  if (!rules) return undefined;
  const sections = servers.flatMap((server) => {
    const { name, prefix, profile, pinned_instructions } = server;
    const instructions = isHeld(rules, { name, unreviewed: reviewOfInstructions(server) })
      ? pinned_instructions
      : profile.instructions;
    if (!instructions) return [];
    const heading = `# ${name}${prefix && ` (its tools start with ${prefix})`}\n\n`;
    return servers.length > 1 || prefix ? heading + instructions : instructions;
  });
  return sections.join("\n\n") || undefined;
}
