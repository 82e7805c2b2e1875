import { expect, test } from "vitest";
import { listenOnLoopback } from "../support/loopback.ts";
import { mockServer } from "../support/mock-server.ts";
import { api, guarded, newWorkspace, OPEN } from "../support/workspace.ts";

test.each([
  ["POST", "/agents", "{not json", 400, /not valid JSON/],
  ["POST", "/agents", '{"name":"a","name":"b"}', 400, /repeats the key "name"/],
  ["POST", "/agents", "[]", 400, /JSON object/],
  ["POST", "/agents", {}, 422, /name: This is missing/],
  ["POST", "/agents", { name: "a\u001b[2J" }, 422, /control or invisible/],
  ["POST", "/agents", { name: "a", expire_at: "2099-01-01" }, 422, /Did you mean "expires_at"/],
  ["POST", "/agents", { name: "a", expires_at: "2001-01-01" }, 422, /already passed/],
  ["POST", "/agents", { name: "a", expires_at: "01/02/2099" }, 422, /a time with its zone/],
  ["POST", "/members", { name: "a", role: "owner" }, 422, /viewer, approver, editor, admin/],
  ["PUT", "/servers/Main", { url: "http://127.0.0.1/" }, 422, /lower-case/],
  ["PUT", "/servers/s", { url: "not a url" }, 422, /full http or https URL/],
  ["PUT", "/servers/s", { url: "http://127.0.0.1/", headers: { a: "x\r\nb: y" } }, 422, /line break/],
  ["PUT", "/servers/s", { url: "http://127.0.0.1/", headers: { "Mcp-Session-Id": "x" } }, 422, /set by the gateway/],
  ["PUT", "/servers/s", { url: "http://127.0.0.1/", expose: ["tools"] }, 422, /resources, prompts/],
  ["PUT", "/servers/s", { url: "http://127.0.0.1/", timeout: 0 }, 422, /above 0/],
  ["PUT", "/policies/a:b", OPEN, 422, /lower-case/],
  ["PUT", "/policy?policy=lenient", OPEN, 422, /"policy" from the query/],
  ["PUT", "/policy?policy=undefined", OPEN, 422, /"policy" from the query/],
  ["DELETE", "/policy", { policy: "lenient" }, 422, /"policy" from the body/],
  ["POST", "/agents?expires_at=2099-01-01", { name: "a" }, 422, /"expires_at" from the query/],
  ["POST", "/policy/recommend?tool=x", undefined, 422, /"tool" from the query/],
  ["PATCH", "/policy/tools", { changes: [{ tools: { search: " " }, to: "allow" }] }, 422, /search needs a word/],
  ["PUT", "/servers/s/tools/t/rating", { category: { toString: 1 } }, 422, /one of Read/],
  ["PUT", "/servers/s/tools/t/rating", { category: ["read"] }, 422, /one of Read/],
  ["GET", "/calls?outcom=denied", undefined, 422, /Did you mean "outcome"/],
  ["GET", "/calls?cursor=x", undefined, 422, /not a cursor/],
  ["GET", "/calls?limit=-1", undefined, 422, /whole number/],
  ["GET", "/servers/none", undefined, 404, /no server named "none"/],
  ["GET", "/nothing", undefined, 404, /no route/],
  ["POST", "/calls", {}, 405, /takes GET/],
])("%s %s with %j is refused with %i, and changes nothing", async (method, path, body, status, cause) => {
  const space = await newWorkspace();
  const before = await space.must("GET", "/audit");
  const reply = await space.api(method, path, body);
  expect([reply.status, reply.json.error.message]).toEqual([status, expect.stringMatching(cause)]);
  expect(await space.must("GET", "/audit")).toEqual(before);
});

test("a query that names no input does not stop a request with a body", async () => {
  const space = await newWorkspace();
  expect(await space.must("PUT", "/policy?_=1&_=2&constructor=3&policy=", OPEN)).toMatchObject({ revision: 1 });
  expect(await space.must("POST", "/agents?name=twice", { name: "twice" })).toMatchObject({ name: "twice" });
  await space.must("PUT", "/policies/z?policy=z", OPEN);
});

test("a workspace's name must be valid and free, and an unknown one is 404", async () => {
  const { id } = await newWorkspace();
  const create = async (name) => (await api("POST", "/workspaces", { id: name })).status;
  expect([await create(id), await create("a:b"), await create("x".repeat(64)), await create(7)]).toEqual([
    409, 422, 422, 422,
  ]);
  expect((await api("GET", "/workspaces/no-such-workspace/agents")).status).toBe(404);
});

test("a server that is down, answers HTML or refuses its credentials is not stored, and the old one stays", async () => {
  const { space, client } = await guarded(["t"], OPEN);
  const [down, page, locked] = [await listenOnLoopback(() => {}), await mockServer(), await mockServer()];
  await down.close();
  page.before = ({ response }) => response.writeHead(200, { "content-type": "text/html" }).end("<html>Sign in</html>");
  locked.before = ({ response }) => response.writeHead(403).end();

  for (const [url, cause] of [
    [down.origin, /could not be reached/],
    [page.url, /HTML page/],
    [locked.url, /refused the gateway's credentials/],
  ]) {
    const { status, json } = await space.api("PUT", "/servers/main", { url });
    expect([status, json.error]).toEqual([422, { code: "server_unusable", message: expect.stringMatching(cause) }]);
  }
  expect(await client.outcome("t")).toBe("allowed");
});

test("omitted headers are kept while the origin stays, and never follow a server elsewhere", async () => {
  const [first, second] = [await mockServer(["t"]), await mockServer(["t"])];
  const space = await newWorkspace({
    servers: { main: { url: `${first.url}?key=in-the-url`, headers: { "X-Key": "in-a-header" } } },
  });
  const shown = await space.api("GET", "/servers/main");
  expect([shown.json.header_names, shown.text.includes("in-")]).toEqual([["x-key"], false]);

  await space.addServer("main", { url: shown.json.url });
  expect(first.requests.at(-1)).toMatchObject({ url: "/mcp?key=in-the-url", headers: { "x-key": "in-a-header" } });
  await space.addServer("main", { url: second.url });
  expect(second.requests.filter(({ headers }) => headers["x-key"])).toEqual([]);
});
