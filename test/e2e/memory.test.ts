// Large policies under a cap on the heap, which leaves the rest of the 128 MB of an isolate for what is not old space.
import { beforeAll, expect, test } from "vitest";
import { BROKEN, DENSE, USUAL } from "../policy/large-policies.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/mock-server.ts";
import { newWorkspace } from "../support/workspace.ts";

let gateway;
beforeAll(async () => {
  gateway = await startGateway({
    env: { MINIFLARE_WORKERD_V8_FLAGS: "--max-old-space-size=88 --max-semi-space-size=2" },
  });
  return () => gateway.stop();
});

test.each([
  ["YAML of 19,000 lines", USUAL["flow maps"], "hide:\n  - delete_thing\n"],
  ["the most entries", DENSE["empty entries"], "\nhide:\n  - delete_thing\n"],
])("one rule is added to %s, and nothing else changes", async (_, make, added) => {
  const policy = make();
  const space = await newWorkspace({ gateway, servers: { main: await mockServer(["delete_thing"]) }, policy });
  const { text, effect } = await space.must("POST", "/policy/recommend", { tool: "delete_thing" });
  expect([text.startsWith(policy), text.slice(policy.length)]).toEqual([true, added]);
  expect(effect.agents[0].changes).toMatchObject([{ to: "hidden", count: 1 }]);
});

test.each([
  ["too many entries", /limit of 75,000 entries/],
  ["too many lines", /limit of 200,000 lines/],
  ["lists in JSON", /limit of 200,000 values/],
  ["commas", /Not valid YAML/],
  ["open lists", /nested too deeply/],
  ["bad escapes", /Invalid escape/],
])("a policy of %s is refused", async (name, message) => {
  const { status, json } = await (await newWorkspace({ gateway })).api("PUT", "/policy", BROKEN[name]());
  expect([status, json.error.message]).toEqual([422, expect.stringMatching(message)]);
});

test("a recommendation that cannot fit is refused with what to do instead, and one server's is made", async () => {
  const serverOf = (name) => mockServer(Array.from({ length: 3000 }, (_, at) => `get_${name}${at}`.padEnd(128, "x")));
  const servers = { a: await serverOf("a"), b: await serverOf("b"), c: await serverOf("c") };
  const space = await newWorkspace({ gateway, servers, policy: "default: deny\n" });
  for (const request of [
    ["GET", "/policy/recommend"],
    ["POST", "/policy/recommend", { profile: "guarded" }],
    ["PATCH", "/policy/tools", { changes: [{ tools: {}, to: "limit" }] }],
  ]) {
    const { status, json } = await space.api(...request);
    expect([status, json.error.message]).toEqual([422, expect.stringMatching(/1 MiB. Use categories.*one server/)]);
  }
  expect((await space.must("POST", "/policy/recommend", { server: "b" })).text.match(/^ {2}get_b/gm)).toHaveLength(
    3000,
  );

  const saved = await space.must("PUT", "/policy", DENSE.rules());
  expect(saved.warnings.at(-1).message).toContain("too many tools and rules");
  expect(saved.effect).toMatchObject({ widens: true, summary: [expect.stringContaining("too many tools and rules")] });
});

test("a baseline is not replayed over more policies than fit in memory", async () => {
  const space = await newWorkspace({ gateway });
  for (const name of "abc") await space.must("PUT", `/policies/${name}`, USUAL["long comments"]());
  const { status, json } = await space.api("POST", "/baseline/replay", { draft: "default: allow" });
  expect([status, json.error.message]).toEqual([422, expect.stringContaining("2 MiB together")]);
});
