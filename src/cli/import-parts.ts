// Splits an export that is too large for one request. Each part is a document that the API can import by itself.

import { stringify } from "../json/stringify.ts";
import { isObject, type Json, type JsonObject, listOf } from "../json/value.ts";
import { byteLength } from "../text/strings.ts";

/** Well under what the API takes, so that a part is quick and leaves the gateway room for other requests. */
const PART_BYTES = 2 * 1024 * 1024;
/** Every release takes this much in one request. */
const WHOLE_BYTES = 4 * 1024 * 1024;

export interface ImportPart {
  body: string;
  /** The index in the whole file of this part's first server. */
  firstServer: number;
}

/** In the order in which one request would apply them. What gets a new key comes last, so a failure loses no key. */
export function partsOf(document: Json): ImportPart[] {
  const whole = stringify(document);
  if (!isObject(document) || byteLength(whole) <= WHOLE_BYTES) return [{ body: whole, firstServer: 0 }];
  const { format, settings, baseline, policy, policies, servers, ...rest } = document;
  const part = (members: JsonObject, firstServer = 0): ImportPart => ({
    body: stringify({ format, ...members }),
    firstServer,
  });
  // A member of the wrong type goes with the first part, where the API says what is wrong with it.
  const misshapen = {
    policies: isObject(policies) ? undefined : policies,
    servers: Array.isArray(servers) ? undefined : servers,
  };
  const named = Object.entries(isObject(policies) ? policies : {}) as [string, Json][];
  return [
    part({ settings, baseline, policy, ...misshapen }),
    ...batchesOf(named).map(({ items }) => part({ policies: Object.fromEntries(items) })),
    ...batchesOf(listOf(servers)).map(({ items, first }) => part({ servers: items }, first)),
    part(rest),
  ];
}

/** Turns a path in a part into the path in the whole file. It also works on a message that starts with a path. */
export function inWholeFile(text: string, { firstServer }: ImportPart): string {
  return text.replace(/(?<=^(?:Nothing was imported\. )?\/?servers\/)\d+/, (index) => `${Number(index) + firstServer}`);
}

function batchesOf<Item extends Json>(all: Item[]): { items: Item[]; first: number }[] {
  const batches: { items: Item[]; first: number; bytes: number }[] = [];
  for (const [index, item] of all.entries()) {
    const [bytes, last] = [byteLength(stringify(item)), batches.at(-1)];
    if (last && last.bytes + bytes <= PART_BYTES) {
      last.items.push(item);
      last.bytes += bytes;
    } else batches.push({ items: [item], first: index, bytes });
  }
  return batches;
}
