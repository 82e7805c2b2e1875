import { describe, expect, test } from "vitest";
import { ERAS, readReply } from "../../support/clients.ts";
import { MODERN } from "../../support/mock-server.ts";
import { guarded, OPEN } from "../../support/workspace.ts";
import { META } from "./helpers.ts";

const verdictOf = ({ status, error }) => [status, error?.code];

describe.each(ERAS)("a %s client", (era) => {
  test("is answered in a type that it accepts, and the server is always offered both", async () => {
    const { client, server } = await guarded(["t"], OPEN, { client: era });
    const types = {
      "application/json": "application/json",
      "text/event-stream": "text/event-stream",
      "*/*": "application/json",
      "": "application/json",
      "TEXT/Event-Stream; q=0.5": "text/event-stream",
      "text/*, application/json;q=0": "text/event-stream",
      "text/html, application/*": "application/json",
    };
    for (const [accept, type] of Object.entries(types)) {
      const { outcome, headers } = await client.call("t", {}, { accept });
      expect([accept, outcome]).toEqual([accept, "allowed"]);
      // A slow machine turns an answer into a stream, where the client takes both.
      if (!["*/*", ""].includes(accept)) expect(headers.get("content-type")).toBe(type);
    }
    expect((await client.call("t", {}, { accept: "text/html" })).status).toBe(406);
    expect(new Set(server.calls.map(({ headers }) => headers.accept))).toEqual(
      new Set(["application/json, text/event-stream"]),
    );
  });

  test("gets its id back as it was sent", async () => {
    const { client } = await guarded(["t"], OPEN, { client: era });
    for (const id of [
      "0",
      '"0"',
      "-7",
      '""',
      '"é\\n"',
      "9007199254740993",
      `"${"x".repeat(5000)}"`,
      `"${"😀".repeat(150)}"`,
    ]) {
      const [body, headers] = client.compose("tools/call", { name: "t" });
      const reply = await client.post(JSON.stringify({ ...body, id: "ID" }).replace('"ID"', id), headers);
      expect(reply.outcome).toBe("allowed");
      expect(reply.body).toContain(`"id":${id},`);
    }
  });

  test("is told what is wrong with a malformed message", async () => {
    const { client, server } = await guarded(["t"], OPEN, { client: era });
    const [body, headers] = client.compose("tools/call", { name: "t" });
    for (const text of ["", "{", `${JSON.stringify(body)}x`, "{'a':1}"])
      expect(verdictOf(await client.post(text, headers))).toEqual([400, -32700]);
    const badUtf8 = await client.fetch(undefined, headers, { body: Uint8Array.of(0x22, 0xff, 0x22) });
    expect(verdictOf(await readReply(badUtf8))).toEqual([400, -32700]);

    const changes = [{ jsonrpc: "1.0" }, { jsonrpc: undefined }, { id: null }, { id: 1.5 }, { id: {} }, { method: 1 }];
    for (const change of [...changes, { params: [] }, { result: {} }, { error: { code: 1 } }])
      expect(verdictOf(await client.post({ ...body, ...change }, headers))).toEqual([400, -32600]);
    for (const text of ["null", "7", '"x"', "[]", "{}"])
      expect(verdictOf(await client.post(text, headers))).toEqual([400, -32600]);
    expect((await client.post({ ...body, jsonrpc: "1.0" }, headers)).messages[0].id).toBe(body.id);
    expect(server.calls).toEqual([]);
  });

  test("may use only the methods of its era", async () => {
    const { client, server } = await guarded(["t"], OPEN, { client: era });
    const ofTheOtherEra = {
      legacy: ["server/discover", "subscriptions/listen"],
      modern: ["initialize", "ping", "logging/setLevel", "resources/subscribe", "resources/unsubscribe"],
    };
    const extensions = ["events/subscribe", "skills/get", "resources/directory/read", "tasks/get", "tasks/list"];
    const before = server.requests.length;
    for (const method of [...ofTheOtherEra[era], ...extensions, "Tools/Call", "constructor", "__proto__"])
      expect(verdictOf(await client.request(method))).toEqual([era === "modern" ? 404 : 200, -32601]);
    expect(server.requests.length).toBe(before);
  });
});

