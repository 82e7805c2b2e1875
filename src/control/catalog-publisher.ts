// What a registry's entry proves about its publisher. The API has no field for it: it follows from the registry's rules.
import type { CatalogServer } from "../state/catalog/servers.ts";

/** Used only to recognize the official registry. It is no default: a sync needs a URL from the owner. */
const OFFICIAL_REGISTRY = "registry.modelcontextprotocol.io";

export interface Publisher {
  /** The part of the entry's name before the slash. */
  namespace: string;
  verified: string;
  not_verified: string;
}

export function publisherOf({
  name,
  registry,
  connect_url,
}: Pick<CatalogServer, "name" | "registry" | "connect_url">): Publisher {
  const [namespace = ""] = name.split("/");
  const account = /^io\.github\.([^.]+)$/i.exec(namespace)?.[1];
  const domain = namespace.toLowerCase().split(".").reverse().join(".");
  const owned = account ? `the GitHub account ${account}` : `the domain ${domain}`;
  const host = URL.parse(connect_url ?? "")?.hostname;
  const isElsewhere = host !== undefined && host !== domain && !host.endsWith(`.${domain}`);
  return {
    namespace,
    verified:
      registry === OFFICIAL_REGISTRY
        ? `By its rules, that the publisher controlled ${owned}, and that each package names this entry.`
        : `Not known. The name claims ${owned}, and this registry does not say whether it checked that.`,
    not_verified: `The server's code and description${isElsewhere ? `, and that ${host} is the publisher's` : ""}.`,
  };
}
