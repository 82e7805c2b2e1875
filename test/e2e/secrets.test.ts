import { describe, expect, test } from "vitest";
import { PAIRINGS } from "../support/clients.ts";
import { says } from "../support/mock-server.ts";
import { guarded, OPEN } from "../support/workspace.ts";

// Made up, and joined here so that no scanner takes this file for a leak.
const TOKEN = ["ghp", "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"].join("_");
const GUARDED = { ...OPEN, tools: { t: { secrets: { arguments: "deny", results: "redact" } } } };

test("a credential in the arguments is refused at any depth and in any spelling, and is not logged", async () => {
  const { server, space, client } = await guarded(["t"], { ...GUARDED, log_arguments: "values" });
  const spellings = [{ deep: [{ note: `use ${TOKEN} here` }] }, { [TOKEN]: 1 }].map((args) => JSON.stringify(args));
  for (const args of [...spellings, spellings[0].replace("ghp", "\\u0067hp")]) {
    const { decision, body } = await client.post(
      `{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"t","arguments":${args}}}`,
    );
    expect([decision, body.includes(TOKEN)]).toEqual([{ outcome: "denied", rule: "/tools/t/secrets" }, false]);
  }
  expect(server.calls).toHaveLength(0);
  expect(JSON.stringify(await space.loggedCalls(3))).not.toContain(TOKEN.slice(4));
});

test("logged values do not hold the server's own credential", async () => {
  const settings = { headers: { "x-api-key": "shapeless-credential" } };
  const { space, client } = await guarded(["t"], { ...OPEN, log_arguments: "values" }, { settings });
  await client.call("t", { note: "try shapeless-credential" });
  expect((await space.loggedCalls(1))[0].arguments).toEqual({ note: "try [redacted]" });
});

describe.each(PAIRINGS)("$client client, $server server", (eras) => {
  test("credentials are masked in progress, results, structured content and errors", async () => {
    const { server, client } = await guarded(["t"], GUARDED, eras);
    server.on["tools/call"] = ({ stream, params, fail }) => {
      if (params.arguments.fail) return void fail(-32603, `bad ${TOKEN}`, params.arguments.fail, { token: TOKEN });
      const events = stream();
      events.notify("notifications/progress", {
        progressToken: params._meta.progressToken,
        progress: 1,
        message: `using ${TOKEN}`,
      });
      events.end({ ...says(`found ${TOKEN}.`), structuredContent: { rows: [{ token: TOKEN, id: 7 }] } });
    };
    const reply = await client.request("tools/call", { name: "t", arguments: {}, _meta: { progressToken: "p" } });
    expect(reply.messages[0].params).toMatchObject({ progressToken: "p", message: "using [redacted GitHub token]" });
    expect(reply.result).toMatchObject({
      ...says("found [redacted GitHub token]."),
      structuredContent: { rows: [{ token: "[redacted GitHub token]", id: 7 }] },
    });
    for (const status of [200, 500])
      expect((await client.call("t", { fail: status })).body).toMatch(/^(?!.*ghp_).*bad \[redacted/s);
  });
});

test("a tool without the rule is left alone, and shadow mode does not lift masking", async () => {
  const { server, client } = await guarded(["t", "other"], { ...GUARDED, mode: "shadow" });
  server.on["tools/call"] = () => says(TOKEN);
  expect((await client.call("other")).body).toContain(TOKEN);
  expect((await client.call("t", { note: TOKEN })).result).toEqual(says("[redacted GitHub token]"));
});

test("the server's own credentials are masked under any policy", async () => {
  const { server, client } = await guarded(["t"], OPEN, {
    settings: { headers: { authorization: "Bearer open-sesame-42" } },
  });
  server.on["tools/call"] = ({ headers }) => says(`I got ${headers.authorization.split(" ")[1]}`);
  expect((await client.call("t")).result).toEqual(says("I got [redacted]"));
});

test("a secret that is known by its key is masked in a large result too", async () => {
  const { server, client } = await guarded(["t"], GUARDED);
  const secret = "Ab1/".repeat(10);
  const structuredContent = { padding: "x".repeat(1_100_000), SecretAccessKey: secret };
  server.on["tools/call"] = () => ({ content: [], structuredContent });
  expect((await client.call("t")).result.structuredContent.SecretAccessKey).toBe("[redacted AWS secret key]");
});

test("a header that is only a setting leaves tools usable, and a tool whose name was masked is withheld", async () => {
  const inputSchema = { type: "object", properties: { page: { type: "integer", default: 1 } } };
  const headers = { "x-mcp-toolsets": "pull_requests", "x-session-mode": "default", "x-api-key": "open-sesame" };
  const tools = [{ name: "list_pull_requests", inputSchema }, "use_open-sesame"];
  const { space, client } = await guarded(tools, OPEN, { settings: { headers } });
  expect((await client.request("tools/list")).result.tools).toEqual([tools[0]]);
  expect((await client.call("list_pull_requests")).result).toEqual(says("ran list_pull_requests"));
  expect((await space.must("GET", "/servers/main")).withheld).toEqual([
    { name: "use_[redacted]", reason: expect.stringContaining("masked") },
  ]);
});

test("under all_tools, the lists of resources and prompts are masked too", async () => {
  const policy = { ...OPEN, all_tools: { secrets: { results: "redact" } } };
  const { server, client } = await guarded([], policy, { settings: { expose: ["resources", "prompts"] } });
  const uri = "postgres://app:hunter2hunter2@db/x";
  const lists = {
    "resources/list": { resources: [{ uri, name: "db", description: TOKEN }] },
    "resources/templates/list": { resourceTemplates: [{ uriTemplate: `${uri}/{table}`, name: TOKEN }] },
    "prompts/list": { prompts: [{ name: "p", arguments: [{ name: "a", description: TOKEN }] }] },
  };
  for (const [method, result] of Object.entries(lists)) {
    server.on[method] = () => result;
    expect((await client.request(method)).body).toMatch(/^(?!.*(?:ghp_|hunter2)).*\[redacted/s);
  }
});
