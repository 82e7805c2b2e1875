import { asObject, asString, parseJson } from "../json/parse.ts";
import type { WorkspaceContext } from "./operation.ts";

/** Each tool with its definition. One reply holds only so many, and the next is fetched only if the loop goes on. */
export async function* withDefinitions<Tool extends { hash: string }>(
  { store }: WorkspaceContext,
  tools: Tool[],
): AsyncGenerator<[tool: Tool, definition: string]> {
  for (let rest = tools; rest.length > 0; ) {
    const definitions = await store.tools.definitions(rest.map(({ hash }) => hash));
    for (const [index, tool] of rest.slice(0, definitions.length).entries()) yield [tool, definitions[index] ?? "{}"];
    rest = rest.slice(definitions.length);
  }
}

export function descriptionOf(definition: string): string | undefined {
  return asString(asObject(parseJson(definition, { levels: 1 }))?.description);
}
