import { describe, expect, test } from "vitest";
import { PAIRINGS } from "../support/clients.ts";
import { mockServer, says } from "../support/mock-server.ts";
import { eventually, guarded, newWorkspace, OPEN, tally, times } from "../support/workspace.ts";
import { answeringClient, ask } from "./protocol/asking.ts";

const TOOLS = ["read_payroll", "send"];
const noSending = (rule = {}, more = {}) => ({
  ...OPEN,
  approval_wait: 0,
  ...more,
  tools: { send: { after: [{ tools: ["read_*"], within: 600, action: "deny", ...rule }] }, ...more.tools },
});

test("the state is the agent's: every session and era has it, and no other agent", async () => {
  const { space, client } = await guarded(TOOLS, noSending());
  expect([await client.outcome("send"), await client.outcome("read_payroll")]).toEqual(["allowed", "allowed"]);
  const { decision, result } = await (await space.agent.raw("modern")).call("send");
  expect(decision).toEqual({ outcome: "denied", rule: "/tools/send/after/0" });
  expect(result.content[0].text).toMatch(/^Policy violation: .*"read_payroll" within the last 600 seconds/);
  expect(await (await (await space.addAgent()).raw()).outcome("send")).toBe("allowed");
});

test("a rule added later sees the calls made before it, and ends with its time", async () => {
  const { space, client } = await guarded(TOOLS, OPEN);
  await client.call("read_payroll");
  await space.setPolicy(noSending());
  expect(await client.outcome("send")).toBe("denied");
  await space.setPolicy(noSending({ within: 1 }));
  await eventually(async () => expect(await client.outcome("send")).toBe("allowed"));
});

test("a call counts for as long as it runs, however short the rule's time", async () => {
  const { server, client } = await guarded(TOOLS, noSending({ within: 0.001 }));
  server.on["tools/call"] = ({ params }) => (params.name === "send" ? says("sent") : undefined);
  const reading = client.call("read_payroll");
  await eventually(() => expect(server.calls).toHaveLength(1));
  expect(await client.outcome("send")).toBe("denied");
  server.calls[0].reply(says("salaries"));
  await reading;
});

test("calls made at the same moment do not slip past it", async () => {
  const { server, client } = await guarded(TOOLS, noSending({ tools: ["send"] }));
  expect(tally(await times(30, () => client.outcome("send")))).toEqual({ allowed: 1, denied: 29 });
  expect(server.calls).toHaveLength(1);
});

test("a refused call does not count, and a prefix dodges nothing", async () => {
  const space = await newWorkspace({
    servers: { hr: { url: (await mockServer(TOOLS)).url, prefix: "hr_" } },
    policy: noSending({}, { tools: { read_payroll: { action: "deny" } } }),
  });
  const client = await space.agent.raw();
  expect([await client.outcome("hr_read_payroll"), await client.outcome("hr_send")]).toEqual(["denied", "allowed"]);
  await space.setPolicy(noSending());
  expect([await client.outcome("hr_read_payroll"), await client.outcome("hr_send")]).toEqual(["allowed", "denied"]);
});

test("it can ask a person, and only once it is in force", async () => {
  const { space, client } = await guarded(TOOLS, noSending({ action: "require_approval" }));
  expect([await client.outcome("send"), await client.outcome("read_payroll")]).toEqual(["allowed", "allowed"]);
  const { decision } = await client.call("send");
  expect(decision).toMatchObject({ outcome: "approval_pending", rule: "/tools/send/after/0" });
  expect((await space.must("POST", `/approvals/${decision.approval_id}`, { decision: "approve" })).reason).toContain(
    "read_payroll",
  );
  expect([await client.outcome("send"), await client.outcome("send")]).toEqual(["allowed", "approval_pending"]);
});

test("in shadow mode it is only noted", async () => {
  const { space, client } = await guarded(TOOLS, noSending({}, { mode: "shadow" }));
  for (const name of TOOLS) expect(await client.outcome(name)).toBe("allowed");
  expect((await space.loggedCalls(2))[1]).toMatchObject({ would_outcome: "denied", rule: "/tools/send/after/0" });
});

describe.each(PAIRINGS)("a $client client's answer to a $server server's question", (eras) => {
  /** A server whose `send` asks for its text, and a client that reads the payroll before it answers. */
  async function readingMeanwhile(policy) {
    const { space, server, client } = await guarded(TOOLS, policy, {
      server: eras.server,
      settings: { expose: ["elicitation"] },
    });
    ask(server, [["form"]]);
    const asking = server.on["tools/call"];
    server.on["tools/call"] = (request) => (request.params.name === "send" ? asking(request) : says("salaries"));
    const answering = await answeringClient(
      space.agent,
      eras.client,
      async () => void (await client.call("read_payroll")),
    );
    const send = () => answering.client.callTool({ name: "send", arguments: {} });
    return { space, client, send, wasAnswered: () => server.requests.some(({ body }) => body.includes("Ada")) };
  }

  test.each(["deny", "require_approval"])("stays here once a rule to %s has come into force", async (action) => {
    const { space, send, wasAnswered } = await readingMeanwhile(noSending({ action }));
    await send();
    expect(wasAnswered()).toBe(false);
    expect(await space.loggedCalls(4)).toContainEqual(
      expect.objectContaining({ outcome: "denied", rule: "/tools/send/after/0" }),
    );
  });

  test("passes if a person approved the call", async () => {
    const { space, client, send, wasAnswered } = await readingMeanwhile(noSending({ action: "require_approval" }));
    await client.call("read_payroll");
    await space.must("POST", `/approvals/${(await client.call("send")).decision.approval_id}`, { decision: "approve" });
    await send();
    expect(wasAnswered()).toBe(true);
  });
});
