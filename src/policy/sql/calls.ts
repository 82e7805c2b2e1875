import { clip, quote, wordSet } from "../../text/strings.ts";
import type { Dialect } from "./dialect.ts";
import { isHarmless } from "./functions.ts";
import { NotReadOnly } from "./refusal.ts";

/** What PostgreSQL's harmless functions call their result columns. None is also a function that writes. */
const RESULT_COLUMNS =
  wordSet(`key value ordinality x n grantor grantee privilege_type is_grantable word catcode catdesc
  option_name option_value relid parentrelid isleaf level lexeme positions weights`);

/** In FROM, these name their one column after the alias. */
const NAMED_BY_ALIAS = wordSet("generate_series generate_subscripts unnest regexp_split_to_table string_to_table");

/** PostgreSQL cuts names at 63 bytes, so two aliases may be the same if this many characters are. */
const SURE_NAME_LENGTH = 15;

/** Checks the function calls of one statement, and the names that a server may take for a call. */
export class FunctionCalls {
  /** For each alias of a function in FROM, the columns that it is sure to have. */
  private readonly functionColumns = new Map<string, Set<string>>();
  private readonly qualifiedColumns = new Map<string, Set<string>>();

  constructor(
    private readonly dialect: Dialect,
    private readonly listed: ReadonlySet<string>,
  ) {}

  call(parts: string[], { isQuoted = false, hasArguments = true } = {}): void {
    // A dot inside a quoted name must not pass for the one after a schema.
    const name = parts.map((part) => (part.includes(".") ? `"${part}"` : part)).join(".");
    if (this.listed.has(name)) return;
    // In MySQL a quoted name such as `count` is a stored function, not the built-in one.
    if (!(isQuoted && this.dialect === "mysql") && isHarmless(name, this.dialect, hasArguments)) return;
    throw new NotReadOnly(`calls the function ${shown(name)}, which is not known to be harmless`);
  }

  table(parts: string[]): void {
    // In SQLite these functions need no parentheses.
    const name = parts.at(-1) ?? "";
    if (this.dialect === "sqlite" && /^(pragma_|fsdir$|zipfile$)/.test(name)) this.call([name]);
  }

  column(parts: string[]): void {
    const [table, column] = parts.slice(-2);
    if (table === undefined || column === undefined) return;
    if (this.dialect === "postgres")
      this.qualifiedColumns.set(table, (this.qualifiedColumns.get(table) ?? new Set<string>()).add(column));
    // This is NEXT VALUE FOR in MariaDB's Oracle mode.
    if (this.dialect === "mysql" && column === "nextval") this.call([column]);
  }

  /** PostgreSQL reads `(value).name` as `name(value)` if the value has no such field. */
  field(name: string, advice = "Select all its fields with .* in a subquery instead"): void {
    if (RESULT_COLUMNS.has(name) || this.listed.has(name) || isHarmless(name, this.dialect, true)) return;
    throw new NotReadOnly(`has the field ${shown(name)}, which PostgreSQL may run as a function. ${advice}`);
  }

  /** The same goes for `alias.name`, if the alias is that of a function in FROM. */
  functionInFrom(name: string, alias: string, columns: string[]): void {
    const key = alias.slice(0, SURE_NAME_LENGTH);
    const own = columns.length === 0 && NAMED_BY_ALIAS.has(name) ? [alias] : columns;
    const earlier = this.functionColumns.get(key);
    this.functionColumns.set(key, new Set(earlier ? own.filter((column) => earlier.has(column)) : own));
  }

  /** Call it at the statement's end, since FROM comes after the columns that refer to it. */
  finish(): void {
    for (const [table, columns] of this.qualifiedColumns) {
      const own = this.functionColumns.get(table.slice(0, SURE_NAME_LENGTH));
      for (const column of columns)
        if (own && !own.has(column))
          this.field(column, `Write it without ${shown(table)} before it, or name it in that alias's column list`);
    }
  }
}

function shown(name: string): string {
  return quote(clip(name, 64));
}
