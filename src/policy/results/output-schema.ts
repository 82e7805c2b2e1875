// The official clients refuse structured content that does not fit the tool's outputSchema. So the schema that an agent
// sees allows what the rules can make of a result that fitted, and keeps the rest.
import { asArray, asObject, open } from "../../json/parse.ts";
import { isObject, type Json, type JsonObject, own, unescapeStep, without } from "../../json/value.ts";
import { Glob } from "../glob.ts";
import { maskSecrets } from "../secrets.ts";
import { StepBudget, Unjudgeable } from "../step-budget.ts";
import { ELLIPSIS } from "./cut.ts";
import { type ResultRules, redacts } from "./rules.ts";

const words = (text: string): string[] => text.split(" ");

/** Keywords that masking or cutting a value can make pass or fail. */
const UNRELIABLE = words(
  "not if then else uniqueItems contains minContains maxContains minProperties dependencies dependentRequired " +
    "dependentSchemas unevaluatedProperties unevaluatedItems discriminator contentSchema",
);
const ABOUT_STRINGS = words(
  "enum const format pattern minLength maxLength formatMinimum formatMaximum formatExclusiveMinimum formatExclusiveMaximum",
);
const SUBSCHEMAS = words("items prefixItems additionalItems additionalProperties propertyNames allOf anyOf oneOf");
const SUBSCHEMAS_BY_NAME = words("properties patternProperties $defs definitions");

/** Returns undefined for what is not a schema. */
export function relaxOutputSchema(rules: ResultRules, schema: Json): Json | undefined {
  if (!asObject(schema)) return undefined;
  const relaxer = new Relaxer(rules);
  const relaxed = relaxer.relax(schema) as JsonObject;
  // A reference into a part that was removed would keep the schema from compiling.
  for (const each of relaxer.referring) if (isDangling(String(each.$ref), relaxed)) delete each.$ref;
  // Clients keep validators by `$id`, and another tool may have the same schema under other rules.
  if (relaxer.referring.every(({ $ref = "#" }) => String($ref).startsWith("#"))) delete relaxed.$id;
  return relaxed;
}

function isDangling(reference: string, root: JsonObject): boolean {
  if (!reference.startsWith("#/")) return false;
  const steps = [...new URLSearchParams(`=${reference.slice(2).replace(/[+&]/g, encodeURIComponent)}`).values()];
  let target: Json | undefined = root;
  for (const step of steps.join().split("/")) {
    const key = unescapeStep(step);
    target = asArray(target)?.[Number(key)] ?? own(asObject(target) ?? {}, key);
  }
  return target === undefined;
}

class Relaxer {
  readonly referring: JsonObject[] = [];
  private readonly steps = new StepBudget();
  private readonly drop: Glob[];
  private readonly masksNumbers: boolean;
  /** What every changed string has in it: a mask, JSON that may have lost a member, or the end of a cut. */
  private readonly changed: JsonObject;

  constructor(private readonly rules: ResultRules) {
    this.drop = rules.drop.map((name) => new Glob(name));
    this.masksNumbers = rules.patterns.length > 0 || rules.kinds.some((kind) => kind !== "email" && kind !== "iban");
    const signs = [
      (redacts(rules) || this.drop.length > 0) && String.raw`\[redacted`,
      this.drop.length > 0 && String.raw`[{\\]`,
      rules.maxBytes !== undefined && `${ELLIPSIS}$`,
    ];
    this.changed = { type: "string", pattern: signs.filter(Boolean).join("|") };
  }

  relax(given: Json): Json {
    const opened = open(given);
    if (Array.isArray(opened)) return opened.map((each) => this.relax(each));
    if (!isObject(opened)) return given;
    const schema = without(opened, (key) => UNRELIABLE.includes(key));
    this.relaxMembers(schema);
    for (const key of SUBSCHEMAS) if (schema[key] !== undefined) schema[key] = this.relax(schema[key]);
    for (const key of SUBSCHEMAS_BY_NAME) {
      const named = Object.entries(asObject(schema[key]) ?? {});
      if (named.length > 0)
        schema[key] = Object.fromEntries(named.map(([name, each = true]) => [name, this.relax(each)]));
    }
    // Relaxed alternatives can overlap.
    if (schema.oneOf !== undefined) addAlternatives(schema, schema.oneOf);
    delete schema.oneOf;
    if (this.rules.maxBytes !== undefined) delete schema.minItems;
    this.relaxValue(schema);
    if (schema.$ref !== undefined) this.referring.push(schema);
    return schema;
  }

  private relaxMembers(schema: JsonObject): void {
    const isDropped = (name: string): boolean => this.drop.some((glob) => glob.matches(name));
    const properties = asObject(schema.properties);
    if (properties) schema.properties = without(properties, isDropped);
    const required = asArray(schema.required)?.filter((name) => !isDropped(`${name}`) && !this.mayRename(`${name}`));
    if (required?.length && this.rules.maxBytes === undefined) schema.required = required;
    else delete schema.required;

    // A member that is renamed falls under another part of the schema.
    const byPattern = schema.patternProperties !== undefined && (redacts(this.rules) || this.drop.length > 0);
    if (byPattern) delete schema.patternProperties;
    if (byPattern || Object.keys(properties ?? {}).some((name) => this.mayRename(name)))
      delete schema.additionalProperties;
  }

  private mayRename(name: string): boolean {
    const { secrets, kinds, patterns, drop } = this.rules;
    if (secrets && maskSecrets(name) !== name) return true;
    if (kinds.length + patterns.length + drop.length > 0 && /\d\d|.[@:=>\\]/.test(name)) return true;
    try {
      return patterns.some((pattern) => pattern.isFoundIn(name, this.steps));
    } catch (error) {
      if (error instanceof Unjudgeable) return true;
      throw error;
    }
  }

  /** What was demanded of a string or number becomes one alternative, and a changed string the other. */
  private relaxValue(schema: JsonObject): void {
    const listed = asArray(schema.enum) ?? [schema.const ?? null];
    if (listed.some((value) => asObject(value) ?? asArray(value))) {
      delete schema.enum;
      delete schema.const;
    }
    const types = asArray(schema.type) ?? (schema.type === undefined ? undefined : [schema.type]);
    const isString = types?.includes("string") ?? true;
    const widens = !isString && this.masksNumbers && types?.some((type) => type === "number" || type === "integer");
    if (!isString && !widens) return;

    const original = without(schema, (key) => !ABOUT_STRINGS.includes(key));
    for (const key of ABOUT_STRINGS) delete schema[key];
    if (widens && types) {
      original.type = schema.nullable === true ? [...new Set([...types, "null"])] : schema.type;
      schema.type = [...types, "string"];
    }
    if (Object.keys(original).length > 0) addAlternatives(schema, [original, this.changed]);
  }
}

function addAlternatives(schema: JsonObject, anyOf: Json): void {
  if (schema.anyOf === undefined) schema.anyOf = anyOf;
  else schema.allOf = [...(asArray(schema.allOf) ?? []), { anyOf }];
}
