import type { JSX } from "hono/jsx/jsx-runtime";
import type { ServerRecord } from "../../control/catalog-reading.ts";
import type { ToolChange } from "../../state/catalog/tools.ts";
import { type Block, code, list, plain, section } from "../../text/markdown.ts";
import { formatNumber } from "../../text/strings.ts";
import { Section } from "../ui/blocks.tsx";
import { Table } from "../ui/table.tsx";
import { Caption, Name, Time } from "../ui/text.tsx";

type HistoryRecord = ServerRecord["history"][number];

const TITLE = "How its tools have changed";

export function History({ history }: Pick<ServerRecord, "history">): JSX.Element {
  return (
    <Section id="history" title={TITLE} lead="The newest first.">
      <Table
        label={TITLE}
        rows={history}
        stacks
        columns={[
          {
            head: "When",
            class: "tight",
            cell: ({ at, version }) => [
              <Time value={at} as="minute" />,
              version && <Caption value={`Version ${version}`} />,
            ],
          },
          {
            head: "Changes",
            cell: (record) => [
              countsIn(record),
              namedIn(record, history).map((change) => (
                <div class="small">
                  <Name value={change.name} /> {wordingOf(change)}
                </div>
              )),
            ],
          },
        ]}
      />
    </Section>
  );
}

export function historyMarkdown({ history }: ServerRecord): Block {
  const lines = history.map((record) => {
    const { at, version } = record;
    const named = namedIn(record, history).map((change) => `${code(change.name)} ${wordingOf(change)}`);
    return [`${at.slice(0, 10)}${version ? `, version ${plain(version)}` : ""}: ${countsIn(record)}`, ...named].join(
      " ",
    );
  });
  return section(TITLE, list(lines));
}

function countsIn({ added, changed, removed }: HistoryRecord): string {
  const counts = Object.entries({ added, changed, removed }).filter(([, number]) => number > 0);
  return `${counts.map(([what, number]) => `${formatNumber(number)} ${what}`).join(", ")}.`;
}

/** The first listing adds every tool, which the page lists already. */
function namedIn(record: HistoryRecord, history: HistoryRecord[]): ToolChange[] {
  return record === history.at(-1) && record.changed + record.removed === 0 ? [] : record.tools;
}

function wordingOf({ before, after }: ToolChange): string {
  if (!after) return "was removed.";
  const poisoned = after.flagged ? ", with signs of poisoning" : "";
  if (!before) return `was added, rated ${after.category}${poisoned}.`;
  return `changed${before.category === after.category ? "" : ` from ${before.category} to ${after.category}`}${poisoned}.`;
}
