import type { JSX } from "hono/jsx/jsx-runtime";
import { type AgentView, deleteAgent, readAgent, rotateAgentKey, updateAgent } from "../../../control/agents.ts";
import { type CallView, listCalls } from "../../../control/calls.ts";
import type { Problem } from "../../../policy/model.ts";
import { ConnectedClients } from "../../consent/management.tsx";
import type { Action, Screen } from "../../http/screen.tsx";
import type { Visit } from "../../http/visit.ts";
import { Badge } from "../../ui/badges.tsx";
import { Empty, Section } from "../../ui/blocks.tsx";
import { ExpiryField, readExpiry } from "../../ui/fields.tsx";
import { ActionButton, type Choice, choicesOf, Form, Input, Select, Submit } from "../../ui/forms.tsx";
import { Live, Page } from "../../ui/page.tsx";
import { Secret } from "../../ui/secret.tsx";
import { Expiry, Text } from "../../ui/text.tsx";
import { CallTable, LogUnreachable } from "../activity/call-table.tsx";
import { policyNames } from "../policy/choice.tsx";
import { ClientSetup } from "./client-setup.tsx";

export const agent: Screen = {
  path: "/w/:workspace/agents/:agent",
  show: async (visit) => ({ page: await agentPage(visit, await visit.run(readAgent, subject(visit))) }),
  actions: {
    async update(visit, form) {
      const changes = form.changed({
        name: form.text("name"),
        policy: form.text("policy") || null,
        expires_at: readExpiry(form),
      });
      await visit.run(updateAgent, { ...subject(visit), ...changes });
      return { notice: "The agent is changed." };
    },
    suspend: suspending(true),
    resume: suspending(false),
    async rotate(visit) {
      return { page: await agentPage(visit, await visit.run(rotateAgentKey, subject(visit))) };
    },
    async delete(visit) {
      await visit.run(deleteAgent, subject(visit));
      return { notice: "The agent is deleted, and its key or tokens no longer work.", to: visit.link("/agents") };
    },
  },
};

/** With `key`, it is the one time that the key is shown, and nothing that fails may keep it from the page. */
export async function agentPage(
  visit: Visit,
  shown: AgentView & { key?: string; warnings?: Problem[] },
): Promise<JSX.Element> {
  const { key, warnings } = shown;
  // The log's failure must not hide the buttons that stop the agent.
  const [log, policies] = key
    ? [{ calls: [] }, []]
    : await Promise.all([
        visit.run(listCalls, { agent: shown.id, limit: 10 }).catch(() => undefined),
        policyNames(visit),
      ]);
  return (
    <Page
      title={shown.name}
      heading={[<Text value={shown.name} />, " ", <AgentState {...shown} />]}
      lead={[
        `Under ${shown.policy ? `the policy ${shown.policy}` : "the workspace's policy"}. ${shown.member ? "Expires" : "Key expires"}: `,
        <Expiry at={shown.expires_at} />,
        ".",
      ]}
      parent={["Agents", visit.link("/agents")]}
      address={visit.link(`/agents/${shown.id}`)}
      refreshSeconds={3}
    >
      {key && <Secret what="agent's key" value={key} warnings={warnings} />}
      {shown.member ? <ConnectedClients {...shown} /> : <ClientSetup agentKey={key} />}
      <Section
        title="Latest calls"
        actions={<a href={visit.link("/activity", { agent: shown.id })}>All its activity</a>}
      >
        <Live id="calls">
          <LatestCalls calls={log?.calls} />
        </Live>
      </Section>
      {!key && visit.may(updateAgent) && <Management shown={shown} policies={policies} />}
    </Page>
  );
}

function LatestCalls({ calls }: { calls: CallView[] | undefined }): JSX.Element {
  if (!calls) return <LogUnreachable />;
  return calls.length > 0 ? <CallTable calls={calls} /> : <AwaitingCall />;
}

export function AwaitingCall(): JSX.Element {
  return (
    <Empty title="Waiting for a call">
      Restart the client and ask it to use a tool. The call appears here within seconds.
    </Empty>
  );
}

export function AgentState({ suspended, expires_at }: AgentView): JSX.Element {
  if (expires_at !== null && Date.parse(expires_at) <= Date.now()) return <Badge>Expired</Badge>;
  return suspended ? <Badge tone="danger">Suspended</Badge> : <Badge tone="good">Active</Badge>;
}

export function AgentFields({ shown, policies }: { shown?: AgentView; policies: string[] }): JSX.Element {
  const choices: Choice[] = [["", "The workspace's policy"], ...choicesOf(policies)];
  return (
    <div class="fields">
      <Input name="name" label="Agent's name" value={shown?.name} placeholder="Claude Code on my laptop" required />
      <Select name="policy" label="Policy" choices={choices} value={shown?.policy} />
      <ExpiryField keeps={shown !== undefined} />
    </div>
  );
}

function Management({ shown, policies }: { shown: AgentView; policies: string[] }): JSX.Element {
  return (
    <div class="columns">
      <Section card title="Settings">
        <Form name="agent" shown={{ name: shown.name, policy: shown.policy }}>
          <AgentFields shown={shown} policies={policies} />
          <Submit action="update">Save</Submit>
        </Form>
      </Section>
      <Section card title="Access" lead="Each of these binds its next call.">
        <div class="row">
          <ActionButton action={shown.suspended ? "resume" : "suspend"}>
            {shown.suspended ? "Resume" : "Suspend"}
          </ActionButton>
          {!shown.member && (
            <ActionButton action="rotate" confirm="Replace the key? The old one stops at once.">
              Replace the key
            </ActionButton>
          )}
          <ActionButton
            action="delete"
            look="danger"
            confirm={
              shown.member
                ? "Delete this agent and end its clients? Its member can connect again, with new limits."
                : "Delete this agent and revoke its key?"
            }
          >
            Delete
          </ActionButton>
        </div>
      </Section>
    </div>
  );
}

function subject(visit: Visit): { agent: string } {
  return { agent: visit.param("agent") };
}

function suspending(suspended: boolean): Action {
  return async (visit) => {
    await visit.run(updateAgent, { ...subject(visit), suspended });
    return { notice: suspended ? "The agent is suspended." : "The agent can call again." };
  };
}
