import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { scratchFile } from "../support/cli.ts";
import { ERAS } from "../support/clients.ts";
import { startStrict } from "../support/strict-gateway.ts";
import { startTunnel, stdio } from "../support/tunnel.ts";
import { eventually, newWorkspace, OPEN, tally, times } from "../support/workspace.ts";
import { chance, report, sized, wholeLog } from "./run.ts";

test("with the tunnel, its processes and the gateway killed under load, no call runs twice or unlogged", async () => {
  const gateway = await startStrict();
  onTestFinished(gateway.stop);
  const space = await newWorkspace({ policy: { ...OPEN, log_arguments: "values" }, gateway });
  const journal = scratchFile("journal");
  const start = () => startTunnel(space, ["main", ...stdio("stubborn")], { gateway, journal });
  let tunnel = start();
  await tunnel.says("Connected, with");

  const { below } = chance("tunnel kills");
  const answers = new Map();
  let [sent, ran, isOver] = [0, 0, false];
  const clients = await times(4, async (index) => (await space.addAgent()).raw(ERAS[index % 2]));
  const load = times(8, async (lane) => {
    while (!isOver) {
      const id = ++sent;
      const reply = await clients[lane % 4].call("wait", { id, ms: id % 20 }).catch(() => undefined);
      answers.set(id, reply?.result?.content[0].text ?? "no answer");
      if (reply?.outcome === "allowed") ran++;
      else await sleep(50);
    }
  });

  const faults = {
    async tunnel() {
      tunnel.child.kill("SIGKILL");
      await tunnel.closed;
      await eventually(() => expect(tunnel.running()).toEqual([]));
      tunnel = start();
    },
    child: () => process.kill(tunnel.received("tools/call").at(-1).pid, "SIGKILL"),
    gateway: () => gateway.crash().then(gateway.launch),
  };
  const rounds = sized(6, 1);
  const moreCalls = (enough = ran + 100) => vi.waitUntil(() => ran >= enough, 60_000);
  try {
    for (let round = 0; round < rounds; round++) {
      for (const fault of Object.values(faults)) {
        await moreCalls();
        await sleep(below(500));
        await fault();
      }
    }
    await moreCalls();
  } finally {
    isOver = true;
    await load;
  }
  tunnel.child.kill();
  await tunnel.closed;
  await eventually(() => expect(tunnel.running()).toEqual([]));

  const runs = tally(tunnel.received("tools/call").map(({ params }) => params.arguments.id));
  expect(Object.entries(runs).filter(([, count]) => count > 1)).toEqual([]);
  const told = (pattern) => [...answers].filter(([, text]) => pattern.test(text)).map(([id]) => id);
  expect(told(/did not run/).filter((id) => runs[id])).toEqual([]);
  expect(told(/^waited$/).filter((id) => !runs[id])).toEqual([]);
  const figures = { didNotRun: told(/did not run/).length, mayHaveRun: told(/may have run/).length };
  expect(Math.min(...Object.values(figures))).toBeGreaterThan(0);
  await eventually(async () => {
    const rows = (await wholeLog(space, "outcome=allowed")).filter(({ status }) => status !== "not_sent");
    const logged = tally(rows.map(({ arguments: args }) => args.id));
    expect(Object.keys(runs).filter((id) => logged[id] !== 1)).toEqual([]);
  }, 90_000);
  report({ killsOfEach: rounds, calls: sent, ran: Object.keys(runs).length, ...figures });
});
