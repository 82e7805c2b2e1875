import { attackListPage, attackPage } from "./catalog/attacks.tsx";
import { browse } from "./catalog/browse.tsx";
import { chooseWorkspaceToConnect, connectFromCatalog } from "./catalog/connect.tsx";
import { screensOf } from "./catalog/formats.ts";
import { registries, registryEntries } from "./catalog/registries.tsx";
import { serverPage } from "./catalog/server.tsx";
import { toolPage } from "./catalog/tool.tsx";
import { consent } from "./consent/consent.tsx";
import type { Screen } from "./http/screen.tsx";
import { activity, activityExport } from "./pages/activity/activity.tsx";
import { budgets } from "./pages/activity/budgets.tsx";
import { oneCall } from "./pages/activity/call.tsx";
import { agent } from "./pages/agents/agent.tsx";
import { agents } from "./pages/agents/agents.tsx";
import { approvalHistory, inbox, oneApproval } from "./pages/approvals.tsx";
import { audit, gatewayAudit } from "./pages/audit.tsx";
import { destinations } from "./pages/destinations.tsx";
import { groups } from "./pages/groups.tsx";
import { member, members } from "./pages/members.tsx";
import { overview } from "./pages/overview.tsx";
import { own } from "./pages/own.tsx";
import { connectAccount } from "./pages/own-accounts.tsx";
import { policyEditor } from "./pages/policy/editor.tsx";
import { policyHistory, policyRevision } from "./pages/policy/history.tsx";
import { namedPolicies } from "./pages/policy/named.tsx";
import { chooseWorkspace, recommendation } from "./pages/policy/recommended.tsx";
import { clientDocument, signInCallback, startSignIn } from "./pages/servers/oauth.tsx";
import { server, servers } from "./pages/servers/servers.tsx";
import { settings } from "./pages/settings.tsx";
import { signIn, signInByLink, signOut } from "./pages/sign-in.tsx";
import { tool } from "./pages/tools/tool.tsx";
import { tools } from "./pages/tools/tools.tsx";
import { webhooks } from "./pages/webhooks.tsx";
import { home, workspaces } from "./pages/workspaces.tsx";

/** Every page. Where two paths match, the first wins. */
export const SCREENS: Screen[] = [
  signIn,
  signInByLink,
  signOut,
  consent,
  home,
  workspaces,
  gatewayAudit,
  chooseWorkspace,
  ...screensOf(browse),
  ...screensOf(serverPage),
  ...screensOf(toolPage),
  ...screensOf(attackListPage),
  ...screensOf(attackPage),
  registries,
  registryEntries,
  chooseWorkspaceToConnect,
  connectFromCatalog,
  overview,
  tools,
  tool,
  policyEditor,
  policyHistory,
  policyRevision,
  namedPolicies,
  recommendation,
  inbox,
  approvalHistory,
  destinations,
  oneApproval,
  activity,
  activityExport,
  oneCall,
  budgets,
  servers,
  server,
  agents,
  agent,
  members,
  groups,
  member,
  own,
  webhooks,
  audit,
  settings,
  connectAccount,
  startSignIn,
  signInCallback,
  clientDocument,
];
