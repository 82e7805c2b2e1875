import { expect, inject, test } from "vitest";
import { mockRegistry } from "../support/mock-registry.ts";
import { tool } from "../support/mock-server.ts";
import { agentOf, oauthClient } from "../support/oauth.ts";
import { protectedServer } from "../support/protected-server.ts";
import { startReceiver } from "../support/receiver.ts";
import { api, eventually, guarded, newWorkspace, OPEN } from "../support/workspace.ts";

const RANKS = ["user", "viewer", "approver", "editor", "admin", "owner"];
const W = "/workspaces/{workspace}";

const policyRows = (P, author = "editor") => [
  ["PUT", P, author, "policy.save", { ...OPEN, description: "new" }],
  ["GET", P, "viewer"],
  ["GET", `${P}/history`, "viewer"],
  ["GET", `${P}/history/{revision}`, "viewer"],
  ["GET", `${P}/diff`, "viewer"],
  ["POST", `${P}/check`, "viewer", null, OPEN],
  ["POST", `${P}/explain`, "viewer", null, { tool: "drop" }],
  ["POST", `${P}/test`, "viewer", null, { cases: [{ tool: "drop", expect: "allowed" }] }],
  ["POST", `${P}/replay`, "viewer", null, {}],
  ["GET", `${P}/recommend`, "viewer"],
  ["POST", `${P}/recommend`, author, "policy.recommend", {}],
  ["POST", `${P}/rollback`, author, "policy.rollback", { revision: 1 }],
  ["GET", `${P}/tools`, "viewer"],
  ["PATCH", `${P}/tools`, author, "policy.edit", { changes: [{ tools: { names: ["drop"] }, to: "deny" }] }],
  ["PUT", `${P}/tool-search`, author, "policy.edit", { enabled: true }],
  ["POST", `${P}/tools/{tool}/{kind}`, author, "policy.edit", { conditions: [] }],
  ["DELETE", `${P}/tools/{tool}/{kind}/{index}`, author, "policy.edit"],
  ["DELETE", P, author, "policy.delete"],
];

