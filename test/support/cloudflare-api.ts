import { buffer } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { listenOnLoopback } from "./loopback.ts";

const ACCOUNT = { id: "0123456789abcdef0123456789abcdef", name: "Example" };
const FORBIDDEN = { status: 403, code: 10000, message: "Authentication error" };
const NO_WORKER = { status: 404, code: 10007, message: "This Worker does not exist on your account." };

/** As much of Cloudflare's API as `wrangler deploy` uses, for one account and the Worker `name`. */
export async function mockCloudflare(name = "wicket") {
  const state = {
    secrets: {},
    namespaces: [],
    bindings: [],
    script: "",
    uploads: 0,
    requests: [],
    refusesSecrets: false,
    refusesDomains: false,
    accounts: [ACCOUNT],
    subdomain: { enabled: false, previews_enabled: false },
    /** The custom domains of the whole account, as `{ hostname, service }`. */
    domains: [],
    observability: undefined,
  };
  const ifDeployed = (result) => () => (state.uploads > 0 ? result() : Promise.reject(NO_WORKER));
  const script = () => ({ id: name, tag: "tag", last_deployed_from: "wrangler", migration_tag: "v1" });
  const secrets = ifDeployed(() => Object.keys(state.secrets).map((name) => ({ name, type: "secret_text" })));

  async function upload(request) {
    const form = await request.formData();
    const { main_module, bindings, keep_bindings = [], observability, migrations } = JSON.parse(form.get("metadata"));
    const given = bindings.filter(({ type }) => type === "secret_text").map(({ name, text }) => [name, text]);
    state.secrets = { ...(keep_bindings.includes("secret_text") && state.secrets), ...Object.fromEntries(given) };
    state.bindings = bindings.map((binding) =>
      binding.type === "inherit" ? state.bindings.find(({ name }) => name === binding.name) : binding,
    );
    state.modules = [...form.keys()].filter((name) => name.endsWith(".mjs"));
    state.script = await form.get(main_module).text();
    state.observability = observability;
    state.migrations = migrations;
    state.uploads++;
    return { ...script(), deployment_id: crypto.randomUUID(), startup_time_ms: 1 };
  }

  const routes = {
    "GET /user/tokens/verify": () => ({ id: "token", status: "active" }),
    "GET /user": () => ({ email: "operator@example.com" }),
    "GET /accounts": () => state.accounts,
    "GET /memberships": () => state.accounts.map((account) => ({ account, roles: [] })),
    "GET /storage/kv/namespaces": () => state.namespaces,
    "POST /storage/kv/namespaces": async (request) =>
      state.namespaces[state.namespaces.push({ ...(await request.json()), id: crypto.randomUUID() }) - 1],
    "GET /workers/subdomain": () => ({ subdomain: "example" }),
    "GET /workers/scripts": () => (state.uploads > 0 ? [script()] : []),
    [`GET /workers/services/${name}`]: ifDeployed(() => ({
      default_environment: { environment: "production", script: script() },
    })),
    [`GET /workers/scripts/${name}/secrets`]: () => (state.refusesSecrets ? Promise.reject(FORBIDDEN) : secrets()),
    [`GET /workers/scripts/${name}/settings`]: ifDeployed(() => ({ bindings: state.bindings })),
    [`GET /workers/scripts/${name}/deployments`]: ifDeployed(() => ({ deployments: [] })),
    [`GET /workers/workers/${name}`]: ifDeployed(() => ({ subdomain: state.subdomain })),
    [`GET /workers/scripts/${name}/subdomain`]: ifDeployed(() => state.subdomain),
    [`POST /workers/scripts/${name}/subdomain`]: async (request) => {
      const { enabled, previews_enabled = enabled } = await request.json();
      return Object.assign(state.subdomain, { enabled, previews_enabled });
    },
    "GET /workers/domains": ({ url }) => {
      if (state.refusesDomains) throw FORBIDDEN;
      const filters = [...new URL(url).searchParams];
      return state.domains.filter((domain) => filters.every(([key, value]) => domain[key] === value));
    },
    [`POST /workers/scripts/${name}/domains/changeset`]: () => ({
      added: [],
      removed: [],
      updated: [],
      conflicting: [],
    }),
    // The list replaces the Worker's domains, and takes each from the Worker that had it.
    [`PUT /workers/scripts/${name}/domains/records`]: async (request) => {
      const hosts = (await request.json()).origins.map(({ hostname }) => hostname);
      const others = state.domains.filter(({ hostname, service }) => service !== name && !hosts.includes(hostname));
      state.domains = [...others, ...hosts.map((hostname) => ({ hostname, service: name }))];
      return {};
    },
    [`PATCH /workers/scripts/${name}/secrets-bulk`]: async (request) => {
      for (const [key, { text }] of Object.entries((await request.json()).secrets)) state.secrets[key] = text;
      return {};
    },
    [`DELETE /workers/scripts/${name}/secrets/SEALING_KEY_PREVIOUS`]: () => delete state.secrets.SEALING_KEY_PREVIOUS,
    [`PUT /workers/scripts/${name}`]: upload,
    [`POST /workers/scripts/${name}/versions`]: async (request) => ({
      ...(await upload(request)),
      id: crypto.randomUUID(),
      metadata: {},
      resources: { script: {} },
    }),
    [`POST /workers/scripts/${name}/deployments`]: () => ({ id: crypto.randomUUID() }),
    [`PATCH /workers/scripts/${name}/script-settings`]: async (request) => {
      state.observability = (await request.json()).observability;
      return {};
    },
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
