import type { GATEWAY_ROUTES, POLICY_ROUTES, WORKSPACE_ROUTES } from "../api/routes.ts";
import { withDeadline } from "../async/timing.ts";
import type { InputArgument, InputOf, ReplyOf } from "../control/operation.ts";
import { parseJson } from "../json/parse.ts";
import { stringify } from "../json/stringify.ts";
import type { Json } from "../json/value.ts";
import { BASELINE } from "../policy/baseline.ts";
import type { RejectionCode } from "../state/rejection.ts";
import type { ChangeReview } from "./change-review.ts";
import { type ApiError, Exit, Failure, Misuse } from "./failure.ts";
import { notAGateway, unreachable } from "./no-gateway.ts";

/** This is longer than the gateway may take to list the slowest server's tools. */
const TIMEOUT_MS = 120_000;
/** An apply lists each server that changes. Node itself gives up after five minutes. */
const APPLY_TIMEOUT_MS = 290_000;
const MAX_PAGE = 1000;

export type GatewayApi = ApiClient<typeof GATEWAY_ROUTES>;
export type WorkspaceApi = ApiClient<typeof WORKSPACE_ROUTES> & { workspace: string };
export type PolicyApi = ApiClient<typeof POLICY_ROUTES>;

/** A client for one table of src/api/routes.ts. A refusal is thrown as a `Failure` with the API's own message. */
export class ApiClient<Routes = typeof GATEWAY_ROUTES> {
  constructor(
    readonly url: string,
    private readonly token: string,
    private readonly base = "",
    private readonly review?: ChangeReview,
    /** Ends every request of this client, and of those made from it. */
    private readonly signal: AbortSignal = new AbortController().signal,
  ) {}

  /** A client for the routes of one workspace. */
  inWorkspace(this: GatewayApi, workspace: string): WorkspaceApi {
    const base = `/workspaces/${pathSegment(workspace)}`;
    return Object.assign(new ApiClient<typeof WORKSPACE_ROUTES>(this.url, this.token, base, this.review, this.signal), {
      workspace,
    });
  }

  /** A client for the routes of a named policy, the baseline, or the workspace's own. */
  policy(this: WorkspaceApi, name?: string): PolicyApi {
    const path = name === undefined ? "/policy" : name === BASELINE ? "/baseline" : `/policies/${pathSegment(name)}`;
    return new ApiClient(this.url, this.token, this.base + path, this.review, this.signal);
  }

  /** Calls a route, as in `call("GET /servers/:server", { server })`. */
  async call<Route extends keyof Routes & string, Given>(
    route: Route,
    ...[input]: InputArgument<InputOf<Routes[Route]>, Given>
  ): Promise<ReplyOf<Routes[Route]>> {
    return this.exchange(route, input);
  }

  /** Calls a route whose body is a file. */
  async upload<Route extends keyof Routes & string>(
    route: Route,
    file: string | Uint8Array,
    input?: Partial<InputOf<Routes[Route]>>,
  ): Promise<ReplyOf<Routes[Route]>> {
    return this.exchange(route, input, file);
  }

  /** Calls a route whose reply is a stream. */
  download<Route extends keyof Routes & string>(route: Route, input: InputOf<Routes[Route]>): Promise<Response> {
    return this.send(route, input);
  }

