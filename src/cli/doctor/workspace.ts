import { pause, withDeadline } from "../../async/timing.ts";
import { randomId } from "../../security/digest.ts";
import { messageOf } from "../../text/strings.ts";
import { ApiClient, undefinedIf, type WorkspaceApi } from "../api-client.ts";
import { Failure } from "../failure.ts";
import { keepLinked } from "../tunnel/link.ts";
import { Agent } from "./agent.ts";
import { EchoServer, TOOLS } from "./server.ts";

const SERVER = "doctor";
const CONNECT_MS = 20_000;
const CREATE_MS = 20_000;
/** A change may wait 30 s for an agent's lease to run out. */
const DELETE_MS = 60_000;
const DELETE_TRIES = 3;

export interface Cleanup {
  /** True if the workspace is known not to exist. */
  done: boolean;
  error?: string;
  /** Deletes what was left. */
  command?: string;
}

/** A workspace with a random name, whose only server runs in this process. */
export class ScratchWorkspace {
  readonly name = `doctor-${randomId(6)}`;
  readonly server = new EchoServer();
  readonly agents: Agent[] = [];
  readonly api: WorkspaceApi;
  private creation: "none" | "unknown" | "created" = "none";

  /** `signal` ends the tunnel and every request, except those that create and delete the workspace. */
  constructor(
    readonly url: string,
    private readonly token: string,
    readonly signal: AbortSignal,
  ) {
    this.api = this.gateway(signal).inWorkspace(this.name);
  }

  /** An interruption waits for this, or the deletion could arrive before the workspace exists. */
  async create(): Promise<void> {
    this.creation = "unknown";
    try {
      await withDeadline(CREATE_MS, (signal) => this.gateway(signal).call("POST /workspaces", { id: this.name }));
      this.creation = "created";
    } catch (error) {
      // After a refusal, a workspace of this name would be someone else's.
      if (error instanceof Failure && error.reply && error.reply.status < 500) this.creation = "none";
      throw error;
    }
  }

  /** Resolves once the gateway has listed the server's tools through the tunnel. */
  async connect(): Promise<void> {
    const { api, signal } = this;
    const { token } = await api.call("POST /tunnels/:server/token", { server: SERVER });
    let state = "The gateway did not answer its WebSocket.";
    let hasEnded = false;
    const report = (line: string): void => {
      state = line.replace(/ Trying again\.$/, "");
    };
    const url = `${this.url}/api/tunnel/${SERVER}`;
    keepLinked({ url, token, backend: this.server, report }, signal).catch((error: unknown) => {
      [state, hasEnded] = [messageOf(error), true];
    });
    for (const end = Date.now() + CONNECT_MS; !hasEnded && Date.now() < end; await pause(100, signal)) {
      const { tool_count } = await api.call("GET /servers/:server", { server: SERVER });
      if (tool_count === TOOLS.length) return;
    }
    throw new Failure(`The tunnel to this machine does not work. ${state}`);
  }

  async addAgent(): Promise<Agent> {
    const { id, key } = await this.api.call("POST /agents", { name: `agent-${this.agents.length + 1}` });
    const agent = new Agent(id, `${this.url}/mcp/${this.name}`, key, this.signal);
    this.agents.push(agent);
    return agent;
  }

  async delete(): Promise<Cleanup> {
    try {
      if (this.creation !== "none") await withDeadline(DELETE_MS, (signal) => this.deleteUntilGone(signal));
      return { done: true };
    } catch (error) {
      const command = `wicket workspace delete ${this.name} --yes --url ${this.url}`;
      return { done: false, error: messageOf(error), command };
    }
  }

  private async deleteUntilGone(signal: AbortSignal): Promise<void> {
    const api = this.gateway(signal).inWorkspace(this.name);
    for (let tries = 1; ; tries++) {
      // A request to create it that got no answer may still be on its way.
      if (tries > 1 || this.creation === "unknown") await pause(1000, signal);
      try {
        await api.call("DELETE /").catch(undefinedIf("not_found"));
        if (await api.call("GET /").catch(undefinedIf("not_found")))
          throw new Failure("The gateway still has it after deleting it.");
        return;
      } catch (error) {
        if (tries === DELETE_TRIES) throw error;
      }
    }
  }

  private gateway(signal: AbortSignal): ApiClient {
    return new ApiClient(this.url, this.token, "", undefined, signal);
  }
}
