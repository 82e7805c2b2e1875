import { wordSet } from "../../text/strings.ts";
import type { ParsedTool } from "./reading.ts";
import { type Ground, inName, Terms } from "./terms.ts";

// An address in a result may come to count as known, so this errs towards saying that outsiders wrote it.

/** What only the user or their team enters. */
const KEPT =
  new Terms(`contact address_book addressbook phonebook colleague coworker teammate employee staff team_member
  payee beneficiary iban`);
/** One of these may be a stranger's public page, so only the user's own or the list of a whole team counts. */
const PEOPLE = new Terms("user member profile account");
const OWN = new Terms("my me current own authenticated whoami");
const PUBLIC = new Terms(`public web online social linkedin twitter github company business restaurant hotel shop store
  place lead prospect customer enrich form other suggested follower following trending top popular random`);
/** Words that may follow the thing and still name it: `get_user_info`. */
const ASPECTS = wordSet("info information detail list all get search find read lookup profile data");
const PREPOSITIONS = wordSet("by for from in of with");
const PAGING = /^(?:limit|offset|page\w*|per_page|cursor|max_\w+|count|fields|select|sort\w*|order\w*)$/;
const TEAMS = /^(?:team|workspace|org|organization|group|channel|project)(?:_(?:id|name|slug))?$/;

export function groundOfOwnRecords({ name, nouns, parameters }: ParsedTool): Ground | undefined {
  if (PUBLIC.find(nouns.name) || PUBLIC.find(nouns.opening)) return undefined;
  const end = nouns.name.findIndex((word) => PREPOSITIONS.has(word));
  const words = nouns.name.slice(0, end === -1 ? undefined : end);
  // In `get_contact_notes` the result is notes.
  const head = words.findLastIndex((word) => !ASPECTS.has(word));
  const last = words.slice(Math.max(head, 0));
  const kept = KEPT.find(last) ?? KEPT.find(words.slice(Math.max(head - 1, 0)))?.match(/.* .*/)?.[0];
  if (kept) return inName(kept);
  const choosing = parameters.filter(({ key, type }) => type !== "boolean" && !PAGING.test(key));
  const isTeam = /^(?:users|members)$/.test(name[head] ?? "") && choosing.every(({ key }) => TEAMS.test(key));
  if (nouns.name.includes("search") || name[head] === "accounts" || (choosing.length > 0 && !isTeam)) return undefined;
  return inName(PEOPLE.find(last) ?? OWN.find(last));
}
