import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "./loopback.ts";

/** Takes webhooks or spans. While `isDown` it answers 503, and those requests go to `refused`. */
export async function startReceiver() {
  const http = await listenOnLoopback(async (request, response) => {
    const body = await text(request);
    (receiver.isDown ? receiver.refused : receiver.received).push({
      path: request.url,
      headers: request.headers,
      body,
      json: JSON.parse(body),
    });
    response.writeHead(receiver.isDown ? 503 : 200).end();
  });
  const receiver = { origin: http.origin, isDown: false, received: [], refused: [] };
  onTestFinished(http.close);
  return receiver;
}
