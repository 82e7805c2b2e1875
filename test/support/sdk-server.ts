import {
  createMcpHandler,
  hostHeaderValidationResponse,
  isLegacyRequest,
  localhostAllowedHostnames,
  localhostAllowedOrigins,
  originValidationResponse,
} from "@modelcontextprotocol/server";
import { createLegacyHandler } from "./legacy-sessions.ts";
import { listenOnLoopback } from "./loopback.ts";
import { toNodeListener } from "./node-listener.ts";

/**
 * Serves what `createServer(era)` makes, on the official SDK. Held to one era, it hands every request to that era's
 * handler, so a client of the other era is refused in the SDK's own words.
 */
export async function startSdkServer(era: "both" | "legacy" | "modern", createServer, { bus } = {}) {
  const legacy = createLegacyHandler(() => createServer("legacy"));
  const modern = createMcpHandler(() => createServer("modern"), { legacy: "reject", bus });

  async function handle(request) {
    const refusal =
      hostHeaderValidationResponse(request, localhostAllowedHostnames()) ??
      originValidationResponse(request, localhostAllowedOrigins());
    if (refusal) return refusal;
    const servedAsLegacy = era === "both" ? await isLegacyRequest(request) : era === "legacy";
    return (servedAsLegacy ? legacy : modern).fetch(request);
  }

  const http = await listenOnLoopback(toNodeListener(handle));
  return {
    url: `${http.origin}/mcp`,
    async close() {
      await Promise.all([legacy.close(), modern.close()]);
      await http.close();
    },
  };
}
