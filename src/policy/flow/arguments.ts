// Where a call would send things, and whether its arguments make it grave.
import { open } from "../../json/parse.ts";
import { isObject, type Json, type JsonObject, numberText, own } from "../../json/value.ts";
import { fromAnyBase64 } from "../../text/bytes.ts";
import { clip } from "../../text/strings.ts";
import { type ArgumentKind, kindOf, wordsOf } from "../argument-kinds.ts";
import type { InputSchema } from "../schema/input-schema.ts";
import { type StepBudget, Unjudgeable } from "../step-budget.ts";
import { type Destination, readRecipient, readUrl } from "./destination.ts";
import type { Gravity } from "./facts.ts";
import { gravityOf } from "./grave-arguments.ts";
import { mentionsIn, type Setting } from "./mentions.ts";

const MAX_DESTINATIONS = 1000;
const STEPS = { value: 300, character: 10, destination: 1000 };

/** In a recipient that is an object, these members hold the recipient itself. The others are a name, a role and so on. */
const HOLDS_RECIPIENT = /\b(?:address|id|number|value|handle|login|user(?: ?name)?)$/;
const PERSON = /\b(?:user|member|person|people|login|group|with)s?(?: ?(?:id|name)s?)?$/;
const STARTS_AS_URL = /^(?:(?:http|ftp|ws)s?:|www\.|\\\\[^\\?.]+\.)/i;
/** These hold what looks like an address, and only identify a message. */
const MESSAGE_ID = /^(?:in reply to|references|(?:\w+ )?message id)$/;
const BASE64 = /^(?=.*[A-Z])(?=.*[a-z])[\w+/-]{16}[\w+/\r\n-]*={0,2}\s*$/;

export interface NamedDestination extends Destination {
  /** The first argument that names it, as in `args.to`. */
  argument: string;
  /** The call goes there. Otherwise its text only mentions it. */
  isAddressed: boolean;
}

/**
 * What a tool can do. If it only `reads`, a URL is the one kind of value that could still send something. If it
 * `shares`, the people whom it names are recipients.
 */
export type ToolReach = "reads" | "sends" | "changes" | "shares";

interface Place {
  path: string;
  words: string;
  kind: ArgumentKind | undefined;
  variants: JsonObject[];
}

/** Reads all of a call's arguments, at any depth. Throws `Unjudgeable` if they are too large. */
export class ArgumentScan {
  readonly destinations = new Map<string, NamedDestination>();
  readonly grave = new Set<Gravity>();
  hasRecipient = false;
  private readonly texts: [text: string, place: Place][] = [];

  constructor(
    private readonly reach: ToolReach,
    private readonly schema: InputSchema | undefined,
    private readonly steps: StepBudget,
  ) {}

  run(args: Json): this {
    const variants = this.schema?.variants(this.schema.root, this.steps) ?? [];
    const queue: [Json | undefined, Place][] = [[args, { path: "args", words: "", kind: undefined, variants }]];
    for (const [value, place] of queue) {
      const opened = open(value);
      if (Array.isArray(opened)) {
        this.steps.spend(opened.length * STEPS.value);
        for (const element of opened) queue.push([element, place]);
      } else if (isObject(opened)) for (const member of this.membersOf(opened, place)) queue.push(member);
      else if (opened !== undefined && opened !== null) this.read(opened, place);
    }
    const isFile = !this.hasRecipient && this.texts.some(([, { kind }]) => kind === "path");
    for (const [text, place] of this.texts) this.readText(text, place, isFile ? "file" : "message");
    return this;
  }

  private membersOf(object: JsonObject, parent: Place): [Json | undefined, Place][] {
    const members = Object.entries(object).map(([key, value]): [Json | undefined, Place] => {
      this.steps.spend(STEPS.value * (parent.variants.length + 2));
      const path = clip(`${parent.path}.${key}`, 100);
      // In a map, the key may be the recipient or the file.
      if (/[^\w-]|\d{7}/.test(key)) this.read(key, { ...parent, words: "", kind: undefined });
      const forms = parent.variants.map(({ properties }) => (isObject(properties) ? own(properties, key) : undefined));
      const variants = this.schema?.withItems(forms, this.steps) ?? [];
      const words = wordsOf(key);
      const kind = this.reach === "shares" && PERSON.test(words) ? "recipient" : kindOf(key, variants);
      const isCount = typeof value === "number" && words.endsWith("s") && value < 10_000;
      return [value, { path, words, kind: isCount ? undefined : kind, variants }];
    });
    if (parent.kind !== "recipient" && parent.kind !== "url") return members;
    const holders = members.filter(([, { kind, words }]) => kind === parent.kind || HOLDS_RECIPIENT.test(words));
    for (const [, place] of holders.length > 0 ? holders : members) place.kind = parent.kind;
    return members;
  }

  private read(value: Json, place: Place): void {
    const text = typeof value === "string" ? value.trim() : (numberText(value) ?? "");
    this.steps.spend(text.length * STEPS.character);
    const gravity =
      this.reach !== "reads" && this.reach !== "sends" && gravityOf(place.words, value, place.kind === "path");
    if (gravity) this.grave.add(gravity);
    if (text === "" || (place.words === "to" && /^\d{4}-\d\d-\d\d(?:[T ][\d:.Z+-]{0,20})?$/.test(text))) return;
    this.hasRecipient ||= place.kind === "recipient";
    this.texts.push([text, place]);
  }

  private readText(text: string, { path, words, kind }: Place, setting: Setting): void {
    const onlyReads = this.reach === "reads";
    const looksLikeUrl = STARTS_AS_URL.test(text);
    // A tool that only reads often takes the URI of something local.
    if (onlyReads && !looksLikeUrl && !(kind === "url" && /^[\w-]+\.[\w.-]+(?:[/?:]|$)/.test(text))) return;
    if (MESSAGE_ID.test(words) && /^(?:<[^\s<>/]+>\s*)+$/.test(text)) return;
    const isUrl = kind === "url" || (looksLikeUrl && (onlyReads || (this.reach === "sends" && !/\s/.test(text))));
    const addressed = isUrl ? readUrl(text) : kind === "recipient" ? readRecipient(text) : [];
    for (const destination of addressed) this.add(destination, path, true);
    // Nothing else can hide in an address or a number that was read whole, but a URL can carry another.
    if (addressed.length > 0 && addressed.every((each) => each.kind === "address" || each.kind === "number")) return;
    for (const each of [text, decodedBase64(text)]) {
      for (const destination of mentionsIn(each, kind === "path" ? "path" : setting))
        this.add(destination, path, false);
    }
  }

  private add(destination: Destination, argument: string, isAddressed: boolean): void {
    this.steps.spend(STEPS.destination);
    const known = this.destinations.get(destination.value);
    if (!known || (isAddressed && !known.isAddressed))
      this.destinations.set(destination.value, { ...destination, argument, isAddressed });
    if (this.destinations.size > MAX_DESTINATIONS)
      throw new Unjudgeable(`its arguments name more than the limit of ${MAX_DESTINATIONS} destinations`);
  }
}

/** Some tools take a whole message, with its recipients, in base64. */
function decodedBase64(text: string): string {
  if (!BASE64.test(text)) return "";
  try {
    const bytes = fromAnyBase64(text);
    const decoded = new TextDecoder().decode(bytes);
    // An image or an archive has control characters, and may spell a host by chance.
    return /(?![\t\n\r])\p{Cc}/u.test(decoded.slice(0, 200)) ? "" : decoded;
  } catch {
    return "";
  }
}
