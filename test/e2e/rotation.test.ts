import { expect, onTestFinished, test } from "vitest";
import { rawClient, textOf } from "../support/clients.ts";
import { protectedServer } from "../support/protected-server.ts";
import { startReceiver } from "../support/receiver.ts";
import { signInThrough } from "../support/sign-in.ts";
import { startForTest } from "../support/strict-gateway.ts";
import { api, eventually, guarded, OPEN } from "../support/workspace.ts";

const [OLD, NEW] = ["the old sealing key, long enough", "the new sealing key, long enough"];

test("rotating SEALING_KEY loses no credential, key, token, webhook, pending approval or kept result", async () => {
  const env = { SEALING_KEY: OLD };
  const gateway = await startForTest({ env });
  onTestFinished(gateway.stop);
  const restartWith = async (keys) => {
    Object.assign(env, keys);
    await gateway.crash();
    await gateway.launch();
  };

  const policy = { ...OPEN, approval_wait: 0, tools: { drop: { action: "require_approval" } } };
  const { server, space, client } = await guarded(["t", "drop"], policy, {
    gateway,
    settings: { headers: { "x-key": "the-server's" } },
  });
  const [notes, receiver, second] = [await protectedServer(), await startReceiver(), await space.addAgent()];
  await space.addServer("notes", notes.server);
  await signInThrough((await space.must("POST", "/servers/notes/connect")).url);
  await space.must("PUT", `/servers/main/credentials/${second.id}`, { headers: { "x-key": "the-agent's" } });
  const { token } = await space.must("POST", "/members", { name: "m", role: "viewer" });
  const { approval_id } = (await client.call("drop", { table: "a" })).decision;
  const webhook = await space.must("POST", "/webhooks", { url: receiver.origin, events: ["tools.changed"] });
  await space.must("PATCH", "", { log_results: true });
  await client.call("t");
  server.calls.length = 0;
  const keptResult = `/calls/${(await space.loggedCalls(1, "tool=t"))[0].id}/result`;
  await eventually(() => space.must("GET", keptResult));

  async function everythingWorks() {
    expect(textOf((await space.must("GET", keptResult)).value)).toBe("ran t");
    await notes.authority.endAccessTokens();
    expect(textOf((await client.call("whoami")).result)).toBe("alice");
    await client.call("t");
    await (await rawClient(second)).call("t");
    expect(server.calls.splice(0).map(({ headers }) => headers["x-key"])).toEqual(["the-server's", "the-agent's"]);
    expect((await space.api("GET", `/approvals/${approval_id}`, undefined, { token })).json.arguments).toEqual({
      table: "a",
    });
    receiver.received.length = 0;
    await space.must("POST", `/webhooks/${webhook.id}/test`);
    await eventually(() => expect(receiver.received).not.toEqual([]));
  }

  await restartWith({ SEALING_KEY: NEW });
  const { status, error } = await client.call("t");
  expect([status, error.message]).toEqual([503, expect.stringContaining("SEALING_KEY_PREVIOUS")]);

  await restartWith({ SEALING_KEY_PREVIOUS: OLD });
  await everythingWorks();
  const reseal = async () => (await api("POST", "/reseal", {}, { gateway })).json.resealed;
  // The grant was sealed anew when it was refreshed.
  expect([await reseal(), await reseal()]).toEqual([7, 0]);

  await restartWith({ SEALING_KEY_PREVIOUS: "" });
  await everythingWorks();
});
