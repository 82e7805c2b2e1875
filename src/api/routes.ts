// The API's routes. The CLI imports only the types of these tables, which give it each route's input and reply.

import * as agents from "../control/agents.ts";
import * as apply from "../control/apply/operations.ts";
import * as approvals from "../control/approvals.ts";
import * as audit from "../control/audit.ts";
import { listBudgets } from "../control/budgets.ts";
import { readCall, readCallResult } from "../control/call-detail.ts";
import { exportCalls } from "../control/call-export.ts";
import * as calls from "../control/calls.ts";
import * as catalog from "../control/catalog.ts";
import * as registries from "../control/catalog-registries.ts";
import * as configuration from "../control/configuration.ts";
import { connectServer } from "../control/connections.ts";
import * as credentials from "../control/credentials.ts";
import * as destinations from "../control/destinations.ts";
import { exportWorkspace } from "../control/export.ts";
import * as groups from "../control/groups.ts";
import * as members from "../control/members.ts";
import type { Operation } from "../control/operation.ts";
import * as own from "../control/own.ts";
import * as ownAccounts from "../control/own-accounts.ts";
import { listPermissions } from "../control/permissions.ts";
import * as policies from "../control/policies.ts";
import { authorRole, requireAuthor } from "../control/policy-context.ts";
import * as edits from "../control/policy-edits.ts";
import * as history from "../control/policy-history.ts";
import * as trials from "../control/policy-trials.ts";
import * as receivers from "../control/receivers.ts";
import * as recommendations from "../control/recommendations.ts";
import { reseal } from "../control/sealing.ts";
import * as servers from "../control/servers.ts";
import { createSignInLink } from "../control/sign-in-links.ts";
import { readStatus } from "../control/status.ts";
import { suspendAgent } from "../control/suspension.ts";
import * as tools from "../control/tools.ts";
import * as tunnels from "../control/tunnels.ts";
import * as workspaces from "../control/workspaces.ts";
import { BASELINE } from "../policy/baseline.ts";
import { READ_ONLY, type ReadOnly } from "./sent-back.ts";

type Method = "GET" | "POST" | "PUT" | "PATCH" | "DELETE";

/** An operation, with how it is served over HTTP. */
interface HttpOperation extends Operation {
  status?: 201 | 202;
  /** The body is a policy file, whatever its content type, and becomes the input `text`. */
  takesFile?: true;
  /** The body is an exported workspace, which may be larger than other bodies. */
  takesExport?: true;
  /** `If-Match` becomes the input `if_match`, and the reply's revision becomes its `ETag`. */
  versioned?: true;
  /** Members of the body that are ignored, so that an object can be sent back as it was read. */
  readOnly?: ReadOnly;
}

/** A key is a method and a path. Each parameter in the path becomes the input of the same name. */
type RouteTable = Record<`${Method} /${string}`, HttpOperation>;

export interface ApiRoute extends HttpOperation {
  method: string;
  path: string;
  /** Inputs that the path gives without a parameter. */
  implied?: Record<string, string>;
}

/** The routes under `/api`. */
export const GATEWAY_ROUTES = {
  "GET /me": workspaces.whoAmI,
  "GET /audit": audit.readGatewayAudit,
  "POST /reseal": reseal,
  "POST /sign-in-links": { ...createSignInLink, status: 201 },
  "GET /workspaces": workspaces.listWorkspaces,
  "POST /workspaces": { ...workspaces.createWorkspace, status: 201 },

  "GET /catalog/servers": catalog.listServers,
  "PUT /catalog/servers/:server": catalog.importServer,
  "DELETE /catalog/servers/:server": catalog.removeServer,
  "POST /catalog/uploads": { ...catalog.uploadTools, status: 201 },
  "POST /catalog/publish": catalog.publishServer,
  "GET /catalog/tools": catalog.searchTools,
  "POST /catalog/sync": { ...registries.startSync, status: 202 },
  "GET /catalog/registries": registries.listRegistries,
  "PATCH /catalog/registries/:registry": registries.scheduleSync,
  "DELETE /catalog/registries/:registry": { ...registries.removeRegistry, status: 202 },
  "POST /catalog/registries/:registry/stop": registries.stopSync,
  "GET /catalog/registries/:registry/entries": registries.listEntries,
} satisfies RouteTable;

