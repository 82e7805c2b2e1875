import { asObject, parseJson } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import type { Json, JsonObject } from "../json/value.ts";
import { ErrorCode, type RpcRequest } from "../mcp/jsonrpc.ts";
import { isTooBroad } from "../mcp/large-json.ts";
import type { Reservation } from "../memory/reservation.ts";
import { formatNumber, plural } from "../text/strings.ts";
import { type Channel, resultOf, roundTrip } from "./channel.ts";
import { protocolFailure, type UpstreamFailure } from "./failure.ts";
import { onceMoreIfDropped } from "./handshake.ts";

export const MAX_LIST_ITEMS = 5000;
const MAX_LIST_CHARACTERS = 24 * 1024 * 1024;

/** Requests one page of a list. If the server does not know the method, the list is empty. */
export function requestPage(
  channel: Channel,
  key: string,
  newMessage: () => RpcRequest,
  signal: AbortSignal,
): Promise<JsonObject> {
  return onceMoreIfDropped(async () => {
    const message = newMessage();
    const response = await roundTrip(channel, message, signal);
    const isUnknown = response.kind === "error" && response.error.code === ErrorCode.methodNotFound;
    return isUnknown ? { [key]: [] } : resultOf(response, message.method);
  });
}

/** Reads every page of a list. `key` names the member that holds its items, such as `tools`. `memory` comes to hold them. */
export async function drainPages(
  key: string,
  readPage: (params: JsonObject) => Promise<JsonObject>,
  memory?: Reservation,
): Promise<Json[]> {
  const items: Json[] = [];
  const cursors = new Set<string>();
  let characters = 0;
  for (let cursor: string | undefined; ; ) {
    const { [key]: listed = null, nextCursor } = await readPage({ cursor });
    const text = stringify(listed);
    if (isTooBroad(text, 1)) throw tooMany(key);
    // The items are not parsed here, so that one faulty item does not fail the whole list.
    const page = parseJson(text, { levels: 1, passThrough: true });
    if (!Array.isArray(page)) throw protocolFailure(`answered without a list of ${key}`);
    // An empty string is a cursor, but some servers mean "no more" by it, and then start again.
    if (cursor === "" && stringify(page[0] ?? null) === stringify(items[0] ?? null)) return items;
    characters += text.length;
    if (items.length + page.length > MAX_LIST_ITEMS) throw tooMany(key);
    if (characters > MAX_LIST_CHARACTERS)
      throw protocolFailure(`lists ${key} that are larger together than the limit of 24 MiB`);
    items.push(...page);
    memory?.hold(text.length);

    if (typeof nextCursor !== "string") return items;
    if (cursors.has(nextCursor) || cursors.size > items.length + 100)
      throw protocolFailure(`pages its ${key} without end, after ${plural(cursors.size + 1, "page")}`);
    cursors.add(nextCursor);
    cursor = nextCursor;
  }
}

function tooMany(key: string): UpstreamFailure {
  return protocolFailure(`lists more ${key} than the limit of ${formatNumber(MAX_LIST_ITEMS)}`);
}

/** Parses only the top level of an item. Returns undefined if it is not a valid object. */
export function membersOf(item: Json): JsonObject | undefined {
  const text = stringify(item);
  try {
    return isTooBroad(text, 1) ? undefined : asObject(parseJson(text, { levels: 1, passThrough: true }));
  } catch {
    return undefined;
  }
}
