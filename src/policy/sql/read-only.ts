import { formatNumber } from "../../text/strings.ts";
import type { StepBudget } from "../step-budget.ts";
import { FunctionCalls } from "./calls.ts";
import type { Dialect } from "./dialect.ts";
import { SqlRefusal, Unreadable } from "./refusal.ts";
import { StatementParser } from "./statements.ts";
import { type Escapes, Tokenizer } from "./tokens.ts";

const MAX_LENGTH = 200_000;

const STEPS_PER_CHARACTER = 25;

/** Only an odd number of backslashes before a quote can move the end of a string. */
const ESCAPED_QUOTE = /(?<!\\)(?:\\\\)*\\['"]/;

/** How backslashes are read by default, and under the settings that change it. */
const ESCAPES: Record<Dialect, { usual: Escapes; settings: Record<string, Escapes> }> = {
  postgres: { usual: "", settings: { "standard_conforming_strings off": "'" } },
  mysql: { usual: "'\"", settings: { NO_BACKSLASH_ESCAPES: "", ANSI_QUOTES: "'" } },
  sqlite: { usual: "", settings: {} },
};

/** Why the text may do more than read. Undefined if it only reads, however the server is set to treat backslashes. */
export function refusalOf(
  sql: string,
  dialect: Dialect,
  functions: ReadonlySet<string>,
  steps: StepBudget,
): SqlRefusal | undefined {
  if (sql.length > MAX_LENGTH)
    return new Unreadable(`is longer than the limit of ${formatNumber(MAX_LENGTH)} characters`);
  steps.spend(sql.length * STEPS_PER_CHARACTER);
  // Drivers cut the text at a NUL, and turn different lone surrogates into the same character.
  if (sql.includes("\0") || !sql.isWellFormed()) return new Unreadable("has a NUL or a lone surrogate");
  const { usual, settings } = ESCAPES[dialect];
  const check = (tokens: Tokenizer) =>
    new StatementParser(tokens, dialect, new FunctionCalls(dialect, functions)).statement();

  const starts = new Set<number>();
  const refusal = caught(() => {
    const tokens = new Tokenizer(sql, dialect, usual);
    for (const start of tokens.statements()) {
      starts.add(start);
      check(tokens);
    }
  });
  if (refusal) return refusal;
  if (starts.size === 0) return new Unreadable("has no statement");
  if (!ESCAPED_QUOTE.test(sql)) return undefined;

  for (const [setting, escapes] of Object.entries(settings)) {
    steps.spend(sql.length * STEPS_PER_CHARACTER);
    const isRefused = caught(() => {
      const tokens = new Tokenizer(sql, dialect, escapes);
      for (const start of tokens.statements()) {
        const refusal = caught(() => check(tokens));
        // A statement that the setting turns into a syntax error does not run. This lets ESCAPE '\' and 'O\'Neil' pass.
        if (refusal && !(starts.has(start) && tokens.isSyntaxError())) throw refusal;
      }
    });
    if (isRefused)
      return new Unreadable(
        `has a backslash before a quote, which a server with ${setting} reads as other SQL. Write a quote in a string as ''`,
      );
  }
  return undefined;
}

function caught(check: () => void): SqlRefusal | undefined {
  try {
    check();
    return undefined;
  } catch (error) {
    if (error instanceof SqlRefusal) return error;
    throw error;
  }
}
