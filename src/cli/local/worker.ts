import { readFile } from "node:fs/promises";
import { dirname, resolve } from "node:path";
import { build } from "esbuild";
import { parse } from "smol-toml";
import { messageOf } from "../../json/text.ts";
import { Exit, Failure } from "../failure.ts";

export interface WranglerConfig {
  name: string;
  /** An absolute path. */
  main: string;
  compatibility_date: string;
  compatibility_flags?: string[];
  kv_namespaces?: { binding: string; id?: string }[];
  durable_objects: { bindings: { name: string; class_name: string }[] };
}

export async function readWranglerConfig(path: string): Promise<WranglerConfig> {
  try {
    const config = parse(await readFile(path, "utf8")) as unknown as WranglerConfig;
    return { ...config, main: resolve(dirname(path), config.main) };
  } catch (error) {
    throw new Failure(`${path} cannot be read: ${messageOf(error)}`, Exit.usage);
  }
}

/** The Worker as one module. The same code runs locally and is deployed. */
export async function bundleWorker(entry: string, { minify = false } = {}): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    minify,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    // As tsconfig.json says, which esbuild ignores once Wicket is installed under node_modules.
    jsx: "automatic",
    jsxImportSource: "hono/jsx",
    // As the rules of wrangler.toml say.
    loader: { ".css": "text", ".served.js": "text" },
  });
  return outputFiles[0]?.text ?? "";
}
