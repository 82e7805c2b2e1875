import type { JSX } from "hono/jsx/jsx-runtime";
import type { ServerEntry, ToolEntry } from "../../control/catalog-reading.ts";
import type { Grade } from "../../risk/summary.ts";
import { REASONS } from "../../state/catalog/sync/source.ts";
import { type Block, code, link, plain, table } from "../../text/markdown.ts";
import { clip, formatNumber, plural } from "../../text/strings.ts";
import type { PageRequest } from "../http/page-request.ts";
import { Badge, CategoryBadge, type Tone, toneOfCategory } from "../ui/badges.tsx";
import { Bar, type Share } from "../ui/charts.tsx";
import { useRequest } from "../ui/page-context.ts";
import { Table } from "../ui/table.tsx";
import { Caption, NameLink, Text, TextLink } from "../ui/text.tsx";
import { type Counted, countsOf, creditsOf, labelOf } from "./wording.ts";

const GRADE_TONES: Record<Grade, Tone> = { A: "good", B: "good", C: "caution", D: "warning", F: "danger" };

export function GradeMark({ grade }: { grade: Grade }): JSX.Element {
  return (
    <span class={`grade-mark ${GRADE_TONES[grade]}`}>
      <span class="unseen">Grade </span>
      {grade}
    </span>
  );
}

export function sharesOf(counted: Counted): Share[] {
  return countsOf(counted).map(([label, value]) => ({
    label,
    value,
    tone: label === "Other" ? "neutral" : toneOfCategory(label),
  }));
}

/** This page in its other formats. */
export function FormatLinks(): JSX.Element {
  const { pathname, search } = useRequest().url;
  const link = (label: string, suffix: string): JSX.Element => (
    <a class="button" rel="alternate" href={pathname.replace(/\/$/, "") + suffix + search}>
      {label}
    </a>
  );
  return <>{[link("Markdown", ".md"), link("JSON", ".json")]}</>;
}

export function ServerCards({ servers }: { servers: ServerEntry[] }): JSX.Element {
  return <ul class="tiles">{servers.map(ServerCard)}</ul>;
}

function ServerCard(server: ServerEntry): JSX.Element {
  const { name, registry, path, source, summary } = server;
  const entry = source.kind === "registry" ? source : undefined;
  const shares = summary ? sharesOf(summary) : [];
  const grave = shares.filter(({ tone }) => tone === "danger" || tone === "warning");
  const size = summary
    ? plural(summary.tools, "tool")
    : `Not listed. ${REASONS[entry?.not_listed?.code ?? "no_tools"]}`;
  return (
    <li class="card stack">
      <div class="tile-head">
        <div>
          <TextLink href={path} value={name} />
          <Caption value={registry ? `From the registry ${registry}` : creditsOf(server)} oneLine />
        </div>
        {summary && <GradeMark grade={summary.grade} />}
      </div>
      {summary && <Bar shares={shares} />}
      <p class="small muted">
        {[size, ...grave.map(({ label, value }) => `${formatNumber(value)} ${label.toLowerCase()}`)].join(" · ")}{" "}
        {summary !== null && summary.flagged > 0 && <Flagged />}{" "}
        {entry?.status === "deprecated" && <Badge tone="caution">Deprecated</Badge>}
      </p>
    </li>
  );
}

export function ToolTable({ tools, withServer = false }: { tools: ToolEntry[]; withServer?: boolean }): JSX.Element {
  return (
    <Table
      label="Tools"
      rows={tools}
      columns={[
        {
          head: "Tool",
          class: "grow",
          cell: ({ name, path, summary, flagged }) => [
            <NameLink href={path} value={name} />,
            <div class="muted one-line">{flagged ? <Flagged /> : <Text value={summary} />}</div>,
          ],
        },
        withServer && {
          head: "Server",
          class: "tight wide-only",
          cell: ({ server, registry, server_path }) => [
            <TextLink href={server_path} value={clip(server, 48)} />,
            registry && <Caption value={`From ${registry}`} />,
          ],
        },
        {
          head: "Category",
          class: "tight",
          cell: (tool) => [
            <CategoryBadge {...tool} />,
            withServer && (
              <div class="muted small one-line narrow-only phone-server">
                <Text value={labelOf({ ...tool, name: tool.server })} />
              </div>
            ),
          ],
        },
        { head: "Severity", class: "tight wide-only", cell: ({ severity }) => severity },
        { head: "Tokens", class: "number wide-only", cell: ({ tokens }) => formatNumber(tokens) },
      ]}
    />
  );
}

function Flagged(): JSX.Element {
  return <Badge tone="danger">Signs of poisoning</Badge>;
}

/** A link in Markdown. It is absolute, because Markdown is often copied elsewhere. */
export function pageLink({ url }: PageRequest, label: string, path: string): string {
  return link(label, `${url.origin}${path}.md`);
}

/** `ToolTable` in Markdown. A flagged tool's description is left out, because models read it. */
export function toolTable(tools: ToolEntry[], req: PageRequest, withServer: boolean): Block {
  return (
    tools.length > 0 &&
    table<ToolEntry>(tools, {
      Tool: ({ name, path }) => pageLink(req, code(name), path),
      ...(withServer && {
        Server: (tool) => pageLink(req, plain(labelOf({ ...tool, name: tool.server })), tool.server_path),
      }),
      Category: ({ category }) => category,
      Severity: ({ severity }) => severity,
      Description: ({ flagged, summary }) => (flagged ? "**Signs of poisoning**" : plain(summary)),
    })
  );
}

export function countsLine({ summary }: ServerEntry): string {
  return countsOf(summary ?? { counts: {} })
    .map(([category, count]) => `${count} ${category}`)
    .join(", ");
}
