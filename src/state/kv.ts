import { pause } from "../async/timing.ts";
import { messageOf } from "../text/strings.ts";

/** KV takes one write a second to a key. */
export const KV_WRITE_EVERY_MS = 1100;
/** How long KV may go on serving what it held before. */
export const KV_LAG_MS = 120_000;
const MAX_WRITE_ATTEMPTS = 4;

export async function keysInKv(kv: KVNamespace, prefix: string): Promise<string[]> {
  const keys: string[] = [];
  for (let cursor: string | undefined; ; ) {
    const page = await kv.list({ prefix, cursor });
    keys.push(...page.keys.map(({ name }) => name));
    if (page.list_complete) return keys;
    cursor = page.cursor;
  }
}

/** Makes a put or a delete, and makes it again if it came too soon after another. Only the error's text says so. */
export async function patiently(write: () => Promise<void>): Promise<void> {
  for (let attempt = 1; ; attempt++) {
    try {
      return await write();
    } catch (error) {
      if (attempt === MAX_WRITE_ATTEMPTS || !/^KV \w+ failed: 429\b/.test(messageOf(error))) throw error;
      await pause(KV_WRITE_EVERY_MS);
    }
  }
}
