import type { ApiClient } from "../api-client.ts";
import { Failure } from "../failure.ts";
import type { StateDir } from "../local/state-dir.ts";
import { startPanel } from "./panel.ts";

const WORKSPACE = "/workspaces/demo";

const POLICY = `version: "1"
default: deny
hide: [system_clear_old_sessions]
tools:
  sessions: {}
  system_release_memory:
    rate_limit: { max: 10, window: 60 }
  system_reboot:
    action: deny
    reason: Reboots happen in the Sunday maintenance window.
  database_drop:
    action: require_approval
`;

/** Puts the hosting panel behind the workspace `demo`. A policy that the user has changed stays as it is. */
export async function setUpDemo(api: ApiClient, state: StateDir): Promise<{ url: string; key: string }> {
  const port = await startPanel(state.kept.demo_port);
  await api.request("POST", "/workspaces", { id: "demo" }).catch(unless(409));
  await api.request("PUT", `${WORKSPACE}/servers/panel`, { url: `http://127.0.0.1:${port}/mcp` });
  await api.request("PUT", `${WORKSPACE}/policy`, POLICY, { "if-none-match": "*" }).catch(unless(412));

  const url = `${api.url}/mcp/demo`;
  const known = state.kept.demo_key;
  const key =
    known && (await opens(url, known))
      ? known
      : (await api.json<{ key: string }>("POST", `${WORKSPACE}/agents`, { name: "demo" })).key;
  await state.keep({ demo_key: key, demo_port: port });
  return { url, key };
}

async function opens(url: string, key: string): Promise<boolean> {
  const response = await fetch(url, { headers: { authorization: `Bearer ${key}` } });
  await response.body?.cancel();
  return response.status !== 401;
}

function unless(status: number): (error: unknown) => void {
  return (error) => {
    if (!(error instanceof Failure) || error.reply?.status !== status) throw error;
  };
}
