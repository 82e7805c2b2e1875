// Runs the conformance suite's client authorization scenarios, with the gateway as the client. Arguments narrow them.
import { execFile } from "node:child_process";
import { tmpdir } from "node:os";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { startGateway } from "../support/gateway.ts";

const SUITE = fileURLToPath(
  new URL("dist/index.js", import.meta.resolve("@modelcontextprotocol/conformance/package.json")),
);
const CLIENT = fileURLToPath(new URL("oauth-client.ts", import.meta.url));

/** docs/oauth-servers.md gives the reasons. */
const NOT_APPLICABLE = [
  "basic-cimd",
  "2025-03-26-oauth-endpoint-fallback",
  "enterprise-managed-authorization",
  "dpop",
  "dpop-nonce",
  "wif-jwt-bearer",
];

const gateway = await startGateway();
const env = { ...process.env, WICKET_URL: gateway.url, WICKET_TOKEN: gateway.adminToken };
const suite = (...args) =>
  promisify(execFile)(process.execPath, [SUITE, ...args], { cwd: tmpdir(), env, timeout: 90_000 }).catch(
    (failed) => failed,
  );

try {
  const listed = Array.from((await suite("list")).stdout.matchAll(/- auth\/(\S+)/g), ([, name]) => name);
  const scenarios =
    process.argv.length > 2 ? process.argv.slice(2) : listed.filter((name) => !NOT_APPLICABLE.includes(name));
  let passed = 0;
  for (const scenario of scenarios) {
    const { code, stdout, stderr } = await suite(
      "client",
      "--command",
      `${process.execPath} ${CLIENT}`,
      "--scenario",
      `auth/${scenario}`,
    );
    if (code === undefined) passed++;
    else
      console.log(
        `FAILED ${scenario}\n${(stdout + stderr)
          .split("\n")
          .filter((line) => /FAIL|WARN|Error:/.test(line))
          .join("\n")}`,
      );
  }
  console.log(`Client authorization: ${passed} of ${scenarios.length}`);
  if (passed < scenarios.length || passed === 0) process.exitCode = 1;
} finally {
  await gateway.stop();
}
