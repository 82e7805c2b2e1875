import { Hono } from "hono";
import { serveMcp } from "./gateway/serve.ts";
import { LOOP_DETECTED, MARKER_HEADER } from "./security/outbound.ts";
import { type Env, setupFault } from "./state/env.ts";
import { mintOf } from "./state/registry.ts";

export { Agent } from "./state/agent/agent.ts";
export { Budget } from "./state/budget.ts";
export { Catalog } from "./state/catalog/catalog.ts";
export { Log } from "./state/log/log.ts";
export { Registry } from "./state/registry.ts";
export { Relay } from "./state/relay/relay.ts";
export { Tunnel } from "./state/tunnel/tunnel.ts";
export { Workspace } from "./state/workspace/workspace.ts";

const app = new Hono<{ Bindings: Env }>({ strict: false });

app.all("/mcp/:workspace", ({ req, env, executionCtx }) =>
  serveMcp(req.raw, env, executionCtx, req.param("workspace")),
);
app.get("/healthz", (c) => c.json({ status: "ok" }));
// The rest is loaded when first needed, so that an isolate that serves only agents never pays for it.
app.get("/schema/policy.json", async (c) => {
  const { policyJsonSchema } = await import("./policy/read/document.ts");
  return c.json(policyJsonSchema(), 200, { "access-control-allow-origin": "*" });
});
app.post("/api/slack", async ({ req, env, executionCtx }) =>
  (await import("./api/slack.ts")).acceptSlackClick(req.raw, env, executionCtx),
);
app.all("/catalog/mcp", async ({ req, env }) => (await import("./api/catalog-mcp.ts")).serveCatalogMcp(req.raw, env));
app.all("/api/*", async ({ req, env }) => (await import("./api/api.ts")).api.fetch(req.raw, env));
for (const path of ["/.well-known/*", "/token", "/register"])
  app.all(path, async ({ req, env }) => (await import("./auth/oauth/endpoints.ts")).oauth.fetch(req.raw, env));
app.all("*", async ({ req, env }) => (await import("./dashboard/dashboard.ts")).dashboard.fetch(req.raw, env));

/** Refuses a request that carries this gateway's own marker. The reply repeats it, so the sender can tell why. */
async function unlessOwn(request: Request, env: Env, context: ExecutionContext): Promise<Response> {
  const { marker } = await mintOf(env);
  if (request.headers.get(MARKER_HEADER) !== marker) return app.fetch(request, env, context);
  const error = { code: "loop_detected", message: "The gateway sent this request to itself." };
  return Response.json({ error }, { status: LOOP_DETECTED, headers: { [MARKER_HEADER]: marker } });
}

export default {
  fetch(request, env, context) {
    const message = setupFault(env);
    if (message) return Response.json({ error: { code: "not_configured", message } }, { status: 503 });
    return request.headers.has(MARKER_HEADER) ? unlessOwn(request, env, context) : app.fetch(request, env, context);
  },
} satisfies ExportedHandler<Env>;
