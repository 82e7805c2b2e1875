import { asObject, parseJson } from "../../json/parse.ts";
import { messageOf, quote } from "../../json/text.ts";
import { isObject, type Json, type JsonObject, own } from "../../json/value.ts";
import { type Effort, Unjudgeable } from "../effort.ts";
import { EcmaPattern } from "./ecma-pattern.ts";
import { Validation } from "./validation.ts";

export const STEPS_PER_COMPILED_INSTRUCTION = 2000;

/** A tool's `inputSchema`. It is a server's text, so nothing in it is trusted to be well-formed or cheap. */
export class InputSchema {
  private readonly patterns = new Map<string, EcmaPattern>();

  /** `root` must be fully parsed. */
  constructor(readonly root: Json) {}

  static ofDefinition(text: string): InputSchema {
    return new InputSchema(asObject(parseJson(text))?.inputSchema ?? {});
  }

  missingArguments(args: Json): string | undefined {
    const given = asObject(args) ?? {};
    const missing = this.variants(this.root, ["allOf"])
      .flatMap(({ required }) => (Array.isArray(required) ? required : []))
      .filter((name) => typeof name === "string")
      .filter((name) => own(given, name) === undefined || (own(given, name) === null && !this.mayBeNull(name)));
    return missing.length > 0 ? `it requires ${missing.slice(0, 10).map(quote).join(", ")}` : undefined;
  }

  /** What is wrong with the arguments, if anything. Throws `Unjudgeable`. */
  check(args: Json, effort: Effort): string | undefined {
    return new Validation(this, effort).check(this.root, args, "args");
  }

  /** Follows a reference within the schema. Nothing is ever fetched. */
  resolve(reference: string): Json | undefined {
    if (reference !== "#" && !reference.startsWith("#/")) return undefined;
    let target: Json | undefined = this.root;
    for (const step of reference.split("/").slice(1)) {
      const key = safeDecode(step).replaceAll("~1", "/").replaceAll("~0", "~");
      target = Array.isArray(target) ? target[Number(key)] : isObject(target) ? own(target, key) : undefined;
    }
    return target;
  }

  /** A schema together with those it refers to or combines with the given keywords. */
  variants(schema: Json | undefined, keywords = ["allOf", "anyOf", "oneOf"]): JsonObject[] {
    const found = new Set(isObject(schema) ? [schema] : []);
    for (const each of found) {
      const referred = typeof each.$ref === "string" ? this.resolve(each.$ref) : undefined;
      for (const next of [referred, ...keywords.flatMap((keyword) => each[keyword])]) {
        if (isObject(next)) found.add(next);
      }
    }
    return [...found];
  }

  pattern(source: string, effort: Effort): EcmaPattern {
    let pattern = this.patterns.get(source);
    if (pattern) return pattern;
    try {
      pattern = new EcmaPattern(source);
    } catch (error) {
      throw new Unjudgeable(`its schema has the pattern ${quote(source)}, which RE2 cannot run: ${messageOf(error)}`);
    }
    effort.spend(pattern.size * STEPS_PER_COMPILED_INSTRUCTION);
    if (this.patterns.size >= 64) this.patterns.clear();
    this.patterns.set(source, pattern);
    return pattern;
  }

  private mayBeNull(name: string): boolean {
    return this.variants(this.root)
      .flatMap(({ properties }) => this.variants(isObject(properties) ? own(properties, name) : undefined))
      .some(({ type, nullable }) => nullable === true || [type].flat().includes("null"));
  }
}

function safeDecode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
