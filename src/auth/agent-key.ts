import { LRUCache } from "lru-cache";
import { type TokenClaim, TokenMint } from "../security/tokens.ts";
import type { Env } from "../state/env.ts";
import { mintOf } from "../state/registry.ts";
import { bearerToken } from "./bearer.ts";

const genuine = new LRUCache<string, TokenClaim>({ max: 10_000 });

/** Whose key this is, if this gateway issued it. Whether it still works is for the Agent object to say, on every request. */
export async function agentClaim(request: Request, env: Env): Promise<TokenClaim | undefined> {
  const key = bearerToken(request) ?? "";
  const known = genuine.get(key);
  if (known || !TokenMint.hasShape(key, "agent")) return known;
  const claim = await (await mintOf(env)).read(key, "agent");
  if (claim) genuine.set(key, claim);
  return claim;
}
