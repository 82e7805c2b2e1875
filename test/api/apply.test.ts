// biome-ignore-all lint/suspicious/noTemplateCurlyInString: These are the variables of servers.yaml.
import { expect, test } from "vitest";
import { signedIn } from "../dashboard/visitor.ts";
import { textOf } from "../support/clients.ts";
import { mockServer, tool } from "../support/mock-server.ts";
import { protectedServer } from "../support/protected-server.ts";
import { signInThrough } from "../support/sign-in.ts";
import { newWorkspace, OPEN } from "../support/workspace.ts";

const POLICY = "default: deny\ntools:\n  read: {}\n";
const json = JSON.stringify;
const summary = ({ changes }) => changes.map(({ action, name, conflict }) => `${action} ${name}${conflict ? "!" : ""}`);

async function workspace(options) {
  const space = await newWorkspace(options);
  const { token } = await space.must("POST", "/members", { name: "ci", role: "viewer" });
  return Object.assign(space, {
    plan: async (files, more) => (await space.api("POST", "/plan", { files, ...more }, { token })).json,
    apply: (files, more) => space.must("POST", "/apply", { files, ...more }),
    refusal: async (files, more) => (await space.api("POST", "/apply", { files, ...more })).json.error,
    trail: async () => (await space.must("GET", "/audit")).entries,
    exported: async () => (await space.must("GET", "/export/files")).files,
  });
}

test("a folder is applied, and a second time changes nothing, however it was saved", async () => {
  const [space, server] = [await workspace(), await mockServer(["read", "drop"])];
  const files = {
    "servers.yaml": `main:\n  url: ${server.url}\n  timeout: 1m\n`,
    "policy.yaml": POLICY,
    "baseline.yaml": "default: allow\nhide: [drop]\n",
    "policies/wide.json": json(OPEN),
    "policies/wide.test.yaml": "- { tool: drop, expect: hidden }\n- { tool: read, expect: allowed }\n",
    "groups.yaml": "- { name: staff, policy: wide }\n",
  };
  const applied = await space.apply(files);
  expect(applied).toMatchObject({ tests: [{ passed: 2 }], effect: { widens: true }, unlisted: [] });
  expect(await (await space.agent.raw()).toolNames()).toEqual(["read"]);

  const [trail, requests] = [await space.trail(), server.requests.length];
  const fromWindows = Object.entries(files).map(([name, text]) => [name, `\ufeff${text.replaceAll("\n", "\r\n")}`]);
  expect((await space.apply(Object.fromEntries(fromWindows))).changes).toEqual([]);
  expect([await space.trail(), server.requests.length]).toEqual([trail, requests]);
});

test("a plan contacts no server and defers what needs its tools, which an apply then tests first", async () => {
  const [space, server] = [await workspace(), await mockServer(["read", "drop"])];
  const files = {
    "servers.yaml": json({ main: { url: server.url, headers: { "X-Key": "${KEY}" } } }),
    "policy.yaml": POLICY,
    "policy.test.yaml": "- { tool: drop, expect: allowed }",
  };
  const plan = await space.plan(files, { strict: true });
  expect(plan).toMatchObject({ blockers: [], unlisted: ["main"], tests: [{ deferred: [{ tool: "drop" }] }] });
  expect(plan.changes.at(-1).details).toContain(`sends KEY to ${new URL(server.url).origin}`);
  expect((await space.plan(files, { variables: { KEY: "k" } })).error.code).toBe("invalid_input");
  expect(server.requests).toEqual([]);

  const trail = await space.trail();
  expect((await space.refusal(files, { variables: { KEY: " " } })).details.plan.errors[0].message).toContain("KEY");
  expect((await space.refusal(files, { variables: { KEY: "a-key" } })).message).toContain("1 failed test");
  expect(await space.trail()).toEqual(trail);
});

test("a server that waits for its tunnel excuses only the tests that could be about it", async () => {
  const space = await workspace({ servers: { main: await mockServer(["read"]) } });
  const cases = ["local_read", "raed", "read"].map((name) => ({ tool: name, expect: "denied" }));
  const files = {
    "servers.yaml": "local: { url: 'tunnel:local', prefix: local_ }",
    "policy.yaml": POLICY,
    "policy.test.json": json(cases),
  };
  expect((await space.refusal(files)).details.plan.tests).toMatchObject([
    { deferred: [{ tool: "local_read" }], failed: [{ tool: "raed" }, { tool: "read" }] },
  ]);
});

