import { Webhook } from "standardwebhooks";
import { expect, test } from "vitest";
import { tool } from "../support/mock-server.ts";
import { startReceiver } from "../support/receiver.ts";
import { eventually, guarded, OPEN, tally, times } from "../support/workspace.ts";

const POLICY = {
  ...OPEN,
  approval_wait: 0,
  tools: {
    drop: { action: "require_approval" },
    "bad*": { action: "deny" },
    rare: { rate_limit: { max: 1, window: 600 } },
  },
};

async function withWebhook(tools, settings = {}) {
  const [made, receiver] = [await guarded(tools, POLICY), await startReceiver()];
  return {
    ...made,
    receiver,
    webhook: await made.space.must("POST", "/webhooks", { url: `${receiver.origin}/secret-path`, ...settings }),
  };
}

test("approval requests, denials, bursts and changed tools are announced, signed, with no argument's value", async () => {
  const { server, space, client, receiver, webhook } = await withWebhook(["drop", "bad", "rare"]);
  for (const name of ["drop", "drop", "bad"]) await client.call(name, { table: "private-value" });
  await times(15, () => client.call("rare"));
  server.tools = [tool("drop", "Drops more.")];
  await space.must("POST", "/servers/main/refresh");
  await space.loggedCalls(18);

  const expected = { "approval.requested": 1, "call.denied": 1, "rate_limit.burst": 1, "tools.changed": 1 };
  await eventually(() => expect(tally(receiver.received.map(({ json }) => json.type))).toEqual(expected));
  for (const { body, headers } of receiver.received) {
    expect(new Webhook(webhook.secret).verify(body, headers)).toMatchObject({
      text: expect.any(String),
      data: { workspace: space.id },
    });
    expect(body).not.toContain("private-value");
  }
  expect((await space.api("GET", "/webhooks")).text).not.toMatch(/secret-path|whsec_/);

  const { data, text } = receiver.received.find(({ json }) => json.type === "approval.requested").json;
  const { url, approval_id } = data;
  expect([new URL(url).pathname, text.includes(` ${url} `)]).toEqual([`/w/${space.id}/approvals/${approval_id}`, true]);
  for (const method of ["GET", "POST"])
    expect((await fetch(url, { method, redirect: "manual" })).status).toBeGreaterThanOrEqual(300);
  expect((await space.must("GET", `/approvals/${approval_id}`)).status).toBe("pending");
});

test("a name cannot become markup or a mention", async () => {
  const name = "bad <!channel> @here <https://example.com|click> *now*";
  const { client, receiver } = await withWebhook([name]);
  await client.call(name);
  await eventually(() => expect(receiver.received).toHaveLength(1));
  expect(receiver.received[0].json.text).not.toMatch(/[<>@*]|:\/\//);
});

test("a receiver that is down for a while gets each message once it is back, under the same id", async () => {
  const { space, client, receiver, webhook } = await withWebhook(["bad", "drop"], { events: ["call.denied"] });
  receiver.isDown = true;
  for (const name of ["bad", "drop", "bad"]) await client.call(name);
  await eventually(() => expect(receiver.refused.length).toBeGreaterThanOrEqual(2));
  expect(await space.must("GET", `/webhooks/${webhook.id}`)).toMatchObject({
    queued: 2,
    last_error: expect.stringContaining("503"),
  });

  receiver.isDown = false;
  await eventually(async () => expect((await space.must("GET", `/webhooks/${webhook.id}`)).queued).toBe(0), 40_000);
  const ids = receiver.received.map(({ headers }) => headers["webhook-id"]);
  expect([ids.length, new Set(ids).size]).toEqual([2, 2]);
  expect(ids).toContain(receiver.refused[0].headers["webhook-id"]);
});

test("calls are exported as spans in the caller's trace, also after the collector was down", async () => {
  const [{ space, client }, collector] = [await guarded(["good", "bad"], POLICY), await startReceiver()];
  await space.must("PUT", "/otlp", { url: collector.origin, headers: { "x-api-key": "collector-key" } });
  const [traceId, parentSpanId] = ["4bf92f3577b34da6a3ce929d0e0e4736", "00f067aa0ba902b7"];
  const traceparent = `00-${traceId}-${parentSpanId}-01`;
  collector.isDown = true;
  await client.request("tools/call", { name: "good", _meta: { traceparent } });
  await client.call("bad", {}, { traceparent });
  await eventually(() => expect(collector.refused).not.toEqual([]));
  collector.isDown = false;

  const spans = () =>
    collector.received
      .flatMap(({ json }) => json.resourceSpans[0].scopeSpans[0].spans)
      .sort((a, b) => a.name.localeCompare(b.name));
  await eventually(() => expect(spans()).toHaveLength(2), 40_000);
  expect(collector.received[0]).toMatchObject({ path: "/v1/traces", headers: { "x-api-key": "collector-key" } });
  expect(spans()).toMatchObject([
    { name: "tools/call bad", traceId, parentSpanId, status: { code: 2 } },
    { name: "tools/call good", traceId, parentSpanId, status: { code: 0 } },
  ]);
});
