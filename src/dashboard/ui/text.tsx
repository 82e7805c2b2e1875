import type { JSX } from "hono/jsx/jsx-runtime";
import { UNPRINTABLE, visible } from "../../text/strings.ts";

const HIDDEN = new RegExp(`((?:${UNPRINTABLE.source}){1,100})`, "u");
const HIDDEN_IN_LINES = new RegExp(`((?:(?![\\n\\t]|\\r\\n)${UNPRINTABLE.source}){1,100})`, "u");
/** Past this count, invisible characters are escaped but not marked, as the markup would use too much memory. */
const MAX_MARKED = 2000;

/** Shows untrusted text with each invisible character escaped and marked. `lines` keeps line breaks and tabs. */
export function Text({ value, lines }: { value: string; lines?: boolean }): JSX.Element {
  const parts = value.split(lines ? HIDDEN_IN_LINES : HIDDEN);
  const spell = (part: string, index: number): string => (index % 2 === 1 ? visible(part) : part);
  if (parts.length > MAX_MARKED) return <>{parts.map(spell).join("")}</>;
  return <>{parts.map((part, index) => (index % 2 === 1 ? <mark class="danger">{visible(part)}</mark> : part))}</>;
}

/** The name of a tool, a rule or the like. */
export function Name({ value }: { value: string }): JSX.Element {
  return (
    <code dir="ltr">
      <Text value={value} />
    </code>
  );
}

export function TextLink({ href, value }: { href: string; value: string }): JSX.Element {
  return (
    <a href={href}>
      <Text value={value} />
    </a>
  );
}

export function NameLink({ href, value }: { href: string; value: string }): JSX.Element {
  return (
    <a href={href}>
      <Name value={value} />
    </a>
  );
}

/** Small print under a name. `oneLine` cuts it short where it does not fit. */
export function Caption({ value, oneLine }: { value: string; oneLine?: boolean }): JSX.Element {
  return (
    <div class={oneLine ? "muted small one-line" : "muted small"}>
      <Text value={value} />
    </div>
  );
}

export function Prose({ value }: { value: string }): JSX.Element {
  return (
    <p class="prose">
      <Text value={value} lines />
    </p>
  );
}

/** In UTC, until the script shows it in the reader's zone or as a distance from now. */
export function Time({ value, as }: { value: string; as?: "minute" | "distance" }): JSX.Element {
  const utc = `${value.slice(0, as ? 16 : 19).replace("T", " ")} UTC`;
  return (
    <time datetime={value} title={utc} data-as={as}>
      {utc}
    </time>
  );
}

export function Expiry({ at }: { at: string | null }): JSX.Element {
  return at === null ? <span>never</span> : <Time value={at} as="distance" />;
}

/** `rate_limited` becomes `Rate limited`. */
export function wordsOf(code: string): string {
  return code.charAt(0).toUpperCase() + code.slice(1).replaceAll("_", " ");
}

export function LastError({ message, at }: { message: string | null; at: string }): JSX.Element {
  return (
    <>
      <Text value={message ?? ""} /> (<Time value={at} as="distance" />)
    </>
  );
}
