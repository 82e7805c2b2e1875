import { isObject, type Json } from "../json/value.ts";
import { type ToolDefinition, textOf } from "./tool.ts";

export interface Parameter {
  name: string;
  /** Such as `string` or `string | null`; `any` where the schema does not say. */
  type: string;
  required: boolean;
  description: string;
  /** The texts that an `enum` or `const` allows. */
  choices: string[];
}

/** The top level of a tool's input schema. */
export function parametersOf({ inputSchema }: ToolDefinition): Parameter[] {
  if (!isObject(inputSchema) || !isObject(inputSchema.properties)) return [];
  const required = new Set(listOf(inputSchema.required));
  return Object.entries(inputSchema.properties).map(([name, property]) => {
    const schema = isObject(property) ? property : {};
    const types: string[] = [];
    const choices: string[] = [];
    for (const variant of [schema, ...listOf(schema.anyOf), ...listOf(schema.oneOf)]) {
      if (!isObject(variant)) continue;
      addTexts(types, variant.type);
      addTexts(choices, variant.enum ?? variant.const);
    }
    const type = types.length > 1 ? [...new Set(types)].join(" | ") : (types[0] ?? "any");
    return { name, type, required: required.has(name), description: textOf(schema.description), choices };
  });
}

function addTexts(texts: string[], value: Json | undefined): void {
  for (const each of Array.isArray(value) ? value : [value]) if (typeof each === "string") texts.push(each);
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}
