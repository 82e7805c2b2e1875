import { randomUUID } from "node:crypto";
import { expect, inject, test } from "vitest";
import { cliFor, scratchFile, wicket } from "../support/cli.ts";
import { mockServer, tool } from "../support/mock-server.ts";
import { newWorkspace } from "../support/workspace.ts";

const newName = () => `s${randomUUID().slice(0, 8)}`;
const jsonLines = (rows) => scratchFile("tools.jsonl", rows.map((row) => JSON.stringify(row)).join("\n"));
const page = async (path) => (await fetch(`${inject("gateway").url}/tools/${path}.json`)).json();

test("rows are grouped by their server, keep their credit, and can be imported again", async () => {
  const [wiki, shop, rest] = [newName(), newName(), newName()];
  const file = jsonLines([
    { server: wiki, ...tool("get_page"), source_repo: "acme/wiki", licence: "MIT" },
    { server: shop, ...tool("refund_order") },
    { server: wiki, ...tool("delete_page"), source_repo: "acme/wiki", licence: "MIT" },
    tool("get_time"),
  ]);
  expect(await wicket(`catalog import ${file}`)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("--server"),
  });
  expect((await wicket(`catalog import ${file} --server ${rest}`)).stdout).toContain(
    `[1/3] ${wiki}: 2 tools (2 added)`,
  );
  expect((await page(wiki)).credits).toEqual([{ source_repo: "acme/wiki", licence: "MIT" }]);
  expect((await page(`${wiki}/get-page`)).definition).toEqual(tool("get_page"));

  const { json } = await wicket(`catalog import ${file} --server ${rest} --json`);
  expect(json.servers.map(({ name, changes }) => [name, changes.unchanged])).toEqual([
    [wiki, 2],
    [shop, 1],
    [rest, 1],
  ]);
});

test("a server that is refused does not stop the others", async () => {
  const [bad, good] = [newName(), newName()];
  const rows = [
    { server: bad, ...tool("a", "One") },
    { server: bad, ...tool("a", "Two") },
    { server: good, name: "a" },
  ];
  const { status, stderr } = await wicket(`catalog import ${jsonLines(rows)}`);
  expect([status, stderr]).toEqual([1, expect.stringContaining(`${bad} was not imported. Two different tools`)]);
  expect([(await page(bad)).error.code, (await page(good)).summary.tools]).toEqual(["not_found", 1]);
});

test("5,000 tools are imported though they exceed one request", async () => {
  const name = newName();
  const _meta = { note: "a".repeat(900) };
  const file = jsonLines(Array.from({ length: 5000 }, (_, index) => ({ name: `get_${index}`, _meta })));
  const { json } = await wicket(`catalog import ${file} --server ${name} --json`);
  expect(json.servers).toMatchObject([{ summary: { tools: 5000 } }]);
  expect((await page(`${name}/get-4999`)).definition._meta).toEqual(_meta);
});

test("a live server cannot choose its name in the catalogue, and only its origin is shown", async () => {
  const [name, other] = [newName(), newName()];
  const { url } = await mockServer([tool("get_page", "Get a page.", { server: other })]);
  expect((await wicket(`catalog import ${url}`)).status).toBe(2);
  expect((await wicket(`catalog import ${url}?key=secret-key --server ${name}`)).status).toBe(0);
  expect((await page(name)).source).toEqual({ kind: "url", url: new URL(url).origin });
  expect((await page(other)).error.code).toBe("not_found");
});

test("a server is published, listed, searched and removed, and its text cannot drive the terminal", async () => {
  const name = newName();
  const cli = cliFor(await newWorkspace({ servers: { main: await mockServer(["system_release_memory"]) } }));
  expect((await cli.must(`catalog publish main --as ${name}`)).stdout).toContain(`/tools/${name}`);
  expect((await cli.must("catalog list")).stdout).toMatch(new RegExp(`^${name} +[A-F] +1 `, "m"));
  expect((await cli.must(`catalog search release memory --server ${name}`)).stdout).toMatch(
    /system_release_memory +Execute/,
  );

  await cli.must(`catalog import ${jsonLines([tool("get\x1b[2J\nforged")])} --server ${name}`);
  expect((await cli.must(`catalog search --server ${name}`)).stdout).toContain("get\\u001b[2J\\u000aforged");

  expect((await cli(`catalog remove ${name}`)).stderr).toContain("Add --yes");
  await cli.must(`catalog remove ${name} --yes`);
  expect((await cli(`catalog remove ${name} --yes`)).status).toBe(1);
});
