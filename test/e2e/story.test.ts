import { McpServer } from "@modelcontextprotocol/server";
import { describe, expect, onTestFinished, test } from "vitest";
import { decisionOf, PAIRINGS, textOf } from "../support/clients.ts";
import { says } from "../support/mock-server.ts";
import { startSdkServer } from "../support/sdk-server.ts";
import { newWorkspace, tally, times } from "../support/workspace.ts";

const POLICY = `
version: "1"
default: deny
hide: [system_clear_old_sessions]
tools:
  sessions: {}
  system_release_memory: { rate_limit: { max: 10, window: 60 } }
  reboot: { action: deny, reason: Ask the night shift. }
`;

async function panelBehindWicket(era) {
  const ran = [];
  const panel = await startSdkServer(era, () => {
    const server = new McpServer({ name: "panel", version: "1" });
    for (const name of ["sessions", "system_release_memory", "system_clear_old_sessions", "reboot", "site_create"]) {
      server.registerTool(name, { description: name }, () => {
        ran.push(name);
        return says(`ran ${name}`);
      });
    }
    return server;
  });
  onTestFinished(panel.close);
  return { ran, space: await newWorkspace({ servers: { panel }, policy: POLICY }) };
}

describe.each(PAIRINGS)("the official $client client and a $server server", (eras) => {
  test("a policy allows, limits, hides and denies, and the server sees only what passed", async () => {
    const { ran, space } = await panelBehindWicket(eras.server);
    const client = await space.agent.official(eras.client);
    const call = (name) => client.callTool({ name });

    expect((await client.listTools()).tools.map(({ name }) => name)).toEqual([
      "sessions",
      "system_release_memory",
      "reboot",
    ]);
    expect(textOf(await call("sessions"))).toBe("ran sessions");

    const limited = await times(12, () => call("system_release_memory"));
    expect(tally(limited.map((result) => decisionOf(result)?.outcome ?? "ran"))).toEqual({ ran: 10, rate_limited: 2 });
    expect(decisionOf(limited.find(({ isError }) => isError))).toEqual({
      outcome: "rate_limited",
      rule: "/tools/system_release_memory/rate_limit",
      retry_after: expect.toSatisfy((seconds) => seconds > 0 && seconds <= 60),
    });

    await expect(call("system_clear_old_sessions")).rejects.toMatchObject({ code: -32602 });
    expect(textOf(await call("reboot"))).toMatch(/^Policy violation: .*Ask the night shift\.$/);
    expect(decisionOf(await call("site_create"))).toEqual({ outcome: "denied", rule: "(default deny)" });

    expect(tally(ran)).toEqual({ sessions: 1, system_release_memory: 10 });
    const log = await space.loggedCalls(16);
    expect(tally(log.map(({ outcome, status }) => `${outcome} ${status}`))).toEqual({
      "allowed ok": 11,
      "rate_limited not_sent": 2,
      "hidden not_sent": 1,
      "denied not_sent": 2,
    });
  });

  test("each session has a budget of its own", async () => {
    const { ran, space } = await panelBehindWicket(eras.server);
    for (const session of ["first", "second"]) {
      const client = await space.agent.official(eras.client, { headers: { "wicket-session": session } });
      await times(11, () => client.callTool({ name: "system_release_memory" }));
    }
    expect(ran).toHaveLength(20);
  });
});
