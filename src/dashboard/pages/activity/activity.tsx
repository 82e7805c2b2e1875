import type { JSX } from "hono/jsx/jsx-runtime";
import { listAgentNames } from "../../../control/agents.ts";
import { exportCalls } from "../../../control/call-export.ts";
import { countCalls, listCalls } from "../../../control/calls.ts";
import { formatNumber, plural } from "../../../text/strings.ts";
import { redirect } from "../../http/headers.ts";
import type { Screen } from "../../http/screen.tsx";
import { Disclosure, Empty, LinkButton, Section, SectionTabs } from "../../ui/blocks.tsx";
import { Live, Page } from "../../ui/page.tsx";
import { useRequest } from "../../ui/page-context.ts";
import { describeRule, RuleWords } from "../../ui/rule.tsx";
import { OlderLink } from "../../ui/table.tsx";
import { NameLink, Text, TextLink } from "../../ui/text.tsx";
import { CallTable } from "./call-table.tsx";
import { CallFilters, FILTERS } from "./filters.tsx";
import { Busiest, type Counts, OutcomeChart, totalOf } from "./outcomes.tsx";
import { countInShadow, ShadowEffect } from "./shadow.tsx";

export const SECTIONS = { "/activity": "Calls", "/activity/budgets": "Budgets" };

export const activity: Screen = {
  path: "/w/:workspace/activity",
  async show(req) {
    const { query } = req;
    // The form sends each outcome by itself, and links carry them as one list.
    if (query.getAll("outcome").length > 1)
      return redirect(req.here({ outcome: [...new Set(query.getAll("outcome"))].filter(Boolean).join() }));
    const chosen = query.pick(...FILTERS, "interval");
    const [counts, { agents }] = await Promise.all([req.run(countCalls, chosen), req.run(listAgentNames)]);
    const filters = { ...query.pick(...FILTERS), since: counts.since };
    const [{ calls, cursor }, inShadow] = await Promise.all([
      req.run(listCalls, { ...filters, ...query.pick("cursor"), superseded: false, limit: 50 }),
      countInShadow(req, counts, chosen),
    ]);
    const exports = Object.entries({ csv: "Export CSV", jsonl: "Export JSON Lines" }).map(([format, label]) => (
      <LinkButton href={req.link("/activity/export", { ...filters, format })}>{label}</LinkButton>
    ));
    const agentName = agents.find(({ id }) => id === chosen.agent)?.name ?? chosen.agent;
    return (
      <Page
        title="Activity"
        lead={<Text value={`Every call${scopeOf({ ...chosen, agent: agentName })}, as it is decided.`} />}
        actions={<div class="row wide-only">{exports}</div>}
        refreshSeconds={query.has("cursor") ? undefined : 4}
      >
        <SectionTabs label="Activity" sections={SECTIONS} />
        <CallFilters agents={agents.map(({ id, name }) => [id, name])} />
        <Live id="calls">
          {calls.length > 0 ? (
            [
              <Totals {...counts} />,
              <div class="stack last-if-narrow">
                {inShadow && <ShadowEffect counts={inShadow} filters={chosen} />}
                <Summary {...counts} />
              </div>,
              <CallTable calls={calls} />,
              <OlderLink cursor={cursor} />,
            ]
          ) : (
            <Empty title="No calls">
              None was logged in this time with these filters.{" "}
              <a href={req.link("/activity", { interval: "day" })}>Show the last 30 days</a>, or{" "}
              <a href={req.link("/agents")}>connect an agent</a>.
            </Empty>
          )}
        </Live>
        <div class="row narrow-only">{exports}</div>
      </Page>
    );
  },
};

export const activityExport: Screen = {
  path: "/w/:workspace/activity/export",
  show: (req) => req.run(exportCalls, req.query.pick(...FILTERS, "since", "format")),
};

/** Words the filters that may be folded away. */
function scopeOf({
  tool,
  agent,
  server,
  session,
  rule,
  would_outcome,
}: Record<(typeof FILTERS)[number], string>): string {
  const parts = [
    tool && ` of ${tool}`,
    agent && ` by ${agent}`,
    server && ` to the server ${server}`,
    session && ` in the session ${session}`,
    rule && ` under “${describeRule(rule)}”`,
    would_outcome && " that only shadow mode let through",
  ];
  return parts.filter(Boolean).join("");
}

function Totals(counts: Counts): JSX.Element {
  const req = useRequest();
  const [refused, inShadow] = [totalOf(counts, "refused"), totalOf(counts, "would_refuse")];
  return (
    <p>
      {plural(totalOf(counts), "call")},{" "}
      {refused > 0 ? (
        <a href={req.here({ outcome: req.query.text("outcome") || "refused", cursor: null })}>
          {formatNumber(refused)} refused
        </a>
      ) : (
        "none refused"
      )}
      {inShadow > 0 && [
        ", ",
        <a href={req.here({ would_outcome: "refused", cursor: null })}>{formatNumber(inShadow)} would be refused</a>,
      ]}
    </p>
  );
}

function Summary(counts: Counts): JSX.Element {
  const req = useRequest();
  return (
    <>
      <Section card title="Outcomes">
        <OutcomeChart {...counts} />
      </Section>
      <div class="columns">
        <Busiest
          what="tools"
          rows={counts.top_tools}
          name={({ tool }) => <NameLink href={req.here({ tool, cursor: null })} value={tool || "(none)"} />}
        />
        <Busiest
          what="agents"
          rows={counts.top_agents}
          name={({ agent, agent_name }) => (
            <TextLink href={req.here({ agent, cursor: null })} value={agent_name ?? "(deleted)"} />
          )}
        />
      </div>
      {counts.top_rules.length > 0 && (
        <Disclosure summary="The rules that refused most">
          <Busiest
            what="rules"
            rows={counts.top_rules}
            name={({ rule }) => <RuleWords href={req.here({ rule, cursor: null })} rule={rule} />}
          />
        </Disclosure>
      )}
    </>
  );
}
