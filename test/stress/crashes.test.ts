import { setTimeout as sleep } from "node:timers/promises";
import { onTestFinished, test, vi } from "vitest";
import { startStrict } from "../support/strict-gateway.ts";

import { eventually } from "../support/workspace.ts";
import { expectEverythingTried, expectPromisesKept } from "./promises.ts";
import { chance, report, sized } from "./run.ts";
import { newWorkload } from "./workload.ts";

test("a runtime that is killed again and again under load keeps every promise", async () => {
  const gateway = await startStrict();
  onTestFinished(gateway.stop);
  let restart;
  const workload = await newWorkload(gateway, () => restart);
  const { seen } = workload.record;

  const kills = sized(20, 3, 200);
  const { below } = chance("kills");
  await workload.runDuring(async () => {
    for (let kill = 0; kill < kills; kill++) {
      const enough = seen.length + 20;
      await vi.waitUntil(() => seen.length >= enough, 60_000);
      await sleep(below(2000));
      restart = gateway.crash().then(gateway.launch);
      await restart;
    }
    await eventually(() => expectEverythingTried(workload), 60_000);
  });
  report({ kills, ...(await expectPromisesKept(workload)) });
});
