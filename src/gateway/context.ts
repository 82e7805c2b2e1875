import type { Era } from "../mcp/eras.ts";
import { ErrorCode, RpcError } from "../mcp/jsonrpc.ts";
import { NEWEST_LEGACY_VERSION } from "../mcp/revisions.ts";
import type { ClientProfile } from "../mcp/translate.ts";
import { Cache } from "../memory/cache.ts";
import type { Reservation } from "../memory/reservation.ts";
import { BASELINE } from "../policy/baseline.ts";
import type { TokenClaim } from "../security/tokens.ts";
import { type Agent, agentOf } from "../state/agent/agent.ts";
import { type Answer, type CallerError, type ConfigRevision, ownerOf } from "../state/agent/caller.ts";
import { CHANGING_MS } from "../state/agent/lease.ts";
import type { ListenerName } from "../state/agent/listeners.ts";
import type { Session } from "../state/agent/sessions.ts";
import type { Background, Env, Remote } from "../state/env.ts";
import { loadPolicy } from "./cache/policies.ts";
import { loadWorkspace } from "./cache/workspaces.ts";
import { type Config, configOf } from "./config.ts";
import type { Reply } from "./http/reply.ts";
import { Listener } from "./listener.ts";
import type { SessionNames } from "./session-headers.ts";

const MIN_RELOADS = 8;
const FIRST_GUESS: ConfigRevision = {
  revision: 0,
  policy: null,
  suspended: false,
  principal: { name: "", groups: [] },
};

/** For each agent, the configuration that its object last named. */
const revisions = new Cache<ConfigRevision>({ bytesOf: (config) => JSON.stringify(config).length });

/** An HTTP request with a key that this gateway issued. Whether the key still works is for the Agent object to say. */
export interface AgentRequest {
  request: Request;
  reply: Reply;
  env: Env;
  background: Background;
  workspaceName: string;
  view: Config["view"];
  claim: TokenClaim;
  /** Released when the reply has been sent. */
  memory: Reservation;
}

export function unauthorized(): RpcError {
  const message = "This workspace needs a valid agent key or OAuth access token, sent as Authorization: Bearer <key>.";
  return new RpcError(ErrorCode.unauthorized, message, { status: 401 });
}

/** Who sent a request, how to answer them, and how to reach their Agent object. */
export class RequestContext {
  readonly env: Env;
  readonly background: Background;
  readonly claim: TokenClaim;
  readonly reply: Reply;
  /** Names the session that limits count in, and that upstream sessions belong to. */
  readonly owner: string;
  readonly listener: Listener;
  /** A legacy client's session, as the Agent object last gave it. */
  session: Session | undefined;
  /** Whether the agent is a member's. Known once the configuration has been loaded. */
  hasMember = false;
  private reloads: { count: number; since: number } | undefined;

  constructor(
    readonly http: AgentRequest,
    readonly era: Era,
    private readonly names: SessionNames = {},
    role: Omit<ListenerName, "id" | "owner"> = {},
  ) {
    ({ env: this.env, background: this.background, claim: this.claim, reply: this.reply } = http);
    this.owner = ownerOf(names);
    this.listener = new Listener(this.env, this.claim.id, { id: crypto.randomUUID(), owner: this.owner, ...role });
  }

  /** A new stub each time, because one that has failed once fails for good. */
  get agent(): Remote<Agent> {
    return agentOf(this.env, this.claim.id);
  }

  /** Known once the Agent object has answered. */
  get client(): ClientProfile {
    return this.session?.profile ?? { version: NEWEST_LEGACY_VERSION, capabilities: {} };
  }

  /** The cached configuration. Act on it only after the Agent object has accepted its `caller`. */
  async load(): Promise<Config> {
    const { env, background, claim, workspaceName, view } = this.http;
    const known = revisions.get(claim.id) ?? FIRST_GUESS;
    const workspace = await loadWorkspace(env, background, claim.workspaceId, known.snapshotRevision ?? known.revision);
    if (workspace?.name !== workspaceName) throw unauthorized();
    const [policy, baseline] = await Promise.all([
      loadPolicy(env, background, workspace, known.policy ?? "", known.revision),
      loadPolicy(env, background, workspace, BASELINE, known.revision),
    ]);
    this.hasMember = known.hasMember ?? false;
    const caller = {
      workspaceId: claim.workspaceId,
      agentId: claim.id,
      keyHash: claim.hash,
      config: known,
      ...this.names,
    };
    return configOf({ workspace: workspace.seenWith(known.credentials), policy, baseline, caller, view });
  }

  /** False if the configuration was stale: load it and decide again. Throws for a key or a session that has ended. */
  isCurrent<T>(answer: Answer<T>): answer is Exclude<Answer<T>, CallerError> {
    if ("value" in answer) {
      this.session = answer.session;
      this.reloads = undefined;
      return true;
    }
    if (answer.error === "unauthorized") throw unauthorized();
    if (answer.error === "no_session")
      throw new RpcError(ErrorCode.sessionNotFound, "The session has ended. Initialize a new one.", { status: 404 });
    revisions.set(this.claim.id, answer.config);
    this.reloads ??= { count: 0, since: Date.now() };
    if (++this.reloads.count >= MIN_RELOADS && Date.now() > this.reloads.since + CHANGING_MS)
      throw new Error("The workspace kept changing while a request was being decided.");
    return false;
  }

  /** An error for the client is a decision too, so it is thrown only if the configuration behind it is current. */
  async throwUnlessStale({ caller }: Config, error: unknown): Promise<undefined> {
    if (!(error instanceof RpcError) || this.isCurrent(await this.agent.authenticate(caller))) throw error;
  }

  /** Makes one call to the Agent object, and makes it again for as long as the configuration turns out stale. */
  async askAgent<T>(ask: (config: Config) => Promise<Answer<T>>): Promise<{ config: Config; value: T }> {
    for (;;) {
      const config = await this.load();
      const answer = await ask(config);
      if (this.isCurrent(answer)) return { config, value: answer.value };
    }
  }

  /** The current configuration, for a caller who is still allowed in. */
  async confirm(): Promise<Config> {
    return (await this.askAgent(({ caller }) => this.agent.authenticate(caller))).config;
  }
}
