import type { JSX } from "hono/jsx/jsx-runtime";
import { Text } from "./text.tsx";

const LOOKS: Record<string, string> = { "+": "good", "-": "danger", "@": "neutral" };

/** A unified diff, without its two lines of file names. */
function linesOf(diff: string): string[] {
  return diff.split("\n").slice(2, -1);
}

export function Diff({ diff }: { diff: string }): JSX.Element {
  if (diff === "") return <p class="muted">The text is the same.</p>;
  return (
    <section class="lines scrolls" aria-label="Difference" tabindex={0}>
      {linesOf(diff).map((line) => (
        <div class={LOOKS[line.charAt(0)]}>
          <Text value={line} lines />
        </div>
      ))}
    </section>
  );
}

export function SideBySide({ diff, before, after }: { diff: string; before: string; after: string }): JSX.Element {
  const side = (line = ""): JSX.Element => (
    <td class={LOOKS[line.charAt(0)]}>
      <Text value={line} lines />
    </td>
  );
  return (
    <div class="table">
      <table class="side-by-side">
        <thead>
          <tr>
            <th scope="col">{before}</th>
            <th scope="col">{after}</th>
          </tr>
        </thead>
        <tbody>
          {pairsOf(linesOf(diff)).map(([left, right]) => (
            <tr>{[side(left), side(right)]}</tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Each run of removed lines stands beside the run of added ones that follows it. */
function pairsOf(lines: string[]): [string | undefined, string | undefined][] {
  const [left, right]: [(string | undefined)[], (string | undefined)[]] = [[], []];
  for (const line of lines) {
    if (line.startsWith("-")) left.push(line);
    else if (line.startsWith("+")) right.push(line);
    else {
      const row = Math.max(left.length, right.length);
      left[row] = right[row] = line.startsWith("@") ? "…" : line;
    }
  }
  return Array.from({ length: Math.max(left.length, right.length) }, (_, row) => [left[row], right[row]]);
}

/** A text with its lines numbered. The line `marked` is the target `#rule`. */
export function NumberedLines({ text, marked }: { text: string; marked?: number | null }): JSX.Element {
  return (
    <div class="lines numbered">
      {text
        .trimEnd()
        .split(/\r?\n/)
        .map((line, index) => (
          <div {...(index + 1 === marked && { id: "rule", class: "caution" })}>
            <Text value={line} lines />
          </div>
        ))}
    </div>
  );
}
