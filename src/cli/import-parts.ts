// Splits an export that is too large for one request. Each part is a document that the API can import by itself.

import { stringify } from "../json/stringify.ts";
import { isObject, type Json, type JsonObject, listOf } from "../json/value.ts";
import { inGroups } from "../text/groups.ts";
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
  const bytesOf = (item: Json): number => byteLength(stringify(item));
  const policyGroups = inGroups(named, PART_BYTES, bytesOf);
  const serverGroups = inGroups(listOf(servers).entries(), PART_BYTES, ([, server]) => bytesOf(server));
  return [
    part({ settings, baseline, policy, ...misshapen }),
    ...policyGroups.map((group) => part({ policies: Object.fromEntries(group) })),
    ...serverGroups.map((group) => part({ servers: group.map(([, server]) => server) }, group[0]?.[0])),
    part(rest),
  ];
}

/** Turns a path in a part into the path in the whole file. It also works on a message that starts with a path. */
export function inWholeFile(text: string, { firstServer }: ImportPart): string {
  return text.replace(/(?<=^(?:Nothing was imported\. )?\/?servers\/)\d+/, (index) => `${Number(index) + firstServer}`);
}
