#!/usr/bin/env node
import { pathToFileURL } from "node:url";
import { buildCli } from "./lib/build-cli.js";
import { commandIn } from "./lib/command.js";
import { canRunWorkerd, ensureDependencies, root, runWithToolchain } from "./lib/setup.js";

const command = commandIn(process.argv.slice(2));

if (["start", "deploy"].includes(command) && !canRunWorkerd()) {
  runWithToolchain("node", process.argv.slice(1));
} else {
  ensureDependencies();
  await import("./lib/polyfills.js");
  const { main } = await import(pathToFileURL(await buildCli()).href);
  await main(process.argv, root);
}