  private exchange<Reply>(route: string, input: unknown, file?: string | Uint8Array): Promise<Reply> {
    const send = async (isDryRun: boolean): Promise<Reply> => this.read(await this.send(route, input, file, isDryRun));
    if (!this.review || route.startsWith("GET ")) return send(false);
    return this.review.make(send, () => this.hasDryRuns(), /^DELETE \/(?:servers|groups)\//.test(route));
  }

  /** A gateway of 0.1.0 names no version. It may ignore `dry_run`, and make the change. */
  private async hasDryRuns(): Promise<boolean> {
    const response = await new ApiClient(this.url, this.token, "", undefined, this.signal).send("GET /me", {});
    await this.read(response);
    return response.headers.has("wicket-version");
  }

  /** Puts each input where the API reads it: in the path, the `If-Match` header, and the query or the body. */
  private async send(route: string, input: unknown, file?: string | Uint8Array, isDryRun = false): Promise<Response> {
    const [method = "", pattern = ""] = route.split(" ");
    const { if_match: revisions, ...values }: Record<string, unknown> = Object(input);
    const path = pattern.replace(/\/$/, "").replace(/:(\w+)/g, (_, name: string) => {
      const segment = pathSegment(String(values[name]));
      delete values[name];
      return segment;
    });
    const hasBody = method !== "GET" && method !== "DELETE";
    const url = `${this.url}/api${this.base}${path}${query({ ...(!hasBody && values), dry_run: isDryRun || undefined })}`;
    const body = hasBody ? (file ?? stringify(values as Json)) : undefined;
    const headers: Record<string, string> = { authorization: `Bearer ${this.token}` };
    if (hasBody && file === undefined) headers["content-type"] = "application/json";
    if (revisions) headers["if-match"] = Array.isArray(revisions) ? revisions.map((each) => `"${each}"`).join() : "*";

    // The time limit ends when the response's headers arrive, because an export may stream for a long time.
    const sending = withDeadline(route === "POST /apply" ? APPLY_TIMEOUT_MS : TIMEOUT_MS, (signal) =>
      fetch(url, { method, headers, body, redirect: "manual", signal: AbortSignal.any([signal, this.signal]) }),
    );
    const response = await sending.catch(this.lost);
    if (response.ok) return response;
    throw await this.failureOf(response);
  }

  /** A number that a double would change, as in a call's arguments, is read as a `JsonNumber`. */
  private async read<Reply>(response: Response): Promise<Reply> {
    const text = await response.text().catch(this.lost);
    try {
      return (text === "" ? undefined : parseJson(text, { passThrough: true })) as Reply;
    } catch {
      throw notAGateway(this.url, response);
    }
  }

  private readonly lost = (error: Error): never => {
    throw unreachable(this.url, error);
  };

  private async failureOf(response: Response): Promise<Failure> {
    const { status } = response;
    const { error } = (await response.json().catch(() => ({}))) as { error?: ApiError };
    if (typeof error?.message !== "string") return notAGateway(this.url, response);
    const message =
      status === 401
        ? `The gateway at ${this.url} did not accept the token. It needs the admin token or a member's, not an agent's key.`
        : error.message;
    const exitCode = status === 401 || status >= 500 ? Exit.unreachable : Exit.refused;
    return new Failure(message, exitCode, { ...error, status });
  }
}

/** Follows a list's cursor, newest first, for at most `limit` rows. `key` is the member of each page that holds them. */
export async function readPages<Key extends string, Row>(
  key: Key,
  limit: number,
  readPage: (page: { limit: number; cursor?: string }) => Promise<Record<Key, Row[]> & { cursor?: string }>,
): Promise<{ rows: Row[]; more: boolean }> {
  const rows: Row[] = [];
  let cursor: string | undefined;
  do {
    const page = await readPage({ limit: Math.min(limit - rows.length, MAX_PAGE), cursor });
    rows.push(...page[key]);
    cursor = page.cursor;
  } while (cursor && rows.length < limit);
  return { rows, more: Boolean(cursor) };
}

/** Escapes a name so that it stays one segment of a path. */
export function pathSegment(name: string): string {
  // A URL drops these, however they are escaped, and the request would go to the parent.
  if (/^\.{0,2}$/.test(name)) throw new Misuse(`"${name}" is not a name.`);
  return encodeURIComponent(name.toWellFormed());
}

function query(values: Record<string, unknown>): string {
  const given = Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]]));
  return given.length === 0 ? "" : `?${new URLSearchParams(given as [string, string][])}`;
}

/** For a `catch`: gives undefined if the API refused with this code, and throws anything else again. */
export function undefinedIf(code: RejectionCode): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof Failure && error.reply?.code === code) return undefined;
    throw error;
  };
}
