import { unlessAborted } from "../async/timing.ts";
import { asString } from "../json/parse.ts";
import { type Json, type JsonObject, numberText } from "../json/value.ts";
import {
  ErrorCode,
  failure,
  idKey,
  metaOf,
  notification,
  RpcError,
  type RpcNotification,
  type RpcRequest,
  type RpcResponse,
} from "../mcp/jsonrpc.ts";
import { LOG_LEVELS, Meta } from "../mcp/revisions.ts";
import { withoutMeta, withoutWicketMeta } from "../mcp/translate.ts";
import { workspaceOf } from "../state/workspace/workspace.ts";
import { answerAlone } from "../upstream/channel.ts";
import type { Config } from "./config.ts";
import type { RequestContext } from "./context.ts";
import { askOnStream, permitQuestion } from "./questions.ts";
import type { Upstream } from "./upstream.ts";

const MAX_OPEN_QUESTIONS = 100;
const NOTICE_MS = { gather: 20, apart: 1000 };

/** What the stream to the client is for. */
export interface StreamPurpose {
  progressToken?: Json;
  progressAbove?: number;
  /** Whether the call may still take the client's answer to a question. */
  mayAnswer?(): Promise<boolean>;
  /** A legacy client's GET stream. */
  isSessionStream?: boolean;
  /** A modern client's `subscriptions/listen`. */
  subscription?: { id: Json; wants(method: string, uri: string | undefined): boolean };
}

/** Passes a server's notifications and questions on to the client, as far as they are allowed and wanted. */
export class Forwarder {
  /** By the server's id. */
  private readonly openQuestions = new Map<string, AbortController>();
  private isNoticing = false;
  private noticedAt = 0;

  constructor(
    private readonly ctx: RequestContext,
    private readonly upstream: Upstream,
    private readonly config: () => Config,
    private readonly purpose: StreamPurpose,
  ) {}

  async forward(message: RpcRequest | RpcNotification, signal: AbortSignal): Promise<void> {
    const { method, params } = message;
    if (message.kind === "request") await this.ask(message, signal).catch(() => undefined);
    else if (method === "notifications/cancelled") this.openQuestions.get(idKey(params.requestId ?? null))?.abort();
    else if (method === "notifications/tools/list_changed") this.noticeNewTools();
    else if (this.passes(method, params)) {
      // A client that has stopped reading must not hold a call open past its timeout.
      await unlessAborted(this.ctx.reply.send(notification(method, this.tagged(params))), signal);
    }
  }

  close(): void {
    for (const question of this.openQuestions.values()) question.abort();
  }

  /** The client hears of it once the list has been read, and only if its own list changed. */
  noticeNewTools(): void {
    const { ctx, upstream } = this;
    if (this.isNoticing) return;
    // Announcements that come in a burst share one call. A later one gets its own, in case the listing had begun.
    this.isNoticing = true;
    const notice = async (): Promise<void> => {
      await scheduler.wait(Math.max(NOTICE_MS.gather, this.noticedAt + NOTICE_MS.apart - Date.now()));
      [this.isNoticing, this.noticedAt] = [false, Date.now()];
      await workspaceOf(ctx.env, ctx.claim.workspaceId).noticeAnnouncement(upstream.server.name, upstream.announcer);
    };
    ctx.background.waitUntil(notice().catch(() => undefined));
  }

  private passes(method: string, params: JsonObject): boolean {
    const { progressToken, progressAbove, subscription } = this.purpose;
    const { client, era } = this.ctx;
    const { expose } = this.upstream.server;
    const { rules } = this.config();
    const uri = asString(params.uri);
    // A modern client hears of changes only where it has asked to.
    const isWanted = era.hasSessions || subscription?.wants(method, uri) === true;

    switch (method) {
      case "notifications/progress": {
        // Some legacy servers report on the session's stream. The session is this client's alone, and so are its tokens.
        if (this.purpose.isSessionStream) return true;
        const isOurs = progressToken !== undefined && idKey(params.progressToken ?? null) === idKey(progressToken);
        return isOurs && (progressAbove === undefined || Number(numberText(params.progress)) > progressAbove);
      }
      case "notifications/message":
        if (subscription || !rules) return false;
        return client.logLevel
          ? LOG_LEVELS.indexOf(asString(params.level) ?? "") >= LOG_LEVELS.indexOf(client.logLevel)
          : era.hasSessions;
      case "notifications/prompts/list_changed":
        return isWanted && expose.includes("prompts");
      case "notifications/resources/list_changed":
        return isWanted && expose.includes("resources");
      case "notifications/resources/updated":
        if (!isWanted || !expose.includes("resources") || !rules || uri === undefined) return false;
        return rules.isReadable(uri);
      case "notifications/elicitation/complete":
        return era.asksOnStream && expose.includes("elicitation");
      default:
        return false;
    }
  }

  private tagged(given: JsonObject): JsonObject {
    const params = withoutMeta(withoutWicketMeta(given), (key) => key === Meta.subscriptionId);
    const { subscription } = this.purpose;
    return subscription ? { ...params, _meta: { ...metaOf(params), [Meta.subscriptionId]: subscription.id } } : params;
  }

  /** Returns once the question is on its way. The server may say more before it is answered. */
  private async ask(question: RpcRequest, signal: AbortSignal): Promise<void> {
    const { ctx, upstream, openQuestions } = this;
    if (question.method === "ping") return upstream.send(answerAlone(question), signal);
    const canBeAsked = ctx.era.asksOnStream && openQuestions.size < MAX_OPEN_QUESTIONS;
    const obstacle =
      (await permitQuestion(ctx, upstream, question)) ?? (canBeAsked ? undefined : "the client cannot be asked now");
    if (obstacle) return upstream.send(notPassedOn(question, obstacle), signal);

    const withdrawal = new AbortController();
    const relay = async (answer: RpcResponse): Promise<void> => {
      const isAllowed = (await this.purpose.mayAnswer?.().catch(() => false)) ?? true;
      const refusal = notPassedOn(question, "the policy does not let this call take the client's answer");
      await upstream.send(isAllowed ? { ...answer, id: question.id } : refusal, signal);
    };
    openQuestions.set(idKey(question.id), withdrawal);
    askOnStream(ctx, question, withdrawal.signal)
      .then(relay)
      .catch(() => undefined)
      .finally(() => openQuestions.delete(idKey(question.id)));
  }
}

function notPassedOn({ id }: RpcRequest, obstacle: string): RpcResponse {
  return failure(id, new RpcError(ErrorCode.methodNotFound, `Wicket did not pass this on: ${obstacle}.`));
}
