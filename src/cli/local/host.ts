import { join } from "node:path";
import { convertV4MiniflareOptions, Miniflare } from "miniflare";
import { bundleWorker, readWranglerConfig } from "./worker.ts";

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
  const config = await readWranglerConfig(join(root, "wrangler.toml"));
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
      modules: [{ type: "ESModule", path: join(root, "worker.js"), contents: await bundleWorker(config.main) }],
      compatibilityDate: config.compatibility_date,
      compatibilityFlags: config.compatibility_flags,
      // As wrangler names them, which is by their id once a deploy has written one.
      kvNamespaces: Object.fromEntries(config.kv_namespaces?.map(({ binding, id }) => [binding, id ?? binding]) ?? []),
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
