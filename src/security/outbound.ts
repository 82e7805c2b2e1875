import ipaddr from "ipaddr.js";
import { quote } from "../json/text.ts";

/** How far beyond public HTTPS the operator lets the gateway reach. */
export type Reach = "public" | "loopback" | "all";

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const PRIVATE_NAME = /^[^.]*$|\.(?:local|localdomain|internal|intranet|lan|home|corp|arpa)$/;

/** The guard refused a URL. `afterRedirect` means that a first request did go out. */
export class UrlRefused extends Error {
  constructor(
    message: string,
    readonly afterRedirect = false,
  ) {
    super(message);
  }
}

export function isLoopback({ hostname }: URL): boolean {
  return rangeOf(hostname) === "loopback";
}

/** Throws `UrlRefused`. Its message never holds the path or query, which may carry a secret. */
export function checkUrl(text: string, reach: Reach): URL {
  const url = URL.parse(text);
  if (!url || !["https:", "http:"].includes(url.protocol))
    throw new UrlRefused("The URL must be a full http or https URL.");
  if (url.username || url.password)
    throw new UrlRefused("The URL must not hold a user name or password. Send them in a header.");
  const range = rangeOf(url.hostname);
  if (reach === "all" || (reach === "loopback" && range === "loopback")) return url;
  if (range === "unicast" && url.protocol === "https:") return url;
  const fault = range === "unicast" ? "is not HTTPS" : "is not a public address";
  throw new UrlRefused(
    `${quote(url.origin)} ${fault}. Only public HTTPS is allowed unless ALLOW_PRIVATE_URLS says otherwise.`,
  );
}

/** The only way out of the gateway. Redirects are followed within the origin, so credentials never leave it. */
export async function guardedFetch(target: string, init: RequestInit, reach: Reach): Promise<Response> {
  let url = checkUrl(target, reach);
  let request = init;
  for (let redirects = 0; ; redirects++) {
    const response = await fetch(url.href, { ...request, redirect: "manual" });
    const location = REDIRECTS.includes(response.status) ? response.headers.get("location") : null;
    if (location === null) return response;
    await response.body?.cancel();

    const next = URL.parse(location, url.href);
    if (next?.origin !== url.origin || next.username || next.password) {
      throw new UrlRefused(
        `It redirects to another origin, ${quote(next?.origin ?? "")}, which is not followed.`,
        true,
      );
    }
    if (redirects === MAX_REDIRECTS) throw new UrlRefused(`It redirects more than ${MAX_REDIRECTS} times.`, true);
    // 303 says that the request was carried out and the answer is elsewhere, so it must not be sent again.
    if (response.status === 303) request = { ...request, method: "GET", body: null };
    url = next;
  }
}

/** `URL` has already turned every spelling of an IP address into the usual one. */
function rangeOf(hostname: string): string {
  const host = hostname.replace(/^\[|\]$|\.+$/g, "");
  if (ipaddr.isValid(host)) return ipaddr.process(host).range();
  if (host === "localhost" || host.endsWith(".localhost")) return "loopback";
  return PRIVATE_NAME.test(host) ? "private" : "unicast";
}
