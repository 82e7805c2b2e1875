import type { JSX } from "hono/jsx/jsx-runtime";
import type { InputOf } from "../../control/operation.ts";
import { deleteCollector, putCollector, type ReceiverJson, readCollector } from "../../control/receivers.ts";
import { deleteWorkspace, readWorkspace, updateWorkspace, type WorkspaceDetail } from "../../control/workspaces.ts";
import { Rejection } from "../../state/rejection.ts";
import { DELETED_POLICY_DAYS } from "../../state/workspace/revision-retention.ts";
import { formatNumber, plural } from "../../text/strings.ts";
import { OAuthFields, readOAuth } from "../consent/management.tsx";
import type { PageRequest } from "../http/page-request.ts";
import type { ActionResult, Screen } from "../http/screen.tsx";
import { CodeBlock, Facts, Notice, Section } from "../ui/blocks.tsx";
import { HeadersField, readHeaders } from "../ui/fields.tsx";
import { ActionButton, Form, Input, Submit } from "../ui/forms.tsx";
import { Page } from "../ui/page.tsx";
import { useRequest } from "../ui/page-context.ts";
import { policyNames } from "./policy/choice.tsx";
import { Deliveries } from "./webhooks.tsx";

const NUMBERS = {
  log_retention_days: "Days that calls are kept",
  log_max_megabytes: "Largest log, in MB",
  log_results_days: "Days that results are kept",
  tool_refresh_minutes: "Minutes between tool checks",
} as const;
const NUMBER_NAMES = Object.keys(NUMBERS) as (keyof typeof NUMBERS)[];

export const settings: Screen = {
  path: "/w/:workspace/settings",
  async show(req) {
    const workspace = await req.run(readWorkspace);
    const collector = await req.find(readCollector);
    const policies = await policyNames(req).catch(() => []);
    return (
      <Page title="Settings">
        <Suspension {...workspace} />
        <Section card title="URL for agents">
          <CodeBlock text={workspace.url} copy />
        </Section>
        {req.may(updateWorkspace) && (
          <Section
            card
            title="OAuth"
            lead="A member can connect a client with the URL alone, and so call tools, whatever their role."
          >
            <Form name="oauth" shown={{ oauth: workspace.oauth, oauth_policy: workspace.oauth_policy }}>
              <div class="fields">
                <OAuthFields shown={workspace} policies={policies} fallback="The workspace's policy" />
              </div>
              <Submit action="update-oauth">Save</Submit>
            </Form>
          </Section>
        )}
        <Housekeeping {...workspace} />
        <Results {...workspace} />
        <History {...workspace} />
        <Collector collector={collector} />
        {req.may(deleteWorkspace) && (
          <Section
            card
            title="Delete this workspace"
            lead="Its servers, policies, agents, members and log go with it. This cannot be undone."
          >
            <Form name="delete">
              <Input name="confirmation" label={`Type ${workspace.id} to confirm`} required />
              <Submit action="delete" look="danger">
                Delete workspace
              </Submit>
            </Form>
          </Section>
        )}
      </Page>
    );
  },
  actions: {
    suspend: (req) => save(req, { suspended: true }, "Every agent is suspended."),
    resume: (req) => save(req, { suspended: false }, "Agents can call again."),
    update: (req, form) => save(req, form.changed(form.pick(...NUMBER_NAMES))),
    "update-history": (req, form) =>
      save(req, form.changed({ policy_revisions: form.text("policy_revisions").trim() || null })),
    "keep-results": (req) => save(req, { log_results: true }, "Results are kept from the next call on."),
    "stop-results": (req) =>
      save(req, { log_results: false }, "No more results are kept. Those that were stay until their days are up."),
    "update-oauth": (req, form) => save(req, form.changed(readOAuth(form))),
    async "put-collector"(req, form) {
      await req.run(putCollector, { ...form.pick("url"), headers: readHeaders(form) });
      return { notice: "Calls are exported from now on." };
    },
    async "delete-collector"(req) {
      await req.run(deleteCollector);
      return { notice: "Calls are no longer exported." };
    },
    async delete(req, form) {
      if (form.text("confirmation").trim() !== req.workspace)
        throw new Rejection("invalid_input", "That is not the workspace's name. Nothing was deleted.");
      await req.run(deleteWorkspace);
      return { notice: `The workspace ${req.workspace} is deleted.`, to: "/workspaces" };
    },
  },
};

