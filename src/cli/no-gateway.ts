// The failures of a request that the gateway itself did not answer.

import { messageOf } from "../text/strings.ts";
import { Exit, Failure } from "./failure.ts";

export function unreachable(url: string, error: Error): Failure {
  const cause = messageOf(error.cause ?? error) || "the connection was refused";
  return new Failure(`Could not reach the gateway at ${url}: ${cause}`, Exit.unreachable);
}

export function notAGateway(url: string, { status, headers }: { status: number; headers?: Headers }): Failure {
  const message = headers?.get("location")?.includes("/cdn-cgi/access/login")
    ? `${url} is behind Cloudflare Access, where the CLI cannot sign in. Let /api/*, /mcp/* and /healthz bypass Access.`
    : `${url} answered HTTP ${status}, and not as a Wicket gateway does.`;
  return new Failure(message, Exit.unreachable);
}
