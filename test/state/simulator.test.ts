// The simulator behind `policy test`, `explain` and `replay` must say what a real Agent object does.
import { runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import * as fc from "fast-check";
import { expect, onTestFinished, test, vi } from "vitest";
import { splitSession, usedOf } from "../../src/policy/limiter.ts";
import { Simulation } from "../../src/policy/simulate/simulation.ts";
import { Calls } from "../../src/state/agent/calls.ts";
import { policiesOf, stateful } from "../policy/arbitraries.ts";
import { read } from "../policy/support.ts";
import { intercept, workspaceInside } from "../support/in-workerd.ts";

const TOOLS = ["a", "ab", "b"];

const distinct = fc
  .record({ max: fc.nat(2), window: fc.constant(10), scope: fc.constantFrom("session", "agent", "workspace") })
  .map((limit) => [{ ...limit, counter: "values", distinct: "args.n" }]);

// Hardly any stateless refusals, so that most calls reach the limits, `after` and approvals.
const entry = {
  action: fc.constantFrom("allow", "allow", "require_approval"),
  approve_if: stateful.approve_if,
  approval_timeout: fc.constant(8),
  rate_limit: fc.record({ max: fc.nat(4), window: fc.constant(10), agent_max: fc.nat(6) }),
  limits: fc.oneof(stateful.limits, distinct),
  after: stateful.after,
  requires: fc.constantFrom(
    [],
    [],
    [{ tools: ["a"], within: 9 }],
    [{ tools: ["*b"], within: 9, same: { "args.n": "args.n" } }],
  ),
};
const policies = fc
  .tuple(policiesOf(entry), fc.constantFrom("enforce", "enforce", "shadow"))
  .map(([rest, mode]) => ({ ...rest, default: "allow", mode, approval_wait: 0 }));
const traffic = fc.array(
  fc.record({
    tool: fc.constantFrom(...TOOLS),
    args: fc.record({ n: fc.nat(2) }, { noNullPrototype: true }),
    agent: fc.nat(1),
    session: fc.constantFrom("s", "t"),
    wait: fc.constantFrom(0, 0, 0, 0, 3000, 7000),
    answer: fc.constantFrom(undefined, "approve", "approve", "reject"),
  }),
  { minLength: 20, maxLength: 20 },
);

test("the simulator and the gateway agree on outcomes, rules and counters", { timeout: 240_000 }, async () => {
  const { api, send, objects } = await workspaceInside(TOOLS);
  let now = Date.now();
  const clock = vi.spyOn(Date, "now").mockImplementation(() => now);
  onTestFinished(() => clock.mockRestore());
  const rows = intercept(Calls.prototype, "add", (original, ...args) => original(...args));
  const amendments = intercept(Calls.prototype, "amend", (original, ...args) => original(...args));
  const [seen, seenOfBaseline] = [new Set(), new Set()];

  async function viaGateway({ tool, args, session }, { key }) {
    amendments.mockClear();
    const { result } = await (await send(tool, args, { key, session })).json();
    const { outcome, rule, would_outcome } = { ...rows.mock.lastCall[0], ...amendments.mock.lastCall?.[1] };
    const { retry_after, approval_id } = result?._meta["wicket/decision"] ?? {};
    return [{ outcome, rule, would_outcome: would_outcome ?? undefined, retry_after }, approval_id];
  }

  async function compare(document, baseline, steps) {
    // Where both are in shadow mode and one overruns a workspace's limit, the gateway counts the call for neither.
    if (baseline && document.mode === "shadow") baseline.mode = "enforce";
    now += 3_600_000;
    await api("PUT", "/policy", document);
    await api("PUT", "/baseline", baseline ?? { default: "allow" });
    const agents = [await api("POST", "/agents", { name: "one" }), await api("POST", "/agents", { name: "two" })];
    const stubs = agents.map(({ id }) => env.AGENTS.getByName(id));
    const simulation = new Simulation(
      (await read(document)).policy,
      undefined,
      baseline && (await read(baseline)).policy,
    );
    const simulate = ({ tool, args, agent, session }, answer) => {
      const occasion = { agent: String(agent), session, time: now, answer, digest: `${tool} ${args.n}` };
      const { outcome, rule, would_outcome, retry_after } = simulation.call(
        simulation.decide({ name: tool }, args, occasion),
        occasion,
      );
      return { outcome, rule, would_outcome, retry_after };
    };

    for (const step of steps) {
      // A call counts for `after` until its end is reported, so the clock moves only then.
      for (const stub of step.wait > 0 ? stubs : [])
        await vi.waitUntil(() => runInDurableObject(stub, ({ calls }) => !calls.isAnyRunning), 20_000);
      now += step.wait;
      let [real, approvalId] = await viaGateway(step, agents[step.agent]);
      expect(simulate(step)).toEqual(real);
      if (real.rule.startsWith("baseline:")) seenOfBaseline.add(real.would_outcome ? "shadow" : real.outcome);
      seen.add(real.would_outcome ? `would be ${real.would_outcome}` : real.outcome);
      if (real.outcome !== "approval_pending" || !step.answer) continue;

      await api("POST", `/approvals/${approvalId}`, { decision: step.answer });
      [real] = await viaGateway(step, agents[step.agent]);
      expect(simulate(step, step.answer)).toEqual(real);
    }

    const ledgers = [...["0", "1"].map((agent) => simulation.stateOf(agent).counters), simulation.sharedCounters];
    for (const [index, stub] of [...stubs, objects.budget()].entries()) {
      const ledger = ledgers[index];
      const names = new Set([...ledger.spends.keys()].map((key) => key.split("\n")[0]));
      const simulated = [...names].map((key) => ({
        ...splitSession(key),
        used: String(ledger.lastExpiries(`${key}\n`, now).size || usedOf(ledger, key, now)),
      }));
      const lines = (usage) =>
        usage
          .flatMap(({ counter, session, used }) => (used === "0" ? [] : `${counter} ${session?.at(-1)} ${used}`))
          .sort();
      expect(lines(simulated)).toEqual(lines(await stub.usage(100)));
    }
  }

  const baselines = fc.option(policies, { nil: undefined, freq: 2 });
  await fc.assert(fc.asyncProperty(policies, baselines, traffic, compare), {
    seed: 15,
    numRuns: 50,
    endOnFailure: true,
  });
  expect([...seenOfBaseline]).toEqual(expect.arrayContaining(["approval_pending", "denied", "rate_limited", "shadow"]));
  expect([...seen].sort()).toEqual([
    ...["allowed", "approval_pending", "approval_rejected", "denied", "hidden", "rate_limited"],
    ...["would be approval_pending", "would be denied", "would be hidden", "would be rate_limited"],
  ]);
});
