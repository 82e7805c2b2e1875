// What a sync may reach and use.
import { checkUrl, type Guard, isLoopback, UrlRefused } from "../../../security/outbound.ts";

/** A sync reserves memory as a workspace does, under a name that no workspace's id can be. */
export const SYNC_MEMORY = "catalog sync";

/**
 * An entry may point no further inside than its registry is. Otherwise any publisher in a public registry could have the
 * gateway list a private server, and publish its tools.
 */
export function guardForEntries(guard: Guard, registryUrl: string): Guard {
  if (refusalOf(registryUrl, { reach: "public" }) === undefined) return { ...guard, reach: "public" };
  return guard.reach === "all" && isLoopback(new URL(registryUrl)) ? { ...guard, reach: "loopback" } : guard;
}

export function refusalOf(url: string, guard: Guard): string | undefined {
  try {
    checkUrl(url, guard);
    return undefined;
  } catch (error) {
    if (error instanceof UrlRefused) return error.message;
    throw error;
  }
}