/**
 * The routes under `/api/workspaces/:workspace`. Where PUT and PATCH share an operation, both keep what the body omits,
 * because resetting it could lift a suspension or an expiry by accident.
 */
export const WORKSPACE_ROUTES = {
  "GET /": workspaces.readWorkspace,
  "PATCH /": { ...workspaces.updateWorkspace, readOnly: READ_ONLY.workspace },
  "PUT /": { ...workspaces.updateWorkspace, readOnly: READ_ONLY.workspace },
  "DELETE /": workspaces.deleteWorkspace,
  "GET /status": readStatus,
  "GET /audit": audit.readAudit,
  "GET /export": exportWorkspace,
  "GET /export/files": apply.exportFiles,
  "GET /applied": apply.listApplied,
  "POST /plan": apply.planFiles,
  "POST /apply": apply.applyFiles,
  "POST /import": { ...configuration.importWorkspace, takesExport: true },
  "POST /import/check": { ...configuration.checkImport, takesExport: true },

  "GET /servers": servers.listServers,
  "GET /servers/:server": servers.readServer,
  "PUT /servers/:server": { ...servers.putServer, readOnly: READ_ONLY.server },
  "PATCH /servers/:server": { ...servers.updateServer, readOnly: READ_ONLY.server },
  "DELETE /servers/:server": servers.deleteServer,
  "POST /servers/:server/refresh": servers.refreshServer,
  "POST /servers/:server/connect": connectServer,
  "PUT /servers/:server/credentials/:holder": credentials.putAgentHeaders,
  "DELETE /servers/:server/credentials/:holder": credentials.deleteCredential,
  "GET /servers/:server/changes": tools.listChanges,
  "POST /servers/:server/accept": tools.acceptTools,
  "POST /servers/:server/decline": tools.declineTools,
  "GET /servers/:server/tools": tools.listTools,
  "GET /servers/:server/tools/:tool": tools.readTool,
  "PUT /servers/:server/tools/:tool/rating": tools.overrideRating,
  "DELETE /servers/:server/tools/:tool/rating": tools.resetRating,

  "GET /me": own.readOwn,
  "DELETE /me/clients/:client": own.revokeOwnClient,
  "POST /me/token": { ...own.createOwnToken, status: 201 },
  "GET /me/calls": own.listOwnCalls,
  "GET /me/approvals": own.listOwnApprovals,
  "GET /me/accounts": ownAccounts.listOwnAccounts,
  "GET /me/accounts/:server": ownAccounts.readOwnAccount,
  "PUT /me/accounts/:server": ownAccounts.putOwnToken,
  "DELETE /me/accounts/:server": ownAccounts.disconnectOwnAccount,

  "GET /tunnels": tunnels.listTunnels,
  "POST /tunnels/:server/token": { ...tunnels.createTunnelToken, status: 201 },
  "DELETE /tunnels/:server/token": tunnels.revokeTunnelToken,

  "GET /policies": policies.listPolicies,

  "GET /agents": agents.listAgents,
  "POST /agents": { ...agents.createAgent, status: 201 },
  "GET /agents/:agent": agents.readAgent,
  "PATCH /agents/:agent": { ...agents.updateAgent, readOnly: READ_ONLY.agent },
  "PUT /agents/:agent": { ...agents.updateAgent, readOnly: READ_ONLY.agent },
  "DELETE /agents/:agent": agents.deleteAgent,
  "POST /agents/:agent/suspend": suspendAgent,
  "POST /agents/:agent/rotate": agents.rotateAgentKey,
  "DELETE /agents/:agent/clients/:client": agents.revokeClient,

  "GET /members": members.listMembers,
  "POST /members": { ...members.createMember, status: 201 },
  "GET /members/:member": members.readMember,
  "PATCH /members/:member": { ...members.updateMember, readOnly: READ_ONLY.member },
  "PUT /members/:member": { ...members.updateMember, readOnly: READ_ONLY.member },
  "DELETE /members/:member": members.deleteMember,
  "POST /members/:member/rotate": members.rotateMemberToken,
  "GET /groups": groups.listGroups,
  "PUT /groups/:group": { ...groups.putGroup, readOnly: READ_ONLY.group },
  "DELETE /groups/:group": groups.deleteGroup,
  "GET /sso": groups.readSso,
  "PATCH /sso": { ...groups.updateSso, readOnly: READ_ONLY.sso },
  "PUT /sso": { ...groups.updateSso, readOnly: READ_ONLY.sso },

  "GET /approvals": approvals.listApprovals,
  "GET /approvals/:approval": approvals.readApproval,
  "POST /approvals/:approval": approvals.decideApproval,
  "GET /destinations": destinations.listDestinations,
  "POST /destinations": destinations.addDestinations,
  "DELETE /destinations/:destination": destinations.removeDestination,

  "GET /budgets": listBudgets,
  "GET /calls": calls.listCalls,
  "GET /calls/counts": calls.countCalls,
  "GET /calls/export": exportCalls,
  "GET /calls/:call": readCall,
  "GET /calls/:call/result": readCallResult,

  "GET /webhooks": receivers.listWebhooks,
  "POST /webhooks": { ...receivers.createWebhook, status: 201 },
  "GET /webhooks/:webhook": receivers.readWebhook,
  "PATCH /webhooks/:webhook": { ...receivers.updateWebhook, readOnly: READ_ONLY.webhook },
  "PUT /webhooks/:webhook": { ...receivers.updateWebhook, readOnly: READ_ONLY.webhook },
  "DELETE /webhooks/:webhook": receivers.deleteWebhook,
  "POST /webhooks/:webhook/test": { ...receivers.testWebhook, status: 202 },
  "GET /otlp": receivers.readCollector,
  "PUT /otlp": { ...receivers.putCollector, readOnly: READ_ONLY.collector },
  "DELETE /otlp": receivers.deleteCollector,
} satisfies RouteTable;

