import { connectionLimit } from "../../async/connections.ts";
import { pause } from "../../async/timing.ts";
import { earliest } from "../alarm.ts";
import { Rejection } from "../rejection.ts";
import type { Inventory } from "./inventory.ts";

/** The pause between two listings of a server. It doubles for as long as its announcements turn out to change nothing. */
const PAUSE_MS = { shortest: 1000, longest: 30_000 };

interface Listed {
  endedAt: number;
  pauseMs: number;
}

interface Upcoming {
  listed: Promise<Listed>;
  /** Cuts the pause to the shortest. */
  hurry: AbortController;
}

/** Lists servers again in the background. A server's failure shows in its health, and nowhere else. */
export class Refresher {
  /** For each server, the listing that has not started yet. It will see every change announced so far. */
  private readonly upcoming = new Map<string, Upcoming>();
  private readonly latest = new Map<string, Promise<Listed>>();
  private readonly triedAt = new Map<string, number>();
  private readonly inTurn = connectionLimit();

  constructor(private readonly inventory: Inventory) {}

  /** Resolves once the server has been listed again. */
  async soon(server: string): Promise<void> {
    const { listed, hurry } = this.schedule(server);
    hurry.abort();
    await listed;
  }

  /** The server says that its tools have changed. */
  announced(server: string): void {
    this.schedule(server);
  }

  /** Starts on the servers that have not been listed for `intervalMs`, and returns when the next is due. */
  sweep(intervalMs: number): number | undefined {
    const now = Date.now();
    const dueTimes = this.inventory.servers.list().map(({ name, listed_at }) => {
      const awaitsSignIn = listed_at === null && this.inventory.credentials.list(name, 1).length === 0;
      if (awaitsSignIn) return now + intervalMs;
      const dueAt = Math.max(listed_at ?? 0, this.triedAt.get(name) ?? 0) + intervalMs;
      if (dueAt > now) return dueAt;
      this.triedAt.set(name, now);
      void this.inTurn(() => this.soon(name));
      return now + intervalMs;
    });
    return earliest(...dueTimes);
  }

  private schedule(server: string): Upcoming {
    const known = this.upcoming.get(server);
    if (known) return known;
    const hurry = new AbortController();
    const upcoming = { hurry, listed: this.listAfter(this.latest.get(server), server, hurry.signal) };
    this.upcoming.set(server, upcoming);
    this.latest.set(server, upcoming.listed);
    return upcoming;
  }

  private async listAfter(previous: Promise<Listed> | undefined, server: string, hurry: AbortSignal): Promise<Listed> {
    const { endedAt, pauseMs } = (await previous) ?? { endedAt: 0, pauseMs: 0 };
    const isInBurst = Date.now() < endedAt + pauseMs;
    if (isInBurst) {
      await pause(endedAt + pauseMs - Date.now(), hurry);
      await pause(endedAt + PAUSE_MS.shortest - Date.now());
    }
    this.upcoming.delete(server);
    const hasChanged = await this.inventory.refresh(undefined, server).catch((error: unknown) => {
      if (!(error instanceof Rejection)) console.error("Listing a server again failed:", error);
    });
    const wasInVain = isInBurst && !hasChanged && !hurry.aborted;
    return { endedAt: Date.now(), pauseMs: wasInVain ? Math.min(2 * pauseMs, PAUSE_MS.longest) : PAUSE_MS.shortest };
  }
}
