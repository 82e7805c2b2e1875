import { fromBase64 } from "../json/bytes.ts";
import { mapStrings } from "../json/stringify.ts";

export const MASK = "[redacted]";
const CREDENTIAL_NAME = /auth|key|token|secret|pass|cookie|credential|sig|session/i;
/** Masking a short, ordinary value such as `X-Region: eu` would mangle results. */
const SHORTEST = { credential: 6, other: 12 };

/** Keeps a server's own credentials out of what it sends back, should it echo them. */
export class CredentialMask {
  private readonly secrets: string[];

  constructor(url: string, headers: Record<string, string>) {
    const { search, searchParams, pathname } = new URL(url);
    // A server may echo its URL as it was sent, or decoded.
    const asSent = new URLSearchParams(search.replace(/[%+]/g, encodeURIComponent));
    const unnamed = [...pathname.split("/"), ...asSent.keys()].filter(looksLikeToken);
    const found = [...Object.entries(headers), ...searchParams, ...asSent].flatMap(([name, value]) =>
      CREDENTIAL_NAME.test(name)
        ? partsOf(value).filter((part) => part.length >= SHORTEST.credential)
        : [value].filter((whole) => whole.length >= SHORTEST.other),
    );
    const spellings = [...found, ...unnamed].flatMap((secret) => [
      secret,
      decoded(secret),
      encodeURIComponent(secret),
      // As it stands in JSON that is itself inside a string.
      JSON.stringify(secret).slice(1, -1),
    ]);
    this.secrets = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  }

  text(text: string): string {
    return this.secrets.reduce((masked, secret) => masked.replaceAll(secret, MASK), text);
  }

  /** Masks within the strings of a JSON text, however they are escaped. */
  json(json: string): string {
    if (this.secrets.length === 0) return json;
    const mayHoldOne = /\\\/|\\u00[2-7]/.test(json) || this.secrets.some((secret) => json.includes(secret));
    return mayHoldOne ? mapStrings(json, (value) => this.text(value)) : json;
  }
}

/** A URL as it may be shown. Some services put the key in the query or the path. */
export function displayUrl(url: string): string {
  const { origin, pathname, searchParams } = new URL(url);
  const path = pathname.split("/").map((segment) => (looksLikeToken(segment) ? MASK : segment));
  const query = Array.from(searchParams.keys(), (name) =>
    looksLikeToken(name) ? MASK : `${encodeURIComponent(name)}=${MASK}`,
  ).join("&");
  return origin + path.join("/") + (query && `?${query}`);
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function looksLikeToken(segment: string): boolean {
  return segment.length >= 20 && /\d/.test(segment) && /[a-z]/i.test(segment);
}

/** The value, and the secrets within it: after a scheme, in a cookie, or in Basic's `user:password`. */
function partsOf(value: string): string[] {
  const [, scheme = "", token = ""] = /^(\w+) +(\S+)$/.exec(value) ?? [];
  const cookies = value.split(";").map((pair) => pair.slice(pair.indexOf("=") + 1).trim());
  return [value, token, ...cookies, ...(scheme.toLowerCase() === "basic" ? basicParts(token) : [])];
}

function basicParts(token: string): string[] {
  try {
    const pair = new TextDecoder().decode(fromBase64(token));
    // With no password, the user name is the key.
    return [pair, pair.slice(pair.indexOf(":") + 1) || pair.slice(0, -1)];
  } catch {
    return [];
  }
}
