// What a message from a server means for the `flow` rule: whether it exposes the agent, and what it makes known.

import { stringify } from "../../json/stringify.ts";
import { keysAndValuesIn } from "../../json/strings.ts";
import type { Json, JsonObject } from "../../json/value.ts";
import { DAY_MS } from "../../text/durations.ts";
import { kindOf, wordsOf } from "../argument-kinds.ts";
import type { Digester, Observation } from "../observation.ts";
import type { FlowCheck } from "./check.ts";
import { type Destination, keyOf, MAX_DESTINATION_LENGTH, readRecipient } from "./destination.ts";
import { type Field, fieldsOfJson, isDatum, isLabel, partsOf } from "./free-text.ts";
import { mentionsIn } from "./mentions.ts";

const KEEP_MS = { field: 30 * DAY_MS, mention: DAY_MS };
/** For each message. What is left out stays unknown, or has no origin to show. */
const MAX_OBSERVATIONS = 200;
const MAX_SCANNED_CHARACTERS = 200_000;
/**
 * Many labels can spell out an order together. Keys get more room, since a record has many, and labels of several
 * words get less.
 */
const MAX_WORDS = { values: 16, keys: 64, phrases: 4 };
/** The protocol's own words, which every message has. */
const ENVELOPE = new Set(["text", "complete"]);

export interface Reading {
  exposes: boolean;
  /** The destinations that it makes known. */
  observations: Observation[];
  /** Finds the destinations whose origin it is. They only explain a later refusal, so the search can wait. */
  origins(): Observation[];
}

export interface Request {
  args: Json;
  /** Whether the agent was exposed when it made the call. */
  wasExposed: boolean;
  digest: Digester;
  /** False for a destination whose origin was recorded a moment ago. */
  isFirstMention?(value: string): boolean;
}

/** `isSuccess` is true for the result of a call that succeeded. Only such a result can make a destination known. */
export function readMessage(
  { writers, withinMs }: FlowCheck,
  body: JsonObject,
  isSuccess: boolean,
  request: Request,
): Reading {
  const json = stringify(body);
  const exposes = writers !== "trusted" && hasFreeText(fieldsOfJson(json), writers);
  const observe = (kind: "field" | "mention", found: Iterable<Destination>): Observation[] => {
    const candidates = new Map<string, Destination>();
    for (const destination of found) {
      if (destination.value.length <= MAX_DESTINATION_LENGTH) candidates.set(keyOf(destination), destination);
      if (candidates.size === MAX_OBSERVATIONS) break;
    }
    if (candidates.size === 0) return [];
    const isEcho = echoTest(request.args, kind === "field" && writers === "trusted" && request.wasExposed);
    const keepMs = Math.max(KEEP_MS[kind], withinMs);
    return [...candidates].flatMap(([key, each]) =>
      isEcho(each) ? [] : { kind, digest: request.digest(key), keepMs },
    );
  };
  if (writers !== "outsiders" && !exposes)
    return {
      exposes,
      observations: isSuccess ? observe("field", wholeFields(fieldsOfJson(json))) : [],
      origins: () => [],
    };
  const origins = (): Observation[] => observe("mention", mentioned(json, request));
  // A large message is searched at once, so that nothing holds on to it.
  const found = json.length > MAX_SCANNED_CHARACTERS && origins();
  return { exposes, observations: [], origins: found ? constant(found) : origins };
}

function constant<T>(value: T): () => T {
  return () => value;
}

function hasFreeText(fields: Iterable<Field>, writers: "insiders" | "outsiders"): boolean {
  const words = { values: new Set<string>(), keys: new Set<string>(), phrases: new Set<string>() };
  for (const { text, isKey } of fields) {
    if (isDatum(text) || ENVELOPE.has(text) || /^io\.modelcontextprotocol\/\w{1,20}$/.test(text)) continue;
    if (!isLabel(text, writers)) return true;
    if (writers === "insiders") continue;
    const [place, phrase] = [isKey ? "keys" : "values", text.toLowerCase().split(/\s+/)] as const;
    for (const part of partsOf(text)) words[place].add(part.toLowerCase());
    for (const word of phrase.length > 1 ? phrase : []) words.phrases.add(word);
    if (words[place].size > MAX_WORDS[place] || words.phrases.size > MAX_WORDS.phrases) return true;
  }
  return false;
}

function* mentioned(json: string, { isFirstMention }: Request): Generator<Destination> {
  let left = MAX_SCANNED_CHARACTERS;
  for (const { text } of keysAndValuesIn(json)) {
    for (const destination of text.length > 4 ? mentionsIn(text.slice(0, left)) : [])
      if (isFirstMention?.(destination.value) ?? true) yield destination;
    left -= text.length + 10;
    if (left <= 0) return;
  }
}

function* wholeFields(fields: Iterable<Field>): Generator<Destination> {
  let [key, left] = ["", MAX_SCANNED_CHARACTERS];
  for (const { text, isKey } of fields) {
    left -= text.length + 10;
    if (left < 0) return;
    if (isKey) key = text;
    if (isKey || text === "" || ENVELOPE.has(text) || text.length > MAX_DESTINATION_LENGTH) continue;
    for (const destination of readRecipient(text)) {
      // Bare digits count only under a recipient's or an id's key, since an agent can put digits into any name.
      if (/^[\d\s-]+$/.test(text) && kindOf(key, []) !== "recipient" && !/\bid$/.test(wordsOf(key))) continue;
      if (destination.kind !== "other") yield destination;
      else if (isLabel(text, "insiders")) {
        const [mention] = mentionsIn(text, kindOf(key, []) === "url" ? "message" : "file");
        yield mention?.value === text.toLowerCase() ? mention : destination;
      }
    }
  }
}

/**
 * A tool may repeat its arguments, so an agent could write a field itself. A trusted tool may also join or decode
 * them, so with `mayDecode` no address counts that is short enough to have come from the arguments.
 */
function echoTest(args: Json, mayDecode: boolean): (destination: Destination) => boolean {
  const json = stringify(args);
  if (json.length > MAX_SCANNED_CHARACTERS) return () => true;
  const values = [...keysAndValuesIn(json)].flatMap(({ text, isKey }) => (isKey ? [] : text));
  const given = [values.join(""), json].map(lettersOf);
  const room = values.reduce((sum, text) => sum + (isDatum(text) ? 0 : text.length), 0);
  return ({ kind, value }) => {
    const letters = lettersOf(value);
    return given.some((each) => each.includes(letters)) || (mayDecode && kind !== "other" && room >= value.length);
  };
}

function lettersOf(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "");
}
