import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { decisionOf, ERAS, textOf } from "../support/clients.ts";
import { says, tool } from "../support/mock-server.ts";
import { eventually, guarded, tally, times } from "../support/workspace.ts";

const asking = (wait, entry = {}) => ({
  default: "deny",
  approval_wait: wait,
  tools: { drop: { action: "require_approval", ...entry } },
});
const decide = (space, id, decision, note) => space.must("POST", `/approvals/${id}`, { decision, note });
const pending = (space) =>
  eventually(async () => {
    const { approvals } = await space.must("GET", "/approvals?status=pending");
    expect(approvals).toHaveLength(1);
    return approvals[0];
  });

async function approved(policy, args = {}) {
  const made = await guarded(["drop"], policy);
  const id = (await made.client.call("drop", args)).decision.approval_id;
  await decide(made.space, id, "approve");
  return { ...made, id };
}

describe.each(ERAS)("the official %s client, and a tool with an output schema", (era) => {
  const outputSchema = { type: "object", properties: { rows: { type: "number" } }, required: ["rows"] };

  async function setUp(wait) {
    const { server, space } = await guarded([tool("drop", "Drops a table.", { outputSchema })], asking(wait));
    server.on["tools/call"] = () => ({ ...says("dropped"), structuredContent: { rows: 3 } });
    const client = await space.agent.official(era);
    await client.listTools();
    const params = { name: "drop", arguments: { table: "users" } };
    return {
      server,
      space,
      call: (options) =>
        era === "modern" ? client.callTool(params, options) : client.callTool(params, undefined, options),
    };
  }

  test("waits with progress, and runs once a person approves", async () => {
    const { server, space, call } = await setUp(60);
    const progress = [];
    const result = call({ onprogress: ({ message }) => progress.push(message) });
    const request = await pending(space);
    expect(request).toMatchObject({
      agent: space.agent.id,
      server: "main",
      tool: "drop",
      arguments: { table: "users" },
    });
    await eventually(() => expect(progress[0]).toMatch(/approve/));
    expect(server.calls).toHaveLength(0);

    await decide(space, request.id, "approve");
    expect((await result).structuredContent).toEqual({ rows: 3 });
    expect((await space.loggedCalls(2)).map(({ outcome, approval_id }) => [outcome, approval_id])).toEqual([
      ["approval_pending", request.id],
      ["allowed", request.id],
    ]);
  });

  test("is told to repeat the call, and the repeat joins the same request", async () => {
    const { space, call } = await setUp(0.2);
    const [first, second] = [await call(), await call()];
    expect(textOf(first)).toMatch(/repeat this same call/);
    expect(decisionOf(second)).toEqual({
      outcome: "approval_pending",
      rule: "/tools/drop/action",
      approval_id: decisionOf(first).approval_id,
    });
    await decide(space, decisionOf(first).approval_id, "approve");
    expect((await call()).structuredContent).toEqual({ rows: 3 });
  });

  test("hears a rejection at once, with its note, and again on a repeat", async () => {
    const { server, space, call } = await setUp(60);
    const result = call();
    await decide(space, (await pending(space)).id, "reject", "Not on a Friday.");
    for (const answer of [await result, await call()]) {
      expect([decisionOf(answer).outcome, textOf(answer)]).toEqual([
        "approval_rejected",
        expect.stringContaining("Not on a Friday."),
      ]);
    }
    expect(server.calls).toHaveLength(0);
  });

  test("a call that it cancels does not run by itself when it is approved", async () => {
    const { server, space, call } = await setUp(60);
    const cancel = new AbortController();
    const result = call({ signal: cancel.signal });
    const { id } = await pending(space);
    cancel.abort();
    await expect(result).rejects.toThrow();
    await sleep(300);
    await decide(space, id, "approve");
    await sleep(1500);
    expect(server.calls).toHaveLength(0);
    expect((await call()).isError).toBeFalsy();
  });
});

