import { describe, expect, test } from "vitest";
import { ERAS, PAIRINGS, textOf } from "../../support/clients.ts";
import { says } from "../../support/mock-server.ts";
import { eventually, guarded, OPEN, times } from "../../support/workspace.ts";
import { ANSWERS, answeringClient, ask, QUESTIONS } from "./asking.ts";
import { CAN_ANSWER, EVERYTHING, expectFailure, followRequest, META, MiB } from "./helpers.ts";

const ONE_CALL = { default: "allow", tools: { t: { rate_limit: { max: 1, window: 3600, scope: "agent" } } } };

async function setUp(eras, rounds, { policy = OPEN, expose = EVERYTHING } = {}) {
  const setup = await guarded(["t"], policy, { server: eras.server, settings: { expose } });
  ask(setup.server, rounds);
  return setup;
}

const declaredTo = (server) =>
  server.era === "modern"
    ? server.calls.at(-1).params._meta[`${META}clientCapabilities`]
    : server.received("initialize").at(-1).params.capabilities;

describe.each(PAIRINGS)("$client client, $server server", (eras) => {
  test("the official client answers every kind of question, in a call that is counted once", async () => {
    const { space } = await setUp(eras, [["sampling", "roots"], ["form"], ["url"]], { policy: ONE_CALL });
    const { client, asked } = await answeringClient(space.agent, eras.client);
    const result = await client.callTool({ name: "t" });
    expect(JSON.parse(textOf(result))).toEqual(ANSWERS);
    expect("elicitationId" in asked.find(({ mode }) => mode === "url")).toBe(eras.client === "legacy");

    expect((await space.loggedCalls(5)).map(({ method, status }) => `${method} ${status}`).sort()).toEqual([
      "elicitation/create ok",
      "elicitation/create ok",
      "roots/list ok",
      "sampling/createMessage ok",
      "tools/call ok",
    ]);
    expect(textOf(await client.callTool({ name: "t" }))).toMatch(/limit/i);
  });

  test("calls that ask at the same time each get their own answers", async () => {
    const { space } = await setUp(eras, [["sampling"]]);
    const { client } = await answeringClient(space.agent, eras.client, ({ systemPrompt }) => ({ model: systemPrompt }));
    await times(5, async (n) => {
      const result = await client.callTool({ name: "t", arguments: { systemPrompt: `call ${n}` } });
      expect(JSON.parse(textOf(result)).sampling.model).toBe(`call ${n}`);
    });
  });

  test("an answer of 3 MiB arrives", async () => {
    const { space } = await setUp(eras, [["sampling"]]);
    const { client } = await answeringClient(space.agent, eras.client, () => ({ model: "x".repeat(3 * MiB) }));
    expect(JSON.parse(textOf(await client.callTool({ name: "t" }))).sampling.model).toHaveLength(3 * MiB);
  });

  test.each(["sampling", "form", "url", "roots"])(
    "%s is neither declared nor passed on unless exposed",
    async (kind) => {
      const feature = QUESTIONS[kind].method.split("/")[0];
      const { space, server } = await setUp(eras, [[kind]], { expose: EVERYTHING.filter((each) => each !== feature) });
      const { client, asked } = await answeringClient(space.agent, eras.client);
      expect(textOf(await client.callTool({ name: "t" }))).toMatch(/expose setting does not allow/);
      expect(asked).toEqual([]);
      expect(Object.keys(declaredTo(server)).sort()).toEqual(
        ["elicitation", "roots", "sampling"].filter((each) => each !== feature),
      );
      expect((await space.loggedCalls(2))[1]).toMatchObject({ method: QUESTIONS[kind].method, outcome: "denied" });
    },
  );

  test("a client is not asked what it did not declare", async () => {
    const { space, server } = await setUp(eras, [["url"]]);
    const client = await space.agent.raw(eras.client, { capabilities: { elicitation: {} } });
    const { messages, result } = await client.call("t");
    expect([messages.length, textOf(result)]).toEqual([1, expect.stringMatching(/client cannot answer/)]);
    expect(declaredTo(server)).toEqual({ elicitation: {} });
  });
});

