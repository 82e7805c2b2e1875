const API_TIMEOUT_MS = 30_000;

/** Makes a workspace that passes everything on to one server. Returns its MCP endpoint and an agent's key. */
export async function createOpenWorkspace(gateway, id, serverUrl, { headers, policy } = {}) {
  async function api(method, path, body) {
    const response = await fetch(new URL(path, gateway.url), {
      method,
      headers: { authorization: `Bearer ${gateway.adminToken}`, "content-type": "application/json" },
      body: JSON.stringify(body),
      signal: AbortSignal.timeout(API_TIMEOUT_MS),
    });
    const reply = await response.text();
    if (!response.ok) throw new Error(`${method} ${path} answered ${response.status}: ${reply}`);
    return reply;
  }

  const workspace = `/api/workspaces/${id}`;
  const expose = ["resources", "prompts", "sampling", "elicitation", "roots"];
  await api("POST", "/api/workspaces", { id });
  await api("PUT", `${workspace}/servers/fixture`, { url: serverUrl, headers, expose });
  await api("PUT", `${workspace}/policy`, { default: "allow", ...policy });
  const { key } = JSON.parse(await api("POST", `${workspace}/agents`, { name: "conformance" }));
  return { endpoint: new URL(`/mcp/${id}`, gateway.url), key };
}
