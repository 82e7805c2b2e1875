import { readdirSync, renameSync, statSync } from "node:fs";
import { join } from "node:path";
import { root } from "./setup.js";

const modifiedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** Node 20 cannot run TypeScript, so the CLI is bundled whenever its sources are newer than the bundle. */
export async function buildCli() {
  const bundle = join(root, "dist", "cli.js");
  const sources = readdirSync(join(root, "src"), { recursive: true }).map((name) => join(root, "src", name));
  const builtAt = modifiedAt(bundle);
  if (sources.every((source) => modifiedAt(source) < builtAt)) return bundle;

  const { build } = await import("esbuild");
  // Renamed into place, so that a command running beside this one never loads half a file.
  const draft = `${bundle}.${process.pid}`;
  await build({
    entryPoints: [join(root, "src", "cli", "main.ts")],
    outfile: draft,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    target: "node20",
  });
  renameSync(draft, bundle);
  return bundle;
}