/** Method, path, the lowest role that may, the audit entry that it leaves, and a body that works. Run in this order. */
const table = ({ serverUrl, hookUrl, registryUrl, workspace }) => [
  ["GET", "/me", "user"],
  ["GET", "/audit", "owner"],
  ["POST", "/sign-in-links", "owner", "sign_in_link.create"],
  ["POST", "/reseal", "owner", "sealing.rotate"],
  ["GET", "/workspaces", "user"],
  ["POST", "/workspaces", "owner", "workspace.create", { id: `made-${crypto.randomUUID()}` }],
  ["GET", W, "viewer"],
  ["PATCH", W, "admin", "workspace.update", { log_retention_days: 7 }],
  ["PUT", W, "admin", "workspace.update", { log_retention_days: 7 }],
  ["GET", `${W}/status`, "viewer"],
  ["GET", `${W}/audit`, "viewer"],
  ["GET", `${W}/export`, "admin"],
  ["POST", `${W}/import`, "admin", "workspace.update", { format: 1, settings: { log_retention_days: 8 } }],
  ["POST", `${W}/import/check`, "admin", null, { format: 1 }],
  ["GET", `${W}/export/files`, "admin"],
  ["GET", `${W}/applied`, "viewer"],
  ["POST", `${W}/plan`, "viewer", null, { files: { "groups.yaml": "[]" } }],
  ["GET", `${W}/approvals`, "viewer"],
  ["GET", `${W}/approvals/{approval}`, "viewer"],
  ["POST", `${W}/approvals/{approval}`, "approver", "approval.decide", { decision: "approve" }],
  ["GET", `${W}/destinations`, "viewer"],
  ["POST", `${W}/destinations`, "approver", "destination.add", { destinations: ["bo@other.example"] }],
  ["DELETE", `${W}/destinations/{destination}`, "approver", "destination.remove"],
  ["GET", `${W}/budgets`, "viewer"],
  ["GET", `${W}/calls`, "viewer"],
  ["GET", `${W}/calls/counts`, "viewer"],
  ["GET", `${W}/calls/export`, "viewer"],
  ["GET", `${W}/calls/{call}`, "viewer"],
  ["GET", `${W}/calls/{call}/result`, "admin", "call.read_result"],
  ["GET", `${W}/policies`, "viewer"],
  ...policyRows(`${W}/policy`),
  ...policyRows(`${W}/policies/{policy}`),
  ...policyRows(`${W}/baseline`, "admin"),
  // This changes nothing, and records that the files agree with the deletions above.
  ["POST", `${W}/apply`, "admin", "workspace.apply", { files: { "groups.yaml": "[]" } }],
  ["GET", `${W}/servers`, "viewer"],
  ["PUT", `${W}/servers/{server}`, "admin", "server.put", { url: serverUrl }],
  ["PATCH", `${W}/servers/{server}`, "admin", "server.put", { timeout: 5 }],
  ["GET", `${W}/servers/{server}`, "viewer"],
  ["POST", `${W}/servers/{server}/refresh`, "editor", "server.refresh"],
  ["POST", `${W}/servers/{server}/connect`, "admin", null, {}],
  ["PUT", `${W}/servers/{server}/credentials/{holder}`, "admin", "credential.put", { headers: { "x-key": "own" } }],
  ["DELETE", `${W}/servers/{server}/credentials/{holder}`, "admin", "credential.delete"],
  ["GET", `${W}/servers/{server}/changes`, "viewer"],
  ["POST", `${W}/servers/{server}/decline`, "editor", "server.decline", { tools: ["drop"] }],
  ["POST", `${W}/servers/{server}/accept`, "editor", "server.accept", { tools: ["drop"] }],
  ["GET", `${W}/servers/{server}/tools`, "viewer"],
  ["GET", `${W}/servers/{server}/tools/{tool}`, "viewer"],
  ["PUT", `${W}/servers/{server}/tools/{tool}/rating`, "editor", "rating.override", { category: "Write" }],
  ["DELETE", `${W}/servers/{server}/tools/{tool}/rating`, "editor", "rating.reset"],
  ["POST", "/catalog/publish", "owner", "catalog.publish", { workspace, server: "main" }],
  ["POST", "/catalog/uploads", "owner", "catalog.upload", { tools: [{ name: "drop" }] }],
  ["PUT", "/catalog/servers/{server}", "owner", "catalog.import", { tools: [{ name: "drop" }] }],
  ["GET", "/catalog/servers", "owner"],
  ["GET", "/catalog/tools", "viewer"],
  ["DELETE", "/catalog/servers/{server}", "owner", "catalog.remove"],
  ["POST", "/catalog/sync", "owner", "catalog.sync", { registry: registryUrl }],
  ["GET", "/catalog/registries", "owner"],
  ["GET", "/catalog/registries/{registry}/entries", "owner"],
  ["POST", "/catalog/registries/{registry}/stop", "owner", "catalog.stop_sync"],
  ["PATCH", "/catalog/registries/{registry}", "owner", "catalog.schedule", { every_hours: null }],
  ["DELETE", "/catalog/registries/{registry}", "owner", "catalog.remove_registry"],
  ["DELETE", `${W}/servers/{server}`, "admin", "server.delete"],
  ["GET", `${W}/me`, "user"],
  ["GET", `${W}/me/calls`, "user"],
  ["GET", `${W}/me/approvals`, "user"],
  ["DELETE", `${W}/me/clients/{client}`, "user", "agent.disconnect"],
  ["GET", `${W}/me/accounts`, "user"],
  ["GET", `${W}/me/accounts/{server}`, "user"],
  ["PUT", `${W}/me/accounts/{server}`, "user", "credential.put", { token: "a-token" }],
  ["DELETE", `${W}/me/accounts/{server}`, "user", "credential.delete"],
  ["POST", `${W}/me/token`, "user", "member.rotate"],
  ["GET", `${W}/tunnels`, "viewer"],
  ["POST", `${W}/tunnels/{server}/token`, "admin", "tunnel.token"],
  ["DELETE", `${W}/tunnels/{server}/token`, "admin", "tunnel.revoke"],
  ["GET", `${W}/agents`, "viewer"],
  ["POST", `${W}/agents`, "admin", "agent.create", { name: "new" }],
  ["GET", `${W}/agents/{agent}`, "viewer"],
  ["PATCH", `${W}/agents/{agent}`, "admin", "agent.update", { suspended: true }],
  ["PUT", `${W}/agents/{agent}`, "admin", "agent.update", { suspended: true }],
  ["POST", `${W}/agents/{agent}/suspend`, "admin", "agent.update", {}],
  ["POST", `${W}/agents/{agent}/rotate`, "admin", "agent.rotate"],
  ["DELETE", `${W}/agents/{agent}/clients/{client}`, "admin", "agent.disconnect"],
  ["DELETE", `${W}/agents/{agent}`, "admin", "agent.delete"],
  ["GET", `${W}/members`, "viewer"],
  ["POST", `${W}/members`, "admin", "member.create", { name: "new", role: "admin" }],
  ["GET", `${W}/members/{member}`, "viewer"],
  ["PATCH", `${W}/members/{member}`, "admin", "member.update", { role: "admin" }],
  ["PUT", `${W}/members/{member}`, "admin", "member.update", { role: "admin" }],
  ["POST", `${W}/members/{member}/rotate`, "admin", "member.rotate"],
  ["DELETE", `${W}/members/{member}`, "admin", "member.delete"],
  ["GET", `${W}/groups`, "viewer"],
  ["PUT", `${W}/groups/{group}`, "admin", "group.put", { role: "admin" }],
  ["DELETE", `${W}/groups/{group}`, "admin", "group.delete"],
  ["GET", `${W}/sso`, "viewer"],
  ["PATCH", `${W}/sso`, "admin", "sso.update", { sign_in_hours: 8 }],
  ["PUT", `${W}/sso`, "admin", "sso.update", { sign_in_hours: 8 }],
  ["GET", `${W}/webhooks`, "viewer"],
  ["POST", `${W}/webhooks`, "admin", "webhook.create", { url: hookUrl }],
  ["GET", `${W}/webhooks/{webhook}`, "viewer"],
  ["PATCH", `${W}/webhooks/{webhook}`, "admin", "webhook.update", { rotate_secret: true }],
  ["PUT", `${W}/webhooks/{webhook}`, "admin", "webhook.update", { rotate_secret: true }],
  ["POST", `${W}/webhooks/{webhook}/test`, "admin"],
  ["DELETE", `${W}/webhooks/{webhook}`, "admin", "webhook.delete"],
  ["PUT", `${W}/otlp`, "admin", "otlp.put", { url: hookUrl }],
  ["GET", `${W}/otlp`, "viewer"],
  ["DELETE", `${W}/otlp`, "admin", "otlp.delete"],
  ["DELETE", W, "admin", "workspace.delete"],
];

