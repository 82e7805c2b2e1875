import { spawn } from "node:child_process";
import { once } from "node:events";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";

const WRANGLER = join(dirname(createRequire(import.meta.url).resolve("wrangler/package.json")), "bin", "wrangler.js");
const ENV = { WRANGLER_SEND_METRICS: "false", WRANGLER_HIDE_BANNER: "true", ...process.env };
const QUESTION_MS = 120_000;

/** Runs a command that only answers a question. */
export async function askWrangler(args: string[]): Promise<{ ok: boolean; stdout: string; stderr: string }> {
  const child = spawn(process.execPath, [WRANGLER, ...args], {
    // An answer may be the login's token, which must stay out of wrangler's log files.
    env: { ...ENV, NO_COLOR: "1", FORCE_COLOR: "0", WRANGLER_WRITE_LOGS: "false", WRANGLER_LOG: "log" },
    stdio: ["ignore", "pipe", "pipe"],
    timeout: QUESTION_MS,
  });
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  return { ok: code === 0, stdout, stderr };
}

/** Lets wrangler talk to the user, on stderr so that `--json` stays clean. True if it succeeded. */
export async function runWrangler(args: string[], env: Record<string, string>): Promise<boolean> {
  const child = spawn(process.execPath, [WRANGLER, ...args], {
    env: { ...ENV, ...env },
    stdio: ["inherit", process.stderr, "inherit"],
  });
  return (await once(child, "close"))[0] === 0;
}
