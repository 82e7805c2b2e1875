import { request } from "node:http";
import { pipeline } from "node:stream";
import { listenOnLoopback } from "../support/loopback.ts";

/**
 * Puts an agent key on every request to `target`, because the suite cannot send headers of its own. It uses
 * `node:http`, since `fetch` would replace the Host header that the DNS rebinding scenario forges.
 */
export async function startKeyProxy(target: URL, key: string) {
  const { origin, close } = await listenOnLoopback((incoming, outgoing) => {
    const headers = { ...incoming.headers, authorization: `Bearer ${key}`, connection: "close" };
    // A connection for each request: none can go stale, and ending one cancels that request alone.
    const forwarded = request(target, { method: incoming.method, headers, agent: false }, (response) => {
      const { connection: _, ...endToEnd } = response.headers;
      outgoing.writeHead(response.statusCode, endToEnd).flushHeaders();
      pipeline(response, outgoing, () => {});
    });
    // A broken connection on either side breaks the other: that is how a modern client cancels.
    forwarded.on("error", () => outgoing.destroy());
    outgoing.on("close", () => forwarded.destroy());
    incoming.pipe(forwarded);
  });
  return { url: `${origin}${target.pathname}`, close };
}
