import { asObject, asString, parseJson } from "../json/parse.ts";
import type { WorkspaceContext } from "./operation.ts";

const TOOLS_PER_BATCH = 5000;

/** Yields each tool with its definition. Definitions are fetched in batches, as the caller asks for them. */
export async function* withDefinitions<Tool extends { hash: string }>(
  { store }: WorkspaceContext,
  tools: Tool[],
): AsyncGenerator<[tool: Tool, definition: string]> {
  for (let at = 0; at < tools.length; ) {
    const batch = tools.slice(at, at + TOOLS_PER_BATCH);
    const definitions = await store.tools.definitions(batch.map(({ hash }) => hash));
    for (const [index, tool] of batch.slice(0, definitions.length).entries()) yield [tool, definitions[index] ?? "{}"];
    at += definitions.length;
  }
}

export function descriptionOf(definition: string): string | undefined {
  return asString(asObject(parseJson(definition, { levels: 1 }))?.description);
}
