import pLimit, { type LimitFunction } from "p-limit";

/** Cloudflare lets six connections of an invocation wait for headers, and queues the rest. One is left for KV. */
const MAX_WAITING = 5;

/** Runs one invocation's requests in turns. A deadline that starts with its turn holds no time in the platform's queue. */
export function connectionLimit(): LimitFunction {
  return pLimit(MAX_WAITING);
}
