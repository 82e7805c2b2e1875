export async function keysInKv(kv: KVNamespace, prefix: string): Promise<string[]> {
  const keys: string[] = [];
  for (let cursor: string | undefined; ; ) {
    const page = await kv.list({ prefix, cursor });
    keys.push(...page.keys.map(({ name }) => name));
    if (page.list_complete) return keys;
    cursor = page.cursor;
  }
}
