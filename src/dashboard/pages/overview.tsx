import type { JSX } from "hono/jsx/jsx-runtime";
import { listAgents } from "../../control/agents.ts";
import { type CallJson, countCalls, listCalls } from "../../control/calls.ts";
import { listPermissions } from "../../control/permissions.ts";
import { applyRecommendation } from "../../control/recommendations.ts";
import { listServers } from "../../control/servers.ts";
import { formatNumber } from "../../text/strings.ts";
import { redirect } from "../http/headers.ts";
import type { PageRequest } from "../http/page-request.ts";
import type { Screen } from "../http/screen.tsx";
import { Section } from "../ui/blocks.tsx";
import { Live, Page } from "../ui/page.tsx";
import { usePage } from "../ui/page-context.ts";
import { CallTable, LogUnreachable } from "./activity/call-table.tsx";
import { type Counts, OutcomeChart, totalOf } from "./activity/outcomes.tsx";
import { countInShadow, ShadowEffect } from "./activity/shadow.tsx";
import { addAgent } from "./agents/agents.tsx";
import { FirstRun, nextStep, type Progress } from "./first-run.tsx";
import { saved } from "./policy/choice.tsx";
import { addServer } from "./servers/server-form.tsx";
import { ServerTable } from "./servers/servers.tsx";
import { RiskProfile } from "./tools/treatment.tsx";

export const overview: Screen = {
  path: "/w/:workspace",
  async show(req, submission) {
    if (!submission && !req.may(listAgents)) return redirect(req.link("/me"));
    const [{ servers, categories, state }, log] = await Promise.all([
      req.run(listPermissions, { names: [] }),
      // This is the landing page, so it must open while the log is down, for example to stop an agent.
      req.run(listCalls, { limit: 8, superseded: false }).catch(() => undefined),
    ]);
    const isRunning = !log || (log.calls.length > 0 && servers.length > 0);
    const agent = isRunning ? undefined : (await req.run(listAgents)).agents.at(-1);
    const progress = { servers, categories, hasPolicy: state !== "missing", agent };
    const isWaiting = isRunning || nextStep(progress) === 3;
    return (
      <Page title="Overview" refreshSeconds={isRunning ? 10 : isWaiting ? 3 : undefined}>
        <Live id="overview">{isRunning ? await summary(req, progress, log?.calls) : <FirstRun {...progress} />}</Live>
      </Page>
    );
  },
  actions: {
    connect: addServer,
    recommend: async (req, form) =>
      saved(await req.run(applyRecommendation, { profile: "guarded", ...form.pick("trust"), if_match: [0] })),
    "add-agent": addAgent,
  },
};

async function summary(
  req: PageRequest,
  { categories }: Progress,
  calls: CallJson[] | undefined,
): Promise<JSX.Element> {
  const [counts, { servers }] = await Promise.all([
    calls && req.run(countCalls).catch(() => undefined),
    req.run(listServers),
  ]);
  const inShadow = counts && (await countInShadow(req, counts).catch(() => undefined));
  return (
    <>
      <Tiles counts={counts} unreviewed={servers.reduce((sum, { unreviewed }) => sum + unreviewed, 0)} />
      {inShadow && <ShadowEffect counts={inShadow} />}
      <Section card title="Last 24 hours" actions={<a href={req.link("/activity")}>All activity</a>}>
        {counts ? <OutcomeChart {...counts} /> : <LogUnreachable />}
      </Section>
      <div class="columns">
        <Section card title="Tools by risk">
          <RiskProfile categories={categories} />
        </Section>
        <ServerTable servers={servers} isBrief />
      </div>
      {calls && <CallTable calls={calls} />}
    </>
  );
}

function Tiles({ counts, unreviewed }: { counts: Counts | undefined; unreviewed: number }): JSX.Element {
  const { req, state } = usePage();
  const tiles: [string, number | undefined, string][] = [
    ["Calls in 24 hours", counts && totalOf(counts), "/activity"],
    ["Refused", counts && totalOf(counts, "refused"), "/activity?outcome=refused"],
    ["Waiting for approval", state?.pending_approvals ?? 0, "/approvals"],
    ["Changes to review", unreviewed, "/servers"],
  ];
  return (
    <div class="key-figures">
      {tiles.map(([label, value, path]) => (
        <a class="card key-figure" href={req.link(path)}>
          {label} <strong>{value === undefined ? "Unknown" : formatNumber(value)}</strong>
        </a>
      ))}
    </div>
  );
}
