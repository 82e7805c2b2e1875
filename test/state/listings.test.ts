import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { expect, test } from "vitest";
import { Tools } from "../../src/state/workspace/tools.ts";
import { eventually, intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

const OPEN = { default: "allow" };

const sql = (object, query) => runInDurableObject(object, (_, { storage }) => storage.sql.exec(query).toArray());

test("a server whose first listing after connecting failed is listed again by itself", async () => {
  const { api, agent, server, objects } = await workspaceInside([], OPEN);
  await sql(objects.workspace(), "UPDATE servers SET listed_at = NULL, needs_oauth = 1");
  const outage = intercept(server, "fetch", async () => new Response(null, { status: 503 }));
  await api("PUT", `/servers/main/credentials/${agent.id}`, { headers: { "x-key": "a-secret" } });
  expect((await api("GET", "/servers/main")).health.status).toBe("failing");
  outage.mockRestore();

  server.tools = ["a"];
  skipAhead(16 * 60_000);
  await runDurableObjectAlarm(objects.workspace());
  await eventually(async () => expect((await api("GET", "/servers/main")).tool_count).toBe(1));
});

test("a refresh that passes the workspace's limit shows in the server's health", async () => {
  const { api, objects } = await workspaceInside(["a"], OPEN);
  intercept(Tools.prototype, "weight", () => ({ count: 100_001, bytes: 0 }));
  await objects.workspace().noticeChange("main");
  expect((await api("GET", "/servers/main")).health).toMatchObject({
    status: "failing",
    last_error: expect.stringContaining("100,000 tools"),
  });
});

test.each(["a\ud800", "a\0b"])("a tool named %j is not news at every refresh", async (name) => {
  const { api, objects } = await workspaceInside([name], OPEN);
  const revision = async () => (await objects.workspace().snapshot()).revision;
  const before = await revision();
  await api("POST", "/servers/main/refresh");
  expect(await revision()).toBe(before);
});

test("a key that an earlier release left in a stored URL is not shown", async () => {
  const { api, objects } = await workspaceInside([]);
  await sql(objects.workspace(), "UPDATE servers SET display_url = 'http://127.0.0.1/AbcdEfghIjklMnopQrstUvwx/mcp'");
  expect((await api("GET", "/servers/main")).url).toBe("http://127.0.0.1/[redacted]/mcp");
});

test("secrets that cannot be opened are blamed on the sealing key, not on a server or a receiver", async () => {
  const { api, call, objects } = await workspaceInside(["a"], OPEN);
  const { id } = await api("POST", "/webhooks", { url: "http://127.0.0.1/hook" });
  const logged = intercept(console, "error", () => {});
  await sql(objects.workspace(), "UPDATE servers SET sealed_address = 'v1.another-key.a.a'");
  await sql(objects.workspace(), "UPDATE receivers SET sealed = 'v1.another-key.a.a'");
  await objects.log().reconfigure();
  await api("POST", `/webhooks/${id}/test`);
  await call("a");
  await eventually(async () => {
    expect((await api("GET", "/servers/main")).health.last_error).toMatch(/fault of the gateway.*SEALING_KEY/);
    expect((await api("GET", `/webhooks/${id}`)).last_error).toMatch(/fault of the gateway.*SEALING_KEY/);
  });
  expect(logged).toHaveBeenCalled();
});
