import { asObject, asString, JsonError } from "../../json/parse.ts";
import { quote } from "../../json/text.ts";
import type { JsonObject } from "../../json/value.ts";
import { failure, type ParkingPlace, RpcError, type RpcResponse } from "../../mcp/jsonrpc.ts";
import { errorForClient } from "../../mcp/translate.ts";
import { maskSecrets } from "../../policy/secrets.ts";
import type { Delivery } from "../../security/outbound.ts";
import { ticketFor } from "../../state/agent/admission.ts";
import type { CallStatus } from "../../state/call-row.ts";
import { relayOf } from "../../state/env.ts";
import { PARK_MS } from "../../state/relay/relay.ts";
import { protocolFailure, UpstreamFailure } from "../../upstream/failure.ts";
import type { Exchange } from "../exchange.ts";
import { noteHealth } from "../health.ts";
import { refuse } from "../refusals.ts";
import { ServerLink } from "../server-link.ts";
import { type Admitted, admit } from "./admit.ts";
import { forward, type InputNeeded, type RoundEnd } from "./forward.ts";
import { checkQuestions, gatherAnswers } from "./input.ts";
import type { Judge } from "./judgement.ts";
import { settle } from "./lane.ts";
import { isWorthRepeating, onSameTerms } from "./outdated.ts";
import { type Continuation, MAX_ROUNDS, openContinuation, sealContinuation, upstreamOf } from "./rounds.ts";

/** What the next round of a call starts from. */
interface NextRound {
  continuation: Continuation;
  inputResponses: JsonObject["inputResponses"];
  judge: Judge;
}

/** The answer to the client, if it still wants one. Without a status the call is not over: the client will come back. */
interface Ending {
  response: RpcResponse | undefined;
  status?: CallStatus;
}

/**
 * The path of everything that reaches a server: judge, admit, forward, settle. A call of several rounds is counted and
 * approved in its first, and judged again in each.
 */
export async function pass(exchange: Exchange, judgeAfresh: Judge): Promise<RpcResponse | undefined> {
  const { id, params } = exchange.request;
  let judge = judgeAfresh;
  let continuation = await openContinuation(exchange);
  let { inputResponses } = params;

  for (;;) {
    const entry = await admit(exchange, judge, continuation);
    if (entry.kind === "cancelled") return unanswered(exchange);
    if (entry.kind === "refused") {
      if (continuation) settle(exchange, ticketFor(continuation.seq), "error");
      abandon(exchange, continuation?.parkedAt);
      return entry.refusal instanceof RpcError ? failure(id, entry.refusal) : refuse(exchange, entry.refusal);
    }

    exchange.mayHaveRun = true;
    const step = await runRound(exchange, entry, continuation, inputResponses);
    if ("continuation" in step) ({ continuation, inputResponses, judge } = step);
    else {
      if (step.status) settle(exchange, entry.ticket, step.status);
      return step.response;
    }
  }
}

async function runRound(
  exchange: Exchange,
  admitted: Admitted,
  continuation: Continuation | undefined,
  inputResponses: NextRound["inputResponses"],
): Promise<Ending | NextRound> {
  const { visit, client } = exchange;
  const { view, destination, ticket, upstream } = admitted;
  if (continuation?.awaitsVisit && !acceptsAll(inputResponses, continuation.awaitsVisit)) {
    const message = "The user did not open the page that the server asked for, so the call was not made.";
    return { status: "cancelled", response: refuse(exchange, { outcome: "unavailable", rule: "(declined)", message }) };
  }

  const capabilities = continuation?.capabilities ?? client.capabilities;
  const link = new ServerLink(visit, view.workspace, destination.server, { ...client, capabilities }, upstream);
  const end = await forward(exchange, link, admitted, { requestState: continuation?.serverState, inputResponses });
  const next = { seq: ticket.seq, round: (continuation?.round ?? 0) + 1, capabilities };

  if (!continuation && (await isWorthRepeating(exchange, admitted, end))) {
    await visit.agent.pause(next.seq, next.round, Date.now() + PARK_MS);
    return { continuation: next, inputResponses, judge: onSameTerms(admitted) };
  }
  try {
    return await (end.kind === "input"
      ? askClient(exchange, link, end, next, admitted.judge)
      : conclude(exchange, admitted, end, continuation));
  } catch (error) {
    if (end.kind === "input") abandon(exchange, end.parkedAt);
    if (!(error instanceof UpstreamFailure || error instanceof JsonError) && !exchange.isCancelled) throw error;
    return conclude(exchange, admitted, { kind: "failed", failure: UpstreamFailure.from(error) }, continuation);
  }
}

