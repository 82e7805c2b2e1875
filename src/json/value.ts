/** A number whose text a double would change, such as 9007199254740993, 1e400 or 10.50. */
export class JsonNumber {
  // Without a brand the compiler takes this class and `RawJson` for one.
  declare readonly brand: "number";

  constructor(readonly text: string) {}
}

/** An object or array that was checked but not built. It is written back exactly as it was read. */
export class RawJson {
  declare readonly brand: "raw";
  /** Filled by `open`, so that several rules can read one parse. */
  opened?: Json[] | JsonObject;

  constructor(readonly text: string) {}
}

export type Json = null | boolean | number | string | JsonNumber | RawJson | Json[] | JsonObject;

/** Members that are undefined are left out when written. */
export interface JsonObject {
  [key: string]: Json | undefined;
}

export function isObject(value: unknown): value is JsonObject {
  return typeof value === "object" && value !== null && Object.getPrototypeOf(value) === Object.prototype;
}

/** Returns the value if it is an array, and an empty array otherwise. */
export function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}

/** Looks up a key that an outsider chose, without finding `constructor` or `__proto__` on the prototype. */
export function own(object: JsonObject, key: string): Json | undefined {
  return Object.hasOwn(object, key) ? object[key] : undefined;
}

export function setOwn(object: JsonObject, key: string, value: Json): void {
  if (key === "__proto__") Object.defineProperty(object, key, { value, enumerable: true, writable: true });
  else object[key] = value;
}

export function without(object: JsonObject, unwanted: (key: string) => boolean): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !unwanted(key)));
}

export function numberFromText(text: string): number | JsonNumber {
  const value = Number(text);
  return String(value) === text ? value : new JsonNumber(text);
}

export function numberText(value: unknown): string | undefined {
  if (value instanceof JsonNumber) return value.text;
  return typeof value === "number" ? String(value) : undefined;
}

/** Converts to upper case first, so that "ſ" equals "s" and the Kelvin sign equals "k", as in Go's JSON decoder. */
export function foldCase(text: string): string {
  return text.toUpperCase().toLowerCase();
}

/** Finds another key that a case-insensitive decoder would read as `key`. */
export function caseTwinOf(object: JsonObject, key: string): string | undefined {
  const folded = foldCase(key);
  // Folding never shortens a text, so a long key is not read at all.
  return Object.keys(object).find(
    (other) => other !== key && other.length <= folded.length && foldCase(other) === folded,
  );
}

/** An RFC 6901 pointer. */
export function pointer(path: readonly PropertyKey[]): string {
  return path.map((step) => `/${String(step).replaceAll("~", "~0").replaceAll("/", "~1")}`).join("");
}

/** The keys of an RFC 6901 pointer. */
export function stepsOf(path: string): string[] {
  return path.split("/").slice(1).map(unescapeStep);
}

/** The key that one step of a pointer stands for. */
export function unescapeStep(step: string): string {
  return step.replaceAll("~1", "/").replaceAll("~0", "~");
}
