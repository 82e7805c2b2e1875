import type { JsonObject } from "../../json/value.ts";
import { byteLength } from "../../text/strings.ts";
import type { Policy, Problem } from "../model.ts";
import { type PolicyReading, readPolicy } from "../read/read.ts";
import { MAX_FILE_BYTES } from "../read/source.ts";
import type { Source } from "../read/source-map.ts";
import type { SyntaxNode } from "../read/syntax.ts";
import { isSame } from "./difference.ts";
import { Draft, DraftTooLarge } from "./draft.ts";
import { patchJson } from "./patch-json.ts";
import { patchYaml } from "./patch-yaml.ts";

const EMPTY_POLICY = 'version: "1"\ndefault: deny\n';

export const TOO_LARGE =
  "With these tools the policy would be larger than the limit of 1 MiB. Use categories, which need no line for each tool, or take fewer tools, such as one server's.";

/** A policy's text, or undefined if there is none yet. With `read`, a caller shares its readings with the edit. */
export type Editable = string | undefined | { text: string | undefined; read(text: string): Promise<PolicyReading> };

export type Rewritten = { valid: true; text: string; policy: Policy } | { valid: false; errors: Problem[] };

export function withReader(current: Editable): Exclude<Editable, string | undefined> {
  return typeof current === "object" ? current : { text: current, read: readPolicy };
}

/**
 * Changes a policy's text in place, and checks that the new text says exactly what the draft does. Without a policy it
 * starts from `empty`.
 */
export async function rewrite(
  current: Editable,
  change: (draft: Draft) => void,
  empty = EMPTY_POLICY,
): Promise<Rewritten> {
  const { text: original = empty, read } = withReader(current);
  const reading = await read(original);
  if (!reading.valid) return reading;
  const before = reading.source.value as JsonObject;
  const draft = new Draft(reading.policy, before);
  try {
    change(draft);
  } catch (error) {
    if (error instanceof DraftTooLarge) return failure(TOO_LARGE);
    throw error;
  }
  const { document, comments } = draft;
  if (isSame(before, document)) return { valid: true, text: original, policy: reading.policy };
  // `default` is optional only while every entry uses the `rules` form, which the edit may have changed.
  document.default ??= reading.policy.default;

  const textWith = (notes: Draft["comments"]): string => {
    const patched = patch(reading.source, document, notes);
    return original.includes("\r\n") ? patched.replaceAll("\n", "\r\n") : patched;
  };
  const commented = textWith(comments);
  const text = isTooLarge(commented) && comments.size > 0 ? textWith(new Map()) : commented;
  if (isTooLarge(text)) return failure(TOO_LARGE);
  const result = await read(text);
  if (!result.valid) return result;
  return isSame(result.source.value, document)
    ? { valid: true, text, policy: result.policy }
    : failure("The policy's text cannot be changed without changing its other rules. Edit it by hand.");
}

function patch({ text, format, tree, value }: Source, after: JsonObject, comments: Draft["comments"]): string {
  const [root, before] = [tree as SyntaxNode, value as JsonObject];
  return format === "json" ? patchJson(text, root, before, after) : patchYaml(text, root, before, after, comments);
}

export function isTooLarge(text: string): boolean {
  return text.length > MAX_FILE_BYTES || byteLength(text) > MAX_FILE_BYTES;
}

export function failure(message: string): Rewritten & { valid: false } {
  return { valid: false, errors: [{ path: "", message }] };
}
