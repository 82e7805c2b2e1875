import type { JSX } from "hono/jsx/jsx-runtime";
import type * as z from "zod";
import { pathByName, type ServerRecord, searchInput, serverRecord } from "../../control/catalog-reading.ts";
import type { ServerSummary } from "../../risk/summary.ts";
import type { CatalogSource } from "../../state/catalog/submission.ts";
import { document, facts, fenced, list, plain, section } from "../../text/markdown.ts";
import { formatNumber, plural } from "../../text/strings.ts";
import { withQuery } from "../http/page-request.ts";
import { Cautions, CodeBlock, Facts, LinkButton, Notice, Section } from "../ui/blocks.tsx";
import { Bar, Legend } from "../ui/charts.tsx";
import { Hidden } from "../ui/forms.tsx";
import { Page } from "../ui/page.tsx";
import { useRequest } from "../ui/page-context.ts";
import { Pager } from "../ui/table.tsx";
import { Text, Time } from "../ui/text.tsx";
import { ConnectSection, connectMarkdown, connectPath } from "./connect.tsx";
import { type PublicPage, queryOf } from "./formats.ts";
import { History, historyMarkdown } from "./history.tsx";
import { countsLine, FormatLinks, GradeMark, pageLink, sharesOf, ToolTable, toolTable } from "./parts.tsx";
import { ABOUT_RATINGS, creditsOf, labelOf, warningsOf } from "./wording.ts";

const TOOLS_A_PAGE = 50;
const ABOUT_GRADES = "The grade says how much harm the server allows without a policy, not how well it is made.";
const ABOUT_POLICY =
  "It allows what only reads, limits what writes or runs, asks a person before money moves, and hides what cannot be undone.";

/** Only the HTML is split into pages. The Markdown and the JSON list every tool. */
export const serverPage: PublicPage<ServerRecord> = {
  path: "/tools/:server",
  load: ({ env }, slugOf) => serverRecord(env, slugOf("server")),
  locate: ({ env }, nameOf) => pathByName(env, nameOf("server")),

  async html(server, req) {
    const { name, slug, summary, connect, history } = server;
    const query = queryOf(req, searchInput, { limit: TOOLS_A_PAGE });
    return (
      <Page
        title={labelOf(server)}
        heading={<Text value={name} />}
        parent={["Tool catalogue", "/tools"]}
        lead={leadOf(server)}
        description={
          summary
            ? `The risk of each of the ${plural(summary.tools, "tool")} of ${labelOf(server)}, and a policy for them.`
            : undefined
        }
        actions={[
          <FormatLinks />,
          summary && <LinkButton href="#policy">Recommended policy</LinkButton>,
          <LinkButton href={connectPath(slug)} primary>
            Connect
          </LinkButton>,
        ]}
      >
        {summary !== null && summary.flagged > 0 && (
          <Notice tone="danger">
            <strong>The scanner found signs of poisoning in {plural(summary.flagged, "tool")}.</strong> They come first
            in the list.
          </Notice>
        )}
        <Cautions messages={warningsOf(server)} />
        {summary && (
          <div class="columns level">
            <GradeCard {...summary} />
            <CountsCard {...summary} />
            {!server.registry && <SourceCard {...server} />}
          </div>
        )}
        {server.registry && <SourceCard {...server} />}
        {summary && <Tools server={server} query={query} />}
        {history.length > 0 && <History history={history} />}
        <ConnectSection slug={slug} connect={connect} />
        {server.policy && <Policy slug={slug} text={server.policy} />}
      </Page>
    );
  },
  markdown(server, req) {
    const { summary, tools, policy } = server;
    const texts = Object.entries(sourceFactsOf(server)).map(([label, text]) => [label, plain(text)]);
    const times = Object.entries(timesOf(server)).map(([label, time]) => [label, time?.slice(0, 10) ?? ""]);
    return document(
      `# ${plain(labelOf(server))}`,
      `${plain(leadOf(server))} It is in the ${pageLink(req, "catalogue", "/tools")}.`,
      summary !== null &&
        summary.flagged > 0 &&
        `**The scanner found signs of poisoning in ${plural(summary.flagged, "tool")}.**`,
      ...warningsOf(server).map((warning) => `**${plain(warning)}**`),
      facts({
        Tools: countsLine(server),
        Tokens: summary ? savingOf(summary) : "",
        ...Object.fromEntries([...texts, ...times]),
      }),
      summary !== null &&
        section(
          `Grade ${summary.grade}`,
          `It scores ${summary.score} of 100. ${ABOUT_GRADES}`,
          list(summary.deductions.map(({ points, reason }) => `−${points}: ${reason}`)),
        ),
      section("Tools", toolTable(tools, req, false)),
      historyMarkdown(server),
      section("Connect it", ...connectMarkdown(server.connect)),
      policy !== null && section("Recommended policy", ABOUT_POLICY, fenced("yaml", policy)),
    );
  },
};

