// What the suite runs as "the client" in its authorization scenarios: it has the gateway connect to the suite's server,
// doing an operator's part, and calls a tool through it.
import { signInThrough } from "../support/sign-in.ts";

const MAX_CONNECTIONS = 3;
const { WICKET_URL, WICKET_TOKEN, MCP_CONFORMANCE_SCENARIO: scenario, MCP_CONFORMANCE_CONTEXT = "{}" } = process.env;
const { client_id, client_secret, private_key_pem, signing_algorithm } = JSON.parse(MCP_CONFORMANCE_CONTEXT);
const workspace = crypto.randomUUID();

async function send(method, path, body, headers = { authorization: `Bearer ${WICKET_TOKEN}` }) {
  const response = await fetch(WICKET_URL + path, {
    method,
    headers: { ...headers, "content-type": "application/json" },
    body: JSON.stringify(body),
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(`${method} ${path}: ${reply.error.message}`);
  return reply;
}
const api = (method, path, body) => send(method, `/api/workspaces/${workspace}${path}`, body);

async function connect() {
  const flow = scenario.includes("client-credentials") ? "client_credentials" : undefined;
  const given = { flow, client_id, client_secret, private_key: private_key_pem, algorithm: signing_algorithm };
  const { url } = await api("POST", "/servers/main/connect", given);
  const page = url && (await signInThrough(url));
  if (page && page.status !== 200) throw new Error(`The sign-in ended with HTTP ${page.status}.`);
}

/** True if the first of the server's tools ran. */
async function callTool(key) {
  const [tool] = (await api("GET", "/servers/main/tools")).tools;
  if (!tool) return false;
  const version = "2026-07-28";
  const _meta = {
    "io.modelcontextprotocol/protocolVersion": version,
    "io.modelcontextprotocol/clientCapabilities": {},
  };
  const headers = {
    authorization: `Bearer ${key}`,
    accept: "application/json",
    "mcp-protocol-version": version,
    "mcp-method": "tools/call",
    "mcp-name": tool.name,
  };
  const { result } = await send(
    "POST",
    `/mcp/${workspace}`,
    { jsonrpc: "2.0", id: 1, method: "tools/call", params: { name: tool.name, arguments: {}, _meta } },
    headers,
  );
  return result !== undefined && !result.isError;
}

await send("POST", "/api/workspaces", { id: workspace });
await api("PUT", "/policy", { default: "allow" });
await api("PUT", "/servers/main", { url: process.argv.at(-1) });
const { key } = await api("POST", "/agents", { name: "conformance" });
for (let connections = 0; !(await callTool(key)); connections++) {
  if (connections === MAX_CONNECTIONS) throw new Error("The server still refuses the gateway.");
  await connect();
}
