import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:net";
import { dirname, join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { listenOnLoopback } from "../../src/cli/local/loopback.ts";
import { StateDir } from "../../src/cli/local/state-dir.ts";
import { scratchFile } from "../support/cli.ts";

const newFolder = () => join(dirname(scratchFile("unused")), "state");

/** A folder whose holder's port takes a connection and says nothing, as a suspended process's does. */
async function silentlyHeldBy(pid) {
  const silent = createServer((socket) => socket.on("error", () => undefined).resume());
  onTestFinished(() => void silent.close());
  const folder = newFolder();
  mkdirSync(join(folder, "holders"), { recursive: true });
  writeFileSync(join(folder, "holders", `${await listenOnLoopback(silent)}-${pid}-abc`), "");
  return folder;
}

test("of several starts at once on a new folder, one gets it, and its keys are the ones kept", async () => {
  const folder = newFolder();
  const starts = await Promise.allSettled([1, 2, 3].map(() => StateDir.open(folder)));
  const keys = starts.flatMap(({ value }) => value?.kept.sealing_key ?? []);
  expect(keys).toEqual([JSON.parse(readFileSync(join(folder, "local.json"), "utf8")).sealing_key]);
});

test("a suspended gateway still holds its folder", async () => {
  await expect(StateDir.open(await silentlyHeldBy(process.pid))).rejects.toThrow("Another Wicket is running");
});

test("a stranger on the port of a gateway that has ended holds nothing", async () => {
  const folder = await silentlyHeldBy(spawnSync(process.execPath, ["--version"]).pid);
  expect((await StateDir.open(folder)).path).toBe(folder);
});
