import { isObject, type Json, type JsonObject } from "../json/value.ts";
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
  return propertiesOf(inputSchema);
}

function propertiesOf(schema: Json | undefined): Parameter[] {
  if (!isObject(schema) || !isObject(schema.properties)) return [];
  const required = new Set(listOf(schema.required));
  return Object.entries(schema.properties).map(([name, property]) => {
    const variants = variantsOf(property);
    const types = variants.flatMap(({ type }) => type).filter((type) => typeof type === "string");
    return {
      name,
      type: [...new Set(types)].join(" | ") || "any",
      required: required.has(name),
      description: textOf(variants[0]?.description),
      choices: variants
        .flatMap((variant) => [...listOf(variant.enum), variant.const])
        .filter((choice) => typeof choice === "string"),
    };
  });
}

function variantsOf(schema: Json | undefined): JsonObject[] {
  return isObject(schema) ? [schema, ...listOf(schema.anyOf), ...listOf(schema.oneOf)].filter(isObject) : [];
}

function listOf(value: Json | undefined): Json[] {
  return Array.isArray(value) ? value : [];
}
