import { expect, inject, onTestFinished, test } from "vitest";
import { eventually } from "../support/workspace.ts";
import { startWrapped } from "../support/wrapped-gateway.ts";
import { expectEverythingTried, expectPromisesKept } from "./promises.ts";
import { report, sized } from "./run.ts";
import { newWorkload } from "./workload.ts";

const ODDS = 0.08;
const BINDINGS = ["POLICIES", "OAUTH_KV", "REGISTRY", "WORKSPACES", "AGENTS", "BUDGETS", "LOGS", "RELAYS"];

test("KV and objects that throw, lose their answers or are slow break no promise", async () => {
  const gateway = await startWrapped("test/stress/unreliable-storage.ts", { seed: inject("seed") });
  onTestFinished(gateway.stop);
  const workload = await newWorkload(gateway);
  const { answers } = workload.record;
  const setOdds = async (odds) => (await fetch(`${gateway.url}/faults?odds=${odds}`)).json();

  await setOdds(ODDS);
  async function expectEnough() {
    expect(answers.length).toBeGreaterThanOrEqual(sized(10_000, 1000));
    expect(Object.keys(await setOdds(ODDS))).toEqual(expect.arrayContaining(BINDINGS));
    expectEverythingTried(workload);
  }
  await workload.runDuring(() => eventually(expectEnough, 300_000));
  const faults = await setOdds(0);
  expect(answers).toEqual(expect.arrayContaining(["(gateway failed)", "(budget unavailable)"]));
  expect(gateway.output).not.toMatch(/different request|never complete|code had hung/);
  report({ faults, ...(await expectPromisesKept(workload)) });
});
