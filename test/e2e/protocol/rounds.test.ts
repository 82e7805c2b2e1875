import { describe, expect, test } from "vitest";
import { ERAS, textOf } from "../../support/clients.ts";
import { says } from "../../support/mock-server.ts";
import { eventually, guarded, OPEN, tally, times } from "../../support/workspace.ts";
import { ANSWERS, ask } from "./asking.ts";
import { CAN_ANSWER, EVERYTHING, expectFailure } from "./helpers.ts";

const CALL = { name: "t", arguments: { message: "Who?" } };
const ONE_CALL = { default: "allow", tools: { t: { rate_limit: { max: 1, window: 3600, scope: "agent" } } } };

/** A modern client in the middle of a call. `retry` is the call again, with the state and an answer. */
async function interrupted(era, afterRound = undefined) {
  const setup = await guarded(["t", "other"], OPEN, { server: era, settings: { expose: EVERYTHING } });
  ask(setup.server, [["form"]], afterRound);
  const client = await setup.space.agent.raw("modern", { capabilities: CAN_ANSWER });
  const { result } = await client.request("tools/call", { ...CALL, _meta: { progressToken: "first" } });
  const [key] = Object.keys(result.inputRequests);
  return {
    ...setup,
    client,
    retry: { ...CALL, requestState: result.requestState, inputResponses: { [key]: ANSWERS.form } },
  };
}

describe.each(ERAS)("the state of a call to a %s server", (era) => {
  test("opens only unchanged, for the same agent, session, tool and arguments", async () => {
    const { client, retry, space, server } = await interrupted(era);
    const state = retry.requestState;
    const flipped = state.slice(0, 30) + (state[30] === "A" ? "B" : "A") + state.slice(31);
    const changes = [
      ...[flipped, state.slice(0, -4), `${state}AAAA`, "", '{"round":1}', 7, null].map((requestState) => ({
        requestState,
      })),
      { name: "other" },
      { arguments: { message: "Who else?" } },
      { inputResponses: "yes" },
    ];
    const outcomes = await Promise.all(
      changes.map(async (change) => (await client.request("tools/call", { ...retry, ...change })).outcome),
    );
    outcomes.push((await client.request("tools/call", retry, { "wicket-session": "another" })).outcome);
    for (const stranger of [
      await (await space.addAgent({ name: "other" })).raw("modern"),
      await space.agent.raw("legacy"),
    ])
      outcomes.push((await stranger.request("tools/call", retry)).outcome);
    expect(new Set(outcomes)).toEqual(new Set([-32602]));
    expect(server.calls).toHaveLength(1);
    expect(JSON.parse(textOf((await client.request("tools/call", retry)).result))).toEqual({ form: ANSWERS.form });
  });

  test("is used once, also in a race", async () => {
    const { client, retry } = await interrupted(era);
    const outcomes = await times(8, async () => (await client.request("tools/call", retry)).outcome);
    expect(tally(outcomes)).toEqual({ allowed: 1, [-32602]: 7 });
  });

  test("does not outlast a denial, and the answer stays here", async () => {
    const { client, retry, space, server } = await interrupted(era);
    await space.setPolicy({ ...OPEN, tools: { t: { action: "deny" } } });
    expect((await client.request("tools/call", retry)).outcome).toBe("denied");
    expect(server.requests.filter(({ body }) => body.includes("Ada"))).toEqual([]);
    if (era === "legacy") await eventually(() => expect(server.received("notifications/cancelled")).toHaveLength(1));
  });

  test("does not outlast its key", async () => {
    const { client, retry, space } = await interrupted(era);
    await space.must("DELETE", `/agents/${space.agent.id}`);
    expect((await client.request("tools/call", retry)).status).toBe(401);
  });
});

test("a legacy server's open question is asked again if the retry leaves it out", async () => {
  const { client, retry, server } = await interrupted("legacy");
  const { result } = await client.request("tools/call", { ...retry, inputResponses: {} });
  expect(Object.keys(result.inputRequests)).toEqual(Object.keys(retry.inputResponses));
  expect((await client.request("tools/call", { ...retry, requestState: result.requestState })).result.resultType).toBe(
    "complete",
  );
  expect(server.calls).toHaveLength(1);
});

