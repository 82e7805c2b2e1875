/**
 * Reads a body of at most `limit` bytes; undefined if it is longer. Up to `discard` further bytes are then read and
 * dropped, because a sender that is cut off while writing never sees the refusal.
 */
export async function readBounded(
  body: ReadableStream<Uint8Array> | null,
  limit: number,
  discard = 0,
): Promise<Uint8Array | undefined> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body ?? []) {
    length += chunk.length;
    if (length > limit + discard) break;
    if (length > limit) chunks.length = 0;
    else chunks.push(chunk);
  }
  if (length > limit) return undefined;
  if (chunks.length === 1) return chunks[0];
  const whole = new Uint8Array(length);
  let offset = 0;
  for (const chunk of chunks) {
    whole.set(chunk, offset);
    offset += chunk.length;
  }
  return whole;
}
