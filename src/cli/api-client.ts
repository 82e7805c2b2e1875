import { stringify } from "../json/stringify.ts";
import { messageOf } from "../json/text.ts";
import type { Json } from "../json/value.ts";
import { Exit, Failure } from "./failure.ts";

/** Longer than listing the slowest server may take. */
const TIMEOUT_MS = 120_000;

/** The gateway's API. A refusal is thrown as a `Failure` with the API's own message. */
export class ApiClient {
  constructor(
    readonly url: string,
    private readonly token: string,
    private readonly base = "",
  ) {}

  /** `path` follows `/api` and the base. Bytes and text are sent as they are, and anything else as JSON. */
  async request(method: string, path: string, body?: unknown, headers: Record<string, string> = {}): Promise<Response> {
    const isFile = body === undefined || typeof body === "string" || body instanceof Uint8Array;
    const response = await fetch(`${this.url}/api${this.base}${path}`, {
      method,
      headers: {
        authorization: `Bearer ${this.token}`,
        ...(!isFile && { "content-type": "application/json" }),
        ...headers,
      },
      body: isFile ? body : stringify(body as Json),
      redirect: "manual",
      signal: AbortSignal.timeout(TIMEOUT_MS),
    }).catch((error: Error) => {
      throw new Failure(
        `Could not reach the gateway at ${this.url}: ${messageOf(error.cause ?? error)}`,
        Exit.unreachable,
      );
    });
    if (response.ok) return response;
    throw await this.failureOf(response);
  }

  async json<Reply>(method: string, path: string, body?: unknown, headers?: Record<string, string>): Promise<Reply> {
    const response = await this.request(method, path, body, headers);
    return (response.status === 204 ? undefined : await response.json()) as Reply;
  }

  private async failureOf(response: Response): Promise<Failure> {
    const { status } = response;
    const { error } = (await response.json().catch(() => ({}))) as {
      error?: { code: string; message: string; details?: unknown };
    };
    if (typeof error?.message !== "string")
      return new Failure(`${this.url} answered HTTP ${status}, and not as a Wicket gateway does.`, Exit.unreachable);
    return new Failure(error.message, status === 401 || status >= 500 ? Exit.unreachable : Exit.refused, {
      status,
      code: error.code,
      details: error.details,
    });
  }
}
