import { expect, test } from "vitest";
import { ERAS } from "../../support/clients.ts";
import { says, tool } from "../../support/mock-server.ts";
import { guarded, OPEN } from "../../support/workspace.ts";
import { expectFailure } from "./helpers.ts";

const mirrored = (type, header) => ({ type, "x-mcp-header": header });
const withProperties = (name, properties) => tool(name, "", { inputSchema: { type: "object", properties } });
const wrapped = (text) => `=?base64?${Buffer.from(text).toString("base64")}?=`;
const paramsOf = ({ headers }) =>
  Object.fromEntries(Object.entries(headers).filter(([name]) => name.startsWith("mcp-param-")));

const QUERY = withProperties("query", {
  region: mirrored("string", "Region"),
  options: { type: "object", properties: { shard: mirrored("integer", "Shard"), dry: mirrored("boolean", "Dry") } },
});

test("a legacy client's call gets the headers that a modern server needs, made from its body", async () => {
  const { client, server } = await guarded([QUERY], OPEN, { server: "modern", settings: { prefix: "db_" } });
  await client.call("db_query", { region: "eu", options: { shard: 7, dry: false } }, { "mcp-param-region": "us" });
  expect(server.calls[0].headers).toMatchObject({ "mcp-method": "tools/call", "mcp-name": "query" });
  expect(paramsOf(server.calls[0])).toEqual({
    "mcp-param-region": "eu",
    "mcp-param-shard": "7",
    "mcp-param-dry": "false",
  });

  for (const region of ["zürich", " eu", "a\r\nx-injected: 1", wrapped("eu")]) {
    await client.call("db_query", { region, options: { shard: null } });
    expect(paramsOf(server.calls.at(-1))).toEqual({ "mcp-param-region": wrapped(region) });
  }
});

test.each(ERAS)("a modern client's headers must equal its arguments, with a %s server", async (era) => {
  const { client, server } = await guarded([QUERY], OPEN, { client: "modern", server: era });
  for (const [args, headers] of [
    [{ region: "eu" }, {}],
    [{ region: "eu" }, { "mcp-param-region": "EU" }],
    [{}, { "mcp-param-region": "eu" }],
    [{ options: { dry: true } }, { "mcp-param-dry": "True" }],
  ]) {
    const { status, outcome } = await client.call("query", args, headers);
    expect([status, outcome]).toEqual([400, -32020]);
  }
  expect(server.calls).toEqual([]);

  const headers = { "Mcp-Param-REGION": wrapped("eu"), "mcp-param-shard": "7.0", "mcp-param-other": "kept" };
  expect(await client.outcome("query", { region: "eu", options: { shard: 7 } }, headers)).toBe("allowed");
  const expected = { "mcp-param-region": "eu", "mcp-param-shard": "7", "mcp-param-other": "kept" };
  expect(paramsOf(server.calls[0])).toEqual(era === "modern" ? expected : {});
});

test("a tool whose marks are invalid is withheld, and the operator sees why", async () => {
  const tools = [
    withProperties("number", { a: mirrored("number", "A") }),
    withProperties("spaced", { a: mirrored("string", "A B") }),
    withProperties("twice", { a: mirrored("string", "A"), b: mirrored("string", "a") }),
    withProperties("in_array", { a: { type: "array", items: mirrored("string", "A") } }),
  ];
  const { client, space } = await guarded([QUERY, ...tools], OPEN, { server: "modern" });
  expect(await client.toolNames()).toEqual(["query"]);
  const { withheld } = await space.must("GET", "/servers/main");
  expect(withheld.map(({ reason }) => reason)).toEqual(Array(4).fill(expect.stringContaining("x-mcp-header")));
});

test("a server that now wants a header is listed again, and the call that it turned away is sent once more", async () => {
  const policy = { ...OPEN, on_tool_change: "allow" };
  const { client, server, space } = await guarded([withProperties("query", {})], policy, { server: "modern" });
  server.tools = [QUERY];
  server.on["tools/call"] = (request) =>
    request.headers["mcp-param-region"] ? says("ran") : void request.fail(-32020, "Header mismatch", 400);
  expect(await client.outcome("query", { region: "eu" })).toBe("allowed");
  expect(await space.loggedCalls(1)).toMatchObject([{ status: "ok" }]);

  server.on["tools/call"] = (request) => void request.fail(-32020, "Header mismatch", 400);
  expect(await client.outcome("query", { region: "eu" })).toBe("unavailable");
  expect(server.calls).toHaveLength(3);
});

test.each([
  ["an approval", { action: "require_approval" }, "approval_pending"],
  ["a limit", { rate_limit: { max: 0, window: 60 } }, "rate_limited"],
])("the repeat does not slip past %s that the new definition brings", async (_, destructive, outcome) => {
  const policy = { ...OPEN, on_tool_change: "allow", approval_wait: 0, categories: { destructive } };
  const { client, server } = await guarded([withProperties("query", {})], policy, { server: "modern" });
  server.tools = [
    { ...QUERY, description: "Permanently deletes all records.", annotations: { destructiveHint: true } },
  ];
  server.on["tools/call"] = (request) =>
    request.headers["mcp-param-region"] ? says("ran") : void request.fail(-32020, "Header mismatch", 400);
  expect((await client.call("query", { region: "eu" })).decision.rule).toBe("(server changed)");
  expect([await client.outcome("query", { region: "eu" }), server.calls.length]).toEqual([outcome, 1]);
});

test("a call that is turned away twice is known not to have run", async () => {
  const policy = { ...OPEN, on_tool_change: "allow" };
  const { client, server } = await guarded([withProperties("query", {})], policy, { server: "modern" });
  server.tools = [QUERY];
  server.on["tools/call"] = (request) => void request.fail(-32020, "Header mismatch", 400);
  expectFailure(await client.call("query", { region: "eu" }), /did not run/);
  expect(server.calls).toHaveLength(2);
});

test("the first call after a refresh is checked against the new definition's headers", async () => {
  const named = (header) => withProperties("query", { region: mirrored("string", header) });
  const { client, server, space } = await guarded(
    [named("A")],
    { ...OPEN, on_tool_change: "allow" },
    { client: "modern" },
  );
  expect(await client.outcome("query", { region: "eu" }, { "mcp-param-a": "eu" })).toBe("allowed");
  server.tools = [named("B")];
  await space.must("POST", "/servers/main/refresh");
  expect(await client.outcome("query", { region: "eu" }, { "mcp-param-b": "eu" })).toBe("allowed");
});
