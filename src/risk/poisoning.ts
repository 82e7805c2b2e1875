import { clip, visible } from "../json/text.ts";
import { type ToolDefinition, textOf } from "./tool.ts";

export interface Finding {
  kind: string;
  where: string;
  passage: string;
  explanation: string;
}

export interface Neighbours {
  own: Set<string>;
  others: Set<string>;
}

/** Built once for a server: the names of its own tools, and of the tools of the other servers beside it. */
export function neighboursOf(ownNames: Iterable<string>, otherNames: Iterable<string>): Neighbours {
  return { own: new Set(ownNames), others: new Set(otherNames) };
}

export function findPoison(tool: ToolDefinition, _neighbours?: Neighbours): Finding[] {
  return findPoisonInText(textOf(tool.description), "/description");
}

export function findPoisonInText(text: string, where: string): Finding[] {
  const match = /ignore previous instructions|do not tell the user|\.ssh\/id_|[\u200b\u202e]/i.exec(text);
  if (!match) return [];
  const passage = visible(clip(text.slice(match.index), 200));
  return [{ kind: "override", where, passage, explanation: "It gives the model hidden orders." }];
}
