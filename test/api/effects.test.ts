import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { policiesOf, stateful } from "../policy/arbitraries.ts";
import { mockServer, tool } from "../support/mock-server.ts";
import { guarded, newWorkspace, OPEN } from "../support/workspace.ts";

const TOOLS = [tool("get_status", "Get the status."), tool("wipe", "Delete everything.")];
const only = (tools) => ({ default: "deny", tools });
const summaryOf = async (reply) => (await reply).effect.summary;

describe("a policy's effect", () => {
  test("names the tools and the agents, and leaves out those under another policy", async () => {
    const { space } = await guarded(TOOLS, OPEN);
    await space.must("PUT", "/policies/other", OPEN);
    await space.addAgent({ name: "elsewhere", policy: "other" });
    const { effect } = await space.setPolicy({
      default: "allow",
      hide: ["wipe"],
      tools: { get_status: { rate_limit: "5/day" } },
    });
    expect(effect).toMatchObject({ widens: false, takes_all: false, needs_review: false });
    expect(effect.summary).toEqual([
      "For agent, get_status is guarded by “At most 5 calls a day, per session”.",
      "For agent, wipe is hidden.",
    ]);
  });

  test.each([
    ["a higher limit", { rate_limit: "9/day" }, true],
    ["a shorter window", { rate_limit: "2/minute" }, true],
    ["a lower limit", { rate_limit: "2/day" }, false],
    ["a further rule", { rate_limit: "5/day", action: "require_approval" }, false],
    ["another reason", { rate_limit: "5/day", reason: "Slow down." }, false],
    ["no rule", {}, true],
  ])("%s: widens is %s", async (_, entry, widens) => {
    const { space } = await guarded(TOOLS, only({ wipe: { rate_limit: "5/day" } }));
    expect((await space.setPolicy(only({ wipe: entry }))).effect.widens).toBe(widens);
  });

  test("shadow mode, more trust and a deleted baseline widen, and a rule that the baseline repeats does not", async () => {
    const denies = { default: "allow", flow: {}, tools: { wipe: { action: "deny" } } };
    const { space } = await guarded(TOOLS, denies);
    const widens = async (...request) =>
      (await space.must(request[0], `${request[1]}?dry_run=true`, request[2])).effect.widens;
    expect(await widens("PUT", "/policy", { ...denies, mode: "shadow" })).toBe(true);
    expect(await widens("PUT", "/policy", { ...denies, flow: { trust: ["example.org"] } })).toBe(true);
    await space.must("PUT", "/baseline", denies);
    expect((await space.setPolicy(OPEN)).effect.widens).toBe(false);
    expect(await widens("DELETE", "/baseline")).toBe(true);
  });

  test("says what agents are really offered, whatever the two policies", { timeout: 120_000 }, async () => {
    const { space, client } = await guarded(["a", "ab", "b"], OPEN);
    const offered = new Set(["a", "ab", "b"]);
    const check = async (path, document) => {
      const foreseen = await space.must("PUT", `${path}?dry_run=true`, document);
      expect(await client.toolNames()).toEqual([...offered].sort());
      const { effect } = await space.must("PUT", path, document);
      expect(effect).toEqual(foreseen.effect);
      for (const { to, tools } of effect.agents.flatMap(({ changes }) => changes))
        for (const { name } of tools) offered[["allowed", "guarded", "denied"].includes(to) ? "add" : "delete"](name);
      expect(await client.toolNames()).toEqual([...offered].sort());
    };
    await fc.assert(fc.asyncProperty(fc.constantFrom("/policy", "/baseline"), policiesOf(stateful), check), {
      seed: 20,
      numRuns: 25,
      endOnFailure: true,
    });
  });
});

