// What calls have left behind since 0.2.0: an agent's history and journal, the log, and the queues of its receivers.
import { Webhook } from "standardwebhooks";
import { beforeAll, describe, expect, test } from "vitest";
import { archivesSince, openState, ruleOf } from "../fixtures/stored-state/open.ts";
import { textOf } from "../support/clients.ts";
import { eventually, tally } from "../support/workspace.ts";

const sumOf = ({ counts }) => counts.reduce((sum, { count }) => sum + count, 0);

// Within each part, the first test reads what the others go on to change.
describe.each(archivesSince("0.2.0"))("%s", (archive) => {
  let opened;
  beforeAll(async () => {
    opened = await openState(archive);
    return opened.close;
  });

  describe("flow and `requires`", () => {
    const part = () => opened.part("flow");
    const send = async (agent, to) => (await part().clientOf(agent)).call("send_email", { to });
    const outcomes = (agent, ...addresses) => Promise.all(addresses.map(async (to) => (await send(agent, to)).outcome));

    test("the API lists the same destinations, requests, budgets and calls", () => part().expectSameReplies());

    test("a new destination needs a person only if the agent was exposed, and its origin is still known", async () => {
      expect((await send("exposed", "new@example.org")).decision).toMatchObject({
        outcome: "approval_pending",
        rule: "/flow",
      });
      expect(await outcomes("unexposed", "new@example.org")).toEqual(["allowed"]);
      expect(textOf((await send("exposed", "planted@example.org")).result)).toMatch(/first seen in .*read_inbox/);
    });

    test("a remembered or added destination needs no person, for any agent", async () => {
      for (const agent of ["exposed", "colleague"])
        expect(await outcomes(agent, "remembered@example.org", "added@example.org")).toEqual(["allowed", "allowed"]);
    });

    test("what an agent sent to, or saw in a trusted result, is known to it alone", async () => {
      const addresses = ["once@example.org", "contact@example.net"];
      expect(await outcomes("exposed", ...addresses)).toEqual(["allowed", "allowed"]);
      expect(await outcomes("colleague", ...addresses)).toEqual(["approval_pending", "approval_pending"]);
    });

    test("a rejection stands, and a waiting request can be approved with its destination remembered", async () => {
      const { must, waiting } = part();
      expect(await outcomes("exposed", "rejected@example.org")).toEqual(["approval_rejected"]);
      expect((await send("exposed", "waiting@example.org")).decision.approval_id).toBe(waiting);
      await must("POST", `/approvals/${waiting}`, { decision: "approve", remember: true });
      expect(await outcomes("colleague", "waiting@example.org")).toEqual(["allowed"]);
    });

    test("only the customer who was looked up can be refunded", async () => {
      const clerk = await part().clientOf("clerk");
      expect(await ruleOf(clerk, "refund", { customer: 8 })).toBe("/tools/refund/requires/0");
      expect(await ruleOf(clerk, "refund", { customer: 7 })).toBe("allowed");
    });

    test("a limit on distinct values has room for one more, and knows the old ones", async () => {
      const clerk = await part().clientOf("clerk");
      const results = [];
      for (const table of ["third", "fourth", "orders"]) results.push(await clerk.outcome("export_table", { table }));
      expect(results).toEqual(["allowed", "rate_limited", "allowed"]);
    });
  });

  describe("a log of several days", () => {
    const part = () => opened.part("log");

    test("its rows, filters and counts are what they were", async () => {
      const { must, expectSameReplies, span, total } = part();
      await expectSameReplies();
      const { calls } = await must("GET", `/calls?limit=1000&${span}`);
      const byDay = await must("GET", `/calls/counts?interval=day&${span}`);
      expect([calls.length, sumOf(byDay)]).toEqual([total, total]);
      expect(new Set(byDay.counts.map(({ time }) => time)).size).toBeGreaterThan(1);
    });

    test("a kept result opens, as the agent got it", async () => {
      const { must, kept } = part();
      expect(textOf((await must("GET", `/calls/${kept}/result`)).value)).toBe("Write to [redacted email]");
    });

    test("an `after` rule sees a use that had moved to its table", async () => {
      expect(await ruleOf(await part().clientOf("agent"), "publish")).toBe("/tools/publish/after/0");
    });

    test("a counter that is partly in its table and partly in the checkpoint has exactly three calls left", async () => {
      const client = await part().clientOf("agent");
      const results = [];
      for (let count = 0; count < 4; count++) results.push(await client.outcome("step_3"));
      expect(results).toEqual(["allowed", "allowed", "allowed", "rate_limited"]);
    });

    test("a call that was running ends as unknown, and new calls are added to the old rows and counts", async () => {
      const { must, clientOf, span, total } = part();
      await (await clientOf("trial")).call("lookup");
      const since = span.split("&")[0];
      await eventually(async () => {
        const { calls } = await must("GET", "/calls?limit=1000");
        expect(calls.filter(({ tool }) => tool === "hang")).toMatchObject([{ status: "unknown" }]);
        // The one that was running, and the six of these tests.
        expect(new Set(calls.map(({ id }) => id)).size).toBe(total + 7);
        expect(sumOf(await must("GET", `/calls/counts?interval=day&${since}`))).toBe(total + 7);
      });
    });
  });

  describe("an agent whose log is full", () => {
    const part = () => opened.part("backlog");

    test("the log is still full, and lacks the rows that wait", async () => {
      const { must, logged, made } = part();
      expect((await must("GET", "/status")).log_full).toBe(true);
      expect((await must("GET", "/calls?limit=1000")).calls).toHaveLength(logged);
      expect(logged).toBeLessThan(made.length - 10);
    });

    test("a budget counts the checkpoint's spend and the tail's, and frees the first a day after it", async () => {
      const { clientOf, spentAt } = part();
      const client = await clientOf("agent");
      const { decision } = await client.call("spend", { amount: 3.26 });
      expect(decision.outcome).toBe("rate_limited");
      expect(Math.abs(opened.now() + decision.retry_after * 1000 - (spentAt + 86_400_000))).toBeLessThan(60_000);
      expect(await client.outcome("spend", { amount: 3.25 })).toBe("allowed");
    });

    test("a use in the tail still binds, and a spend there has run out with its window", async () => {
      const client = await part().clientOf("agent");
      expect(await ruleOf(client, "send")).toBe("/tools/send/after/0");
      expect([await client.outcome("burst"), await client.outcome("burst")]).toEqual(["allowed", "rate_limited"]);
    });

    test("once the log has room, every row arrives once, in order and whole", async () => {
      const { must, clientOf, made, filler } = part();
      await must("PATCH", "", { log_max_megabytes: 100 });
      await (await clientOf("agent")).call("read");
      const since = ["spend", "spend", "send", "burst", "burst", "read"];
      const calls = await eventually(async () => {
        const oldestFirst = (await must("GET", "/calls?limit=1000")).calls.reverse();
        expect(oldestFirst.map(({ tool }) => tool)).toEqual([...made, "hang", ...since]);
        expect(oldestFirst[made.length].status).toBe("unknown");
        return oldestFirst.slice(0, made.length);
      });
      expect(tally(calls.map(({ status }) => status))).toEqual({ ok: made.length });
      expect(calls.filter((call) => call.arguments.text === filler)).toHaveLength(78);
      expect(sumOf(await must("GET", "/calls/counts"))).toBe(made.length + 1 + since.length);
    });
  });

  describe("receivers", () => {
    const part = () => opened.part("webhooks");

    test("a paused webhook and a disabled one are as they were", async () => {
      const { expectSameReplies, must, hooks } = part();
      await expectSameReplies();
      expect(await must("GET", `/webhooks/${hooks.paused.id}`)).toMatchObject({ name: "paused", queued: 5 });
      expect(await must("GET", `/webhooks/${hooks.gone.id}`)).toMatchObject({ name: "gone", disabled: true });
    });

    test("every kind of event that waited is sent once, signed, to the webhook whose pause is over", async () => {
      const { clientOf, hooks, headers, refusedId } = part();
      // The alarm of a state that was only just made is still minutes away, and a new row brings it forward.
      await (await clientOf("agent")).call("limited");
      const types = ["approval.requested", "call.denied", "rate_limit.burst", "tools.changed", "webhook.test"];
      const sent = () => opened.server.sentTo("/hook/busy");
      await eventually(() =>
        expect(
          sent()
            .map(({ message }) => message.type)
            .sort(),
        ).toEqual(types),
      );
      expect(sent().find(({ message }) => message.type === "webhook.test").headers["webhook-id"]).toBe(refusedId);
      for (const { headers: got, body } of sent()) {
        const signature = new Webhook(hooks.busy.secret).sign(
          got["webhook-id"],
          new Date(got["webhook-timestamp"] * 1000),
          body,
        );
        expect(got).toMatchObject({ ...headers, "webhook-signature": signature });
      }
      expect([...opened.server.sentTo("/hook/paused"), ...opened.server.sentTo("/hook/gone")]).toEqual([]);
    });

    test("the spans that waited reach the collector, with the new one", async () => {
      const sent = () => opened.server.sentTo("/hook/otlp");
      const spansIn = ({ message }) =>
        message.resourceSpans.flatMap(({ scopeSpans }) => scopeSpans.flatMap(({ spans }) => spans));
      await eventually(() => expect(sent().flatMap(spansIn)).toHaveLength(13 + 1));
      expect(sent()[0].headers).toMatchObject(part().headers);
    });
  });
});
