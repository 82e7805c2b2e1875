import type { Guard } from "../security/outbound.ts";
import type { Env } from "./env.ts";
import { mintOf } from "./registry.ts";

/** Says where the gateway may send requests. A call to an own origin that is not listed is caught by the marker. */
export function guardOf(env: Env, ...ownOrigins: string[]): Guard {
  const setting = env.ALLOW_PRIVATE_URLS;
  return {
    reach: setting === "loopback" || setting === "all" ? setting : "public",
    needsHostName: env.ON_CLOUDFLARE === "true",
    ownOrigins,
    marker: async () => (await mintOf(env)).marker,
  };
}
