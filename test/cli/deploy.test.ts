import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { scratchFile } from "../support/cli.ts";
import { mockCloudflare } from "../support/cloudflare-api.ts";
import { WICKET } from "../support/gateway.ts";
import { inProject } from "../support/wrapped-gateway.ts";

/** Runs a script in an empty folder, as on another machine, with no login but the token that it is given. */
async function run({ url }, args, { token = "a-token", variables } = {}) {
  const cwd = mkdtempSync(join(tmpdir(), "wicket-deploy-test-"));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    CI: "1",
    WRANGLER_HIDE_BANNER: "true",
    WRANGLER_CACHE_DIR: join(cwd, "cache"),
    CLOUDFLARE_API_BASE_URL: url,
    ...(token && { CLOUDFLARE_API_TOKEN: token }),
    ...variables,
  };
  const done = await promisify(execFile)(process.execPath, args, { cwd, env, timeout: 80_000 }).catch(
    (failed) => failed,
  );
  return { status: done.code ?? 0, stdout: done.stdout, stderr: done.stderr, cwd };
}

async function deploy(cloudflare, args = [], options = {}) {
  const done = await run(cloudflare, [WICKET, "deploy", "--json", ...args], options);
  return { ...done, json: JSON.parse(done.stdout), files: readdirSync(done.cwd) };
}

const hostsOf = ({ domains }) => domains.map(({ hostname }) => hostname).sort();

test("the first deploy makes the secrets and the namespaces, and a later one replaces nothing", {
  timeout: 180_000,
}, async () => {
  const cloudflare = await mockCloudflare();
  const first = await deploy(cloudflare);
  expect(first.json, first.stderr).toMatchObject({
    url: "https://wicket.example.workers.dev",
    created: ["ADMIN_TOKEN", "SEALING_KEY"],
  });
  const saved = JSON.parse(readFileSync(first.json.secrets_file, "utf8"));
  expect([cloudflare.secrets, statSync(first.json.secrets_file).mode & 0o777]).toEqual([saved, 0o600]);
  expect(first.stderr).not.toContain(saved.SEALING_KEY);
  expect(
    cloudflare.bindings
      .filter(({ type }) => type === "kv_namespace")
      .map(({ name }) => name)
      .sort(),
  ).toEqual(["OAUTH_KV", "POLICIES"]);
  const imported = Array.from(cloudflare.script.matchAll(/"\.\/([\w-]+\.mjs)"/g), ([, name]) => name);
  expect([imported.length > 1, cloudflare.modules]).toEqual([true, expect.arrayContaining(imported)]);

  delete cloudflare.secrets.ADMIN_TOKEN;
  const second = await deploy(cloudflare);
  expect(second.json.created, second.stderr).toEqual(["ADMIN_TOKEN"]);
  expect([cloudflare.secrets.SEALING_KEY, cloudflare.namespaces.length, cloudflare.uploads]).toEqual([
    saved.SEALING_KEY,
    2,
    2,
  ]);
});

test("a copy of the wrangler.toml of 0.1.0 gets the objects that were added since", async () => {
  const present = readFileSync(inProject("wrangler.toml"), "utf8");
  const old = present.replace(/.*"TUNNELS".*\n/, "").replace(/\[\[migrations]]\ntag = "v2".*/s, "");
  expect(old).not.toContain("Tunnel");
  const cloudflare = await mockCloudflare();
  const { status, stderr } = await deploy(cloudflare, ["--config", scratchFile("wrangler.toml", old)]);
  expect(status, stderr).toBe(0);
  expect(cloudflare.bindings.filter(({ class_name }) => class_name === "Tunnel")).toMatchObject([{ name: "TUNNELS" }]);
  expect(
    cloudflare.migrations.steps.flatMap((step) => step.new_sqlite_classes).filter((name) => name === "Tunnel"),
  ).toHaveLength(1);
});

test("nothing is deployed if the secrets cannot be listed", async () => {
  const cloudflare = await mockCloudflare();
  cloudflare.refusesSecrets = true;
  const { status, json, files } = await deploy(cloudflare);
  expect([status, json.error.message, cloudflare.uploads]).toEqual([3, expect.stringContaining("which secrets"), 0]);
  expect(files).not.toContain(".wicket");
});

test("without a login it says how to get one, and a dry run needs none", async () => {
  const cloudflare = await mockCloudflare();
  expect((await deploy(cloudflare, [], { token: "" })).json.error.message).toContain("wrangler login");
  const dry = await deploy(cloudflare, ["--dry-run"], { token: "" });
  expect([dry.json, cloudflare.requests], dry.stderr).toMatchObject([{ dry_run: true, created: [] }, []]);
});

