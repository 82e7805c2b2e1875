export const MODERN_VERSION = "2026-07-28";
export const NEWEST_LEGACY_VERSION = "2025-11-25";
/** The only revision with batches. It lacks elicitation, resource links and structured output. */
export const OLDEST_LEGACY_VERSION = "2025-03-26";
export const LEGACY_VERSIONS = [NEWEST_LEGACY_VERSION, "2025-06-18", OLDEST_LEGACY_VERSION];

/** A client that asks for a version which Wicket lacks is offered the newest legacy one. */
export function agreedVersion(requested: string): string {
  return LEGACY_VERSIONS.includes(requested) ? requested : NEWEST_LEGACY_VERSION;
}

/** The methods that a server may answer with `input_required`. */
export const MULTI_ROUND_METHODS = ["tools/call", "prompts/get", "resources/read"];

const META_PREFIX = "io.modelcontextprotocol/";

export const Meta = {
  version: `${META_PREFIX}protocolVersion`,
  capabilities: `${META_PREFIX}clientCapabilities`,
  clientInfo: `${META_PREFIX}clientInfo`,
  serverInfo: `${META_PREFIX}serverInfo`,
  logLevel: `${META_PREFIX}logLevel`,
  subscriptionId: `${META_PREFIX}subscriptionId`,
  relatedTask: `${META_PREFIX}related-task`,
} as const;

/** How Wicket introduces itself, to clients and to servers. */
export const IMPLEMENTATION = { name: "wicket", title: "Wicket", version: "0.2.0" };

export const LOG_LEVELS = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];
