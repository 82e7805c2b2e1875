import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Webhook } from "standardwebhooks";
import { beforeAll, describe, expect, test } from "vitest";
import { rawClient } from "../support/clients.ts";
import { mockServer } from "../support/mock-server.ts";
import { oauthClient, statusWith } from "../support/oauth.ts";
import { api, eventually } from "../support/workspace.ts";
import { inProject, startWrapped } from "../support/wrapped-gateway.ts";

const ARCHIVES = readdirSync(inProject("test/fixtures")).filter((name) => name.endsWith(".tar.gz"));
/** Past every lease, and past the time in which a saved policy stands in for KV. */
const DOWNTIME_MS = 5 * 60_000;

function startBackThen(state, facts, server) {
  const elapsedMs = Date.now() - facts.time - DOWNTIME_MS;
  const origins = { gateway: facts.gateway, server: facts.server.origin, serverNow: new URL(server.url).origin };
  // With no SEALING_KEY given, the state's own is used.
  return startWrapped("test/fixtures/back-then.ts", { elapsedMs, ...origins }, { state, env: { SEALING_KEY: "" } });
}

test("there is a stored state", () => expect(ARCHIVES).not.toEqual([]));

// In this order: the first reads what the others go on to change.
describe.each(ARCHIVES)("%s", (archive) => {
  let facts;
  let gateway;
  let server;
  beforeAll(async () => {
    const state = mkdtempSync(join(tmpdir(), "wicket-test-"));
    execFileSync("tar", ["-xzf", inProject(`test/fixtures/${archive}`), "-C", state]);
    facts = JSON.parse(readFileSync(join(state, "facts.json"), "utf8"));
    server = await mockServer(facts.server.tools, { closeWith: () => {} });
    server.sessions = new Set(facts.server.sessions);
    server.before = ({ url, response }) => url === "/hook" && response.end();
    gateway = await startBackThen(state, facts, server);
    return () => Promise.all([gateway.stop(), server.close()]);
  });

  const endpoint = () => ({ url: `${gateway.url}/mcp/${facts.workspace}` });
  const inWorkspace = (method, path, body, token) =>
    api(method, `/workspaces/${facts.workspace}${path}`, body, { gateway, token });
  const clientOf = (name) => rawClient({ ...endpoint(), key: facts.keys[name] }, "modern");
  const ruleFor = async (name, ...call) => (await (await clientOf(name)).call(...call)).decision?.rule ?? "allowed";

  test("it keeps every revision of its policies, until an admin sets a number", async () => {
    expect((await inWorkspace("GET", "")).json.policy_revisions).toBeNull();
  });

  test("the API says what it said then: settings, server, policies, people, budgets, approvals, log, audit", async () => {
    for (const [path, reply] of Object.entries(facts.replies))
      expect((await inWorkspace("GET", path)).json, path).toMatchObject(reply);
    expect((await api("GET", "/audit", undefined, { gateway })).text).toContain("workspace.create");
    expect(JSON.parse((await inWorkspace("GET", "/policy/history/1")).json.text)).toEqual({ default: "deny" });
  });

  test("keys, named policies, pins, overrides and `after` rules still bind", async () => {
    expect((await (await clientOf("revoked")).call("read")).status).toBe(401);
    expect([await ruleFor("narrow", "read"), await ruleFor("narrow", "send")]).toEqual(["allowed", "(default deny)"]);
    expect(await (await clientOf("agent")).outcome("drifted")).toBe("held");
    expect(await ruleFor("agent", "lookup")).toMatch(/^\/categories\/financial/);
    expect([await ruleFor("agent", "send"), await ruleFor("other", "send")]).toEqual([
      "/tools/send/after/0",
      "allowed",
    ]);
  });

  test("budgets have exactly what was left", async () => {
    const spend = (name, amount) => ruleFor(name, "spend", { amount });
    expect([await spend("agent", 2.76), await spend("agent", 2.75)]).toEqual(["/tools/spend/limits/0", "allowed"]);
    expect([await spend("other", 5.01), await spend("other", 5)]).toEqual(["/tools/spend/limits/1", "allowed"]);
  });

  test("a member approves the pending call, which runs once, in its old session, with the sealed credential", async () => {
    const decided = await inWorkspace(
      "POST",
      `/approvals/${facts.approval_id}`,
      { decision: "approve" },
      facts.keys.member,
    );
    expect(decided.status).toBe(200);
    const client = await rawClient({ ...endpoint(), key: facts.keys.agent });
    client.headers["mcp-session-id"] = facts.session;
    const drop = () => client.outcome("drop", { table: "orders" });
    expect([await client.outcome("read"), await drop(), await drop()]).toEqual([
      "rate_limited",
      "allowed",
      "approval_pending",
    ]);
    expect(server.calls.at(-1).headers).toMatchObject(facts.server.headers);
    expect(facts.server.sessions).toContain(server.calls.at(-1).headers["mcp-session-id"]);
  });

  test("the log goes on after its old rows, and the webhook is signed with its old secret", async () => {
    await ruleFor("agent", "send", { latest: true });
    const old = facts.replies["/calls"].calls;
    await eventually(async () => {
      const { calls } = (await inWorkspace("GET", "/calls")).json;
      expect(calls[0].argument_keys).toEqual(["latest"]);
      expect(calls.slice(-old.length)).toMatchObject(old);
      expect(new Set(calls.map(({ id }) => id)).size).toBe(calls.length);
    });
    const { headers, body } = await eventually(
      () => server.requests.find(({ url }) => url === "/hook") ?? expect.fail(),
    );
    const sentAt = new Date(headers["webhook-timestamp"] * 1000);
    expect(headers["webhook-signature"]).toBe(
      new Webhook(facts.webhookSecret).sign(headers["webhook-id"], sentAt, body),
    );
  });

  test("an OAuth client is still let in, and can refresh", async () => {
    expect(await statusWith(endpoint(), facts.oauth)).toBe(200);
    const client = await oauthClient(endpoint(), { client_id: facts.oauth.client_id });
    expect(await statusWith(endpoint(), await client.refresh(facts.oauth))).toBe(200);
  });

  test("the catalogue's search finds the published tool", async () => {
    expect((await api("GET", "/catalog/tools?q=lookup", undefined, { gateway })).json.tools).toMatchObject([
      { name: "lookup" },
    ]);
  });
});