/** The member of this rank has a connected client. */
async function furnishedWorkspace(rank = "user") {
  const { server, space, client } = await guarded(["drop", "read"], {
    default: "deny",
    approval_wait: 0,
    tools: { drop: { action: "require_approval" }, read: {} },
  });
  await space.must("PATCH", "", { log_results: true });
  await client.call("read");
  const [{ id: call }] = await space.loggedCalls(1);
  await eventually(() => space.must("GET", `/calls/${call}/result`));
  // Only a changed definition can be declined.
  server.tools = [tool("drop", "The drop tool, reworded."), "read"];
  await space.must("POST", "/servers/main/refresh");
  const { authority } = await protectedServer();
  // It lets anyone in, and also names an authorization server.
  server.before = ({ url, response }) =>
    url.startsWith("/.well-known/") &&
    response.end(JSON.stringify({ resource: server.url, authorization_servers: [authority.issuer] }));
  const hookUrl = (await startReceiver()).origin;
  for (const path of ["/policies/named", "/baseline"]) await space.must("PUT", path, OPEN);
  await space.must("PUT", "/servers/local", { url: "tunnel:local", credentials: "personal" });
  await space.must("PUT", "/otlp", { url: hookUrl });
  await space.must("PATCH", "/sso", { sign_in_hours: 1 });
  const addMember = (role, name = role) =>
    space.must("POST", "/members", { name, role, email: `${name}@${space.id}.example` });
  const tokens = { owner: inject("gateway").adminToken };
  for (const role of RANKS.slice(0, -1)) tokens[role] = (await addMember(role)).token;
  const [oauth, colleague] = [await oauthClient(space), await addMember("viewer", "colleague")];
  for (const token of [tokens[rank], colleague.token]) await oauth.connect(token);
  const [own, theirs] = [
    (await space.api("GET", "/me", undefined, { token: tokens[rank] })).json,
    await agentOf(space, colleague),
  ];
  const idsAt = (path) => ({
    ...ids,
    ...(/tunnels|accounts/.test(path) && { server: "local" }),
    ...(path.includes("/clients/") && {
      agent: theirs.id,
      client: (path.includes("/me/") ? own : theirs).clients[0].id,
    }),
  });
  const registry = await mockRegistry();
  const ids = {
    group: "staff",
    registry: registry.name,
    ...{ workspace: space.id, server: "main", tool: "drop", policy: "named", revision: 1, kind: "deny_if", index: 0 },
    destination: "bo@other.example",
    holder: space.agent.id,
    call,
    approval: (await client.call("drop")).decision.approval_id,
    agent: (await space.addAgent()).id,
    member: colleague.id,
    webhook: (await space.must("POST", "/webhooks", { url: hookUrl })).id,
  };
  const rows = table({ serverUrl: server.url, hookUrl, registryUrl: registry.url, workspace: space.id }).map(
    ([method, path, role, audit, body]) => ({
      ...{ name: `${method} ${path}`, role, audit, isGlobal: !path.startsWith(W) },
      as: (token) =>
        api(
          method,
          path.replace(/\{(\w+)\}/g, (_, key) => idsAt(path)[key]),
          body,
          { token },
        ),
    }),
  );
  return { space, tokens, rows };
}