test("a server that fails, or an edit, in the middle of an apply leaves nothing of it", async () => {
  const [space, good, other] = [await workspace(), await mockServer(["read"]), await mockServer(["find"])];
  const files = { "servers.yaml": json({ good: { url: good.url }, other: { url: other.url } }), "policy.yaml": POLICY };
  const isSecondListing = () => good.received("tools/list").length % 2 === 0;
  other.before = ({ response }) => isSecondListing() && response.writeHead(500).end();
  expect((await space.refusal(files)).code).toBe("server_unusable");

  other.before = async ({ method }) =>
    void (method === "tools/list" && isSecondListing() && (await space.must("PUT", "/groups/new", {})));
  expect((await space.refusal(files)).code).toBe("revision_mismatch");
  expect([(await space.must("GET", "/servers")).servers, (await space.api("GET", "/policy")).status]).toEqual([
    [],
    404,
  ]);

  other.before = undefined;
  expect((await space.apply(files)).changes).toHaveLength(3);
});

test("an edit is a conflict until it is exported into these files, or overwritten", async () => {
  const [space, server] = [await workspace(), await mockServer(["read"])];
  const files = {
    "servers.yaml": json({ main: { url: server.url } }),
    "policy.yaml": POLICY,
    "groups.yaml": "- name: staff",
  };
  await space.apply(files);
  const { revision } = await space.plan(files);
  await space.setPolicy(OPEN);
  await space.must("PATCH", "/servers/main", { timeout: 5 });
  await space.must("DELETE", "/groups/staff");
  expect((await space.refusal(files, { revision, force: true })).code).toBe("revision_mismatch");
  const user = await signedIn();
  for (const page of ["policy", "servers/main", "members/groups"])
    expect((await user.get(`/w/${space.id}/${page}`)).text).toMatch(/sets this from files.*has edited it since/s);

  const exported = await space.exported();
  const { code, details } = await space.refusal(files);
  expect([code, summary(details.plan)]).toEqual(["conflict", ["update (workspace)!", "update main!", "create staff!"]]);
  const elsewhere = await workspace({ policy: { default: "deny" } });
  expect(summary(await elsewhere.plan(exported))).toContain("update (workspace)!");

  const edited = { ...exported, "policy.json": POLICY };
  expect(summary(await space.apply(edited))).toEqual(["update (workspace)"]);
  await space.setPolicy(OPEN);
  expect((await space.refusal(edited)).code).toBe("conflict");
  await space.apply(edited, { force: true });
  expect((await space.must("GET", "/policy")).text).toBe(POLICY);
});

test("a changed secret is applied, and shows nowhere", async () => {
  const [space, server] = [await workspace({ policy: OPEN }), await mockServer(["read"])];
  const main = { url: `${server.url}/\${ROOM}`, headers: { Authorization: "Bearer ${{ secrets.KEY }}" } };
  const files = { "servers.yaml": json({ main }) };
  const first = await space.apply(files, { variables: { KEY: "hunter-one", ROOM: "attic" } });
  const second = await space.apply(files, { variables: { KEY: "hunter-two\n", ROOM: "attic" } });
  expect(second.changes[0].details).toContain("header authorization: new value");
  await (await space.agent.raw()).call("read");
  expect(server.calls).toMatchObject([{ url: "/mcp/attic", headers: { authorization: "Bearer hunter-two" } }]);

  const exported = await space.exported();
  expect(exported["servers.yaml"]).toContain("Bearer ${KEY}");
  const plan = await space.plan(exported);
  expect(plan.changes).toEqual([]);
  expect(json([first, second, plan, exported, await space.trail(), await space.must("GET", "/servers")])).not.toMatch(
    /hunter|attic/,
  );
});

test("a plan names where each variable goes, also for a server that files have never set", async () => {
  const server = await mockServer(["read"]);
  const space = await workspace({ servers: { main: { url: server.url, headers: { authorization: "Bearer old" } } } });
  const exported = await space.exported();
  const filesWith = (url) => ({
    ...exported,
    "servers.yaml": json({ main: { url, headers: { authorization: "Bearer ${KEY}" } } }),
  });
  expect((await space.plan(filesWith("https://${CI}.b.example/mcp"))).changes[0].details).toEqual(
    expect.arrayContaining(["sends KEY to https://${CI}.b.example", expect.stringContaining("takes its host from CI")]),
  );
  const files = filesWith(server.url);
  expect((await space.plan(files)).changes[0].details).toContain(`sends KEY to ${new URL(server.url).origin}`);
  expect((await space.apply(files, { variables: { KEY: "old" } })).changes).toEqual([]);
  expect((await space.plan(files)).changes).toEqual([]);
});

