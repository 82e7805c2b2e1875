import { expect, test } from "vitest";
import { cliFor, scratchFile } from "../support/cli.ts";
import { mockServer } from "../support/mock-server.ts";
import { newWorkspace } from "../support/workspace.ts";

const policyOf = (name) => `default: allow\n# ${name} ${"é".repeat(450_000)}\n`;

/** Each server has the pins of 5,000 tools that it no longer lists, which are quick to import. */
async function exportOf({ servers, policies }) {
  const { url } = await mockServer(["get_note"]);
  const pin = (_, index) => ({ name: `t${index}`.padEnd(100, "x"), hash: "0".repeat(64), category: "Read" });
  const names = (count) => Array.from({ length: count }, (_, index) => `n${index}`);
  return {
    format: 1,
    settings: { policy_revisions: 5 },
    servers: names(servers).map((name) => ({ name, url, pins: Array.from({ length: 5000 }, pin) })),
    baseline: "default: allow",
    policy: "default: allow",
    policies: Object.fromEntries(names(policies).map((name) => [name, policyOf(name)])),
    agents: [{ name: "laptop", policy: "n0" }],
  };
}

test("the API imports more than 4 MiB in one request", async () => {
  const [document, space] = [await exportOf({ servers: 3, policies: 2 }), await newWorkspace()];
  expect(await space.must("POST", "/import", document)).toMatchObject({ agents: [{ name: "laptop" }], skipped: [] });
  expect((await space.must("GET", "/export")).policies).toEqual(document.policies);
});

test("the command imports what is too large for one request, and only if all of it is valid", async () => {
  const [document, space] = [await exportOf({ servers: 4, policies: 15 }), await newWorkspace()];
  const wicket = cliFor(space);
  const untouched = await space.must("GET", "/export");
  for (const body of [document, { format: 1, destinations: Array(600_000).fill(0) }]) {
    const { status, json } = await space.api("POST", "/import", body);
    expect([status, json.error.message]).toEqual([413, expect.stringContaining("wicket workspace import")]);
  }

  document.servers[3].pins[7].hash = "short";
  const refused = await wicket(`workspace import ${scratchFile("export.json", document)}`);
  expect([refused.status, refused.text]).toEqual([1, expect.stringContaining("/servers/3/pins/7/hash")]);
  expect(await space.must("GET", "/export")).toEqual(untouched);

  document.servers[3].header_names = ["x-key"];
  document.servers[3].pins[7].hash = "0".repeat(64);
  const { json } = await wicket(`workspace import ${scratchFile("export.json", document)} --json`);
  expect(json).toMatchObject({
    agents: [{ name: "laptop" }],
    skipped: [{ path: "/servers/3" }],
    effect: { widens: true },
  });
  const copy = (await wicket.must("workspace export --json")).json;
  expect(copy).toMatchObject({ settings: document.settings, baseline: document.baseline, policies: document.policies });
  expect(copy.servers.map(({ name }) => name)).toEqual(["n0", "n1", "n2"]);
});

test("workspace set takes a number of revisions, or all", async () => {
  const wicket = cliFor(await newWorkspace());
  expect((await wicket.must("workspace set --policy-revisions 3")).text).toContain("3 revisions of each policy");
  expect((await wicket.must("workspace set --policy-revisions all --json")).json.policy_revisions).toBeNull();
  expect((await wicket("workspace set --policy-revisions 0")).status).toBe(2);
});
