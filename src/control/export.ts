// A workspace's configuration as one document, with no secret in it.

import { stringify } from "../json/stringify.ts";
import type { Json } from "../json/value.ts";
import { BASELINE } from "../policy/baseline.ts";
import type { Pin } from "../state/workspace/review.ts";
import type { Server } from "../state/workspace/servers.ts";
import type { ToolRow } from "../state/workspace/tools.ts";
import { listAgents } from "./agents.ts";
import { nothing } from "./inputs.ts";
import { listMembers } from "./members.ts";
import { type WorkspaceContext, within, workspaceOperation } from "./operation.ts";
import { storedFile, textOf } from "./policy-context.ts";

export const FORMAT = 1;

export const exportWorkspace = workspaceOperation({
  summary:
    "Gives the settings, servers, pins, policies, agents, members, groups and remembered destinations as one document. It holds no secret.",
  role: "admin",
  input: nothing,
  async run(context): Promise<Response> {
    const { store } = context;
    const [overview, details, named, people] = await Promise.all([
      store.workspace.overview(),
      store.directory.details(undefined, 0),
      store.policies.named(),
      peopleOf(context),
    ]);
    const policyText = async (name: string): Promise<string | undefined> => {
      const stored = await storedFile(context, name);
      return stored && textOf(stored.file);
    };

    // Pins and policies can outgrow the isolate together, so one server's pins or one policy is read at a time.
    async function* pieces(): AsyncGenerator<string> {
      yield `{${membersOf({ format: FORMAT, settings: overview.settings })},"servers":[`;
      for (const [index, { server }] of details.entries()) {
        const pins = (await store.tools.of(server.name)).map(pinOf);
        yield `${index > 0 ? "," : ""}{${membersOf({ ...settingsOf(server), pins })}}`;
      }
      yield `],${membersOf({ baseline: await policyText(BASELINE), policy: await policyText(""), policies: {} }).slice(0, -1)}`;
      let comma = "";
      for (const { policy } of named) {
        const member = membersOf({ [policy]: await policyText(policy) });
        if (member === "") continue;
        yield comma + member;
        comma = ",";
      }
      yield `},${membersOf(people)}}`;
    }
    const source = pieces();
    const body = new ReadableStream<Uint8Array>({
      async pull(controller) {
        const { done, value } = await source.next();
        if (done) controller.close();
        else controller.enqueue(new TextEncoder().encode(value));
      },
    });
    return new Response(body, { headers: { "content-type": "application/json" } });
  },
});

/** An object's JSON without its braces. */
function membersOf(object: object): string {
  return stringify(object as Json).slice(1, -1);
}

async function peopleOf(context: WorkspaceContext) {
  const { store } = context;
  const [{ agents }, { members }, remembered, groups, sso] = await Promise.all([
    within(context, listAgents, {}),
    within(context, listMembers, {}),
    store.destinations.list(),
    store.groups.list(),
    store.sso.settings(),
  ]);
  const isLive = ({ expires_at }: { expires_at: string | null }): boolean =>
    expires_at === null || Date.parse(expires_at) > Date.now();
  // A member's OAuth agent is not exported. If it is suspended, the member is exported with OAuth turned off.
  const keptOut = new Set(agents.filter(({ suspended }) => suspended).map(({ member }) => member?.id));
  return {
    // A member's agent comes back when they connect again.
    agents: agents
      .filter((agent) => agent.member === null && isLive(agent))
      .map(({ name, policy, groups, suspended, expires_at }) => ({ name, policy, groups, suspended, expires_at })),
    members: members
      .filter(isLive)
      .map(({ id, name, role, groups, email, slack_user, oauth, oauth_policy, expires_at }) => ({
        name,
        role,
        groups,
        email,
        ...(slack_user && { slack_user }),
        oauth: oauth && !keptOut.has(id),
        oauth_policy,
        expires_at,
      })),
    ...(groups.length > 0 && { groups }),
    ...(sso.sign_in_hours !== null && { sso }),
    ...(remembered.length > 0 && { destinations: remembered.map(({ value }) => value) }),
  };
}

function settingsOf(server: Server) {
  const { name, display_url, header_names, plain, prefix, expose, timeout_ms, personal, token_header } = server;
  return {
    name,
    url: display_url,
    header_names,
    plain,
    prefix,
    expose,
    timeout: timeout_ms / 1000,
    ...(personal ? { credentials: "personal", token_header } : undefined),
  };
}

function pinOf(tool: ToolRow): Pin {
  const { own_name, pinned_hash, pinned_category, is_accepted, override_category, override_reason } = tool;
  const override = override_category ? { category: override_category, reason: override_reason } : undefined;
  return {
    name: own_name,
    hash: pinned_hash,
    category: pinned_category,
    accepted: is_accepted === 1,
    declined: tool.declined_hash ?? undefined,
    override,
  };
}
