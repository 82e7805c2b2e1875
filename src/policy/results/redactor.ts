import { Splicer } from "../../json/strings.ts";
import { offsetsIn } from "../../text/escapes.ts";
import { Glob } from "../glob.ts";
import { MASK, maskOf } from "../secrets.ts";
import { StepBudget, Unjudgeable } from "../step-budget.ts";
import { filterBlob } from "./blob.ts";
import { JSON_ESCAPE, NESTED_ESCAPE, withoutNestedEscapes } from "./escaped.ts";
import { afterBlanks, afterToken, afterValue, nextJson, stringOf } from "./json-text.ts";
import { findersOf, MAY_BE_PERSONAL, NAMED_MEMBERS, type NamedMember } from "./personal.ts";
import { regexFinder } from "./regex.ts";
import type { ResultRules } from "./rules.ts";
import { isTyped, type MessageShape, shapeOfMember } from "./shapes.ts";
import { type Finder, merged, type Spans, spansIn } from "./spans.ts";

const MAX_NESTED_STRINGS = 8;
/** These two bound memory: a string within a string is decoded once for each, and a mask can be longer than its match. */
const MAX_DECODED = 32 * 1024 * 1024;
const MAX_GROWTH = 8 * 1024 * 1024;
/** A regex is also tried on `"key": value`, if that is no longer than this. */
const MAX_MEMBER_LENGTH = 4096;

