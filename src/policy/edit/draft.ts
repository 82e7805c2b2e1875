import { stringify } from "../../json/stringify.ts";
import { isObject, type Json, type JsonObject, own, stepsOf } from "../../json/value.ts";
import type { Policy, ToolIdentity } from "../model.ts";
import { planFor } from "../plan.ts";
import { MAX_FILE_BYTES } from "../read/source.ts";
import { mergeEntries } from "./merge.ts";

/** What was added to a draft could not fit in any policy. */
export class DraftTooLarge extends Error {}

/** A policy that is being edited. Changes go to `document`, while `policy` remains the original. */
export class Draft {
  readonly document: JsonObject;
  /** Comments to write beside newly added tools, by tool name. */
  readonly comments = new Map<string, string>();
  /** No more than the length of what was added. Each new entry can copy a large one, so this is checked on the way. */
  private addedLength = 0;

  constructor(
    readonly policy: Policy,
    private readonly original: JsonObject,
  ) {
    this.document = copyOf(original);
  }

  /**
   * Returns or creates a tool's own entry. A new one overrides the tool's category and aliases, so it copies their
   * rules.
   */
  entryOf(tool: ToolIdentity, { keepsRates = true } = {}): JsonObject {
    const tools = this.section("tools");
    const existing = own(tools, tool.name);
    const entry = isObject(existing) ? existing : this.rulesOf(tool, this.policy.tools.lookUp(tool.name), keepsRates);
    if (!keepsRates) delete entry.rate_limit;
    if (existing === undefined) this.grow(tool.name + stringify(entry));
    tools[tool.name] = entry;
    return entry;
  }

  /** Merges every entry that applies to a tool into one, except `all_tools` and the entries in `remain`. */
  rulesOf(tool: ToolIdentity, remain: { rule: string }[], keepsRates = true): JsonObject {
    const { entries } = planFor(this.policy, tool);
    const skipped = new Set([...remain, ...this.policy.allTools].map(({ rule }) => rule));
    const parts = entries.flatMap((entry) => {
      const written = this.writtenAt(entry.rule);
      if (!isObject(written) || skipped.has(entry.rule)) return [];
      return { written: copyOf(keepsRates ? written : { ...written, rate_limit: undefined }), entry };
    });
    return mergeEntries(parts);
  }

  /**
   * An empty entry overrides the rules of a tool's category and aliases, so it goes. It stays if it is all that admits
   * the tool.
   */
  dropEmptyEntry({ name, category = "Other" }: ToolIdentity): void {
    const { default: fallback, categories, tools } = this.policy;
    const isAdmitted =
      fallback === "allow" || category in categories || tools.globs.some(({ glob }) => glob.matches(name));
    if (isAdmitted) delete this.section("tools")[name];
  }

  /** Returns or creates a section of the document that is a map. */
  section(key: string): JsonObject {
    const section = this.document[key];
    if (isObject(section)) return section;
    this.document[key] = {};
    return this.document[key];
  }

  hide(name: string): void {
    const list = Array.isArray(this.document.hide) ? this.document.hide : [];
    this.grow(name);
    list.push(name);
    this.document.hide = list;
  }

  unhide(names: string[]): void {
    const { hide } = this.document;
    const hidden = new Set(names.filter((name) => this.policy.hide.exact.has(name)));
    if (Array.isArray(hide) && hidden.size > 0)
      this.document.hide = hide.filter((item) => !hidden.has(typeof item === "string" ? item : stringify(item)));
  }

  /** An entry of `tools` or `categories` as it was written. */
  private writtenAt(rule: string): Json | undefined {
    const [section = "", key = "", ...deeper] = stepsOf(rule);
    const entries = section === "tools" || section === "categories" ? this.original[section] : undefined;
    return isObject(entries) && deeper.length === 0 ? own(entries, key) : undefined;
  }

  private grow(text: string): void {
    this.addedLength += text.length;
    if (this.addedLength > MAX_FILE_BYTES) throw new DraftTooLarge();
  }
}

/** Members that are undefined are left out. */
function copyOf<Value extends Json>(value: Value): Value {
  if (Array.isArray(value)) return value.map(copyOf) as Value;
  if (!isObject(value)) return value;
  const copy: JsonObject = {};
  for (const key of Object.keys(value)) if (value[key] !== undefined) copy[key] = copyOf(value[key]);
  return copy as Value;
}
