import type { Child } from "hono/jsx";
import type { JSX } from "hono/jsx/jsx-runtime";
import { formatNumber } from "../../text/strings.ts";
import { LinkButton } from "./blocks.tsx";
import { useRequest } from "./page-context.ts";

export interface Column<Row> {
  head: Child;
  cell(row: Row): Child;
  /**
   * Any of `grow` (takes the spare width), `tight` (never wraps), `capped` (has a greatest width), `number` and
   * `wide-only` (not on a phone).
   */
  class?: string;
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  /** On a phone, each row wraps and the header is hidden. Use it where the cells need no header. */
  stacks?: boolean;
  /** Shown in place of a table that has no rows. Null shows nothing. */
  empty?: JSX.Element | null;
  /** A column that is false is left out. */
  columns: (Column<Row> | false)[];
}

export function Table<Row>({ label, rows, stacks, empty, columns }: TableProps<Row>): JSX.Element | null {
  if (rows.length === 0 && empty !== undefined) return empty;
  const shown = columns.filter((column) => column !== false);
  return (
    <section class={stacks ? "table stacks" : "table"} aria-label={label} tabindex={0}>
      <table>
        <thead>
          <tr>
            {shown.map((column) => (
              <th scope="col" class={column.class}>
                {column.head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {shown.map((column) => (
                <td class={column.class}>{column.cell(row)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </section>
  );
}

/** For a list that is paged by the query's `cursor`, newest first. */
export function OlderLink({ cursor }: { cursor: string | undefined }): JSX.Element {
  const req = useRequest();
  return (
    <Steps
      back={req.query.has("cursor") && ["Newest", req.here({ cursor: null })]}
      next={!!cursor && ["Older", req.here({ cursor })]}
    />
  );
}

/** For a list that is paged by the query's `offset`. */
export function Pager({ offset, size, total }: { offset: number; size: number; total: number }): JSX.Element {
  const req = useRequest();
  return (
    <Steps
      back={offset > 0 && ["Previous", req.here({ offset: Math.max(0, offset - size) || null })]}
      next={offset + size < total && ["Next", req.here({ offset: offset + size })]}
      place={`${formatNumber(Math.min(offset + 1, total))} to ${formatNumber(Math.min(offset + size, total))} of ${formatNumber(total)}`}
    />
  );
}

type Step = [label: string, href: string] | false;

function Steps({ back, next, place }: { back: Step; next: Step; place?: string }): JSX.Element | null {
  const links = [back, next].filter((step) => step !== false);
  if (links.length === 0 && !place) return null;
  return (
    <div class="heading">
      <span class="muted small">{place}</span>
      <div class="row">
        {links.map(([label, href]) => (
          <LinkButton href={href}>{label}</LinkButton>
        ))}
      </div>
    </div>
  );
}