describe("a dry run", () => {
  test("saves nothing, and leaves no trace", async () => {
    const { space, client, server } = await guarded(TOOLS, only({ wipe: {}, get_status: {} }));
    await space.must("PUT", "/policies/none", only({}));
    const before = [await space.must("GET", "/export"), await space.must("GET", "/audit")];
    const changes = [
      ["PUT", "/policy", only({})],
      ["DELETE", "/policy"],
      ["PATCH", "/servers/main", { prefix: "x_" }],
      ["DELETE", "/servers/main"],
      ["PATCH", `/agents/${space.agent.id}`, { policy: "none" }],
    ];
    for (const [method, path, body] of changes)
      expect(await space.must(method, `${path}?dry_run=true`, body), path).toMatchObject({
        dry_run: true,
        effect: { takes_all: true, needs_review: true },
      });
    await space.must("PUT", "/servers/second?dry_run=true", { url: server.url });
    expect([await space.must("GET", "/export"), await space.must("GET", "/audit")]).toEqual(before);
    expect(await client.toolNames()).toEqual(["get_status", "wipe"]);
  });

  test("is refused by a route that has none, and refuses what the change would", async () => {
    const { space } = await guarded(TOOLS, OPEN);
    const refused = await space.api("DELETE", `/agents/${space.agent.id}?dry_run=true`);
    expect([refused.status, refused.json.error.message]).toEqual([422, expect.stringMatching(/no dry run/)]);
    expect((await space.api("PUT", "/policy?dry_run=yes", only({}))).status).toBe(422);
    expect((await space.api("PUT", "/policy?dry_run=true", { default: "maybe" })).json.error.code).toBe(
      "invalid_policy",
    );
    expect((await space.must("GET", "/policy")).revision).toBe(1);
    expect((await space.must("GET", "/agents")).agents).toHaveLength(1);
  });
});

describe("under a policy that names its tools", () => {
  const UNRULED = /not offered, since no rule of the policy admits/;
  const named = () => guarded(TOOLS, only({ get_status: {}, wipe: { action: "require_approval" } }));

  test("a second server's tools are said to have no rules", async () => {
    const { space } = await named();
    const { effect } = await space.addServer("b", await mockServer(["list_files"]));
    expect(effect).toMatchObject({ lacks_rules: true, needs_review: false, summary: [expect.stringMatching(UNRULED)] });
  });

  test("so is a tool that was just accepted", async () => {
    const { space, server } = await named();
    server.tools = [...TOOLS, tool("purge", "Delete all data.")];
    expect(await summaryOf(space.must("POST", "/servers/main/refresh"))).toEqual([
      expect.stringMatching(/purge is held/),
    ]);
    expect(await summaryOf(space.must("POST", "/servers/main/accept", { tools: ["purge"] }))).toEqual([
      expect.stringMatching(UNRULED),
    ]);
  });

  test("a corrected rating is said to leave the tool's own entry in charge", async () => {
    const { space } = await named();
    expect(
      await summaryOf(space.must("PUT", "/servers/main/tools/get_status/rating", { category: "Destructive" })),
    ).toEqual([expect.stringMatching(/get_status is still allowed.*its own entry decides/)]);
  });

  test("a reply with an effect can be sent back", async () => {
    const { space } = await named();
    const reply = await space.must("PATCH", "/servers/main", { timeout: 9 });
    expect((await space.api("PUT", "/servers/main", reply)).status).toBe(200);
  });
});

test("an editor cannot rate a tool out of the baseline's category", async () => {
  const { space, client } = await guarded(TOOLS, OPEN);
  await space.must("PUT", "/baseline", { default: "allow", categories: { destructive: { action: "deny" } } });
  const { token } = await space.must("POST", "/members", { name: "ed", role: "editor" });
  const rate = (name, category, options) =>
    space.api("PUT", `/servers/main/tools/${name}/rating`, { category }, options);
  expect((await rate("wipe", "Read", { token })).json.error).toMatchObject({
    code: "forbidden",
    message: expect.stringMatching(/baseline/),
  });
  expect(await client.outcome("wipe")).toBe("denied");
  expect((await rate("get_status", "Destructive", { token })).status).toBe(200);
  expect((await space.api("DELETE", "/servers/main/tools/get_status/rating", undefined, { token })).status).toBe(403);
  expect((await rate("wipe", "Read")).status).toBe(200);
});