/** The routes under a workspace's `/policy`, under `/policies/:policy` for a named policy, and under `/baseline`. */
export const POLICY_ROUTES = {
  "GET /": { ...policies.getPolicy, versioned: true },
  "PUT /": { ...policies.putPolicy, takesFile: true, versioned: true },
  "DELETE /": { ...policies.deletePolicy, versioned: true },
  "GET /history": history.listRevisions,
  "GET /history/:revision": history.readRevision,
  "GET /diff": history.diffRevisions,
  "POST /rollback": { ...history.rollBack, versioned: true },
  "POST /check": { ...trials.checkPolicy, takesFile: true },
  "POST /explain": trials.explainCall,
  "POST /test": trials.testPolicy,
  "POST /replay": trials.replayPolicy,
  "GET /tools": { ...listPermissions, versioned: true },
  "PATCH /tools": { ...edits.treatTools, versioned: true },
  "POST /tools/:tool/:kind": { ...edits.addCondition, versioned: true },
  "DELETE /tools/:tool/:kind/:index": { ...edits.removeCondition, versioned: true },
  "PUT /tool-search": { ...edits.setToolSearch, versioned: true },
  "GET /recommend": { ...recommendations.previewRecommendation, versioned: true },
  "POST /recommend": { ...recommendations.applyRecommendation, versioned: true },
} satisfies RouteTable;

/** Every route of the API, with its full path. */
export const ROUTES: ApiRoute[] = [
  ...mount("/api", GATEWAY_ROUTES),
  ...mount("/api/workspaces/:workspace", WORKSPACE_ROUTES),
  ...mount("/api/workspaces/:workspace/policy", POLICY_ROUTES),
  ...mount("/api/workspaces/:workspace/policies/:policy", POLICY_ROUTES),
  ...mount("/api/workspaces/:workspace/baseline", POLICY_ROUTES).map(ofBaseline),
];

function ofBaseline(route: ApiRoute): ApiRoute {
  return {
    ...route,
    role: route.audit ? authorRole(BASELINE) : route.role,
    implied: { policy: BASELINE },
    async perform(requester, workspace, input) {
      if (route.audit) requireAuthor(requester, BASELINE);
      return route.perform(requester, workspace, input);
    },
  };
}

function mount(base: string, table: RouteTable): ApiRoute[] {
  return Object.entries(table).map(([key, operation]) => {
    const [method = "", path] = key.split(" ");
    return { ...operation, method, path: path === "/" ? base : base + path };
  });
}
