import { Sealer } from "../security/sealing.ts";

export interface Env {
  POLICIES: KVNamespace;
  OAUTH_KV: KVNamespace;
  REGISTRY: DurableObjectNamespace;
  WORKSPACES: DurableObjectNamespace;
  AGENTS: DurableObjectNamespace;
  BUDGETS: DurableObjectNamespace;
  LOGS: DurableObjectNamespace;
  RELAYS: DurableObjectNamespace;
  TUNNELS: DurableObjectNamespace;
  CATALOG: DurableObjectNamespace;
  ADMIN_TOKEN: string;
  SEALING_KEY: string;
  /** Set while `SEALING_KEY` is being rotated. */
  SEALING_KEY_PREVIOUS?: string;
  /** Comma-separated origins of browser clients; `loopback` stands for all local ones. */
  ALLOWED_ORIGINS?: string;
  /** `loopback` or `all`. Unset, the gateway fetches only public HTTPS. */
  ALLOW_PRIVATE_URLS?: string;
  /** `wicket deploy` sets this to `true`. */
  ON_CLOUDFLARE?: string;
  /** The Cloudflare Access team, and its application's audience tag. Without both, single sign-on is off. */
  ACCESS_TEAM_DOMAIN?: string;
  ACCESS_AUD?: string;
}

/** Keeps work alive past the response. */
export interface Background {
  waitUntil(work: Promise<unknown>): void;
}

/** An object as its callers see it. Only plain data crosses, so the runtime's far costlier stub types are not needed. */
export type Remote<T> = {
  [Method in keyof T]: T[Method] extends (...args: infer Args) => infer Result
    ? (...args: Args) => Promise<Awaited<Result>>
    : never;
};

export function stub<T>(namespace: DurableObjectNamespace, name: string): Remote<T> {
  return namespace.getByName(name) as unknown as Remote<T>;
}

/** Cloudflare asks that a call to an overloaded object not be repeated, since that adds to its load. */
export function isOverloaded(error: unknown): boolean {
  return error instanceof Error && "overloaded" in error && error.overloaded === true;
}

export function sealerOf({ SEALING_KEY, SEALING_KEY_PREVIOUS }: Env): Promise<Sealer> {
  return Sealer.from(SEALING_KEY, SEALING_KEY_PREVIOUS);
}

export async function sealJson(env: Env, value: unknown, context: string): Promise<string> {
  return (await sealerOf(env)).seal(JSON.stringify(value), context);
}

/** Throws `SealError`. The shape is not checked, because only Wicket can have sealed a text for this context. */
export async function openJson<T>(env: Env, sealed: string, context: string): Promise<T> {
  return JSON.parse(await (await sealerOf(env)).open(sealed, context));
}

const SHORTEST_SEALING_KEY = 16;

/** Says what is wrong with the Worker's secrets, or returns undefined if they are usable. */
export function setupFault({ ADMIN_TOKEN, SEALING_KEY }: Partial<Env>): string | undefined {
  if (ADMIN_TOKEN?.trim() && SEALING_KEY && SEALING_KEY.length >= SHORTEST_SEALING_KEY) return undefined;
  const faults = [
    !ADMIN_TOKEN?.trim() && "ADMIN_TOKEN is not set",
    SEALING_KEY
      ? SEALING_KEY.length < SHORTEST_SEALING_KEY && `SEALING_KEY is shorter than ${SHORTEST_SEALING_KEY} characters`
      : "SEALING_KEY is not set",
  ];
  return `Wicket needs two secrets, and ${faults.filter(Boolean).join(" and ")}. Set each to a long random text with: wrangler secret put NAME`;
}
