// Scoring every match of a common word takes too long. So matches are ranked in tiers, and within a tier by their id,
// which puts short names first and is the order in which FTS5 finds them. A search can then stop at a full page.
import type { Category } from "../../policy/category.ts";
import type { ToolRecord } from "../../risk/record.ts";
import type { Severity } from "../../risk/tool.ts";
import { wordSet } from "../../text/strings.ts";
import type { Database } from "../database.ts";
import { fingerprint, partsIn, type Word, wordsIn } from "./words.ts";

/** Matches are counted, and can be paged through, up to here. */
export const MAX_MATCHES = 10_000;
const MAX_INDEXED_LENGTH = 10_000;
const MAX_QUERY_LENGTH = 300;
const MAX_QUERY_PARTS = 12;
const PREFIX_LENGTHS = { min: 3, max: 20 };
const STOP_WORDS = wordSet("a an and for from in is of on or that the to with");

/** A prefix on each term says where the word occurs, which is faster than FTS5's columns. Words contain no colon. */
const IN_NAME = "n:";
const IN_NAME_OR_SERVER = "h:";
const ANYWHERE = "";
const EVERY_TOOL = "all:";

export interface SearchFilters {
  category?: Category | undefined;
  severity?: Severity | undefined;
  attack?: string | undefined;
  /** The id of the server. */
  server?: number | undefined;
}

/** Builds a tool's id with its name's word count in the high bits, so that short names sort first. */
export function rankedId(name: string, sequence: number): number {
  return Math.min(partsIn(name).length || 99, 99) * 2 ** 40 + sequence;
}

/** The `search` table. */
export class SearchIndex {
  constructor(private readonly db: Database) {}

  /** Callers should add in ascending order of id, because FTS5 starts a new segment whenever an id is lower. */
  add(id: number, record: ToolRecord, server: { id: number; name: string }): void {
    const { name, description, parameters, category, severity, attacks } = record;
    const heading = `${name} ${server.name}`;
    const body = [description, parameters.map((each) => each.name).join(" ")].map((text) =>
      text.slice(0, MAX_INDEXED_LENGTH),
    );
    const terms = [
      ...[EVERY_TOOL, exactTerm(name)],
      ...[{ category, severity, server: server.id }, ...attacks.map((attack) => ({ attack }))].flatMap(filterTerms),
      ...termsOf(name, IN_NAME),
      ...termsOf(heading, IN_NAME_OR_SERVER),
      ...termsOf(heading, ANYWHERE).flatMap(prefixesOf).map(prefixTerm),
      ...termsOf([heading, ...body].join(" "), ANYWHERE),
    ];
    this.db.run("INSERT INTO search (rowid, terms) VALUES (CAST(? AS INTEGER), ?)", id, terms.join(" "));
  }

  remove(id: number): void {
    this.db.run("DELETE FROM search WHERE rowid = CAST(? AS INTEGER)", id);
  }

  /** The first `count` matches, best first. `total` is one more than `MAX_MATCHES` if there are more than that. */
  find(text: string, filters: SearchFilters, count: number): { ids: number[]; total: number } {
    const tiers = tiersOf(text.trim()).map((tier) => all([tier, ...filterTerms(filters).map(quoted)]));
    const matching = "SELECT rowid FROM search WHERE search MATCH ? ORDER BY rowid LIMIT ?";
    const total = this.db.value<number>(`SELECT count(*) FROM (${matching})`, tiers.at(-1) ?? "", MAX_MATCHES + 1) ?? 0;
    const wanted = Math.min(count, total, MAX_MATCHES);
    const ids = new Set<number>();
    for (const tier of tiers) {
      if (ids.size >= wanted) break;
      const list = this.db.value<string>(`SELECT json_group_array(rowid) FROM (${matching})`, tier, wanted);
      for (const id of JSON.parse(list ?? "[]")) ids.add(id);
    }
    return { ids: [...ids].slice(0, wanted), total };
  }
}

/** Builds FTS5 queries from narrowest to widest. Every word is quoted, so user text cannot act as query syntax. */
function tiersOf(text: string): string[] {
  if (text === "") return [quoted(EVERY_TOOL)];
  const exact = quoted(exactTerm(text.slice(0, MAX_QUERY_LENGTH)));
  const words = keywordsOf(text.slice(0, MAX_QUERY_LENGTH));
  if (words.length === 0) return [exact];

  const eachIn = (place: string): string[] => words.map((word) => wordQuery(word, place));
  // A prefix such as `kube` matches only within names. In descriptions it would match too much.
  const eachOrPrefixIn = (place: string): string[] =>
    words.map((word) => any([wordQuery(word, place), quoted(prefixTerm(word.whole))]));
  const anywhere = all(eachOrPrefixIn(ANYWHERE));
  return [
    exact,
    all(eachIn(IN_NAME)),
    all(eachOrPrefixIn(IN_NAME_OR_SERVER)),
    ...(words.length > 1 ? [all([any(eachIn(IN_NAME)), anywhere])] : []),
    anywhere,
  ];
}

function keywordsOf(text: string): Word[] {
  const words = [...new Map(wordsIn(text).map((word) => [word.whole, word])).values()];
  const significant = words.filter(({ whole }) => !STOP_WORDS.has(whole));
  let room = MAX_QUERY_PARTS;
  return (significant.length > 0 ? significant : words).flatMap(({ whole, parts }) => {
    const kept = parts.slice(0, room);
    room -= kept.length;
    return kept.length > 0 ? [{ whole, parts: kept }] : [];
  });
}

function wordQuery({ whole, parts }: Word, place: string): string {
  const inOne = quoted(place + whole);
  return parts[0] === whole ? inOne : any([inOne, all(parts.map((part) => quoted(place + part)))]);
}

function termsOf(text: string, place: string): string[] {
  return Array.from(new Set(wordsIn(text).flatMap(({ whole, parts }) => [whole, ...parts])), (word) => place + word);
}

/** Prefixes are indexed as terms, because FTS5's own `word*` reads all its matches before it returns one. */
function prefixesOf(word: string): string[] {
  const { min, max } = PREFIX_LENGTHS;
  const letters = Array.from(word).slice(0, -1).slice(0, max);
  return letters.map((_, index) => letters.slice(0, index + 1).join("")).slice(min - 1);
}

/** This term and those below end in a colon, so that the stemmer does not change them. */
function prefixTerm(letters: string): string {
  return `begins:${letters}:`;
}

/** Gives the same term for every spelling of a name, such as `getUser` and `get_user`. */
function exactTerm(name: string): string {
  return `exact:${partsIn(name).join("-") || fingerprint(name)}:`;
}

function filterTerms(filters: SearchFilters): string[] {
  return Object.entries(filters).flatMap(([name, value]) => (value === undefined ? [] : `${name}:${value}:`));
}

const quoted = (term: string): string => `"${term}"`;
const all = (queries: string[]): string => `(${queries.join(" AND ")})`;
const any = (queries: string[]): string => `(${queries.join(" OR ")})`;
