import type { JSX } from "hono/jsx/jsx-runtime";
import {
  type SearchResults,
  type ServerEntry,
  type ServerList,
  searchInput,
  searchResults,
  serverList,
  serverNames,
} from "../../control/catalog-reading.ts";
import { listRegistries } from "../../control/catalog-registries.ts";
import { CATEGORIES } from "../../policy/category.ts";
import { ATTACKS } from "../../risk/attacks.ts";
import { SEVERITIES } from "../../risk/tool.ts";
import { type Block, document, link, list, plain, section, table } from "../../text/markdown.ts";
import { plural } from "../../text/strings.ts";
import type { PageRequest } from "../http/page-request.ts";
import { Empty, LinkButton, Section } from "../ui/blocks.tsx";
import { Legend } from "../ui/charts.tsx";
import { Filters, SearchFilter, SelectFilter } from "../ui/filters.tsx";
import { choicesOf } from "../ui/forms.tsx";
import { Page } from "../ui/page.tsx";
import { Pager } from "../ui/table.tsx";
import { type PublicPage, queryOf } from "./formats.ts";
import { countsLine, FormatLinks, pageLink, ServerCards, sharesOf, ToolTable, toolTable } from "./parts.tsx";
import { ABOUT_RATINGS, HOW_TO_FILL, labelOf, matchesOf, REGISTRIES_PATH } from "./wording.ts";

const SEARCH_PAGE = 50;
/** With more servers than this, the filter takes a typed name. */
const MAX_CHOICES = 500;

/** Lists the servers. If the query has any search criterion, it lists the matching tools instead. */
export const browse: PublicPage<ServerList | SearchResults> = {
  path: "/tools",

  load(req) {
    const { offset, limit, ...criteria } = queryOf(req, searchInput);
    if (!Object.values(criteria).some((value) => value?.trim())) return serverList(req.env, { offset, limit });
    return searchResults(req.env, queryOf(req, searchInput, { limit: SEARCH_PAGE }));
  },

  markdown: (data, req) => ("totals" in data ? serverListMarkdown(data, req) : searchMarkdown(data, req)),

  async html(data, req) {
    const servers = await serverNames(req.env, MAX_CHOICES);
    const size =
      "totals" in data && `${plural(data.totals.tools, "tool")} of ${plural(data.totals.servers, "server")}.`;
    return (
      <Page
        title="Tool catalogue"
        lead={`${size || ""} ${ABOUT_RATINGS}`}
        description={size ? `What ${size.slice(0, -1)} can do, and the rules that run them safely.` : undefined}
        actions={[
          <FormatLinks />,
          req.may(listRegistries) && <LinkButton href={REGISTRIES_PATH}>Registries</LinkButton>,
        ]}
      >
        <SearchForm servers={servers} />
        {"totals" in data ? <Servers {...data} /> : <Results {...data} />}
        <p class="muted small">
          An agent or an editor can ask the catalogue too. It is a read-only MCP server at{" "}
          <code>{req.url.origin}/catalog/mcp</code>.
        </p>
      </Page>
    );
  },
};

function SearchForm({ servers }: { servers: { slug: string }[] | undefined }): JSX.Element {
  return (
    <div class="catalog-search">
      <Filters>
        <SearchFilter name="q" label="Search tools, such as: delete file" />
        <SelectFilter name="category" label="Category" choices={choicesOf(CATEGORIES)} />
        <SelectFilter name="severity" label="Severity" choices={choicesOf(SEVERITIES)} />
        {servers ? (
          <SelectFilter name="server" label="Server" choices={choicesOf(servers.map(({ slug }) => slug))} />
        ) : (
          <SearchFilter name="server" label="Server" />
        )}
        <SelectFilter name="attack" label="Attack" choices={ATTACKS.map(({ slug, title }) => [slug, title])} />
      </Filters>
    </div>
  );
}

function Servers({ servers, totals, offset, limit, total }: ServerList): JSX.Element {
  if (total === 0) {
    return (
      <Empty
        title="The catalogue is empty"
        action={
          <LinkButton href={REGISTRIES_PATH} primary>
            Add a registry
          </LinkButton>
        }
      >
        A workspace's servers are private. This gateway's owner fills the catalogue:
        {Object.entries(HOW_TO_FILL).map(([command, does]) => [<br />, <code>{command}</code>, ` ${does}.`])}
      </Empty>
    );
  }
  return (
    <>
      <Legend shares={sharesOf(totals)} linkTo={({ label }) => `/tools?category=${label}`} />
      <ServerCards servers={servers} />
      <Pager offset={offset} size={limit} total={total} />
    </>
  );
}

function Results(results: SearchResults): JSX.Element {
  const { tools, servers, offset, limit, total } = results;
  if (total === 0 && servers.length === 0) {
    return (
      <Empty title="No tool matches" action={<a href="/tools">Show all servers</a>}>
        A tool must have every word. Try fewer words, or fewer filters.
      </Empty>
    );
  }
  return (
    <>
      {servers.length > 0 && (
        <Section title="Servers">
          <ServerCards servers={servers} />
        </Section>
      )}
      <Section title={matchesOf(results)} actions={<a href="/tools">Clear the search</a>}>
        {tools.length > 0 && <ToolTable tools={tools} withServer />}
        {total > 0 && <Pager offset={offset} size={limit} total={total} />}
      </Section>
    </>
  );
}

function serverListMarkdown(page: ServerList, req: PageRequest): string {
  const { servers, tools } = page.totals;
  return document(
    "# Tool catalogue",
    `${plural(tools, "tool")} of ${plural(servers, "server")}. ${ABOUT_RATINGS}`,
    `Search with \`/tools.md?q=words\`, and narrow with \`category\`, \`severity\` or \`server\`. See also the ${pageLink(req, "attacks", "/attacks")}.`,
    servers === 0 && "The catalogue is empty. This gateway's owner fills it:",
    servers === 0 && list(Object.entries(HOW_TO_FILL).map(([command, does]) => `\`${command}\` ${does}.`)),
    serverTable(page.servers, req),
    nextLink(page, req),
  );
}

function searchMarkdown(results: SearchResults, req: PageRequest): string {
  const words = plain(req.query.text("q"));
  return document(
    words ? `# Search: ${words}` : "# Search",
    section("Servers", serverTable(results.servers, req)),
    section(matchesOf(results), toolTable(results.tools, req, true) || "Nothing here matches."),
    nextLink(results, req),
  );
}

function serverTable(servers: ServerEntry[], req: PageRequest): Block {
  return (
    servers.length > 0 &&
    table(servers, {
      Server: (server) => pageLink(req, plain(labelOf(server)), server.path),
      Grade: ({ summary }) => summary?.grade ?? "None",
      Tools: ({ summary }) => String(summary?.tools ?? "Not listed"),
      Categories: countsLine,
    })
  );
}

function nextLink({ next_offset }: ServerList | SearchResults, req: PageRequest): Block {
  return next_offset !== null && link("Next page", req.url.origin + req.here({ offset: next_offset }));
}
