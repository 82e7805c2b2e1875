import type { JSX } from "hono/jsx/jsx-runtime";
import { countCalls } from "../../../control/calls.ts";
import type { InputOf } from "../../../control/operation.ts";
import { formatNumber, plural } from "../../../text/strings.ts";
import type { PageRequest, QueryParams } from "../../http/page-request.ts";
import { Section } from "../../ui/blocks.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { RuleWords } from "../../ui/rule.tsx";
import { Table } from "../../ui/table.tsx";
import { TextLink } from "../../ui/text.tsx";
import { type Counts, totalOf } from "./outcomes.tsx";

/** Counts the calls among `counts` that ran only because of shadow mode. Undefined if there are none. */
export async function countInShadow(
  req: PageRequest,
  counts: Counts,
  filters: InputOf<typeof countCalls> = {},
): Promise<Counts | undefined> {
  if (totalOf(counts, "would_refuse") === 0) return undefined;
  return req.run(countCalls, { would_outcome: "refused", ...filters, outcome: "allowed" });
}

/** What enforcing would change. `counts` are of the calls that ran only because of shadow mode, and `filters` led to them. */
export function ShadowEffect({ counts, filters = {} }: { counts: Counts; filters?: QueryParams }): JSX.Element {
  const req = useRequest();
  const callsOf = (more: QueryParams): string =>
    req.link("/activity", { would_outcome: "refused", ...filters, ...more });
  const calls = { head: "Calls", class: "number", cell: (row: { count: number }) => formatNumber(row.count) };
  return (
    <Section
      title="Shadow mode"
      lead={`${plural(totalOf(counts), "call")} ran that an enforced policy would have refused or held for approval.`}
      actions={<a href={callsOf({})}>Show them</a>}
    >
      <div class="columns">
        <Table<Counts["top_rules"][number]>
          label="Would be refused, by rule"
          rows={counts.top_rules}
          columns={[
            { head: "By rule", class: "grow", cell: ({ rule }) => <RuleWords href={callsOf({ rule })} rule={rule} /> },
            calls,
          ]}
        />
        <Table<Counts["top_agents"][number]>
          label="Would be refused, by agent"
          rows={counts.top_agents}
          columns={[
            {
              head: "By agent",
              class: "grow",
              cell: ({ agent, agent_name }) => <TextLink href={callsOf({ agent })} value={agent_name ?? "(deleted)"} />,
            },
            calls,
          ]}
        />
      </div>
    </Section>
  );
}
