// What every release has stored since 0.1.0. The files beside this one check what later releases added.
import { Webhook } from "standardwebhooks";
import { beforeAll, describe, expect, test } from "vitest";
import { ARCHIVES, openState } from "../fixtures/stored-state/open.ts";
import { rawClient } from "../support/clients.ts";
import { oauthClient, statusWith } from "../support/oauth.ts";
import { api, eventually } from "../support/workspace.ts";

test("there is a stored state", () => expect(ARCHIVES).not.toEqual([]));

// In this order: the first reads what the others go on to change.
describe.each(ARCHIVES)("%s", (archive) => {
  let facts;
  let gateway;
  let server;
  beforeAll(async () => {
    const opened = await openState(archive);
    ({ facts, gateway, server } = opened);
    return opened.close;
  });

  const endpoint = () => ({ url: `${gateway.url}/mcp/${facts.workspace}` });
  const inWorkspace = (method, path, body, token) =>
    api(method, `/workspaces/${facts.workspace}${path}`, body, { gateway, token });
  const clientOf = (name) => rawClient({ ...endpoint(), key: facts.keys[name] }, "modern");
  const ruleFor = async (name, ...call) => (await (await clientOf(name)).call(...call)).decision?.rule ?? "allowed";

  test("it keeps as many revisions of its policies as it did, which in 0.1.0 was all", async () => {
    expect((await inWorkspace("GET", "")).json.policy_revisions).toBe(archive === "state-0.1.0.tar.gz" ? null : 100);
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
    // That status is the request's, which has been approved since.
    const old = facts.replies["/calls"].calls.map(({ approval_status: _, ...row }) => row);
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
