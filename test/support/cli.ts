import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, inject, onTestFinished } from "vitest";
import { WICKET } from "./gateway.ts";

/** Set WICKET_TEST_NODE to a Node 20 to run the CLI under it. */
const NODE = process.env.WICKET_TEST_NODE ?? process.execPath;

/** Starts the real command. It is ended with the test, if it has not ended by itself. */
export function startCli(args, { gateway = inject("gateway"), workspace = "", env, input = "" } = {}) {
  const variables = { WICKET_URL: gateway.url, WICKET_TOKEN: gateway.adminToken, WICKET_WORKSPACE: workspace };
  const child = spawn(NODE, [WICKET, ...args], { env: { ...process.env, ADMIN_TOKEN: "", ...variables, ...env } });
  const run = { child, stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (run[name] += text));
  child.stdin.on("error", () => undefined).end(input);
  onTestFinished(() => void child.kill());
  return Object.assign(run, { closed: once(child, "close") });
}

/** `command` is split at spaces unless it is a list. */
export async function wicket(command, options) {
  const args = Array.isArray(command) ? command : command.split(" ");
  const run = startCli(args, options);
  const [status] = await run.closed;
  const { stdout, stderr } = run;
  return { status, stdout, stderr, text: stdout + stderr, json: args.includes("--json") && JSON.parse(stdout) };
}

/** The CLI for one workspace. `must` fails the test unless the command succeeds. */
export function cliFor({ id }) {
  const run = (command, options) => wicket(command, { workspace: id, ...options });
  run.must = async (command, options) => {
    const result = await run(command, options);
    expect(result.status, result.text).toBe(0);
    return result;
  };
  return run;
}

/** A file that lasts as long as the test. Anything but text or bytes is written as JSON. */
export function scratchFile(name, content = "") {
  const folder = mkdtempSync(join(tmpdir(), "wicket-cli-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const isFile = typeof content === "string" || content instanceof Uint8Array;
  writeFileSync(join(folder, name), isFile ? content : JSON.stringify(content));
  return join(folder, name);
}

/** As PowerShell saves it. */
export const utf16 = (text) => Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, "utf16le");
