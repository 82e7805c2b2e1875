import ipaddr from "ipaddr.js";
import { quote } from "../text/strings.ts";

/** How far beyond public HTTPS the operator lets the gateway reach. */
export type Reach = "public" | "loopback" | "all";

export interface Guard {
  readonly reach: Reach;
  /** A Worker on Cloudflare cannot fetch an IP address. Local workerd can. */
  readonly needsHostName?: boolean;
  /** The origins that the gateway is known under. */
  readonly ownOrigins?: readonly string[];
  /** Returns a header value for outgoing requests, by which the gateway detects a call to itself. The CLI has none. */
  marker?(): Promise<string>;
}

/** Keeps the cookies of one conversation with one origin. */
export interface CookieStore {
  headerFor(url: URL, configured: string | undefined): string | undefined;
  receive(url: URL, lines: string[]): void;
}

export const MARKER_HEADER = "wicket-gateway";
export const LOOP_DETECTED = 508;

const MAX_REDIRECTS = 5;
const REDIRECTS = [301, 302, 303, 307, 308];
const PRIVATE_NAME = /^[^.]*$|\.(?:local|localdomain|internal|intranet|lan|home|corp|arpa)$/;

const lastPassed = new WeakMap<Guard, { target: string; url: URL }>();

/**
 * What is known of a request that failed.
 * - `not_sent`: it never left, or met a session that no longer exists.
 * - `refused`: the server turned it away without running it.
 * - `unknown`: it may have run, and so is never sent again.
 */
export type Delivery = "not_sent" | "refused" | "unknown";

/** The guard refused a URL or one of its redirects. */
export class UrlRefused extends Error {
  constructor(
    message: string,
    readonly delivery: Delivery = "not_sent",
  ) {
    super(message);
  }
}

export function isLoopback({ hostname }: URL): boolean {
  return rangeOf(hostname) === "loopback";
}

/** Throws `UrlRefused`. Its message never holds the path or query, which may carry a secret. */
export function checkUrl(text: string, { reach, needsHostName, ownOrigins }: Guard): URL {
  const url = URL.parse(text);
  if (!url || !["https:", "http:"].includes(url.protocol))
    throw new UrlRefused("The URL must be a full http or https URL.");
  if (url.username || url.password)
    throw new UrlRefused("The URL must not hold a user name or password. Send them in a header.");
  if (ownOrigins?.includes(url.origin)) throw new UrlRefused(isItself(url));
  const range = rangeOf(url.hostname);
  const isOptedIn = reach === "all" || (reach === "loopback" && range === "loopback");
  if (!isOptedIn && (range !== "unicast" || url.protocol !== "https:")) {
    const fault = range === "unicast" ? "is not HTTPS" : "is not a public address";
    throw new UrlRefused(
      `${quote(url.origin)} ${fault}. Only public HTTPS is allowed unless ALLOW_PRIVATE_URLS says otherwise.`,
    );
  }
  if (needsHostName && ipaddr.isValid(bareHost(url.hostname)))
    throw new UrlRefused(
      `${quote(url.origin)} is an IP address, which a Worker on Cloudflare cannot fetch. Use a host name that points to it.`,
    );
  return url;
}

/** Every outgoing request uses this. It follows redirects only within the origin, so credentials never leave it. */
export async function guardedFetch(
  target: string,
  init: RequestInit,
  guard: Guard,
  cookies?: CookieStore,
): Promise<Response> {
  let url = checkedOnce(target, guard);
  const marker = await guard.marker?.();
  let request = { ...init, headers: marked(init.headers, marker) };
  // After a 303 the server has run the request, so a later failure must not be reported as "not run".
  let hasRun = false;
  const refusal = (message: string): UrlRefused => new UrlRefused(message, hasRun ? "unknown" : "refused");

  for (let redirects = 0; ; redirects++) {
    const cookie = cookies?.headerFor(url, request.headers.cookie);
    const headers = cookie ? { ...request.headers, cookie } : request.headers;
    const response = await fetch(url.href, { ...request, headers, redirect: "manual" });
    if (response.headers.has("set-cookie")) cookies?.receive(url, response.headers.getSetCookie());
    const { status } = response;
    const location = REDIRECTS.includes(status) ? response.headers.get("location") : null;
    const hasLooped = status === LOOP_DETECTED && response.headers.get(MARKER_HEADER) === marker;
    if (location === null && !hasLooped && (response.ok || !hasRun)) return response;
    await response.body?.cancel();
    if (hasLooped) throw refusal(isItself(url));
    if (location === null) throw refusal("It points to its answer elsewhere, and does not give it there.");

    if (status === 303 && (request.method ?? "GET") !== "GET") {
      hasRun = true;
      request = { ...request, method: "GET", body: null };
    }
    const next = URL.parse(location, url.href);
    if (next?.origin !== url.origin || next.username || next.password)
      throw refusal(`It redirects to another origin, ${quote(next?.origin ?? "")}, which is not followed.`);
    if (redirects === MAX_REDIRECTS) throw refusal(`It redirects more than ${MAX_REDIRECTS} times.`);
    url = next;
  }
}

/** `Retry-After` in milliseconds, from seconds or a date. 0 if there is none. */
export function retryAfterOf({ headers }: Response): number {
  const value = headers.get("retry-after") ?? "";
  return /^\d+$/.test(value) ? Number(value) * 1000 : Math.max(Date.parse(value) - Date.now() || 0, 0);
}

/**
 * Caches the last check, because a guard usually serves one server and parsing a URL costs more than deciding a call.
 */
function checkedOnce(target: string, guard: Guard): URL {
  const last = lastPassed.get(guard);
  if (last?.target === target) return last.url;
  const url = checkUrl(target, guard);
  lastPassed.set(guard, { target, url });
  return url;
}

/** Adds the marker header. The result is a plain object, because building a `Headers` is slower. */
function marked(given: RequestInit["headers"], marker: string | undefined): Record<string, string> {
  const entries = given && Symbol.iterator in given ? [...new Headers(given)] : Object.entries(given ?? {});
  const others = entries.filter(([name]) => name.toLowerCase() !== MARKER_HEADER);
  return Object.fromEntries(marker ? [...others, [MARKER_HEADER, marker]] : others);
}

function isItself({ origin }: URL): string {
  return `${quote(origin)} is the gateway itself, which never calls its own routes.`;
}

/** `URL` has already turned every spelling of an IP address into the usual one. */
function rangeOf(hostname: string): string {
  const host = bareHost(hostname);
  if (ipaddr.isValid(host)) return ipaddr.process(host).range();
  if (host === "localhost" || host.endsWith(".localhost")) return "loopback";
  return PRIVATE_NAME.test(host) ? "private" : "unicast";
}

function bareHost(hostname: string): string {
  return hostname.replace(/^\[|\]$|\.+$/g, "");
}
