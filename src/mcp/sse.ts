import { createParser, type EventSourceMessage } from "eventsource-parser";
import { byteLength } from "../json/text.ts";

export const HEARTBEAT = ": keep-alive\n\n";

/** Where a stream can be resumed. `readEvents` keeps it current. */
export interface StreamPosition {
  lastEventId?: string;
  retryMs?: number;
}

export class EventTooLarge extends Error {}

/** A line break in valid JSON is only ever white space. */
export function frame(json: string): string {
  return `event: message\ndata: ${json.replace(/[\r\n]/g, " ")}\n\n`;
}

/** Yields each event as soon as it is whole. An event that the end of the stream cuts off is dropped. */
export async function* readEvents(
  body: AsyncIterable<Uint8Array>,
  maxBytes: number,
  position: StreamPosition = {},
): AsyncGenerator<EventSourceMessage> {
  const ready: EventSourceMessage[] = [];
  const parser = createParser({
    maxBufferSize: maxBytes + "data: ".length,
    onEvent: (event) => ready.push(event),
    onId: (id) => {
      position.lastEventId = id || undefined;
    },
    onRetry: (ms) => {
      position.retryMs = ms;
    },
    onError: ({ type }) => {
      if (type === "max-buffer-size-exceeded") throw new EventTooLarge();
    },
  });
  const decoder = new TextDecoder();
  for await (const chunk of body) {
    parser.feed(decoder.decode(chunk, { stream: true }));
    for (const event of ready.splice(0)) {
      // The parser counts characters, and one character is at most three bytes.
      if (event.data.length * 3 > maxBytes && byteLength(event.data) > maxBytes) throw new EventTooLarge();
      yield event;
    }
  }
}
