import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { build, type Plugin } from "esbuild";
import { parse } from "smol-toml";
import { messageOf } from "../../text/strings.ts";
import { Misuse } from "../failure.ts";

const ENTRY_MODULE = "index.mjs";

export type Route = string | { pattern: string; custom_domain?: boolean };

export interface WranglerConfig {
  name: string;
  /** An absolute path. */
  main: string;
  compatibility_date: string;
  compatibility_flags?: string[];
  account_id?: string;
  compliance_region?: string;
  workers_dev?: boolean;
  route?: Route;
  routes?: Route[];
  vars?: Record<string, unknown>;
  kv_namespaces?: { binding: string; id?: string }[];
  durable_objects: { bindings: { name: string; class_name: string }[] };
  migrations?: { tag: string; new_sqlite_classes?: string[] }[];
}

export async function readWranglerConfig(path: string): Promise<WranglerConfig> {
  try {
    const config = parse(await readFile(path, "utf8")) as unknown as WranglerConfig;
    return { ...config, main: resolve(dirname(path), config.main) };
  } catch (error) {
    throw new Misuse(`${path} cannot be read: ${messageOf(error)}`);
  }
}

/** Importing `file.ts?bundle` gives the text of a script for browsers, with the packages that it uses. */
const browserScripts: Plugin = {
  name: "browser-scripts",
  setup(worker) {
    worker.onLoad({ filter: /[\\/]assets[\\/].*\.ts$/ }, async ({ path, suffix }) => {
      if (suffix !== "?bundle") return undefined;
      const { outputFiles } = await build({
        entryPoints: [path],
        bundle: true,
        write: false,
        minify: true,
        format: "esm",
        target: "es2022",
      });
      return { contents: outputFiles[0]?.text, loader: "text" };
    });
  },
};

/**
 * The Worker's modules, its entry first. wrangler's own bundler would make one, and every isolate would then compile the
 * dashboard, YAML and OAuth at start-up.
 */
export async function bundleWorker(entry: string, { minify = false } = {}): Promise<{ name: string; text: string }[]> {
  const { outputFiles } = await build({
    entryPoints: { index: entry },
    outdir: "worker",
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    write: false,
    minify,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    // As tsconfig.json says, which esbuild ignores once Wicket is installed under node_modules.
    jsx: "automatic",
    jsxImportSource: "hono/jsx",
    loader: { ".css": "text", ".served.js": "text" },
    plugins: [browserScripts],
  });
  const modules = outputFiles.map(({ path, text }) => ({ name: basename(path), text }));
  return modules.sort((a, b) => Number(b.name === ENTRY_MODULE) - Number(a.name === ENTRY_MODULE));
}

/** Replaces `folder` with Wicket's Worker as it is deployed, and returns the path of its entry. */
export async function writeWorker(root: string, folder: string): Promise<string> {
  const modules = await bundleWorker(sourceEntry(root), { minify: true });
  await rm(folder, { recursive: true, force: true });
  await mkdir(folder, { recursive: true });
  for (const { name, text } of modules) await writeFile(join(folder, name), text);
  return join(folder, ENTRY_MODULE);
}

export function sourceEntry(root: string): string {
  return join(root, "src", "index.ts");
}
