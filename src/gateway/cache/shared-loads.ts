import { unlessAborted, withDeadline } from "../../async/timing.ts";
import { type Background, isOverloaded } from "../../state/env.ts";

const PATIENCE_MS = 5000;

/** Lets the requests of one isolate share a load, so that a change does not send all of them to one object. */
export class SharedLoads<T> {
  private readonly running = new Map<string, Promise<T>>();

  run(key: string, background: Background, load: () => Promise<T>): Promise<T> {
    const start = (): Promise<T> => {
      const loading = load().finally(() => {
        if (this.running.get(key) === loading) this.running.delete(key);
      });
      this.running.set(key, loading);
      background.waitUntil(loading.catch(() => undefined));
      return loading;
    };
    const shared = this.running.get(key);
    // A promise dies with the request that made it, so a request that joins one gives up after a while and loads alone.
    if (!shared) return start();
    return withDeadline(PATIENCE_MS, (signal) => unlessAborted(shared, signal)).catch((error: unknown) =>
      isOverloaded(error) ? Promise.reject(error) : start(),
    );
  }

  isRunning(key: string): boolean {
    return this.running.has(key);
  }
}
