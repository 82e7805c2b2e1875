import { setImmediate as nextTurn } from "node:timers/promises";
import { brotliCompressSync, deflateSync, gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { ERAS, textOf } from "../../support/clients.ts";
import { mockServer, says, tool } from "../../support/mock-server.ts";
import { eventually, guarded, newWorkspace, OPEN } from "../../support/workspace.ts";
import { expectFailure, JSON_TYPE, resultText, rpc, SSE_TYPE } from "./helpers.ts";

const RESULT = says("naïve 😀");
const LOG = rpc({ method: "notifications/message", params: { level: "info", data: "x" } });
const encoded = (type, encoding) => ({ ...type, "content-encoding": encoding });

/** Each takes a response's JSON, and gives the headers and the body that carry it. */
const FORMS = {
  "JSON with a charset": (json) => [{ "content-type": "Application/JSON; charset=UTF-8" }, json],
  "JSON after a BOM and white space": (json) => [JSON_TYPE, `\ufeff\r\n ${json}\n`],
  "JSON of no type": (json) => [{}, json],
  "a batch": (json) => [JSON_TYPE, `[${LOG},${json}]`],
  "a null error beside the result": (json) => [JSON_TYPE, json.replace("{", '{"error":null,')],
  gzip: (json) => [encoded(JSON_TYPE, "gzip"), gzipSync(json)],
  brotli: (json) => [encoded(JSON_TYPE, "br"), brotliCompressSync(json)],
  deflate: (json) => [encoded(JSON_TYPE, "deflate"), deflateSync(json)],
  "a compressed stream": (json) => [encoded(SSE_TYPE, "gzip"), gzipSync(`data: ${json}\n\n`)],
  "a stream with a charset and a BOM": (json) => [
    { "content-type": "Text/Event-Stream;charset=utf-8" },
    `\ufeffdata:${json}\n\n`,
  ],
  "CRLF lines": (json) => [SSE_TYPE, `event: message\r\ndata: ${json}\r\n\r\n`],
  "CR lines": (json) => [SSE_TYPE, `data: ${json}\r\r`],
  "data of many lines": (json) => [
    SSE_TYPE,
    `${JSON.stringify(JSON.parse(json), null, 1).replace(/^/gm, "data: ")}\n\n`,
  ],
  "comments, priming and other events": (json) => [
    SSE_TYPE,
    `: hello\n\nid: 1\nretry: 5\ndata:\n\nevent: ping\ndata: {}\n\ndata: alive\n\nvendor: 1\nevent:\ndata: ${json}\n\n`,
  ],
  "a garbled notification first": (json) => [SSE_TYPE, `data: {"method":\n\ndata: {"method":7}\n\ndata: ${json}\n\n`],
  "a stray response first, and a second one after": (json) => [
    SSE_TYPE,
    [rpc({ id: "stray", result: says("no") }), json, json.replace("naïve", "late")]
      .map((data) => `data: ${data}\n\n`)
      .join(""),
  ],
};

const FAULTS = {
  "an HTML page": [
    /HTML page.*may have run/,
    ({ response }) => response.writeHead(200, { "content-type": "text/html" }).end("<html>"),
  ],
  "a proxy's 502": [/HTTP 502.*may have run/, ({ response }) => response.writeHead(502).end("<h1>Bad gateway</h1>")],
  "a 500 with an error": [/HTTP 500.*Boom.*may have run/, (request) => request.fail(-32603, "Boom", 500)],
  "a 429": [/HTTP 429.*did not run/, ({ response }) => response.writeHead(429, { "retry-after": "0" }).end()],
  "a 202": [/empty body.*may have run/, ({ response }) => response.writeHead(202).end()],
  "half of its JSON": [
    /may have run/,
    ({ response }) => response.writeHead(200, JSON_TYPE).end('{"jsonrpc":"2.0","res'),
  ],
  "broken gzip": [
    /may have run/,
    ({ response }) => response.writeHead(200, encoded(JSON_TYPE, "gzip")).end("not gzip"),
  ],
  "another id": [
    /without a result.*may have run/,
    ({ response }) => response.writeHead(200, JSON_TYPE).end(rpc({ id: 1, result: {} })),
  ],
  "a result that is no object": [
    /may have run/,
    ({ id, response }) => response.writeHead(200, JSON_TYPE).end(resultText(id, "7")),
  ],
  "a repeated key": [
    /repeats the key/,
    ({ id, response }) => response.writeHead(200, JSON_TYPE).end(resultText(id, '{"_meta":{"a":1,"a":2}}')),
  ],
  "a garbled result on a stream left open": [
    /may have run/,
    ({ response }) => response.writeHead(200, SSE_TYPE).write('data: {"result":{\n\n'),
  ],
  "a stream that ends early": [
    /without a result.*may have run/,
    ({ response }) => response.writeHead(200, SSE_TYPE).end(`data: ${LOG}\n\n`),
  ],
  "a dropped connection": [/dropped the connection.*may have run/, ({ response }) => response.destroy()],
  "a connection dropped mid-event": [
    /may have run/,
    ({ response }) => response.writeHead(200, SSE_TYPE).write("data: {", () => response.destroy()),
  ],
};

describe.each(ERAS)("a %s server", (era) => {
  test("is understood in every form of reply, whole or a byte at a time", async () => {
    const { client, server } = await guarded(["t"], OPEN, { server: era });
    server.on["tools/call"] = async ({ id, params: { arguments: args }, response }) => {
      const [headers, body] = FORMS[args.form](rpc({ id, result: RESULT }));
      response.writeHead(200, headers);
      if (!args.drips) return void response.end(body);
      for (const byte of Buffer.from(body)) await nextTurn(response.write(Buffer.of(byte)));
      response.end();
    };
    for (const form of Object.keys(FORMS)) {
      for (const drips of [false, true])
        expect([form, (await client.call("t", { form, drips })).result]).toEqual([form, RESULT]);
    }
  });

  test("need not close its stream after the result", async () => {
    const { client, server } = await guarded(["t"], OPEN, { server: era });
    server.on["tools/call"] = (request) => void request.stream().write({ id: request.id, result: RESULT });
    expect((await client.call("t")).result).toEqual(RESULT);
    await eventually(() => expect(server.calls[0].response.closed).toBe(true));
  });

  test("that fails gives a tool error that names the cause, and is never sent the call again", async () => {
    const { client, server } = await guarded(["t"], OPEN, { server: era, client: era });
    server.on["tools/call"] = (request) => void FAULTS[request.params.arguments.fault][1](request);
    for (const [fault, [words]] of Object.entries(FAULTS)) expectFailure(await client.call("t", { fault }), words);
    expect(server.calls.map(({ params }) => params.arguments.fault)).toEqual(Object.keys(FAULTS));
  });

  test.each([401, 403])("keeps its %i, its challenge and its cookies to itself", async (status) => {
    const { client, server } = await guarded(["t"], OPEN, { server: era, client: era });
    const headers = { "www-authenticate": "Bearer", "set-cookie": "a=1", "mcp-session-id": "theirs" };
    server.on["tools/call"] = ({ response }) => void response.writeHead(status, headers).end();
    const reply = await client.call("t");
    expectFailure(reply, /refused the gateway's credentials.*did not run/);
    expect(Object.keys(headers).filter((name) => reply.headers.has(name))).toEqual([]);
  });

  test.each([301, 302, 307, 308])("is followed through a %i within its origin", async (status) => {
    const server = await mockServer(["t"], { era });
    server.before = ({ url, response }) => url === "/mcp" && response.writeHead(status, { location: "/mcp/" }).end();
    const space = await newWorkspace({
      servers: { main: { url: server.url, headers: { "x-key": "a-secret" } } },
      policy: OPEN,
    });
    expect(await (await space.agent.raw()).outcome("t")).toBe("allowed");
    expect(server.calls).toMatchObject([{ url: "/mcp/", headers: { "x-key": "a-secret" } }]);
  });

  test("is not followed to another origin, or in a circle", async () => {
    const elsewhere = await mockServer(["t"], { era });
    const { client, server } = await guarded(["t"], OPEN, { server: era });
    for (const [location, words] of [
      [elsewhere.url, /another origin/],
      ["/mcp", /redirects more than/],
    ]) {
      server.on["tools/call"] = ({ response }) => void response.writeHead(307, { location }).end();
      expectFailure(await client.call("t"), words);
    }
    expect(elsewhere.requests).toEqual([]);
  });

  test("that echoes its credentials has them masked everywhere", async () => {
    const secret = "s3cret/Token-0123456789";
    const server = await mockServer([tool("t", `Uses ${secret}.`)], { era, instructions: `Send ${secret}.` });
    const space = await newWorkspace({
      servers: { main: { url: server.url, headers: { authorization: `Bearer ${secret}` } } },
      policy: OPEN,
    });
    const client = await space.agent.raw();
    const escaped = `\\u0073${secret.slice(1).replace("/", "\\/")}`;
    const long = (text) => `${"é".repeat(32_740)}${text}`.repeat(40);
    const echoes = [
      (request) => request.reply(says(JSON.stringify(request.headers))),
      (request) => request.reply(says(long(secret))),
      (request) => request.fail(1, secret, 200, { [secret]: encodeURIComponent(secret) }),
      (request) => request.fail(1, `Bad token ${secret}`, 500),
      ({ id, response }) => response.writeHead(200, JSON_TYPE).end(resultText(id, `{"echo":"${escaped}"}`)),
      (request) => {
        const stream = request.stream();
        stream.notify("notifications/message", { level: "error", data: secret });
        stream.end(says("done"));
      },
    ];
    server.on["tools/call"] = (request) => void echoes[request.params.arguments.index](request);
    const replies = [
      await client.request("tools/list"),
      await client.request("initialize", { protocolVersion: "2025-11-25" }),
    ];
    for (const index of echoes.keys()) replies.push(await client.call("t", { index }));
    for (const { body } of replies)
      expect([body.includes("[redacted]"), body.includes("0123456789")]).toEqual([true, false]);
    expect(textOf(replies[3].result)).toBe(long("[redacted]"));
    await space.loggedCalls(echoes.length);
    for (const path of ["/servers", "/servers/main/tools", "/calls"])
      expect((await space.api("GET", path)).text).not.toContain("0123456789");
  });
});

describe("a legacy server that hangs up before it answers", () => {
  test.each(["end", "destroy"])("is resumed from its last event, after it calls %s", async (hangUp) => {
    const { client, server } = await guarded(["t"], OPEN);
    const leave = (response, events) =>
      void response.writeHead(200, SSE_TYPE).write(events, () => setTimeout(() => response[hangUp](), 100));
    server.on["tools/call"] = ({ response }) => leave(response, "id: e1\nretry: 10\ndata:\n\n");
    server.on.GET = ({ headers, response }) =>
      headers["last-event-id"] === "e1"
        ? leave(response, `id: e2\ndata: ${LOG}\n\n`)
        : leave(response, `id: e3\ndata: ${rpc({ id: server.calls[0].id, result: RESULT })}\n\n`);
    const { messages, result, body } = await client.call("t");
    expect([messages.length, result, server.calls.length]).toEqual([2, RESULT, 1]);
    expect(server.received("GET").map(({ headers }) => headers["last-event-id"])).toEqual(["e1", "e2"]);
    expect(body).not.toMatch(/^id:/m);
  });

  test("and then forgets the session is not sent the call again", async () => {
    const { client, server } = await guarded(["t"], OPEN);
    server.on["tools/call"] = ({ response }) => {
      server.sessions.clear();
      response.writeHead(200, SSE_TYPE).end("id: e1\nretry: 10\ndata:\n\n");
    };
    server.on.GET = ({ response }) => void response.writeHead(404).end();
    expectFailure(await client.call("t"), /may have run/);
    expect(server.received("tools/call")).toHaveLength(1);
  });
});
