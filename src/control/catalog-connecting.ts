// How to put a catalog server behind a workspace. Every command is safe to paste: none has a word that needs quoting.
import { type CatalogServer, IMPORTED } from "../state/catalog/servers.ts";

const PLAIN_URL = /^https?:\/\/[\w.:/@+=~-]+$/;

export interface Connecting {
  /** A name for it in a workspace. */
  name: string;
  url: string | null;
  /** The headers that it requires. */
  headers: string[];
  /** Null without a URL, or if the URL would need quoting. */
  add_command: string | null;
  tunnel: { command: string; warning: string; environment: string[] } | null;
  guard_command: string;
}

export function connectingOf(server: CatalogServer): Connecting {
  const { source, connect_url: url = null } = server;
  const name = workspaceNameOf(server);
  const { headers = [], package: bundle = null } = source.kind === "registry" ? source : {};
  return {
    name,
    url,
    headers,
    add_command: url && PLAIN_URL.test(url) ? `wicket server add ${name} ${url}` : null,
    tunnel: bundle?.command
      ? {
          command: `wicket tunnel ${name} -- ${bundle.command}`,
          warning: `This downloads the ${bundle.type} package ${bundle.identifier} and runs its code on your machine, with your rights. Wicket has neither run nor checked that code, and a policy does not confine it.`,
          environment: bundle.environment,
        }
      : null,
    guard_command: `wicket policy recommend --profile guarded --server ${name} --apply`,
  };
}

/** `wicket tunnel` takes over the tunnel of the name that it is given, so a publisher must not choose the whole name. */
function workspaceNameOf({ name, registry, slug }: CatalogServer): string {
  if (registry === IMPORTED) return slug.slice(0, 63);
  const words = name
    .split("/")
    .at(-1)
    ?.toLowerCase()
    .match(/[a-z\d]+/g) ?? ["server"];
  return `${words.join("-").slice(0, 30)}-${slug.split("~")[1]}`;
}
