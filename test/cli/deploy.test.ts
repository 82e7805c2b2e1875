import { execFile } from "node:child_process";
import { mkdtempSync, readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { mockCloudflare } from "../support/cloudflare-api.ts";
import { WICKET } from "../support/gateway.ts";

/** Runs `wicket deploy` in an empty folder, with no login but the token that it is given. */
async function deploy({ url }, args = [], token = "a-token") {
  const cwd = mkdtempSync(join(tmpdir(), "wicket-deploy-test-"));
  onTestFinished(() => rmSync(cwd, { recursive: true, force: true }));
  const env = {
    PATH: process.env.PATH,
    HOME: cwd,
    CI: "1",
    CLOUDFLARE_API_BASE_URL: url,
    ...(token && { CLOUDFLARE_API_TOKEN: token }),
  };
  const done = await promisify(execFile)(process.execPath, [WICKET, "deploy", "--json", ...args], {
    cwd,
    env,
    timeout: 80_000,
  }).catch((failed) => failed);
  return { status: done.code ?? 0, json: JSON.parse(done.stdout), stderr: done.stderr, files: readdirSync(cwd) };
}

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

test("nothing is deployed if the secrets cannot be listed", async () => {
  const cloudflare = await mockCloudflare();
  cloudflare.refusesSecrets = true;
  const { status, json, files } = await deploy(cloudflare);
  expect([status, json.error.message, cloudflare.uploads]).toEqual([3, expect.stringContaining("which secrets"), 0]);
  expect(files).not.toContain(".wicket");
});

test("without a login it says how to get one, and a dry run needs none", async () => {
  const cloudflare = await mockCloudflare();
  expect((await deploy(cloudflare, [], "")).json.error.message).toContain("wrangler login");
  const dry = await deploy(cloudflare, ["--dry-run"], "");
  expect([dry.json, cloudflare.requests], dry.stderr).toMatchObject([{ dry_run: true, created: [] }, []]);
});
