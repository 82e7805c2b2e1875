import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "./loopback.ts";

const ACCOUNT = { id: "0123456789abcdef0123456789abcdef", name: "Example" };
const NO_WORKER = { status: 404, code: 10007, message: "This Worker does not exist on your account." };

/** As much of Cloudflare's API as `wrangler deploy` uses, for one account and one Worker. */
export async function mockCloudflare() {
  const state = {
    secrets: {},
    namespaces: [],
    bindings: [],
    script: "",
    uploads: 0,
    requests: [],
    refusesSecrets: false,
  };
  const ifDeployed = (result) => () => (state.uploads > 0 ? result() : Promise.reject(NO_WORKER));
  const script = () => ({ id: "wicket", tag: "tag", last_deployed_from: "wrangler", migration_tag: "v1" });
  const secrets = ifDeployed(() => Object.keys(state.secrets).map((name) => ({ name, type: "secret_text" })));

  async function upload(request) {
    const form = await request.formData();
    const { main_module, bindings, keep_bindings = [] } = JSON.parse(form.get("metadata"));
    const given = bindings.filter(({ type }) => type === "secret_text").map(({ name, text }) => [name, text]);
    state.secrets = { ...(keep_bindings.includes("secret_text") && state.secrets), ...Object.fromEntries(given) };
    state.bindings = bindings.map((binding) =>
      binding.type === "inherit" ? state.bindings.find(({ name }) => name === binding.name) : binding,
    );
    state.modules = [...form.keys()].filter((name) => name.endsWith(".mjs"));
    state.script = await form.get(main_module).text();
    state.uploads++;
    return { ...script(), deployment_id: crypto.randomUUID(), startup_time_ms: 1 };
  }

  const routes = {
    "GET /user/tokens/verify": () => ({ id: "token", status: "active" }),
    "GET /user": () => ({ email: "operator@example.com" }),
    "GET /accounts": () => [ACCOUNT],
    "GET /memberships": () => [{ account: ACCOUNT, roles: [] }],
    "GET /storage/kv/namespaces": () => state.namespaces,
    "POST /storage/kv/namespaces": async (request) =>
      state.namespaces[state.namespaces.push({ ...(await request.json()), id: crypto.randomUUID() }) - 1],
    "GET /workers/subdomain": () => ({ subdomain: "example" }),
    "GET /workers/scripts": () => (state.uploads > 0 ? [script()] : []),
    "GET /workers/services/wicket": ifDeployed(() => ({
      default_environment: { environment: "production", script: script() },
    })),
    "GET /workers/scripts/wicket/secrets": () =>
      state.refusesSecrets ? Promise.reject({ status: 403, code: 10000, message: "Authentication error" }) : secrets(),
    "GET /workers/scripts/wicket/settings": ifDeployed(() => ({ bindings: state.bindings })),
    "GET /workers/scripts/wicket/deployments": ifDeployed(() => ({ deployments: [] })),
    "GET /workers/workers/wicket": ifDeployed(() => ({ subdomain: { enabled: true, previews_enabled: true } })),
    "POST /workers/scripts/wicket/subdomain": () => ({ enabled: true, previews_enabled: true }),
    "PUT /workers/scripts/wicket": upload,
    "POST /workers/scripts/wicket/versions": async (request) => ({
      ...(await upload(request)),
      id: crypto.randomUUID(),
      metadata: {},
      resources: { script: {} },
    }),
    "POST /workers/scripts/wicket/deployments": () => ({ id: crypto.randomUUID() }),
    "PATCH /workers/scripts/wicket/script-settings": () => ({}),
  };

  const http = await listenOnLoopback(async (incoming, response) => {
    const { method, url, headers } = incoming;
    const route = `${method} ${url.split("?")[0].replace(`/accounts/${ACCOUNT.id}`, "")}`;
    const request = new Request(http.origin + url, {
      method,
      headers,
      body: method === "GET" ? undefined : await buffer(incoming),
    });
    const reply = (status, body) =>
      response
        .writeHead(status, { "content-type": "application/json" })
        .end(JSON.stringify({ messages: [], errors: [], ...body }));
    state.requests.push(route);
    try {
      if (!routes[route]) throw { status: 404, code: 7003, message: `The mock has no route ${route}` };
      reply(200, { success: true, result: await routes[route](request) });
    } catch ({ status = 500, code, message }) {
      reply(status, { success: false, result: null, errors: [{ code, message }] });
    }
  });
  onTestFinished(http.close);
  return Object.assign(state, { url: http.origin });
}
