import { unlessAborted } from "../../async/timing.ts";
import { idKey, isResponse, type Message, type RpcRequest } from "../../mcp/jsonrpc.ts";
import { TOO_LARGE } from "../../mcp/large-json.ts";
import { quote } from "../../text/strings.ts";
import type { Channel } from "../../upstream/channel.ts";
import { protocolFailure, UpstreamFailure } from "../../upstream/failure.ts";
import { killAllGroups } from "../process/reaper.ts";
import { messageIn, ServerProcess } from "../process/server-process.ts";

const SIGNALS = ["SIGINT", "SIGTERM", "SIGHUP"] as const;

/** A server that runs as a child process, for one request at a time. */
export class StdioChannel implements Channel {
  private readonly server: ServerProcess;
  private readonly incoming: AsyncGenerator<Message>;
  /** The last line of its stderr, and the last that mentions an error. */
  private readonly said = { last: "", error: "" };

  constructor([command = "", ...args]: string[]) {
    this.server = new ServerProcess({ command, args }, (line) => {
      if (line.trim()) this.said[/error/i.test(line) ? "error" : "last"] = line.trim();
    });
    this.incoming = this.read();
    for (const signal of SIGNALS) process.once(signal, dieOf);
  }

  async *request(message: RpcRequest, signal: AbortSignal): AsyncGenerator<Message> {
    await this.send(message);
    for (;;) {
      const { done, value } = await unlessAborted(this.incoming.next(), signal);
      if (done) throw new UpstreamFailure("unreachable", "unknown", await unlessAborted(this.explainEnd(), signal));
      if (!isResponse(value) || idKey(value.id) === idKey(message.id)) yield value;
    }
  }

  async send(message: Message): Promise<void> {
    this.server.send(message);
  }

  async listen(): Promise<undefined> {}

  async close(): Promise<void> {
    await this.server.stop();
    for (const signal of SIGNALS) process.off(signal, dieOf);
  }

  private async *read(): AsyncGenerator<Message> {
    for await (const { text, isTooLong } of this.server.lines()) {
      if (isTooLong) throw protocolFailure(TOO_LARGE);
      const message = messageIn(text);
      if (message) yield message;
    }
  }

  private async explainEnd(): Promise<string> {
    const end = await this.server.ended;
    if (!this.server.hasStarted) return end;
    const said = this.said.error || this.said.last;
    return `${end} before it listed its tools${said && `. It said ${quote(said)}`}`;
  }
}

function dieOf(signal: NodeJS.Signals): void {
  killAllGroups();
  process.kill(process.pid, signal);
}