test("a later deploy keeps the custom domains, the logs, and workers.dev off", { timeout: 240_000 }, async () => {
  const cloudflare = await mockCloudflare();
  await deploy(cloudflare, ["--domain", "mcp.example.com"]);
  const again = await deploy(cloudflare);
  expect([again.json.url, cloudflare.subdomain, hostsOf(cloudflare)], again.stderr).toEqual([
    "https://mcp.example.com",
    { enabled: false, previews_enabled: false },
    ["mcp.example.com"],
  ]);
  expect(cloudflare.observability).toMatchObject({
    enabled: true,
    redact_query_string: true,
    logs: { invocation_logs: false },
  });
  const added = await deploy(cloudflare, ["--domain", "New.example.com"]);
  expect([added.json.url, hostsOf(cloudflare)], added.stderr).toEqual([
    "https://new.example.com",
    ["mcp.example.com", "new.example.com"],
  ]);
});

test("workers.dev stays as it was set in Cloudflare's dashboard", { timeout: 240_000 }, async () => {
  const cloudflare = await mockCloudflare();
  // `wrangler secret put` leaves such a Worker, which has no address yet.
  Object.assign(cloudflare, { uploads: 1, bindings: [{ type: "secret_text", name: "ADMIN_TOKEN" }] });
  const first = await run(cloudflare, [WICKET, "deploy"]);
  expect(first.stdout, first.stderr).toMatch(/WICKET_URL=https:\/\/wicket.example.workers.dev .*\n +wicket doctor\n$/);
  expect(cloudflare.bindings).toContainEqual({ type: "plain_text", name: "ON_CLOUDFLARE", text: "true" });

  cloudflare.subdomain.enabled = false;
  const off = await run(cloudflare, [WICKET, "deploy"]);
  expect([cloudflare.subdomain.enabled, off.stdout]).toEqual([false, expect.stringContaining("workers.dev is off")]);

  cloudflare.subdomain.enabled = true;
  cloudflare.domains.push({ hostname: "mcp.example.com", service: "wicket" });
  const { json } = await deploy(cloudflare);
  expect([cloudflare.subdomain.enabled, json.workers_dev, json.url]).toEqual([true, true, "https://mcp.example.com"]);
});

test.each([
  ["the domains cannot be listed", { refusesDomains: true, uploads: 1 }, [], "Authentication error"],
  [
    "the domain is another Worker's",
    { domains: [{ hostname: "shop.example.com", service: "shop" }] },
    ["--domain", "shop.example.com"],
    'belongs to the Worker "shop"',
  ],
  [
    "the name is another Worker's",
    { uploads: 1, bindings: [{ type: "d1", name: "ORDERS" }] },
    [],
    "is not a Wicket gateway",
  ],
  ["the domain is a URL", {}, ["--domain", "https://mcp.example.com"], "a host name"],
])("nothing is deployed if %s", async (_, state, args, cause) => {
  const cloudflare = Object.assign(await mockCloudflare(), state);
  const { json, files } = await deploy(cloudflare, args);
  expect([json.error?.message, cloudflare.uploads]).toEqual([expect.stringContaining(cause), state.uploads ?? 0]);
  expect(files).not.toContain(".wicket");
});

test("with several accounts it says how to choose one", { timeout: 180_000 }, async () => {
  const cloudflare = await mockCloudflare();
  const [{ id }] = cloudflare.accounts;
  cloudflare.accounts.unshift({ id: "f".repeat(32), name: "Other" });
  expect((await deploy(cloudflare)).json.error.message).toMatch(new RegExp(`CLOUDFLARE_ACCOUNT_ID.*${id}`));
  const chosen = await deploy(cloudflare, [], { variables: { CLOUDFLARE_ACCOUNT_ID: id } });
  expect([chosen.status, cloudflare.uploads], chosen.stderr).toEqual([0, 1]);
});

test("the manual's commands rotate the key of a gateway that has its own name", async () => {
  const cloudflare = Object.assign(await mockCloudflare("staging"), { uploads: 1, secrets: { SEALING_KEY: "old" } });
  const keys = { SEALING_KEY: "new", SEALING_KEY_PREVIOUS: "old" };
  const words = { NAME: "staging", "keys.json": scratchFile("keys.json", keys) };
  const manual = readFileSync(inProject("docs/deploy.md"), "utf8");
  const secrets = [];
  for (const [, command] of manual.matchAll(/npm run wrangler -- (secret (?:bulk|delete) [^`\n]+)/g)) {
    const args = [...command.split(" ").map((word) => words[word] ?? word), "--config", inProject("wrangler.toml")];
    await run(cloudflare, [inProject("bin/run.js"), "wrangler", ...args]);
    secrets.push({ ...cloudflare.secrets });
  }
  expect(secrets).toEqual([keys, { SEALING_KEY: "new" }]);
});
