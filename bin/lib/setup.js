// Runs before any dependency is installed, and under Node 20: built-in modules only.
import { spawn, spawnSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { constants, homedir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";

export const root = fileURLToPath(new URL("../..", import.meta.url));

const OLDEST_NODE = { major: 22, minor: 19 };
const onWindows = process.platform === "win32";
/** npm packs no lockfile. An installed copy is complete, and its folder may be read-only. */
export const isInstalled = !existsSync(join(root, "package-lock.json"));
const cacheHome = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
const privateNodeHome = isInstalled ? join(cacheHome, "wicket", "node") : join(root, ".node");
const privateNode = join(privateNodeHome, onWindows ? "node.exe" : "bin/node");
// Set-up talks on stderr, so that a command's own output can be piped.
const QUIET_STDOUT = ["ignore", 2, 2];

function fail(message) {
  console.error(message);
  process.exit(1);
}

export function canRunWorkerd(version = process.version) {
  const [major, minor] = version.replace("v", "").split(".").map(Number);
  return major > OLDEST_NODE.major || (major === OLDEST_NODE.major && minor >= OLDEST_NODE.minor);
}

function privateNodeWorks() {
  const { stdout } = spawnSync(privateNode, ["--version"], { encoding: "utf8" });
  return Boolean(stdout) && canRunWorkerd(stdout);
}

/** The path of a Node that wrangler and Miniflare accept, fetched if this one is too old. */
function ensureNode() {
  if (canRunWorkerd()) return process.execPath;
  if (privateNodeWorks()) return privateNode;

  const needed = `Wicket needs Node ${OLDEST_NODE.major}.${OLDEST_NODE.minor} or later, and this is ${process.version}.`;
  if (spawnSync("micromamba", ["--version"]).error) {
    fail(
      `${needed}\nInstall a newer Node (https://nodejs.org), or put micromamba on PATH and Wicket will fetch its own.`,
    );
  }
  console.error(`${needed} Fetching Node 24 into ${privateNodeHome} with micromamba.`);
  const source = ["--override-channels", "--channel", "conda-forge", "nodejs=24"];
  spawnSync("micromamba", ["create", "--yes", "--quiet", "--prefix", privateNodeHome, ...source], {
    stdio: QUIET_STDOUT,
  });
  if (!privateNodeWorks())
    fail("micromamba could not install Node. Install Node 24 (https://nodejs.org) and try again.");
  return privateNode;
}

/** Installs a checkout's dependencies unless they already match its lockfile. */
export function ensureDependencies() {
  if (isInstalled) return;
  const lockfile = join(root, "package-lock.json");
  const wanted = createHash("sha256").update(readFileSync(lockfile)).digest("hex");
  const stamp = join(root, "node_modules", ".wicket-lockfile");
  if (existsSync(stamp) && readFileSync(stamp, "utf8") === wanted) return;

  console.error("Installing dependencies.");
  const args = ["install", "--no-save", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"];
  const { status } = spawnSync("npm", args, { cwd: root, stdio: QUIET_STDOUT, shell: onWindows });
  if (status !== 0) fail("npm could not install the dependencies; its message is above.");
  writeFileSync(stamp, wanted);
}

/** Runs a command with the project's tools and a suitable Node first on PATH, and exits as it does. */
export function runWithToolchain(command, args) {
  const node = ensureNode();
  ensureDependencies();
  const env = {
    WRANGLER_SEND_METRICS: "false",
    // Otherwise `wrangler dev` serves KV and the objects' tables to anyone who can reach its port.
    X_LOCAL_EXPLORER: "false",
    ...process.env,
    PATH: [dirname(node), join(root, "node_modules", ".bin"), process.env.PATH].join(delimiter),
  };
  const child =
    command === "node"
      ? spawn(node, args, { env, stdio: "inherit" })
      : spawn(command, args, { env, stdio: "inherit", shell: onWindows });
  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => child.kill(signal));
  child.on("error", (error) => fail(`Could not run ${command}: ${error.message}`));
  child.on("exit", (code, signal) => process.exit(code ?? 128 + constants.signals[signal]));
}
