import { type Change, diffWordsWithSpace } from "diff";
import type { JSX } from "hono/jsx/jsx-runtime";
import { Text } from "./text.tsx";

const LOOKS: Record<string, string> = { "+": "good", "-": "danger", "@": "neutral" };

/** Comparing words costs up to the product of these two, so a larger change is marked by its lines alone. */
const MAX_COMPARED_CHARACTERS = 20_000;
const MAX_CHANGED_WORDS = 300;

/** An element takes about 300 bytes while a page is made, so lines past this many share one. */
const MAX_LINE_ELEMENTS = 60_000;

/** A unified diff, without its two lines of file names. */
function linesOf(diff: string): string[] {
  return diff.split("\n").slice(2, -1);
}

/** The rest keep their text, and their sign in a diff, but get no colour or number. */
function withRestJoined(lines: string[]): string[] {
  if (lines.length <= MAX_LINE_ELEMENTS) return lines;
  return [...lines.slice(0, MAX_LINE_ELEMENTS), `\n${lines.slice(MAX_LINE_ELEMENTS).join("\n")}`];
}

export function Diff({ diff }: { diff: string }): JSX.Element {
  if (diff === "") return <p class="muted">The text is the same.</p>;
  return (
    <section class="lines scrolls" aria-label="Difference" tabindex={0}>
      {withRestJoined(linesOf(diff)).map((line) => (
        <div class={LOOKS[line.charAt(0)]}>
          <Text value={line} lines />
        </div>
      ))}
    </section>
  );
}

export function SideBySide({ diff, before, after }: { diff: string; before: string; after: string }): JSX.Element {
  let room = MAX_COMPARED_CHARACTERS;
  const row = ([left = "", right = ""]: (string | undefined)[]): JSX.Element => {
    const isReplaced = left.startsWith("-") && right.startsWith("+");
    if (isReplaced) room -= left.length + right.length;
    const words =
      isReplaced && room >= 0
        ? diffWordsWithSpace(left.slice(1), right.slice(1), { maxEditLength: MAX_CHANGED_WORDS })
        : undefined;
    return (
      <tr>
        <Side line={left} words={words?.filter(({ added }) => !added)} />
        <Side line={right} words={words?.filter(({ removed }) => !removed)} />
      </tr>
    );
  };
  return (
    <div class="table">
      <table class="side-by-side">
        <thead>
          <tr>
            <th scope="col">{before}</th>
            <th scope="col">{after}</th>
          </tr>
        </thead>
        <tbody>{pairsOf(linesOf(diff)).map(row)}</tbody>
      </table>
    </div>
  );
}

function Side({ line, words }: { line: string; words: Change[] | undefined }): JSX.Element {
  const marked = words?.map(({ value, added, removed }) => {
    const text = <Text value={value} lines />;
    return added ? <ins>{text}</ins> : removed ? <del>{text}</del> : text;
  });
  return <td class={LOOKS[line.charAt(0)]}>{marked ? [line.charAt(0), marked] : <Text value={line} lines />}</td>;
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
      {withRestJoined(text.trimEnd().split(/\r?\n/)).map((line, index) => (
        <div {...(index + 1 === marked && { id: "rule", class: "caution" })}>
          <Text value={line} lines />
        </div>
      ))}
    </div>
  );
}
