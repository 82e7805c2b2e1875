import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { resolvesWithin } from "../../async/timing.ts";
import { parseJson } from "../../json/parse.ts";
import { type Message, serialize, toServerMessage } from "../../mcp/jsonrpc.ts";
import { isGatewaySecret } from "../gateway-secrets.ts";
import { type Line, linesIn } from "./lines.ts";
import { adoptGroup, onWindows, releaseGroup, signalGroup } from "./reaper.ts";

const GRACE_MS = 1000;
const MAX_STDERR_LINE_BYTES = 8192;

export interface Launch {
  command: string;
  args: string[];
  /** Added to this program's environment. */
  env?: Record<string, string>;
  cwd?: string;
  /** A variable that holds one of these is not passed on, whatever its name. */
  secrets?: string[];
}

/** A stdio server as a child process. */
export class ServerProcess {
  /** Resolves to how it ended, in words that follow "The server". They name no path and no argument. */
  readonly ended: Promise<string>;
  readonly hasStarted: boolean;
  private readonly child: ChildProcessWithoutNullStreams;

  constructor({ command, args, env, cwd, secrets = [] }: Launch, onStderr: (line: string) => void) {
    const passed = Object.entries({ ...process.env, ...env }).filter(
      ([name, value]) => !isGatewaySecret(name) && !secrets.some((secret) => value?.includes(secret)),
    );
    // In a process group of its own, so that what it starts (npx starts the real server) ends with it.
    this.child = spawn(command, args, { env: Object.fromEntries(passed), cwd, detached: !onWindows, shell: onWindows });
    const { pid, stdin, stderr } = this.child;
    this.hasStarted = pid !== undefined;
    stdin.on("error", () => undefined);
    if (pid !== undefined) {
      adoptGroup(pid);
      // What it leaves behind could hold its output open for ever.
      this.child.once("exit", () => setTimeout(() => releaseGroup(pid), GRACE_MS).unref());
      this.child.once("close", () => releaseGroup(pid));
    }
    const heard = (async (): Promise<void> => {
      for await (const { text } of linesIn(stderr, MAX_STDERR_LINE_BYTES)) onStderr(text);
    })().catch(() => undefined);
    this.ended = Promise.all([once(this.child, "close"), heard]).then(
      ([[code, signal]]) => `ended with ${signal ?? `exit code ${code}`}`,
      (error) => `could not be started: ${startFault(error, cwd)}`,
    );
  }

  /** The bytes that were sent and that it has not read. */
  get unread(): number {
    return this.child.stdin.writableLength;
  }

  /** Its output, which has one reader. */
  async *lines(): AsyncGenerator<Line> {
    try {
      yield* linesIn(this.child.stdout);
    } catch {
      // The pipe was closed, and `ended` says why.
    }
  }

  send(message: Message): void {
    // Arguments stay the text that arrived. A line break in JSON is only white space.
    this.child.stdin.write(`${serialize(message).replace(/[\r\n]/g, " ")}\n`);
  }

  async stop(): Promise<void> {
    const { pid, stdin, stdout, stderr, exitCode, signalCode } = this.child;
    stdin.end();
    if (pid !== undefined) {
      if (exitCode === null && signalCode === null) signalGroup(pid, "SIGTERM");
      await resolvesWithin(GRACE_MS, this.ended);
      releaseGroup(pid);
    }
    for (const pipe of [stdin, stdout, stderr]) pipe.destroy();
  }
}

/** Undefined for a line that is no message. Many servers also log to their standard output. */
export function messageIn(line: string): Message | undefined {
  try {
    return toServerMessage(parseJson(line.trim(), { levels: 2, passThrough: true }));
  } catch {
    return undefined;
  }
}

function startFault({ code }: NodeJS.ErrnoException, cwd: string | undefined): string {
  if (cwd !== undefined && !existsSync(cwd)) return "its working folder does not exist";
  if (code === "ENOENT") return "there is no such program";
  return code === "EACCES" ? "the program may not be run" : `the system answered ${code}`;
}
