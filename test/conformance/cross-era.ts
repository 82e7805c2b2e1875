/**
 * Scored scenarios that cannot pass when the server speaks only the other era, by the client's revision, each as
 * `"scenario-name": "why not"`. A listed scenario that passes fails the run, so the list cannot go stale.
 */
export const CROSS_ERA_EXCEPTIONS: Record<string, Record<string, string>> = {
  "2025-11-25": {},
  "2026-07-28": {},
};
