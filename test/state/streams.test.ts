import { env } from "cloudflare:workers";
import { expect, onTestFinished, test } from "vitest";
import { Agent } from "../../src/index.ts";
import { eventually, intercept, skipAhead, workspaceInside } from "../support/in-workerd.ts";

const HOUR_MS = 3_600_000;
const CHANGED = "notifications/tools/list_changed";

/** A modern client's stream, once it has been acknowledged. */
async function listen({ request }) {
  const response = await request(
    "subscriptions/listen",
    { notifications: { toolsListChanged: true } },
    {
      accept: "text/event-stream",
    },
  );
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  const stream = { text: "", hasEnded: false, count: (words) => stream.text.split(words).length - 1 };
  onTestFinished(() => reader.cancel());
  void (async () => {
    for (let next = await reader.read(); !next.done; next = await reader.read()) stream.text += next.value;
    stream.hasEnded = true;
  })();
  await eventually(() => expect(stream.text).toContain("acknowledged"));
  await scheduler.wait(100);
  return stream;
}

test("a stream outlives the agent's lease and the hour, and hears of each change", async () => {
  const space = await workspaceInside(["a"], { default: "allow" });
  const stream = await listen(space);
  for (let round = 1; round <= 8; round++) {
    skipAhead(HOUR_MS / 6);
    await space.api("PUT", "/policy", { default: round % 2 ? "deny" : "allow" });
    await eventually(() => expect(stream.count(CHANGED)).toBe(round));
  }
  expect(stream.hasEnded).toBe(false);
});

test("a stream hears of a text written straight to KV when a call finds it", async () => {
  const space = await workspaceInside(["a"], { default: "allow" });
  await listen(space);
  const told = intercept(Agent.prototype, "invalidate", (original) => original());
  await env.POLICIES.put(`policy:${space.name}`, "default: deny");
  skipAhead(5000);
  expect(await space.call("a")).toBe("(default deny)");
  await eventually(() => expect(told).toHaveBeenCalled());
});

test("a stream that can no longer read KV says to list again, and ends without a result", async () => {
  const space = await workspaceInside(["a"], { default: "allow" });
  const stream = await listen(space);
  intercept(Object.getPrototypeOf(env.POLICIES), "getWithMetadata", () =>
    Promise.reject(new Error("Too many API requests by single worker invocation.")),
  );
  skipAhead(5000);
  await space.api("PATCH", `/agents/${space.agent.id}`, { name: "renamed" });
  await eventually(() => expect(stream.hasEnded).toBe(true));
  expect([stream.count(CHANGED), stream.count('"result"'), stream.count('"error"')]).toEqual([1, 0, 0]);
});
