// The workspaces and the operations that heap.ts measures.
import { execFile } from "node:child_process";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { BROKEN, DENSE, USUAL } from "../policy/large-policies.ts";
import { WICKET } from "../support/gateway.ts";
import { listenOnLoopback } from "../support/loopback.ts";

const VERBS = ["get", "list", "create", "update", "delete", "run", "pay", "search"];
/** Each workspace is named for its thousands of tools. */
const SERVERS = { w0: 0, w5: 1, w20: 4, w100: 20 };
const TOOL = "get_thing_s0_0";
const SMALL = "version: 1\ndefault: deny\n";
const ALL_BUT_READ = `${SMALL}hide: ["*_s19_*"]\ncategories: { write: {}, other: {}, execute: &no { action: deny }, destructive: *no, financial: *no }\n`;
const BY_CATEGORY = "default: deny\ncategories: { read: {}, write: { rate_limit: 30/minute } }\n";

/** Each path is a server with 5,000 tools of its own. */
export function toolServer() {
  return listenOnLoopback(async (request, response) => {
    if (request.method !== "POST") return void response.writeHead(405).end();
    const { id, method } = JSON.parse(await text(request));
    if (id === undefined) return void response.writeHead(202).end();
    const server = request.url.slice(1);
    const tool = (_, index) => ({
      name: `${VERBS[index % 8]}_thing_${server}_${index}`,
      description: `${VERBS[index % 8]} the thing number ${index} of ${server} in the store. It takes an id.`,
      inputSchema: { type: "object", properties: { id: { type: "string" } } },
    });
    const result =
      method === "tools/list"
        ? { tools: Array.from({ length: 5000 }, tool) }
        : { protocolVersion: "2025-11-25", capabilities: { tools: {} } };
    response.writeHead(200, { "content-type": "application/json" }).end(JSON.stringify({ jsonrpc: "2.0", id, result }));
  });
}

export async function furnish({ api, server }) {
  for (const [id, count] of Object.entries(SERVERS)) {
    await api("POST", "", { id });
    await api("PATCH", `/${id}`, { tool_refresh_minutes: 10_080 });
    await api("POST", `/${id}/agents`, { name: "a" });
    for (let index = 0; index < count; index++)
      await must(api("PUT", `/${id}/servers/s${index}`, { url: `${server.origin}/s${index}` }));
  }
}

async function must(pending) {
  const reply = await pending;
  if (reply.status >= 300) throw new Error(`While preparing: ${reply.status} ${reply.text.slice(0, 200)}`);
  return reply;
}

/** One request to a workspace that has this policy. */
const under = (workspace, policy, method, path, body, status) => ({
  prepare: policy && (({ api }) => must(api("PUT", `/${workspace}/policy`, policy()))),
  run: ({ api }) => api(method, `/${workspace}${path}`, typeof body === "function" ? body() : body),
  status,
});

const page = (workspace, policy, path, status) => ({
  ...under(workspace, policy),
  async run({ gateway, send }) {
    const body = new URLSearchParams({ do: "sign-in", token: gateway.adminToken });
    const headers = { origin: gateway.url };
    const signedIn = await fetch(`${gateway.url}/sign-in`, { method: "POST", body, headers, redirect: "manual" });
    const cookie = signedIn.headers.getSetCookie().map((each) => each.split(";")[0]);
    return send(`/w/${workspace}${path}`, { headers: { cookie: cookie.join("; ") }, redirect: "manual" });
  },
  status,
});

function operations(workspace, policy) {
  const changed = () => policy().replace("deny", "allow");
  const api = (...request) => under(workspace, policy, ...request);
  const conditions = [{ path: "args.id", op: "exists", value: true }];
  return {
    save: api("PUT", "/policy", changed),
    get: api("GET", "/policy"),
    "dry run": api("PUT", "/policy?dry_run=true", changed),
    check: api("POST", "/policy/check", changed),
    "one rule": api("POST", "/policy/recommend", { tool: "delete_thing_s0_4" }),
    treatment: api("PATCH", "/policy/tools", {
      changes: [{ tools: { names: [TOOL] }, to: "limit" }],
      rate_limit: { max: 5, window: 60 },
    }),
    condition: api("POST", `/policy/tools/${TOOL}/deny_if`, { conditions }),
    explain: api("POST", "/policy/explain", { tool: TOOL }),
    test: api("POST", "/policy/test", { cases: [{ tool: TOOL, expect: "denied" }] }),
    replay: api("POST", "/policy/replay", () => ({ draft: changed(), against: "policy" })),
    permissions: api("GET", "/policy/tools?treatment=deny"),
    "a server's tools": api("GET", "/servers/s0/tools"),
    "Tools page": page(workspace, policy, "/tools"),
    "Policy page": page(workspace, policy, "/policy"),
    budgets: api("GET", "/budgets"),
    "overview page": page(workspace, policy, ""),
  };
}

