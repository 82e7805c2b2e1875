// The CLI around an upgrade: before it with the old gateway, and after it with tools that were rated again.
import { buffer } from "node:stream/consumers";
import { expect, inject, onTestFinished, test } from "vitest";
import { cliFor, scratchFile } from "../support/cli.ts";
import { listenOnLoopback } from "../support/loopback.ts";
import { tool } from "../support/mock-server.ts";
import { guarded, OPEN } from "../support/workspace.ts";

/** The shared gateway behind a proxy, which gives its replies no headers but these. */
async function proxied({ path = (url) => url, body = (text) => text, headers = {} }) {
  const gateway = inject("gateway");
  const proxy = await listenOnLoopback(async (request, response) => {
    const sent = await buffer(request);
    const reply = await fetch(gateway.url + path(request.url), {
      method: request.method,
      headers: { authorization: request.headers.authorization },
      body: sent.length > 0 ? sent : undefined,
    });
    response.writeHead(reply.status, headers).end(body(await reply.text()));
  });
  onTestFinished(proxy.close);
  return { gateway: { ...gateway, url: proxy.origin } };
}

test("a gateway that would ignore a dry run is sent none, and still takes a change that needs no preview", async () => {
  const { space } = await guarded(["search"], OPEN);
  const cli = cliFor(space);
  const old = await proxied({ path: (url) => url.replace("dry_run=true", "") });
  const before = await space.must("GET", "/policy");
  const file = scratchFile("policy.yaml", "default: deny\n");

  const refused = await cli(["policy", "push", file, "--dry-run"], old);
  expect([refused.status, refused.stderr]).toEqual([1, expect.stringContaining("nothing was changed")]);
  expect(await space.must("GET", "/policy")).toEqual(before);

  await cli.must("server remove main --yes", old);
  expect((await space.must("GET", "/servers")).servers).toEqual([]);
});

test("a dry run that is lost on the way is never reported as having saved nothing", async () => {
  const { space } = await guarded(["search"], OPEN);
  const lossy = await proxied({
    path: (url) => url.replace("dry_run=true", ""),
    headers: { "wicket-version": "0.2.0" },
  });
  const { status, text } = await cliFor(space)("server remove main --dry-run", lossy);
  expect([status, text]).toEqual([1, expect.stringContaining("has made the change")]);
});

test("the command that declines is offered for a server's change, and not for a new rating", async () => {
  const { server, space } = await guarded(["search"], { ...OPEN, on_tool_change: "hold" });
  const cli = cliFor(space);
  server.tools = [tool("search", "Searches something else.")];
  await cli.must("server refresh main");
  expect((await cli.must("server changes main")).stdout).toMatch(/To accept them.*\nTo decline them/);

  const rerated = await proxied({ body: (text) => text.replace(/"review":"\w+"/, '"review":"rerated"') });
  const { stdout } = await cli.must("server changes main", rerated);
  expect([stdout.includes("To accept them"), stdout.includes("To decline them")]).toEqual([true, false]);
});