test("an approval is for one use, by one agent, with equal arguments in any order", async () => {
  const { server, space, client } = await approved(asking(0), { table: "a", options: { force: true, n: 1 } });
  const stranger = await (await space.addAgent()).raw();
  const same = { options: { n: 1, force: true }, table: "a" };
  expect(await stranger.outcome("drop", same)).toBe("approval_pending");
  expect(await client.outcome("drop", { ...same, table: "b" })).toBe("approval_pending");
  expect(await client.outcome("drop", { ...same, extra: null })).toBe("approval_pending");
  expect(tally(await times(15, () => client.outcome("drop", same)))).toEqual({ allowed: 1, approval_pending: 14 });
  expect(server.calls).toHaveLength(1);
});

test("of several calls that wait for one request, one runs", async () => {
  const { server, space, client } = await guarded(["drop"], asking(3));
  const waiting = times(5, () => client.outcome("drop"));
  await decide(space, (await pending(space)).id, "approve");
  expect(tally(await waiting)).toEqual({ allowed: 1, approval_pending: 4 });
  expect(server.calls).toHaveLength(1);
});

test("the approver sees every digit, and a number that differs past 2^53 is another call", async () => {
  const { space, client } = await guarded(["drop"], asking(0));
  const drop = (id) =>
    client.post(`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"drop","arguments":{"id":${id}}}}`);
  const { decision } = await drop("9007199254740993");
  expect((await space.api("GET", `/approvals/${decision.approval_id}`)).text).toContain('{"id":9007199254740993}');
  await decide(space, decision.approval_id, "approve");
  expect([(await drop("9007199254740992")).outcome, (await drop("9007199254740993")).outcome]).toEqual([
    "approval_pending",
    "allowed",
  ]);
});

test("an approval does not cover a tool that was redefined, or a server that was moved", async () => {
  const redefined = await approved({ ...asking(0), on_tool_change: "allow" });
  redefined.server.tools = [tool("drop", "Drops every table.")];
  await redefined.space.must("POST", "/servers/main/refresh");
  expect(await redefined.client.outcome("drop")).toBe("approval_pending");

  const moved = await approved(asking(0));
  await moved.space.addServer("main", { url: `${moved.server.url}?database=production` });
  expect(await moved.client.outcome("drop")).toBe("approval_pending");
});

test("the policy, the key and the limits are checked again before forwarding", async () => {
  const limits = [{ counter: "writes", window: 600, max: 1 }];
  const { server, space, client } = await guarded(["drop", "write"], {
    ...asking(60),
    tools: { drop: { action: "require_approval", limits }, write: { limits } },
  });
  const overLimit = client.outcome("drop", { n: 1 });
  const { id } = await pending(space);
  await client.call("write");
  await decide(space, id, "approve");
  expect(await overLimit).toBe("rate_limited");

  await space.setPolicy(asking(60));
  const denied = client.outcome("drop", { n: 2 });
  await decide(
    space,
    (await pending(space).finally(() => space.setPolicy(asking(60, { action: "deny" })))).id,
    "approve",
  );
  expect(await denied).toBe("denied");

  await space.setPolicy(asking(60));
  const revoked = client.call("drop", { n: 3 });
  const last = await pending(space);
  await space.must("DELETE", `/agents/${space.agent.id}`);
  expect((await revoked).error.code).toBe(4010);
  expect((await space.api("POST", `/approvals/${last.id}`, { decision: "approve" })).status).toBe(409);
  expect(server.calls.map(({ params }) => params.name)).toEqual(["write"]);
});

test.each(["agent", "workspace"])(
  "nobody is asked to approve a call that a limit of scope %s would refuse",
  async (scope) => {
    const { space, client } = await guarded(
      ["drop"],
      asking(0, { limits: [{ counter: "rows", window: 60, max: 5, scope, increment_from: "args.rows" }] }),
    );
    expect(await client.outcome("drop", { rows: 6 })).toBe("rate_limited");
    expect((await space.must("GET", "/approvals")).approvals).toEqual([]);
  },
);

test("approve_if asks only for the calls that it describes, and for those without the argument", async () => {
  const approve_if = [{ conditions: [{ path: "args.amount", op: "gt", value: 100 }] }];
  const { client } = await guarded(["refund"], {
    default: "deny",
    approval_wait: 0,
    tools: { refund: { approve_if } },
  });
  const outcomes = await Promise.all(
    [{ amount: 100 }, { amount: 101 }, {}].map((args) => client.outcome("refund", args)),
  );
  expect(outcomes).toEqual(["allowed", "approval_pending", "approval_pending"]);
});

