import type { Category } from "../../policy/category.ts";
import { wordSet } from "../../text/strings.ts";
import { singular } from "../words.ts";
import type { Verb } from "./verbs.ts";

/** One thing that a definition says the tool does. */
export interface ToolAction {
  source: string;
  /** The words that say so. */
  text: string;
  verb: string;
  category: Category;
  /** The words are ambiguous, so a clear action takes precedence. */
  isVague: boolean;
  /** The reason, if the category is higher than the verb alone suggests. */
  because?: string;
}

/** An action that is inferred from something other than a verb. */
export function found(source: string, text: string, category: Category): ToolAction {
  return { source, text, verb: "", category, isVague: false };
}

/** Other ranks above Read, because a tool that cannot be rated may not be harmless. */
const GRAVITY: Category[] = ["Read", "Other", "Write", "Execute", "Destructive", "Financial"];

export function isGraver(a: Category, b: Category): boolean {
  return GRAVITY.indexOf(a) > GRAVITY.indexOf(b);
}

/** The most severe action. The first one wins a tie. */
export function gravest(acts: ToolAction[]): ToolAction | undefined {
  return acts.reduce<ToolAction | undefined>((a, b) => (!a || isGraver(b.category, a.category) ? b : a), undefined);
}

interface Sense {
  verbs: Set<string>;
  objects: Set<string>;
  /** Any of these among the objects cancels the rule. For example, a payment method is not a payment. */
  unless: Set<string>;
  category: Category;
}

function sense(category: Category, verbs: string, objects: string, unless = ""): Sense {
  return { category, verbs: wordSet(verbs), objects: wordSet(objects), unless: wordSet(unless) };
}

const PAPERWORK = `method link template setting config configuration rule policy note comment report reminder alert
  webhook notification status draft category label tag record history plan schedule email receipt quote estimate
  term profile address account work sort change display tracking job request message`;

