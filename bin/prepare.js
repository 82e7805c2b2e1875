// npm runs this before it packs Wicket or installs it from git, so that an installed copy never has to build itself.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { buildCli } from "./lib/build-cli.js";
import { root } from "./lib/setup.js";

// Chunks of earlier builds would be packed too.
if (process.env.npm_command === "pack" || process.env.npm_command === "publish")
  rmSync(join(root, "dist", "cli"), { recursive: true, force: true });
await buildCli();