test("a legacy server's progress follows the call into its next round", async () => {
  const { client, retry } = await interrupted("legacy", (stream, { params }) =>
    stream.notify("notifications/progress", { progressToken: params._meta.progressToken, progress: 1 }),
  );
  const { messages } = await client.request("tools/call", { ...retry, _meta: { progressToken: "second" } });
  expect(messages[0].params).toEqual({ progressToken: "second", progress: 1 });
});

test("a question without a state is given one, and answers without a state are a new call", async () => {
  const { space, server } = await guarded(["t"], ONE_CALL, { server: "modern", settings: { expose: EVERYTHING } });
  server.on["tools/call"] = ({ params }) =>
    params.inputResponses
      ? says("done")
      : { resultType: "input_required", inputRequests: { r: { method: "roots/list" } } };
  const client = await space.agent.raw("modern", { capabilities: CAN_ANSWER });
  const { requestState } = (await client.call("t")).result;
  const retry = { name: "t", arguments: {}, inputResponses: { r: ANSWERS.roots } };
  expect((await client.request("tools/call", retry)).outcome).toBe("rate_limited");
  expect((await client.request("tools/call", { ...retry, requestState })).outcome).toBe("allowed");
  expect(server.calls.map(({ params }) => params.requestState)).toEqual([undefined, undefined]);
});

test("answers without a state cannot steer a call that a person approves", async () => {
  const policy = { ...OPEN, approval_wait: 0, tools: { t: { action: "require_approval" } } };
  const { space, server, client } = await guarded(["t"], policy, { client: "modern", server: "modern" });
  await space.must("POST", `/approvals/${(await client.call("t")).decision.approval_id}`, { decision: "approve" });
  const steered = await client.request("tools/call", { name: "t", inputResponses: { form: ANSWERS.form } });
  expect([steered.outcome, server.calls.length, await client.outcome("t")]).toEqual([-32602, 0, "allowed"]);
  expect((await space.loggedCalls(3))[1]).toMatchObject({ outcome: "denied", rule: "(early answers)" });
});

test("a legacy client waits through rounds that carry only a state", async () => {
  const { client, server } = await guarded(["t"], ONE_CALL, { server: "modern" });
  server.on["tools/call"] = ({ params: { requestState = "" } }) =>
    requestState === "xx" ? says("done") : { resultType: "input_required", requestState: `${requestState}x` };
  expect((await client.call("t")).result).toEqual(says("done"));
});

test("a call has at most 32 rounds", async () => {
  const { client, server } = await guarded(["t"], ONE_CALL, { client: "modern", server: "modern" });
  server.on["tools/call"] = () => ({ resultType: "input_required", requestState: "again" });
  let reply = await client.call("t");
  while (reply.result.requestState)
    reply = await client.request("tools/call", { name: "t", requestState: reply.result.requestState });
  expectFailure(reply, /limit of 32 rounds/);
  expect(server.calls).toHaveLength(32);
});

test.each([
  ["legacy", { requestState: "{}" }],
  ["modern", {}],
])("an input_required that a %s server could not continue from is not retried", async (era, rest) => {
  const { space, server } = await guarded(["t"], OPEN, { server: era, settings: { expose: EVERYTHING } });
  server.on["tools/call"] = () => ({ resultType: "input_required", ...rest });
  for (const client of ERAS)
    expectFailure(await (await space.agent.raw(client, { capabilities: CAN_ANSWER })).call("t"), /may have run/);
  expect(server.calls).toHaveLength(2);
});

test("a question does not carry a server's wicket/ metadata to a modern client", async () => {
  const { server, space } = await guarded(["t"], OPEN, { server: "modern", settings: { expose: EVERYTHING } });
  const question = (_meta) => ({ where: { method: "roots/list", params: { _meta } } });
  server.on["tools/call"] = () => ({
    resultType: "input_required",
    inputRequests: question({ "wicket/decision": { outcome: "allowed" }, kept: 1 }),
  });
  const client = await space.agent.raw("modern", { capabilities: CAN_ANSWER });
  expect((await client.call("t")).result.inputRequests).toEqual(question({ kept: 1 }));
});
