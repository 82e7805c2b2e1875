// biome-ignore-all lint/suspicious/noTemplateCurlyInString: These are the variables of servers.yaml.
import { existsSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { marked } from "marked";
import { expect, test } from "vitest";
import { cliFor, scratchFile, utf16 } from "../support/cli.ts";
import { mockServer } from "../support/mock-server.ts";
import { guarded, newWorkspace, OPEN } from "../support/workspace.ts";

function folderOf(files) {
  const folder = dirname(scratchFile("README.md"));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}

test("a plan needs no secret, an apply names those that it lacks, and deleting needs --yes", async () => {
  const [space, server] = [await newWorkspace(), await mockServer(["read"])];
  const wicket = cliFor(space);
  const servers = (variable) => utf16(`main:\n  url: ${server.url}\n  headers:\n    X-Key: \${${variable}}\n`);
  const folder = folderOf({ "servers.yml": servers("MAIN_KEY"), "policy.yaml": "default: allow\n" });
  const [plan, empty, greedy] = await Promise.all([
    wicket(`apply ${folder} --plan --exit-code --json`, { env: { MAIN_KEY: "hunter22" } }),
    wicket(`apply ${folder}`, { env: { MAIN_KEY: "" } }),
    wicket(`apply ${folderOf({ "servers.yaml": servers("WICKET_TOKEN") })}`),
  ]);
  expect([plan.status, plan.json]).toMatchObject([1, { applied: false, blockers: [], variables: ["MAIN_KEY"] }]);
  expect([empty.status, empty.stderr]).toEqual([1, expect.stringContaining("MAIN_KEY is not set")]);
  expect([greedy.status, greedy.stderr]).toEqual([1, expect.stringContaining("a secret of the gateway")]);
  expect(server.requests).toEqual([]);

  expect((await wicket.must(`apply ${folder}`, { env: { MAIN_KEY: "hunter22" } })).stdout).toContain("Made 2 changes");
  expect(server.requests[0].headers["x-key"]).toBe("hunter22");
  writeFileSync(join(folder, "servers.yml"), "{}");
  const unasked = await wicket(`apply ${folder} --prune`);
  expect([unasked.status, unasked.stderr]).toEqual([2, expect.stringContaining("delete the server main")]);
  await wicket.must(`apply ${folder} --prune --yes`);
  expect((await space.must("GET", "/servers")).servers).toEqual([]);
});

test("an export asks before it overwrites or removes a file, and settles a conflict", async () => {
  const { space } = await guarded(["read"], "default: deny\n");
  await space.must("PUT", "/policies/old", OPEN);
  const [wicket, folder] = [cliFor(space), join(folderOf({}), "new")];
  await wicket.must(`workspace export --dir ${folder}`);
  await space.setPolicy("default: allow\n");
  await space.must("DELETE", "/policies/old");
  const [conflict, unasked] = await Promise.all([
    wicket(`apply ${folder}`),
    wicket(`workspace export --dir ${folder}`),
  ]);
  expect([conflict.status, conflict.stdout]).toEqual([1, expect.stringContaining("Nothing was changed: 2 conflicts.")]);
  expect([unasked.status, readFileSync(join(folder, "policy.yaml"), "utf8")]).toEqual([2, "default: deny\n"]);

  await wicket.must(`workspace export --dir ${folder} --yes`);
  expect(existsSync(join(folder, "policies/old.json"))).toBe(false);
  expect((await wicket.must(`apply ${folder} --prune`)).stdout).toContain("Nothing changed");
});

test("a server's names stay text in a plan, and a link is not followed", async () => {
  const { space } = await guarded(["<img/src=x>", "[a](//b.example)"], { default: "deny" });
  const wicket = cliFor(space);
  const folder = folderOf({ "policy.yaml": "default: allow\n# ```\n# </details><h1>\u202e\n" });
  const linked = folderOf({});
  symlinkSync(join(folder, "policy.yaml"), join(linked, "policy.yaml"));
  const [plan, text, link] = await Promise.all([
    wicket.must(`apply ${folder} --plan --force --markdown`),
    wicket.must(`apply ${folder} --plan --force`),
    wicket(`apply ${linked} --plan`),
  ]);
  const html = marked.parse(plan.stdout);
  expect(html).toContain("&lt;img");
  expect(html + text.stdout.replace(/</g, "")).not.toMatch(/<img|<a |<h1|\u202e/);
  expect([link.status, link.stderr]).toEqual([1, expect.stringContaining("Links are not followed")]);
});
