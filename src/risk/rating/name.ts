import { wordSet } from "../../text/strings.ts";
import { singular } from "../words.ts";
import { actOf, type ToolAction } from "./act.ts";
import { endsInInformation } from "./information.ts";
import { type Verb, verbInName } from "./verbs.ts";

const CONJUNCTIONS = wordSet("and or then n");
const PREPOSITIONS = wordSet("by for from to with in on of as at into without");

/** Reading verbs that also name things that can be created and deleted. */
const ALSO_THINGS = wordSet("list search lookup read");

/** Changing verbs that also name a topic, as in "deploy_status". */
const ALSO_TOPICS = wordSet(
  "deploy install upload merge launch login invite restore connect migrate compile provision",
);
const PLAIN_CHANGES = wordSet("create add update set edit modify write send save rename");
const AUXILIARIES = wordSet("confirm execute perform start initiate");

interface NamePosition {
  verb: Verb;
  index: number;
}

/** What a name says that the tool does. The description's `lead` settles a name that can be read two ways. */
export function actsOfName(source: string, words: string[], lead: ToolAction | undefined): ToolAction[] {
  const places = words.flatMap((word, index): NamePosition | [] => {
    const verb = verbInName(word);
    return verb && !isCompoundNoun(words, index) ? { verb, index } : [];
  });
  const head = headOf(places, words, lead);
  if (!head) return [];
  const joined = places.filter(({ index }) => index > head.index && CONJUNCTIONS.has(words[index - 1] ?? ""));
  return [head, ...joined].map(({ verb, index }) => {
    const after = words.slice(index + 1);
    const end = after.findIndex((word) => PREPOSITIONS.has(word));
    // In noun_verb the object comes first.
    const objects = after.length === 0 ? words.slice(0, index) : after.slice(0, end === -1 ? undefined : end);
    return actOf(source, words[index] ?? "", verb, objects, verb.isAlsoNoun);
  });
}

function headOf(places: NamePosition[], words: string[], lead: ToolAction | undefined): NamePosition | undefined {
  const clear = places.filter(({ verb }) => !verb.isAlsoNoun);
  const [first] = clear;
  const last = places.find(({ index }) => index === words.length - 1);
  const echoed = places.find(({ verb }) => verb.base === lead?.verb);
  const leadReads = lead?.category === "Read";
  if (!first) return echoed ?? headAmongNouns(places, words);

  if (first.verb.category === "Read") {
    if (leadReads) return first;
    // "list_create" and "search_index_delete" change something, and so does "mark_as_read".
    const change = clear.find(({ verb }) => verb.category !== "Read");
    const endsInRemoval = change === last && last?.verb.category === "Destructive";
    if (change && (endsInRemoval || ALSO_THINGS.has(first.verb.base))) return change;
    const [opener] = places;
    return ALSO_THINGS.has(first.verb.base) && opener?.verb.base === "mark" ? opener : first;
  }
  // "deploy_plan_get" reads, if its description agrees. "delete_list" does not, whatever that says.
  const reader = clear.findLast(({ verb }) => verb.category === "Read");
  const isGuarded = first.index === 0 && (first.verb.category === "Destructive" || PLAIN_CHANGES.has(first.verb.base));
  if (reader && !isGuarded && (leadReads || (reader === last && !ALSO_THINGS.has(reader.verb.base)))) return reader;
  // `leave_balance`: "Get the leave balance". The description has the word as a noun.
  const isNoun = leadReads && !lead.isVague && lead.text.includes(` ${words.slice(first.index).join(" ")}`);
  if (isNoun && endsInInformation(words) && first.verb.category === "Write" && !PLAIN_CHANGES.has(first.verb.base))
    return undefined;
  if (ALSO_TOPICS.has(first.verb.base)) {
    if (echoed && echoed === last) return echoed;
    if (leadReads && (endsInInformation(words) || /(?:instructions|guid(?:e|ance))\b/.test(lead.text)))
      return undefined;
  }
  // In "install_script_delete" and "confirm_delete_user" the second verb decides.
  const removal = clear.find(({ verb }) => verb.category === "Destructive");
  return removal && (removal === last || AUXILIARIES.has(first.verb.base)) ? removal : first;
}

/** "backup_site" has a verb. "site_backup_status" and "trade_history" have none. */
function headAmongNouns([first]: NamePosition[], words: string[]): NamePosition | undefined {
  if (!endsInInformation(words)) return first;
  const isTopic = words.at(-1) === "history" && first?.verb.category !== "Destructive";
  return first?.index === 0 && !isTopic ? first : undefined;
}

const COMPOUND_NOUNS = wordSet(`pull_request merge_request change_set data_set result_set rule_set scale_set
  replica_set record_set dry_run start_time start_date read_only read_replica drop_down stop_loss add_on deploy_key
  access_token access_key open_api open_ai load_balancer release_note order_book open_order open_interest block_number`);

function isCompoundNoun(words: string[], index: number): boolean {
  const pairAt = (at: number): boolean => COMPOUND_NOUNS.has(`${words[at]}_${singular(words[at + 1] ?? "")}`);
  return pairAt(index) || pairAt(index - 1);
}