test("the table has every route, with the role that the API's own description gives", async () => {
  const { paths } = (await api("GET", "/openapi.json")).json;
  const described = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(
      ([method, operation]) => `${method.toUpperCase()} ${path.slice("/api".length)} ${operation["x-role"]}`,
    ),
  );
  expect(
    table({})
      .map(([method, path, role]) => `${method} ${path} ${role}`)
      .sort(),
  ).toEqual(described.sort());
});

test.each(RANKS)("%s may do exactly what the table says, and each change is audited", async (rank) => {
  const { space, tokens, rows } = await furnishedWorkspace(rank);
  const newestEntries = async (path) => (await api("GET", `${path}/audit?limit=50`)).json.entries ?? [];

  for (const { name, role, audit, isGlobal, as } of rows) {
    const [before] = await newestEntries(`/workspaces/${space.id}`);
    const isAllowed = RANKS.indexOf(rank) >= RANKS.indexOf(role);
    const { status, text, json } = await as(tokens[rank]);
    if (name.endsWith("/me/token")) {
      // The admin token is a secret of the Worker, which no route replaces.
      if (rank === "owner" && status === 409) continue;
      tokens[rank] = json.token;
    }
    expect(status < 300 ? "allowed" : status, `${name}: ${text}`).toBe(isAllowed ? "allowed" : 403);

    const actor_name = rank === "owner" ? "admin" : rank;
    if (isAllowed && (audit === "workspace.delete" || (audit && isGlobal))) {
      expect(await newestEntries(""), name).toContainEqual(expect.objectContaining({ action: audit, actor_name }));
    } else {
      const added = (await newestEntries(`/workspaces/${space.id}`)).filter(({ id }) => id > before.id);
      expect(added, name).toMatchObject(isAllowed && audit ? [{ action: audit, actor_name }] : []);
    }
  }
});

test("an agent's key and a made-up token get 401 everywhere, and another workspace's admin 403", async () => {
  const { space, tokens, rows } = await furnishedWorkspace();
  const other = await newWorkspace();
  const outsider = (await other.must("POST", "/members", { name: "outsider", role: "admin" })).token;
  const forged = `${tokens.admin.slice(0, -30)}${"0".repeat(30)}`;

  for (const { name, role, isGlobal, as } of rows) {
    for (const token of [space.agent.key, forged, "nonsense", ""]) expect((await as(token)).status, name).toBe(401);
    const { status, text } = await as(outsider);
    expect([status, text.includes(space.id)], name).toEqual([isGlobal && role !== "owner" ? 200 : 403, false]);
  }
});

test("ids from one workspace mean nothing in another", async () => {
  const { space, client } = await guarded(["drop"], {
    default: "deny",
    approval_wait: 0,
    tools: { drop: { action: "require_approval" } },
  });
  const approval = (await client.call("drop")).decision.approval_id;
  const other = await newWorkspace();
  expect((await other.api("POST", `/approvals/${approval}`, { decision: "approve" })).status).toBe(404);
  for (const [method, suffix] of [
    ["DELETE", ""],
    ["POST", "/rotate"],
  ])
    expect((await other.api(method, `/agents/${space.agent.id}${suffix}`)).status).toBe(404);
  await space.loggedCalls(1);
  expect((await other.must("GET", `/calls?agent=${space.agent.id}`)).calls).toEqual([]);
  expect(await client.outcome("drop")).toBe("approval_pending");
});
