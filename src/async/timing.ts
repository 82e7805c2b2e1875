/** Resolves after `ms`, or as soon as the signal aborts. */
export function pause(ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener("abort", finish);
      resolve();
    };
    const timer = setTimeout(finish, ms);
    signal?.addEventListener("abort", finish);
  });
}

/**
 * Runs `work` with a signal that aborts after `ms`, or when `outer` does. Unlike `AbortSignal.timeout` it leaves no
 * timer behind, which would keep a request's memory, or a whole Durable Object, alive.
 */
export async function withDeadline<T>(
  ms: number,
  work: (signal: AbortSignal) => Promise<T>,
  outer?: AbortSignal,
): Promise<T> {
  const controller = new AbortController();
  const timer = setTimeout(() => controller.abort(new DOMException("Timed out", "TimeoutError")), ms);
  const follow = (): void => controller.abort(outer?.reason);
  if (outer?.aborted) follow();
  outer?.addEventListener("abort", follow);
  try {
    return await work(controller.signal);
  } finally {
    clearTimeout(timer);
    outer?.removeEventListener("abort", follow);
  }
}

/** Stops waiting for a promise that cannot itself be aborted. */
export function unlessAborted<T>(promise: Promise<T>, signal: AbortSignal): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal.reason);
    if (signal.aborted) abort();
    signal.addEventListener("abort", abort);
    promise.then(resolve, reject).finally(() => signal.removeEventListener("abort", abort));
  });
}

/** True if the promise resolved within `ms` and before the signal aborted. */
export function resolvesWithin(ms: number, promise: Promise<unknown>, outer?: AbortSignal): Promise<boolean> {
  return withDeadline(ms, (signal) => unlessAborted(promise, signal), outer).then(
    () => true,
    () => false,
  );
}

/** How long to wait after this many failures in a row. It varies, so that those who failed together retry apart. */
export function backoffMs(failures: number, { first, longest }: { first: number; longest: number }): number {
  return Math.round(Math.min(first * 2 ** failures, longest) * (1 + Math.random() / 5));
}
