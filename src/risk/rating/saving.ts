import { wordSet } from "../../text/strings.ts";
import { found, type ToolAction } from "./act.ts";
import type { Input } from "./inputs.ts";
import type { ParsedTool } from "./reading.ts";

// What a tool fetches or works out is a read only while it comes back in the result.

const OUTPUT =
  /(?:^|_)(?:save|output|out|dest|destination|download|export|write)_?(?:to_|as_)?(?:file_?)?(?:path|dir|directory|file|folder|filename|file_name)$|^save_(?:to|as)$/;
const PLACE_KEY = /(?:^|_)(?:path|filepath|dir|directory|folder|file|filename|file_name|output|destination)$/;
const TO_SAVE =
  /\b(?:to (?:save|write|store|export)|(?:be|is|are) (?:saved|written|downloaded)|(?:save|write)s? (?:\w{1,12} ){1,4}(?:to|as|in))\b/i;
const FILE_NAME = /^(?:filename|file_name)$/;

const TO_A_FILE =
  /(?<!not |never |n't )\b(?:sav(?:es?|ing)|writ(?:es?|ing)|stores?|downloads?) (?:[\w'-]{1,16} ){0,5}(?:locally\b|(?:to|into|on|as|in) (?:[\w'-]{1,12} ){0,4}(?:disk|file|filesystem|directory|folder)\b)/i;
/** Further on, "Save it to a file" is advice to the model, and only these forms tell of the tool. */
const TOLD =
  /(?<!not |never |n't |nothing )\b(?:saves|writes|(?:is|are|will be) (?:saved|written)) (?:[\w'-]{1,16} ){0,4}(?:locally\b|to (?:[\w'-]{1,12} ){0,3}(?:disk|file|directory|folder)\b)/i;
/** Of these verbs the output may be either returned or stored, so a slighter mention counts. */
const PRODUCING = wordSet("download generate export dump convert render transform format plan");
const PLACE =
  /\b(?:to|onto|into) (?:an? |the )?(?:\w{1,12} )?(?:disk|server|local|file|directory|folder|specified)\b|(?<!time |not |never )\b(?:saves?|saved|stores)\b|\blocal (?:file )?path\b/i;
const PRODUCED_TO = /(?:^|_)(?:target|local)_(?:path|dir|directory|file|folder)|^subdirectory$/;

export function takesOutputFile({ key, description, isFree }: Input): boolean {
  return isFree && (OUTPUT.test(key) || (PLACE_KEY.test(key) && TO_SAVE.test(description)));
}

export function bySaving(
  { parameters, description, prose }: ParsedTool,
  current: ToolAction | undefined,
): ToolAction | undefined {
  if (current && current.category !== "Read") return undefined;
  const isProducing = PRODUCING.has(current?.verb ?? "");
  // An optional file name alone is weak evidence that the tool saves. A destination that the caller chooses is strong.
  const isPlace = (each: Input): boolean =>
    (takesOutputFile(each) && (isProducing || each.required || !FILE_NAME.test(each.key))) ||
    (isProducing && PRODUCED_TO.test(each.key));
  const text =
    (isProducing
      ? (TO_A_FILE.exec(description) ?? PLACE.exec(description))
      : (TO_A_FILE.exec(prose.opening.join(" ")) ?? TOLD.exec(description)))?.[0] ?? parameters.find(isPlace)?.name;
  return text === undefined ? undefined : { ...found("definition", text, "Write"), verb: "save" };
}
