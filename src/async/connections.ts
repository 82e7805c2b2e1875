import pLimit, { type LimitFunction } from "p-limit";

/** Cloudflare lets six connections of an invocation wait for headers, and queues the rest. One is left for KV. */
const MAX_WAITING = 5;

/**
 * Limits how many requests of one invocation wait at once. Start each deadline inside the limit, so that time spent in
 * the queue does not count.
 */
export function connectionLimit(): LimitFunction {
  return pLimit(MAX_WAITING);
}