/** What a verb means with a certain object. The first that fits wins. */
const SENSES: Sense[] = [
  sense(
    "Financial",
    `create make send place submit execute process capture issue initiate approve confirm complete finalize accept
      post perform trigger add settle authorize schedule retry reverse replace`,
    `payment refund payout charge trade withdrawal purchase money fund order swap remittance donation bet bid
      disbursement payroll loan checkout`,
    `${PAPERWORK} file space memory branch`,
  ),
  sense(
    "Financial",
    "send transfer swap bridge move deploy wrap unwrap claim convert",
    `money fund token coin crypto cryptocurrency eth ether btc bitcoin sol usdc usdt nft erc sat wallet balance credit
      liquidity collateral payment`,
    "push device auth access verification reset api oauth price rate",
  ),
  sense("Financial", "swap bridge supply claim", "asset reward airdrop liquidity collateral"),
  sense("Financial", "send sign submit broadcast", "transaction tx invoice", "reminder sql database"),
  sense(
    "Financial",
    "finalize finalise issue approve authorize",
    "invoice bill expense reimbursement",
    "reminder template setting comment note",
  ),
  sense("Financial", "accept finalize", "quote"),
  sense("Financial", "schedule reschedule", "transaction transfer", "file data report"),
  sense("Financial", "make create confirm complete", "reservation booking", `${PAPERWORK} ip dhcp page type`),
  sense(
    "Financial",
    "book reserve rent order",
    "hotel flight room car rental restaurant table ticket seat trip ride taxi stay tour train food delivery",
    "meeting conference",
  ),
  sense("Financial", "register renew", "domain", "custom"),
  sense("Financial", "create initiate make execute", "transfer", "file data domain ownership call job config zone"),
  sense("Financial", "open close set adjust add remove", "leverage liquidity collateral future perp isolated"),
  sense("Financial", "open close exercise", "position", "cursor window file"),
  sense("Execute", "flush release free", "memory ram dns buffer", "agent conversation"),
  sense("Execute", "evaluate", "javascript js script code expression python snippet", "math mathematical quality"),
  sense("Execute", "send make issue", "command keystroke key http rpc signal input"),
  sense("Execute", "open", "app application browser url terminal shell tab page session connection tunnel"),
  sense("Execute", "create add modify update", "cron crontab cronjob"),
  sense("Execute", "terminate", "app process", "instance server account"),
  sense("Execute", "drop", "element onto drag browser mouse"),
  sense("Destructive", "format", "disk drive partition volume"),
  sense("Destructive", "restore", "database db backup snapshot"),
  sense("Destructive", "force", "push"),
  sense(
    "Write",
    "remove clear reset",
    `label tag reaction star watcher assignee reviewer highlight selection filter favorite bookmark zoom view
      breakpoint cart playlist formatting`,
  ),
  sense(
    "Write",
    "resolve triage",
    "thread issue incident comment ticket alert conflict conversation review finding case report error dispute task",
  ),
  sense("Write", "open", "issue ticket pull pr case account dispute incident channel"),
  sense("Write", "deploy", "certificate cert ssl tls", "app application service server site stack manager"),
  sense("Write", "check", "out off"),
  sense("Write", "clean", "html text markdown subtitle transcript"),
  sense("Write", "overwrite", "file content text cell", "all"),
  sense("Write", "extract", "archive zip tar tarball", "text content metadata"),
  sense("Write", "show display", "notification toast dialog popup", "setting list history detail"),
  sense("Write", "print", "document file label job"),
  sense("Write", "answer", "call phone poll"),
  sense("Write", "watch", "issue ticket repository repo thread page channel"),
  sense("Destructive", "send make issue", "delete"),
  sense(
    "Write",
    "give provide report track",
    "feedback permission access bug abuse spam event issue problem input progress time",
  ),
  sense("Write", "load", "save into"),
  sense("Read", "create", "completion embedding", "table index store collection"),
  sense("Read", "select", "row record column data query statement", "dropdown option"),
  sense(
    "Read",
    "open load",
    "node document doc note content detail context history memory list data instruction skill guide",
  ),
  sense(
    "Read",
    "convert format transform",
    "time timezone date unit temperature coordinate color colour geometry number language json",
    "file partition",
  ),
  sense(
    "Read",
    "run execute perform do conduct make",
    `search lookup retrieval report analysis check diagnostic diagnosis calculation comparison aggregation research audit
      validation dry`,
    "command script code job pipeline scan sql ci",
  ),
  sense("Read", "simulate", "transaction tx swap trade policy impact effect outcome scenario cost"),
  sense("Read", "follow", "log"),
  sense("Read", "evaluate", "math mathematical arithmetic"),
  sense("Read", "add", "number integer", "phone serial tracking account list"),
  sense("Read", "take capture", "screenshot accessibility dom ui"),
  sense("Read", "test", "connection connectivity connector regex pattern credential"),
  // Text that only comes back in the result.
  sense(
    "Read",
    "generate produce plan",
    `command query sql summary report diagram recommendation suggestion explanation example snippet locator plan
      architecture definition overview insight analysis estimate forecast uuid hash random diff preview type deeplink
      chart graph map route trip itinerary digest outline checklist guidance`,
    "file key token secret",
  ),
  sense("Read", "prepare compile", "summary overview digest briefing"),
  sense("Read", "provide give return tell", "instruction guidance guide information documentation detail list"),
  sense("Read", "pull", "data information detail list metric log stat"),
];

const SENSES_BY_VERB = Map.groupBy(
  SENSES.flatMap((each) => Array.from(each.verbs, (verb) => ({ verb, each }))),
  ({ verb }) => verb,
);

/** Verbs that say that something is done, but not what. */
const LIGHT = wordSet(`perform generate make produce manage handle use process control interact operate convert
  transform render compose build test wait initiate access open load download resolve evaluate select combine prioritize
  accept allow expand normalize organize categorize synthesize emit define provide return tell take
  simulate transcribe`);

/** `objects` are the words that the verb governs. */
export function actOf(source: string, text: string, verb: Verb, objects: string[], isVague: boolean): ToolAction {
  const senses = SENSES_BY_VERB.get(verb.base) ?? [];
  const nouns = senses.length > 0 ? objects.map(singular) : [];
  const matching = senses.find(
    ({ each }) => nouns.some((noun) => each.objects.has(noun)) && !nouns.some((noun) => each.unless.has(noun)),
  );
  return matching
    ? { source, text, verb: verb.base, category: matching.each.category, isVague: false }
    : { source, text, verb: verb.base, category: verb.category, isVague: isVague || LIGHT.has(verb.base) };
}
