import { createServer } from "node:net";
import { relative, resolve } from "node:path";
import { ApiClient } from "../api-client.ts";
import { setUpDemo } from "../demo/workspace.ts";
import { Misuse } from "../failure.ts";
import { note, type OutputOptions, print } from "../output.ts";
import { hostWorker } from "./host.ts";
import { listenOnLoopback } from "./loopback.ts";
import { StateDir } from "./state-dir.ts";
import { sourceEntry } from "./worker.ts";

export interface StartOptions extends OutputOptions {
  port: number;
  state: string;
  demo: boolean;
}

interface Started {
  url: string;
  state: string;
  /** Absent if it came from the environment, whose secrets do not belong in a terminal's history. */
  admin_token: string | undefined;
  /** A link that signs the admin in once. */
  dashboard: string | undefined;
  demo: { url: string; key: string } | undefined;
}

/** Runs the gateway on this machine until it is interrupted. */
export async function start(root: string, options: StartOptions): Promise<void> {
  const { env } = process;
  await checkFree(options.port);
  const state = await StateDir.open(resolve(options.state));
  const variables = {
    ADMIN_TOKEN: env.ADMIN_TOKEN?.trim() || state.kept.admin_token,
    SEALING_KEY: env.SEALING_KEY || state.kept.sealing_key,
    SEALING_KEY_PREVIOUS: env.SEALING_KEY_PREVIOUS ?? "",
    ALLOW_PRIVATE_URLS: env.ALLOW_PRIVATE_URLS || "loopback",
    ON_CLOUDFLARE: env.ON_CLOUDFLARE ?? "",
    ALLOWED_ORIGINS: ["loopback", env.ALLOWED_ORIGINS].filter(Boolean).join(),
    ACCESS_TEAM_DOMAIN: env.ACCESS_TEAM_DOMAIN ?? "",
    ACCESS_AUD: env.ACCESS_AUD ?? "",
  };
  const host = await hostWorker({
    root,
    entry: sourceEntry(root),
    port: options.port,
    stateDir: state.path,
    variables,
  });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"])
    process.once(signal, () => void host.stop().finally(() => process.exit(0)));

  const api = new ApiClient(host.url, variables.ADMIN_TOKEN);
  // A failure of the demo must not stop the gateway, which may also serve real workspaces.
  const demo = options.demo
    ? await setUpDemo(api, state).catch((error: Error) => void note(`The demo was not set up: ${error.message}`))
    : undefined;
  const link = await api.call("POST /sign-in-links").catch(() => undefined);
  const started = {
    url: host.url,
    state: state.path,
    admin_token: env.ADMIN_TOKEN?.trim() ? undefined : variables.ADMIN_TOKEN,
    dashboard: link?.url,
    demo,
  };
  print(options.json ? JSON.stringify(started) : welcome(started, root).split("\n"));
}

async function checkFree(port: number): Promise<void> {
  const probe = createServer();
  await listenOnLoopback(probe, port).catch(({ code }: NodeJS.ErrnoException) => {
    const fault = code === "EADDRINUSE" ? "is already in use" : `cannot be used (${code})`;
    throw new Misuse(
      `Port ${port} ${fault}. Choose another with --port, as in: npm start -- --port ${port < 1024 ? 8787 : port + 1}`,
    );
  });
  await new Promise((closed) => probe.close(closed));
}

function welcome({ url, state, admin_token, dashboard, demo }: Started, root: string): string {
  const wicket = root.includes("node_modules")
    ? "wicket"
    : `node ${relative(process.cwd(), resolve(root, "bin/wicket.js"))}`;
  const sections = [
    `Wicket is running at ${url}, with its state in ${state}. Ctrl-C stops it.`,
    dashboard
      ? `The dashboard (this link signs you in once, within 15 minutes):\n  ${dashboard}`
      : `The dashboard:\n  ${url}`,
    `For the CLI and the API:\n  export WICKET_URL=${url} WICKET_TOKEN=${admin_token ?? "$ADMIN_TOKEN"}`,
  ];
  if (demo) {
    const configuration = {
      mcpServers: { demo: { type: "http", url: demo.url, headers: { Authorization: `Bearer ${demo.key}` } } },
    };
    sections.push(
      `The workspace "demo" guards a make-believe hosting panel.\n  URL  ${demo.url}\n  Key  ${demo.key}`,
      `Its tools are rated in the catalogue:\n  ${url}/tools`,
      `Client configuration:\n${JSON.stringify(configuration, null, 2).replace(/^/gm, "  ")}`,
      `See the rules at work:\n  ${wicket} demo ${demo.url} ${demo.key}`,
    );
  }
  return `\n${sections.join("\n\n")}\n`;
}
