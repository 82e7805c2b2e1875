import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import type { ReplyOf } from "../../../control/operation.ts";
import { replayPolicy } from "../../../control/policy-trials.ts";
import { clip, formatNumber, plural } from "../../../text/strings.ts";
import type { PageRequest } from "../../http/page-request.ts";
import { OutcomeBadge } from "../../ui/badges.tsx";
import { Disclosure, Notice } from "../../ui/blocks.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { Table } from "../../ui/table.tsx";
import { Caption, Name, Text, Time } from "../../ui/text.tsx";
import { callLink } from "../activity/call-table.tsx";
import { chosenPolicy } from "./choice.tsx";

const MAX_GROUPS = 20;
const MAX_CALLS_IN_GROUP = 10;

type Report = ReplyOf<typeof replayPolicy>;
type Replayed = Report["changed" | "undetermined"][number];

/** Returns undefined if the log fails, because that must not prevent saving a policy. */
export function tryReplay(req: PageRequest, draft: string): Promise<Report | undefined> {
  return req.run(replayPolicy, { ...chosenPolicy(req), draft, against: "policy" }).catch(() => undefined);
}

/** What a draft would change, by rule and by agent. Each group unfolds to its calls. */
export function ReplayResult({ report }: { report: Report | undefined }): JSX.Element {
  if (!report)
    return (
      <Notice tone="caution">The log could not be read, or the policies are too large, so nothing was replayed.</Notice>
    );
  const { calls, changed_count, undetermined_count, changed, undetermined, by_rule, by_agent, truncated } = report;
  if (calls === 0) return <p class="muted">No calls were logged under this policy, so there is nothing to replay.</p>;
  const gaps = Map.groupBy(undetermined, ({ reason }) => reason);
  return (
    <>
      <p>
        Of the {truncated ? "newest " : ""}
        {plural(calls, "logged call")}, <strong>{formatNumber(changed_count)} would end differently</strong> than under
        the policy in force
        {undetermined_count > 0 && `, and ${formatNumber(undetermined_count)} cannot be told from the log`}.
      </p>
      <Groups
        title="By rule"
        groups={by_rule.map(({ rule, count: total }) => ({
          name: <Name value={rule} />,
          total,
          calls: changed.filter(({ after }) => after.rule === rule),
        }))}
      />
      <Groups
        title="By agent"
        groups={by_agent.map(({ agent, agent_name, count: total }) => ({
          name: <Text value={agent_name} />,
          total,
          calls: changed.filter((call) => call.agent === agent),
        }))}
      />
      <Groups
        title={
          undetermined.length < undetermined_count
            ? `Cannot be told: the first ${formatNumber(undetermined.length)}`
            : "Cannot be told"
        }
        groups={Array.from(gaps, ([reason, some]) => ({
          name: <Text value={reason.replace(/\.$/, "")} />,
          total: some.length,
          calls: some,
        }))}
      />
    </>
  );
}

interface Group {
  name: Child;
  total: number;
  /** A report lists only its first calls, so there may be fewer than `total`. */
  calls: Replayed[];
}

function Groups({ title, groups }: { title: string; groups: Group[] }): JSX.Element | null {
  if (groups.length === 0) return null;
  return (
    <section class="stack" aria-label={title}>
      <strong>
        {groups.length > MAX_GROUPS ? `${title}: ${MAX_GROUPS} of ${formatNumber(groups.length)}` : title}
      </strong>
      {groups.slice(0, MAX_GROUPS).map((group, index) => (
        <Disclosure summary={<Summary {...group} />}>
          <Calls {...group} label={`${title}, group ${index + 1}`} />
        </Disclosure>
      ))}
    </section>
  );
}

function Summary({ name, total, calls }: Group): JSX.Element {
  const tools = [...new Set(calls.map(({ tool }) => tool))].join(", ");
  const changes = new Map(calls.map((call) => [outcomesOf(call).join(), call]));
  return (
    <>
      {name}: {plural(total, "call")}
      {tools && [" of ", <Text value={clip(tools, 80)} />]}
      {Array.from(changes.values(), (call) => [", ", Change(call)])}
    </>
  );
}

function Calls({ label, total, calls }: Group & { label: string }): JSX.Element {
  const req = useRequest();
  const rows = calls.slice(-MAX_CALLS_IN_GROUP).reverse();
  return (
    <>
      <Table
        label={label}
        stacks
        rows={rows}
        empty={null}
        columns={[
          { head: "Time", class: "muted", cell: ({ time }) => <Time value={time} /> },
          {
            head: "Tool",
            class: "grow",
            // In another tab, since this one holds a draft that is not saved.
            cell: ({ id, tool }) => (
              <a href={callLink(req, id)} target="_blank" rel="noopener">
                <Name value={tool} />
              </a>
            ),
          },
          { head: "Agent", class: "capped", cell: ({ agent_name }) => <Text value={agent_name} /> },
          { head: "Change", class: "tight", cell: Change },
        ]}
      />
      {rows.length < total && <Caption value={`${formatNumber(total - rows.length)} more are not shown.`} />}
    </>
  );
}

function Change(call: Replayed): Child {
  const [before, after] = outcomesOf(call);
  return [<OutcomeBadge outcome={before} />, " to ", <OutcomeBadge outcome={after} />];
}

/** In shadow mode, these are what the rules would have decided. */
function outcomesOf(call: Replayed): [before: string, after: string] {
  const shown = ({ outcome, would_outcome }: { outcome: string; would_outcome?: string }): string =>
    would_outcome ? `shadow: ${would_outcome}` : outcome;
  return [shown(call.before), "after" in call ? shown(call.after) : "not known"];
}
