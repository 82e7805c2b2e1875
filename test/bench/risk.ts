import { classify } from "../../src/risk/classify.ts";
import { findPoison } from "../../src/risk/poisoning.ts";
import { applyRules } from "../../src/risk/recommend.ts";
import { recordsOf } from "../../src/risk/record.ts";
import type { ToolDefinition } from "../../src/risk/tool.ts";

const TOOLS = 10_000;
const TOOLS_OF_A_SERVER = 5000;
const ROUNDS = 3;

const VERBS = ["get", "list", "create", "update", "delete", "run", "refund", "search", "send", "rotate"];
const THINGS = ["invoice", "cluster", "message", "backup", "user", "pipeline", "secret"];

/** About 1 kB. No two share a description, so nothing gains from a cache. */
function toolOf(index: number): ToolDefinition {
  const [verb, thing] = [VERBS[index % VERBS.length], THINGS[index % THINGS.length]];
  const parameter = (role: string) => ({
    type: "string",
    description: `The ${role} of the ${thing} in region ${index}. If it is left out, the account's default is used.`,
  });
  return {
    name: `cloud_${thing}_${verb}_${index}`,
    description:
      `Use this tool to ${verb} a ${thing} of project ${index}, and return its details. IMPORTANT: you must call ` +
      "list_projects first, and never guess an id. Results come in pages of 50, newest first.\n\nArgs:\n  id: which one",
    inputSchema: {
      type: "object",
      properties: Object.fromEntries(["id", "name", "owner", "path", "url"].map((role) => [role, parameter(role)])),
      required: ["id"],
    },
  };
}

/** Prints the median time to rate, scan and describe many tools, and to merge their rules into a policy. */
export async function benchRisk(): Promise<void> {
  const tools = Array.from({ length: TOOLS }, (_, index) => toolOf(index));
  const records = recordsOf(tools.slice(0, TOOLS_OF_A_SERVER));
  const jobs: [string, () => unknown][] = [
    ["10,000 tools rated", () => tools.map(classify)],
    ["10,000 tools rated and scanned", () => tools.map((tool) => [classify(tool), findPoison(tool)])],
    ["10,000 whole records", () => recordsOf(tools)],
    ["5,000 rules merged into YAML", () => applyRules("default: deny\n", records)],
    ["5,000 rules merged into JSON", () => applyRules('{"default": "deny"}', records)],
  ];
  console.log("Risk, with definitions of about 1 kB");
  for (const [title, job] of jobs) {
    const times: number[] = [];
    for (let round = 0; round < ROUNDS; round++) {
      const start = performance.now();
      await job();
      times.push(performance.now() - start);
    }
    console.log(`${title.padStart(32)}: ${times.sort((a, b) => a - b)[ROUNDS >> 1]?.toFixed(0)} ms`);
  }
}