function Suspension({ suspended }: WorkspaceDetail): JSX.Element {
  const button = suspended ? (
    <ActionButton action="resume" look="primary">
      Resume all agents
    </ActionButton>
  ) : (
    <ActionButton action="suspend" look="danger" confirm="Refuse every call of every agent?">
      Suspend all agents
    </ActionButton>
  );
  const lead = "While the workspace is suspended, every agent is refused. Keys, policies and counters stay.";
  return (
    <Section
      card
      title={suspended ? "Suspended" : "Suspend"}
      lead={lead}
      actions={useRequest().may(updateWorkspace) && button}
    />
  );
}

function Housekeeping(workspace: WorkspaceDetail): JSX.Element {
  const { log } = workspace;
  const numbers = NUMBER_NAMES.map((name) => ({ name, label: NUMBERS[name], value: workspace[name] }));
  const lead = log
    ? `The log takes ${plural(Math.ceil(log.bytes / 1e6), "megabyte")}.`
    : "The log cannot be reached at present.";
  return (
    <Section card title="Log and checks" lead={lead}>
      {log?.full && <Notice tone="danger">The log is full. Let it grow, or keep calls for fewer days.</Notice>}
      {useRequest().may(updateWorkspace) ? (
        <Form name="settings" shown={Object.fromEntries(numbers.map(({ name, value }) => [name, value]))}>
          <div class="fields">
            {numbers.map((field) => (
              <Input {...field} type="number" min={1} required />
            ))}
          </div>
          <Submit action="update">Save</Submit>
        </Form>
      ) : (
        <Facts of={Object.fromEntries(numbers.map(({ label, value }) => [label, formatNumber(value)]))} />
      )}
    </Section>
  );
}

function Results({ log_results, log_results_days, log_retention_days }: WorkspaceDetail): JSX.Element {
  const days = plural(Math.min(log_results_days, log_retention_days), "day");
  const terms = `after redaction, sealed, for ${days}. Only admins may read them, and each reading is audited.`;
  const button = (
    <ActionButton action={log_results ? "stop-results" : "keep-results"}>
      {log_results ? "Stop keeping results" : "Keep results"}
    </ActionButton>
  );
  const lead = log_results
    ? `What agents are answered is kept ${terms}`
    : `Results are not kept. They can be: ${terms}`;
  return <Section card title="Results" lead={lead} actions={useRequest().may(updateWorkspace) && button} />;
}

function History({ policy_revisions }: WorkspaceDetail): JSX.Element {
  const lead =
    policy_revisions === null
      ? "Every revision of every policy is kept."
      : `Each policy keeps its newest ${plural(policy_revisions, "revision")}. A deleted policy's go after ${DELETED_POLICY_DAYS} days.`;
  return (
    <Section card title="Policy history" lead={lead}>
      {useRequest().may(updateWorkspace) && (
        <Form name="history" shown={{ policy_revisions }}>
          <Input
            name="policy_revisions"
            label="Revisions kept of each policy"
            hint="Older ones are deleted for good. Leave it empty to keep all."
            value={policy_revisions ?? ""}
            type="number"
            min={1}
          />
          <Submit action="update-history">Save</Submit>
        </Form>
      )}
    </Section>
  );
}

function Collector({ collector }: { collector: ReceiverJson | undefined }): JSX.Element {
  const isAdmin = useRequest().may(putCollector);
  const lead = collector
    ? `Each call is sent as a span to ${collector.url}`
    : "No collector is set. With one, each call is sent to it as a span.";
  const stop = collector && isAdmin && (
    <ActionButton action="delete-collector" look="danger">
      Stop exporting
    </ActionButton>
  );
  return (
    <Section card title="OpenTelemetry" lead={lead} actions={stop}>
      {collector && <Deliveries {...collector} />}
      {isAdmin && (
        <Form name="collector">
          <Input name="url" label="Collector's URL" type="url" placeholder="https://" required />
          <HeadersField hint="Optional, one a line. They are stored encrypted." />
          <Submit action="put-collector">Export to it</Submit>
        </Form>
      )}
    </Section>
  );
}

async function save(
  req: PageRequest,
  changes: InputOf<typeof updateWorkspace>,
  notice = "The settings are saved.",
): Promise<ActionResult> {
  await req.run(updateWorkspace, changes);
  return { notice };
}
