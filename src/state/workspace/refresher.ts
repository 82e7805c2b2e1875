import { pause } from "../../upstream/timing.ts";
import type { Catalog } from "./catalog.ts";

/** However often a server announces a change, and to however many agents, it is listed at most this often. */
const SHORTEST_INTERVAL_MS = 1000;

/** Lists servers again when nobody asked. A failure shows in the server's health, and nowhere else. */
export class Refresher {
  /** For each server, the listing that has not started yet. It will see every change announced so far. */
  private readonly upcoming = new Map<string, Promise<void>>();
  private readonly cooldowns = new Map<string, Promise<void>>();

  constructor(private readonly catalog: Catalog) {}

  soon(server: string): Promise<void> {
    const listing = this.upcoming.get(server) ?? this.listAfterCooldown(server);
    this.upcoming.set(server, listing);
    return listing;
  }

  private async listAfterCooldown(server: string): Promise<void> {
    await this.cooldowns.get(server);
    this.upcoming.delete(server);
    const listing = this.catalog.refresh(undefined, server).catch(() => undefined);
    this.cooldowns.set(
      server,
      listing.then(() => pause(SHORTEST_INTERVAL_MS)),
    );
    await listing;
  }
}
