import { JsonError } from "../json/parse.ts";
import { type Delivery, UrlRefused } from "../security/outbound.ts";
import { SealError } from "../security/sealing.ts";

/** Cloudflare sends these in the server's place. They may also come from behind a server that has run the call. */
const CLOUDFLARE_STATUSES: Record<number, string> = {
  524: "did not start its answer within Cloudflare's timeout of about 125 s, which no setting of the gateway raises",
  526: "has a certificate that Cloudflare does not accept",
  530: "could not be found by Cloudflare",
};

export type FailureCause =
  | "unreachable"
  | "timeout"
  | "credentials"
  | "sign_in"
  | "renewal"
  | "session_lost"
  | "http"
  | "protocol"
  | "outdated"
  | "url"
  | "gateway";

export interface FailureData {
  kind: FailureCause;
  delivery: Delivery;
  /** Completes "The server …". It holds no credential and no part of the URL but its origin. */
  message: string;
  status?: number;
  /** The server refuses everything in this session, so it may be the session that it minds, not the credentials. */
  suspectsSession?: boolean;
}

export class UpstreamFailure extends Error implements FailureData {
  suspectsSession: boolean | undefined;

  constructor(
    readonly kind: FailureCause,
    readonly delivery: Delivery,
    message: string,
    readonly status?: number,
  ) {
    super(message);
  }

  static from(error: unknown): UpstreamFailure {
    if (error instanceof UpstreamFailure) return error;
    if (error instanceof SealError) return gatewayFailure(error);
    if (error instanceof UrlRefused) {
      return new UpstreamFailure("url", error.delivery, `cannot be used. ${error.message.slice(0, -1)}`);
    }
    // A part of a message that was left raw shows its repeated keys only when it is opened.
    if (error instanceof JsonError) return protocolFailure(`sent a message that cannot be read (${error.message})`);
    if (error instanceof Error && error.name === "TimeoutError")
      return new UpstreamFailure("timeout", "unknown", "did not answer in time");
    // A refused connection and one that broke mid-call look the same from here.
    return new UpstreamFailure("unreachable", "unknown", "could not be reached, or dropped the connection");
  }

  static revive({ kind, delivery, message, status, suspectsSession }: FailureData): UpstreamFailure {
    return Object.assign(new UpstreamFailure(kind, delivery, message, status), { suspectsSession });
  }

  /** Returns the same failure, marked as having happened before the call was sent. */
  beforeSending(): UpstreamFailure {
    return new UpstreamFailure(this.kind, "not_sent", this.message, this.status);
  }

  /** Returns plain data, because an error loses its class when it passes between objects. */
  toData(): FailureData {
    const { kind, delivery, message, status, suspectsSession } = this;
    return { kind, delivery, message, status, suspectsSession };
  }
}

export function protocolFailure(message: string): UpstreamFailure {
  return new UpstreamFailure("protocol", "unknown", message);
}

/** A fault of the gateway that happened before anything was sent. Its details go to the Worker's log. */
export function gatewayFailure(error: unknown): UpstreamFailure {
  console.error("The gateway could not prepare a request:", error);
  const cause = error instanceof SealError ? error.message.slice(0, -1) : "Its storage could not be read or written";
  return new UpstreamFailure("gateway", "not_sent", `was not contacted, by a fault of the gateway. ${cause}`);
}

export function sessionLost(): UpstreamFailure {
  return new UpstreamFailure("session_lost", "not_sent", "keeps forgetting its session");
}

/** Whether the server answered 401 or 403, which may be about the credentials, the method or the session. */
export function isRefusal(error: unknown): error is UpstreamFailure & { status: 401 | 403 } {
  return error instanceof UpstreamFailure && (error.status === 401 || error.status === 403);
}

/** Whether the credential is missing or no longer accepted, so that only another one can help. */
export function needsCredential(error: unknown): error is UpstreamFailure & { kind: "credentials" | "sign_in" } {
  return error instanceof UpstreamFailure && (error.kind === "credentials" || error.kind === "sign_in");
}

export function httpFailure(status: number, detail = ""): UpstreamFailure {
  // The number stays out of the text: clients take any mention of 401 or 403 for trouble with their own login.
  if (status === 401 || status === 403)
    return new UpstreamFailure("credentials", "refused", "refused the gateway's credentials", status);
  const cause = CLOUDFLARE_STATUSES[status];
  if (cause) return new UpstreamFailure("http", "unknown", `${cause} (HTTP ${status})`, status);
  const delivery = status >= 400 && status < 500 && status !== 408 && status !== 499 ? "refused" : "unknown";
  return new UpstreamFailure("http", delivery, `answered HTTP ${status}${detail && `: ${detail}`}`, status);
}
