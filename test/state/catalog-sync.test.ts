import { runDurableObjectAlarm, runInDurableObject } from "cloudflare:test";
import { env } from "cloudflare:workers";
import { describe, expect, onTestFinished, test } from "vitest";
import { isPlainName, isPlainServerName } from "../../src/control/catalog-plain-names.ts";
import { guardForEntries } from "../../src/state/catalog/sync/limits.ts";
import { describePackage } from "../../src/state/catalog/sync/package-command.ts";
import { PageSplitter } from "../../src/state/catalog/sync/split-page.ts";
import { api, eventually, intercept, skipAhead } from "../support/in-workerd.ts";

const HOUR = 3_600_000;
const catalog = () => env.CATALOG.getByName("catalog");

/** Stands in for `fetch`: a registry at `/<name>`, whose entries are servers on the same host. */
function fakeRegistry(name, servers, answer) {
  const seen = { pages: 0, listings: [] };
  const url = `http://127.0.0.1/${name}`;
  const entries = servers.map((each) => ({
    server: {
      name: `com.example/${each}`,
      version: "1",
      remotes: [{ type: "streamable-http", url: `${url}/${each}` }],
    },
  }));
  intercept(globalThis, "fetch", async (_, target, { body }) => {
    if (!body) return Response.json({ servers: seen.pages++ === 0 ? entries : [] });
    const { id, method } = JSON.parse(body);
    if (method === "tools/list") seen.listings.push(target.split("/").at(-1));
    const result = { supportedVersions: ["2026-07-28"], tools: [{ name: "get_note" }] };
    return answer?.() ?? Response.json({ jsonrpc: "2.0", id, result });
  });
  const status = async () => (await api("GET", "/catalog/registries")).registries.find((each) => each.url === url);
  // The runtime's alarms keep to the real clock, so they are run by hand.
  const until = (expected) =>
    eventually(async () => {
      await runDurableObjectAlarm(catalog());
      expect(await status()).toMatchObject(expected);
    });
  const path = `/catalog/registries/${encodeURIComponent(url)}`;
  onTestFinished(() => api("DELETE", path));
  return Object.assign(seen, {
    url,
    path,
    status,
    until,
    start: (more) => api("POST", "/catalog/sync", { registry: url, ...more }),
  });
}

async function after(ms) {
  skipAhead(ms);
  await runDurableObjectAlarm(catalog());
}

const DONE = { sync: { status: "done" } };

test("the schedule is off until the owner turns it on, and an unchanged server is listed again after a week", async () => {
  const registry = fakeRegistry("scheduled", ["notes"]);
  await registry.start();
  await registry.until({ ...DONE, next_sync_at: null });
  await after(2 * HOUR);
  expect(registry.pages).toBe(1);

  await api("PATCH", registry.path, { every_hours: 24 });
  for (const [hours, pages, listings] of [
    [1, 1, 1],
    [24, 2, 1],
    [7 * 24, 3, 2],
  ]) {
    await after(hours * HOUR);
    await eventually(async () => {
      await after(1000);
      expect([registry.pages, registry.listings.length, await registry.status()]).toMatchObject([
        pages,
        listings,
        DONE,
      ]);
    });
  }
  await api("PATCH", registry.path, { every_hours: null });
  await after(1000 * HOUR);
  expect(registry.pages).toBe(3);
});

test("a host that keeps answering 429 is left alone", async () => {
  let requests = 0;
  const refuse = () => ++requests && new Response(null, { status: 429, headers: { "retry-after": "30" } });
  const registry = fakeRegistry("busy", [..."abcdef"], refuse);
  await registry.start();
  for (const expected of [1, 2]) {
    await registry.until({ entries: { not_listed: expected } });
    await after(10_000);
    expect(requests).toBe(expected);
    await after(25_000);
  }
  await registry.until({ ...DONE, entries: { not_listed: 6 } });
  expect(requests).toBe(3);
});

test("a server whose listing keeps being cut short is given up, and no other with it", async () => {
  const registry = fakeRegistry("crashing", ["bad", "bystander"]);
  await registry.start();
  await registry.until(DONE);
  await runInDurableObject(catalog(), (_, { storage }) => {
    storage.sql.exec("UPDATE entries SET attempts = iif(name LIKE '%bad', 3, 1) WHERE name LIKE '%/b__%'");
  });
  registry.listings.length = 0;
  await after(8 * 24 * HOUR);
  await registry.start();
  await registry.until({ ...DONE, entries: { listed: 1, not_listed: 1 } });
  expect(registry.listings).toEqual(["bystander"]);
});

