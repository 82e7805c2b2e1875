import { asArray } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import { plural } from "../json/text.ts";
import type { Json, JsonObject } from "../json/value.ts";
import { protocolFailure } from "./failure.ts";

export const MAX_LIST_ITEMS = 5000;
const MAX_LIST_CHARACTERS = 24 * 1024 * 1024;

/** Reads every page of a list. `key` names the member that holds its items, such as `tools`. */
export async function drainPages(key: string, readPage: (params: JsonObject) => Promise<JsonObject>): Promise<Json[]> {
  const items: Json[] = [];
  const cursors = new Set<string>();
  let characters = 0;
  for (let cursor: string | undefined; ; ) {
    const { [key]: listed = null, nextCursor } = await readPage({ cursor });
    const page = asArray(listed);
    if (!page) throw protocolFailure(`answered without a list of ${key}`);
    // An empty string is a cursor, but some servers mean "no more" by it, and then start again.
    if (cursor === "" && stringify(page[0] ?? null) === stringify(items[0] ?? null)) return items;
    characters += stringify(listed).length;
    if (items.length + page.length > MAX_LIST_ITEMS)
      throw protocolFailure(`lists more ${key} than the limit of ${MAX_LIST_ITEMS.toLocaleString("en-US")}`);
    if (characters > MAX_LIST_CHARACTERS)
      throw protocolFailure(`lists ${key} that are larger together than the limit of 24 MiB`);
    items.push(...page);

    if (typeof nextCursor !== "string") return items;
    if (cursors.has(nextCursor) || cursors.size > items.length + 100)
      throw protocolFailure(`pages its ${key} without end, after ${plural(cursors.size + 1, "page")}`);
    cursors.add(nextCursor);
    cursor = nextCursor;
  }
}