describe.each(ERAS)("a legacy client that a %s server asks", (era) => {
  async function asked() {
    const { space, server } = await setUp({ server: era }, [["form"]]);
    const client = await space.agent.raw("legacy", { capabilities: CAN_ANSWER });
    const call = followRequest(client, "tools/call", { name: "t" });
    return { space, server, client, call, id: (await call.heard("elicitation/create")).id };
  }

  test("is the only one who can answer", async () => {
    const { space, client, call, id } = await asked();
    for (const agent of [space.agent, await space.addAgent({ name: "other" })])
      expect((await (await agent.raw()).post({ jsonrpc: "2.0", id, result: { action: "decline" } })).status).toBe(400);
    expect((await client.post({ jsonrpc: "2.0", id, result: ANSWERS.form })).status).toBe(202);
    expect(JSON.parse(textOf((await call.ended).result))).toEqual({ form: ANSWERS.form });
  });

  test("ends the call by answering with an error", async () => {
    const { client, call, id } = await asked();
    await client.post({ jsonrpc: "2.0", id, error: { code: -1, message: "Not now" } });
    expect(textOf((await call.ended).result)).toMatch(/Not now/);
  });

  test("may cancel the call instead", async () => {
    const { space, client, call } = await asked();
    await client.notify("notifications/cancelled", { requestId: call.id });
    await call.ended;
    expect(call.messages.filter(({ result }) => result)).toEqual([]);
    expect((await space.loggedCalls(2))[0].status).toBe("cancelled");
  });
});

describe("a legacy server that wants a page opened first", () => {
  async function wantsVisit() {
    const setup = await guarded(["t"], ONE_CALL, { settings: { expose: ["elicitation"] } });
    const elicitations = [{ ...QUESTIONS.url.params, elicitationId: "e1" }];
    setup.server.on["tools/call"] = (request) =>
      setup.server.calls.length > 1 ? says("done") : void request.fail(-32042, "Sign in", 200, { elicitations });
    return setup;
  }

  test("says so to a legacy client in its own words, which is logged", async () => {
    const { space } = await wantsVisit();
    const { error } = await (await space.agent.raw("legacy", { capabilities: CAN_ANSWER })).call("t");
    expect(error).toMatchObject({ code: -32042, data: { elicitations: [{ elicitationId: "e1" }] } });
    expect((await space.loggedCalls(2))[1].method).toBe("elicitation/create");
  });

  test.each([
    ["accept", 2],
    ["decline", 1],
  ])("is called again only if a modern client accepts: %s", async (action, calls) => {
    const { space, server } = await wantsVisit();
    const { client, asked } = await answeringClient(space.agent, "modern", () => ({ action }));
    expect(Boolean((await client.callTool({ name: "t" })).isError)).toBe(action === "decline");
    expect([asked, server.calls.length]).toEqual([[QUESTIONS.url.params], calls]);
  });

  test.each([undefined, {}])("is not called again if the answers are %j", async (inputResponses) => {
    const { space, server } = await wantsVisit();
    const client = await space.agent.raw("modern", { capabilities: CAN_ANSWER });
    const { requestState } = (await client.call("t")).result;
    expectFailure(await client.request("tools/call", { name: "t", requestState, inputResponses }), /did not open/);
    expect(server.calls).toHaveLength(1);
  });

  test.each(ERAS)("does not reach a %s client that cannot open one", async (era) => {
    const { space } = await wantsVisit();
    expectFailure(await (await space.agent.raw(era)).call("t"), /open a page/);
  });
});

test("a change of roots reaches a legacy server only where roots are exposed", async () => {
  for (const expose of [["roots"], []]) {
    const { space, server } = await guarded(["t"], OPEN, { settings: { expose } });
    const client = await space.agent.raw("legacy", { capabilities: CAN_ANSWER });
    await client.call("t");
    expect((await client.notify("notifications/roots/list_changed")).status).toBe(202);
    await eventually(() => expect(server.received("notifications/roots/list_changed")).toHaveLength(expose.length));
  }
});

test("a legacy client hears heartbeats while it takes its time over a modern server's question", async () => {
  const { space } = await setUp({ server: "modern" }, [["form"]]);
  const client = await space.agent.raw("legacy", { capabilities: CAN_ANSWER });
  const stream = followRequest(client, "tools/call", { name: "t" });
  await stream.heard("elicitation/create");
  await eventually(() => expect(stream.text).toMatch(/^:/m));
});
