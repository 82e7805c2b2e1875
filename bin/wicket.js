#!/usr/bin/env node
import { pathToFileURL } from "node:url";
import { buildCli } from "./lib/build-cli.js";
import { canRunWorkerd, ensureDependencies, root, runWithToolchain } from "./lib/setup.js";

const command = process.argv.slice(2).find((word) => word !== "--json");

if (["start", "deploy"].includes(command) && !canRunWorkerd()) {
  runWithToolchain("node", process.argv.slice(1));
} else {
  ensureDependencies();
  await import("./lib/polyfills.js");
  const { main } = await import(pathToFileURL(await buildCli()).href);
  await main(process.argv, root);
}
