// Clients on the official SDK 1.x compile every `outputSchema` with Ajv, and refuse the whole list if one fails. Ajv
// generates code, which Workers forbid, so this looks for the faults at which it stops.

import { isObject, type Json, type JsonObject, numberText, own, unescapeStep } from "../json/value.ts";
import { quote } from "../text/strings.ts";

type Test = (value: Json) => boolean;

/** Stands in for the `$id` of a schema that has none, so that relative references resolve. */
const NO_ID = "schema://root/";
/** Clients have this one built in. */
const META_SCHEMA = /^http:\/\/json-schema\.org\/(?:draft-07\/)?schema(?:#|$)/;
const TYPES: Json[] = ["string", "number", "integer", "boolean", "null", "object", "array"];
const ANCHOR = /^[a-z_][-\w.]*$/i;

const ONE_SCHEMA = "not if then else contains propertyNames additionalProperties additionalItems items";
const SCHEMA_LISTS = "allOf anyOf oneOf items";
const SCHEMAS_BY_NAME = "properties patternProperties dependencies";
/** What these hold is data, whatever it looks like. */
const DATA = ["const", "default", "enum", "examples"];

const isText: Test = (value) => typeof value === "string";
const isFlag: Test = (value) => typeof value === "boolean";
const isSchema: Test = (value) => isObject(value) || isFlag(value);
const each = (keywords: string, test: Test): [string, Test][] => keywords.split(" ").map((keyword) => [keyword, test]);

const VALID = new Map<string, Test>([
  ...each(ONE_SCHEMA, isSchema),
  ...each(SCHEMAS_BY_NAME, isObject),
  ...each("allOf anyOf oneOf required", Array.isArray),
  ...each("$id $ref format", isText),
  ...each("uniqueItems nullable", isFlag),
  ...each(
    "minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength minItems maxItems minProperties maxProperties",
    (value) => numberText(value) !== undefined,
  ),
  ["items", (value) => isSchema(value) || Array.isArray(value)],
  ["type", (value) => !value || [value].flat().every((type) => TYPES.includes(type))],
  ["enum", (value) => Array.isArray(value) && value.length > 0],
  ["pattern", isPattern],
  ["patternProperties", (value) => isObject(value) && Object.keys(value).every(isPattern)],
  // Draft 4 wrote `$id` so.
  ["id", () => false],
]);

/** Why clients cannot compile a fully parsed schema, or undefined. As in Ajv, an unused definition is not looked at. */
export function schemaFault(root: JsonObject): string | undefined {
  const index = new SchemaIndex(root);
  if (index.fault) return index.fault;
  // A set is also iterated over what is added meanwhile.
  const reached = new Set<Json | undefined>([root]);
  for (const schema of reached) {
    if (schema === null) return "it has null in place of a schema";
    if (!isObject(schema)) continue;
    const fault = keywordFault(schema);
    if (fault) return fault;
    for (const part of partsOf(schema)) reached.add(part);
    const { $ref } = schema;
    if (typeof $ref !== "string" || META_SCHEMA.test($ref)) continue;
    const target = index.resolve(schema);
    if (target === undefined) return `its $ref ${quote($ref)} leads nowhere`;
    reached.add(target);
  }
  return undefined;
}

function keywordFault(schema: JsonObject): string | undefined {
  const [invalid] = Object.entries(schema).find(([key, value = null]) => VALID.get(key)?.(value) === false) ?? [];
  if (invalid) return `its ${quote(invalid)} is not valid`;
  const types = [schema.type || []].flat();
  const contradicts = schema.nullable === false && types.includes("null");
  return schema.nullable !== undefined && (types.length === 0 || contradicts)
    ? 'its "nullable" does not fit its "type"'
    : undefined;
}

function partsOf(schema: JsonObject): (Json | undefined)[] {
  const under = (keywords: string): Json[] => keywords.split(" ").map((keyword) => schema[keyword] ?? false);
  return [
    ...under(ONE_SCHEMA),
    ...under(SCHEMA_LISTS).filter(Array.isArray).flat(),
    ...under(SCHEMAS_BY_NAME).filter(isObject).flatMap(Object.values),
  ];
}

/** The pattern is only parsed, and never run. */
function isPattern(value: Json): boolean {
  try {
    return typeof value === "string" && Boolean(new RegExp(value, "u"));
  } catch {
    return false;
  }
}

/** The parts of a schema that have an `$id` or an anchor, and the base URI of every part. */
class SchemaIndex {
  fault: string | undefined;
  private readonly named = new Map<string, JsonObject>();
  private readonly bases = new Map<JsonObject, string>();

  constructor(root: JsonObject) {
    this.named.set(NO_ID, root);
    this.add(root, NO_ID);
  }

  /** Follows references until they reach more than another reference. Undefined if they end nowhere, or never. */
  resolve(schema: JsonObject): Json | undefined {
    const first = this.targetOf(schema);
    let target = first;
    for (let hops = 0; isObject(target) && isOnlyReference(target); hops++) {
      if (hops === 100) return undefined;
      target = this.targetOf(target);
    }
    return target === undefined ? undefined : first;
  }

  private targetOf(schema: JsonObject): Json | undefined {
    const uri = uriOf(String(schema.$ref), this.bases.get(schema) ?? NO_ID);
    const [document = "", fragment = ""] = uri.split("#");
    if (!fragment.startsWith("/")) return this.named.get(uri);
    try {
      const keys = fragment.slice(1).split("/");
      return keys.reduce<Json | undefined>((holder, key) => memberAt(holder, key), this.named.get(document));
    } catch {
      return undefined;
    }
  }

  private add(value: Json | undefined, outer: string): void {
    if (Array.isArray(value)) for (const item of value) this.add(item, outer);
    if (!isObject(value)) return;
    const { $id, $anchor, $dynamicAnchor } = value;
    const base = typeof $id === "string" ? this.name(value, uriOf($id, outer)) : outer;
    for (const anchor of [$anchor, $dynamicAnchor].filter((name) => typeof name === "string")) {
      if (!ANCHOR.test(anchor)) this.fault = `its anchor ${quote(anchor)} is not valid`;
      this.name(value, uriOf(`#${anchor}`, base));
    }
    this.bases.set(value, base);
    for (const [key, member] of Object.entries(value)) {
      const isMap = isObject(member) && `${SCHEMAS_BY_NAME} $defs definitions`.split(" ").includes(key);
      if (!DATA.includes(key)) this.add(isMap ? (Object.values(member) as Json[]) : member, base);
    }
  }

  private name(schema: JsonObject, uri: string): string {
    if ((this.named.get(uri) ?? schema) !== schema) this.fault = "two of its parts have the same $id or anchor";
    this.named.set(uri, schema);
    return uri;
  }
}

function isOnlyReference(schema: JsonObject): boolean {
  const hasRules = Object.keys(schema).some((key) => key !== "$ref" && (VALID.has(key) || key === "const"));
  return typeof schema.$ref === "string" && !hasRules && !META_SCHEMA.test(schema.$ref);
}

/** An empty fragment, or a bare slash, means the whole document. */
function uriOf(reference: string, base: string): string {
  return (URL.parse(reference, base)?.href ?? reference).replace(/#\/?$/, "");
}

function memberAt(holder: Json | undefined, escaped: string): Json | undefined {
  const key = unescapeStep(decodeURIComponent(escaped));
  if (Array.isArray(holder)) return /^(?:0|[1-9]\d*)$/.test(key) ? holder[Number(key)] : undefined;
  return isObject(holder) ? own(holder, key) : undefined;
}