function leadOf({ summary, registry }: ServerRecord): string {
  const from = registry ? ` from the registry ${registry}` : "";
  if (!summary) return `An MCP server${from}. Its tools are not known, so it has no grade.`;
  return `An MCP server${from && `${from},`} with ${plural(summary.tools, "tool")}. ${ABOUT_RATINGS}`;
}

function Tools({ server, query }: { server: ServerRecord; query: z.output<typeof searchInput> }): JSX.Element {
  const { category, offset, limit } = query;
  const tools = server.tools.filter((tool) => category === undefined || tool.category === category);
  return (
    <Section
      id="tools"
      title={category ? `${category} tools` : "Tools"}
      lead={category ? <a href="?#tools">Show all</a> : "The gravest first."}
      actions={<SearchWithin {...server} />}
    >
      <ToolTable tools={tools.slice(offset, offset + limit)} />
      <Pager offset={offset} size={limit} total={tools.length} />
    </Section>
  );
}

function Policy({ slug, text }: { slug: string; text: string }): JSX.Element {
  return (
    <Section
      id="policy"
      title="Recommended policy"
      lead={ABOUT_POLICY}
      actions={<LinkButton href={withQuery("/apply", { catalog_server: slug })}>Apply these rules</LinkButton>}
    >
      <section class="long-code" aria-label="The policy as YAML" tabindex={0}>
        <CodeBlock text={text} copy />
      </section>
    </Section>
  );
}

function GradeCard({ grade, score, deductions }: ServerSummary): JSX.Element {
  return (
    <Section card title={`Scores ${score} of 100`} actions={<GradeMark grade={grade} />}>
      {deductions.length === 0 ? (
        <p>Every tool only reads, so it loses no points.</p>
      ) : (
        <dl class="facts">
          {deductions.map(({ points, reason }) => [<dt class="number">−{points}</dt>, <dd>{reason}</dd>])}
        </dl>
      )}
      <p class="muted small">{ABOUT_GRADES}</p>
    </Section>
  );
}

function CountsCard(summary: ServerSummary): JSX.Element {
  const req = useRequest();
  const shares = sharesOf(summary);
  return (
    <Section card title="What its tools can do">
      <Bar shares={shares} />
      <Legend shares={shares} linkTo={({ label }) => `${req.here({ category: label, offset: null })}#tools`} />
      <p class="muted small">{savingOf(summary)}</p>
    </Section>
  );
}

function SourceCard(server: ServerRecord): JSX.Element {
  const texts = Object.entries(sourceFactsOf(server)).map(([label, text]) => [label, text && <Text value={text} />]);
  const times = Object.entries(timesOf(server)).map(([label, time]) => [label, time && <Time value={time} />]);
  return (
    <Section card title="Where this comes from">
      <div class="small">
        <Facts of={Object.fromEntries([...texts, ...times])} />
      </div>
    </Section>
  );
}

function SearchWithin({ slug }: ServerRecord): JSX.Element {
  const label = "Search its tools";
  return (
    <search>
      <form class="row" method="get" action="/tools">
        <Hidden values={{ server: slug }} />
        <input type="search" name="q" placeholder={label} aria-label={label} autocomplete="off" />
        <button type="submit">Search</button>
      </form>
    </search>
  );
}

/** These may hold a server's or a publisher's text, so they must be escaped. An empty one is left out. */
function sourceFactsOf(server: ServerRecord): Record<string, string> {
  const { source, registry, summary, publisher, connect } = server;
  const { verified = "", not_verified = "" } = summary?.identity ?? {};
  if (source.kind !== "registry")
    return { Source: sourceOf(source), Credit: creditsOf(server), Verified: verified, "Not verified": not_verified };
  return {
    Source: `The registry ${registry}${source.version && `, version ${source.version}`}`,
    "Its publisher says": source.description,
    URL: connect.url ?? "",
    Package: source.package ? `${source.package.identifier} (${source.package.type})` : "",
    "Claimed repository": source.repository,
    "The registry verified": publisher?.verified ?? "",
    "Wicket verified": verified,
    "Not verified": publisher?.not_verified ?? "",
  };
}

function timesOf({ seen_at, listed_at, updated_at, summary }: ServerRecord): Record<string, string | null> {
  return { "Last seen in the registry": seen_at, "Tools last listed": summary && listed_at, Updated: updated_at };
}

function sourceOf(source: CatalogSource): string {
  if (source.kind === "url") return `Listed by the server at ${source.url}`;
  return { file: "A saved list of tools", command: "Listed by a local command", private: "Listed by the server" }[
    source.kind
  ];
}

function savingOf({ tokens: { total, saved } }: ServerSummary): string {
  const cost = `Its definitions take about ${formatNumber(total)} tokens of a model's context.`;
  if (saved === 0) return `${cost} The recommended policy hides no tool, so it saves none.`;
  return `${cost} The recommended policy saves about ${formatNumber(saved)} (${Math.round((100 * saved) / total)}%) by the tools that it hides.`;
}
