/**
 * Scored scenarios that cannot pass when the server speaks only the other era, by the client's revision, each as
 * `"scenario-name": "why not"`. A listed scenario that passes fails the run, so the list cannot go stale.
 */
export const CROSS_ERA_EXCEPTIONS: Record<string, Record<string, string>> = {
  "2025-11-25": {},
  "2026-07-28": {
    "server-stateless":
      "two checks want error -32021 from a tool that lacks a capability, and a legacy server reports that as a tool result",
    "input-required-result-basic-elicitation":
      'it wants the question under the key "user_name", and a legacy server\'s questions have no keys',
  },
};