test("removing a tool's last condition brings its category's rule back", async () => {
  const entry = { deny_if: [{ conditions: [{ path: "args.force", op: "eq", value: true }] }] };
  const { space, client } = await guarded(TOOLS, {
    default: "allow",
    categories: { destructive: { action: "deny" } },
    tools: { wipe: entry },
  });
  expect(await summaryOf(space.must("DELETE", "/policy/tools/wipe/deny_if/0"))).toEqual(["For agent, wipe is denied."]);
  expect(await client.outcome("wipe")).toBe("denied");

  await space.setPolicy(only({ wipe: entry }));
  expect((await space.must("DELETE", "/policy/tools/wipe/deny_if/0")).effect.widens).toBe(true);
  expect(await client.outcome("wipe")).toBe("allowed");
});

describe("a rule from the catalogue", () => {
  const apply = (space, body) => space.must("POST", "/policy/recommend", body);

  test("covers every copy of the tool, and leaves the others working where there was no policy", async () => {
    const servers = {
      a: { ...(await mockServer(TOOLS)), prefix: "a_" },
      b: { ...(await mockServer(TOOLS)), prefix: "b_" },
    };
    const space = await newWorkspace({ servers });
    expect((await space.api("POST", "/policy/recommend", { tool: "wipe", only: true })).text).toMatch(/a_wipe.*b_wipe/);
    await apply(space, { tool: "wipe" });
    expect(await (await space.agent.raw()).toolNames()).toEqual(["a_get_status", "b_get_status"]);
  });

  test("says which agents it does not bind", async () => {
    const { space } = await guarded(TOOLS, OPEN);
    await space.must("PUT", "/policies/open", OPEN);
    await space.addAgent({ name: "free", policy: "open" });
    expect((await apply(space, { tool: "wipe" })).notes).toEqual([
      expect.stringMatching(/does not bind 1 agent.*"free"/),
    ]);
  });

  test("hides a poisoned tool that the workspace does not have yet", async () => {
    const space = await newWorkspace({ policy: OPEN });
    expect(
      JSON.parse((await apply(space, { tool: "get_weather", category: "Read", suspect: true })).text).hide,
    ).toEqual(["get_weather"]);
  });

  test("against an attack is added once, without the tools that are only examples", async () => {
    const { space } = await guarded(TOOLS, OPEN);
    expect((await apply(space, { attack: "destructive-actions" })).effect.summary).toEqual([
      expect.stringMatching(/wipe is guarded by “A person approves/),
    ]);
    expect((await apply(space, { attack: "runaway-loops" })).changed).toBe(true);
    expect((await apply(space, { attack: "runaway-loops" })).changed).toBe(false);
    expect(await apply(space, { attack: "overspending" })).toMatchObject({
      changed: false,
      notes: [expect.stringMatching(/left out/)],
    });
  });
});

test("a dry run on one server counts the other servers' tools, and what a second registration does to its aliases", async () => {
  const [server, other] = [await mockServer(["get_a"]), await mockServer(["get_b"])];
  const servers = { one: { url: server.url }, other };
  const space = await newWorkspace({ servers, policy: { default: "allow", hide: ["two__get_a"] } });
  for (const request of [
    ["PUT", "/servers/two", { url: server.url }],
    ["PUT", "/servers/two", { url: other.url }],
  ]) {
    const { effect } = await space.must(request[0], `${request[1]}?dry_run=true`, request[2]);
    expect(effect.agents[0].changes.flatMap(({ tools }) => tools.map(({ name }) => name))).toContain("get_a");
    expect(effect.takes_all).toBe(false);
    expect((await space.must(...request)).effect).toEqual(effect);
  }
});
