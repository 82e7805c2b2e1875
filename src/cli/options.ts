// Options that several commands share, and the readers of their values.

import { InvalidArgumentError, Option } from "commander";
import { DAY_MS, HOUR_MS, MINUTE_MS } from "../text/durations.ts";
import { commaSeparated, formatNumber } from "../text/strings.ts";
import type { CliCommand } from "./command.ts";
import { Misuse } from "./failure.ts";

const UNIT_MS: Record<string, number> = { s: 1000, m: MINUTE_MS, h: HOUR_MS, d: DAY_MS, w: 7 * DAY_MS };

export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

/** For an option that may be repeated, or hold several words with commas between. */
export function collectWords(value: string, earlier: string[] = []): string[] {
  return [...earlier, ...value.split(/[\s,]+/).filter(Boolean)];
}

export function wholeNumber(min: number, max = 1e9): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected a whole number from ${min} to ${formatNumber(max)}.`);
  };
}

export function limitOption(count: number): Option {
  return new Option("-n, --limit <count>", "how many to show, counted from the newest")
    .argParser(wholeNumber(1))
    .default(count);
}

/** A span such as `2h` is counted from now. Anything else is left for the API, which reads dates. */
function timeFromNow(direction: 1 | -1, text: string): string {
  const [, count, unit = ""] = /^(\d{1,6}) ?([a-z])$/.exec(text.trim()) ?? [];
  const step = UNIT_MS[unit];
  if (step) return new Date(Date.now() + direction * Number(count) * step).toISOString();
  if (/^\d{4}-/.test(text.trim())) return text.trim();
  throw new InvalidArgumentError("Expected a span such as 90s, 15m, 2h or 30d, a date, or a time with its zone.");
}

export function pastTime(text: string): string {
  return timeFromNow(-1, text);
}

export function listingTimeoutOption(): Option {
  return new Option(
    "--timeout <seconds>",
    "how long to wait for the tools (default: 60; for a URL, at most 45)",
  ).argParser(wholeNumber(1, 3600));
}

export function groupsOption(): Option {
  return new Option("--groups <names>", 'the groups to be in, separated by commas; "" for none').argParser(
    commaSeparated,
  );
}

export function expiresOption(): Option {
  return new Option("--expires <when>", "a span such as 30d, a date, or never").argParser((text) =>
    text === "never" ? text : timeFromNow(1, text),
  );
}

/** The API's `expires_at` for the value of `--expires`. */
export function expiryOf({ expires }: { expires?: string }): string | null | undefined {
  return expires === "never" ? null : expires;
}

/** Commander reads `--no-policy` as false, and the API clears a setting with null. */
export function orNull<Value>(value: Value | false | undefined): Value | null | undefined {
  return value === false ? null : value;
}

export function withProfileOptions(command: CliCommand, { hasLog = false } = {}): CliCommand {
  const learned = hasLog ? "learned allows only what the logged calls needed; " : "";
  const profile = new Option(
    "--profile <name>",
    `guarded also contains an agent that obeys a planted order; ${learned}default: basic`,
  );
  return command
    .addOption(profile.choices(["basic", "guarded", ...(hasLog ? ["learned"] : [])]))
    .option(
      "--trust <domains>",
      "with guarded: your own domains, addresses or accounts, separated by commas",
      collectWords,
    );
}

export function yesOption(): Option {
  return new Option("-y, --yes", "do not ask first");
}

/** Secrets can come from the environment or a file, since other users of a machine can see a command line. */
export function withHeaderOptions(command: CliCommand): CliCommand {
  return command
    .option("-H, --header <header>", '"Name: value"; may be repeated', collect)
    .option("--header-env <name=VARIABLE>", "a header whose value is in the environment", collect)
    .option("--header-file <file>", 'a file of "Name: value" lines; - is standard input');
}

export function requireChange(changes: object): void {
  if (Object.values(changes).every((value) => value === undefined))
    throw new Misuse("Nothing to change. Add --help to see what can be set.");
}

/** An action whose module loads only when it runs, so that no command waits for another's packages. */
export function deferred<Name extends string>(
  load: () => Promise<Record<NoInfer<Name>, (...args: never[]) => Promise<void>>>,
  name: Name,
): (...args: unknown[]) => Promise<void> {
  return async (...args) => (await load())[name](...(args as never[]));
}

/** Returns a URL, a file or a command. Only the words after `--` are ever run as a command. */
export function sourceOf(words: string[], argv: string[]): string | string[] {
  const command = argv.includes("--") ? argv.slice(argv.indexOf("--") + 1) : [];
  if (command.length === words.length) return command;
  if (command.length === 0 && words.length === 1) return words[0] ?? "";
  throw new Misuse("Give one URL or file, or a command after --, as in: -- npx some-server");
}

export interface OAuthOptions {
  oauth?: boolean;
  /** False for `--no-oauth-policy`. */
  oauthPolicy?: string | false;
}

/** For a member, or for a whole workspace. `fallback` says what applies without a policy. */
export function withOAuthOptions(command: CliCommand, fallback: string): CliCommand {
  return command
    .option("--oauth", "allow connecting clients by OAuth, which is the default")
    .option("--no-oauth", "forbid it, and end the clients that are connected")
    .option("--oauth-policy <name>", "the named policy that OAuth clients get")
    .option("--no-oauth-policy", `give OAuth clients ${fallback}`);
}

export function oauthChanges({ oauth, oauthPolicy }: OAuthOptions): { oauth?: boolean; oauth_policy?: string | null } {
  return { oauth, oauth_policy: orNull(oauthPolicy) };
}

export function oauthSummary({ oauth, oauth_policy }: { oauth: boolean; oauth_policy: string | null }): string {
  if (!oauth) return "off";
  return oauth_policy === null ? "on" : `on, under the policy ${oauth_policy}`;
}
