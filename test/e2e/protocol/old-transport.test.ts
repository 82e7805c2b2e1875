import { describe, expect, test } from "vitest";
import { ERAS, textOf } from "../../support/clients.ts";
import { mockServer, says } from "../../support/mock-server.ts";
import { eventually, newWorkspace, OPEN, times } from "../../support/workspace.ts";
import { expectFailure, followRequest } from "./helpers.ts";
import { sseServer } from "./sse-server.ts";

describe.each(ERAS)("a %s client and an HTTP+SSE server", (era) => {
  async function setUp() {
    const server = await sseServer();
    const space = await newWorkspace({ servers: { old: server }, policy: OPEN });
    return { server, space, client: await space.agent.raw(era) };
  }

  test("calls share one stream, and each gets its own progress and answer, even under one token", async () => {
    const { server, space, client } = await setUp();
    expect((await space.must("GET", "/servers/old")).protocol).toEqual({
      version: "2024-11-05",
      transport: "http_sse",
    });
    const waiting = [];
    server.onCall = ({ id, params }, send) => {
      if (waiting.unshift({ id, params }) < 5) return;
      for (const {
        params: { _meta, arguments: args },
      } of waiting)
        send({ method: "notifications/progress", params: { progressToken: _meta.progressToken, progress: args.n } });
      for (const call of waiting) send({ id: call.id, result: says(String(call.params.arguments.n)) });
    };
    await times(5, async (n) => {
      const { messages, result } = await client.request("tools/call", {
        name: "t",
        arguments: { n },
        _meta: { progressToken: "p" },
      });
      expect(messages.slice(0, -1).map(({ params }) => params)).toEqual([{ progressToken: "p", progress: n }]);
      expect(textOf(result)).toBe(String(n));
    });
    await eventually(() => expect(server.streams.size).toBe(1));
  });

  test("a stream that breaks mid-call fails that call alone, which is not sent again", async () => {
    const { server, client } = await setUp();
    const { onCall } = server;
    server.onCall = () => {
      for (const stream of server.streams.values()) stream.destroy();
    };
    expectFailure(await client.call("t"), /may have run/);
    server.onCall = onCall;
    expect(await client.outcome("t")).toBe("allowed");
    expect(server.received("tools/call")).toHaveLength(2);
  });

  test("a cancel reaches the server", async () => {
    const { server, client } = await setUp();
    server.onCall = () => undefined;
    const call = followRequest(client, "tools/call", { name: "t" });
    await eventually(() => expect(server.received("tools/call")).toHaveLength(1));
    if (era === "modern") call.close();
    else await client.notify("notifications/cancelled", { requestId: call.id });
    const [{ id }] = server.received("tools/call");
    await eventually(() =>
      expect(server.received("notifications/cancelled")).toMatchObject([{ params: { requestId: id } }]),
    );
  });
});

test("an endpoint at another origin is refused, and hears nothing", async () => {
  const elsewhere = await mockServer();
  const { url } = await sseServer({ endpoint: elsewhere.url });
  const { json } = await (await newWorkspace()).api("PUT", "/servers/old", {
    url,
    headers: { "x-api-key": "a-secret-key" },
  });
  expect(json.error.message).toMatch(/another origin/);
  expect(elsewhere.requests).toEqual([]);
});
