import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { ERAS } from "../../support/clients.ts";
import { mockServer, says, tool } from "../../support/mock-server.ts";
import { guarded, newWorkspace, OPEN, times } from "../../support/workspace.ts";
import { callWithText, expectFailure, JSON_TYPE, MiB, resultText, SSE_TYPE } from "./helpers.ts";

const members = (count) => Array.from({ length: count }, (_, index) => `"k${index}":0`).join();

/** A response of exactly this many bytes. */
function responseOf(id, bytes) {
  const around = (text) => resultText(id, JSON.stringify(says(text)));
  return around(`é${"x".repeat(bytes - Buffer.byteLength(around("é")))}`);
}

test("a body of 4 MiB passes, and a longer one gets a 413 that can be read", async () => {
  const { client, server } = await guarded(["t"], OPEN);
  const bodyOf = (bytes) => JSON.stringify(client.compose("tools/call", { name: "t" })[0]).padEnd(bytes);
  expect((await client.post(bodyOf(4 * MiB))).outcome).toBe("allowed");
  for (const bytes of [4 * MiB + 1, 12 * MiB]) {
    const { status, error } = await client.post(bodyOf(bytes));
    expect([status, error.message]).toEqual([413, expect.stringContaining("4 MiB")]);
  }
  const chunked = await client.fetch(undefined, {}, { body: new Blob([bodyOf(5 * MiB)]).stream(), duplex: "half" });
  expect(chunked.status).toBe(413);
  expect(server.calls).toHaveLength(1);
});

test.each(ERAS)("a %s request may be 128 levels deep and no deeper", async (era) => {
  const { client } = await guarded(["t"], OPEN, { client: era });
  const nested = (depth) => callWithText(client, "t", `{"a":${"[".repeat(depth - 3)}${"]".repeat(depth - 3)}}`);
  expect((await nested(128)).outcome).toBe("allowed");
  for (const depth of [129, 500_000]) {
    const { status, error } = await nested(depth);
    expect([status, error.message]).toEqual([400, expect.stringContaining("128")]);
  }
});

test.each([
  ["JSON", (response, text) => response.writeHead(200, JSON_TYPE).end(text)],
  ["an event", (response, text) => response.writeHead(200, SSE_TYPE).end(`data: ${text}\n\n`)],
  [
    "gzip",
    (response, text) => response.writeHead(200, { ...JSON_TYPE, "content-encoding": "gzip" }).end(gzipSync(text)),
  ],
])("a server's message of 16 MiB passes as %s, and a longer one is refused", async (_, send) => {
  const { client, server } = await guarded(["t"], OPEN);
  server.on["tools/call"] = ({ id, params, response }) => void send(response, responseOf(id, params.arguments.bytes));
  const { result } = await client.call("t", { bytes: 16 * MiB });
  expect(result.content[0].text.length).toBeGreaterThan(16 * MiB - 200);
  expectFailure(await client.call("t", { bytes: 16 * MiB + 1 }), /16 MiB.*may have run/);
  expect(server.calls).toHaveLength(2);
});

test.each([JSON_TYPE, SSE_TYPE])("a message without end is cut off: $content-type", async (type) => {
  const { client, server } = await guarded(["t"], OPEN);
  server.on["tools/call"] = ({ response }) => {
    const more = () => response.write("x".repeat(MiB));
    response.writeHead(200, type).on("drain", more).write('data: {"a":"');
    more();
  };
  expectFailure(await client.call("t"), /16 MiB/);
});

test("the parts of a message that Wicket reads have at most 50,000 members, and the rest any number", async () => {
  const { client, server } = await guarded(["t"], OPEN);
  const many = members(60_000);
  for (const params of [many, `"_meta":{${many}}`]) {
    const { status, error } = await client.post(
      `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"t",${params}}}`,
    );
    expect([status, error.message]).toEqual([400, expect.stringContaining("50,000")]);
  }
  const answerWith = (result) => {
    server.on["tools/call"] = ({ id, response }) => void response.writeHead(200, JSON_TYPE).end(resultText(id, result));
    return callWithText(client, "t", `{"rows":{${many}}}`);
  };
  for (const result of [`{${many}}`, `{"_meta":{${many}}}`]) expectFailure(await answerWith(result), /50,000/);
  expect((await answerWith(`{"content":[],"structuredContent":{${many}}}`)).body).toContain(many);
});

test("a server may have 5,000 tools and no more", async () => {
  const server = await mockServer(Array.from({ length: 5001 }, (_, index) => tool(`get_${index}`)));
  const space = await newWorkspace({ policy: OPEN });
  const refusal = await space.api("PUT", "/servers/main", { url: server.url });
  expect([refusal.status >= 400, refusal.json.error.message]).toEqual([true, expect.stringContaining("5,000")]);
  server.tools.pop();
  await space.addServer("main", server);
  const client = await space.agent.raw();
  expect(await client.toolNames()).toHaveLength(5000);
  expect(await client.outcome("get_4999")).toBe("allowed");
});

test("a workspace may have 50 servers and no more, also when they are added at once", async () => {
  const server = await mockServer(["t"]);
  const space = await newWorkspace({ policy: OPEN });
  const replies = await times(52, (index) => space.api("PUT", `/servers/s${index}`, { url: server.url }));
  const refusals = replies.filter(({ status }) => status >= 400).map(({ json }) => json.error.message);
  expect(refusals).toEqual(Array(2).fill(expect.stringContaining("50 servers")));
  expect(await (await space.agent.raw()).toolNames()).toHaveLength(50);
});
