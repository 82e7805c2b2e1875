import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { type CallDetail, readCall, readCallResult } from "../../../control/call-detail.ts";
import type { ReplyOf } from "../../../control/operation.ts";
import { policyLabel } from "../../../state/workspace/policies.ts";
import { formatNumber } from "../../../text/strings.ts";
import type { PageRequest } from "../../http/page-request.ts";
import type { Screen } from "../../http/screen.tsx";
import { Facts, JsonBlock, Section } from "../../ui/blocks.tsx";
import { ActionButton } from "../../ui/forms.tsx";
import { Page } from "../../ui/page.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { Caption, Name, NameLink, Text, TextLink, Time, wordsOf } from "../../ui/text.tsx";
import { CallTable, Outcome, RuleName } from "./call-table.tsx";

type KeptResult = ReplyOf<typeof readCallResult>;

export const oneCall: Screen = {
  path: "/w/:workspace/activity/calls/:call",
  show: (req) => callPage(req),
  actions: {
    // A form and not a link, so that nothing but a person's click enters the audit trail.
    "read-result": async (req) => callPage(req, await req.run(readCallResult, { call: req.param("call") })),
  },
};

async function callPage(req: PageRequest, result?: KeptResult): Promise<JSX.Element> {
  const call = await req.run(readCall, { call: req.param("call") });
  const { before, after, tool, method } = call;
  const ofAgent = <a href={req.link("/activity", { agent: call.agent, interval: "day" })}>All its calls</a>;
  return (
    <Page
      title={tool ?? method}
      heading={<Name value={tool ?? method} />}
      parent={["Activity", req.link("/activity")]}
      address={result && req.here()}
    >
      <div class="columns">
        <Section card title="Decision">
          <Decision {...call} />
        </Section>
        <Section card title="Caller">
          <Caller {...call} />
        </Section>
      </div>
      {call.approval && <Approval {...call.approval} />}
      <Arguments {...call} />
      {call.status !== "not_sent" && <Result isKept={call.has_result} result={result} />}
      {before.length + after.length > 0 && (
        <Section title="This agent's calls around it" lead="The newest come first." actions={ofAgent}>
          <CallTable calls={[...before, call, ...after].reverse()} current={call.id} />
        </Section>
      )}
    </Page>
  );
}

function Decision(call: CallDetail): JSX.Element {
  const req = useRequest();
  const { server, status, duration_ms, error_type, policy, policy_revision } = call;
  const phrase = policy === policyLabel(null) ? "The workspace's" : policy;
  const took = status !== "not_sent" && duration_ms !== null ? ` after ${formatNumber(duration_ms)} ms` : "";
  return (
    <Facts
      of={{
        Time: <Time value={call.time} />,
        Outcome: <Outcome {...call} />,
        Rule: call.rule && <RuleName {...call} />,
        Policy: <Text value={policy_revision === null ? phrase : `${phrase}, revision ${policy_revision}`} />,
        Server: server && <NameLink href={req.link(`/servers/${server}`)} value={server} />,
        Method: call.method !== "tools/call" && <Name value={call.method} />,
        Result: `${wordsOf(status)}${error_type && error_type !== "tool_error" ? ` ${error_type}` : ""}${took}`,
      }}
    />
  );
}

function Caller({ id, agent, agent_name, member_name, client_name, client_version, session }: CallDetail): JSX.Element {
  const req = useRequest();
  const client = client_name && <Text value={[client_name, client_version].join(" ")} />;
  return (
    <Facts
      of={{
        Agent: <TextLink href={req.link(`/agents/${agent}`)} value={agent_name} />,
        Person: member_name ? <Text value={member_name} /> : "None recorded",
        Client: client ? [client, <Caption value="As the client names itself." />] : "It gave no name.",
        Session: session && <NameLink href={req.link("/activity", { session, interval: "day" })} value={session} />,
        Call: <Name value={id} />,
      }}
    />
  );
}

function Approval(approval: NonNullable<CallDetail["approval"]>): JSX.Element {
  const { id, status, reason, created_at, decided_at, decided_by_name, note, approved_by } = approval;
  const line = (name: string, time: string, said: string | null): Child => (
    <div>
      <Text value={name} />, <Time value={time} />
      {said && <Caption value={said} />}
    </div>
  );
  const approvals = approved_by.map((each) => line(each.name, each.time, each.note));
  const decision = decided_at && line(decided_by_name ?? "", decided_at, note);
  return (
    <Section card title="Approval" actions={<a href={useRequest().link(`/approvals/${id}`)}>The request</a>}>
      <Facts
        of={{
          Status: status === "used" ? "Approved and used" : wordsOf(status),
          Asked: <Time value={created_at} />,
          Reason: reason && <Text value={reason} />,
          "Approved by": approvals.length > 0 ? approvals : status !== "rejected" && decision,
          "Rejected by": status === "rejected" && decision,
        }}
      />
    </Section>
  );
}

function Arguments({ arguments: values, argument_keys }: CallDetail): JSX.Element | null {
  if (values)
    return (
      <Section card title="Arguments" lead="Credentials are masked, and long values are cut.">
        <JsonBlock json={values} copy />
      </Section>
    );
  if (argument_keys.length === 0) return null;
  return (
    <Section
      card
      title="Arguments"
      lead="Only their names were logged. A policy with log_arguments: values keeps more."
    >
      <Name value={argument_keys.join(", ")} />
    </Section>
  );
}

function Result({ isKept, result }: { isKept: boolean; result: KeptResult | undefined }): JSX.Element {
  const req = useRequest();
  const title = "What the agent was answered";
  if (result) {
    const lead = `Your reading is in the audit trail.${result.cut ? " Its long parts were cut." : ""}`;
    return (
      <Section card title={title} lead={lead}>
        <JsonBlock json={result.value} copy />
      </Section>
    );
  }
  if (!isKept) {
    const lead = [
      "It is not kept. ",
      <a href={req.link("/settings")}>Settings</a>,
      " says whether results are, and for how long.",
    ];
    return <Section card title={title} lead={lead} />;
  }
  if (!req.may(readCallResult)) return <Section card title={title} lead="It is kept, and only an admin may read it." />;
  const button = <ActionButton action="read-result">Show the result</ActionButton>;
  return <Section card title={title} lead="It is kept. Reading it is recorded in the audit trail." actions={button} />;
}
