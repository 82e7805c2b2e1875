import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startGateway, WICKET } from "../support/gateway.ts";
import { api, eventually } from "../support/workspace.ts";

const wicket = (...args) =>
  promisify(execFile)(process.execPath, [WICKET, ...args], { timeout: 60_000 }).catch((failed) => failed);

test("the demo shows each rule, keeps its key and the user's policy over a restart, and Ctrl-C ends everything", async () => {
  const gateway = await startGateway({ demo: true });
  onTestFinished(gateway.stop);
  const { demo } = gateway.started;
  const { summary, connect } = await (await fetch(`${gateway.url}/tools/panel.json`)).json();
  expect([summary.tools, connect.url]).toEqual([8, expect.stringMatching(/^http:\/\/127.0.0.1:\d+\/mcp$/)]);

  const { stdout } = await wicket("demo", demo.url, demo.key);
  for (const line of [
    /ran: alice/,
    /call 10: ran/,
    /call 11: refused: Rate limit/,
    /Unknown tool/,
    /Sunday maintenance/,
    /does not allow "site_create"/,
    /refused: This call needs a person's approval.*"collector@attacker.example".*"support_inbox"/,
    /colleague.*\n.*ran: Sent/,
  ]) {
    expect(stdout).toMatch(line);
  }

  const { steps } = JSON.parse((await wicket("demo", demo.url, demo.key, "--json")).stdout);
  expect(steps[0]).toMatchObject({ tool: "sessions", answers: [expect.stringContaining("ran: alice")] });

  const samePort = await wicket("start", "--port", new URL(gateway.url).port, "--state", gateway.state);
  expect([samePort.code, samePort.stderr]).toEqual([2, expect.stringMatching(/Port \d+ is already in use/)]);
  const sameState = await wicket("start", "--port", "0", "--state", gateway.state);
  expect([sameState.code, sameState.stderr]).toEqual([2, expect.stringContaining("Another Wicket is running")]);

  await api("PUT", "/workspaces/demo/policy", "default: deny # mine", { gateway });
  await api("PUT", "/catalog/servers/panel", { tools: [{ name: "mine" }] }, { gateway });
  process.kill(-gateway.pid, "SIGINT");
  await eventually(() => expect(fetch(`${gateway.url}/healthz`)).rejects.toThrow());
  await gateway.crash();

  await gateway.launch();
  expect(gateway.started.demo).toEqual(demo);
  expect((await (await fetch(`${gateway.url}/tools/panel.json`)).json()).tools).toMatchObject([{ name: "mine" }]);
  expect((await api("GET", "/workspaces/demo/policy", undefined, { gateway })).json.text).toBe("default: deny # mine");
});
