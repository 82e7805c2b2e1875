import { mkdir, readFile, rename, writeFile } from "node:fs/promises";
import { connect, createServer } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { messageOf } from "../../json/text.ts";
import { randomId } from "../../security/digest.ts";
import { Exit, Failure } from "../failure.ts";
import { listenOnLoopback } from "./loopback.ts";

/** What the local gateway keeps between runs, besides KV and the objects. */
export interface Kept {
  admin_token: string;
  sealing_key: string;
  demo_key?: string;
  demo_port?: number;
  /** Where the process that last used the folder answers with `mark`, for as long as it lives. */
  holder?: { port: number; mark: string };
}

/** The folder that a local gateway persists in. */
export class StateDir {
  private constructor(
    readonly path: string,
    public kept: Kept,
  ) {}

  /** Refuses a folder that is in use: two runtimes on one database would each count their own limits. */
  static async open(path: string): Promise<StateDir> {
    const state = new StateDir(path, await StateDir.read(path));
    if (await isAlive(state.kept.holder))
      throw new Failure(
        `Another Wicket is running on ${path}. Stop it, or choose another folder with --state.`,
        Exit.usage,
      );
    // A port, unlike a process id, is certain to be given up when its process is killed.
    const mark = randomId();
    const port = await listenOnLoopback(
      createServer((socket) => socket.on("error", () => undefined).end(mark)).unref(),
    );
    await state.keep({ holder: { port, mark } });
    return state;
  }

  async keep(changes: Partial<Kept>): Promise<void> {
    this.kept = { ...this.kept, ...changes };
    const file = join(this.path, "local.json");
    // Renamed into place, since half a file would lose the key that opens everything else.
    await writeFile(`${file}.new`, JSON.stringify(this.kept, null, 2), { mode: 0o600, flush: true });
    await rename(`${file}.new`, file);
  }

  private static async read(path: string): Promise<Kept> {
    try {
      await mkdir(path, { recursive: true, mode: 0o700 });
      return JSON.parse(await readFile(join(path, "local.json"), "utf8"));
    } catch (error) {
      if ((error as NodeJS.ErrnoException).code === "ENOENT")
        return { admin_token: randomId(32), sealing_key: randomId(32) };
      throw new Failure(`Could not use ${path} for the state: ${messageOf(error)}`, Exit.usage);
    }
  }
}

async function isAlive(holder: Kept["holder"]): Promise<boolean> {
  if (!holder) return false;
  const socket = connect({ host: "127.0.0.1", port: holder.port, signal: AbortSignal.timeout(1000) });
  return (await text(socket).catch(() => "")) === holder.mark;
}