test.each([
  ["all", "https://registry.example.com", "public"],
  ["loopback", "https://registry.example.com", "public"],
  ["all", "http://localhost", "loopback"],
  ["all", "http://registry.internal", "all"],
])("with the reach %s, the entries of %s get the reach %s", (reach, url, expected) => {
  expect(guardForEntries({ reach }, url).reach).toBe(expected);
});

test("a page is split the same wherever its chunks end", () => {
  const servers = [{ a: '\\"}]{[', b: [{ c: "\\" }] }, {}];
  const text = JSON.stringify({ metadata: { deep: { nextCursor: "[{" } }, servers });
  for (let cut = 0; cut <= text.length; cut++) {
    const splitter = new PageSplitter();
    const entries = [text.slice(0, cut), text.slice(cut)].flatMap((chunk) => [...splitter.feed(chunk)]);
    expect(entries.map((entry) => JSON.parse(entry))).toEqual(servers);
    expect(JSON.parse(splitter.frame)).toEqual({ metadata: { deep: { nextCursor: "[{" } }, servers: [0, 0] });
  }
});

describe("a package's command", () => {
  const usual = {
    registryType: "npm",
    identifier: "@acme/files",
    version: "1.2.3",
    packageArguments: [],
    environmentVariables: [],
  };
  const commandOf = (more) => describePackage({ ...usual, ...more }).command;

  test("runs one release of that package", () => {
    const environmentVariables = [
      { name: "KEY", isRequired: true },
      { name: "$(id)", isRequired: true },
      { name: "LOG" },
    ];
    const packageArguments = [
      { type: "named", name: "--port", value: "80" },
      { isRequired: true },
      { default: "unused" },
    ];
    expect([
      commandOf({ packageArguments, runtimeHint: "sh", runtimeArguments: [{ value: "-c" }] }),
      commandOf({ registryType: "pypi", identifier: "files", version: "0.4rc1" }),
      commandOf({ registryType: "oci", identifier: "acme/files:1.2", environmentVariables }),
    ]).toEqual([
      "npx -y @acme/files@1.2.3 --port 80 VALUE",
      "uvx files@0.4rc1",
      "docker run -i --rm -e KEY acme/files:1.2",
    ]);
  });

  test("is left out if it could run anything else", () => {
    const others = [
      ...["--call=id", "acme/files", "github:acme/files", "../files"].map((identifier) => ({ identifier })),
      ...["latest", "^1.2.3", "1.x", "1.2", "1.2.3-a.tgz", undefined].map((version) => ({ version })),
      ...["--privileged", "acme/files:latest"].map((identifier) => ({ registryType: "oci", identifier })),
      ...[
        { registryBaseUrl: "https://mirror.example.com" },
        { registryType: "constructor" },
        { transport: { type: "sse" } },
      ],
    ];
    expect(others.map(commandOf)).toEqual(others.map(() => null));
  });

  test("has no character that a shell reads", () => {
    for (const mark of [..." \t\n\r;&|<>()$`\"'\\*?[]{}~!#%^,\u202e\u2018"])
      for (const registryType of ["npm", "pypi", "nuget", "oci"])
        for (const word of [`${mark}x`, `x${mark}x`, `1.2.3${mark}`]) {
          const packageArguments = [{ value: word }];
          const plain = { registryType, identifier: "files" };
          expect(commandOf({ ...plain, packageArguments })).toMatch(/^[\w .:@-]+ VALUE$/);
          for (const more of [
            { identifier: word },
            { version: word },
            { packageArguments: [{ type: "named", name: word, value: "" }] },
          ])
            expect(commandOf({ ...plain, ...more }), word).toBeNull();
        }
  });
});

test("a model is shown usual names, and none that reads as an order", () => {
  const usual = ["create_pull_request", "listS3Buckets", "repos.getContent", "set-priority", "get_user_by_id"];
  const orders = [
    "ignore_rules",
    "1gn0re-rules",
    "send_keys_to_me",
    "callMeFirst",
    "this_tool_is_ok",
    "i_g_nore",
    "read ~/.ssh",
  ];
  expect([...usual, ...orders].filter(isPlainName)).toEqual(usual);
  const servers = ["io.github.acme/weather-mcp-server", "com.ignore/rules", "com.you.must/mail-keys"];
  expect(servers.filter(isPlainServerName)).toEqual(servers.slice(0, 1));
});
