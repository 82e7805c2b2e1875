import { Cache } from "../memory/cache.ts";
import { type TokenClaim, TokenMint } from "../security/tokens.ts";
import type { Env } from "../state/env.ts";
import { OAUTH_TOKEN_PREFIX } from "../state/grant-kv.ts";
import { mintOf } from "../state/registry.ts";
import { bearerToken } from "./bearer.ts";

const genuine = new Cache<TokenClaim>({ bytesOf: () => 200 });

/** Identifies the agent if this gateway issued its key or token. The Agent object checks that it still works. */
export async function agentClaim(request: Request, env: Env, workspace: string): Promise<TokenClaim | undefined> {
  const key = bearerToken(request) ?? "";
  const known = genuine.get(key);
  if (known) return known;
  // Loaded when first needed, so that an isolate that sees only agent keys never pays for it.
  if (key.startsWith(OAUTH_TOKEN_PREFIX))
    return (await import("./oauth/access-token.ts")).oauthClaim(env, key, new URL(request.url).origin, workspace);
  if (!TokenMint.hasShape(key, "agent")) return undefined;
  const claim = await (await mintOf(env)).read(key, "agent");
  if (claim) genuine.set(key, claim);
  return claim;
}