test("a lock with a revision that is still to come settles no conflict", async () => {
  const space = await workspace({ policy: OPEN });
  const files = await space.exported();
  const lock = files["wicket.lock"].replace(/(revision"?: *)\d+/, "$1999999");
  await space.setPolicy({ default: "deny" });
  expect(lock).toContain("999999");
  expect((await space.refusal({ ...files, "wicket.lock": lock })).code).toBe("conflict");
});

test("an export applies without a change, and credentials and tunnels outlive other changes", async () => {
  const [keyed, other, oauth] = [await mockServer(["read"]), await mockServer(["read"]), await protectedServer()];
  const space = await workspace({
    policy: OPEN,
    servers: {
      keyed: { url: `${keyed.url}?key=in-the-query`, headers: { "x-key": "in-a-header" } },
      local: { url: "tunnel:local" },
      oauth: oauth.server,
    },
  });
  await space.must("PUT", "/servers/own", { url: other.url, credentials: "personal" });
  await space.must("PUT", `/servers/own/credentials/${space.agent.id}`, { headers: { authorization: "Bearer mine" } });
  await space.must("POST", "/tunnels/local/token");
  await signInThrough((await space.must("POST", "/servers/oauth/connect", {})).url);
  const files = await space.exported();
  expect(json(files)).not.toMatch(/in-the-query|in-a-header/);
  expect((await space.apply(files, { prune: true })).changes).toEqual([]);

  const edited = (from, to) => ({ ...files, "servers.yaml": files["servers.yaml"].replaceAll(from, to) });
  expect((await space.apply(edited("  url:", "  timeout: 9\n  url:"))).changes).toHaveLength(4);
  const client = await space.agent.raw();
  for (const name of ["read", "own__read"]) await client.call(name);
  expect(textOf((await client.call("whoami")).result)).toContain("alice");
  expect(keyed.calls).toMatchObject([{ url: "/mcp?key=in-the-query", headers: { "x-key": "in-a-header" } }]);
  expect(other.calls[0].headers.authorization).toBe("Bearer mine");
  expect((await space.must("GET", "/tunnels")).tunnels[0].token_created_at).not.toBeNull();

  const moved = await space.plan(edited(/url: http.*/g, `url: ${oauth.server.url}`));
  expect(moved.errors.map(({ message }) => message)).toEqual([
    expect.stringContaining("none is stored for this host"),
    expect.stringContaining("drop_credentials"),
  ]);
});

test("prune deletes only what a file leaves out, and never a policy that is in use", async () => {
  const [space, server] = [await workspace(), await mockServer(["read"])];
  const core = { "policies/a.yaml": POLICY };
  const servers = { "servers.yaml": json({ main: { url: server.url } }) };
  await space.apply({
    ...core,
    ...servers,
    "policy.yaml": POLICY,
    "policies/b.yaml": POLICY,
    "groups.yaml": "- { name: g, policy: b }",
  });
  expect((await space.apply({ ...core, "servers.yaml": "{}" })).kept).toHaveLength(4);
  expect((await space.plan({}, { prune: true })).errors[0].message).toContain("no servers, groups or policies");
  expect((await space.plan(core, { prune: true })).errors[0].message).toContain("assigned to 1 group");
  const pruning = { ...core, "groups.yaml": "[]", "servers.yaml": "# Cut short.\n" };
  expect(summary(await space.apply(pruning, { prune: true }))).toEqual(["delete b", "delete g"]);

  const renamed = { ...core, "servers.yaml": json({ next: { url: server.url } }) };
  expect(summary(await space.apply(renamed, { prune: true }))).toEqual(["create next", "delete main"]);
  expect(await (await space.agent.raw()).toolNames()).toEqual(["read"]);
});

test("groups take the file's order around those that it lacks", async () => {
  const space = await workspace();
  const listing = (...names) => ({ "groups.yaml": json(names.map((name) => ({ name }))) });
  await space.apply(listing("a", "other", "b"));
  await space.apply(listing("b", "new", "a"));
  expect((await space.must("GET", "/groups")).groups.map(({ name }) => name)).toEqual(["b", "other", "new", "a"]);
  expect((await space.apply(listing("b", "new", "a"))).changes).toEqual([]);
});

test("one server under two new names keeps its rules under both, and a plan sees a new prefix", async () => {
  const [space, server] = [await workspace(), await mockServer(["read", "drop"])];
  const filesWith = (prefix) => ({
    "servers.yaml": json({ a: { url: server.url, prefix }, b: { url: server.url, prefix: "b_" } }),
    "policy.yaml": "default: allow\nhide: [a_drop]",
  });
  await space.apply(filesWith("a_"));
  expect(await (await space.agent.raw()).toolNames()).toEqual(["a_read", "b_read"]);
  expect((await space.plan(filesWith("c_"))).effect.summary.join()).toMatch(/c_drop.* allowed/);
});

test("a warning about a new server's schema stops a strict apply until the policy acknowledges it", async () => {
  const inputSchema = { type: "object", properties: { amount: { type: "number" } } };
  const [space, server] = [await workspace(), await mockServer([tool("read", "Read.", { inputSchema })])];
  const policy = {
    default: "deny",
    tools: { read: { require: [{ conditions: [{ path: "args.amont", op: "lt", value: 5 }] }] } },
  };
  const files = { "servers.yaml": json({ main: { url: server.url } }), "policy.json": json(policy) };
  const [{ id, message }] = (await space.refusal(files, { strict: true })).details.plan.warnings;
  expect(message).toContain("amount");
  await space.apply(
    { ...files, "policy.json": json({ ...policy, acknowledged_warnings: { [id]: "Undocumented." } }) },
    { strict: true },
  );
  expect((await space.must("GET", "/policy")).warnings).toEqual([]);

  await space.setPolicy(policy);
  expect((await (await signedIn()).get(`/w/${space.id}/policy`)).text).toContain(id);
});

test("each mistake in a folder is named, and no pasted secret is repeated", async () => {
  const space = await workspace();
  const server = (rest) => ({ "servers.yaml": `main:\n  url: https://a.example/mcp\n  ${rest}` });
  const mistakes = [
    [{ "server.yaml": "" }, 'Did you mean "servers.yaml"'],
    [{ "policies/Read Only.yaml": POLICY }, "lower-case"],
    [{ "policy.yaml": POLICY, "policy.yml": POLICY }, "Keep one"],
    [{ "policies/a.test.yaml": "- { tool: t, expect: denied }" }, "no policies/a.yaml"],
    [{ "groups.yaml": "- { name: g, policy: nope }" }, 'no policy named "nope"'],
    [{ "groups.yaml": "- { name: g, rol: admin }" }, 'Did you mean "role"'],
    [{ "servers.yaml": "servers:\n  main: { url: x }" }, "top level"],
    [{ "servers.yaml": "main: https://a.example/?key=hunter22" }, "top level"],
    [{ "servers.yaml": "main:\n  url: https://a.example/?key=hunter22" }, "may be a secret"],
    [{ "servers.yaml": "main:\n  url: a.example/hunter22" }, "full URL"],
    ...["https:///", "https:/", "https://\\"].map((start) => [
      { "servers.yaml": json({ main: { url: `${start}b.example\${HOME}@a.example/mcp` } }) },
      "full URL",
    ]),
    [{ "servers.yaml": json({ main: { url: "https:///a${H}/mcp" } }) }, "full URL"],
    [
      { "servers.yaml": json({ a: { url: "https://${KEY}.example" }, b: { url: "https://b.example/${KEY}" } }) },
      "two variables",
    ],
    [server("header: {}"), 'Did you mean "headers"'],
    [server("headers: { Authorization: Bearer hunter22 }"), "may be a secret"],
    [server("headers: Authorization hunter22"), "names of headers"],
    [server('headers: { X-Key: "hunter22 }'), "quote"],
    [server('headers: { X-Key: "${file:hunter22}" }'), "Only environment variables"],
    [server('headers: { X-Key: "${KEY:-hunter22}" }'), "has a default"],
  ];
  for (const [files, words] of mistakes) {
    const { errors } = await space.plan(files);
    expect(errors.map(({ message }) => message).join(), json(files)).toContain(words);
    expect(json(errors)).not.toContain("hunter");
  }
});
