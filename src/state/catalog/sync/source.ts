// What a page says of a server that came from a registry. Its texts are the publisher's: escape them.

/** Why a server's tools are not listed. The codes are part of the API. */
export const REASONS = {
  sign_in: "It needs a sign-in or a key.",
  needs_settings: "Its URL has parts that each user fills in.",
  package_only: "It is a package to run, and a sync runs none.",
  no_address: "Its entry names no remote server and no package.",
  invalid_entry: "Its entry does not follow the registry's format.",
  address_refused: "The guard on outgoing URLs refuses its address.",
  unreachable: "It could not be reached, or did not answer in time.",
  rate_limited: "Its host asked the gateway to slow down.",
  too_large: "Its list of tools is past the limits of a sync.",
  broken: "Its answer could not be used.",
  no_tools: "It lists no tools.",
} as const;

export interface Reason {
  code: keyof typeof REASONS;
  /** It may quote the server. */
  detail?: string | undefined;
}

export interface EntryPackage {
  type: string;
  identifier: string;
  /** Needs no quoting in any shell. Null if no such command can be built. */
  command: string | null;
  /** The variables that it requires. */
  environment: string[];
}

export interface RegistrySource {
  kind: "registry";
  version: string;
  status: "active" | "deprecated";
  status_message: string;
  description: string;
  repository: string;
  package: EntryPackage | null;
  /** The headers that the remote server requires. */
  headers: string[];
  /** Why the last attempt listed no tools. Tools from an earlier one stay while the URL is the same. */
  not_listed: Reason | null;
}

/** A registry's entry, cut down to what the catalog keeps. */
export interface Entry extends Omit<RegistrySource, "kind"> {
  name: string;
  published_at: number;
  /** The remote server's. */
  url: string | undefined;
}

export function reasonText({ code, detail }: Reason): string {
  return detail ? `${REASONS[code]} ${detail}` : REASONS[code];
}
