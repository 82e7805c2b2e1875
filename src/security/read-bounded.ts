import { concatBytes } from "../text/bytes.ts";

/**
 * Reads a body of at most `limit` bytes; undefined if it is longer. Up to `discard` further bytes are then read and
 * dropped, because a sender that is cut off while writing never sees the refusal. `beforeKeeping` is told
 * the length so far, and can hold the reading up.
 */
export async function readBounded(
  body: ReadableStream<Uint8Array> | null,
  limit: number,
  discard = 0,
  beforeKeeping?: (length: number) => Promise<void> | undefined,
): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body ?? []) {
    length += chunk.length;
    if (length > limit + discard) break;
    if (length > limit) chunks.length = 0;
    else {
      await beforeKeeping?.(length);
      chunks.push(chunk);
    }
  }
  if (length > limit) return undefined;
  return chunks.length === 1 ? chunks[0] : concatBytes(chunks);
}
