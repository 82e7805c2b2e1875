import { connectionLimit } from "../../async/connections.ts";
import { backoffMs, withDeadline } from "../../async/timing.ts";
import { guardedFetch, retryAfterOf } from "../../security/outbound.ts";
import { signWebhook } from "../../security/webhook-signature.ts";
import { HOUR_MS } from "../../text/durations.ts";
import { discard } from "../../upstream/endpoint.ts";
import { UpstreamFailure } from "../../upstream/failure.ts";
import { type Alarm, earliest } from "../alarm.ts";
import type { Env } from "../env.ts";
import { guardOf } from "../guard.ts";
import { openReceiver, type Receiver } from "../workspace/receivers.ts";
import type { Deliveries, QueuedMessage } from "./deliveries.ts";
import { mergeBodies } from "./spans.ts";

const TIMEOUT_MS = 10_000;
const MAX_ROUNDS_AT_ONCE = 50;
/** How many requests go at once, and how long a body may get by merging messages. */
const BATCHING = { webhook: { requests: 1, characters: 0 }, otlp: { requests: 4, characters: 500_000 } };
/** These say that the receiver is overloaded. They are also the only ones that OTLP lets a client retry. */
const BUSY = [429, 502, 503, 504];
const GONE = 410;
const LONGEST_ASKED_PAUSE_MS = HOUR_MS;
const UNASKED_PAUSE_MS = { first: 1000, longest: 60_000 };

/** A delivery that was not accepted. Without a status, no answer came. */
interface SendFailure {
  message: string;
  status?: number;
  retryAfterMs?: number | undefined;
}

/** Sends queued messages. Each receiver has its own loop, so a slow receiver does not delay the others. */
export class DeliverySender {
  private readonly inTurn = connectionLimit();
  private readonly sending = new Set<string>();
  /** For each receiver, how many rounds in a row have found it busy. */
  private readonly busyRounds = new Map<string, number>();

  constructor(
    private readonly env: Env,
    private readonly deliveries: Deliveries,
    private readonly alarm: Alarm,
  ) {}

  /** Starts sending to each receiver that has messages due, and returns the time of the next check. */
  dispatch(workspaceId: string, receivers: Receiver[]): number | undefined {
    const now = Date.now();
    const times = receivers.map((receiver) => {
      const dueAt = this.deliveries.nextTime(receiver.id);
      if (dueAt === undefined || dueAt > now) return dueAt;
      if (!this.sending.has(receiver.id)) void this.sendDue(workspaceId, receiver);
      // The loop sets the alarm when it ends. This later time is the fallback if the object crashes first.
      return now + 2 * TIMEOUT_MS;
    });
    return earliest(...times);
  }

  private async sendDue(workspaceId: string, receiver: Receiver): Promise<void> {
    this.sending.add(receiver.id);
    try {
      for (let round = 0; round < MAX_ROUNDS_AT_ONCE; round++) {
        const requests = this.nextRequests(receiver);
        if (requests.length === 0) break;
        const failures = await Promise.all(requests.map((messages) => this.deliver(workspaceId, receiver, messages)));
        this.slowDown(
          receiver,
          failures.filter((failure) => failure !== undefined),
        );
      }
    } finally {
      this.sending.delete(receiver.id);
      this.alarm.within(0);
    }
  }

  /** Groups the messages that are due by the request that will carry them. */
  private nextRequests({ id, kind }: Receiver): QueuedMessage[][] {
    const requests: QueuedMessage[][] = [];
    let characters = Infinity;
    for (const message of this.deliveries.due(id, Date.now())) {
      characters += message.body.length;
      if (characters <= BATCHING[kind].characters) requests.at(-1)?.push(message);
      else if (requests.length === BATCHING[kind].requests) break;
      else {
        requests.push([message]);
        characters = message.body.length;
      }
    }
    return requests;
  }

  /** Returns the failure, if it is one that will be retried. */
  private async deliver(
    workspaceId: string,
    receiver: Receiver,
    messages: QueuedMessage[],
  ): Promise<SendFailure | undefined> {
    const failure = await this.send(workspaceId, receiver, messages);
    if (!failure) {
      for (const message of messages) this.deliveries.succeeded(message, Date.now());
      return undefined;
    }
    const isGone = receiver.kind === "webhook" && failure.status === GONE;
    const isRefused = receiver.kind === "otlp" && failure.status !== undefined && !BUSY.includes(failure.status);
    const consequence = isGone
      ? " It is gone, so the webhook is disabled."
      : isRefused
        ? " Those spans were dropped."
        : "";
    for (const message of messages)
      this.deliveries.failed(message, failure.message + consequence, !consequence, Date.now());
    if (isGone) this.deliveries.disable(receiver.id);
    return consequence ? undefined : failure;
  }

  /** After a failure all of a receiver's messages wait, so that one that is down or busy is not flooded. */
  private slowDown({ id }: Receiver, failures: SendFailure[]): void {
    const isBusy = failures.some(({ status = 0 }) => BUSY.includes(status));
    const earlier = isBusy ? (this.busyRounds.get(id) ?? 0) : 0;
    this.busyRounds.set(id, isBusy ? earlier + 1 : 0);
    for (const { retryAfterMs } of failures) {
      const ms = retryAfterMs ?? backoffMs(earlier, UNASKED_PAUSE_MS);
      this.deliveries.pause(id, Date.now() + ms);
    }
  }

  private async send(
    workspaceId: string,
    receiver: Receiver,
    messages: QueuedMessage[],
  ): Promise<SendFailure | undefined> {
    try {
      const { url, headers, signingSecret } = await openReceiver(this.env, workspaceId, receiver);
      const [{ message_id = "", body: first = "" } = {}] = messages;
      const body = messages.length === 1 ? first : mergeBodies(messages.map((message) => message.body));
      const signed = signingSecret === undefined ? {} : await signWebhook(signingSecret, message_id, body, Date.now());
      const init = { method: "POST", headers: { ...headers, "content-type": "application/json", ...signed }, body };
      const response = await this.inTurn(() =>
        withDeadline(TIMEOUT_MS, (signal) => guardedFetch(url, { ...init, signal }, guardOf(this.env))),
      );
      await discard(response);
      if (response.ok) return undefined;
      const { status } = response;
      return { message: `The receiver answered HTTP ${status}.`, status, retryAfterMs: retryAfterMs(response) };
    } catch (error) {
      return { message: `The receiver ${UpstreamFailure.from(error).message}.` };
    }
  }
}

function retryAfterMs(response: Response): number | undefined {
  return Math.min(retryAfterOf(response), LONGEST_ASKED_PAUSE_MS) || undefined;
}
