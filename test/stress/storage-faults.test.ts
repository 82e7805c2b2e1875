import { expect, inject, onTestFinished, test } from "vitest";
import { setFaults, startStrict } from "../support/strict-gateway.ts";
import { eventually } from "../support/workspace.ts";
import { expectEverythingTried, expectPromisesKept } from "./promises.ts";
import { report, sized } from "./run.ts";
import { newWorkload } from "./workload.ts";

const ODDS = 0.08;
const BINDINGS = ["POLICIES", "OAUTH_KV", "REGISTRY", "WORKSPACES", "AGENTS", "BUDGETS", "LOGS", "RELAYS"];

test("KV and objects that throw, lose their answers, restart or are slow break no promise", async () => {
  const gateway = await startStrict();
  onTestFinished(gateway.stop);
  const workload = await newWorkload(gateway);
  const { answers } = workload.record;
  const setOdds = (odds) => setFaults(gateway, { odds, seed: inject("seed") });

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
