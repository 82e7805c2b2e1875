import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { build } from "esbuild";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { parse } from "smol-toml";

interface WranglerConfig {
  name: string;
  main: string;
  compatibility_date: string;
  compatibility_flags: string[];
  kv_namespaces: { binding: string }[];
  durable_objects: { bindings: { name: string; class_name: string }[] };
}

export interface HostOptions {
  /** The folder that holds wrangler.toml. */
  root: string;
  /** 0 takes any free one. */
  port: number;
  stateDir: string;
  variables: Record<string, string>;
}

export interface Host {
  url: string;
  stop(): Promise<void>;
}

/** Runs the Worker of a wrangler.toml in workerd, on loopback. */
export async function hostWorker({ root, port, stateDir, variables }: HostOptions): Promise<Host> {
  const config = parse(await readFile(join(root, "wrangler.toml"), "utf8")) as unknown as WranglerConfig;
  const objects = config.durable_objects.bindings.map(({ name, class_name }) => [
    name,
    { className: class_name, useSQLite: true },
  ]);
  const miniflare = new Miniflare(
    convertV4MiniflareOptions({
      host: "127.0.0.1",
      port: 0,
      cf: false,
      // Where `wrangler --persist-to` keeps its own, so the two share KV.
      resourcePersistencePath: join(stateDir, "v3"),
      name: config.name,
      modulesRoot: root,
      modules: [{ type: "ESModule", path: join(root, "worker.js"), contents: await bundle(join(root, config.main)) }],
      compatibilityDate: config.compatibility_date,
      compatibilityFlags: config.compatibility_flags,
      kvNamespaces: config.kv_namespaces.map(({ binding }) => binding),
      durableObjects: Object.fromEntries(objects),
      bindings: variables,
      // Miniflare's own port puts another Worker in front of every request.
      unsafeDirectSockets: [{ host: "127.0.0.1", port }],
    }),
  );
  try {
    return { url: (await miniflare.unsafeGetDirectURL()).origin, stop: () => miniflare.dispose() };
  } catch (error) {
    await miniflare.dispose().catch(() => undefined);
    throw error;
  }
}

async function bundle(entry: string): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    write: false,
    format: "esm",
    target: "es2024",
    conditions: ["workerd", "worker", "browser"],
    external: ["cloudflare:*"],
    // As the rules of wrangler.toml say.
    loader: { ".css": "text", ".served.js": "text" },
  });
  return outputFiles[0]?.text ?? "";
}
