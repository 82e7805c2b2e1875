// wrangler makes a Worker's addresses match its configuration. Wicket's names none, so they are read from Cloudflare.

import * as z from "zod";
import { quote } from "../../text/strings.ts";
import { Failure } from "../failure.ts";
import type { Route, WranglerConfig } from "../local/worker.ts";
import type { Account } from "./account.ts";

const domainsSchema = z.array(z.object({ hostname: z.string(), service: z.string() }));
const subdomainSchema = z.object({ enabled: z.boolean() });
const settingsSchema = z.object({ bindings: z.array(z.object({ type: z.string(), name: z.string() })).default([]) });

export interface Addresses {
  workersDev: boolean;
  domains: string[];
}

/** Undefined if the Worker has no more than secrets and variables, as after `wrangler secret put`. */
export async function currentAddresses(account: Account, worker: string): Promise<Addresses | undefined> {
  const [{ bindings }, { enabled }, domains] = await Promise.all([
    account.get(`/workers/scripts/${worker}/settings`, settingsSchema),
    account.get(`/workers/scripts/${worker}/subdomain`, subdomainSchema),
    account.get(`/workers/domains?service=${worker}`, domainsSchema),
  ]);
  const isGateway = bindings.some(({ name }) => name === "REGISTRY");
  if (!isGateway && bindings.some(({ type }) => type !== "secret_text" && type !== "plain_text"))
    throw new Failure(`The Worker ${worker} exists, and is not a Wicket gateway. Choose another name with --name.`);
  if (!isGateway && domains.length === 0) return undefined;
  return { workersDev: enabled, domains: domains.map(({ hostname }) => hostname) };
}

/** Without a terminal, wrangler would take the domain from the other Worker and not ask. */
export async function checkDomainIsFree(account: Account, worker: string, domain: string): Promise<void> {
  const domains = await account.get(`/workers/domains?hostname=${domain}`, domainsSchema);
  const taken = domains.find(({ hostname, service }) => hostname === domain && service !== worker);
  if (taken)
    throw new Failure(
      `${domain} belongs to the Worker ${quote(taken.service)}, so nothing was deployed. Remove it there first.`,
    );
}

/** The addresses after this deploy, and the routes that tell wrangler of them. */
export function planAddresses(
  config: WranglerConfig,
  current: Addresses | undefined,
  added: string | undefined,
): Addresses & { routes: Route[] } {
  const configured = config.routes ?? (config.route ? [config.route] : []);
  const listed = configured.flatMap((route) => (typeof route !== "string" && route.custom_domain ? route.pattern : []));
  const domains = [...new Set([...(added ? [added] : []), ...listed, ...(current?.domains ?? [])])];
  // wrangler leaves the custom domains alone if it is given none, and otherwise drops those that it is not given.
  const unlisted = added || listed.length > 0 ? domains.filter((domain) => !listed.includes(domain)) : [];
  const routes = [...configured, ...unlisted.map((pattern) => ({ pattern, custom_domain: true }))];
  const workersDev = config.workers_dev ?? (routes.length === 0 && (current?.workersDev ?? true));
  return { workersDev, domains, routes };
}
