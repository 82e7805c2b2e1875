import { isObject, type Json, type JsonObject } from "../../json/value.ts";
import type { FileText } from "../../text/decode.ts";
import { formatNumber, quote } from "../../text/strings.ts";
import { allEntries, conditionsIn, type Policy, type Problem } from "../model.ts";
import { withPatternAllowance } from "../operators/regex.ts";
import { compile } from "./compile.ts";
import { documentSchema, type WrittenDocument } from "./document.ts";
import { entry } from "./entry.ts";
import { parseWith } from "./fields.ts";
import { LIMITS } from "./limits.ts";
import { nearest } from "./nearest.ts";
import { countRules } from "./size.ts";
import { readSource } from "./source.ts";
import type { Source } from "./source-map.ts";

export interface ValidPolicy {
  valid: true;
  policy: Policy;
  source: Source;
}

export type PolicyReading = ValidPolicy | { valid: false; errors: Problem[] };

/** Parses, validates and compiles a policy. The CLI, the API and the gateway all read policies through this. */
export async function readPolicy(file: FileText, limits = LIMITS): Promise<PolicyReading> {
  const source = await readSource(file, limits);
  const policy = source.value === undefined ? undefined : readDocument(source.value, source, limits.rules);
  if (!policy || source.errors.length > 0) return { valid: false, errors: byLine(source.errors) };
  // Parsers load only for the policies that use them, and before the first call, so that deciding needs no await.
  for (const { test } of allEntries(policy).flatMap(conditionsIn)) if (test.load) await test.load();
  return { valid: true, policy, source };
}

export function byLine(problems: Problem[]): Problem[] {
  return problems.toSorted((a, b) => (a.line ?? 0) - (b.line ?? 0));
}

export function summarize([first, ...others]: Problem[]): string {
  const more = others.length > 0 ? ` (and ${others.length} more)` : "";
  return `${first?.path ? `${first.path}: ` : ""}${first?.message}${more}`;
}

function readDocument(value: Json, source: Source, maxRules: number): Policy | undefined {
  if (value === null) {
    source.report("", 'The policy is empty. The smallest one is {"default": "deny"}.');
    return undefined;
  }
  if (isObject(value) && countRules(value) > maxRules) {
    const limit = `${formatNumber(maxRules)} entries, hidden names, globs, limits and conditions together`;
    source.reportAtLine(
      `The policy has more than the limit of ${limit}. One category or glob can stand for many.`,
      undefined,
    );
    return undefined;
  }
  if (isObject(value) && isFragment(value)) {
    const whole = `{"version": "1", "default": "deny", "tools": {${quote(Object.keys(value)[0] ?? "")}: {…}}}`;
    source.report("", `This is one part of a policy. Wrap it in "tools": ${whole}`);
    return undefined;
  }
  if (isObject(value) && value.default === undefined && !isRulesForm(value)) {
    source.report(
      "/default",
      "default is missing. Write default: deny, or default: allow, for tools that no entry matches.",
    );
  }
  const document = withPatternAllowance(() => parseWith(documentSchema, source) ?? validPartOf(source.value));
  return document && compile(document, source);
}

/** Some errors appear only when compiling, so the valid entries are still compiled to report all errors at once. */
function validPartOf(document: Json | undefined): WrittenDocument | undefined {
  if (!isObject(document)) return undefined;
  const isValid = (written: unknown): boolean => entry.safeParse(written).success;
  const { tools, all_tools } = document;
  return documentSchema.safeParse({
    tools: Object.fromEntries(Object.entries(isObject(tools) ? tools : {}).filter(([, written]) => isValid(written))),
    all_tools: isValid(all_tools) ? all_tools : undefined,
  }).data;
}

/** Recognizes a bare `{tool: entry}` without the policy around it, as PolicyLayer's pages print it. */
function isFragment(document: JsonObject): boolean {
  const members = Object.entries(document);
  const known = Object.keys(documentSchema.shape);
  const isTypo = (key: string): boolean => Math.abs((nearest(key, known)?.length ?? Infinity) - key.length) <= 1;
  return members.length > 0 && members.every(([key, value]) => (value === null || isObject(value)) && !isTypo(key));
}

function isRulesForm({ tools }: JsonObject): boolean {
  const keys = Object.values(isObject(tools) ? tools : {}).flatMap((entry) =>
    isObject(entry) ? Object.keys(entry) : [],
  );
  return keys.length > 0 && keys.every((key) => key === "rules");
}
