import { asObject } from "../../json/parse.ts";
import type { Json } from "../../json/value.ts";
import type { Category } from "../category.ts";
import { needsSchema } from "../decide.ts";
import { factsOfCategory } from "../flow/facts.ts";
import type { KnownTool } from "../known-tool.ts";
import type { Policy } from "../model.ts";
import { InputSchema } from "../schema/input-schema.ts";
import { CALL_TOOL } from "../search-tools.ts";
import type { Trial } from "./trial.ts";

export interface SimulatedCall {
  tool: string;
  arguments?: Json | undefined;
  /** These stand in for the tool's definition where the tools are not known. */
  server?: string | undefined;
  category?: Category | undefined;
  input_schema?: Json | undefined;
}

/** Under `tool_search`, a `call_tool` is judged as the call that it names. */
export function unwrapped<Call extends SimulatedCall>({ policy, baseline }: Trial, call: Call): Call {
  const isWrapped = call.tool === CALL_TOOL && (policy.toolSearch || baseline?.policy.toolSearch);
  const { name, arguments: args } = (isWrapped && asObject(call.arguments)) || {};
  return typeof name === "string" ? { ...call, tool: name, arguments: args ?? {} } : call;
}

/** The tools of a simulation. Without a list, every name exists. */
export class Toolbox {
  private readonly known: Map<string, KnownTool> | undefined;

  constructor(tools: KnownTool[] | undefined) {
    this.known = tools && new Map(tools.map((tool) => [tool.name, tool]));
  }

  find({ tool: name, server, category, input_schema }: SimulatedCall): KnownTool | undefined {
    const known = this.known?.get(name);
    // A saved tool list does not name its server.
    if (this.known) return known && !known.server && server ? { ...known, server } : known;
    return {
      name,
      server,
      category,
      ...factsOfCategory(category),
      schema: input_schema === undefined ? undefined : new InputSchema(input_schema),
    };
  }
}

/** A sentence to append to a refusal that only the simulation's ignorance caused, or nothing. */
export function schemaHint(policy: Policy, tool: KnownTool, rule: string): string {
  const isCause = !tool.schema && needsSchema(policy, tool) && rule.endsWith("/validate");
  return isCause ? " Give the call an input_schema, or run it against a workspace." : "";
}
