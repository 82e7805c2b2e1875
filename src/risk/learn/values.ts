import { Decimal } from "../../json/decimal.ts";
import { stringify } from "../../json/stringify.ts";
import { OPEN_TO_ALL } from "../../policy/lint/intent.ts";
import { isComparable, type Scalar } from "../../policy/operators/value-set.ts";
import { Invalid } from "../../policy/read/readers.ts";
import { DIALECTS, type Dialect } from "../../policy/sql/dialect.ts";
import { refusalOf } from "../../policy/sql/read-only.ts";
import type { StepBudget } from "../../policy/step-budget.ts";
import { parseAddresses } from "../../policy/syntax/email.ts";
import { parseHost } from "../../policy/syntax/host.ts";
import { parsePath } from "../../policy/syntax/path.ts";
import { holdsToken } from "./copyable.ts";
import { Folders } from "./folders.ts";
import type { Room } from "./room.ts";

const MAX_CHOICES = 8;
const MAX_CHOICE_LENGTH = 100;
const MAX_DESTINATIONS = 20;
const STEPS_PER_CHARACTER = 20;
const NO_FUNCTIONS = new Set<string>();

/**
 * What all the texts, numbers and booleans of one argument have in common. Each member is dropped at the first value
 * that does not fit it. Values are read with the operators' own parsers, so an operator accepts all that a member sums up.
 */
export class Values {
  count = 0;
  range: { least: Decimal; most: Decimal } | undefined;
  /** How often each value came, by its JSON text. */
  choices: Map<string, number> | undefined = new Map();
  folders: Folders | undefined = new Folders();
  hosts: Set<string> | undefined = new Set();
  /** Domains, and single addresses at a domain where anybody can get one. */
  recipients: Set<string> | undefined = new Set();
  /** Those in which every value is SQL that only reads. */
  dialects = Object.keys(DIALECTS) as Dialect[];
  /** Any word parses as a host, and "/help" as a path. These hold only while the values give stronger evidence. */
  areUrls = true;
  areNestedPaths = true;

  add(value: Scalar, room: Room, steps: StepBudget): void {
    this.addNumber(value);
    if (this.choices && !addChoice(this.choices, value, room)) this.choices = undefined;
    const text = typeof value === "string" ? value : "";
    if (this.folders ?? this.hosts ?? this.recipients) steps.spend(text.length * STEPS_PER_CHARACTER);
    if (this.folders && !this.addPath(this.folders, text, room)) this.folders = undefined;
    if (this.hosts && !addAll(this.hosts, hostsIn(text), room)) this.hosts = undefined;
    if (this.recipients && !addAll(this.recipients, recipientsIn(text), room)) this.recipients = undefined;
    if (this.dialects.length > 0)
      this.dialects = this.dialects.filter((dialect) => text && !refusalOf(text, dialect, NO_FUNCTIONS, steps));
    this.areUrls &&= /^https?:\/\//i.test(text);
    this.count++;
  }

  private addNumber(value: Scalar): void {
    if (this.count > 0 && !this.range) return;
    const number = Decimal.from(value);
    const range = number && (this.range ?? { least: number, most: number });
    if (range && number.compare(range.least) < 0) range.least = number;
    if (range && number.compare(range.most) > 0) range.most = number;
    this.range = range;
  }

  private addPath(folders: Folders, text: string, room: Room): boolean {
    const path = parsePath(text);
    if (path instanceof Invalid) return false;
    this.areNestedPaths &&= path.names.length > 1;
    return folders.add(path, room);
  }
}

function addChoice(choices: Map<string, number>, value: Scalar, room: Room): boolean {
  const text = stringify(value);
  const count = choices.get(text);
  const fits = count === undefined && choices.size < MAX_CHOICES && text.length <= MAX_CHOICE_LENGTH;
  const key = count === undefined ? fits && isComparable(value) && room.keep(text) : text;
  if (key) choices.set(key, (count ?? 0) + 1);
  return Boolean(key);
}

function addAll(members: Set<string>, added: string[] | undefined, room: Room): boolean {
  for (const member of added ?? []) {
    if (members.has(member)) continue;
    const kept = members.size < MAX_DESTINATIONS && !holdsToken(member) && room.keep(member);
    if (!kept) return false;
    members.add(kept);
  }
  return added !== undefined;
}

function hostsIn(text: string): string[] | undefined {
  const target = parseHost(text);
  if (target instanceof Invalid) return undefined;
  const { host, port } = target;
  // Other ports of a local host are other services.
  const isUsual = port === undefined || ((port === 80 || port === 443) && /\.\D+$/.test(host));
  return [isUsual ? host : `${host}:${port}`];
}

function recipientsIn(text: string): string[] | undefined {
  const addresses = parseAddresses(text);
  if (addresses instanceof Invalid) return undefined;
  return addresses.map((address) => {
    const domain = address.slice(address.indexOf("@") + 1);
    return OPEN_TO_ALL.test(domain) ? address : `@${domain}`;
  });
}
