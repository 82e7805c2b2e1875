import { asObject, parseJson } from "../../json/parse.ts";
import { isObject, type Json, type JsonObject, listOf, own, unescapeStep } from "../../json/value.ts";
import { percentDecoded } from "../../text/escapes.ts";
import { quote } from "../../text/strings.ts";
import { StepBudget, Unjudgeable } from "../step-budget.ts";
import { EcmaPattern } from "./ecma-pattern.ts";
import { declaredTypes } from "./scalars.ts";
import { Validation } from "./validation.ts";

const STEPS_PER_VARIANT = 50;
const MAX_KEPT_INSTRUCTIONS = 20_000;

/** A tool's `inputSchema`. It is a server's text, so nothing in it is trusted to be well-formed or cheap. */
export class InputSchema {
  private readonly patterns = new Map<string, EcmaPattern>();

  /** `root` must be fully parsed. */
  constructor(readonly root: Json) {}

  static ofDefinition(text: string): InputSchema {
    return new InputSchema(asObject(parseJson(text))?.inputSchema ?? {});
  }

  /** Throws `Unjudgeable`. */
  missingArguments(args: Json, steps = new StepBudget()): string | undefined {
    const given = asObject(args) ?? {};
    const required = this.variants(this.root, steps, ["allOf"]).flatMap((variant) => listOf(variant.required));
    steps.spend(required.length * STEPS_PER_VARIANT);
    const missing = required
      .filter((name) => typeof name === "string")
      .filter((name) => own(given, name) === undefined || (own(given, name) === null && !this.mayBeNull(name, steps)));
    return missing.length > 0 ? `it requires ${missing.slice(0, 10).map(quote).join(", ")}` : undefined;
  }

  /** What is wrong with the arguments, if anything. Throws `Unjudgeable`. */
  check(args: Json, steps: StepBudget): string | undefined {
    return new Validation(this, steps).check(this.root, args, "args");
  }

  /** Follows a reference within the schema. Nothing is ever fetched. */
  resolve(reference: string): Json | undefined {
    if (reference !== "#" && !reference.startsWith("#/")) return undefined;
    let target: Json | undefined = this.root;
    for (const step of reference.split("/").slice(1)) {
      const key = unescapeStep(percentDecoded(step));
      target = Array.isArray(target) ? target[Number(key)] : isObject(target) ? own(target, key) : undefined;
    }
    return target;
  }

  /** A schema together with those it refers to or combines with the given keywords. */
  variants(schema: Json | undefined, steps: StepBudget, keywords = ["allOf", "anyOf", "oneOf"]): JsonObject[] {
    const found = new Set(isObject(schema) ? [schema] : []);
    for (const each of found) {
      const reference = typeof each.$ref === "string" ? each.$ref : "";
      const combined = keywords.flatMap((keyword) => listOf(each[keyword]));
      steps.spend((1 + combined.length + reference.length) * STEPS_PER_VARIANT);
      for (const next of [this.resolve(reference), ...combined]) if (isObject(next)) found.add(next);
    }
    return [...found];
  }

  /** The forms of a schema, together with those of its items. */
  withItems(schemas: (Json | undefined)[], steps: StepBudget): JsonObject[] {
    const variants = schemas.flatMap((schema) => this.variants(schema, steps));
    return [...variants, ...variants.flatMap(({ items }) => this.variants(items, steps))];
  }

  pattern(source: string, steps: StepBudget): EcmaPattern {
    const pattern = this.patterns.get(source) ?? EcmaPattern.compile(source, steps);
    if (typeof pattern === "string")
      throw new Unjudgeable(`its schema has the pattern ${quote(source)}, which RE2 cannot run: ${pattern}`);
    if (!this.patterns.has(source)) this.keep(source, pattern);
    return pattern;
  }

  private keep(source: string, pattern: EcmaPattern): void {
    const kept = this.patterns.values().reduce((sum, { size }) => sum + size + 100, 0);
    if (kept > MAX_KEPT_INSTRUCTIONS) this.patterns.clear();
    this.patterns.set(source, pattern);
  }

  /** Only if one of the argument's forms names null: a schema that says nothing does not make null a value. */
  private mayBeNull(name: string, steps: StepBudget): boolean {
    const namesNull = (variant: JsonObject): boolean =>
      variant.nullable === true ||
      variant.const === null ||
      listOf(variant.enum).includes(null) ||
      declaredTypes(variant).includes("null");
    return this.variants(this.root, steps)
      .flatMap(({ properties }) => this.variants(isObject(properties) ? own(properties, name) : undefined, steps))
      .some(namesNull);
  }
}
