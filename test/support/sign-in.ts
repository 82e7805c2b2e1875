/** Opens a link of `server connect` as a person would: agrees, and follows every redirect. Returns the last page. */
export async function signInThrough(link, { beforeCallback } = {}) {
  const cookies = new Map();
  let [url, init] = [link, { method: "POST", body: new URLSearchParams({ do: "continue" }) }];
  for (let hop = 0; hop < 20; hop++) {
    if (new URL(url).pathname === "/oauth/callback") url = (await beforeCallback?.(new URL(url), cookies)) ?? url;
    const cookie = Array.from(cookies, ([name, value]) => `${name}=${value}`).join("; ");
    const response = await fetch(url, { ...init, headers: { cookie }, redirect: "manual" });
    for (const header of response.headers.getSetCookie()) cookies.set(.../^([^=]+)=([^;]*)/.exec(header).slice(1));
    const text = await response.text();
    const next = response.headers.get("location") ?? response.headers.get("refresh")?.replace("0; url=", "");
    if (!next) return { status: response.status, text };
    [url, init] = [new URL(next, url).href, {}];
  }
  throw new Error("The sign-in redirects without end.");
}
