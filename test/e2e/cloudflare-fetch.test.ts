import { expect, onTestFinished, test } from "vitest";
import { textOf } from "../support/clients.ts";
import { startGateway } from "../support/gateway.ts";
import { mockServer } from "../support/mock-server.ts";
import { guarded, OPEN } from "../support/workspace.ts";

test.each([
  [524, /Cloudflare's timeout of about 125 s/],
  [526, /certificate that Cloudflare does not accept/],
  [530, /could not be found by Cloudflare/],
])("HTTP %i is reported as Cloudflare's, and the call is not sent again", async (status, cause) => {
  const { server, space, client } = await guarded(["t"], OPEN);
  server.on["tools/call"] = ({ response }) => void response.writeHead(status).end(`error code: ${status}`);
  const text = textOf((await client.call("t")).result);
  expect(text).toMatch(cause);
  expect(text).toContain("The call may have run");
  expect([server.calls.length, (await space.loggedCalls(1))[0].status]).toEqual([1, "unknown"]);
});

test("on Cloudflare an IP address is refused, and what was stored with one can still be read and moved", async () => {
  const env = {};
  const gateway = await startGateway({ env });
  onTestFinished(gateway.stop);
  const { server, space, client } = await guarded(["t"], OPEN, { gateway });
  const receiver = await mockServer();
  await space.must("POST", "/webhooks", { url: receiver.url });
  const before = await space.must("GET", "/export");

  await gateway.crash();
  env.ON_CLOUDFLARE = "true";
  await gateway.launch();
  const cause = "is an IP address, which a Worker on Cloudflare cannot fetch. Use a host name";
  for (const url of [receiver.url, receiver.url.replace("127.0.0.1", "[::ffff:127.0.0.1]")]) {
    for (const [method, path] of [
      ["PUT", "/servers/other"],
      ["POST", "/webhooks"],
      ["PUT", "/otlp"],
    ]) {
      const { status, text } = await space.api(method, path, { url });
      expect([status, text]).toEqual([422, expect.stringContaining(cause)]);
    }
  }
  expect([await space.must("GET", "/export"), (await space.must("GET", "/webhooks")).webhooks.length]).toEqual([
    before,
    1,
  ]);
  expect([textOf((await client.call("t")).result), server.calls]).toEqual([expect.stringContaining(cause), []]);

  await space.addServer("main", { url: server.url.replace("127.0.0.1", "localhost") });
  expect(await client.outcome("t")).toBe("allowed");
});
