import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { readCall } from "../../../control/call-detail.ts";
import type { CallJson } from "../../../control/calls.ts";
import type { ApprovalStatus } from "../../../state/agent/approvals.ts";
import { clip, formatNumber } from "../../../text/strings.ts";
import type { PageRequest } from "../../http/page-request.ts";
import { Badge, OutcomeBadge } from "../../ui/badges.tsx";
import { Notice } from "../../ui/blocks.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { RuleWords } from "../../ui/rule.tsx";
import { Table } from "../../ui/table.tsx";
import { Caption, Name, NameLink, Text, Time, wordsOf } from "../../ui/text.tsx";
import { ruleLink } from "../links.ts";

/** What has become of a request that its call no longer waits for. */
const WAITS: Partial<Record<ApprovalStatus, string>> = {
  expired: "Approval expired",
  approved: "Approved, not yet repeated",
  used: "Waited for approval",
  rejected: "Approval rejected",
};

interface CallTableProps {
  calls: CallJson[];
  /** The id of the call whose page this is. */
  current?: string;
  ofOneAgent?: boolean;
}

export function CallTable({ calls, current, ofOneAgent }: CallTableProps): JSX.Element {
  return (
    <Table
      label="Calls"
      stacks
      rows={calls}
      columns={[
        { head: "Time", class: "wide-only muted", cell: ({ time }) => <Time value={time} /> },
        { head: "Tool", class: "grow", cell: (call) => Subject(call, call.id === current) },
        { head: "Outcome", cell: Outcome },
        { head: "Rule", class: "capped", cell: Rule },
        !ofOneAgent && { head: "Agent", class: "capped", cell: ({ agent_name }) => <Text value={agent_name} /> },
        { head: "Result", class: "number muted", cell: resultOf },
      ]}
    />
  );
}

function Subject({ id, tool, method, time, arguments: values, argument_keys }: CallJson, isCurrent: boolean): Child {
  const req = useRequest();
  const name = tool ?? method;
  const given = values?.text ?? argument_keys.join(", ");
  return [
    req.may(readCall) && !isCurrent ? <NameLink href={callLink(req, id)} value={name} /> : <Name value={name} />,
    isCurrent && [" ", <Badge tone="info">This call</Badge>],
    given && <Caption value={clip(given, 200)} oneLine />,
    <div class="muted small narrow-only">
      <Time value={time} />
    </div>,
  ];
}

export function Outcome({ outcome, would_outcome, approval_status, superseded }: CallJson): JSX.Element {
  const wait =
    outcome === "approval_pending" && (superseded ? "Waited for approval" : WAITS[approval_status ?? "pending"]);
  return (
    <>
      {wait ? <Badge>{wait}</Badge> : <OutcomeBadge outcome={outcome} />}
      {would_outcome && (
        <div>
          <Badge tone="caution">Shadow: {would_outcome.replaceAll("_", " ")}</Badge>
        </div>
      )}
    </>
  );
}

export function RuleName(call: CallJson): JSX.Element | null {
  const req = useRequest();
  const { rule, outcome, server } = call;
  const href = outcome === "held" && server ? req.link(`/servers/${server}`) : ruleLink(req, call);
  if (!rule) return null;
  return <RuleWords rule={rule} href={(req.may(readCall) && href) || undefined} />;
}

function Rule(call: CallJson): Child {
  const req = useRequest();
  const { approval_id } = call;
  return [
    <RuleName {...call} />,
    approval_id && req.may(readCall) && (
      <div class="small">
        <a href={req.link(`/approvals/${approval_id}`)}>The request</a>
      </div>
    ),
  ];
}

function resultOf({ status, duration_ms }: CallJson): string {
  return status === "ok" && duration_ms !== null ? `${formatNumber(Math.round(duration_ms))} ms` : wordsOf(status);
}

export function LogUnreachable(): JSX.Element {
  return <Notice tone="caution">The log cannot be reached at present.</Notice>;
}

export function callLink(req: PageRequest, id: string): string {
  return req.link(`/activity/calls/${encodeURIComponent(id)}`);
}