/** A modern client gets the questions as its answer and comes back. A legacy one is asked on the open stream. */
async function askClient(
  exchange: Exchange,
  link: ServerLink,
  { result, awaitsVisit, parkedAt }: InputNeeded,
  next: Continuation,
  judge: Judge,
): Promise<Ending | NextRound> {
  const { visit } = exchange;
  if (next.round >= MAX_ROUNDS) throw protocolFailure(`kept asking for input, past the limit of ${MAX_ROUNDS} rounds`);
  const questions = await checkQuestions(exchange, link, result);
  const continuation = {
    ...next,
    upstream: upstreamOf(link.server, visit.era),
    serverState: asString(result.requestState),
    awaitsVisit,
    parkedAt,
  };
  await visit.agent.pause(next.seq, next.round, Date.now() + PARK_MS);
  if (visit.era === "legacy")
    return { continuation, judge, inputResponses: await gatherAnswers(exchange, questions, next.round) };
  return {
    response: exchange.succeed({
      ...result,
      resultType: "input_required",
      requestState: await sealContinuation(exchange, continuation),
    }),
  };
}

async function conclude(
  exchange: Exchange,
  { destination }: Admitted,
  end: Exclude<RoundEnd, InputNeeded>,
  continuation: Continuation | undefined,
): Promise<Ending> {
  const { visit, request } = exchange;
  const { server, adapt } = destination;
  if (end.kind !== "failed") noteHealth(visit, server);
  if (end.kind === "complete") {
    return {
      status: end.result.isError === true ? "error" : "ok",
      response: exchange.succeed(adapt ? await adapt(end.result) : end.result),
    };
  }
  if (end.kind === "error")
    return {
      status: "error",
      response: { kind: "error", id: request.id, error: errorForClient(end.response.error, visit.era) },
    };

  const delivery = deliveryOf(end.failure, continuation);
  if (exchange.isCancelled)
    return { status: delivery === "not_sent" ? delivery : "cancelled", response: unanswered(exchange) };
  noteHealth(visit, server, end.failure);
  const timeout =
    end.failure.kind === "timeout" && delivery === "unknown" ? ` (its timeout is ${server.timeout_ms / 1000} s)` : "";
  const consequence =
    delivery === "unknown"
      ? "The call may have run, and was not sent again: check before you repeat it."
      : "The call did not run.";
  const message = `The server ${quote(server.name)} ${maskSecrets(end.failure.message)}${timeout}. ${consequence}`;
  return {
    status: delivery === "refused" ? "error" : delivery,
    response: refuse(exchange, { outcome: "unavailable", rule: "(server failed)", message }),
  };
}

function deliveryOf({ delivery }: UpstreamFailure, continuation: Continuation | undefined): Delivery {
  if (!continuation) return delivery;
  // Unless the server turned the earlier round away, nothing can say that the call did not run.
  return continuation.upstream === undefined && delivery !== "unknown" ? "refused" : "unknown";
}

/** A cancelled request gets no response, but a client that takes no stream needs a body. */
function unanswered(exchange: Exchange): RpcResponse | undefined {
  return exchange.reply.canStream
    ? undefined
    : refuse(exchange, { outcome: "unavailable", rule: "(cancelled)", message: "The call was cancelled." });
}

/** Cancels a legacy server's call that waits for an answer which will now never come. */
function abandon({ visit }: Exchange, parkedAt: ParkingPlace | undefined): void {
  if (!parkedAt) return;
  const dropping = relayOf(visit.env, parkedAt.relay).drop(parkedAt.mailbox, "The gateway ended the call.");
  visit.background.waitUntil(dropping.catch(() => undefined));
}

function acceptsAll(inputResponses: NextRound["inputResponses"], pages: number): boolean {
  const actions = Object.values(asObject(inputResponses) ?? {}).map((response) => asObject(response)?.action);
  return actions.length >= pages && actions.every((action) => action === "accept");
}
