import { type Guard, MARKER_HEADER } from "../security/outbound.ts";
import type { Env } from "./env.ts";
import { mintOf } from "./registry.ts";

/** Where the gateway may send requests. Give the origins that are at hand: the marker stops the others. */
export function guardOf(env: Env, ...ownOrigins: string[]): Guard {
  const setting = env.ALLOW_PRIVATE_URLS;
  return {
    reach: setting === "loopback" || setting === "all" ? setting : "public",
    ownOrigins,
    marker: async () => (await mintOf(env)).marker,
  };
}

/** Whether this gateway sent it. Another gateway's marker means nothing here. */
export async function isOwnRequest({ headers }: Request, env: Env): Promise<boolean> {
  return headers.get(MARKER_HEADER) === (await mintOf(env)).marker;
}
