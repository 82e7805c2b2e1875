import * as fc from "fast-check";
import { describe, expect, test } from "vitest";
import { jsonObjectText } from "../../mcp/arbitraries.ts";
import { PAIRINGS } from "../../support/clients.ts";
import { says, tool } from "../../support/mock-server.ts";
import { guarded, OPEN } from "../../support/workspace.ts";
import { callWithText, JSON_TYPE, META, resultText } from "./helpers.ts";

const withoutEra = ({ resultType: _, _meta: { [`${META}serverInfo`]: __, ..._meta }, ...rest }) => ({ ...rest, _meta });

describe.each(PAIRINGS)("$client client, $server server", (eras) => {
  test("every field of a tool, a call, a result and an error arrives, known or not", async () => {
    const definition = tool("t", "Ünïcode ✓", {
      title: "T",
      inputSchema: { type: "object", properties: { a: { $ref: "#/$defs/a" } }, $defs: { a: { "x-vendor": 1 } } },
      outputSchema: { type: "object" },
      annotations: { readOnlyHint: true, vendorHint: "x" },
      icons: [{ src: "data:," }],
      _meta: { "vendor/a": [1] },
      vendor: null,
    });
    const { client, server } = await guarded([definition], OPEN, eras);
    expect((await client.request("tools/list")).result.tools).toEqual([definition]);

    const content = [{ type: "text", text: "😀", vendor: 1, _meta: { a: 1 } }, { type: "vendor-block" }];
    const result = { content, structuredContent: { a: null }, isError: false, _meta: { "vendor/b": 2 }, vendor: [] };
    server.on["tools/call"] = () => result;
    const params = { name: "t", arguments: { a: null }, vendor: 1, _meta: { progressToken: "p", "vendor/c": 3 } };
    expect(withoutEra((await client.request("tools/call", params)).result)).toEqual(result);
    expect(server.calls[0].params).toMatchObject(params);
    expect(server.calls[0].body.includes(META)).toBe(eras.server === "modern");

    server.on["tools/call"] = (request) => void request.fail(-1234, "No.", 200, { why: [1] });
    expect((await client.call("t")).error).toEqual({ code: -1234, message: "No.", data: { why: [1] } });
  });

  test("numbers keep their digits, both ways", async () => {
    const numbers = '{"a":[2005000002,9007199254740993,-0,1.10,1E400,0.1000000000000000000001]}';
    const { client, server } = await guarded(["t"], OPEN, eras);
    server.on["tools/call"] = ({ id, response }) =>
      void response
        .writeHead(200, JSON_TYPE)
        .end(resultText(id, `{"content":[],"structuredContent":${numbers},"n":1.0}`));
    const { body } = await callWithText(client, "t", numbers);
    expect(server.calls[0].body).toContain(numbers);
    expect(body).toContain(`${numbers},"n":1.0`);
  });
});

test("a rule tells apart two numbers that a double does not", async () => {
  const policy = `{"default":"allow","tools":{"t":{"deny_if":[{"conditions":[{"path":"args.id","op":"eq","value":9007199254740993}]}]}}}`;
  const { client } = await guarded(["t"], policy);
  expect((await callWithText(client, "t", '{"id":9007199254740993}')).outcome).toBe("denied");
  expect((await callWithText(client, "t", '{"id":9007199254740992}')).outcome).toBe("allowed");
});

test("whatever the spelling, the server gets the text that was judged, and only if the rule holds for it", async () => {
  const policy = {
    default: "allow",
    tools: { t: { deny_if: [{ conditions: [{ path: "args.a", op: "exists", value: true }] }] } },
  };
  const { client, server } = await guarded(["t"], policy);
  const outcomes = new Set();
  const property = fc.asyncProperty(jsonObjectText, async (text) => {
    const before = server.calls.length;
    const { outcome } = await callWithText(client, "t", text);
    outcomes.add(outcome);
    expect(server.calls.length - before).toBe(outcome === "allowed" ? 1 : 0);
    if (outcome !== "allowed") return;
    expect(server.calls.at(-1).body).toContain(`"arguments":${text}`);
    const readCaseBlind = Object.entries(JSON.parse(text)).filter(([key, value]) => /^a$/i.test(key) && value !== null);
    expect(readCaseBlind).toEqual([]);
  });
  await fc.assert(property, { seed: 3, numRuns: 150 });
  expect(outcomes).toEqual(new Set(["allowed", "denied", -32600]));
});

describe("what a legacy client could not read", () => {
  test("an output that is not an object is wrapped, with its schema", async () => {
    const outputSchema = { type: "array", items: { $ref: "#/$defs/n" }, $defs: { n: { type: "number" } } };
    const { server, space } = await guarded([tool("t", "", { outputSchema })], OPEN, { server: "modern" });
    server.on["tools/call"] = () => ({ content: [], structuredContent: [1, 2] });
    for (const [era, expected] of Object.entries({ legacy: { result: [1, 2] }, modern: [1, 2] })) {
      const client = await space.agent.official(era);
      await client.listTools();
      expect((await client.callTool({ name: "t" })).structuredContent).toEqual(expected);
    }
  });

  test("revision 2025-03-26 gets links and structured output as text", async () => {
    const { server, space } = await guarded(["t"], OPEN);
    const client = await space.agent.raw("legacy", { version: "2025-03-26" });
    server.on["tools/call"] = () => ({ content: [{ type: "resource_link", name: "notes", uri: "file:///n" }] });
    expect((await client.call("t")).result).toEqual(says("Resource notes: file:///n"));
    server.on["tools/call"] = () => ({ content: [], structuredContent: { a: 1 } });
    expect((await client.call("t")).result).toMatchObject(says('{"a":1}'));
  });
});