const REST_WITHHELD = "[redacted: the rest is not valid JSON and names a member that the policy drops]";
/** CSV doubles the quotes of the JSON in a field. */
const END_OF_KEY = /(?:""?|')\s*:/g;

/** Takes the changes to a text, from left to right. */
type Edit = (start: number, end: number, replacement: string) => void;

/** An object or array that is being read. */
interface Container {
  shape: MessageShape;
  isObject: boolean;
  /** Set within a member such as `password`. */
  named: NamedMember | undefined;
  hasMembers: boolean;
  changedKeys: number;
}

/**
 * Masks and drops within one message. It edits the JSON text in place of building its value, so all else stays as it
 * was written. A change within a string is mapped back through the escapes of each string around it.
 */
export class Redactor {
  private readonly regexes: Finder[];
  private readonly finders: Finder[];
  private readonly drop: Glob[];
  private readonly named: NamedMember[];
  private depth = 0;
  private decoded = 0;

  static async of(rules: ResultRules): Promise<Redactor> {
    return new Redactor(rules, await findersOf(rules.kinds));
  }

  private constructor({ kinds, patterns, drop }: ResultRules, personal: Finder[]) {
    const steps = new StepBudget();
    this.regexes = patterns.map((pattern) => regexFinder(pattern, steps));
    this.finders = [...personal, ...this.regexes];
    this.drop = drop.map((name) => new Glob(name));
    this.named = NAMED_MEMBERS.filter(({ kind }) => kinds.includes(kind));
  }

  /** Takes valid JSON and returns valid JSON. */
  filter(json: string, shape: MessageShape): string {
    return edited(json, (edit) => this.json(json, 0, json.length, shape, edit));
  }

  private json(json: string, from: number, to: number, root: MessageShape, edit: Edit): void {
    const outer: Container[] = [];
    let parent: Container = { shape: root, isObject: false, named: undefined, hasMembers: false, changedKeys: 0 };
    let previousEnd = from;
    for (let at = afterBlanks(json, from); at < to; at = afterBlanks(json, at)) {
      if (json[at] === "," || json[at] === "}" || json[at] === "]") {
        if (json[at++] === ",") continue;
        parent = outer.pop() ?? parent;
        previousEnd = at;
        continue;
      }
      let { shape, named } = parent;
      const keyStart = at;
      if (parent.isObject) {
        const token = json.slice(at, afterToken(json, at));
        const key = stringOf(token);
        const own = shapeOfMember(shape, key);
        at = afterBlanks(json, afterBlanks(json, at + token.length) + 1);
        if (!own && this.drops(key)) {
          at = afterValue(json, at);
          // A member goes with the comma before it, and the first with the comma after it.
          const next = afterBlanks(json, at);
          if (!parent.hasMembers && json[next] === ",") at = afterBlanks(json, next + 1);
          edit(parent.hasMembers ? previousEnd : keyStart, at, "");
          previousEnd = at;
          continue;
        }
        if (!own) {
          this.key(token, keyStart, parent, edit);
          named = named?.kind === "password" ? named : (this.named.find(({ name }) => name.test(key)) ?? named);
        }
        shape = own ?? "data";
        parent.hasMembers = true;
      }
      const start = at;
      at = shape === "opaque" ? afterValue(json, at) : afterToken(json, at);
      previousEnd = at;
      if (shape === "opaque") continue;
      if (json[start] === "{" || json[start] === "[") {
        outer.push(parent);
        parent = { shape, named, isObject: json[start] === "{", hasMembers: false, changedKeys: 0 };
      } else if (!"tfn".includes(json.charAt(start))) {
        const token = json.slice(start, at);
        const mask = !isTyped(shape) && this.maskOfValue(token, named, json.slice(keyStart, at));
        if (mask) edit(start, at, `"${mask}"`);
        else if (json[start] === '"') this.string(token, start, shape, edit);
      }
    }
  }

  private drops(key: string): boolean {
    return this.drop.some((glob) => glob.matches(key));
  }

  /** Keys that are masked alike are numbered, since a parser would keep only one of them. */
  private key(token: string, start: number, parent: Container, edit: Edit): void {
    let isChanged = false;
    this.string(token, start, "data", (...change) => {
      isChanged = true;
      edit(...change);
    });
    const end = start + token.length - 1;
    if (isChanged && ++parent.changedKeys > 1) edit(end, end, ` (${parent.changedKeys})`);
  }

  /** The mask for a string or number that is replaced whole. `member` is its text, with its key if it has one. */
  private maskOfValue(token: string, named: NamedMember | undefined, member: string): string | undefined {
    const isString = token[0] === '"';
    if (named?.value.test(isString ? stringOf(token) : token)) return maskOf(named.kind);
    const mask = isString ? undefined : this.spans(token)?.()?.mask;
    const valueStart = member.length - token.length;
    if (mask || valueStart === 0 || this.regexes.length === 0 || member.length > MAX_MEMBER_LENGTH) return mask;
    return this.crossings(member)(valueStart + (isString ? 1 : 0), valueStart - 1) ? MASK : undefined;
  }

  /** Tells whether a regex matches across an offset, from `latestStart` or before. Ask in ascending order. */
  private crossings(text: string): (offset: number, latestStart: number) => boolean {
    const next = spansIn(text, this.regexes);
    let span = next?.();
    return (offset, latestStart) => {
      while (span && span.end <= offset) span = next?.();
      return span !== undefined && span.start <= latestStart;
    };
  }

  private string(token: string, start: number, shape: MessageShape, edit: Edit): void {
    const copied = token.includes("\\") ? token.length : 0;
    this.decoded += copied;
    if (++this.depth > MAX_NESTED_STRINGS)
      throw new Unjudgeable(`it has JSON within strings deeper than the limit of ${MAX_NESTED_STRINGS} levels`);
    if (this.decoded > MAX_DECODED)
      throw new Unjudgeable("its strings within strings take more than the limit of 32 MiB to decode");
    const text = stringOf(token);
    const kept = shape instanceof RegExp ? (shape.exec(text)?.[0].length ?? 0) : 0;
    const offsetOf = copied ? offsetsIn(token, JSON_ESCAPE) : Number;
    const within: Edit = (from, to, replacement) =>
      edit(
        start + offsetOf(1 + kept + from),
        start + offsetOf(1 + kept + to),
        JSON.stringify(replacement).slice(1, -1),
      );
    if (shape !== "blob") this.text(text.slice(kept), within);
    else {
      const blob = filterBlob(text, (content) => edited(content, (change) => this.text(content, change)));
      if (blob !== text) within(0, text.length, blob);
    }
    this.decoded -= copied;
    this.depth--;
  }

  /** A text is prose with any number of JSON values in it. */
  private text(text: string, edit: Edit): void {
    let at = 0;
    let isCrossed: ReturnType<Redactor["crossings"]> | undefined;
    for (let json = nextJson(text, 0); json; json = nextJson(text, json.end)) {
      // A match that runs into the JSON would be missed if the text were divided there.
      isCrossed ??= this.crossings(text);
      if (isCrossed(json.start, json.start)) continue;
      if (!this.prose(text, at, json.start, edit)) return;
      this.json(text, json.start, json.end, "data", edit);
      at = json.end;
    }
    this.prose(text, at, text.length, edit);
  }

  /** Returns false if it removed the rest of the text, because there is no telling where a dropped value ends. */
  private prose(text: string, from: number, to: number, edit: Edit): boolean {
    if (from === to) return true;
    const prose = text.slice(from, to);
    const plain = withoutNestedEscapes(prose);
    const dropped = this.droppedNameIn(plain);
    const stop = dropped === undefined ? Infinity : offsetsIn(prose, NESTED_ESCAPE)(dropped);
    let next = this.spans(prose);
    // A backslash may start an escape or be part of a path, so both readings are searched.
    const escaped = plain === prose ? undefined : this.spans(plain);
    if (escaped) {
      const offsetOf = offsetsIn(prose, NESTED_ESCAPE);
      const mapped: Spans = () => {
        const span = escaped();
        return span && { start: offsetOf(span.start), end: offsetOf(span.end), mask: span.mask };
      };
      next = next ? merged([mapped, next]) : mapped;
    }
    for (let span = next?.(); span && span.start < stop; span = next?.())
      edit(from + span.start, from + Math.min(span.end, stop), span.mask);
    if (dropped !== undefined) edit(from + stop, text.length, REST_WITHHELD);
    return dropped === undefined;
  }

  private spans(text: string): Spans | undefined {
    return spansIn(text, MAY_BE_PERSONAL.test(text) ? this.finders : this.regexes);
  }

  /** Where the first dropped member starts, in JSON that is broken or is written with single quotes. */
  private droppedNameIn(text: string): number | undefined {
    if (this.drop.length === 0) return undefined;
    END_OF_KEY.lastIndex = 1;
    for (let match = END_OF_KEY.exec(text); match; match = END_OF_KEY.exec(text)) {
      const opening = text.lastIndexOf(text.charAt(match.index), match.index - 1);
      if (opening !== -1 && this.drops(text.slice(opening + 1, match.index))) return opening;
    }
    return undefined;
  }
}

function edited(text: string, change: (edit: Edit) => void): string {
  const output = new Splicer(text);
  change((start, end, replacement) => {
    output.replace(start, end, replacement);
    if (output.growth > MAX_GROWTH) throw new Unjudgeable("its masks would add more than the limit of 8 MiB to it");
  });
  return output.finish();
}
