// These types and limits describe an import into the catalog. The CLI uses them too.

import type { Category } from "../../policy/category.ts";
import type { Origin } from "../../risk/summary.ts";
import { inGroups } from "../../text/groups.ts";
import { byteLength } from "../../text/strings.ts";

export const MAX_SERVER_BYTES = 64 * 1024 * 1024;
/** A part of this size plus one more definition still fits within the API's limit of 4 MiB. */
const PART_BYTES = 2 * 1024 * 1024;

export interface SubmittedTool {
  name: string;
  /** JSON text. */
  definition: string;
  /** The category that an operator chose. The reason they gave is private to the workspace. */
  override?: Category | undefined;
}

/** A URL here is only an origin, since the rest may hold a credential. */
export type CatalogSource = Origin | { kind: "private" };

/** The origin and licence of the tool definitions. */
export interface Credit {
  source_repo?: string | undefined;
  licence?: string | undefined;
}

export interface Submission {
  name: string;
  source: CatalogSource;
  credits: Credit[];
  instructionFindings: number;
  /** The whole address, which the owner chose to make public. */
  connectUrl?: string | undefined;
  /** The ids of earlier uploads. The server gets their tools, followed by `tools`. */
  uploads: string[];
  tools: SubmittedTool[];
}

/** Cuts a list into parts that each fit one request. */
export function inParts<Item>(items: Item[], textOf: (item: Item) => string): Item[][] {
  return inGroups(items, PART_BYTES, (item) => byteLength(textOf(item)) + 1);
}
