// SVG, since the content security policy allows no style attribute to size a bar.
import type { JSX } from "hono/jsx/jsx-runtime";
import { formatNumber } from "../../text/strings.ts";
import type { Tone } from "./badges.tsx";
import { Time } from "./text.tsx";

export interface Share {
  label: string;
  tone: Tone;
  value: number;
}

function sumOf(shares: Share[]): number {
  return shares.reduce((sum, { value }) => sum + value, 0);
}

/** Each share with the sum of those before it. */
function stacked(shares: Share[]): (Share & { start: number })[] {
  return shares
    .map((share, index) => ({ ...share, start: sumOf(shares.slice(0, index)) }))
    .filter(({ value }) => value > 0);
}

/** The bar is only decoration, so the page must also show the numbers. */
export function Bar({ shares, of = sumOf(shares) }: { shares: Share[]; of?: number }): JSX.Element {
  const percent = (value: number): string => `${((100 * value) / (of || 1)).toFixed(2)}%`;
  return (
    <svg class="bar" aria-hidden="true">
      {stacked(shares).map(({ tone, start, value }) => (
        <rect class={tone} x={percent(start)} width={percent(value)} height="100%" />
      ))}
    </svg>
  );
}

export function Legend({ shares, linkTo }: { shares: Share[]; linkTo?(share: Share): string }): JSX.Element {
  return (
    <ul class="legend">
      {shares.map((share) => (
        <li class={share.tone}>
          {linkTo ? <a href={linkTo(share)}>{share.label}</a> : share.label}{" "}
          <strong>{formatNumber(share.value)}</strong>
        </li>
      ))}
    </ul>
  );
}

export interface Period {
  /** ISO 8601. */
  time: string;
  shares: Share[];
}

/** One stacked column for each period. */
export function Columns({ label, periods }: { label: string; periods: Period[] }): JSX.Element {
  const top = roundUp(Math.max(...periods.map(({ shares }) => sumOf(shares))));
  const ticks = [0, Math.floor(periods.length / 2), periods.length - 1].flatMap((index) => periods[index] ?? []);
  return (
    <div class="chart">
      <div class="scale">
        {[top, top / 2, 0].map((value) => (
          <span>{formatNumber(value)}</span>
        ))}
      </div>
      <svg viewBox={`0 0 ${periods.length} ${top}`} preserveAspectRatio="none" role="img" aria-label={label}>
        {[0, top / 2, top].map((y) => (
          <line x2={periods.length} y1={y} y2={y} />
        ))}
        {periods.map(({ time, shares }, index) =>
          stacked(shares).map(({ label: name, tone, start, value }) => (
            <rect class={tone} x={index + 0.15} y={top - start - value} width="0.7" height={value}>
              <title>{`${name}: ${formatNumber(value)}, from ${time.slice(0, 16).replace("T", " ")} UTC`}</title>
            </rect>
          )),
        )}
      </svg>
      <div class="ticks">
        {ticks.map(({ time }) => (
          <Time value={time} as="minute" />
        ))}
      </div>
    </div>
  );
}

/** Rounds up to an even number with one significant digit. */
function roundUp(value: number): number {
  const step = Math.max(2, 10 ** Math.floor(Math.log10(value || 1)));
  return Math.max(1, Math.ceil(value / step)) * step;
}
