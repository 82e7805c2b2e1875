import { once } from "node:events";
import { createServer } from "node:http";

/** Serves a Node request listener on a free port of 127.0.0.1. */
export async function listenOnLoopback(listener) {
  // No idle timeout: closing a kept-alive socket races with the client that is about to reuse it.
  const server = createServer({ keepAliveTimeout: 0 }, listener);
  await once(server.listen(0, "127.0.0.1"), "listening");
  return {
    origin: `http://127.0.0.1:${server.address().port}`,
    async close() {
      const closed = once(server.close(), "close");
      server.closeAllConnections();
      await closed;
    },
  };
}