function recommendations(workspace, status, small = () => SMALL) {
  return {
    GET: under(workspace, small, "GET", "/policy/recommend", undefined, status),
    POST: under(workspace, small, "POST", "/policy/recommend", {}, status),
    "GET, guarded, no policy": under(
      workspace,
      undefined,
      "GET",
      "/policy/recommend?profile=guarded",
      undefined,
      status,
    ),
    "POST, guarded": under(workspace, small, "POST", "/policy/recommend", { profile: "guarded" }, status),
    page: page(workspace, small, "/policy/recommended", status),
  };
}

const revisionPage = (policy) => ({
  ...page("w0", policy, "/policy/history/2"),
  async prepare({ api }) {
    for (const text of [SMALL, policy(), SMALL]) await must(api("PUT", "/w0/policy", text));
  },
});

const importing = (workspace, send) => ({
  async prepare({ api, server }) {
    const { text: file } = await must(api("GET", "/w100/export"));
    return file.replaceAll(/http:\/\/127\.0\.0\.1:\d+/g, server.origin);
  },
  async run(client, file) {
    const reply = await send(client, file, workspace);
    return JSON.parse(reply.text).skipped?.length === 0 ? reply : { ...reply, status: 0 };
  },
});

async function importWithCli({ gateway }, file, workspace) {
  const args = [WICKET, "workspace", "import", "-", "--json", "--url", gateway.url, "-w", workspace];
  const running = promisify(execFile)(process.execPath, args, {
    env: { ...process.env, WICKET_TOKEN: gateway.adminToken },
  });
  running.child.stdin.end(file);
  return { status: 200, text: (await running).stdout };
}

const named = (prefix, cases, make = (each) => each) =>
  Object.entries(cases).map(([name, each]) => [`${prefix}: ${name}`, make(each)]);
const saving = (status) => (make) => under("w0", undefined, "PUT", "/policy", make, status);
const editing = (make) => under("w5", make, "POST", "/policy/recommend", { tool: "run_thing_s0_5" });

export const CASES = Object.fromEntries([
  ["idle", under("w5", undefined, "PUT", "/policy", SMALL)],
  ...named("read, usual", USUAL, saving()),
  ...named("read, dense", DENSE, saving()),
  ...named("read, broken", BROKEN, saving(422)),
  ...named("edit, usual", USUAL, editing),
  ...named("edit, dense", DENSE, editing),
  ...named("5,000 tools, 1 MiB", operations("w5", USUAL["flow maps"])),
  ...named(
    "100,000 tools, small",
    operations("w100", () => BY_CATEGORY),
  ),
  ...named("100,000 tools, 1 MiB", operations("w100", USUAL["flow maps"])),
  ...named("recommend, 20,000 tools", recommendations("w20")),
  ...named(
    "recommend, the 35,000 Read tools of 100,000",
    recommendations("w100", 200, () => ALL_BUT_READ),
  ).filter(([name]) => !name.includes("no policy")),
  ...named("recommend, 100,000 tools", recommendations("w100", 422)),
  [
    "100,000 tools: limit all",
    under("w100", () => SMALL, "PATCH", "/policy/tools", { changes: [{ tools: {}, to: "limit" }] }, 422),
  ],
  [
    "100,000 tools: rate one",
    under("w100", undefined, "PUT", `/servers/s0/tools/${TOOL}/rating`, { category: "Write" }),
  ],
  [
    "100,000 tools: rate one, dry run",
    under("w100", undefined, "PUT", `/servers/s0/tools/${TOOL}/rating?dry_run=true`, { category: "Write" }),
  ],
  ["revision page: block maps", revisionPage(USUAL["block maps"])],
  ["revision page: empty comments", revisionPage(DENSE["empty comments"])],
  [
    "replay: a baseline over 8 policies of 1 MiB",
    {
      async prepare({ api }) {
        for (const name of "abcdefgh") await must(api("PUT", `/w5/policies/${name}`, `// ${name}\n${USUAL.JSON()}`));
      },
      run: ({ api }) => api("POST", "/w5/baseline/replay", { draft: SMALL }),
      status: 422,
    },
  ],
  ["100,000 tools: export", under("w100", undefined, "GET", "/export")],
  ["100,000 tools: import in one request", importing("w0", ({ api }, file) => api("POST", "/w0/import", file))],
  [
    "100,000 tools: import again in one request",
    importing("w100", ({ api }, file) => api("POST", "/w100/import", file)),
  ],
  ["100,000 tools: import with the CLI", importing("w0", importWithCli)],
  ["100,000 tools: import again with the CLI", importing("w100", importWithCli)],
  [
    "import: 14 policies of 1 MiB",
    under("w5", undefined, "POST", "/import", () => {
      const text = USUAL["flow maps"]();
      return {
        format: 1,
        policies: Object.fromEntries(Array.from({ length: 14 }, (_, at) => [`p${at}`, `# ${at}\n${text}`])),
      };
    }),
  ],
  [
    "import: 590,000 wrong agents",
    under("w0", undefined, "POST", "/import", () => ({ format: 1, agents: Array(590_000).fill(0) }), 422),
  ],
  [
    "import: 590,000 wrong pins",
    under(
      "w0",
      undefined,
      "POST",
      "/import",
      () => ({ format: 1, servers: [{ name: "s", pins: Array(590_000).fill({}) }] }),
      422,
    ),
  ],
]);
