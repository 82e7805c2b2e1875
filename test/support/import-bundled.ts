import { basename } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

/** For scripts that Node runs directly: it strips types, but the source also has parameter properties. */
export async function importBundled(url) {
  const outfile = fileURLToPath(new URL(`../../dist/scripts/${basename(url.pathname, ".ts")}.js`, import.meta.url));
  await build({
    entryPoints: [fileURLToPath(url)],
    outfile,
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
  });
  return import(outfile);
}