describe("a modern request", () => {
  test("needs its version and capabilities, and headers that repeat its body", async () => {
    const { client, server } = await guarded(["t"], OPEN, { client: "modern" });
    const send = async (_meta, more) => verdictOf(await client.request("tools/call", { name: "t", _meta }, more));
    expect(await send({ [`${META}clientCapabilities`]: undefined })).toEqual([400, -32602]);
    expect(await send({ [`${META}protocolVersion`]: undefined })).toEqual([400, -32602]);
    expect(await send({ [`${META}logLevel`]: "loud" })).toEqual([400, -32602]);
    expect(await send({}, { "mcp-protocol-version": "2025-11-25" })).toEqual([400, -32020]);
    expect(await send({}, { "mcp-method": "tools/list" })).toEqual([400, -32020]);
    for (const name of ["T", "", "=?base64?!?=", "=?BASE64?dA==?="])
      expect(await send({}, { "mcp-name": name })).toEqual([400, -32020]);
    for (const missing of ["mcp-protocol-version", "mcp-method", "mcp-name"]) {
      const [body, { [missing]: _, ...headers }] = client.compose("tools/call", { name: "t" });
      expect(verdictOf(await client.post(body, headers))).toEqual([400, -32020]);
    }
    expect(server.calls).toEqual([]);
    expect(await send({}, { "mcp-name": "=?base64?dA==?=" })).toEqual([200, undefined]);
  });

  test("for an unknown revision hears which are supported", async () => {
    const { client } = await guarded([], OPEN, { client: "modern" });
    const future = "2099-01-01";
    const _meta = { [`${META}protocolVersion`]: future };
    const { status, error } = await client.request("server/discover", { _meta }, { "mcp-protocol-version": future });
    expect([status, error.code, error.data]).toEqual([400, -32022, { supported: [MODERN], requested: future }]);
  });

  test("has no session, GET or DELETE", async () => {
    const { client } = await guarded(["t"], OPEN, { client: "modern" });
    const { outcome, headers, result } = await client.call("t", {}, { "mcp-session-id": "made-up" });
    expect([outcome, headers.get("mcp-session-id"), result.resultType]).toEqual(["allowed", null, "complete"]);
    expect(result._meta[`${META}serverInfo`].name).toBe("wicket");
    for (const method of ["GET", "DELETE", "PUT"])
      expect((await client.fetch(undefined, { "mcp-protocol-version": MODERN }, { method })).status).toBe(405);
  });
});

describe("a browser", () => {
  const local = "http://localhost:6274";

  test("at an allowed origin may send the protocol's headers and read the session's", async () => {
    const { client, space } = await guarded(["t"], OPEN);
    const asked = "authorization,content-type,mcp-session-id,mcp-param-region";
    const preflight = await fetch(space.url, {
      method: "OPTIONS",
      headers: { origin: local, "access-control-request-method": "POST", "access-control-request-headers": asked },
    });
    expect(preflight.status).toBe(204);
    expect(preflight.headers.get("access-control-allow-headers")).toBe(asked);
    for (const more of [{}, { authorization: "Bearer wrong" }]) {
      const { headers } = await client.call("t", {}, { origin: local, ...more });
      expect(headers.get("access-control-allow-origin")).toBe(local);
      expect(headers.get("access-control-expose-headers")).toMatch(/Mcp-Session-Id.*WWW-Authenticate/);
    }
  });

  test("at any other origin is refused, whatever the method", async () => {
    const { client, server } = await guarded(["t"], OPEN);
    for (const origin of ["https://elsewhere.example", "null", "http://localhost.elsewhere.example", `${local}/path`]) {
      const { status, headers } = await client.call("t", {}, { origin });
      expect([status, headers.get("access-control-allow-origin")]).toEqual([403, null]);
      for (const method of ["GET", "DELETE", "OPTIONS"])
        expect((await client.fetch(undefined, { origin }, { method })).status).toBe(403);
    }
    expect(server.calls).toEqual([]);
  });
});
