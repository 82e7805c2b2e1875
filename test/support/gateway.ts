import { spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const WICKET = fileURLToPath(new URL("../../bin/wicket.js", import.meta.url));

/** The gateway as `npm start` runs it, in a process group and a state folder of its own. */
export async function startGateway({
  demo = false,
  env = {},
  program = WICKET,
  state = mkdtempSync(join(tmpdir(), "wicket-test-")),
} = {}) {
  const adminToken = randomUUID();
  let child;

  const killGroup = () => {
    try {
      process.kill(-child.pid, "SIGKILL");
    } catch {
      // It has already ended.
    }
  };

  const gateway = {
    url: "",
    adminToken,
    state,
    /** What the runtime has written to its log. */
    output: "",
    started: undefined,
    get pid() {
      return child.pid;
    },

    /** Starts it again, on the same port and state. */
    async launch() {
      const port = gateway.url ? new URL(gateway.url).port : "0";
      const args = [program, "start", "--json", "--port", port, "--state", state, ...(demo ? [] : ["--no-demo"])];
      child = spawn(process.execPath, args, {
        detached: true,
        env: { ...process.env, ADMIN_TOKEN: adminToken, ...env },
      });
      const note = (text) => {
        gateway.output = `${gateway.output}${text}\n`.slice(-20_000);
        if (process.env.WICKET_TEST_LOG) console.error(String(text));
      };
      child.stderr.on("data", note);
      gateway.started = await new Promise((resolve, reject) => {
        createInterface(child.stdout).on("line", (line) =>
          line.startsWith('{"url"') ? resolve(JSON.parse(line)) : note(line),
        );
        child.once("close", () => reject(new Error(`The gateway did not start:\n${gateway.output}`)));
      });
      gateway.url = gateway.started.url;
    },

    /** Ends it without warning, as a power cut would. */
    async crash() {
      const closed = child.exitCode === null && child.signalCode === null && once(child, "close");
      killGroup();
      await closed;
    },

    async stop() {
      await gateway.crash();
      process.off("exit", killGroup);
      rmSync(state, { recursive: true, force: true, maxRetries: 5 });
    },
  };

  process.on("exit", killGroup);
  await gateway.launch();
  return gateway;
}