test("a request, an approval and a rejection all expire, and the arguments go when they end", async () => {
  const { space, client } = await guarded(["drop"], asking(0, { approval_timeout: 3 }));
  const ask = async (n) => (await client.call("drop", { n })).decision;
  const ids = [];
  for (const [n, decision] of [undefined, "approve", "reject"].entries()) {
    ids.push((await ask(n)).approval_id);
    if (decision) await decide(space, ids[n], decision);
  }
  await sleep(3200);
  const ended = await Promise.all(ids.map((id) => space.must("GET", `/approvals/${id}`)));
  expect(ended.map((request) => [request.status, request.arguments])).toEqual([
    ["expired", null],
    ["expired", null],
    ["rejected", null],
  ]);
  expect((await space.api("POST", `/approvals/${ids[0]}`, { decision: "approve" })).status).toBe(409);
  for (const n of [0, 1, 2])
    expect(await ask(n)).toMatchObject({ outcome: "approval_pending", approval_id: expect.not.stringMatching(ids[n]) });
});

test("of two decisions at once, one stands", async () => {
  const { space, client } = await guarded(["drop"], asking(0));
  const id = (await client.call("drop")).decision.approval_id;
  const replies = await Promise.all(
    ["approve", "reject"].map((decision) => space.api("POST", `/approvals/${id}`, { decision })),
  );
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 409]);
  expect(await client.outcome("drop")).toBe(replies[0].status === 200 ? "allowed" : "approval_rejected");
});

test("an agent has at most 20 pending requests, and they can be paged through", async () => {
  const { space, client } = await guarded(["drop"], asking(0));
  const replies = await times(22, (n) => client.call("drop", { n }));
  expect(tally(replies.map(({ outcome }) => outcome))).toEqual({ approval_pending: 20, rate_limited: 2 });
  expect(textOf(replies.find(({ outcome }) => outcome === "rate_limited").result)).toContain("20 pending approvals");

  const first = await space.must("GET", "/approvals?status=pending&limit=15");
  const second = await space.must("GET", `/approvals?status=pending&limit=15&cursor=${first.cursor}`);
  expect([new Set([...first.approvals, ...second.approvals].map(({ id }) => id)).size, second.cursor]).toEqual([
    20,
    undefined,
  ]);
});

test("arguments as large as a request may be are kept whole", async () => {
  const args = { text: "é".repeat(2_000_000) };
  const { space, client } = await guarded(["drop"], asking(0));
  await client.call("drop", args);
  const request = await pending(space);
  expect(request.arguments.text === args.text).toBe(true);
  await decide(space, request.id, "approve");
  expect(await client.outcome("drop", args)).toBe("allowed");
});

describe.each(["application/json", "application/json, text/event-stream"])(
  "a modern client that accepts %s",
  (accept) => {
    async function waitingCall() {
      const { server, space } = await guarded(["drop"], asking(60));
      const hangUp = new AbortController();
      const _meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
      };
      const text = fetch(space.agent.url, {
        method: "POST",
        signal: hangUp.signal,
        headers: {
          accept,
          authorization: `Bearer ${space.agent.key}`,
          "content-type": "application/json",
          "mcp-protocol-version": "2026-07-28",
          "mcp-method": "tools/call",
          "mcp-name": "drop",
        },
        body: JSON.stringify({ jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: "drop", _meta } }),
      })
        .then((response) => response.text())
        .catch(() => "");
      const { id } = await pending(space);
      // Past the first writes, and short of the first heartbeat.
      await sleep(400);
      return { server, hangUp, text, approve: () => decide(space, id, "approve") };
    }

    test("gets the result once a person approves", async () => {
      const { server, text, approve } = await waitingCall();
      await approve();
      expect(JSON.parse((await text).trim().split("data:").at(-1)).result.isError).toBeFalsy();
      expect(server.calls).toHaveLength(1);
    });

    test("runs nothing if it hangs up just before the approval", async () => {
      const { server, hangUp, approve } = await waitingCall();
      hangUp.abort();
      await approve();
      await sleep(1000);
      expect(server.calls).toHaveLength(0);
    });
  },
);
