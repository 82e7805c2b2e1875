import { createHash, randomBytes } from "node:crypto";

/** Never fetched: a test reads the redirect instead of following it. */
export const CALLBACK = "http://127.0.0.1:1/callback";

const unescaped = (html) => html.replaceAll("&#39;", "'").replaceAll("&quot;", '"').replaceAll("&amp;", "&");

/** A member at a browser with no scripts. It keeps cookies, and follows redirects only within the gateway. */
export function visitor(headers = {}) {
  const cookies = new Map();

  async function open(url, init = {}) {
    const cookie = Array.from(cookies.values()).join("; ");
    const response = await fetch(url, {
      ...init,
      redirect: "manual",
      headers: { cookie, ...headers, ...init.headers },
    });
    for (const line of response.headers.getSetCookie()) cookies.set(line.split("=")[0], line.split(";")[0]);
    const html = await response.text();
    const next = response.headers.has("location") ? new URL(response.headers.get("location"), url) : undefined;
    if (next?.origin === new URL(url).origin) return open(next);
    return {
      url: new URL(url),
      status: response.status,
      headers: response.headers,
      html,
      text: unescaped(html.replace(/<[^>]*>/g, " ")).replace(/\s+/g, " "),
      /** Where the browser would have left for. */
      leftFor: next,
      press(action, typed = {}, more = {}) {
        const form = html.split("<form ").find((each) => each.includes(`name="do" value="${action}"`));
        if (!form) throw new Error(`The page has no button for ${action}: ${this.text}`);
        const hidden = Array.from(form.split("</form>")[0].matchAll(/type="hidden" name="(\w+)" value="([^"]*)"/g));
        const fields = Object.fromEntries(hidden.map(([, name, value]) => [name, unescaped(value)]));
        const body = new URLSearchParams({ ...fields, do: action, ...typed });
        return open(new URL(unescaped(/action="([^"]*)"/.exec(form)[1]), url), { method: "POST", body, headers: more });
      },
    };
  }

  /** Opens a page, and signs in if it is asked to. */
  async function openAs(token, url) {
    const page = await open(url);
    return page.url.pathname === "/sign-in" ? page.press("sign-in", { token }) : page;
  }
  return { open, openAs };
}

async function jsonReply(pending) {
  const response = await pending;
  const text = await response.text();
  return { status: response.status, headers: response.headers, ...(text && JSON.parse(text)) };
}

export function register(origin, metadata = {}, headers = {}) {
  const defaults = { client_name: "Notes", redirect_uris: [CALLBACK], token_endpoint_auth_method: "none" };
  const body = JSON.stringify({ ...defaults, ...metadata });
  return jsonReply(fetch(`${origin}/register`, { method: "POST", body, headers }));
}

/** An OAuth client with no SDK. Without a `client_id` it registers itself. */
export async function oauthClient(space, metadata = {}) {
  const { origin } = new URL(space.url);
  const { client_id, client_secret, authorization } = metadata.client_id ? metadata : await register(origin, metadata);
  const verifier = randomBytes(32).toString("base64url");
  const given = (fields) => new URLSearchParams(Object.entries(fields).filter(([, value]) => value !== undefined));

  const client = {
    client_id,
    authorizeUrl: (changes = {}) =>
      `${origin}/authorize?${given({
        response_type: "code",
        client_id,
        redirect_uri: CALLBACK,
        code_challenge: createHash("sha256").update(verifier).digest("base64url"),
        code_challenge_method: "S256",
        state: "some state",
        resource: space.url,
        ...changes,
      })}`,
    post: (fields) =>
      jsonReply(
        fetch(`${origin}/token`, {
          method: "POST",
          headers: authorization && { authorization },
          body: given({ client_id, client_secret, ...fields }),
        }),
      ),
    redeem: (code, changes) =>
      client.post({
        grant_type: "authorization_code",
        code,
        code_verifier: verifier,
        redirect_uri: CALLBACK,
        ...changes,
      }),
    refresh: ({ refresh_token }, changes) => client.post({ grant_type: "refresh_token", refresh_token, ...changes }),
    consentPage: (memberToken, changes) => visitor().openAs(memberToken, client.authorizeUrl(changes)),
    async code(memberToken, changes) {
      return (await (await client.consentPage(memberToken, changes)).press("allow")).leftFor.searchParams.get("code");
    },
    connect: async (memberToken, changes) => client.redeem(await client.code(memberToken, changes)),
  };
  return client;
}

/** 200 if the tokens open the workspace. */
export async function statusWith({ url }, { access_token }) {
  const params = { protocolVersion: "2025-11-25", capabilities: {}, clientInfo: { name: "raw", version: "1" } };
  const headers = {
    authorization: `Bearer ${access_token}`,
    "content-type": "application/json",
    accept: "application/json",
  };
  const body = JSON.stringify({ jsonrpc: "2.0", id: 1, method: "initialize", params });
  return (await jsonReply(fetch(url, { method: "POST", headers, body }))).status;
}

export const addMember = (space, body) => space.must("POST", "/members", { name: "Ada", role: "viewer", ...body });

export async function agentOf(space, member) {
  return (await space.must("GET", "/agents")).agents.find((agent) => agent.member?.id === member.id);
}
