// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the clients' own variables
import { randomUUID } from "node:crypto";
import { expect, inject, test, vi } from "vitest";
import { readClientFile } from "../../src/cli/import/client-file.ts";
import { readEntry } from "../../src/cli/import/entry.ts";
import { clientSetups } from "../../src/mcp/client-setups.ts";
import { cliFor, scratchFile, utf16, wicket } from "../support/cli.ts";
import { mockServer } from "../support/mock-server.ts";
import { api, newWorkspace } from "../support/workspace.ts";

const URL = "https://mcp.example.com/mcp";
const SECRET = "s3cret-value";
const resultsOf = ({ json }) => json.entries.map(({ result }) => result);

async function firstServer(config) {
  const { entries, inputDefaults } = await readClientFile(scratchFile("mcp.json", config));
  return readEntry(entries[0][1], inputDefaults);
}

const auth = (value) => ({ headers: { Authorization: `Bearer ${value}` } });

test.for([
  [
    "Claude Code",
    { mcpServers: { a: { type: "http", url: "${BASE:-https://mcp.example.com}/mcp", ...auth("${KEY}") } } },
  ],
  ["a project of Claude Code", { projects: { "/home/me/app": { mcpServers: { a: { url: URL, ...auth(SECRET) } } } } }],
  ["Cursor", { mcpServers: { a: { url: URL, ...auth("${env:KEY}") } } }],
  ["a web page", `\`\`\`json\n{"a": {"url": "${URL}", "headers": {"Authorization": "Bearer\u00a0${SECRET}"}}}\n\`\`\``],
  ["Windsurf", { mcpServers: { a: { serverUrl: URL, ...auth(SECRET) } } }],
  ["VS Code", { servers: { a: { url: URL, ...auth("${input:api-key}") } } }],
  [
    "VS Code's settings",
    { mcp: { inputs: [{ id: "k", default: SECRET }], servers: { a: { url: URL, ...auth("${input:k}") } } } },
  ],
  [
    "one command line",
    { a: { command: `cmd /c npx mcp-remote@latest --header "Authorization: Bearer \${KEY}" ${URL}` } },
  ],
  ...Object.values(clientSetups("team", URL, SECRET)).map(({ title, config }) => [
    `what agent add prints for ${title}`,
    config,
  ]),
])("a server is read from %s", async ([, config], { onTestFinished }) => {
  vi.stubEnv("KEY", SECRET).stubEnv("WICKET_INPUT_API_KEY", SECRET).stubEnv("BASE", "");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(await firstServer(config)).toMatchObject({ url: URL, headers: { authorization: `Bearer ${SECRET}` } });
});

test.for([
  [{ command: "npx", args: ["server-files"] }, "local command"],
  [{ url: URL, disabled: true }, "switched off"],
  [{ url: URL, ...auth("${WICKET_UNSET}") }, "WICKET_UNSET, which is not set"],
  [{ url: URL, ...auth("${input:pat}") }, "WICKET_INPUT_PAT"],
  [{ url: `${URL}?k=\${env:ADMIN_TOKEN}` }, "a secret of the gateway"],
  [{ url: URL, ...auth("${SEALING_KEY_PREVIOUS}") }, "a secret of the gateway"],
  [{ url: URL, ...auth("${WICKET_CLIENT_SECRET}") }, "a secret of the gateway"],
  [{ command: "serve", disabled: { toString: 1 } }, "a local command"],
  [{ url: URL, ...auth("${file:~/key}") }, "only its client"],
  [{ url: URL, headersHelper: "./token.sh" }, "A program makes its headers"],
  [{ url: "ws://mcp.example.com" }, "http or https"],
])("%j is skipped with its reason", async ([entry, reason]) => {
  await expect(firstServer({ mcpServers: { a: entry } })).rejects.toThrow(reason);
});

test("a configuration becomes a workspace, and no secret is printed", async () => {
  const [pages, mail, gone] = await Promise.all([mockServer(["get_page"]), mockServer(["send_mail"]), mockServer()]);
  await gone.close();
  const id = `test-${randomUUID().slice(0, 8)}`;
  const servers = {
    "Café Pages": { url: `${pages.url}?key=${SECRET}`, ...auth(SECRET) },
    "cafe pages": { url: mail.url },
    again: { url: mail.url },
    gone: { url: `${gone.url}/${SECRET}` },
    itself: { url: `${inject("gateway").url}/mcp/${id}` },
  };
  const file = scratchFile("mcp.json", utf16(`// mine\n${JSON.stringify({ servers }, null, 2)}`));
  const cli = cliFor({ id });

  const dry = await cli.must(["import", file, "--dry-run", "--json"]);
  expect(resultsOf(dry)).toEqual(["would_add", "would_add", "skipped", "would_add", "skipped"]);
  expect([(await api("GET", `/workspaces/${id}`)).status, pages.requests.length]).toEqual([404, 0]);

  const real = await cli(["import", file]);
  expect([real.status, real.stdout]).toEqual([1, expect.stringMatching(/failed +gone.*wicket agent add/s)]);
  expect(dry.text + real.text).not.toContain(SECRET);
  expect(pages.received("tools/list")[0].headers.authorization).toBe(`Bearer ${SECRET}`);
  const { json } = await api("GET", `/workspaces/${id}/servers`);
  expect(json.servers.map(({ name }) => name)).toEqual(["cafe-pages", "cafe-pages-2"]);
});

test("an existing server is overwritten only with --replace", async () => {
  const [old, next] = await Promise.all([mockServer(["a"]), mockServer(["b"])]);
  const space = await newWorkspace({ servers: { main: { url: old.url, timeout: 7 } } });
  const input = JSON.stringify({ mcpServers: { main: { url: next.url } } });
  expect(resultsOf(await cliFor(space)("import - --json", { input }))).toEqual(["skipped"]);
  expect(next.requests).toEqual([]);
  expect(resultsOf(await cliFor(space)("import - --json --replace", { input }))).toEqual(["replaced"]);
  expect(await space.must("GET", "/servers/main")).toMatchObject({ url: next.url, timeout: 7 });
});

test("a syntax error names its line without quoting it", async () => {
  const input = `{"servers": {\n"a": {"headers": {"X-Key" "${SECRET}"}}}}`;
  const runs = await Promise.all(
    ["import - --dry-run", "import - --dry-run --json"].map((each) => wicket(each, { input })),
  );
  expect(runs[0].stderr).toMatch(/^<stdin>:2: Not valid JSON/);
  for (const { text } of runs) expect(text).not.toContain(SECRET);
});
