// What follows from comparing a definition with the one that was pinned.
import type { Category, ToolIdentity } from "../../policy/model.ts";
import { severityOf, severityRank } from "../../risk/tool.ts";
import type { Server } from "./servers.ts";

export interface Pinned {
  hash: string;
  /** The classifier's, when this definition was first listed. It is never rated again, so an upgrade loosens nothing. */
  category: Category;
  has_findings: 0 | 1;
  /** The definition that was first seen, or last accepted. */
  pinned_hash: string;
  pinned_category: Category;
  /** Not so for a tool that appeared after its server was added, or came with findings. */
  is_accepted: 0 | 1;
  override_category: Category | null;
}

/** What an export keeps of a tool. */
export interface Pin {
  name: string;
  hash: string;
  category: Category;
  accepted: boolean;
  override?: { category: Category; reason: string | null };
}

function rankOf(category: Category): number {
  return severityRank(severityOf(category));
}

export function reviewOf(tool: Pinned): ToolIdentity["unreviewed"] {
  const { hash, category, has_findings, pinned_hash, pinned_category, is_accepted } = tool;
  if (is_accepted && hash === pinned_hash) return undefined;
  const isNewAndHigh = !is_accepted && rankOf(pinned_category) >= severityRank("High");
  return has_findings || isNewAndHigh || rankOf(category) > rankOf(pinned_category) ? "risky" : "changed";
}

/** The category that policies see. By redefining a tool a server can raise it, and never lower it. */
export function categoryInForce(tool: Pinned): Category {
  return hasOutgrownRating(tool) ? tool.category : (tool.override_category ?? tool.pinned_category);
}

export function hasOutgrownRating({
  hash,
  category,
  pinned_hash,
  pinned_category,
  override_category,
}: Pinned): boolean {
  return (
    hash !== pinned_hash && rankOf(category) > Math.max(rankOf(pinned_category), rankOf(override_category ?? "Read"))
  );
}

/** A server's instructions reach the model as a tool's description does, and are pinned in the same way. */
export function reviewOfInstructions({
  profile,
  pinned_instructions,
  instruction_findings,
}: Server): ToolIdentity["unreviewed"] {
  if ((profile.instructions ?? null) === pinned_instructions) return undefined;
  return instruction_findings.length > 0 ? "risky" : "changed";
}
