import { parseJson } from "../../src/json/parse.ts";
import { decide } from "../../src/policy/decide.ts";
import type { Policy, ToolIdentity } from "../../src/policy/model.ts";
import { STORED_LIMITS } from "../../src/policy/read/limits.ts";
import { readPolicy } from "../../src/policy/read/read.ts";

const SIZES = [10, 1000, 10_000];
const ROUNDS = 45;
const DECISIONS_PER_ROUND = 10_000;

const ENTRY = `&entry
    require: [{ conditions: [{ path: args.currency, op: in, value: [usd, eur] }] }]
    deny_if: [{ conditions: [{ path: args.amount, op: gt, value: 5000 }] }]
    limits: [{ counter: spend, window: day, max: 10000, increment_from: args.amount }]`;
const principal = { name: "agent", groups: [] };
const ARGUMENTS = parseJson('{"currency":"eur","amount":120.50,"note":"second half of the invoice"}');

/** Prints the median time of an allowed call's decision, going round all of a policy's tools. */
export async function benchDecision(): Promise<void> {
  const subjects = await Promise.all(SIZES.map(subjectOf));
  // The sizes take turns, so that a busy moment slows them all.
  const rounds = Array.from({ length: ROUNDS }, () => subjects.map(({ policy, tools }) => timeRound(policy, tools)));
  const medians = SIZES.map((_, index) => median(rounds.map((round) => round[index] ?? Number.NaN)));
  console.log("Decision, with two conditions and a spend limit on each tool");
  for (const [index, microseconds] of medians.entries()) {
    const size = SIZES[index]?.toLocaleString("en-US").padStart(8);
    const ratio = (microseconds / (medians[0] ?? Number.NaN)).toFixed(2);
    console.log(`${size} named tools: ${microseconds.toFixed(2)} µs (${ratio} × the smallest)`);
  }
}

/** An alias keeps 10,000 entries within 1 MiB. Each is still compiled apart, so they are more than a save accepts. */
async function subjectOf(size: number): Promise<{ policy: Policy; tools: ToolIdentity[] }> {
  const tools = Array.from({ length: size }, (_, index) => ({ name: `tool_${index}` }));
  const entries = tools.map(({ name }, index) => `  ${name}: ${index === 0 ? ENTRY : "*entry"}`);
  const reading = await readPolicy(["default: deny", "tools:", ...entries].join("\n"), STORED_LIMITS);
  if (!reading.valid) throw new Error(reading.errors[0]?.message);
  return { policy: reading.policy, tools };
}

function timeRound(policy: Policy, tools: ToolIdentity[]): number {
  const start = performance.now();
  for (let pass = 0; pass < DECISIONS_PER_ROUND / tools.length; pass++) {
    for (const tool of tools) {
      if (decide(policy, { tool, args: ARGUMENTS, principal, time: 0, digest: String }).outcome !== "allowed")
        throw new Error(`${tool.name} was refused`);
    }
  }
  return ((performance.now() - start) * 1000) / DECISIONS_PER_ROUND;
}

function median(values: number[]): number {
  return values.toSorted((a, b) => a - b)[values.length >> 1] ?? Number.NaN;
}
