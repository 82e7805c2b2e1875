import { wordSet } from "../../text/strings.ts";
import { singular } from "../words.ts";
import type { ToolAction } from "./act.ts";
import type { ParsedTool } from "./reading.ts";

// Some changes do more than their verb says: what is installed runs, and what is subscribed to is billed.

const INSTALLING = wordSet("install reinstall");
const UPDATING = wordSet("update upgrade downgrade");
const SOFTWARE = wordSet("software firmware plugin addon dependency kernel os helm");
/** "Upgrade" of one of these installs software, while "update" only changes a record. */
const PROGRAMS = wordSet("package extension module app application system server cluster engine runtime agent theme");
/** What can be installed or updated without new code being run. */
const INERT = wordSet(`certificate cert key license licence font config configuration setting option metadata status
  description listing policy rule record task plan subscription simulator emulator`);
const NEWER_VERSION = /\bto (?:the|its|their|a) (?:latest|newest|newer) (?:\w{1,12} )?(?:version|release)/;
const MAX_WORDS = 8;

const SUBSCRIBING = wordSet("create update upgrade renew reactivate change");
export const BILLING = /\b(?:bill(?:ed|ing)|payments?|prices?|charge[sd]?|prorat\w{1,4}|paid|invoices?)\b/i;
const OF_SUBSCRIPTIONS = wordSet("plan product template webhook event notification topic group note");

export function byInstalling({ name, prose }: ParsedTool, current: ToolAction | undefined): ToolAction | undefined {
  if (current?.category !== "Write" || !(INSTALLING.has(current.verb) || UPDATING.has(current.verb))) return undefined;
  const opening = prose.opening.slice(0, MAX_WORDS);
  const nouns = [...name, ...opening].map(singular);
  if (nouns.some((noun) => INERT.has(noun))) return undefined;
  const runsNewCode =
    INSTALLING.has(current.verb) ||
    name.map(singular).some((noun) => SOFTWARE.has(noun)) ||
    (current.verb !== "update" && nouns.some((noun) => SOFTWARE.has(noun) || PROGRAMS.has(noun))) ||
    NEWER_VERSION.test(prose.opening.join(" "));
  return runsNewCode ? { ...current, category: "Execute", because: "installed software runs" } : undefined;
}

/** A subscription may be to a topic or a feed, so the description must speak of money. */
export function bySubscribing(
  { name, description }: ParsedTool,
  current: ToolAction | undefined,
): ToolAction | undefined {
  if (!current || !SUBSCRIBING.has(current.verb)) return undefined;
  const nouns = name.map(singular);
  const isSubscription = nouns.includes("subscription") && !nouns.some((noun) => OF_SUBSCRIPTIONS.has(noun));
  if (!isSubscription || !BILLING.test(description)) return undefined;
  return { ...current, category: "Financial", because: "the subscription is billed" };
}
