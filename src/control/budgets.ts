import { Decimal } from "../json/decimal.ts";
import { BASELINE, baselineCharge } from "../policy/baseline.ts";
import { type Charge, chargesOf, describeCharge } from "../policy/charges.ts";
import { shadowCounter } from "../policy/decide.ts";
import { planFor } from "../policy/plan.ts";
import { agentOf } from "../state/agent/agent.ts";
import { sessionOf } from "../state/agent/caller.ts";
import { budgetOf } from "../state/budget.ts";
import type { Usage } from "../state/ledger.ts";
import type { AgentRow } from "../state/workspace/accounts.ts";
import { policyLabel } from "../state/workspace/policies.ts";
import type { Route } from "../state/workspace/tools.ts";
import { inputOf, iso, text } from "./inputs.ts";
import { type WorkspaceContext, workspaceOperation } from "./operation.ts";
import { validPolicy } from "./policy-context.ts";
import { snapshotOf } from "./snapshot.ts";

/** The list is limited because each agent needs one call to its Durable Object. */
const MAX_AGENTS = 40;
const MAX_COUNTERS = 200;
const MAX_NAMED = 5;

export type BudgetJson = ReturnType<typeof budgetsOf>[number];

/** `name` is a budget's name, or the tool that a rate limit counts. */
type Counter = Charge & { name: string; policy: string };

export const listBudgets = workspaceOperation({
  summary: "Lists each budget, and each rate limit that is in use, with how much is left. The fullest come first.",
  role: "viewer",
  input: inputOf({ agent: text.optional().describe("Only what binds the agent with this id.") }),
  async run(context, { agent: id }) {
    const { env, store, workspace } = context;
    const [agents, connected, { routes }] = await Promise.all([
      id === undefined ? store.agents.list() : Promise.all([store.agents.get(id)]),
      store.agents.connected().then((ids) => new Set(ids)),
      snapshotOf(context),
    ]);
    const listed = new Set(
      agents.toSorted((a, b) => Number(connected.has(b.id)) - Number(connected.has(a.id))).slice(0, MAX_AGENTS),
    );
    // Cloudflare places an object near its first caller, for good. So an agent that never connected is not asked.
    const usageOf = async (agent: AgentRow): Promise<Usage[]> =>
      connected.has(agent.id) ? agentOf(env, agent.id).usage(MAX_COUNTERS) : [];

    const budgets: BudgetJson[] = [];
    let sharedUsage: Usage[] | undefined;
    const addShared = async (counters: Counter[], bound: AgentRow[]): Promise<void> => {
      const shared = tightest(counters.filter(({ scope }) => scope === "workspace"));
      if (shared.size === 0) return;
      sharedUsage ??= connected.size > 0 ? await budgetOf(env, workspace.id).usage(MAX_COUNTERS) : [];
      budgets.push(...budgetsOf(shared, sharedUsage, bound));
    };
    const ofBaseline = (await countersOf(context, BASELINE, routes)).map(baselineCharge);
    await addShared(ofBaseline, agents);
    for (const [policy, bound] of Map.groupBy(agents, ({ policy }) => policy ?? "")) {
      const counters = await countersOf(context, policy, routes);
      await addShared(counters, bound);
      const own = tightest([...ofBaseline, ...counters].filter(({ scope }) => scope !== "workspace"));
      if (own.size === 0) continue;
      const read = async (agent: AgentRow): Promise<BudgetJson[]> => budgetsOf(own, await usageOf(agent), [agent]);
      budgets.push(...(await Promise.all(bound.filter((agent) => listed.has(agent)).map(read))).flat());
    }

    const fullness = ({ used, max }: BudgetJson): number => Number(used) / Number(max) || 0;
    return {
      budgets: budgets.sort((one, other) => fullness(other) - fullness(one)).slice(0, MAX_COUNTERS),
      truncated: agents.length > MAX_AGENTS || budgets.length >= MAX_COUNTERS,
    };
  },
});

async function countersOf(context: WorkspaceContext, name: string, routes: Route[]): Promise<Counter[]> {
  const policy = await validPolicy(context, name);
  if (!policy) return [];
  const isShadow = policy.mode === "shadow";
  return routes.flatMap((tool) =>
    planFor(policy, tool)
      .entries.flatMap(({ limits }) => limits)
      .flatMap((limit) =>
        chargesOf(limit, tool, "0").map((charge) => ({
          ...charge,
          counter: isShadow ? shadowCounter(charge.counter) : charge.counter,
          policy: policyLabel(name),
          name: charge.budget ?? (limit.counter === "all_tools" ? "(all tools)" : tool.name),
        })),
      ),
  );
}

/** Several rules may share a counter, each with its own maximum. This keeps the lowest. */
function tightest(counters: Counter[]): Map<string, Counter> {
  const byKey = new Map<string, Counter>();
  for (const counter of counters) {
    const known = byKey.get(counter.counter);
    if (!known || Decimal.of(counter.max).compare(Decimal.of(known.max)) < 0) byKey.set(counter.counter, counter);
  }
  return byKey;
}

/** Named budgets are listed even while unused, except those per session, which have no fixed number. */
function budgetsOf(counters: Map<string, Counter>, usage: Usage[], bound: AgentRow[]) {
  const inUse = new Set(usage.map(({ counter }) => counter));
  // If the usage list was truncated, a counter that is not in it may still be in use.
  const unused = [...(usage.length < MAX_COUNTERS ? counters.values() : [])]
    .filter(({ counter, budget, scope }) => budget !== undefined && scope !== "session" && !inUse.has(counter))
    .map(({ counter }) => ({ counter, session: null, used: "0", freesAt: null }));
  return [...usage, ...unused].flatMap(({ counter: key, session, used, freesAt }) => {
    const counter = counters.get(key);
    if (!counter) return [];
    const left = Decimal.of(counter.max).minus(Decimal.of(used));
    const agent = counter.scope === "workspace" ? undefined : bound[0];
    return {
      name: counter.name,
      description: describeCharge(counter),
      rule: counter.rule,
      // Policies that name the same shared budget draw on one counter, and each is listed with its own maximum.
      policy: counter.policy,
      binds: { count: bound.length, names: bound.slice(0, MAX_NAMED).map(({ name }) => name) },
      // Null for a counter that the whole workspace shares.
      agent: agent?.id ?? null,
      agent_name: agent?.name ?? null,
      session: sessionOf(session ?? "") || null,
      max: counter.max,
      used,
      left: left.isNegative ? "0" : String(left),
      // When the oldest amount stops counting.
      frees_at: iso(freesAt),
    };
  });
}
