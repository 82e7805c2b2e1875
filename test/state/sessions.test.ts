import { runDurableObjectAlarm } from "cloudflare:test";
import { env, exports } from "cloudflare:workers";
import { expect, test, vi } from "vitest";
import { SESSION_IDLE_MS } from "../../src/state/agent/sessions.ts";
import { skipAhead, workspaceInside } from "../support/in-workerd.ts";

const HOUR = 3_600_000;

/** A workspace in front of a legacy server, whose open sessions the test can see. */
async function withLegacyServer() {
  const space = await workspaceInside(["t"], { default: "allow" });
  const upstream = new Set();
  vi.mocked(fetch).mockImplementation(async (_, { method: verb, headers, body }) => {
    if (verb === "DELETE")
      return new Response(null, { status: upstream.delete(headers["mcp-session-id"]) ? 200 : 404 });
    const { id, method } = JSON.parse(body);
    const answer = (result, init) => Response.json({ jsonrpc: "2.0", id, result }, init);
    if (method === "initialize") {
      const session = crypto.randomUUID();
      upstream.add(session);
      return answer({ protocolVersion: "2025-11-25", capabilities: {} }, { headers: { "mcp-session-id": session } });
    }
    if (!upstream.has(headers["mcp-session-id"])) return new Response(null, { status: 404 });
    return answer(
      method === "tools/list" ? { tools: [{ name: "t", inputSchema: { type: "object" } }] } : { content: [] },
    );
  });
  await space.api("POST", "/servers/main/refresh");

  const post = (method, params, more) =>
    exports.default.fetch(`http://gateway.localhost/mcp/${space.name}`, {
      method: "POST",
      headers: {
        authorization: `Bearer ${space.agent.key}`,
        "content-type": "application/json",
        accept: "application/json",
        ...more,
      },
      body: JSON.stringify({ jsonrpc: "2.0", id: crypto.randomUUID(), method, params }),
    });
  /** Opens a session, and returns a function that makes a call in it and gives the HTTP status. */
  async function openSession() {
    const { headers } = await post("initialize", { protocolVersion: "2025-11-25" });
    return async () =>
      (await post("tools/call", { name: "t" }, { "mcp-session-id": headers.get("mcp-session-id") })).status;
  }
  const tidied = (sessions) =>
    vi.waitFor(async () => {
      await runDurableObjectAlarm(space.objects.agent());
      expect(upstream.size).toBe(sessions);
    }, 20_000);
  return { space, upstream, post, openSession, tidied };
}

test("a session expires after a week without use, with its session at the server, and use keeps it", async () => {
  const { upstream, openSession, tidied } = await withLegacyServer();
  const [idle, busy] = [await openSession(), await openSession()];
  expect([await idle(), await busy(), upstream.size]).toEqual([200, 200, 2]);

  skipAhead(SESSION_IDLE_MS - HOUR);
  expect(await busy()).toBe(200);
  skipAhead(2 * HOUR);
  expect([await idle(), await busy()]).toEqual([404, 200]);
  await tidied(1);
  expect(await busy()).toBe(200);
});

test("a modern agent's idle session at a legacy server is ended, and its next call opens another", async () => {
  const { space, upstream, tidied } = await withLegacyServer();
  expect([await space.call("t"), upstream.size]).toEqual(["allowed", 1]);
  skipAhead(SESSION_IDLE_MS + HOUR);
  await tidied(0);
  expect([await space.call("t"), upstream.size]).toEqual(["allowed", 1]);
});

test("a session's stream tells of a policy that was written straight to KV", async () => {
  const { space, post } = await withLegacyServer();
  const session = (await post("initialize", { protocolVersion: "2025-11-25" })).headers.get("mcp-session-id");
  const { body } = await exports.default.fetch(`http://gateway.localhost/mcp/${space.name}`, {
    headers: { authorization: `Bearer ${space.agent.key}`, "mcp-session-id": session },
  });
  await env.POLICIES.put(`policy:${space.name}`, '{"default":"allow","hide":["t"]}');
  let heard = "";
  for await (const bytes of body) {
    heard += new TextDecoder().decode(bytes);
    if (heard.includes("data:")) break;
  }
  expect(heard).toContain("notifications/tools/list_changed");
});
