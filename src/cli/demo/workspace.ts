import { type GatewayApi, undefinedIf } from "../api-client.ts";
import type { StateDir } from "../local/state-dir.ts";
import { startPanel } from "./panel.ts";

const CREDIT = "Wicket's demo";

const POLICY = `version: "1"
default: deny
approval_wait: 0 # so that the demo does not wait for you
flow: # as the guarded profile has it
  action: require_approval
  within: 1h
  trust: [example.com]
hide: [system_clear_old_sessions]
tools:
  sessions: {}
  support_inbox: {}
  send_email: {}
  system_release_memory:
    rate_limit: { max: 10, window: 60 }
  system_reboot:
    action: deny
    reason: Reboots happen in the Sunday maintenance window.
  database_drop:
    action: require_approval
`;

/** Puts the hosting panel behind the workspace `demo`, and in the catalogue. A policy that the user has changed stays as it is. */
export async function setUpDemo(api: GatewayApi, state: StateDir): Promise<{ url: string; key: string }> {
  const port = await startPanel(state.kept.demo_port);
  await api.call("POST /workspaces", { id: "demo" }).catch(undefinedIf("conflict"));
  const demo = api.inWorkspace("demo");
  const panelUrl = `http://127.0.0.1:${port}/mcp`;
  await demo.call("PUT /servers/:server", { server: "panel", url: panelUrl });
  await publishPanel(api, panelUrl);
  const policy = demo.policy();
  await policy.upload("PUT /", POLICY, { if_match: [0, 1] }).catch(undefinedIf("revision_mismatch"));

  const url = `${api.url}/mcp/demo`;
  const known = state.kept.demo_key;
  const key = known && (await opens(url, known)) ? known : (await demo.call("POST /agents", { name: "demo" })).key;
  await state.keep({ demo_key: key, demo_port: port });
  return { url, key };
}

/** A server of the user's own under that name stays as it is. */
async function publishPanel(api: GatewayApi, connect_url: string): Promise<void> {
  const { servers } = await api.call("GET /catalog/tools", { q: "panel", limit: 1 });
  if (servers.some(({ name, credits }) => name === "panel" && credits[0]?.source_repo !== CREDIT)) return;
  await api.call("POST /catalog/publish", {
    workspace: "demo",
    server: "panel",
    connect_url,
    credits: [{ source_repo: CREDIT }],
  });
}

async function opens(url: string, key: string): Promise<boolean> {
  const response = await fetch(url, { headers: { authorization: `Bearer ${key}` } });
  await response.body?.cancel();
  return response.status !== 401;
}
