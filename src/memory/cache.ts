import { LRUCache } from "lru-cache";

/** The most that all caches hold together. */
const MAX_CACHED_BYTES = 48 * 2 ** 20;
const ENTRY_BYTES = 150;

interface Entry {
  value: unknown;
  evict(): void;
}

function newQueue(): LRUCache<Entry, Entry> {
  return new LRUCache({ maxSize: Number.MAX_SAFE_INTEGER, dispose: (entry) => entry.evict() });
}

/** The entries of every cache, by when they were used. The cheap ones go first, so a long list evicts no policy. */
const queues = { cheap: newQueue(), costly: newQueue() };
let capacity = MAX_CACHED_BYTES;

export function cachedBytes(): number {
  return queues.cheap.calculatedSize + queues.costly.calculatedSize;
}

/** The caches get what running work leaves. They shrink with the next entry, or at `trimCaches`. */
export function setCacheCapacity(bytes: number): void {
  capacity = Math.min(bytes, MAX_CACHED_BYTES);
}

/** The newest costly entry stays, since it is about to be used. */
export function trimCaches(): void {
  const { cheap, costly } = queues;
  while (cachedBytes() > capacity && cheap.size + costly.size > 1) (cheap.size > 0 ? cheap : costly).pop();
}

export interface CacheOptions<Value> {
  /** An estimate of the heap that a value holds. */
  bytesOf(value: Value, key: string): number;
  /** One request to an object loads many such values again. */
  isCheap?: boolean;
  /** Also called when a value is replaced or deleted. */
  onEvict?(value: Value): void;
}

/** A map whose entries may be evicted at any time, to keep the isolate within its memory. */
export class Cache<Value> {
  private readonly entries = new Map<string, Entry>();
  private readonly queue: LRUCache<Entry, Entry>;

  constructor(private readonly options: CacheOptions<Value>) {
    this.queue = options.isCheap ? queues.cheap : queues.costly;
  }

  get(key: string): Value | undefined {
    const entry = this.entries.get(key);
    return entry && (this.queue.get(entry)?.value as Value);
  }

  set(key: string, value: Value): void {
    this.delete(key);
    const evict = (): void => {
      this.entries.delete(key);
      this.options.onEvict?.(value);
    };
    const entry = { value, evict };
    this.entries.set(key, entry);
    this.queue.set(entry, entry, { size: Math.ceil(this.options.bytesOf(value, key)) + key.length + ENTRY_BYTES });
    trimCaches();
  }

  delete(key: string): void {
    const entry = this.entries.get(key);
    if (entry) this.queue.delete(entry);
  }

  clear(): void {
    for (const key of this.entries.keys()) this.delete(key);
  }
}
