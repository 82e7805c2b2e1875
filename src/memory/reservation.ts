// An isolate has 128 MB for all its requests and objects, of every workspace. Whatever is large and is kept across an
// await reserves its size here. The other half is left for the code, and for the one computation that runs at a time.
import { pause } from "../async/timing.ts";
import { setCacheCapacity, trimCaches } from "./cache.ts";

const MiB = 2 ** 20;
const TOTAL_BYTES = 64 * MiB;
/** What one workspace may hold. The rest keeps the others' calls going. */
const WORKSPACE_BYTES = 56 * MiB;
/** A workspace that holds more starts no new work, so that what it has started can still read its results. */
const BUSY_BYTES = 24 * MiB;
/** The most that one piece of work can reserve. */
const LARGEST_BYTES = 48 * MiB;
/** Usual calls stay below this, and are neither counted nor kept waiting. */
export const UNCOUNTED_BYTES = 48 * 1024;
const MIN_CACHE_BYTES = 4 * MiB;

const PATIENCE_MS = 30_000;
const POLL_MS = 20;
/** The runtime can end a request without running its `finally`, so a reservation lapses unless its timer renews it. */
const RENEWAL_MS = { every: 5000, lapsesAfter: 20_000 };

/** No memory became free in time. */
export class MemorySpent extends Error {
  constructor() {
    super(`Its memory has been taken up by other large requests for ${PATIENCE_MS / 1000} s. Try again shortly.`);
  }
}

interface Holding {
  workspace: string;
  bytes: number;
  /** The most that it may come to. */
  claim: number;
}

const holders = new Map<Reservation, Holding & { renewedAt: number }>();

export function reservedBytes(): number {
  return bytesIn([...holders.values()]);
}

/** The memory of one piece of work. Release it in a `finally`, or use `withReservation`. */
export class Reservation {
  private bytes = 0;
  private claim = 0;
  private isClosed = false;
  private timer: ReturnType<typeof setInterval> | undefined;

  /** `signal` ends a wait, and frees the memory of work that was abandoned. */
  constructor(
    private readonly workspace: string,
    private readonly signal?: AbortSignal,
  ) {}

  /** Waits for room to start work of a known size. `later` is what its next step may add. Throws `MemorySpent`. */
  reserve(bytes: number, later = 0): Promise<void> | undefined {
    this.claim = Math.max(this.claim, Math.min(this.bytes + bytes + later, LARGEST_BYTES));
    return this.add(bytes, (own) => bytesIn(own) <= BUSY_BYTES);
  }

  /** Like `reserve`, for something that started work is waiting for. A busy workspace does not hold it back. */
  reserveForStarted(bytes: number): Promise<void> | undefined {
    return this.add(bytes, () => true);
  }

  /** Waits for room for more of something whose whole size is not known yet. Throws `MemorySpent`. */
  grow(bytes: number): Promise<void> | undefined {
    this.claim = LARGEST_BYTES;
    return this.reserveForStarted(bytes);
  }

  /** Counts what is in memory already, so that others wait for it. */
  hold(bytes: number): void {
    this.resize(this.bytes + bytes);
  }

  release(bytes = this.bytes): void {
    this.resize(Math.max(this.bytes - bytes, 0));
  }

  /** Releases everything for good, since a branch of the work may still be waiting to reserve. */
  close(): void {
    this.release();
    this.isClosed = true;
  }

  private add(bytes: number, mayStart: (own: Holding[]) => boolean): Promise<void> | undefined {
    const tryToAdd = (): boolean => {
      const wanted = Math.max(Math.min(this.bytes + bytes, LARGEST_BYTES), this.bytes);
      if (wanted > UNCOUNTED_BYTES && !this.fits(wanted, mayStart)) return false;
      this.resize(wanted);
      if (wanted > UNCOUNTED_BYTES) trimCaches();
      return true;
    };
    return tryToAdd() ? undefined : this.waitFor(tryToAdd);
  }

  /** It polls, because a request cannot safely wait for a promise of another. */
  private async waitFor(tryToAdd: () => boolean): Promise<void> {
    const giveUpAt = Date.now() + PATIENCE_MS;
    do {
      if (Date.now() >= giveUpAt || this.signal?.aborted) throw new MemorySpent();
      await pause(POLL_MS, this.signal);
    } while (!tryToAdd());
  }

  private fits(bytes: number, mayStart: (own: Holding[]) => boolean): boolean {
    const lapsedAt = Date.now() - RENEWAL_MS.lapsesAfter;
    for (const [holder, { renewedAt }] of holders) if (renewedAt < lapsedAt) holders.delete(holder);
    const others = [...holders].flatMap(([holder, holding]) => (holder === this ? [] : holding));
    const own = others.filter(({ workspace }) => workspace === this.workspace);
    const wanted = this.holdingOf(bytes);
    return (
      mayStart(own) && canAllFinish([...own, wanted], WORKSPACE_BYTES) && canAllFinish([...others, wanted], TOTAL_BYTES)
    );
  }

  private holdingOf(bytes: number): Holding {
    return { workspace: this.workspace, bytes, claim: Math.max(bytes, this.claim) };
  }

  private resize(bytes: number): void {
    if (this.isClosed) return;
    this.bytes = bytes;
    if (bytes > UNCOUNTED_BYTES) {
      holders.set(this, { ...this.holdingOf(bytes), renewedAt: Date.now() });
      this.timer ??= setInterval(() => this.resize(this.signal?.aborted ? 0 : this.bytes), RENEWAL_MS.every);
    } else if (this.timer !== undefined) {
      holders.delete(this);
      clearInterval(this.timer);
      this.timer = undefined;
    } else return;
    setCacheCapacity(Math.max(TOTAL_BYTES - reservedBytes(), MIN_CACHE_BYTES));
  }
}

export async function withReservation<T>(workspace: string, work: (memory: Reservation) => Promise<T>): Promise<T> {
  const memory = new Reservation(workspace);
  try {
    return await work(memory);
  } finally {
    memory.close();
  }
}

function bytesIn(holdings: Holding[]): number {
  return holdings.reduce((sum, { bytes }) => sum + bytes, 0);
}

/** The banker's algorithm. Without it, eight large results would each take an eighth and wait for one another. */
function canAllFinish(holdings: Holding[], capacity: number): boolean {
  let free = capacity - bytesIn(holdings);
  for (const { bytes, claim } of holdings.toSorted((a, b) => a.claim - a.bytes - (b.claim - b.bytes))) {
    if (claim - bytes > free) return false;
    free += bytes;
  }
  return true;
}
