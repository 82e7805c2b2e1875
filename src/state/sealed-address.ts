import type { Address } from "../upstream/endpoint.ts";
import type { Env } from "./env.ts";
import { sealerOf } from "./env.ts";

// A server's URL and headers at rest. The ciphertext opens only for the workspace and server that it was made for.

export async function sealAddress(env: Env, workspaceId: string, server: string, address: Address): Promise<string> {
  return (await sealerOf(env)).seal(JSON.stringify(address), `server:${workspaceId}:${server}`);
}

export async function openAddress(env: Env, workspaceId: string, server: string, sealed: string): Promise<Address> {
  return JSON.parse(await (await sealerOf(env)).open(sealed, `server:${workspaceId}:${server}`));
}
