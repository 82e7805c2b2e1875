import { asString } from "../../json/parse.ts";
import type { JsonObject } from "../../json/value.ts";
import { readCapabilities } from "../../mcp/capabilities.ts";
import { invalidParams, type RpcResponse } from "../../mcp/jsonrpc.ts";
import {
  agreedVersion,
  IMPLEMENTATION,
  LOG_LEVELS,
  MODERN_VERSION,
  OLDEST_LEGACY_VERSION,
} from "../../mcp/revisions.ts";
import { readClientInfo } from "../../mcp/translate.ts";
import { isHeld } from "../../policy/plan.ts";
import { reviewOfInstructions } from "../../state/workspace/review.ts";
import type { Server } from "../../state/workspace/servers.ts";
import { quote } from "../../text/strings.ts";
import { roundTrip } from "../../upstream/channel.ts";
import { type Config, isInView } from "../config.ts";
import type { RpcContext } from "../rpc-context.ts";
import { withConnectedServers } from "../upstream.ts";

// What Wicket answers by itself. None of it waits for a server to be reached for the first time.

export async function initialize(ctx: RpcContext): Promise<RpcResponse> {
  const { request, reply } = ctx;
  const requested = asString(request.params.protocolVersion);
  if (requested === undefined) throw invalidParams("initialize needs a protocolVersion.");
  const version = agreedVersion(requested);
  const capabilities = readCapabilities(request.params.capabilities);
  if (version === OLDEST_LEGACY_VERSION) delete capabilities.elicitation;

  const { config, value: session } = await ctx.askAgent(({ caller }) =>
    ctx.agent.openSession(caller, { version, capabilities, info: readClientInfo(request.params.clientInfo) }),
  );
  reply.headers["mcp-session-id"] = session.id;
  return ctx.succeed({ protocolVersion: version, serverInfo: IMPLEMENTATION, ...introduction(config) });
}

export async function discover(ctx: RpcContext): Promise<RpcResponse> {
  const config = await ctx.confirm();
  return ctx.succeed({ supportedVersions: [MODERN_VERSION], ...introduction(config), ttlMs: config.workspace.ttlMs });
}

export async function ping(ctx: RpcContext): Promise<RpcResponse> {
  await ctx.confirm();
  return ctx.succeed({});
}

export async function setLogLevel(ctx: RpcContext): Promise<RpcResponse> {
  const { request } = ctx;
  const level = LOG_LEVELS.find((known) => known === request.params.level);
  if (!level) throw invalidParams(`level must be one of ${LOG_LEVELS.join(", ")}.`);
  const { config } = await ctx.askAgent(({ caller }) => ctx.agent.changeSession(caller, { logLevel: level }));
  await withConnectedServers(ctx, config, async (upstream, signal) => {
    if (upstream.server.profile.offers.logging)
      await roundTrip(upstream, upstream.prepare(request.method, { level }), signal);
  });
  return ctx.succeed({});
}

/** Advertises only what is really routed. */
function introduction(config: Config): JsonObject {
  const { workspace } = config;
  const offering = (feature: "resources" | "prompts"): Server[] =>
    workspace.offering(feature).filter(({ name }) => isInView(config, name));
  const [resources, prompts] = [offering("resources"), offering("prompts")];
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
  return { capabilities, instructions: instructionsOf(config) };
}

function instructionsOf(config: Config): string | undefined {
  const { workspace, rules, view = [] } = config;
  const servers = workspace.servers.filter(({ name }) => isInView(config, name));
  if (!rules) return undefined;
  const sections = servers.flatMap((server) => {
    const { name, prefix, profile, pinned_instructions } = server;
    const instructions = rules.all.some((policy) => isHeld(policy, { name, unreviewed: reviewOfInstructions(server) }))
      ? pinned_instructions
      : profile.instructions;
    if (!instructions) return [];
    const heading = `# ${name}${prefix && ` (its tools start with ${prefix})`}\n\n`;
    return servers.length > 1 || prefix ? heading + instructions : instructions;
  });
  const missing = view.filter((name) => !workspace.server(name));
  if (missing.length > 0)
    sections.push(
      `This connection's URL names a server that the workspace lacks: ${quote(missing.join())}. Tell the user.`,
    );
  return sections.join("\n\n") || undefined;
}
