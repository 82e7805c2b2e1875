import { Hono } from "hono";
import { bearerToken } from "../auth/bearer.ts";
import { operatorOf } from "../auth/operator.ts";
import type { Requester } from "../control/operation.ts";
import { discardBody } from "../gateway/http/body.ts";
import { stringify } from "../json/stringify.ts";
import { isObject, type Json } from "../json/value.ts";
import { IMPLEMENTATION } from "../mcp/revisions.ts";
import type { Reservation } from "../memory/reservation.ts";
import type { Env } from "../state/env.ts";
import { asRejection, Rejection, STATUS_OF } from "../state/rejection.ts";
import { quote } from "../text/strings.ts";
import { asksForDryRun, dryRun } from "./dry-run.ts";
import { openApiDocument } from "./openapi.ts";
import { readInput } from "./request.ts";
import { type ApiRoute, ROUTES } from "./routes.ts";
import { acceptTunnel } from "./tunnel-socket.ts";

const HEADERS = {
  "cache-control": "no-store",
  "x-content-type-options": "nosniff",
  "wicket-version": IMPLEMENTATION.version,
};

/** Serves every route of routes.ts over HTTP. */
export const api = new Hono<{ Bindings: Env }>({ strict: false });

for (const route of ROUTES) {
  api.on(route.method, route.path, async ({ req, env }) => {
    const { workspace, ...params } = req.param() as Record<string, string>;
    const requester = await authenticate(req.raw, env);
    const input = (memory: Reservation): Promise<object> =>
      readInput(req.raw, route, { ...params, ...route.implied }, memory);
    if (asksForDryRun(req.raw, route)) return json(await dryRun(route, requester, workspace, input), 200, {});
    return reply(await route.perform(requester, workspace, input), route);
  });
}

for (const [path, routes] of Map.groupBy(ROUTES, (route) => route.path)) {
  api.all(path, async ({ req, env }) => {
    await authenticate(req.raw, env);
    const allow = routes.map(({ method }) => method).join(", ");
    return refuse(req.raw, new Rejection("method_not_allowed", `This route takes ${allow}.`), { allow });
  });
}

api.get("/api/tunnel/:server", ({ req, env }) => acceptTunnel(req.raw, env, req.param("server")));

api.get("/api/openapi.json", ({ req }) => json(openApiDocument(new URL(req.url).origin), 200, {}));

api.notFound(async ({ req, env }) => {
  await authenticate(req.raw, env);
  throw new Rejection(
    "not_found",
    `The API has no route ${quote(req.path)}. /api/openapi.json lists those that it has.`,
  );
});

api.onError((error, { req }) => refuse(req.raw, asRejection(error)));

async function authenticate(request: Request, env: Env): Promise<Requester> {
  const operator = await operatorOf(bearerToken(request), env);
  if (operator) return { env, operator, origin: new URL(request.url).origin };
  throw new Rejection(
    "unauthorized",
    "The API needs the admin token or a member's token, sent as Authorization: Bearer <token>.",
  );
}

function reply(output: unknown, { status, versioned }: ApiRoute): Response {
  if (output instanceof Response) {
    for (const [name, value] of Object.entries(HEADERS)) output.headers.set(name, value);
    return output;
  }
  if (output === undefined) return new Response(null, { status: status ?? 204, headers: HEADERS });
  return json(output, status ?? 200, versioned && isObject(output) ? { etag: `"${output.revision}"` } : {});
}

async function refuse(
  request: Request,
  { code, message, details }: Rejection,
  headers: object = {},
): Promise<Response> {
  await discardBody(request);
  const challenge = code === "unauthorized" && { "www-authenticate": 'Bearer realm="wicket"' };
  return json({ error: { code, message, details } }, STATUS_OF[code], { ...headers, ...challenge });
}

/** `Response.json` is not used, because it would round the large numbers in an approval's arguments. */
function json(body: unknown, status: number, headers: object): Response {
  return new Response(stringify(body as Json), {
    status,
    headers: { ...HEADERS, "content-type": "application/json", ...headers },
  });
}
