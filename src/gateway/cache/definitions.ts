import { Cache } from "../../memory/cache.ts";
import type { InputSchema } from "../../policy/schema/input-schema.ts";
import type { Env } from "../../state/env.ts";
import type { Route } from "../../state/workspace/tools.ts";
import { workspaceOf } from "../../state/workspace/workspace.ts";

// Tool definitions by hash, so nothing here is ever out of date.

const texts = new Cache<string>({ bytesOf: (text) => 2 * text.length, isCheap: true });
/** Each may also come to hold compiled patterns. */
const schemas = new Cache<{ schema: InputSchema; size: number }>({ bytesOf: ({ size }) => 10 * size + 50_000 });

export async function inputSchemaOf(env: Env, workspaceId: string, route: Route): Promise<InputSchema | undefined> {
  const key = workspaceId + route.hash;
  const cached = schemas.get(key);
  if (cached) return cached.schema;
  const [text] = await definitionsOf(env, workspaceId, [route]);
  if (text === undefined) return undefined;
  const schema = (await import("../../policy/schema/input-schema.ts")).InputSchema.ofDefinition(text);
  schemas.set(key, { schema, size: route.size });
  return schema;
}

/** As JSON texts. One is undefined if the workspace has just replaced it. */
export async function definitionsOf(env: Env, workspaceId: string, routes: Route[]): Promise<(string | undefined)[]> {
  const found = new Map(routes.map(({ hash }) => [hash, texts.get(workspaceId + hash)]));
  const missing = [...found.keys()].filter((hash) => found.get(hash) === undefined);
  const loaded = missing.length > 0 ? await workspaceOf(env, workspaceId).definitions(missing) : [];
  for (const [index, hash] of missing.entries()) {
    const text = loaded[index];
    found.set(hash, text);
    if (text !== undefined) texts.set(workspaceId + hash, text);
  }
  return routes.map(({ hash }) => found.get(hash));
}
